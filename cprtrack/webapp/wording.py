"""Say our messages in the app's words. They are written for the command line, and name its options."""

import re

import msgspec

from cprtrack.tracking.job import HOW_TO_HELP

_CLICK = 'use "Click on the animal" under Set up'
# The first of each pair is a pattern. They apply in this order.
_PHRASES = (
    (re.escape(HOW_TO_HELP), f"Check the species and the number of animals, and {_CLICK}"),
    (r"See what `cprtrack check` shows; .*? --clicks", f"If the animal is missed, {_CLICK}"),
    (r"[Tt]rack without --model", "Learn the model from the videos"),
    (r": Learn the model", ": learn the model"),
    (r"that of drawn_on\.png, on", "that of the video on"),
    (r"If the rig has changed, .*? drawn_on", "Under Set up, adjust the shapes for this video alone"),
    (r"give (it|a rate) with --fps", "give the frames per second under Set up"),
    (r", as in --wells \S+", ""),
    (r"give --zone \S+=SHAPE", "draw it under Set up"),
    (r"run it again with --resume", "track it again"),
    (r"give the right one with --video", "track it again"),
    (r"; give --overwrite", "; move it"),
    (r"name them with --axis HEAD TAIL", 'choose the front and the back under "Change the points"'),
    (r"--by ", "Comparing by "),
    (r"run `batch` on a sheet that has it", "fill in the groups under Videos"),
    (r"; make one with `cprtrack train`", "; choose another under Videos"),
    (r"--animals( N)?", "the number of animals"),
    (r"Give --(arena|zone)\b", "Draw the \\1 under Set up"),
    (r"--px-per-cm", "a scale under Set up"),
    (r"--duration", "the trial's length under Set up"),
    (r"--(arena|zone|model)\b", "\\1"),
    (r"; see docs/\S+\.md", ""),
    (r"^the settings: ", ""),
)
# As msgspec refuses a value, with or without the key that holds it.
_WRONG_VALUE = re.compile(r"Expected `[^`]*`(?P<limit> [<>]=? \S+)?.*? - at `(?:\$\.)?(?P<key>[^`]*)`")


def in_app_words(message: str) -> str:
    for pattern, words in _PHRASES:
        message = re.sub(pattern, words, message)
    return _WRONG_VALUE.sub(_wrong_value, message)


def message_of(error: BaseException) -> str:
    """What the page shows of an error."""
    if isinstance(error, ModuleNotFoundError):
        return f"This needs {error.name}. It comes with the app on Python 3.14"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, msgspec.ValidationError):
        cause, _, _ = in_app_words(str(error)).partition(" - at `")
        return cause
    return in_app_words(str(error))


def _wrong_value(match: re.Match[str]) -> str:
    key = re.sub(r"\[.*?\]", "", match["key"]).rpartition(".")[2].replace("_", " ")
    if not match["limit"]:
        return f"The value for {key} cannot be used"
    sign, number = match["limit"].split()
    relation = {">": "above", ">=": "at least", "<": "below", "<=": "at most"}[sign]
    return f"The value for {key} must be {relation} {float(number):g}"
