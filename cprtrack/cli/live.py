"""The commands for cameras."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.options import PATH, recipe_options, report, with_window


@click.command()
@click.argument("source")
@recipe_options
@click.option("--size", metavar="WIDTHxHEIGHT", help="Ask the camera for this size.")
@click.option("--fps", type=click.FloatRange(0, min_open=True), help="Ask the camera for this rate.")
@click.option("--format", "pixel_format", help="Ask the camera for this format, such as mjpeg or gray.")
@click.option("--record", is_flag=True, help="Also keep the video, as OUT.mkv.")
@click.option("--window/--no-window", default=True, help="Show the preview.  [default: window]")
@click.option("--osc", metavar="[HOST:]PORT", help="Send poses and zone events as OSC over UDP.")
@click.option(
    "--lead",
    "lead_s",
    type=click.FloatRange(0, 0.5),
    default=0,
    help="Seconds to predict ahead, beyond the measured latency.",
)
@click.option("-o", "--output", type=PATH, help="The pose CSV.  [default: live-DATE-TIME.csv]")
def live(source: str, output: Path | None, window: bool, **settings: Any) -> None:
    """Track SOURCE as it runs: a camera's index or name, a stream's URL, or a file at its real speed."""
    output = output or Path(f"live-{datetime.now():%Y%m%d-%H%M%S}.csv")
    done = with_window(window, lambda shown: cprtrack.live(source, output, window=shown, **settings))
    report(done, f"{done.dropped} dropped")


@click.command()
def cameras() -> None:
    """List the cameras, by index and name."""
    from cprtrack.realtime.devices import cameras as listed

    if not (found := listed()):
        click.echo("No camera was found.", err=True)
    for index, device in enumerate(found):
        click.echo(f"{index}\t{device.description}\t{device.address}")
