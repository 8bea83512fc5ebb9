"""What is known about one video before tracking it: its scene, its model and its animals' size."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from cprtrack.detectors.background import BackgroundDetector
from cprtrack.detectors.scene import Scene, survey
from cprtrack.errors import InputError
from cprtrack.imaging.arenas import Arenas
from cprtrack.imaging.patches import cut
from cprtrack.models.cpr import search
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.pose.species import SPECIES
from cprtrack.records import Frame
from cprtrack.results.files import ResultFiles
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.stages import Source
from cprtrack.tracking.recipe import MAX_ANIMALS, Recipe
from cprtrack.tracking.stills import find_poses

SCENE_FRAMES = 40
SIZE_FRAMES = 10
SAME_SIZE = 0.2  # a log ratio of lengths that training covers
EVEN_ODDS = 0.0  # as a score

log = logging.getLogger(__name__)


@dataclass
class Job:
    """Each part is worked out when a stage first asks for it."""

    name: str  # of the input, for messages
    source: Source
    recipe: Recipe
    given_model: Model | None = None
    output: Path | None = None
    overwrite: bool = False
    folder: Path | None = None  # of the recipe, where its own stages may lie

    @property
    def files(self) -> ResultFiles:
        assert self.output is not None
        return ResultFiles(self.output)

    @property
    def input_path(self) -> Path | None:
        """None for frames in memory, a camera or a stream."""
        # os.path takes any text, such as a URL that is too long for a file name.
        on_disk = os.path.isfile(self.name) or os.path.isdir(self.name)  # noqa: PTH112, PTH113
        return Path(self.name) if on_disk else None

    @cached_property
    def input_fingerprint(self) -> str | None:
        """None if the input is not on the disk."""
        return None if self.input_path is None else fingerprint_of(self.input_path)

    @cached_property
    def arenas(self) -> Arenas | None:
        return self.recipe.arenas

    @cached_property
    def arena_of_animal(self) -> np.ndarray:
        """Each animal's arena, numbered from 1."""
        each = self._count() if self.recipe.animals == "auto" else self.recipe.animals
        if len(arena_of_animal := (self.arenas or Arenas()).arena_of_animal(each)) > MAX_ANIMALS:
            raise InputError(
                f"{self.name}: {len(arena_of_animal)} animals are more than the limit of {MAX_ANIMALS}"
            )
        return arena_of_animal

    @property
    def animals(self) -> int:
        """In all arenas together."""
        return len(self.arena_of_animal)

    def _count(self) -> int:
        """The animals in the fullest arena of a frame in which few are hidden."""
        if (scene := self.moving_scene) is None:
            raise InputError(
                f"{self.name}: nothing in it moves, so animals cannot be counted; give --animals N"
            )
        cells, counts = (self.arenas or Arenas()).grid(self.frames[0].image.shape, 1), []
        for found in map(BackgroundDetector(scene, self.arenas, np.inf).detect, self.frames):
            x, y = found.positions.astype(int).T
            sizes = np.asarray(found.sizes)  # a lone animal may stretch, and several in a heap overlap
            counts.append(
                np.bincount(cells[y, x], np.where(sizes < 1.5, sizes > 0.35, np.rint(sizes + 0.1)), 1).max()
            )
        count = max(1, int(np.quantile(counts, 0.6, method="nearest")))
        log.info(f"Counted {count} animal(s) in an arena; if that is wrong, give --animals N.")
        return count

    @cached_property
    def _survey(self) -> tuple[Scene | None, list[Frame]]:
        kept: list[Frame] = []

        def keeping(index: int, frame: Frame) -> Frame:
            if index % (SCENE_FRAMES // SIZE_FRAMES) == 0:
                kept.append(Frame(frame.index, frame.time_s, np.array(frame.grey())))
            return frame

        frames = (keeping(*numbered) for numbered in enumerate(self.source.sample(SCENE_FRAMES)))
        scene = survey(frames, None if self.recipe.animals == "auto" else self.animals, self.arenas)
        return scene, kept or [next(iter(self.source.frames()))]

    @property
    def moving_scene(self) -> Scene | None:
        """The scene as movement alone shows it; None if nothing moves."""
        return self._survey[0]

    @property
    def frames(self) -> list[Frame]:
        """A few, from across the video."""
        return self._survey[1]

    @cached_property
    def pixel_aspect(self) -> float:
        """A pixel's width over its height."""
        aspect = getattr(self.source, "pixel_aspect", 1.0)
        if aspect != 1:
            log.info(
                f"The pixels of {self.name} are {aspect:.3g} times as wide as high. "
                "Lengths and --px-per-cm count their height."
            )
        return aspect

    @property
    def self_trained(self) -> bool:
        return self.given_model is None and self.recipe.model is None

    @cached_property
    def model(self) -> Model:
        if self.recipe.model is not None and self.given_model is None:
            return load_model(self.recipe.model)
        return self.given_model or self._self_train()

    def _self_train(self) -> Model:
        from cprtrack.training.self_training import self_train

        recipe, scene = self.recipe, self.moving_scene
        try:
            if scene is None:
                raise InputError("nothing in it moves and stands out from the floor")
            log.info(f"Learning a {recipe.species} model from {self.name}.")
            return Model(
                self_train(
                    self.source,
                    scene,
                    SPECIES[recipe.species],
                    self.arena_of_animal,
                    self.arenas,
                    recipe.seed,
                )
            )
        except InputError as error:
            raise InputError(
                f"{self.name}: cannot learn a model: {error}. `cprtrack check` shows what is seen; "
                "or give a --model from labels or from another video"
            ) from None

    @cached_property
    def length_px(self) -> float:
        """The model's length, unless its poses fit this video better at the size of what moves."""
        model, scene = self.model, self.moving_scene
        if scene is None or self.self_trained or abs(np.log(scene.length_px / model.length_px)) < SAME_SIZE:
            return model.length_px
        fits = [self._fit_at(length) for length in (model.length_px, scene.length_px, 1.5 * scene.length_px)]
        score, length = max(fits)
        # A fit that is itself unlikely to be an animal says only that the blobs were something else.
        is_better = score >= max(fits[0][0] + 1, EVEN_ODDS)
        if not is_better or abs(np.log(length / model.length_px)) < SAME_SIZE:
            return model.length_px
        log.info(
            f"The animals are {length:.0f} px long here, and {model.length_px:.0f} px in the model's labels."
        )
        return length

    def _fit_at(self, length_px: float) -> tuple[float, float]:
        """The median score and length of poses found on the blobs, starting from this length."""
        scores, lengths = [-np.inf], [length_px]
        for frame, places in zip(self.frames, self._lone_blobs, strict=True):
            starts = self.model.all_headings(places, length_px)
            poses, best = search.best(
                self.model.body, *self.model.regress(cut(frame, places, length_px), starts)
            )
            scores, lengths = [*scores, *best], [*lengths, *np.exp(poses[:, LOG_LENGTH])]
        return float(np.median(scores)), float(np.median(lengths))

    @cached_property
    def _lone_blobs(self) -> list[np.ndarray]:
        """In each of `frames`, the positions of the blobs that are nearest to one animal's size."""
        assert self.moving_scene is not None
        found = map(BackgroundDetector(self.moving_scene, self.arenas, np.inf).detect, self.frames)
        return [
            d.positions[np.argsort(np.abs(np.log(d.sizes)))[: self.animals]]
            for d in found
            if d.sizes is not None
        ]

    @cached_property
    def scene(self) -> Scene | None:
        """`moving_scene`, less any animal that the model finds sitting in its background."""
        scene, animals = self.moving_scene, self.animals
        if scene is None or np.median([len(b) for b in self._lone_blobs]) >= animals:
            return scene
        background = Frame(0, 0, cv2.convertScaleAbs(scene.background))
        found, mask = (
            find_poses(self.model, background, animals, self.length_px / scene.step),
            np.zeros_like(background.image),
        )
        for pose in found.poses[found.confidence > 0.8]:
            thickness = round(1.6 * np.exp(pose[LOG_LENGTH] + pose[LOG_ASPECT])) + 2
            cv2.polylines(
                mask, [np.rint(self.model.body.midline(pose)).astype(np.int32)], False, 1, thickness
            )
        return scene.without(mask) if mask.any() else scene
