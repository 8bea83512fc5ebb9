"""The default detector. It compares each frame with the floor, and classifies the cells that have changed."""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack._util.compiling import kernel
from cprtrack.detectors.bands import classify_changes
from cprtrack.detectors.blobs import BLOB_ANGLE, BLOB_SCORE, BLOB_SIZE, find_blobs, tidied
from cprtrack.detectors.camera import CameraWatch, moved
from cprtrack.detectors.cells import read_cells
from cprtrack.detectors.classifier import Classifier
from cprtrack.detectors.hands import HandWatch
from cprtrack.detectors.intruders import doubt_intruders
from cprtrack.detectors.matte import Matte, View
from cprtrack.detectors.scene import Scene
from cprtrack.detectors.subtraction import TILE_CELLS, move_towards, relit
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.records import CAMERA_MOVED, Detections, Event, Foreground, Frame
from cprtrack.stages import State

# How far the background moves towards a frame.
MIN_UPDATE_SHARE = 0.01  # smaller steps are saved up
MAX_UPDATE_SHARE = 0.05  # even after a long gap
NEIGHBOURS = np.ones((3, 3), np.uint8)
MIN_LISTED_KNOCK_LENGTHS = 0.05  # the camera is followed through smaller shifts without an event

# The sizes of blobs are areas, counted in animals.
MIN_BLOB_SIZE = 0.15  # smaller blobs are droppings and noise
MAX_LONE_SIZE = 1.5
MAX_BLOB_SIZE_PER_ANIMAL = 1.8  # a blob larger than all of them together is an arm or a shadow


class BackgroundDetector:
    """It follows sudden changes of light at once, and other changes of the floor within `memory_s`.

    With a `view`, its detections carry a plain picture of the animals, for the model to read.
    With `arena_of_animal` (A,), it also reports when a hand reaches into their arenas.
    """

    def __init__(
        self,
        scene: Scene,
        arenas: Arenas | None = None,
        memory_s: float = 30.0,
        view: View | None = None,
        arena_of_animal: np.ndarray | None = None,
    ):
        self.scene = scene
        self.memory_s = memory_s
        self.view = view
        self._updated_s = np.inf  # when the background last moved
        self._background = scene.floor.background.copy()
        self._noise = scene.floor.noise.copy()
        self._chances = np.zeros_like(self._noise)  # room for `_find_animals`
        self._camera = CameraWatch(scene.reference)

        self._arenas = arenas or Arenas()
        self._place_arenas(NO_MOVE)

        self._animal_cells = scene.area_px / scene.step**2
        self._hands = None if arena_of_animal is None else HandWatch(arena_of_animal, self._animal_cells)
        max_blob_size = 1 + MAX_BLOB_SIZE_PER_ANIMAL * scene.animals / self._arenas.count
        self._blob_cells = (MIN_BLOB_SIZE * self._animal_cells, max_blob_size * self._animal_cells)

    @property
    def matte(self) -> Matte:
        """The scene's, for where the camera is now."""
        return replace(self.scene.matte, to_background=cv2.invertAffineTransform(self._camera.motion))

    def detect(self, frame: Frame) -> Detections:
        scene = self.scene
        cells = read_cells(frame, scene.step, scene.in_colour)
        labels, blobs, may_be_hand, unrest = self._find(cells)
        events: tuple[Event, ...] = ()
        if self._camera.is_knocked(frame, unrest):
            events = self._note_knock(frame)
            self._move_floor(cells)
            labels, blobs, may_be_hand, _ = self._find(cells)
        self._update_floor(frame.time_s, cells, labels)
        if self._hands is not None:
            events += self._hands.look(frame.time_s, may_be_hand, labels, self._arena_of_cell)

        positions = blobs[:, :BLOB_ANGLE].copy()
        picture = None
        if self.view is not None:
            picture = self.matte.picture(frame, positions, scene.length_px, self.view)
        return Detections(
            positions,
            angles=blobs[:, BLOB_ANGLE].copy(),
            sizes=blobs[:, BLOB_SIZE].copy(),
            foreground=Foreground(labels, scene.step),
            scores=blobs[:, BLOB_SCORE].copy(),
            picture=picture,
            events=events,
            knock=None if self._knock == NO_MOVE else self._knock,
        )

    def _note_knock(self, frame: Frame) -> tuple[Event, ...]:
        """The scene is that of the first frame, to which the arenas also belong."""
        knock = CameraMove.of_matrix(self._camera.motion)
        distance_px = knock.distance_px(self._knock, frame.image.shape)
        if distance_px <= MIN_LISTED_KNOCK_LENGTHS * self.scene.length_px:
            return ()
        self._place_arenas(knock)
        return (Event(frame.time_s, frame.time_s, CAMERA_MOVED, animals=(), margin=0.0, knock=knock),)

    def _place_arenas(self, knock: CameraMove) -> None:
        self._knock = knock
        self._arena_of_cell = self._arenas.grid(self._noise.shape, self.scene.step, knock)

    def _find(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        # Numba takes plain arguments in a fraction of the time that it needs for a record.
        scene = self.scene
        return _find_animals(
            cells,
            self._background,
            self._noise,
            self._arena_of_cell,
            self._chances,
            scene.skill.min_change,
            *scene.skill.classifier,
            scene.min_log_odds,
            scene.tidies,
            scene.step,
            self._animal_cells,
            *self._blob_cells,
        )

    def _update_floor(self, time_s: float, cells: np.ndarray, labels: np.ndarray) -> None:
        """Let it follow slow changes, where there is no animal."""
        is_first = time_s < self._updated_s
        share = 0.0 if is_first else (time_s - self._updated_s) / self.memory_s
        # The first frame compiles this step, so that a live run need not wait for it.
        if is_first or share >= MIN_UPDATE_SHARE:
            now = relit(cells, self._background, TILE_CELLS)
            move_towards(self._background, now, labels, min(share, MAX_UPDATE_SHARE))
            self._updated_s = time_s

    def _move_floor(self, cells: np.ndarray) -> None:
        """Move it with the picture."""
        scene = self.scene
        motion = self._camera.motion
        self._noise[...] = moved(scene.floor.noise, motion, scene.step)
        for plane, original in zip(self._background, scene.floor.background, strict=True):
            plane[...] = moved(original, motion, scene.step)
        # A moved grid is blurred. The frame shows the true values, where they lie within those around.
        now = relit(cells, self._background, TILE_CELLS)
        for plane, seen in zip(self._background, now, strict=True):
            plane[...] = np.clip(seen, cv2.erode(plane, NEIGHBOURS), cv2.dilate(plane, NEIGHBOURS))

    def state(self) -> State:
        own = {
            "background": self._background.copy(),
            "noise": self._noise.copy(),
            "updated_s": np.array(self._updated_s),
            "knock": np.array(self._knock),
        }
        if self._hands is not None:
            own |= self._hands.state()
        return own | self._camera.state()

    def restore(self, state: State) -> None:
        self._background[...] = state["background"]
        self._noise[...] = state["noise"]
        self._updated_s = float(state["updated_s"])
        self._camera.restore(state)
        self._place_arenas(CameraMove(*state["knock"].tolist()))
        if self._hands is not None:
            self._hands.restore(state)


@kernel
def _find_animals(
    cells: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    arena_of_cell: np.ndarray,
    chances: np.ndarray,
    min_change: float,
    fern_features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    min_log_odds: float,
    tidies: bool,
    step: int,
    animal_cells: float,
    min_cells: float,
    max_cells: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The labels and blobs of `find_blobs`, where a hand may be, and how many other cells have changed.

    `chances` (rows, columns) is all zeros, before and after. That spares clearing it for each frame.
    """
    classifier = Classifier(fern_features, thresholds, leaves)
    changed, others, may_be_hand = classify_changes(
        cells, background, noise, arena_of_cell, min_change, classifier
    )
    mask = np.zeros(chances.shape, np.uint8)
    flat_mask = mask.ravel()
    flat_chances = chances.ravel()
    for cell, _, log_odds in changed:
        is_animal = log_odds > min_log_odds
        flat_mask[cell] = is_animal
        flat_chances[cell] = 1 / (1 + np.exp(min_log_odds - log_odds))
        others -= is_animal
    if tidies:
        mask = tidied(mask)
    # A margin keeps a pose on a thin or ragged blob. Where stout animals touch, the exact outline counts.
    max_grown_size = MAX_LONE_SIZE if tidies else np.inf
    labels, blobs = find_blobs(mask, chances, step, animal_cells, min_cells, max_cells, max_grown_size)
    doubt_intruders(blobs, labels, changed, animal_cells)
    for cell, _, _ in changed:
        flat_chances[cell] = 0
    return labels, blobs, may_be_hand, others
