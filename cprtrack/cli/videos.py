"""The commands that read a video."""

import time
from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.options import PATH, given, recipe_options, report, together, with_window
from cprtrack.results.files import default_output

_recipe = together(
    recipe_options,
    click.option("--fps", type=float, help="The frame rate, for input that has none, or a wrong one."),
    click.option("--start", "start_s", type=float, help="Begin this many seconds in."),
    click.option("--end", "end_s", type=float, help="Stop at this many seconds."),
)


_tracking = together(
    click.option(
        "--causal", is_flag=True, callback=given, help="Decide each frame from it and earlier ones only."
    ),
    click.option("--overlay", is_flag=True, help="Also write OUT.overlay.mp4, with the poses drawn on."),
)


@click.command()
@click.argument("video", type=PATH)
@_recipe
@_tracking
@click.option("--preview", is_flag=True, help="Watch in a window. Closing it does not stop the run.")
@click.option("--resume", is_flag=True, help="Continue a run that was stopped.")
@click.option("-o", "--output", type=PATH, help="The pose CSV.  [default: VIDEO.poses.csv]")
def track(video: Path, output: Path | None, overlay: bool, preview: bool, **settings: Any) -> None:
    """Write each animal's pose in each frame of VIDEO, a file, a TIFF stack or a folder of images."""
    began, writers = time.perf_counter(), [{"use": "overlay"}] if overlay else []
    output, settings = (
        output or default_output(video),
        settings | {"progress": True, "writers": writers},
    )
    done = with_window(preview, lambda shown: cprtrack.track(video, output, preview=shown, **settings))
    report(done, f"{time.perf_counter() - began:.1f} s")


@click.command()
@click.argument("video", type=PATH)
@_recipe
@click.option("-o", "--output", type=PATH, help="The picture.  [default: VIDEO.check.png]")
def check(video: Path, output: Path | None, **settings: Any) -> None:
    """Draw the background, arena, detections and poses on a few frames of VIDEO."""
    if output is None:
        output = Path(f"{video.resolve()}.check.png") if video.is_dir() else video.with_suffix(".check.png")
    cprtrack.check(video, output, **settings)
    click.echo(f"Wrote {output}.", err=True)


@click.command()
@click.argument("videos", type=PATH)
@_recipe
@_tracking
@click.option("--resume", is_flag=True, expose_value=False, hidden=True)
@click.option("--workers", type=click.IntRange(1), help="Local processes.  [default: one per core]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("-o", "--output", type=PATH, required=True, help="The folder for the results.")
def batch(videos: Path, output: Path, overlay: bool, **settings: Any) -> None:
    """Track VIDEOS, a folder tree or a CSV sheet. Run it again to continue where it stopped."""
    outcomes = cprtrack.batch(
        videos, output, progress=True, writers=[{"use": "overlay"}] if overlay else [], **settings
    )
    width = max(len(outcome.video) for outcome in outcomes)
    for o in outcomes:
        detail = o.message or f"{o.frames} frames, {o.found_percent}% found, confidence {o.mean_confidence}"
        click.echo(f"{o.video:{width}}  {o.outcome:7}  {detail}", err=True)
    if failed := sum(outcome.outcome == "failed" for outcome in outcomes):
        raise click.ClickException(f"{failed} of {len(outcomes)} videos failed; see {output / 'batch.csv'}")
