"""The default detector. It compares each frame with the floor, and classifies the cells that have changed."""

from dataclasses import replace

import cv2
import numpy as np

from cprtrack._util.compiling import helper, kernel
from cprtrack.detectors.blobs import BLOB_ANGLE, BLOB_SCORE, BLOB_SIZE, find_blobs, tidied
from cprtrack.detectors.camera import CameraWatch, moved
from cprtrack.detectors.cells import read_cells
from cprtrack.detectors.classifier import Classifier, log_odds
from cprtrack.detectors.features import Comparison, changed_cells, features_at
from cprtrack.detectors.hands import HandWatch
from cprtrack.detectors.intruders import doubt_intruders
from cprtrack.detectors.matte import Matte, View
from cprtrack.detectors.scene import Scene
from cprtrack.detectors.subtraction import TILE_CELLS, change_between, move_towards, relit
from cprtrack.imaging.arenas import OUTSIDE, Arenas
from cprtrack.imaging.moves import NO_MOVE, CameraMove
from cprtrack.records import CAMERA_MOVED, Detections, Event, Foreground, Frame
from cprtrack.stages import State

MAX_UPDATE_SHARE = 0.05  # how far the background may move towards one frame, even after a long gap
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
        self._time_s = np.nan  # of the frame before
        self._background = scene.floor.background.copy()
        self._noise = scene.floor.noise.copy()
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
        elapsed_s = frame.time_s - self._time_s
        self._time_s = frame.time_s
        update_share = min(elapsed_s / self.memory_s, MAX_UPDATE_SHARE) if elapsed_s > 0 else 0.0

        cells = read_cells(frame, scene.step, scene.in_colour)
        labels, blobs, change, unrest = self._find(cells, update_share)
        events: tuple[Event, ...] = ()
        if self._camera.is_knocked(frame, unrest):
            events = self._note_knock(frame)
            self._move_floor(cells)
            labels, blobs, change, _ = self._find(cells, update_share=0.0)
        if self._hands is not None:
            events += self._hands.look(frame.time_s, change, labels, self._arena_of_cell)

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
        is_outside = self._arena_of_cell == OUTSIDE
        self._min_change = np.where(is_outside, np.inf, self.scene.skill.min_change).astype(np.float32)

    def _find(self, cells: np.ndarray, update_share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
        # Numba takes plain arguments in a fraction of the time that it needs for a record.
        scene = self.scene
        return _find_animals(
            cells,
            self._background,
            self._noise,
            self._min_change,
            scene.skill.min_change,
            *scene.skill.classifier,
            scene.min_log_odds,
            scene.tidies,
            scene.step,
            self._animal_cells,
            *self._blob_cells,
            update_share,
        )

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
            "time_s": np.array(self._time_s),
            "knock": np.array(self._knock),
        }
        if self._hands is not None:
            own |= self._hands.state()
        return own | self._camera.state()

    def restore(self, state: State) -> None:
        self._background[...] = state["background"]
        self._noise[...] = state["noise"]
        self._time_s = float(state["time_s"])
        self._camera.restore(state)
        self._place_arenas(CameraMove(*state["knock"].tolist()))
        if self._hands is not None:
            self._hands.restore(state)


@kernel
def _find_animals(
    cells: np.ndarray,
    background: np.ndarray,
    noise: np.ndarray,
    min_change: np.ndarray,
    min_unrest: float,
    fern_features: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    min_log_odds: float,
    tidies: bool,
    step: int,
    animal_cells: float,
    min_cells: float,
    max_cells: float,
    update_share: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The labels and blobs as `find_blobs` gives them, each cell's change, and how many others changed."""
    now = relit(cells, background, TILE_CELLS)
    change = change_between(now, background)
    indices = changed_cells(change, min_change)
    features = features_at(Comparison(now, background, change, noise), indices)
    odds = log_odds(Classifier(fern_features, thresholds, leaves), features)

    mask = np.zeros(change.shape, np.uint8)
    chances = np.zeros(change.shape, np.float32)
    flat_mask = mask.ravel()
    flat_chances = chances.ravel()
    # This counts outside the arenas too, where the walls are.
    others = _count_over(change.ravel(), np.float32(min_unrest))
    for index in range(len(indices)):
        is_animal = odds[index] > min_log_odds
        flat_mask[indices[index]] = is_animal
        flat_chances[indices[index]] = 1 / (1 + np.exp(min_log_odds - odds[index]))
        others -= is_animal
    if tidies:
        mask = tidied(mask)
    # A margin keeps a pose on a thin or ragged blob. Where stout animals touch, the exact outline counts.
    max_grown_size = MAX_LONE_SIZE if tidies else np.inf
    labels, blobs = find_blobs(mask, chances, step, animal_cells, min_cells, max_cells, max_grown_size)
    doubt_intruders(blobs, labels, change, indices, animal_cells)
    move_towards(background, now, labels, update_share)
    return labels, blobs, change, others


@helper
def _count_over(values: np.ndarray, limit: np.float32) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] > limit
    return count
