"""What the commands tell the user. Messages go to standard error, so that standard output holds only data."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from cprtrack.errors import InputError, NoDisplayError

if TYPE_CHECKING:
    from cprtrack.tracking.result import Summary


def say(message: str) -> None:
    click.echo(message, err=True)


def with_window_if_possible(wanted: bool, run: Callable[[bool], Summary]) -> Summary:
    """Call `run` with whether to show a window.

    If no window can open, say so and offer to run without one. An unattended run does not ask.
    """
    try:
        return run(wanted)
    except NoDisplayError as error:
        say(f"No preview: {error}.")
        if sys.stdin.isatty():
            click.confirm("Run without a window?", default=True, abort=True, err=True)
        return run(False)


def say_summary(summary: Summary, detail: str) -> None:
    """Tell how a tracking run went. `detail` follows the number of frames."""
    row_count = sum(summary.rows.values())
    if row_count == 0:
        raise InputError("stopped before the first frame; nothing was written")
    verb = "Kept" if summary.skipped else "Wrote"
    shares = ", ".join(f"{count / row_count:.1%} {status}" for status, count in summary.rows.items())
    say(f"{verb} {summary.output}: {summary.frames} frames, {detail}; {shares}.")
    if summary.learned:
        say(f"Learned: {summary.learned}.")
    if summary.identity_accuracy is not None:
        say(f"An estimated {summary.identity_accuracy:.1%} of the measured rows have the right identity.")
    if summary.check_picture:
        say(f"Look at {summary.check_picture} to confirm that this is your animal.")
    if summary.model and not summary.concerns:
        say(f"To track other videos of this rig alike, give --model {summary.model}")
    for concern in summary.concerns:
        say(f"Warning: {concern}")
