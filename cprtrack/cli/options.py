"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from cprtrack.pose.species import DEFAULT_SPECIES, SPECIES

PATH = click.Path(path_type=Path)
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*options: Decorator) -> Decorator:
    """One decorator that adds all of `options` to a command. Its help lists them in this order."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def none_if_left_out(context: click.Context, option: click.Parameter, value: Any) -> Any:
    """Turn the () or False of an option that was left out into None, which does not override the recipe."""
    return value or None


overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace an existing result, once this run succeeds."
)
zones = click.option(
    "--zone",
    "zones",
    multiple=True,
    metavar="NAME=SHAPE",
    callback=none_if_left_out,
    help="A zone, for the report and for live triggers.",
)
px_per_cm = click.option("--px-per-cm", type=float, help="The scale, for measures in centimetres.")
recipe_options = together(
    click.option("--model", type=PATH, help="A trained model. Without it, one is learned from the video."),
    click.option("--animals", metavar="N|auto", help="How many there are in each arena.  [default: 1]"),
    click.option(
        "--species",
        type=click.Choice(list(SPECIES), case_sensitive=False),
        help=f"What to learn, without a model.  [default: {DEFAULT_SPECIES.name}]",
    ),
    click.option(
        "--clicks",
        type=PATH,
        metavar="CLICKS.csv",
        help="A place on each animal of a few frames, in the columns frame,x,y. Not for live.",
    ),
    click.option(
        "--empty-arena", type=PATH, metavar="PICTURE", help="The arena with no animal, at the video's size."
    ),
    click.option(
        "--arena",
        multiple=True,
        metavar="SHAPE",
        callback=none_if_left_out,
        help="Track only inside rectangle:LEFT,TOP,RIGHT,BOTTOM, circle:X,Y,RADIUS or "
        "polygon:X1,Y1,X2,Y2,... (pixels; may be repeated).",
    ),
    click.option(
        "--hole",
        "holes",
        multiple=True,
        metavar="SHAPE",
        callback=none_if_left_out,
        help="Leave out this part.",
    ),
    click.option(
        "--wells",
        metavar="PLATE",
        help="A plate: ROWSxCOLUMNS finds it; :X,Y,X,Y adds the centres of A1 and the last.",
    ),
    click.option(
        "--region",
        "regions",
        multiple=True,
        metavar="NAME=SHAPE",
        callback=none_if_left_out,
        help="One of several arenas.",
    ),
    zones,
    px_per_cm,
    click.option("--seed", type=int, help="For learning without a model.  [default: 0]"),
    click.option("--pipeline", type=PATH, help="A TOML recipe of settings and stages. Options override it."),
    overwrite,
)
