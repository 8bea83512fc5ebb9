"""What the benchmarks share: their command line, whole-process timing, tables and long videos."""

import argparse
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

import cprtrack
from cprtrack.sources.ahead import read_ahead

HERE = Path(__file__).parent
MS_PER_S = 1_000
US_PER_S = 1_000_000

Options = argparse.Namespace  # what `run_parts` reads from the command line


def run_parts(description: str, *parts: Callable[[Options], None]) -> None:
    """Run the parts that the command line names, or all of them. A part's docstring is its heading."""
    part_named = {part.__name__: part for part in parts}
    options = _read_options(description, list(part_named))
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.parts or part_named:
        part = part_named[name]
        print(f"\n## {name}: {part.__doc__}", flush=True)
        part(options)


def _read_options(description: str, part_names: list[str]) -> Options:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(part_names)}; all by default")
    parser.add_argument("--data", type=Path, help="the folder of real recordings (docs/figures.md)")
    parser.add_argument("--dlib", help="a Python that has dlib and numpy")
    parser.add_argument("--sleap", help="a Python that has sleap-nn")
    parser.add_argument("--labels", nargs="+", type=Path, help="pose labels of your own, for paper.py")
    parser.add_argument(
        "--out", type=Path, default=Path("out/benchmarks"), help="for plots and scratch files"
    )
    options = parser.parse_args()
    for name in options.parts:
        if name not in part_names:
            parser.error(f"no part is called {name!r}; choose from {', '.join(part_names)}")
    return options


def real_data(options: Options, name: str) -> Path:
    """A file or folder among the real recordings."""
    if options.data is None:
        sys.exit("This part needs real recordings; give their folder as --data (see docs/figures.md).")
    return options.data / name


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table, with floats to three significant digits."""
    texts = [f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float

    def ratios_to(self, other: Cost) -> tuple[float, float]:
        """The ratio of the wall times, and that of the CPU times."""
        return self.wall_s / other.wall_s, self.cpu_s / other.cpu_s


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_python(*arguments: object) -> Cost:
    """Time a new Python process, from its start to its end."""
    cpu_before_s = _children_cpu_s()
    began = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return Cost(time.perf_counter() - began, _children_cpu_s() - cpu_before_s)


def time_command(*arguments: object) -> Cost:
    """Time a `cprtrack` command, which may replace its earlier output."""
    return time_python("-m", "cprtrack", *arguments, "--overwrite")


def time_yardstick(kind: str, *paths: Path) -> Cost:
    """Time one of the programs in yardsticks.py."""
    return time_python(HERE / "yardsticks.py", kind, *paths)


def time_call(work: Callable[[], object]) -> Cost:
    """Time a call in this process, where imports and kernels are loaded. Processes that it starts count."""
    cpu_before_s = time.process_time() + _children_cpu_s()
    began = time.perf_counter()
    work()
    wall_s = time.perf_counter() - began
    return Cost(wall_s, time.process_time() + _children_cpu_s() - cpu_before_s)


def repeat_video(video: Path, path: Path, times: int) -> Path:
    """Write copies of a video end to end to `path`, without encoding it again."""
    with av.open(str(video)) as source, av.open(str(path), "w") as joined:
        original_stream = source.streams.video[0]
        joined_stream = joined.add_stream_from_template(original_stream)
        originals = [packet for packet in source.demux(original_stream) if packet.size]
        for repeat in range(times):
            shift = repeat * original_stream.duration
            for original in originals:
                packet = av.Packet(bytes(original))
                packet.pts = original.pts + shift
                packet.dts = original.dts + shift
                packet.is_keyframe = original.is_keyframe
                packet.time_base = original_stream.time_base
                packet.stream = joined_stream
                joined.mux(packet)
    return path


def track_in_memory(video: Path, **settings: object) -> list[cprtrack.Poses]:
    job, pipeline = cprtrack.prepare(video, **settings)
    return list(pipeline.track(read_ahead(job.source.frames())))


def measured_poses(results: list[cprtrack.Poses]) -> np.ndarray:
    """The poses (frames, A, D), with NaN where an animal was absent or only predicted."""
    poses = np.array([result.poses for result in results])
    status = np.array([result.status for result in results])
    poses[status >= cprtrack.Status.PREDICTED] = np.nan
    return poses
