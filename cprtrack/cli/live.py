"""The commands for cameras."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

import cprtrack
from cprtrack.cli.messages import say, say_summary, with_window_if_possible
from cprtrack.cli.options import PATH, recipe_options

MAX_LEAD_S = 0.5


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
    type=click.FloatRange(0, MAX_LEAD_S),
    default=0,
    help="Seconds to predict ahead, beyond the measured latency.",
)
@click.option("-o", "--output", type=PATH, help="The pose CSV.  [default: live-DATE-TIME.csv]")
def live(source: str, output: Path | None, window: bool, **settings: Any) -> None:
    """Track SOURCE as it runs: a camera's index or name, a stream's URL, or a file at its real speed."""
    if output is None:
        output = Path(f"live-{datetime.now():%Y%m%d-%H%M%S}.csv")
    summary = with_window_if_possible(
        window, lambda shown: cprtrack.live(source, output, window=shown, **settings)
    )
    say_summary(summary, f"{summary.dropped} dropped")


@click.command()
def cameras() -> None:
    """List the cameras, by index and name."""
    from cprtrack.realtime import devices  # imported here so that `--help` stays quick

    found = devices.cameras()
    if not found:
        say("No camera was found.")
    for index, device in enumerate(found):
        click.echo(f"{index}\t{device.description}\t{device.address}")
