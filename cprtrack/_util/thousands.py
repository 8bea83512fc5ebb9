"""Refuse a table's number whose point or comma could mean two things."""

import re

from cprtrack._util.tables import Row
from cprtrack.errors import InputError


def refuse_thousands(row: Row, text: str) -> None:
    """Where commas separate the cells, a point is surely a decimal point. Elsewhere either sign may be."""
    signs = "," if row.separator == "," else ".,"
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{signs}]\d{{3}}", text):
        raise InputError(f"{row.where}: {text!r} may be thousands or decimals; write 1308, or 1.31")
