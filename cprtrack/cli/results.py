"""The commands that read a pose CSV."""

from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.messages import say
from cprtrack.cli.options import PATH, arena, overwrite, px_per_cm, start, study_options, zones

MAX_PORT = 65535
MAX_SPAN_S = 3600  # of smoothing, and of a gap that is filled
SECONDS = click.FloatRange(0, MAX_SPAN_S)
_video_option = click.option(
    "--video", type=PATH, help="Where the video is now.  [default: where it was tracked]"
)


@click.command()
@click.argument("poses", type=PATH)
@click.option(
    "--to",
    required=True,
    type=click.Choice(
        ["dlc-csv", "dlc-h5", "sleap", "nwb", "mot", "parquet", "overlay"], case_sensitive=False
    ),
)
@click.option("--animal", type=int, help="Only this one.")
@click.option(
    "--smooth", "smooth_s", type=SECONDS, default=0, help="Average jitter over about these seconds."
)
@click.option("--fill", "fill_s", type=SECONDS, default=0, help="Interpolate gaps of up to these seconds.")
@_video_option
@click.option("--session-start", metavar="DATE", help="For NWB: when the video began, as 2026-05-14T09:30.")
@click.option("--subject", help="For NWB: the animal's name or number in your lab.")
@click.option("--species", help='For NWB: its Latin name, such as "Mus musculus".')
@click.option("--age", help="For NWB: such as P6D for 6 days, or P12W for 12 weeks.")
@click.option(
    "--sex",
    type=click.Choice(["M", "F", "U", "O"], case_sensitive=False),
    default="U",
    help="For NWB: male, female, unknown (the default) or other.",
)
@overwrite
@click.option("-o", "--output", type=PATH, required=True)
def export(poses: Path, to: str, output: Path, **settings: Any) -> None:
    """Convert the pose CSV POSES for another program."""
    cprtrack.export(poses, to, output, **settings)
    say(f"Wrote {output}.")


@click.command()
@click.argument("poses", type=PATH, nargs=-1, required=True)
@click.option("--by", metavar="COLUMN", help="Compare the groups in this column of the sheet or plate map.")
@click.option(
    "--subject", metavar="COLUMN", help="The column that names each animal.  [default: animal, mouse, ...]"
)
@click.option("--sheet", type=PATH, help="A sheet with the groups of videos that no batch tracked.")
@click.option("--bin", "bin_s", type=float, help="Seconds per row of a table.  [default: 60]")
@zones
@click.option("--point", help="What must be in a zone: a keypoint, or body for all of it.  [default: centre]")
@px_per_cm
@arena
@start
@study_options
@click.option("--pipeline", type=PATH, help="A recipe that says what to measure.  [default: as tracked]")
@_video_option
@overwrite
@click.option("-o", "--output", type=PATH, required=True, help="The page, an .html file.")
def report(poses: tuple[Path, ...], output: Path, **settings: Any) -> None:
    """Write a page, tables of measures and figures for POSES: CSVs or a batch's folder."""
    tables = cprtrack.report(poses, output, progress=True, **settings)
    say(f"Wrote {output}, and beside it the tables {', '.join(tables)}.")


@click.command()
@click.argument("folder", type=PATH, default=".")
@click.option("--port", type=click.IntRange(0, MAX_PORT), default=0, help="[default: any free one]")
@click.option("--browser/--no-browser", default=True, help="Open the page.  [default: browser]")
def gui(folder: Path, **settings: Any) -> None:
    """Set up, label, track and review the videos in FOLDER, in a browser."""
    cprtrack.gui(folder, **settings)
