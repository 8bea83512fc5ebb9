"""A job: one video with its settings, and what is learned about it before it is tracked."""

import inspect
import logging
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack.detectors.matte import View
from cprtrack.detectors.scene import Scene
from cprtrack.errors import InputError, NoAnimalError, NoPoseError
from cprtrack.imaging.arenas import Arenas, Shape, plate_to_find
from cprtrack.models.model import Model
from cprtrack.models.storage import load_model
from cprtrack.pose.bodies import BODIES, Body
from cprtrack.pose.species import SPECIES, Species
from cprtrack.records import Frame
from cprtrack.results.files import ResultFiles
from cprtrack.sources import Video, open_source
from cprtrack.sources.fingerprint import fingerprint_of
from cprtrack.stages import Source
from cprtrack.tracking.factories import find_factory, make_stage
from cprtrack.tracking.fitting import CameraFit, fit_to
from cprtrack.tracking.hints import read_clicks, read_empty_arena
from cprtrack.tracking.layout import Layout, keys_that_follow, needs_camera_fit
from cprtrack.tracking.plates import wells_of
from cprtrack.tracking.recipe import DEFAULT_STAGES, MAX_ANIMALS, Recipe
from cprtrack.tracking.settings import Settings, read_settings
from cprtrack.tracking.survey import Hints, Survey, survey

HOW_TO_HELP = (
    "Click on each animal in about five frames, save the clicks as a table with the columns frame,x,y, "
    "and give it with --clicks. Also check --species and --animals. `cprtrack check` shows what is seen"
)

log = logging.getLogger(__name__)


def open_job(video: Video, output: str | Path | None = None, **keywords: Any) -> Job:
    """Check the settings and open the input. This does nothing slow."""
    settings = read_settings(**keywords)
    return Job(
        name=str(video) if isinstance(video, str | Path) else "the frames",
        source=_open_source(video, settings),
        settings=settings,
        output=None if output is None else Path(output),
    )


def _open_source(video: Video, settings: Settings) -> Source:
    recipe = settings.recipe
    if not recipe.source or "source" in settings.objects:
        span = (recipe.tracks_from_s, recipe.end_s or math.inf)
        return open_source(settings.objects.get("source", video), recipe.fps, span)

    folder = settings.recipe_folder
    factory = find_factory("source", recipe.source, {}, folder)
    sees_recipe = "recipe" in inspect.signature(factory).parameters
    if (recipe.fps or recipe.tracks_from_s or recipe.end_s) and not sees_recipe:
        raise InputError(
            "the recipe's source takes no `recipe`, so it cannot follow a rate, a start or an end"
        )
    offered = {"video": video, "recipe": recipe}
    return make_stage("source", recipe.source, built_in={}, folder=folder, offered=offered)


@dataclass
class Job:
    """Each part is worked out when a stage first asks for it, so nothing is learned that no stage needs."""

    name: str  # of the input, for messages
    source: Source
    settings: Settings
    output: Path | None = None
    estimator_body: Body | None = None  # if the estimator has a body of its own
    model_was_asked_for: bool = False
    can_wait_for_end: bool = False  # false where a program takes the poses as they come
    announce: Callable[[str], object] = str  # is told each slow phase as it begins

    @property
    def recipe(self) -> Recipe:
        return self.settings.recipe

    @property
    def species(self) -> Species:
        return SPECIES[self.recipe.species]

    # The input and the output.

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
    def pixel_aspect(self) -> float:
        """A pixel's width over its height."""
        aspect = getattr(self.source, "pixel_aspect", 1.0)
        if aspect != 1:
            log.info(
                f"The pixels of {self.name} are {aspect:.3g} times as wide as high. "
                "Lengths and --px-per-cm count their height."
            )
        return aspect

    # The arenas and their animals.

    @cached_property
    def found_wells(self) -> dict[str, Shape]:
        """Empty unless the plate was given with no coordinates."""
        plate = plate_to_find(self.recipe.wells)
        return wells_of(self.source, self.name, *plate) if plate else {}

    @cached_property
    def camera_fit(self) -> CameraFit | None:
        """To the video on which the shapes were drawn, unless none is named or this one has all its own."""
        if self.recipe.drawn_on is None or not needs_camera_fit(self.recipe):
            return None
        return fit_to(Path(self.recipe.drawn_on), self.source, self.name)

    @cached_property
    def layout(self) -> Layout:
        moves = dict.fromkeys(keys_that_follow(self.recipe), self.camera_fit.move) if self.camera_fit else {}
        return Layout(self.recipe, moves, self.found_wells)

    @property
    def arenas(self) -> Arenas | None:
        return self.layout.arenas

    @cached_property
    def arena_of_animal(self) -> np.ndarray:
        """(A,) each animal's arena, numbered from 1."""
        per_arena = self._count_animals() if self.recipe.animals == "auto" else self.recipe.animals
        arenas = (self.arenas or Arenas()).arena_of_animal(per_arena)
        if len(arenas) > MAX_ANIMALS:
            raise InputError(f"{self.name}: {len(arenas)} animals are more than the limit of {MAX_ANIMALS}")
        return arenas

    @property
    def animals(self) -> int:
        """In all arenas together."""
        return len(self.arena_of_animal)

    @property
    def settles_whole_video(self) -> bool:
        """Whether the built-in pass runs. Unless the recipe says, it goes with the default selector."""
        if len(np.unique(self.arena_of_animal)) == self.animals or self.positions_only:
            return False
        if self.recipe.whole_video is not None:
            return self.recipe.whole_video
        has_default_selector = self.recipe.stage_name("selector") == DEFAULT_STAGES["selector"]
        return self.can_wait_for_end and has_default_selector and not self.recipe.causal

    def _count_animals(self) -> int:
        count = self.required_scene.animals // (self.arenas or Arenas()).count
        log.info(f"Counted {count} animal(s) in an arena; if that is wrong, give --animals N.")
        return count

    # The scene.

    @cached_property
    def survey(self) -> Survey:
        self.announce("Looking for the animal")
        hints = Hints(
            species=self.species,
            animals=None if self.recipe.animals == "auto" else self.animals,
            arenas=self.arenas,
            clicks=read_clicks(self.settings, self.source),
            empty_arena=read_empty_arena(self.settings, self.source),
            model=self.model if self.model_is_given else None,
        )
        return survey(self.source, hints)

    @property
    def frames(self) -> list[Frame]:
        """A few from across the video."""
        return self.survey.frames

    @property
    def scene(self) -> Scene | None:
        """The floor, and what tells the animals from it. None if the video does not say what they are."""
        return self.survey.scene

    @property
    def required_scene(self) -> Scene:
        if self.scene is None:
            raise self._cannot_tell(self.survey.doubt)
        return self.scene

    def _cannot_tell(self, cause: str) -> NoAnimalError:
        return NoAnimalError(f"{self.name}: cannot tell what the animal is: {cause}. {HOW_TO_HELP}")

    @property
    def has_scene(self) -> bool:
        """Whether a stage has asked for the scene, and got one."""
        return "survey" in vars(self) and self.scene is not None

    @cached_property
    def view(self) -> View | None:
        """The plain picture that the model reads in place of the frames, if grey would not do."""
        if (
            self.scene is None
            or self.recipe.stage_name("detector") != "background"
            or "detector" in self.settings.objects
        ):
            return None
        if self.survey.fit is not None:
            return self.survey.fit.view
        return None if self.scene.matte.shows_in_grey else View.DARK_ON_LIGHT

    @property
    def concerns(self) -> list[str]:
        """What the look at the video has found wrong, in plain words."""
        return self.survey.concerns(self.animals) if self.has_scene else []

    # The model.

    @property
    def model_is_given(self) -> bool:
        return self.settings.model is not None or self.recipe.model is not None

    @property
    def positions_only(self) -> bool:
        """Whether the animals get a position and no pose. An estimator that the user names is always used."""
        if self.recipe.estimator or self.model_is_given:
            return self.recipe.stage_name("estimator") == "positions"
        return self.scene is not None and isinstance(self._learned, NoPoseError)

    @property
    def uses_model(self) -> bool:
        """False for positions only or for the user's own stages, unless a model is given or asked for."""
        estimator_needs_one = self.recipe.stage_name("estimator") == "restarts" and not self.positions_only
        return self.model_is_given or estimator_needs_one or self.model_was_asked_for

    @property
    def learns_model(self) -> bool:
        return self.uses_model and not self.model_is_given

    @cached_property
    def model(self) -> Model:
        if not self.uses_model:
            self.model_was_asked_for = True
        if self.settings.model is not None:
            return self.settings.model
        if self.recipe.model is not None:
            return load_model(self.recipe.model)
        if isinstance(self._learned, NoPoseError):
            raise NoPoseError(
                f"{self.name}: cannot learn a model: {self._learned}; give a --model from labels"
            )
        return self._learned

    @cached_property
    def _learned(self) -> Model | NoPoseError:
        """A model of the scene's animals, or the reason why there is none."""
        # This is slow to import, and often not needed.
        from cprtrack.training.from_video.self_training import self_train

        scene = self.required_scene
        self.announce("Learning the animal")
        log.info(f"Learning a {self.species.name} model from {self.name}.")
        try:
            model = Model(
                self_train(self.source, scene, self.species, self.arenas, self.view, self.recipe.seed)
            )
        except NoPoseError as error:
            if scene.is_doubtful:
                raise self._cannot_tell(
                    f"nothing that moves in it has the plain outline of a {self.species.name}"
                ) from None
            log.info(f"No pose can be learned: {error}. Each animal gets a position alone.")
            return error
        # The model can find an animal that the scene missed, and so teach a better one.
        if self.view is None and self.survey.improve and (better := self.survey.improve(model)):
            self.survey = replace(self.survey, scene=better)
        return model

    @property
    def body(self) -> Body:
        """What the numbers of a pose mean. The estimator says, or else the model, or else the species."""
        if self.estimator_body is not None:
            return self.estimator_body
        return self.model.body if self.uses_model else BODIES[self.species.body_name]

    @cached_property
    def length_px(self) -> float:
        """The animals' usual length in this video, which may not be that in the model's labels."""
        if not self.model_is_given:
            return self.required_scene.length_px if self.positions_only else self.model.length_px
        labelled_px = self.model.length_px
        fit = self.survey.fit
        if fit is None or fit.length_px == labelled_px:
            return labelled_px
        log.info(f"The animals are {fit.length_px:.0f} px long here, and {labelled_px:.0f} px in the labels.")
        return fit.length_px
