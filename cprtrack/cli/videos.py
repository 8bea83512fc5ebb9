"""The commands that read a video."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import cprtrack
from cprtrack.cli.messages import say, say_summary, with_window_if_possible
from cprtrack.cli.options import PATH, none_if_left_out, recipe_options, start, study_options, together
from cprtrack.results.files import default_output

if TYPE_CHECKING:
    from cprtrack.study.outcomes import Outcome

_video_options = together(
    recipe_options,
    click.option("--fps", type=float, help="The frame rate, for input that has none, or a wrong one."),
    start,
    click.option("--end", "end_s", type=float, help="Stop at this many seconds."),
    study_options,
)
_tracking_options = together(
    click.option(
        "--causal",
        is_flag=True,
        callback=none_if_left_out,
        help="Decide each frame from it and earlier ones only.",
    ),
    click.option("--overlay", is_flag=True, help="Also write OUT.overlay.mp4, with the poses drawn on."),
)


@click.command()
@click.argument("video", type=PATH)
@_video_options
@_tracking_options
@click.option("--preview", is_flag=True, help="Watch in a window. Closing it does not stop the run.")
@click.option("--resume", is_flag=True, help="Continue a run that was stopped.")
@click.option("-o", "--output", type=PATH, help="The pose CSV.  [default: VIDEO.poses.csv]")
def track(video: Path, output: Path | None, overlay: bool, preview: bool, **settings: Any) -> None:
    """Write each animal's pose in each frame of VIDEO, a file, a TIFF stack or a folder of images."""
    began = time.perf_counter()
    if output is None:
        output = default_output(video)
    settings |= {"progress": True, "writers": _extra_writers(overlay)}
    summary = with_window_if_possible(
        preview, lambda shown: cprtrack.track(video, output, preview=shown, **settings)
    )
    say_summary(summary, f"{time.perf_counter() - began:.1f} s")


@click.command()
@click.argument("video", type=PATH)
@_video_options
@click.option("-o", "--output", type=PATH, help="The picture.  [default: VIDEO.check.png]")
def check(video: Path, output: Path | None, **settings: Any) -> None:
    """Draw the background, arena, detections and poses on a few frames of VIDEO."""
    if output is None:
        output = _default_picture(video)
    cprtrack.check(video, output, **settings)
    say(f"Wrote {output}. Look whether the marks are on your animals.")


@click.command()
@click.argument("videos", type=PATH)
@_video_options
@_tracking_options
@click.option("--resume", is_flag=True, expose_value=False, hidden=True)  # a batch always resumes
@click.option("--workers", type=click.IntRange(1), help="Local processes.  [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the results.")
def batch(videos: Path, output: Path, overlay: bool, **settings: Any) -> None:
    """Track VIDEOS, a folder tree or a CSV sheet. Run it again to continue where it stopped."""
    outcomes = cprtrack.batch(videos, output, progress=True, writers=_extra_writers(overlay), **settings)
    _say_outcomes(outcomes)
    if doubtful := sum(bool(outcome.concerns) for outcome in outcomes):
        say(f"Warning: {doubtful} of {len(outcomes)} videos need a look; see {output / 'batch.csv'}")
    failures = sum(outcome.outcome == "failed" for outcome in outcomes)
    if failures:
        raise click.ClickException(f"{failures} of {len(outcomes)} videos failed; see {output / 'batch.csv'}")


def _extra_writers(overlay: bool) -> list[dict[str, str]]:
    """The writers that the options ask for, as a recipe names them."""
    return [{"use": "overlay"}] if overlay else []


def _default_picture(video: Path) -> Path:
    if video.is_dir():
        return Path(f"{video.resolve()}.check.png")
    return video.with_suffix(".check.png")


def _say_outcomes(outcomes: list[Outcome]) -> None:
    """A line for each video of a batch, and below it what was learned and what went badly."""
    name_width = max(len(outcome.video) for outcome in outcomes)
    for outcome in outcomes:
        figures = (
            f"{outcome.frames} frames, {outcome.found_percent}% found, confidence {outcome.mean_confidence}"
        )
        if outcome.outcome == "empty":
            figures = f"{outcome.frames} frames"
        detail = outcome.message if outcome.outcome == "failed" else figures
        say(f"{outcome.video:{name_width}}  {outcome.outcome:7}  {detail}")
        if outcome.learned:
            where = f"; see {outcome.check_picture}" if outcome.check_picture else ""
            say(f"  Learned: {outcome.learned}{where}")
        if outcome.concerns:
            say(f"  Warning: {outcome.concerns}")
