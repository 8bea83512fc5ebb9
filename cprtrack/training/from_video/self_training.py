"""Learn a model from a video alone. Its labels are the program's own reading of silhouettes."""

import logging
from dataclasses import replace

import cv2
import numpy as np
from msgspec import structs

from cprtrack.detectors.scene import Scene
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import unplaced
from cprtrack.models.cpr import search
from cprtrack.models.cpr.model import CprModel
from cprtrack.models.cpr.settings import TrainingSettings
from cprtrack.pose.algebra import ANGLE, wrap
from cprtrack.pose.bodies import BODIES
from cprtrack.pose.skeleton import Skeleton
from cprtrack.pose.species import Build, Species
from cprtrack.simulate import animals as simulated
from cprtrack.stages import Source
from cprtrack.training.calibration import train_model
from cprtrack.training.crops import Example
from cprtrack.training.examples import Examples
from cprtrack.training.fit_cpr import fit
from cprtrack.training.from_video.sightings import Sighting, collect
from cprtrack.training.logistic_regression import logistic
from cprtrack.training.masks import with_mask

MIN_LENGTH_PX = 14
ENOUGH_POSTURES = 40  # with fewer, simulated animals make up the rest
SIMULATED = 120
MOVING = 0.5  # body lengths per second
SURE = 1.5  # log odds of a reading that the first round learns from
AGREEING = 3.0  # normalised distance
LEAST_AGREEMENT = 0.4

log = logging.getLogger(__name__)


def self_train(
    source: Source,
    scene: Scene,
    species: Species,
    arena_of_animal: np.ndarray,
    arenas: Arenas | None = None,
    seed: int = 0,
) -> CprModel:
    """Raises InputError, with the cause, where the video does not show what it takes."""
    sightings, empty = collect(source, scene, species, len(arena_of_animal), arenas)
    if len(sightings) < 3:
        raise InputError(
            f"no lone {species.name} shows a clean outline; check --species, --animals and --arena"
        )
    if (length_px := np.median([s.outline.length for s in sightings])) < MIN_LENGTH_PX:
        raise InputError(
            f"what moves is {length_px:.0f} px long, and a pose needs {MIN_LENGTH_PX}; film from closer"
        )
    body = BODIES[species.body_name]
    odds, extra = _head_first(sightings), []
    if (postures := _postures(sightings)) < ENOUGH_POSTURES:
        log.info(
            f"The video shows only {postures} poses, so learning starts from a simulated {species.name}."
        )
        extra = _simulate(scene, species, sightings, np.random.default_rng(seed))

    def examples(ways: np.ndarray, keep: np.ndarray, skeleton: Skeleton | None) -> Examples:
        own = [s.examples[way] for s, way, kept in zip(sightings, ways, keep, strict=True) if kept]
        return Examples([with_mask(example, body) for example in own + extra], empty, body, skeleton)

    settings = TrainingSettings(
        point_verifier=None, neighbours=bool(np.bincount(arena_of_animal).max() > 1), seed=seed
    )
    sure = np.abs(odds) >= min(SURE, np.median(np.abs(odds)))
    draft = fit(examples((odds < 0).astype(int), sure, None), _small(settings), finder=False)
    ways, agreed = _review(draft, sightings, odds)
    if agreed.mean() < LEAST_AGREEMENT:
        raise InputError(f"what moves has no steady {species.name} shape; check --species and --arena")
    model = train_model(examples(ways, agreed, Skeleton.named(species.point_names)), settings)
    notes = {
        "species": species.name,
        "outlines": len(sightings),
        "kept": int(agreed.sum()),
        "simulated": len(extra),
    }
    return replace(model, notes={"self_trained": notes, "settings": model.notes["settings"]})


def _small(settings: TrainingSettings) -> TrainingSettings:
    """Too small to memorise a wrong label, so that it can point one out."""
    pose, verifier = (
        structs.replace(settings.pose, samples=12_000, phases=8, ferns=24),
        structs.replace(settings.verifier, samples=12_000, phases=2, ferns=64),
    )
    return structs.replace(settings, pose=pose, verifier=verifier, neighbours=False)


def _head_first(sightings: list[Sighting]) -> np.ndarray:
    """Log odds for each first reading. Travel shows how far the cues of shape hold in this video."""
    cues, speeds = np.array([s.outline.cues for s in sightings]), np.array([s.speed for s in sightings])
    moving = np.abs(speeds) > MOVING
    weights = np.maximum(0, logistic(cues[moving], speeds[moving] > 0, np.ones(2)))
    return cues @ weights + np.clip(speeds / MOVING, -2, 2)


def _postures(sightings: list[Sighting]) -> int:
    """How many sightings differ in where their ends are."""
    ends = np.sort(np.array([s.outline.lines[0, [0, -1]] for s in sightings]), axis=1)
    close = np.abs(ends[:, None] - ends).max(axis=-1) < 0.15 * sightings[0].outline.length
    distinct = np.zeros(len(close), bool)
    for index, row in enumerate(close):
        distinct[index] = not row[distinct].any()
    return int(distinct.sum())


def _review(draft: CprModel, sightings: list[Sighting], odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which way round each sighting is, on all the evidence, and whether the draft finds the same pose."""
    patches = unplaced(np.array([s.examples[0].image for s in sightings]))
    labelled = np.array([[example.poses[0] for example in s.examples] for s in sightings])
    poses, scores = (
        np.stack(pair, axis=1)
        for pair in zip(*(search.polish(draft, patches, labelled[:, way]) for way in (0, 1)), strict=True)
    )
    stayed = np.abs(wrap(poses[..., ANGLE] - labelled[..., ANGLE])) < np.pi / 2
    looks = np.where(stayed, scores, -8)
    ways = (looks[:, 0] - looks[:, 1] + 0.5 * odds < 0).astype(int)
    chosen = np.arange(len(ways)), ways
    return ways, draft.body.distance(labelled[chosen], poses[chosen]) < AGREEING


def _simulate(
    scene: Scene, species: Species, sightings: list[Sighting], rng: np.random.Generator
) -> list[Example]:
    """The simulator's animals at this video's size and grey, on its floor, near the real ones."""
    examples, fur = [], 0.03 * scene.contrast * simulated.texture((64, 64), 2, rng)
    for index in range(SIMULATED):
        sighting = sightings[rng.integers(len(sightings))]
        like, side = sighting.examples[0], len(sighting.examples[0].image)
        place = sighting.outline.lines[0].mean() + complex(*rng.normal(0, like.length * like.step, 2))
        scale, (x, y) = (
            like.step / scene.step,
            np.clip([place.real, place.imag], 0, np.array(scene.background.shape[::-1]) * scene.step),
        )
        warp = np.array(
            [[scale, 0, x / scene.step - scale * side / 2], [0, scale, y / scene.step - scale * side / 2]]
        )
        image = cv2.warpAffine(
            scene.background,
            warp,
            (side, side),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        stretch = rng.uniform(0.85, 1.12) if species.build is Build.RODENT else 1.0
        figure = simulated.KINDS[species.build].figure(
            complex(side, side) / 2,
            rng.uniform(-np.pi, np.pi),
            like.length,
            stretch,
            rng.normal(0, 0.3),
            rng.normal(0, 0.5),
        )
        simulated.paint(image, figure, (scene.animal_grey, float(np.median(image))), fur, 0)
        image = cv2.add(image, scene.noise * rng.standard_normal(image.shape, np.float32), dtype=cv2.CV_8U)
        points = figure.points[[species.label_names.index(name) for name in species.point_names]]
        examples.append(Example(image, figure.pose[None], points, like.length, -1 - index, like.step))
    return examples
