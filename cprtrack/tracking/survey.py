"""Look at frames from across a video, and decide what its animals are, or that this cannot be told."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cprtrack.detectors.discovery.evidence import Guess
from cprtrack.detectors.discovery.outcome import scene_of
from cprtrack.detectors.discovery.reading import Wanted
from cprtrack.detectors.discovery.sample import Sample
from cprtrack.detectors.discovery.search import best_guesses, overlap
from cprtrack.detectors.scene import Scene
from cprtrack.imaging.arenas import Arenas
from cprtrack.models.model import Model
from cprtrack.pose.species import Species
from cprtrack.records import Frame
from cprtrack.stages import Source
from cprtrack.tracking.model_fit import GOOD_SCORE, Fit, best_fit, guess_by_model

SAMPLE_FRAMES = 40
POSES_TO_IMPROVE = 80
log = logging.getLogger(__name__)
MIN_FRAMES = 3  # fewer show no floor
WHOLE_FRAMES = 10  # that are kept at their full size

# Scores are those of `discovery.evidence`, from 0 to 1. The values are empirical.
MIN_SCORE = 0.2
MIN_SCORE_IF_CLICKED = 0.01
MIN_SHARE_OF_CLICKS = 0.7
MAX_RIVAL_SCORE_SHARE = 0.8  # something else that scores nearly as well leaves the question open
MAX_RIVAL_OVERLAP = 0.3
PLAIN_SCORE = 0.6  # if the model's own guess does so well, no other is looked for

GUESSES_TRIED_WITH_MODEL = 2
FIT_RAMP = ((-6.0, GOOD_SCORE), (0.15, 1.0))  # from the model's score to a factor on the guess's
MIN_SCORE_WITH_MODEL = 0.1
MIN_FITTING_LOG_ODDS = -3.0  # that the model typically gives to the animals


@dataclass(frozen=True)
class Survey:
    frames: list[Frame]  # a few from across the video
    scene: Scene | None = None  # None if the video does not tell what the animal is
    doubt: str = ""  # why not
    best_guess: Scene | None = None  # even if it was not good enough
    fit: Fit | None = None  # of a given model to the scene
    score: float = 0.0  # of the guess that the scene was learned from
    sample: Sample | None = None
    wanted: Wanted | None = None

    def improved_by(self, model: Model) -> "Survey":
        """Learn the scene again from the poses that a model of it finds, and keep that if it is better."""
        if self.sample is None or self.wanted is None or self.score >= PLAIN_SCORE:
            return self
        guess = guess_by_model(model, self.sample, self.wanted, POSES_TO_IMPROVE)
        scene = scene_of(guess, self.sample, self.wanted) if guess and guess.score > self.score else None
        self.sample.forget_grids()
        log.debug(f"improve {self.score:.2f} {guess and guess.score}")
        return replace(self, scene=scene, best_guess=scene, score=guess.score) if guess and scene else self

    def concerns(self, animals: int) -> list[str]:
        """What is wrong with tracking so many animals, in plain words."""
        found = []
        if self.scene is not None and self.scene.animals > animals:
            found.append(
                f"About {self.scene.animals} animals are in view, but the run tracks {animals}, so a track may "
                "jump between them. Give --animals, or draw an --arena that leaves reflections out."
            )
        if self.fit is not None and self.fit.score < MIN_FITTING_LOG_ODDS:
            found.append(
                "The model does not fit the animals of this video, and may be of another rig. "
                "Track without --model, or label a few frames of this video."
            )
        return found


@dataclass(frozen=True)
class Hints:
    """What the user has told of a video. `animals` counts all arenas together, and is None if not known."""

    species: Species
    animals: int | None
    arenas: Arenas | None = None
    clicks: list[tuple[Frame, np.ndarray]] = field(default_factory=list)  # frames, and places (n, 2) in them
    empty_arena: Frame | None = None
    model: Model | None = None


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
        result = _unaided(sample, wanted, whole_frames)
    else:
        result = _with_model(hints.model, sample, wanted, whole_frames)
    sample.forget_grids()
    return result


def _frames_to_study(source: Source, hints: Hints, whole_frames: list[Frame]) -> Iterator[Frame]:
    """An even sample and the clicked frames, in order. Some of them are also put in `whole_frames`."""
    clicked = sorted((frame for frame, _ in hints.clicks), key=lambda frame: frame.index)
    seen = {frame.index for frame in clicked}
    every = max(1, min(SAMPLE_FRAMES, source.frame_count or SAMPLE_FRAMES) // WHOLE_FRAMES)
    for number, frame in enumerate(source.sample(SAMPLE_FRAMES)):
        while clicked and clicked[0].index <= frame.index:
            yield clicked.pop(0)
        if number % every == 0:
            whole_frames.append(frame)
        if frame.index not in seen:
            yield frame
    yield from clicked


def _unaided(sample: Sample, wanted: Wanted, frames: list[Frame]) -> Survey:
    guesses = best_guesses(sample, wanted)
    scene = scene_of(guesses[0], sample, wanted) if guesses else None
    if scene is None:
        return Survey(frames, doubt="nothing in it moves and stands out from the floor")
    doubt = _doubt(guesses, wanted)
    return Survey(
        frames, None if doubt else scene, doubt, scene, score=guesses[0].score, sample=sample, wanted=wanted
    )


def _doubt(guesses: list[Guess], wanted: Wanted) -> str:
    """Why the first guess cannot be trusted; empty if it can."""
    best, *others = guesses
    if wanted.clicks:
        if best.score < MIN_SCORE_IF_CLICKED or best.reading.clicked_share < MIN_SHARE_OF_CLICKS:
            return "what was clicked cannot be told from its surroundings"
        return ""
    if best.score < MIN_SCORE:
        return f"nothing in it looks and moves plainly like a {wanted.species.name}"
    for other in others:
        if (
            other.score > MAX_RIVAL_SCORE_SHARE * best.score
            and overlap(best, other).of_smaller < MAX_RIVAL_OVERLAP
        ):
            return f"two different things in it could be the {wanted.species.name}"
    return ""


def _with_model(model: Model, sample: Sample, wanted: Wanted, frames: list[Frame]) -> Survey:
    """The guess that is best by its own evidence and by the model's opinion of its animals together."""
    by_model = guess_by_model(model, sample, wanted)
    options = [] if by_model is None else [by_model]
    if by_model is None or by_model.score < PLAIN_SCORE:
        options += best_guesses(sample, wanted)[:GUESSES_TRIED_WITH_MODEL]

    best = Survey(frames, doubt="nothing in it moves and looks like the model's animal")
    best_score = MIN_SCORE_WITH_MODEL
    for guess in options:
        if guess.score <= best_score:
            continue
        scene = scene_of(guess, sample, wanted)
        if scene is None:
            continue
        fit = best_fit(model, scene, sample, frames)
        score = guess.score * np.interp(fit.score, *FIT_RAMP)
        if score > best_score:
            best_score = score
            best = Survey(frames, scene, best_guess=scene, fit=fit)
    return best
