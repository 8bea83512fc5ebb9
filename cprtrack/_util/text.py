"""Read the text files that users edit, and keep their text from running in a spreadsheet."""

import csv
import io
from pathlib import Path

from charset_normalizer import from_bytes

from cprtrack.errors import InputError

MAX_BYTES = 200_000_000
_FORMULA = tuple("=+-@\t\r")


def read_text(path: Path) -> str:
    """In the encodings that editors and spreadsheets save, with any line endings."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB for a text file")
    readings = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    text = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if text is None:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def guarded(text: str, guard: str = "'") -> str:
    """With `guard` before it, if a spreadsheet would run it as a formula."""
    return guard + text if text.startswith(_FORMULA) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA) else text


def cell(text: str, guard: str = "'") -> str:
    """Users' text, quoted as need be, and with `guard` before it if it looks like a formula."""
    line = io.StringIO()
    csv.writer(line).writerow([guarded(text, guard)])
    return line.getvalue().removesuffix("\r\n")
