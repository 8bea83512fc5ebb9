"""Track the samples with no labels, and draw the README's picture: `python sample_videos/picture.py`."""

from dataclasses import replace

import cv2
import numpy as np
from make import HERE, SAMPLES

import cprtrack
from cprtrack.imaging.drawing import colour_of, draw_poses, in_colour
from cprtrack.pose.algebra import LOG_LENGTH
from cprtrack.sources.seeking import FrameReader

HEIGHT_PX, TRAIL = 420, 30

tiles = []
for name, scenario in SAMPLES.items():
    job, pipeline = cprtrack.prepare(HERE / f"{name}.mp4", species=scenario.species, animals=scenario.animals)
    results = list(pipeline.track(job.source.frames()))
    touching = [
        poses for poses in results[TRAIL:] if (poses.status == cprtrack.Status.CONTACT).any()
    ] or results
    shown, scale = touching[len(touching) // 2], HEIGHT_PX / scenario.size[1]
    tile = in_colour(
        cv2.resize(FrameReader(HERE / f"{name}.mp4").image(shown.frame), None, fx=scale, fy=scale)
    )
    trails = scale * np.array([poses.poses[:, :2] for poses in results[shown.frame - TRAIL : shown.frame]])
    for animal, trail in enumerate(trails.swapaxes(0, 1)):
        cv2.polylines(
            tile, [trail[np.isfinite(trail[:, 0])].astype(np.int32)], False, colour_of(animal), 1, cv2.LINE_AA
        )
    poses = shown.poses.copy()
    poses[:, :2], poses[:, LOG_LENGTH] = scale * poses[:, :2], poses[:, LOG_LENGTH] + np.log(scale)
    draw_poses(tile, job.model.body, replace(shown, poses=poses, points=scale * shown.points))
    tiles.append(tile)
cv2.imwrite(str(HERE.parent / "docs/samples.jpg"), np.hstack(tiles), [cv2.IMWRITE_JPEG_QUALITY, 85])
