"""Read the text files that users edit, and keep their text from running in a spreadsheet."""

import codecs
import csv
import io
from pathlib import Path

from charset_normalizer import from_bytes

from cprtrack.errors import InputError

MAX_SIZE_MB = 200
BYTES_PER_MB = 1_000_000
_ENCODINGS = ("utf_8", "utf_16", "cp1252")  # those that editors and spreadsheets save
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet runs a cell that starts with one


def read_text(path: Path) -> str:
    """The file's text, whichever of the usual encodings and line endings it has."""
    if path.stat().st_size > MAX_SIZE_MB * BYTES_PER_MB:
        raise InputError(f"{path}: larger than the limit of {MAX_SIZE_MB} MB for a text file")
    # At a threshold of 1, no decoding is refused merely for looking odd.
    decodings = list(from_bytes(path.read_bytes(), cp_isolation=list(_ENCODINGS), threshold=1))
    if not decodings:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    as_utf_8 = [decoding for decoding in decodings if "utf_8" in decoding.could_be_from_charset]
    text = str(as_utf_8[0] if as_utf_8 else decodings[0])
    return text.replace("\r\n", "\n").replace("\r", "\n")


def guarded(text: str, guard: str = "'") -> str:
    """Put `guard` before text that a spreadsheet would run as a formula."""
    if text.startswith(_FORMULA_STARTS):
        return guard + text
    return text


def unguarded(text: str) -> str:
    """Take off the apostrophe that `guarded` adds. Any other apostrophe is part of the text."""
    rest = text.removeprefix("'")
    if rest.startswith(_FORMULA_STARTS):
        return rest
    return text


def cell(text: str, guard: str = "'") -> str:
    """A user's text as one cell of a CSV: guarded, and quoted if it needs to be."""
    line = io.StringIO()
    csv.writer(line).writerow([guarded(text, guard)])
    return line.getvalue().removesuffix("\r\n")


def for_spreadsheet(text: str) -> bytes:
    """The content of a CSV. Without a mark at its start, Excel misreads letters beyond ASCII."""
    mark = b"" if text.isascii() else codecs.BOM_UTF8
    return mark + text.encode(errors="surrogateescape")
