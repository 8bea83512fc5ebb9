"""The contracts that every stage keeps, as checks to run on your own (docs/stages.md).

    cprtrack.testing.check_stage("detector", MyDetector)

A broken contract raises AssertionError, or the pipeline's own InputError.
So this works as a test of pytest, and in a plain script.
"""

import inspect
import io
import tempfile
import tracemalloc
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack.errors import InputError
from cprtrack.models.model import Model
from cprtrack.pipeline import Pipeline
from cprtrack.records import WHITE, Frame, Poses, Status
from cprtrack.simulate import Scenario, Simulation
from cprtrack.sources import Video, open_source
from cprtrack.stages import Source
from cprtrack.tracking.built_in import BUILT_IN
from cprtrack.tracking.job import open_job
from cprtrack.tracking.recipe import StageTable
from cprtrack.tracking.run import prepare
from cprtrack.training.run import train

FRAMES = 150  # that are tracked, from the start of the video
STOP_SHARE = 0.75  # of those, after which a run is stopped and resumed
NEAR_LENGTHS = 1 / 3  # a pose within this distance of a simulated animal has found it
MIN_FOUND_SHARE = 0.7
BLANK_GREYS = (0, 170, WHITE)
LONG_RUN_FRAMES = 1200
QUARTER = LONG_RUN_FRAMES // 4
MAX_MEMORY_GROWTH = 1.1  # from the first quarter of a long run to its last
MEMORY_NOISE_BYTES = 100_000
MAX_FRAMES_OF_MEMORY = 90  # which is less than the default look-ahead would hold in whole frames
TRAINING_SECONDS = 60
TRAINING_LABELS = 150
SAMPLED_PLACES = 4

_LIST_SETTINGS = {"pass": "passes", "writer": "writers"}


def check_stage(role: str, stage: Callable[..., Any] | StageTable, **settings: Any) -> None:
    """Put a stage in its place among the built-in ones, and check every contract.

    `role` is detector, estimator, selector, refiner, pass or writer. `stage` is its class or a function that
    makes one, and may ask for the `job`; or it is a recipe's table.

    The video is simulated, unless `video` gives yours. Other `settings` are those of `cprtrack.track`.
    """
    if role not in BUILT_IN:
        raise InputError(f"the role must be one of {', '.join(BUILT_IN)}; for a source, use check_source")
    video = settings.pop("video", None)
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(role, stage, Path(folder), video, settings)
        for contract in CONTRACTS:
            contract(trial)


def check_source(source: Source) -> None:
    """Check the contracts of a source, on its first frames."""
    frames = _copies(islice(source.frames(), FRAMES))
    _require(len(frames) > 0, "the source gives no frames")
    for frame in frames:
        _require(frame.image.ndim == 2 and frame.image.dtype == np.uint8, "an image must be grey, of uint8")
    _require(bool(np.all(np.diff([frame.index for frame in frames]) > 0)), "frame numbers must rise")
    _require(bool(np.all(np.diff([frame.time_s for frame in frames]) >= 0)), "times must not go back")

    again = _copies(islice(source.frames(), FRAMES))
    is_same = len(again) == len(frames) and all(map(_is_same_frame, frames, again, strict=True))
    _require(is_same, "frames() must start from the beginning at each call")

    sampled = _copies(source.sample(SAMPLED_PLACES, 1))
    _require(0 < len(sampled) <= SAMPLED_PLACES, "sample(places, 1) must give up to one frame per place")
    by_index = {frame.index: frame for frame in frames}
    for frame in sampled:
        is_same = _is_same_frame(frame, by_index.get(frame.index, frame))
        _require(is_same, f"sample() and frames() differ in frame {frame.index}")


@dataclass
class Trial:
    """A stage and the video that it is tried on. Each of `CONTRACTS` takes one."""

    role: str
    stage: Callable[..., Any] | StageTable
    folder: Path  # for the results
    video: Video | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.video is not None:
            return
        species = self.settings.get("species", Scenario.species)
        animals = self.settings.get("animals", 1)
        seconds = FRAMES / Scenario.fps
        self.video = Simulation(Scenario(species, animals, seconds, sociability=1, seed=3))
        has_default_estimator = self.role != "estimator" and "estimator" not in self.settings
        if has_default_estimator and "model" not in self.settings:
            self.settings = self.settings | {"model": _simulated_model(species)}

    @cached_property
    def frames(self) -> list[Frame]:
        return self.read_frames()

    def read_frames(self) -> list[Frame]:
        assert self.video is not None
        return _copies(islice(open_source(self.video, self.settings.get("fps")).frames(), FRAMES))

    @cached_property
    def results(self) -> list[Poses]:
        """Of one unbroken run, whose files are named whole.csv and so on."""
        return list(self.new_pipeline("whole.csv").track(self.frames))

    def new_pipeline(self, output: str = "other.csv") -> Pipeline:
        assert self.video is not None
        stage = self.stage
        if callable(stage):
            asks_for_job = "job" in inspect.signature(stage).parameters
            stage = stage(job=open_job(self.video, **self.settings)) if asks_for_job else stage()
        own = {_LIST_SETTINGS[self.role]: [stage]} if self.role in _LIST_SETTINGS else {self.role: stage}
        job, pipeline = prepare(self.video, self.folder / output, overwrite=True, **self.settings | own)
        if job.learns_model:  # once is enough
            self.settings = self.settings | {"model": job.model}
        return pipeline


def gives_every_frame_once_and_well_formed(trial: Trial) -> None:
    given = [(poses.frame, poses.time_s) for poses in trial.results]
    wanted = [(frame.index, frame.time_s) for frame in trial.frames]
    _require(given == wanted, "every frame must come out once, in order, with its own number and time")
    animals = len(trial.results[0].poses)
    for poses in trial.results:
        where = f"frame {poses.frame}"
        has_all = len(poses.poses) == len(poses.status) == len(poses.confidence) == animals
        _require(has_all, f"{where}: every animal needs a pose, a status and a confidence")
        in_range = (poses.confidence >= 0) & (poses.confidence <= 1)
        _require(in_range.all(), f"{where}: a confidence must be from 0 to 1")
        is_absent = poses.status == Status.ABSENT
        is_unknown = np.isnan(poses.poses)
        is_placed_right = (is_unknown[:, :2] == is_absent[:, None]).all() and is_unknown[is_absent].all()
        _require(is_placed_right, f"{where}: a pose must be NaN if, and only if, it is absent")
        is_whole = is_unknown[:, 2:].all(axis=1) | ~is_unknown.any(axis=1)
        _require(is_whole.all(), f"{where}: a pose must have all its numbers, or only x and y")


def finds_the_simulated_animals(trial: Trial) -> None:
    """Other video has no truth to check against."""
    if not isinstance(trial.video, Simulation):
        return
    truth = trial.video.poses[:FRAMES, :, :2]
    found = _measured_places(trial.results)
    distances = np.linalg.norm(found[:, :, None] - truth[:, None], axis=-1).min(axis=-1)
    share = np.mean(distances < NEAR_LENGTHS * trial.video.scenario.length_px)
    _require(share > MIN_FOUND_SHARE, f"only {share:.0%} of the poses lie on an animal")


def repeats_itself_and_leaves_the_frames_alone(trial: Trial) -> None:
    again = list(trial.new_pipeline().track(trial.frames))
    _require(are_same_results(trial.results, again), "two runs on the same frames must give the same poses")
    untouched = all(map(_is_same_frame, trial.frames, trial.read_frames(), strict=False))
    _require(untouched, "a stage must not change frame.image; work on a copy")


def finds_no_animal_in_a_blank_picture(trial: Trial) -> None:
    blanks = []
    for frame, grey in zip(trial.frames, BLANK_GREYS, strict=False):
        blanks.append(Frame(frame.index, frame.time_s, np.full_like(frame.image, grey)))
    places = _measured_places(trial.new_pipeline().track(blanks))
    _require(np.isnan(places).all(), "in a blank picture every animal must be absent")


def resumes_to_the_same_result(trial: Trial) -> None:
    whole = trial.results
    stop = int(STOP_SHARE * len(trial.frames))
    results = []
    stored = io.BytesIO()
    with suppress(KeyboardInterrupt), trial.new_pipeline("resumed.csv") as stopped:
        for frame in trial.frames[:stop]:
            results += stopped.push(frame)
        state: dict[str, Any] = stopped.state()
        np.savez(stored, **state)
        stopped.push(trial.frames[-1])  # what happens after the state is taken must leave no trace
        raise KeyboardInterrupt

    resumed = trial.new_pipeline("resumed.csv")
    stored.seek(0)
    resumed.restore(dict(np.load(stored, allow_pickle=False)))
    results += resumed.track(trial.frames[stop:])

    advice = "a stage that remembers anything needs state() and restore()"
    _require(are_same_results(results, whole), f"a resumed run gives other poses; {advice}")
    for ending in (".csv", ".events.csv"):
        written = (trial.folder / f"resumed{ending}").read_bytes()
        _require(written == (trial.folder / f"whole{ending}").read_bytes(), f"its {ending} differs; {advice}")


def keeps_memory_flat(trial: Trial) -> None:
    """The frames are played forwards and backwards. A writer may read the video, so it is not tried."""
    if trial.role == "writer":
        return
    frames = trial.frames
    step_s = (frames[-1].time_s - frames[0].time_s) / max(1, len(frames) - 1)
    endless = (
        replace(frame, index=index, time_s=index * step_s, image=frame.image.copy())
        for index, frame in enumerate(cycle(frames + frames[::-1]))
    )
    sizes = np.zeros(LONG_RUN_FRAMES)
    with trial.new_pipeline() as pipeline:
        for frame in islice(endless, QUARTER):  # by then, all is compiled and every buffer is full
            pipeline.push(frame)
        tracemalloc.start()
        try:
            for number, frame in enumerate(islice(endless, LONG_RUN_FRAMES)):
                pipeline.push(frame)
                sizes[number], _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    allowed = MAX_MEMORY_GROWTH * sizes[:QUARTER].max() + MEMORY_NOISE_BYTES
    _require(sizes[-QUARTER:].max() < allowed, "memory grows with the length of the video")
    holds_frames = sizes.max() > MAX_FRAMES_OF_MEMORY * frames[0].image.nbytes
    _require(not holds_frames, "a stage that holds frames back must keep patches, and not whole frames")


CONTRACTS = (
    gives_every_frame_once_and_well_formed,
    finds_the_simulated_animals,
    repeats_itself_and_leaves_the_frames_alone,
    finds_no_animal_in_a_blank_picture,
    resumes_to_the_same_result,
    keeps_memory_flat,
)


@cache
def _simulated_model(species: str) -> Model:
    labels = Simulation(Scenario(species, seconds=TRAINING_SECONDS, seed=1)).labels(TRAINING_LABELS)
    return train(labels, neighbours=True)


def _require(holds: bool | np.bool_, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


def _copies(frames: Iterable[Frame]) -> list[Frame]:
    return [replace(frame, image=frame.image.copy()) for frame in frames]


def _is_same_frame(first: Frame, second: Frame) -> bool:
    same_moment = (first.index, first.time_s) == (second.index, second.time_s)
    return same_moment and np.array_equal(first.image, second.image)


def are_same_results(first: list[Poses], second: list[Poses]) -> bool:
    """Whether two runs gave the same frames, poses, statuses and events."""

    def is_same(one: Poses, other: Poses) -> bool:
        return (
            (one.frame, one.events) == (other.frame, other.events)
            and np.array_equal(one.poses, other.poses, equal_nan=True)
            and np.array_equal(one.status, other.status)
        )

    return len(first) == len(second) and all(map(is_same, first, second, strict=True))


def _measured_places(results: Iterable[Poses]) -> np.ndarray:
    """(frames, A, 2), NaN where an animal is absent or only predicted."""
    places = []
    for poses in results:
        is_measured = np.isin(poses.status, (Status.TRACKED, Status.CONTACT))
        places.append(np.where(is_measured[:, None], poses.poses[:, :2], np.nan))
    return np.array(places)
