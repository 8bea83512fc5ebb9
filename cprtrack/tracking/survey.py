"""Look at frames from across a video, and decide what its animals are, or that this cannot be told."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cprtrack.detectors.discovery.choice import MIN_SCORE_IF_CLICKED, doubt_about, in_order_of_trust
from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.outcome import scene_of
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.sample import Sample
from cprtrack.detectors.discovery.search import best_guesses
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas
from cprtrack.models.model import Model
from cprtrack.pose.species import Species
from cprtrack.records import Frame
from cprtrack.sources.common import with_own_memory
from cprtrack.stages import Source
from cprtrack.tracking.model_fit import GOOD_SCORE, Fit, best_fit, is_poor, wholeness
from cprtrack.tracking.model_guesses import guess_by_model, guess_with_poses

SAMPLE_FRAMES = 40
MIN_FRAMES = 3  # fewer show no floor
WHOLE_FRAMES = 10  # that are kept at their full size

# These are the scores of guesses, from 0 to 1. The values are empirical.
MIN_SCORE_WITH_MODEL = 0.1
PLAIN_SCORE = 0.6  # a guess with so much needs no help, and no other is looked for beside the model's

# The log odds that a given model typically gives to the animals.
GUESSES_TRIED_WITH_MODEL = 2
FIT_RAMP = ((-6.0, GOOD_SCORE), (0.15, 1.0))  # to a factor on the guess's score
MIN_VOUCHING_LOG_ODDS = -1.0  # for a scene that is doubtful by itself
MIN_VOUCHING_LENGTH_PX = 20


@dataclass(frozen=True)
class Hints:
    """What the user has told of a video. `animals` counts all arenas together, and is None if not known."""

    species: Species
    animals: int | None
    arenas: Arenas | None = None
    clicks: list[tuple[Frame, np.ndarray]] = field(default_factory=list)  # frames, and places (n, 2) in them
    empty_arena: Frame | None = None
    model: Model | None = None


@dataclass(frozen=True)
class Survey:
    frames: list[Frame]  # a few from across the video
    scene: Scene | None = None  # None if the video does not tell what the animal is
    doubt: str = ""  # why not
    best_guess: Scene | None = None  # even if it was not good enough
    fit: Fit | None = None  # of a given model to the scene
    fit_is_poor: bool = False
    improve: Callable[[Model], Scene | None] | None = None  # gives a better scene, from a model of this one

    def concerns(self, animals: int) -> list[str]:
        """What is wrong with tracking so many animals, in plain words."""
        found = []
        if self.scene is not None and self.scene.animals > animals:
            found.append(
                f"About {self.scene.animals} animals are in view, but the run tracks {animals}, so a track "
                "may jump between them. Give --animals, or draw an --arena that leaves reflections out."
            )
        if self.fit_is_poor:
            found.append(
                "The model does not fit the animals of this video, and may be of another rig. "
                "Track without --model, or label a few frames of this video."
            )
        return found


def survey(source: Source, hints: Hints) -> Survey:
    whole_frames: list[Frame] = []
    sample = Sample(_frames_to_study(source, hints, whole_frames), hints.arenas, hints.empty_arena)
    if not whole_frames:
        whole_frames.append(next(iter(source.frames())))
    if len(sample.frames) < MIN_FRAMES:
        return Survey(whole_frames, doubt="it has too few frames")

    place_in_sample = {frame.index: place for place, frame in enumerate(sample.frames)}
    clicks = {}
    for frame, places in hints.clicks:
        place = place_in_sample[frame.index]
        clicks[place] = sample.steadied_places(place, places)
    wanted = Wanted(hints.species, hints.animals, clicks)
    if hints.model is None:
        result = _without_model(sample, wanted, whole_frames)
    else:
        result = _with_model(hints.model, sample, wanted, whole_frames)
    sample.forget_grids()
    return result


def _frames_to_study(source: Source, hints: Hints, whole_frames: list[Frame]) -> Iterator[Frame]:
    """An even sample and the clicked frames, in order. Some of them are also put in `whole_frames`."""
    clicked = sorted((frame for frame, _ in hints.clicks), key=lambda frame: frame.index)
    clicked_indices = {frame.index for frame in clicked}
    every = max(1, min(SAMPLE_FRAMES, source.frame_count or SAMPLE_FRAMES) // WHOLE_FRAMES)
    for number, frame in enumerate(source.sample(SAMPLE_FRAMES)):
        while clicked and clicked[0].index <= frame.index:
            yield clicked.pop(0)
        if number % every == 0:
            whole_frames.append(with_own_memory(frame))
        if frame.index not in clicked_indices:
            yield frame
    yield from clicked


def _without_model(sample: Sample, wanted: Wanted, frames: list[Frame]) -> Survey:
    guesses = in_order_of_trust(best_guesses(sample, wanted))
    scene = scene_of(guesses[0], sample, wanted) if guesses else None
    if scene is None:
        return Survey(frames, doubt="nothing in it moves and stands out from the floor")
    doubt = doubt_about(guesses, wanted)
    if doubt:
        return Survey(frames, doubt=doubt, best_guess=scene)
    improve = partial(_improved, guesses[0], sample, wanted) if guesses[0].score < PLAIN_SCORE else None
    return Survey(frames, scene, best_guess=scene, improve=improve)


def _improved(guess: Guess, sample: Sample, wanted: Wanted, model: Model) -> Scene | None:
    """The scene that is learned with the help of the model's poses, if it has more evidence."""
    better = guess_with_poses(guess, model, sample, wanted)
    scene = scene_of(better, sample, wanted) if better is not None and better.score > guess.score else None
    sample.forget_grids()
    return scene


def _with_model(model: Model, sample: Sample, wanted: Wanted, frames: list[Frame]) -> Survey:
    """Choose by a guess's own evidence and by the model's opinion of its animals together."""
    by_model = guess_by_model(model, sample, wanted)
    guesses = [] if by_model is None else [by_model]
    # It does not count against the model that it finds fewer animals than the user expects.
    if by_model is None or by_model.score < PLAIN_SCORE * by_model.evidence.presence:
        guesses += in_order_of_trust(best_guesses(sample, wanted))[:GUESSES_TRIED_WITH_MODEL]

    best = Survey(frames, doubt="nothing in it moves and looks like the model's animal")
    best_score = MIN_SCORE_IF_CLICKED if wanted.clicks else MIN_SCORE_WITH_MODEL
    for guess in guesses:
        scene = scene_of(guess, sample, wanted) if guess.score > best_score else None
        if scene is None:
            continue
        fit = best_fit(model, scene, sample.arenas, frames)
        score = guess.score * float(np.interp(fit.score, *FIT_RAMP)) * wholeness(fit, model, scene)
        if score > best_score and (_vouches(fit, model) or not scene.is_doubtful):
            best_score = score
            best = Survey(frames, scene, best_guess=scene, fit=fit, fit_is_poor=is_poor(fit, model, scene))
    return best


def _vouches(fit: Fit, model: Model) -> bool:
    """Whether the model knows the animals as they are. At a tiny size, or in a plain view, any speck fits."""
    is_large_enough = fit.length_px >= min(model.length_px, MIN_VOUCHING_LENGTH_PX)
    return fit.score > MIN_VOUCHING_LOG_ODDS and fit.view is None and is_large_enough
