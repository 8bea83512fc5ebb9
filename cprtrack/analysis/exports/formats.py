"""One function per format. Each writes `path` from results, and from the video where it needs one."""

from pathlib import Path
from typing import Any

import numpy as np

from cprtrack.errors import InputError
from cprtrack.imaging.drawing import draw_poses, in_colour
from cprtrack.pose.algebra import LOG_ASPECT, LOG_LENGTH
from cprtrack.records import Poses, Status
from cprtrack.results.table import Results
from cprtrack.sources import open_source
from cprtrack.sources.ahead import read_ahead
from cprtrack.writers.encoder import Encoder


def _deeplabcut(results: Results) -> Any:
    """Every frame from 0 on, since readers take the row for the frame."""
    import pandas as pd

    (names, points), frames = results.points(), results.array("frame")[:, 0, 0]
    levels = {
        "scorer": ["cprtrack"],
        "individuals": _individuals(results),
        "bodyparts": names,
        "coords": ["x", "y", "likelihood"],
    }
    if results.animals == 1:
        del levels["individuals"]
    columns = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    return pd.DataFrame(points.reshape(len(frames), -1), frames, columns).reindex(range(frames[-1] + 1))


def _individuals(results: Results) -> list[str]:
    return [f"animal{animal}" for animal in range(results.animals)]


def dlc_csv(results: Results, path: Path, video: str) -> None:
    _deeplabcut(results).to_csv(path)


def dlc_h5(results: Results, path: Path, video: str) -> None:
    _deeplabcut(results).to_hdf(path, key="df_with_missing", mode="w")


def slp(results: Results, path: Path, video: str) -> None:
    import sleap_io as sio

    (names, points), confidence = results.points(), results.array("confidence")[..., 0]
    skeleton, tracks = sio.Skeleton(names), [sio.Track(name) for name in _individuals(results)]
    film, frames = sio.Video(video, open_backend=False), []
    for index, frame in enumerate(results.array("frame")[:, 0, 0].tolist()):
        instances = [
            sio.PredictedInstance.from_numpy(
                own[:, :2], skeleton, point_scores=own[:, 2], score=chance, track=track
            )
            for own, chance, track in zip(points[index], confidence[index].tolist(), tracks, strict=True)
            if np.isfinite(own).any()
        ]
        frames += [sio.LabeledFrame(film, frame, instances)] if instances else []
    sio.save_slp(sio.Labels(frames, [film], [skeleton], tracks), str(path), verbose=False)


def mot(results: Results, path: Path, video: str) -> None:
    """MOTChallenge counts frames, identities and pixels from 1. The box holds the midline and the width."""
    poses = results.poses()
    line, middle = results.body.midline(poses), poses[..., None, :2]
    margin = np.exp(poses[..., None, LOG_LENGTH] + poses[..., None, LOG_ASPECT])[..., None] / 2
    outline = np.concatenate([line, middle - margin, middle + margin], axis=-2)
    low, high = outline.min(axis=-2), outline.max(axis=-2)
    columns = results.array("frame", "animal") + 1, low + 1, high - low, results.array("confidence")
    rows = np.concatenate(columns, axis=-1)[np.isfinite(poses[..., 0])]
    np.savetxt(path, rows, "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1")


def parquet(results: Results, path: Path, video: str) -> None:
    results.table.to_parquet(path, index=False)


def overlay(results: Results, path: Path, video: str) -> None:
    source, encoder = open_source(video, results.record.get("settings", {}).get("fps")), Encoder(path)
    poses, points, first = results.poses(), results.points()[1], results.table["frame"].iloc[0]
    status = np.vectorize(lambda name: Status[name.upper()])(results.array("status")[..., 0])
    try:
        for frame in read_ahead(source.frames()):
            if (index := frame.index - first) >= 0:
                picture = in_colour(frame.grey())
                draw_poses(
                    picture,
                    results.body,
                    Poses(frame.index, frame.time_s, poses[index], status[index], np.empty(0), points[index]),
                )
                encoder.add(picture, frame)
            if index == len(poses) - 1:
                return
    finally:
        encoder.close()
    raise InputError(f"{video}: has fewer frames than {results.path}; give the right one with --video")
