"""Track the samples with no labels, and draw the README's picture: `python sample_videos/picture.py`."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from make import HERE, SAMPLES

import cprtrack
from cprtrack.imaging.drawing import colour_of, draw_poses, in_colour
from cprtrack.imaging.grids import to_pixels
from cprtrack.pose.algebra import LOG_LENGTH, X
from cprtrack.simulate import Scenario
from cprtrack.sources.seeking import FrameReader

HEIGHT_PX = 420
TRAIL_FRAMES = 30
JPEG_QUALITY = 85


def choose_frame(results: list[cprtrack.Poses]) -> cprtrack.Poses:
    """The middle one of the frames in which animals touch or, if they never do, of all frames."""
    touching = [poses for poses in results[TRAIL_FRAMES:] if cprtrack.Status.CONTACT in poses.status]
    choices = touching or results
    return choices[len(choices) // 2]


def enlarged(result: cprtrack.Poses, scale: float) -> cprtrack.Poses:
    """A result as it appears in an enlarged picture, where each of the frame's pixels is a cell."""
    poses = result.poses.copy()
    poses[:, :2] = to_pixels(poses[:, :2], scale)
    poses[:, LOG_LENGTH] += np.log(scale)
    points = result.points.copy()
    points[..., :2] = to_pixels(points[..., :2], scale)
    return replace(result, poses=poses, points=points)


def draw_trails(tile: np.ndarray, results: list[cprtrack.Poses], scale: float) -> None:
    trails = np.stack([result.poses[:, :2] for result in results], axis=1)  # (A, frames, 2)
    for animal, trail in enumerate(to_pixels(trails, scale)):
        known = np.rint(trail[np.isfinite(trail[:, X])]).astype(np.int32)
        cv2.polylines(tile, [known], False, colour_of(animal), lineType=cv2.LINE_AA)


def draw_sample(video: Path, scenario: Scenario) -> np.ndarray:
    job, pipeline = cprtrack.prepare(video, species=scenario.species, animals=scenario.animals)
    results = list(pipeline.track(job.source.frames()))
    shown = choose_frame(results)
    image = FrameReader(video).image(shown.frame)
    scale = HEIGHT_PX / len(image)
    tile = in_colour(cv2.resize(image, None, fx=scale, fy=scale))
    draw_trails(tile, results[shown.frame - TRAIL_FRAMES : shown.frame], scale)
    draw_poses(tile, job.model.body, enlarged(shown, scale))
    return tile


def main() -> None:
    tiles = [draw_sample(HERE / f"{name}.mp4", scenario) for name, scenario in SAMPLES.items()]
    picture = HERE.parent / "docs/samples.jpg"
    cv2.imwrite(str(picture), np.hstack(tiles), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])


if __name__ == "__main__":
    main()
