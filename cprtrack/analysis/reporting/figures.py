"""The figures that compare groups, as SVG whose text can be edited. Sizes and shades are chosen by eye."""

import io
import math
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from cprtrack.analysis.comparison import margins_of_error
from cprtrack.analysis.reporting.groups import Groups
from cprtrack.analysis.reporting.pictures import OCCUPANCY_TOP_QUANTILE
from cprtrack.analysis.reporting.study import Study

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#555555", "#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cprtrack",  # so that the same study gives the same file
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
MAX_PANELS = 12
FIGURE_WIDTH_IN = 10
PANEL_HEIGHT_IN = 2.7
MIN_PANEL_WIDTH_IN = 2.4
GROUP_WIDTH_IN = 0.55
COURSE_WIDTH_IN = 3.3
DOT_SPREAD = 0.13  # in groups, to each side
MEAN_OFFSET = 0.3
BAND_OPACITY = 0.15
MAX_LEVEL_LETTERS = 24  # in all the groups' names together; more are slanted
MAX_SHOWN_SHARE = 1.02  # an interval may reach beyond what is possible
SMALLEST_P = 0.001


def figures_of(study: Study, groups: Groups) -> dict[str, bytes]:
    """By their titles. One with nothing to show is left out."""
    with matplotlib.rc_context(STYLE):
        figures = {
            "comparison": _dots(study, groups),
            "time-course": _time_courses(study, groups),
            "occupancy": _occupancy(study, groups),
        }
        return {title: _as_svg(figure) for title, figure in figures.items() if figure is not None}


def main_measures(study: Study, subjects: pd.DataFrame) -> list[str]:
    """Those that the page shows: the assay's own first, and none that is the same for all."""
    recipes = [section.recipe for section in study.sections.values()]
    zones = [zone for recipe in recipes for zone in recipe.zone_names()]
    wanted = [
        *(name for recipe in recipes for name in recipe.indices),
        "alternation_percent",
        *(f"{zone}_time_s" for zone in zones),
        *("distance", "mean_speed", "freezing_s", "nearest_neighbour", "polarisation", "swim_bouts"),
        *("approach_bouts", "nose_to_nose_s", "following_s"),
        *(f"{zone}_{measure}" for measure in ("entries", "latency_s") for zone in zones),
    ]
    measured = [name for name in dict.fromkeys(wanted) if name in subjects]
    varying = [name for name in measured if subjects[name].nunique() > 1]
    return (varying or measured)[:MAX_PANELS]


def p_text(p: float) -> str:
    return f"< {SMALLEST_P}" if p < SMALLEST_P else f"{p:.3f}"


def _dots(study: Study, groups: Groups) -> Figure | None:
    subjects = groups.subjects
    comparison = groups.comparison
    measures = main_measures(study, subjects)
    if not measures:
        return None
    figure, panels = _panels(len(measures), max(MIN_PANEL_WIDTH_IN, GROUP_WIDTH_IN * len(groups.names)))
    is_crowded = sum(map(len, groups.names)) > MAX_LEVEL_LETTERS
    for axes, measure in zip(panels, measures, strict=True):
        rows = comparison[comparison["measure"] == measure].set_index("group")
        for place, name in enumerate(groups.names):
            _draw_group(axes, place, subjects[subjects["group"] == name], measure, rows.loc[name])
        labels = [f"{name}\nn = {rows.loc[name, 'n']}" for name in groups.names]
        axes.set_xticks(range(len(labels)), labels, rotation=45 * is_crowded)
        axes.set(ylabel=_label(study, measure), xlim=(-0.5, len(labels) - 0.4), title=_verdict(rows))
    return figure


def _draw_group(axes: Axes, place: int, subjects: pd.DataFrame, measure: str, summary: pd.Series) -> None:
    """A doubtful subject's dot is hollow."""
    colour = COLOURS[place % len(COLOURS)]
    x = place + np.linspace(-DOT_SPREAD, DOT_SPREAD, len(subjects) + 2)[1:-1]
    fills = np.where(subjects["doubtful"], "white", colour)
    axes.scatter(x, subjects[measure], s=18, facecolors=fills, edgecolors=colour, linewidths=0.8)
    margin = summary["ci_high"] - summary["mean"]
    axes.errorbar(
        place + MEAN_OFFSET, summary["mean"], margin, fmt="_", color=colour, markersize=10, capsize=2
    )


def _verdict(rows: pd.DataFrame) -> str:
    last = rows.iloc[-1]
    if len(rows) == 2 and pd.notna(last["p"]):
        return f"g = {last['hedges_g']:.2f}, p {_equals(last['p'])}"
    return f"Welch's ANOVA, p {_equals(last['anova_p'])}" if pd.notna(last["anova_p"]) else ""


def _equals(p: float) -> str:
    return p_text(p) if p < SMALLEST_P else f"= {p_text(p)}"


def _time_courses(study: Study, groups: Groups) -> Figure | None:
    courses = {}
    for title, measure in (
        ("by-animal", "mean_speed"),
        ("by-animal", "freezing_share"),
        ("by-group", "polarisation"),
    ):
        if title in study.measured:
            courses[measure] = groups.means_by_subject(study.measured[title], [measure], "trial_s")[measure]
    if "by-zone" in study.measured:
        for zone, rows in study.measured["by-zone"].groupby("zone", sort=False):
            courses[f"{zone}_share"] = groups.means_by_subject(rows, ["share"], "trial_s")["share"]
    shown = [(measure, values.dropna()) for measure, values in courses.items() if values.notna().any()]
    if not shown:
        return None

    figure, panels = _panels(len(shown[:MAX_PANELS]), COURSE_WIDTH_IN)
    for axes, (measure, values) in zip(panels, shown, strict=False):
        for name, of_group in values.groupby(level="group"):
            colour = COLOURS[groups.names.index(name) % len(COLOURS)]
            bins = of_group.groupby(level="trial_s").agg(["mean", "std", "count"])
            margins = margins_of_error(bins["std"].to_numpy(), bins["count"].to_numpy())
            axes.plot(bins.index, bins["mean"], ".-", color=colour, label=name, markersize=3)
            low, high = bins["mean"] - margins, bins["mean"] + margins
            axes.fill_between(bins.index, low, high, color=colour, alpha=BAND_OPACITY, linewidth=0)
        axes.set(xlabel="start of the bin in the trial (s)", ylabel=_label(study, measure))
        bottom, top = axes.get_ylim()
        is_share = measure != "mean_speed"
        axes.set_ylim(max(bottom, 0), min(top, MAX_SHOWN_SHARE) if is_share else top)
    lines = panels[0].get_lines()
    panels[0].legend(lines, [str(line.get_label()) for line in lines], frameon=False)
    return figure


def _occupancy(study: Study, groups: Groups) -> Figure | None:
    shares: dict[str, dict[str, list[np.ndarray]]] = {}  # by group and subject
    example = None
    for video, arena, name, subject in groups.members[["video", "arena", "group", "subject"]].to_numpy():
        if occupancy := study.sections[video].occupancy.get(arena):
            shares.setdefault(name, {}).setdefault(subject, []).append(occupancy.shares)
            example = example or occupancy
    if example is None:
        return None
    percents = {
        name: 100 * np.mean([np.mean(trials, axis=0) for trials in by_subject.values()], axis=0)
        for name, by_subject in shares.items()
    }
    all_cells = np.array(list(percents.values()))
    brightest = np.quantile(all_cells[all_cells > 0], OCCUPANCY_TOP_QUANTILE)

    figure, panels = _panels(len(percents), COURSE_WIDTH_IN)
    for axes, (name, cells) in zip(panels, percents.items(), strict=True):
        image = axes.imshow(
            cells, "magma", vmin=0, vmax=brightest, extent=(0, 1, 1, 0), aspect=example.aspect
        )
        axes.add_collection(
            PolyCollection(example.outlines, facecolor="none", edgecolor="white", linestyle="--")
        )
        axes.set(title=f"{name}, n = {len(shares[name])}", xticks=[], yticks=[], xlim=(0, 1), ylim=(1, 0))
        figure.colorbar(image, ax=axes, label="% of the time", extend="max", shrink=0.7)
    return figure


def _panels(count: int, width_in: float) -> tuple[Figure, list[Axes]]:
    columns = min(count, max(1, int(FIGURE_WIDTH_IN / width_in)))
    rows = math.ceil(count / columns)
    figure = Figure((columns * width_in, rows * PANEL_HEIGHT_IN), layout=TightLayoutEngine())
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _label(study: Study, measure: str) -> str:
    """The column's name in words, with its unit."""
    unit = next(iter(study.sections.values())).unit
    units = {"distance": unit, "nearest_neighbour": unit, "mean_speed": f"{unit}/s"}
    if measure in units:
        return f"{measure.replace('_', ' ')} ({units[measure]})"
    for ending, symbol in (("_s", "s"), ("_percent", "%"), ("_hz", "Hz"), ("_deg", "°")):
        if measure.endswith(ending):
            return f"{measure.removesuffix(ending).replace('_', ' ')} ({symbol})"
    return measure.replace("_", " ")


def _as_svg(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return content.getvalue()
