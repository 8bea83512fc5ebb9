"""Neurodata Without Borders, written with ndx-pose. It needs facts that no video holds."""

import re
import uuid
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from cprtrack._util.text import unguarded
from cprtrack.errors import InputError
from cprtrack.results.table import POINT_CONFIDENCE, POINT_PLACE, TIME_PRECISION_S, Results

SEXES = ("M", "F", "U", "O")  # male, female, unknown, other
MAX_UNEVENNESS_S = 2 * TIME_PRECISION_S  # frames that are evenly spaced may seem this far off, by rounding

_DURATION = r"P(?=\d)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+S)?)?"  # ISO 8601, as P12W
_AGE = re.compile(rf"{_DURATION}(/({_DURATION})?)?")  # a duration, or a range that may have no upper end
_LATIN_NAME = re.compile(r"[A-Z][a-z]+ [a-z]+")
# NWB forbids these characters in the name of a series, so they are spelt as in a web address.
_NAME_ESCAPES = str.maketrans({"/": "%2F", ":": "%3A"})


@dataclass(frozen=True)
class Session:
    """What the user says of the recording."""

    start: str | datetime | None = None  # the video's first frame; a live run knows it
    subject: str | None = None
    species: str | None = None
    age: str | None = None
    sex: str = "U"


def write_nwb(results: Results, path: Path, video: str, session: Session) -> None:
    import ndx_pose
    import pynwb

    if results.animals > 1:
        raise InputError(f"{results.path}: an NWB file holds one subject; choose one with --animal")
    start = session.start or results.record.get("started")
    _check_nothing_is_missing(results.path, start, session)
    _check_subject(session)

    video_name = Path(video).name
    subject = pynwb.file.Subject(
        subject_id=session.subject,
        species=session.species,
        age=session.age,
        sex=session.sex,
        description=f"The animal tracked in {video_name}",
    )
    file = pynwb.NWBFile(
        session_description="Poses tracked by cprtrack",
        identifier=str(uuid.uuid4()),
        session_start_time=_with_time_zone(start),
        subject=subject,
    )

    guarded_names, points = results.points()
    names = [unguarded(name) for name in guarded_names]
    series = [_series(name, points[:, 0, index], results.times_s) for index, name in enumerate(names)]
    skeleton = ndx_pose.Skeleton(name="skeleton", nodes=names, subject=subject)
    estimation = ndx_pose.PoseEstimation(
        name="PoseEstimation",
        pose_estimation_series=series,
        skeleton=skeleton,
        description=f"Poses in {video_name}",
        source_software="cprtrack",
        source_software_version=results.record.get("cprtrack", version("cprtrack")),
    )
    module = file.create_processing_module("behavior", "Poses tracked in video")
    module.add(ndx_pose.Skeletons(skeletons=[skeleton]))
    module.add(estimation)
    with pynwb.NWBHDF5IO(str(path), "w") as opened:
        opened.write(file)


def _series(name: str, point: np.ndarray, times_s: np.ndarray) -> Any:
    """One keypoint through time. `point` is (frames, 3): x, y, confidence."""
    import ndx_pose

    return ndx_pose.PoseEstimationSeries(
        name=name.translate(_NAME_ESCAPES),
        description=f"Where the point {name} is in each frame; NaN where it is not known",
        data=point[:, POINT_PLACE],
        confidence=point[:, POINT_CONFIDENCE],
        confidence_definition="The chance that the point is within a tenth of a body length",
        unit="pixels",
        reference_frame="(0, 0) is the centre of the top-left pixel, and y points down",
        **_timing(times_s),
    )


def _timing(times_s: np.ndarray) -> dict[str, Any]:
    """NWB wants a rate where frames are evenly spaced, and otherwise every time."""
    duration_s = times_s[-1] - times_s[0]
    even_times_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    if duration_s > 0 and np.abs(times_s - even_times_s).max() < MAX_UNEVENNESS_S:
        return {"starting_time": times_s[0], "rate": (len(times_s) - 1) / duration_s}
    return {"timestamps": times_s}


def _check_nothing_is_missing(poses: Path, start: str | datetime | None, session: Session) -> None:
    facts_by_example = {
        "--session-start 2026-05-14T09:30": start,
        "--subject m12": session.subject,
        '--species "Mus musculus"': session.species,
        "--age P12W": session.age,
    }
    missing = [example for example, fact in facts_by_example.items() if not fact]
    if missing:
        raise InputError(f"{poses}: NWB needs facts that it lacks; give them as in {' '.join(missing)}")


def _check_subject(session: Session) -> None:
    """Refuse what an archive would refuse."""
    if not _LATIN_NAME.fullmatch(str(session.species)):
        raise InputError(f'the species {session.species!r} must be a Latin name, such as "Danio rerio"')
    if not _AGE.fullmatch(str(session.age)):
        raise InputError(f"the age {session.age!r} must be an ISO duration, such as P6D, P12W or P8W/P10W")
    if session.sex not in SEXES:
        raise InputError(f"the sex {session.sex!r} must be one of {', '.join(SEXES)}")
    if "/" in str(session.subject):
        raise InputError(f"the subject {session.subject!r} must have no slash; write - in its place")


def _with_time_zone(start: str | datetime | None) -> datetime:
    """A start that names no time zone is taken to be in this machine's."""
    try:
        moment = start if isinstance(start, datetime) else datetime.fromisoformat(str(start))
    except ValueError:
        raise InputError(f"the start {start!r} must be written as 2026-05-14T09:30, or with +02:00") from None
    return moment if moment.tzinfo else moment.astimezone()
