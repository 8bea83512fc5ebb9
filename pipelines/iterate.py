"""Use each frame's poses as they come, with no files: `python iterate.py VIDEO MODEL`."""

import sys

import numpy as np

import cprtrack

job, pipeline = cprtrack.prepare(sys.argv[1], model=sys.argv[2])
centres = np.array([poses.poses[0, :2] for poses in pipeline.track(job.source.frames())])
print(f"travelled {np.nansum(np.linalg.norm(np.diff(centres, axis=0), axis=1)):.0f} px")
