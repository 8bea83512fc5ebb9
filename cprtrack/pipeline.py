"""Run the stages, one frame at a time."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from types import TracebackType

from cprtrack.errors import InputError
from cprtrack.records import Frame, Poses
from cprtrack.stages import Detector, Estimator, Refiner, Selector, State, Stateful, Writer


@dataclass
class Pipeline:
    """Use `run` for a whole input, `track` to iterate over its results, or `push` inside a `with` block."""

    detector: Detector
    estimator: Estimator
    selector: Selector
    refiner: Refiner | None = None
    writers: Sequence[Writer] = ()

    def push(self, frame: Frame) -> list[Poses]:
        """Take the next frame. Write and return the frames that are now settled."""
        prediction = self.selector.predict(frame.time_s)
        candidates = self.estimator.estimate(frame, self.detector.detect(frame), prediction)
        return self._deliver(self.selector.select(candidates))

    def flush(self) -> list[Poses]:
        """Write and return the frames that the selector still holds back."""
        return self._deliver(self.selector.flush())

    def track(self, frames: Iterable[Frame]) -> Iterator[Poses]:
        with self:
            for frame in frames:
                yield from self.push(frame)
            yield from self.flush()

    def run(self, frames: Iterable[Frame]) -> None:
        for _ in self.track(frames):
            pass

    def state(self) -> State:
        """What the stages remember, fit for `numpy.savez`."""
        return {
            f"{name}.{key}": value for name, stage in self._stateful() for key, value in stage.state().items()
        }

    def restore(self, state: State) -> None:
        for name, stage in self._stateful():
            stage.restore(
                {key.removeprefix(f"{name}."): state[key] for key in state if key.startswith(f"{name}.")}
            )

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, _: TracebackType | None) -> None:
        """Flush, unless a stage broke off in mid-step, and close every writer."""
        finished = False
        with ExitStack() as closing:
            for writer in self.writers:  # the first closes last, and learns of the others' failures
                closing.push(lambda failure, *_, writer=writer: writer.close(finished and not failure))
            if error is None or isinstance(error, InputError):
                self.flush()
            finished = error is None

    def _deliver(self, settled: list[Poses]) -> list[Poses]:
        if self.refiner is not None:
            settled = [self.refiner.refine(poses) for poses in settled]
        for writer in self.writers:
            for poses in settled:
                writer.write(poses)
        return settled

    def _stateful(self) -> list[tuple[str, Stateful]]:
        stages = {name: getattr(self, name) for name in ("detector", "estimator", "selector", "refiner")}
        stages |= {f"writer{index}": writer for index, writer in enumerate(self.writers)}
        return [(name, stage) for name, stage in stages.items() if isinstance(stage, Stateful)]
