"""Run the stages, one frame at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from types import TracebackType

import msgspec
import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.looks import read_looks
from cprtrack.imaging.pixel_motion import MotionMeter
from cprtrack.passes.chain import revised
from cprtrack.passes.spool import Spool
from cprtrack.records import Candidates, Event, Frame, Patches, Poses
from cprtrack.stages import (
    Detector,
    Estimator,
    Pass,
    Refiner,
    RefinesMany,
    Selector,
    State,
    Stateful,
    TakesDrafts,
    Writer,
)

_LOST_FRAMES = (
    "the selector must return every frame once and in order; one that holds frames back needs "
    "flush(), state() and restore() (docs/stages.md)"
)
EventsByFrame = dict[int, tuple[Event, ...]]


@dataclass
class Pipeline:
    """Use `run` for a whole input, `track` to iterate over its results, or `push` inside a `with` block.

    With `passes`, no frame is settled before the end. Until then the poses wait in `spool`.
    """

    detector: Detector
    estimator: Estimator
    selector: Selector
    refiner: Refiner | None = None
    writers: Sequence[Writer] = ()
    passes: Sequence[Pass] = ()
    spool: Spool = field(default_factory=Spool, repr=False)
    on_candidates: Callable[[Frame, Candidates], None] | None = None  # for a preview
    _held_back: deque[int] = field(default_factory=deque, init=False, repr=False)  # by the selector
    _detector_events: EventsByFrame = field(default_factory=dict, init=False, repr=False)  # until written
    _motion_meter: MotionMeter = field(default_factory=MotionMeter, init=False, repr=False)
    _passes_have_begun: bool = field(default=False, init=False, repr=False)
    _passes_have_ended: bool = field(default=False, init=False, repr=False)

    def push(self, frame: Frame) -> list[Poses]:
        """Take the next frame. Write and return the frames that are now settled."""
        if self._passes_have_begun:
            raise ValueError("a pipeline with passes takes no frames after it was flushed")
        prediction = self.selector.predict(frame.time_s)
        detections = self.detector.detect(frame)
        if detections.events:
            self._detector_events[frame.index] = tuple(detections.events)
        candidates = self.estimator.estimate(frame, detections, prediction)
        if self.on_candidates is not None:
            self.on_candidates(frame, candidates)
        selected = self.selector.select(candidates)
        self._held_back.append(frame.index)
        return self._deliver(selected)

    def flush(self) -> list[Poses]:
        """Write and return the frames that are still held back."""
        return list(self._remaining())

    def track(self, frames: Iterable[Frame]) -> Iterator[Poses]:
        with self:
            for frame in frames:
                yield from self.push(frame)
            yield from self._remaining()

    def run(self, frames: Iterable[Frame]) -> None:
        with self:
            for frame in frames:
                self.push(frame)

    @property
    def point_names(self) -> tuple[str, ...]:
        """Those of the last stage that names keypoints."""
        return point_names_of(self.refiner) or point_names_of(self.estimator)

    def _deliver(self, selected: list[Poses]) -> list[Poses]:
        """Take the selector's frames through the rest of the pipeline, and return those that are settled."""
        if not selected:
            return []
        for poses in selected:
            if not self._held_back or poses.frame != self._held_back.popleft():
                raise InputError(_LOST_FRAMES)
        patches = [poses.patches for poses in selected]  # a refiner drops them
        if len(selected) > 1 and isinstance(self.refiner, RefinesMany):
            selected = self.refiner.refine_many(selected)
        elif self.refiner is not None:
            selected = [self.refiner.refine(poses) for poses in selected]
        selected = list(map(self._with_pixel_motion, selected, patches, strict=True))
        if self._detector_events:
            selected = [self._with_detector_events(poses) for poses in selected]
        if not self.passes:
            self._settle(selected)
            return selected
        _write(self._draft_writers, selected)
        for poses, own_patches in zip(selected, patches, strict=True):
            looks = None if own_patches is None else read_looks(own_patches, poses.poses)
            self.spool.add(replace(poses, looks=looks))
        return []

    def _remaining(self, is_whole: bool = True) -> Iterator[Poses]:
        """The frames that the selector holds back, or with passes, the whole video."""
        yield from self._deliver(self.selector.flush())
        if self._held_back and is_whole:
            raise InputError(_LOST_FRAMES)
        if self.spool.is_empty or self._passes_have_ended:
            return
        if self._passes_have_begun:
            raise InputError("the passes did not finish, so the poses are not final")
        self._passes_have_begun = True
        with revised(self.spool, self.passes) as video:
            for writer in self._draft_writers:
                writer.start_over()
            for poses in map(self._with_detector_events, video):  # a pass may have left them out
                self._settle([poses])
                yield poses
        self._passes_have_ended = True

    def _with_pixel_motion(self, poses: Poses, patches: Patches | None) -> Poses:
        if patches is None:
            return poses
        return replace(poses, pixel_motion=self._motion_meter.measure(poses.time_s, patches, poses.poses))

    def _with_detector_events(self, poses: Poses) -> Poses:
        missing = [event for event in self._detector_events.get(poses.frame, ()) if event not in poses.events]
        return replace(poses, events=(*poses.events, *missing)) if missing else poses

    def _settle(self, frames: list[Poses]) -> None:
        _write(self.writers, frames)
        for poses in frames:
            self._detector_events.pop(poses.frame, None)

    @cached_property
    def _draft_writers(self) -> list[TakesDrafts]:
        return [writer for writer in self.writers if isinstance(writer, TakesDrafts)]

    def state(self) -> State:
        """What the stages remember, fit for `numpy.savez`."""
        events = msgspec.msgpack.encode(self._detector_events, enc_hook=np.generic.item)
        state = {
            "held_back": np.array(self._held_back, int),
            "detector_events": np.frombuffer(events, np.uint8),
        }
        for name, stage in self._stateful_stages().items():
            for key, array in stage.state().items():
                state[f"{name}.{key}"] = array
        if self.passes:
            state["spool_size"] = np.array(self.spool.sync())
        return state

    def restore(self, state: State) -> None:
        """Go back to the moment at which `state` was taken."""
        self._held_back = deque(state["held_back"].tolist())
        self._detector_events = msgspec.msgpack.decode(state["detector_events"].tobytes(), type=EventsByFrame)
        for name, stage in self._stateful_stages().items():
            if self.passes and isinstance(stage, TakesDrafts):
                continue
            prefix = f"{name}."
            stage.restore({key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)})
        if self.passes:
            self.spool.resume_at(int(state["spool_size"]))
            self._passes_have_begun = False
            self._passes_have_ended = False
        if not self.spool.is_empty:
            # The run may have stopped while it replaced the drafts, so they are written again.
            for writer in self._draft_writers:
                writer.start_over()
                _write([writer], self.spool)

    def _stateful_stages(self) -> dict[str, Stateful]:
        stages: dict[str, object] = {
            "detector": self.detector,
            "estimator": self.estimator,
            "selector": self.selector,
            "refiner": self.refiner,
            "pixel_motion": self._motion_meter,
        }
        for index, writer in enumerate(self.writers):
            stages[f"writer{index}"] = writer
        return {name: stage for name, stage in stages.items() if isinstance(stage, Stateful)}

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        """Flush, unless a stage broke off in the middle of a frame, and close every writer."""
        finished = False

        def close(writer: Writer, failure: type | None, *_: object) -> None:
            writer.close(finished and failure is None)

        with ExitStack() as closing:
            # The first writer closes last, and so learns whether any other failed to close.
            for writer in self.writers:
                closing.push(partial(close, writer))
            closing.callback(self.spool.close)
            # After bad input, such as a video that ends early, what there is is kept.
            if error is None or (isinstance(error, InputError) and not self._passes_have_begun):
                for _poses in self._remaining(is_whole=error is None):
                    pass
            finished = error is None


def point_names_of(stage: object) -> tuple[str, ...]:
    return tuple(getattr(stage, "point_names", ()))


def _write(writers: Sequence[Writer], frames: Iterable[Poses]) -> None:
    for writer in writers:
        for poses in frames:
            writer.write(poses)
