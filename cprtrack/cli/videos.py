"""The commands that read a video."""

import time
from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.options import PATH, overwrite, together


def _given(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """An option that was left out must not override the recipe."""
    return value or None


_recipe = together(
    click.argument("video", type=PATH),
    click.option("--model", type=PATH, help="A trained model. Without it, one is learned from the video."),
    click.option("--animals", metavar="N|auto", help="How many there are in each arena.  [default: 1]"),
    click.option(
        "--species",
        type=click.Choice(["mouse", "fish"], case_sensitive=False),
        help="What to learn, without a model.  [default: mouse]",
    ),
    click.option("--fps", type=float, help="The frame rate, for input that has none, or a wrong one."),
    click.option("--start", "start_s", type=float, help="Begin this many seconds in."),
    click.option("--end", "end_s", type=float, help="Stop at this many seconds."),
    click.option(
        "--arena",
        multiple=True,
        metavar="SHAPE",
        callback=_given,
        help="Track only inside rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or "
        "polygon:X1,Y1,X2,Y2,... (pixels; may be repeated).",
    ),
    click.option(
        "--hole", "holes", multiple=True, metavar="SHAPE", callback=_given, help="Leave out this part."
    ),
    click.option(
        "--wells", metavar="PLATE", help="A plate: ROWSxCOLUMNS:X,Y,X,Y, with the centres of A1 and the last."
    ),
    click.option(
        "--region",
        "regions",
        multiple=True,
        metavar="NAME=SHAPE",
        callback=_given,
        help="One of several arenas.",
    ),
    click.option("--seed", type=int, help="For learning without a model.  [default: 0]"),
    click.option("--pipeline", type=PATH, help="A TOML recipe of settings and stages. Options override it."),
    overwrite,
)


def _beside(video: Path, ending: str) -> Path:
    return Path(f"{video.resolve()}{ending}") if video.is_dir() else video.with_suffix(ending)


@click.command()
@_recipe
@click.option("--px-per-cm", type=float, help="Add columns in centimetres, at this scale.")
@click.option(
    "--causal", is_flag=True, callback=_given, help="Decide each frame from it and earlier ones only."
)
@click.option("--overlay", is_flag=True, help="Also write OUT.overlay.mp4, with the poses drawn on.")
@click.option("-o", "--output", type=PATH, help="The pose CSV.  [default: VIDEO.poses.csv]")
def track(video: Path, output: Path | None, overlay: bool, **settings: Any) -> None:
    """Write each animal's pose in each frame of VIDEO, a file or a folder of numbered images."""
    began, writers = time.perf_counter(), [{"use": "overlay"}] if overlay else []
    done = cprtrack.track(
        video, output or _beside(video, ".poses.csv"), progress=True, writers=writers, **settings
    )
    rows = sum(done.rows.values())
    shares = ", ".join(f"{count / rows:.1%} {status}" for status, count in done.rows.items())
    click.echo(
        f"Wrote {done.output}: {done.frames} frames in {time.perf_counter() - began:.1f} s; {shares}.",
        err=True,
    )
    if done.model:
        click.echo(f"To track other videos of this rig alike, give --model {done.model}", err=True)
    if done.rows.get("absent", 0) > rows / 2:
        click.echo("Most rows are absent. If that is wrong, `cprtrack check` shows what is seen.", err=True)


@click.command()
@_recipe
@click.option("-o", "--output", type=PATH, help="The picture.  [default: VIDEO.check.png]")
def check(video: Path, output: Path | None, **settings: Any) -> None:
    """Draw the background, arena, detections and poses on a few frames of VIDEO."""
    cprtrack.check(video, output := output or _beside(video, ".check.png"), **settings)
    click.echo(f"Wrote {output}.", err=True)
