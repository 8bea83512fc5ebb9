"""Compare groups. Each animal, or each tank, gives one number, however many trials and frames it has."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

CONFIDENCE = 0.95
MIN_SUBJECTS = 2  # in a group, for its spread
MIN_PAIRED_SHARE = 0.5  # if more of two groups' subjects are in both, the groups are repeated measures
WELCH = "Welch's t"
PAIRED = "paired t"
COLUMNS = (
    *("measure", "n", "mean", "sd", "ci_low", "ci_high"),
    *(
        "difference",
        "difference_low",
        "difference_high",
        "hedges_g",
        "test",
        "t",
        "df",
        "p",
        "p_holm",
        "anova_p",
    ),
)

Samples = dict[str, pd.Series]  # for each group, one measure by subject


def compare(subjects: pd.DataFrame, measures: Sequence[str]) -> pd.DataFrame:
    """A row per measure and group. Each group is tested against the first.

    `subjects` has a row per group and subject, with the columns "group", "subject" and the measures.
    """
    groups = {name: rows.set_index("subject") for name, rows in subjects.groupby("group", sort=False)}
    table = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # scipy warns where all values are alike
        for measure in measures:
            samples = {name: rows[measure].dropna().astype(float) for name, rows in groups.items()}
            table += [{"group": name, "measure": measure} | row for name, row in _rows_of(samples).items()]
    return pd.DataFrame(table, columns=["group", *COLUMNS])


def margins_of_error(spreads: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Half the width of each mean's confidence interval; NaN for fewer than two values."""
    counts = np.where(counts >= MIN_SUBJECTS, counts, np.nan)
    return stats.t.ppf((1 + CONFIDENCE) / 2, counts - 1) * spreads / np.sqrt(counts)


def _rows_of(samples: Samples) -> dict[str, dict[str, object]]:
    rows: dict[str, dict[str, object]] = {name: _described(sample) for name, sample in samples.items()}
    (_, control), *others = samples.items()
    tests = {name: _tested(sample, control) for name, sample in others}
    p_values = {name: test["p"] for name, test in tests.items() if "p" in test}
    for name, p_holm in zip(p_values, _holm(np.array(list(p_values.values()))), strict=True):
        tests[name]["p_holm"] = p_holm
    for name, test in tests.items():
        rows[name] |= test

    have_spread = all(len(sample) >= MIN_SUBJECTS and sample.std() > 0 for sample in samples.values())
    if len(others) > 1 and have_spread and all(test.get("test") == WELCH for test in tests.values()):
        anova_p = stats.f_oneway(*samples.values(), equal_var=False).pvalue
        rows = {name: row | {"anova_p": anova_p} for name, row in rows.items()}
    return rows


def _described(sample: pd.Series) -> dict[str, object]:
    mean = sample.mean()
    spread = sample.std()
    margin = float(margins_of_error(np.array(spread), np.array(len(sample))))
    return {"n": len(sample), "mean": mean, "sd": spread, "ci_low": mean - margin, "ci_high": mean + margin}


def _tested(sample: pd.Series, control: pd.Series) -> dict[str, object]:
    """Empty where there is nothing to test: too few subjects, or no spread."""
    in_both = sample.index.intersection(control.index)
    is_paired = len(in_both) > MIN_PAIRED_SHARE * max(len(sample), len(control))
    if is_paired:
        sample = sample[in_both]
        control = control[in_both]
    if min(len(sample), len(control)) < MIN_SUBJECTS:
        return {}
    difference = sample.mean() - control.mean()
    values = sample.to_numpy(), control.to_numpy()
    result = stats.ttest_rel(*values) if is_paired else stats.ttest_ind(*values, equal_var=False)
    if not np.isfinite(result.statistic):
        return {"difference": difference}
    interval = result.confidence_interval(CONFIDENCE)
    return {
        "difference": difference,
        "difference_low": interval.low,
        "difference_high": interval.high,
        "hedges_g": _hedges_g(*values),
        "test": PAIRED if is_paired else WELCH,
        "t": result.statistic,
        "df": result.df,
        "p": result.pvalue,
    }


def _hedges_g(sample: np.ndarray, control: np.ndarray) -> float:
    """The difference in pooled standard deviations, less its bias in small samples."""
    degrees = len(sample) + len(control) - 2
    pooled_variance = (len(sample) * sample.var() + len(control) * control.var()) / degrees
    correction = 1 - 3 / (4 * degrees - 1)
    return float(correction * (sample.mean() - control.mean()) / np.sqrt(pooled_variance))


def _holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment for testing several groups against one."""
    order = np.argsort(p_values)
    tests_left = len(order) - np.arange(len(order))
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(tests_left * p_values[order])
    return adjusted.clip(max=1)
