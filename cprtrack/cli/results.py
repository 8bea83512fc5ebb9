"""The commands that read a pose CSV."""

from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.options import PATH, overwrite

SECONDS = click.FloatRange(0, 3600)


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
@click.option("--video", type=PATH, help="Where the video is now.  [default: where it was tracked]")
@overwrite
@click.option("-o", "--output", type=PATH, required=True)
def export(poses: Path, to: str, output: Path, **settings: Any) -> None:
    """Convert the pose CSV POSES for another program."""
    cprtrack.export(poses, to, output, **settings)
    click.echo(f"Wrote {output}.", err=True)
