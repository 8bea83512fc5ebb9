import csv
from pathlib import Path

import numpy as np

import cprtrack
from cprtrack.models.cpr.settings import CascadeSettings, TrainingSettings
from cprtrack.pose.bodies import ELLIPSE, THREE_PART
from cprtrack.records import Poses, Status
from cprtrack.writers.table import CsvWriter

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "sample_videos"
SHARED = ROOT.parent / "shared" / "data"  # real recordings, which are not distributed
_SMALL = CascadeSettings(samples=1600, phases=2, ferns=8)
TINY = TrainingSettings(pose=_SMALL, verifier=_SMALL, keypoints=_SMALL, point_verifier=_SMALL, finder=_SMALL)


def tracked(video, **settings):
    job, pipeline = cprtrack.prepare(video, **settings)
    return list(pipeline.track(job.source.frames()))


def measured(results):
    """(frames, animals, D), NaN unless measured."""
    return np.array([np.where(r.status[:, None] < Status.PREDICTED, r.poses, np.nan) for r in results])


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def result_of(poses, folder, arenas=(), fps=30):
    """Poses (frames, animals, D), written as a result and loaded again."""
    writer = CsvWriter(folder / "made.csv", ELLIPSE if poses.shape[-1] == 5 else THREE_PART, arenas=arenas)
    for index, own in enumerate(poses):
        seen = np.isfinite(own[:, 0])
        writer.write(
            Poses(index, index / fps, own, np.where(seen, Status.TRACKED, Status.ABSENT), 1.0 * seen)
        )
    writer.close(True)
    return cprtrack.load(writer.path)
