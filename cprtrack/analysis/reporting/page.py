"""Fill in page.html. The pictures go into the page itself, so that it needs no other file."""

import base64
from importlib.metadata import version

import jinja2
import pandas as pd

from cprtrack.analysis.comparison import CONFIDENCE
from cprtrack.analysis.measures.definitions import definitions
from cprtrack.analysis.reporting.figures import main_measures, p_text
from cprtrack.analysis.reporting.groups import Groups
from cprtrack.analysis.reporting.quality import HIGH_CONFIDENCE
from cprtrack.analysis.reporting.study import Study

# The page marks a result that is below either of these. They are rules of thumb.
MIN_GOOD_LOCATED_PERCENT = 95
MIN_GOOD_CONFIDENCE = 0.8
MAX_ANIMALS_IN_COLUMNS = 8  # of a trial's totals; the table of trials has them all


def render_page(
    study: Study,
    groups: Groups | None,
    warnings: list[str],
    contents: dict[str, bytes],
    names: dict[str, str],
) -> bytes:
    """`contents` and `names` are those of the files beside the page, by their endings."""
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, ""), autoescape=True)
    templates.filters |= {"address": _data_address, "cell": _table_cell, "p": _p_cell}
    page = templates.get_template("page.html").render(
        study=study,
        groups=groups,
        main_rows=groups and _main_rows(study, groups),
        totals=_totals(study),
        warnings=warnings,
        contents=contents,
        names=names,
        definitions=_definitions(study),
        confidence=f"{CONFIDENCE:.0%}",
        high_confidence=HIGH_CONFIDENCE,
        min_good_located_percent=MIN_GOOD_LOCATED_PERCENT,
        min_good_confidence=MIN_GOOD_CONFIDENCE,
        version=version("cprtrack"),
    )
    return page.encode(errors="replace")  # a file's name need not be UTF-8


def _main_rows(study: Study, groups: Groups) -> list[dict[str, object]]:
    """Those of the comparison, for the measures that the figure shows."""
    comparison = groups.comparison
    measures = main_measures(study, groups.subjects)
    return [row for name in measures for row in comparison[comparison["measure"] == name].to_dict("records")]


def _totals(study: Study) -> dict[str, pd.DataFrame]:
    """For each trial that has details: a row per measure, and a column for each of its first animals."""
    trials = study.measured["by-trial"]
    totals = {}
    for name, section in study.sections.items():
        if section.details is not None:
            rows = trials[trials["video"] == name].reset_index(drop=True).head(MAX_ANIMALS_IN_COLUMNS)
            totals[name] = (
                rows.filter(["start_s", *study.measures]).dropna(axis=1, how="all").astype(object).T
            )
    return totals


def _definitions(study: Study) -> dict[str, list[str]]:
    """A term has several if the trials' settings differ."""
    terms: dict[str, list[str]] = {}
    for section in study.sections.values():
        for term, text in definitions(section.recipe, study.measures).items():
            if text not in terms.setdefault(term, []):
                terms[term].append(text)
    return terms


def _data_address(content: bytes, kind: str = "jpeg") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _table_cell(value: object) -> object:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.2f}"
    return value


def _p_cell(p: float) -> str:
    return "" if pd.isna(p) else p_text(p)
