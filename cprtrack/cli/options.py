"""Options and messages that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cprtrack.errors import InputError, NoDisplayError

if TYPE_CHECKING:
    from cprtrack.tracking.result import Summary

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace an existing result, once this run succeeds."
)


def given(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """An option that was left out must not override the recipe."""
    return value or None


zones = click.option(
    "--zone",
    "zones",
    multiple=True,
    metavar="NAME=SHAPE",
    callback=given,
    help="A zone, for the report and for live triggers.",
)
px_per_cm = click.option("--px-per-cm", type=float, help="The scale, for measures in centimetres.")
recipe_options = together(
    click.option("--model", type=PATH, help="A trained model. Without it, one is learned from the video."),
    click.option("--animals", metavar="N|auto", help="How many there are in each arena.  [default: 1]"),
    click.option(
        "--species",
        type=click.Choice(["mouse", "fish"], case_sensitive=False),
        help="What to learn, without a model.  [default: mouse]",
    ),
    click.option(
        "--arena",
        multiple=True,
        metavar="SHAPE",
        callback=given,
        help="Track only inside rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or "
        "polygon:X1,Y1,X2,Y2,... (pixels; may be repeated).",
    ),
    click.option(
        "--hole", "holes", multiple=True, metavar="SHAPE", callback=given, help="Leave out this part."
    ),
    click.option(
        "--wells", metavar="PLATE", help="A plate: ROWSxCOLUMNS:X,Y,X,Y, with the centres of A1 and the last."
    ),
    click.option(
        "--region",
        "regions",
        multiple=True,
        metavar="NAME=SHAPE",
        callback=given,
        help="One of several arenas.",
    ),
    zones,
    px_per_cm,
    click.option("--seed", type=int, help="For learning without a model.  [default: 0]"),
    click.option("--pipeline", type=PATH, help="A TOML recipe of settings and stages. Options override it."),
    overwrite,
)


def with_window(wanted: bool, run: Callable[[bool], "Summary"]) -> "Summary":
    """Where no window can open, say so and offer to do without. An unattended run just does."""
    try:
        return run(wanted)
    except NoDisplayError as error:
        click.echo(f"No preview: {error}.", err=True)
        if sys.stdin.isatty():
            click.confirm("Run without a window?", default=True, abort=True, err=True)
        return run(False)


def report(done: "Summary", detail: str) -> None:
    if not (rows := sum(done.rows.values())):
        raise InputError("stopped before the first frame; nothing was written")
    shares = ", ".join(f"{count / rows:.1%} {status}" for status, count in done.rows.items())
    click.echo(
        f"{'Kept' if done.skipped else 'Wrote'} {done.output}: {done.frames} frames, {detail}; {shares}.",
        err=True,
    )
    if done.model:
        click.echo(f"To track other videos of this rig alike, give --model {done.model}", err=True)
    if done.rows.get("absent", 0) > rows / 2:
        click.echo("Most rows are absent. If that is wrong, `cprtrack check` shows what is seen.", err=True)
