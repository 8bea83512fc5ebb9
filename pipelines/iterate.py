"""Use each frame's poses as they come, with no files: `python iterate.py VIDEO MODEL`."""

import sys

import numpy as np

import cprtrack

video, model = sys.argv[1:]
job, pipeline = cprtrack.prepare(video, model=model)
centres = np.array([poses.poses[0, :2] for poses in pipeline.track(job.source.frames())])
steps_px = np.linalg.norm(np.diff(centres, axis=0), axis=1)
print(f"travelled {np.nansum(steps_px):.0f} px")
