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
from cprtrack.results.table import Results

SEXES = ("M", "F", "U", "O")  # male, female, unknown, other
EVEN_S = 2e-6  # times in the CSV are rounded to microseconds
_DURATION = r"P(?=\d)(\d+Y)?(\d+M)?(\d+W)?(\d+D)?(T(?=\d)(\d+H)?(\d+M)?(\d+S)?)?"
_AGE = re.compile(rf"{_DURATION}(/({_DURATION})?)?")
_LATIN_NAME = re.compile(r"[A-Z][a-z]+ [a-z]+")
_EXAMPLES = {
    "--session-start": "2026-05-14T09:30",
    "--subject": "m12",
    "--species": '"Mus musculus"',
    "--age": "P12W",
}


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
    start = _checked_start(results, session)
    subject = pynwb.file.Subject(
        subject_id=session.subject,
        species=session.species,
        age=session.age,
        sex=session.sex,
        description=f"The animal tracked in {Path(video).name}",
    )
    file = pynwb.NWBFile("Poses tracked by cprtrack", str(uuid.uuid4()), start, subject=subject)
    names, points = results.points()
    names = [unguarded(name) for name in names]
    series = [
        ndx_pose.PoseEstimationSeries(
            name=name,
            description=f"Where the point {name} is in each frame; NaN where it is not known",
            data=own[:, :2],
            confidence=own[:, 2],
            confidence_definition="The chance that the point is within a tenth of a body length",
            unit="pixels",
            reference_frame="(0, 0) is the centre of the top-left pixel, and y points down",
            **_timing(results.times_s),
        )
        for name, own in zip(names, points[:, 0].swapaxes(0, 1), strict=True)
    ]
    skeleton = ndx_pose.Skeleton(name="skeleton", nodes=names, subject=subject)
    module = file.create_processing_module("behavior", "Poses tracked in video")
    module.add(ndx_pose.Skeletons(skeletons=[skeleton]))
    module.add(
        ndx_pose.PoseEstimation(
            name="PoseEstimation",
            pose_estimation_series=series,
            skeleton=skeleton,
            description=f"Poses in {Path(video).name}",
            source_software="cprtrack",
            source_software_version=results.record.get("cprtrack", version("cprtrack")),
        )
    )
    with pynwb.NWBHDF5IO(str(path), "w") as opened:
        opened.write(file)


def _checked_start(results: Results, session: Session) -> datetime:
    """Refuse what an archive would refuse, and return the session's start with its time zone."""
    start = session.start or results.record.get("started")
    given = start, session.subject, session.species, session.age
    missing = [
        f"{option} {example}"
        for (option, example), own in zip(_EXAMPLES.items(), given, strict=True)
        if not own
    ]
    if missing:
        raise InputError(
            f"{results.path}: NWB needs facts that it lacks; give them as in {' '.join(missing)}"
        )
    if not _LATIN_NAME.fullmatch(str(session.species)):
        raise InputError(f'the species {session.species!r} must be a Latin name, such as "Danio rerio"')
    if not _AGE.fullmatch(str(session.age)):
        raise InputError(f"the age {session.age!r} must be an ISO duration, such as P6D, P12W or P8W/P10W")
    if session.sex not in SEXES:
        raise InputError(f"the sex {session.sex!r} must be one of {', '.join(SEXES)}")
    if "/" in str(session.subject):
        raise InputError(f"the subject {session.subject!r} must have no slash; write - in its place")
    try:
        moment = start if isinstance(start, datetime) else datetime.fromisoformat(str(start))
    except ValueError:
        raise InputError(f"the start {start!r} must be written as 2026-05-14T09:30, or with +02:00") from None
    return moment if moment.tzinfo else moment.astimezone()


def _timing(times_s: np.ndarray) -> dict[str, Any]:
    """NWB wants a rate where frames are evenly spaced, and otherwise every time."""
    even_s = np.linspace(times_s[0], times_s[-1], len(times_s))
    if times_s[-1] > times_s[0] and np.abs(times_s - even_s).max() < EVEN_S:
        return {"starting_time": times_s[0], "rate": (len(times_s) - 1) / (times_s[-1] - times_s[0])}
    return {"timestamps": times_s}
