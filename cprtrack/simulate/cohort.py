"""A simulated study: mice of two genotypes in one open field, each put in by a hand, with a sheet."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from cprtrack.imaging.moves import CameraMove
from cprtrack.records import Frame
from cprtrack.simulate.arena import draw_hand
from cprtrack.simulate.recording import DEFAULT_CRF, Simulation
from cprtrack.simulate.scenario import Scenario
from cprtrack.simulate.script import Script
from cprtrack.writers.encoder import encode

RIG = Scenario(size=(400, 300), length_px=50, seed=7)
MIDDLE = 200 + 150j
REACH = 145 + 95j  # from the middle to where a mouse is at the walls
WALK_PX_PER_S = 90
PAUSE_S = (1.3, 2.2)
# For each genotype, the chance that a walk leads to the middle, and that the mouse then freezes.
GENOTYPES = {"wild type": (0.5, 0.1), "mutant": (0.25, 0.6)}
GROOMING_CHANCE = 0.15

WAIT_S = (1.5, 3.0)  # until the mouse lands
HAND_TRAVEL_S = 0.7  # to come in, and to leave
HAND_GREY = 95
MAX_CAMERA_SHIFT_PX = 10
MAX_CAMERA_TURN_DEG = 2


class Trial:
    """One recording. The script begins with an absence, at whose end a hand has brought the mouse."""

    def __init__(self, script: Script, camera: CameraMove):
        self.script = script
        self.camera = camera
        self._movement = script.movement()
        self._simulation = Simulation(replace(RIG, seconds=script.seconds, fps=script.fps), self._movement)

    @property
    def lands_s(self) -> float:
        return self.script.acts[0].end_s

    def frames(self) -> Iterator[Frame]:
        places = self._movement.place[:, 0]
        landing = places[np.isfinite(places)][0]
        shoulder = complex(RIG.size[0] + 2 * RIG.length_px, landing.imag)
        for frame in self._simulation.frames():
            extension = 1 - abs(frame.time_s - self.lands_s) / HAND_TRAVEL_S
            if extension > 0:
                hand = shoulder + extension * (landing - shoulder)
                draw_hand(frame.image, shoulder, hand, 1.5 * RIG.length_px, HAND_GREY, HAND_GREY)
            image = cv2.warpAffine(frame.image, self.camera.matrix, RIG.size, borderMode=cv2.BORDER_REPLICATE)
            yield replace(frame, image=image)

    def save(self, path: Path) -> Path:
        return encode(path, self.frames(), DEFAULT_CRF)


def save_cohort(folder: str | Path, mice_per_group: int = 4, seconds: float = 20) -> dict[str, Trial]:
    """Write m1.mp4, m2.mp4 and so on, and sheet.csv. The camera moves a little between them.

    The result has each mouse's truth, in the pixels of m1.mp4.
    """
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    trials: dict[str, Trial] = {}
    lines = ["video,animal,genotype"]
    for genotype in list(GENOTYPES) * mice_per_group:
        name = f"m{len(trials) + 1}"
        camera = _random_camera(rng) if trials else CameraMove()
        trials[name] = Trial(_random_script(rng, *GENOTYPES[genotype], seconds), camera)
        trials[name].save(folder / f"{name}.mp4")
        lines.append(f"{name}.mp4,{name},{genotype}")
    (folder / "sheet.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return trials


def _random_camera(rng: np.random.Generator) -> CameraMove:
    x, y = rng.uniform(-MAX_CAMERA_SHIFT_PX, MAX_CAMERA_SHIFT_PX, 2).tolist()
    return CameraMove(x, y, turn_deg=rng.uniform(-MAX_CAMERA_TURN_DEG, MAX_CAMERA_TURN_DEG))


def _random_script(rng: np.random.Generator, boldness: float, fear: float, seconds: float) -> Script:
    corners = MIDDLE + np.array([REACH, -REACH.conjugate(), -REACH, REACH.conjugate()])
    corner = 0
    script = Script(MIDDLE + REACH.imag * 1j).be_absent(rng.uniform(*WAIT_S))
    end_s = script.seconds + seconds + HAND_TRAVEL_S
    while script.seconds < end_s:
        if rng.random() < boldness:
            script.walk_to(MIDDLE + complex(*rng.normal(0, RIG.length_px / 3, 2)), WALK_PX_PER_S)
        script.walk_to(corners[corner], WALK_PX_PER_S)
        corner = (corner + 1) % len(corners)
        if rng.random() < fear:
            script.freeze(rng.uniform(*PAUSE_S))
        elif rng.random() < GROOMING_CHANCE:
            script.groom(rng.uniform(*PAUSE_S))
    return script
