"""Fill in page.html. The pictures go into the page itself, so that it needs no other file."""

import base64
from importlib.metadata import version

import jinja2
import pandas as pd

from cprtrack.analysis.reporting.section import HIGH_CONFIDENCE, Section
from cprtrack.analysis.tables import DEFINITIONS

# The page marks a result that is below either of these. They are rules of thumb.
MIN_GOOD_FOUND_PERCENT = 95
MIN_GOOD_CONFIDENCE = 0.8


def render_page(
    sections: dict[str, Section], *, warnings: list[str], table_files: list[str], bin_s: float
) -> bytes:
    """`table_files` are the names of the CSVs beside the page."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    templates.filters["jpeg"] = _jpeg_address
    templates.filters["cell"] = _table_cell
    page = templates.get_template("page.html").render(
        sections=sections,
        warnings=warnings,
        table_files=table_files,
        bin_s=bin_s,
        definitions=DEFINITIONS,
        high_confidence=HIGH_CONFIDENCE,
        min_good_found_percent=MIN_GOOD_FOUND_PERCENT,
        min_good_confidence=MIN_GOOD_CONFIDENCE,
        version=version("cprtrack"),
    )
    return page.encode(errors="replace")  # a file's name need not be UTF-8


def _jpeg_address(content: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def _table_cell(value: object) -> object:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.2f}"
    return value
