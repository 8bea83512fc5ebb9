"""What the benchmarks share: the recordings, whole-process timing, and tables."""

import argparse
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

import cprtrack
from cprtrack.sources.ahead import read_ahead

HERE = Path(__file__).parent


def options(description: str, parts: dict[str, object]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--data", type=Path, help="the folder of real recordings (docs/figures.md)")
    parser.add_argument("--dlib", help="a Python that has dlib and numpy")
    parser.add_argument("--sleap", help="a Python that has sleap-nn")
    parser.add_argument("--labels", nargs="+", type=Path, help="pose labels of your own, for paper.py")
    parser.add_argument(
        "--out", type=Path, default=Path("out/benchmarks"), help="for plots and scratch files"
    )
    chosen = parser.parse_args()
    chosen.out.mkdir(parents=True, exist_ok=True)
    return chosen


def run_parts(description: str, *parts) -> None:
    by_name = {part.__name__: part for part in parts}
    chosen = options(description, by_name)
    for name in chosen.parts or by_name:
        print(f"\n## {name}: {by_name[name].__doc__}", flush=True)
        by_name[name](chosen)


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float


def python(*words: object, executable: str = sys.executable) -> Cost:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([executable, *map(str, words)], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(time.perf_counter() - began, sum(after[:2]) - sum(before[:2]))


def called(work) -> Cost:
    """In this process, which has its imports and kernels loaded, with any processes that it starts."""

    def cpu_s() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, began = cpu_s(), time.perf_counter()
    work()
    return Cost(time.perf_counter() - began, cpu_s() - before)


def command(*words: object) -> Cost:
    return python("-m", "cprtrack", *words, "--overwrite")


def repeated(video: Path, path: Path, times: int) -> Path:
    """Copies of a video end to end, without encoding it again."""
    with av.open(str(video)) as source, av.open(str(path), "w") as joined:
        original = source.streams.video[0]
        stream = joined.add_stream_from_template(original)
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in source.demux(original) if p.size]
        for copy in range(times):
            for content, pts, dts, key in packets:
                packet, shift = av.Packet(content), copy * original.duration
                packet.pts, packet.dts, packet.is_keyframe = pts + shift, dts + shift, key
                packet.time_base, packet.stream = original.time_base, stream
                joined.mux(packet)
    return path


def tracked(video, **settings) -> tuple[list[cprtrack.Poses], np.ndarray]:
    """The results, and their measured poses (frames, animals, D)."""
    job, pipeline = cprtrack.prepare(video, **settings)
    results = list(pipeline.track(read_ahead(job.source.frames())))
    return results, np.array(
        [np.where(r.status[:, None] < cprtrack.Status.PREDICTED, r.poses, np.nan) for r in results]
    )
