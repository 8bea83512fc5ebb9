import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cprtrack.analysis.comparison import compare


def compared(groups, same_subjects=False):
    rows = [
        {"group": name, "subject": number if same_subjects else f"{name}{number}", "x": value}
        for name, values in groups.items()
        for number, value in enumerate(values)
    ]
    return compare(pd.DataFrame(rows), ["x"]).set_index("group")


def test_groups_are_tested_against_the_first_as_scipy_would():
    rng = np.random.default_rng(0)
    groups = {"none": rng.normal(0, 1, 9), "low": rng.normal(1, 2, 7), "high": rng.normal(3, 1, 5)}
    table = compared(groups)
    for name in ("low", "high"):
        test = stats.ttest_ind(groups[name], groups["none"], equal_var=False)
        expected = [
            test.pvalue,
            *test.confidence_interval(),
            *stats.ttest_1samp(groups[name], 0).confidence_interval(),
        ]
        columns = ["p", "difference_low", "difference_high", "ci_low", "ci_high"]
        assert table.loc[name, columns].tolist() == pytest.approx(expected)
    assert table["p_holm"][1:].tolist() == pytest.approx([table["p"]["low"], 2 * table["p"]["high"]])
    assert table["anova_p"].tolist() == pytest.approx(
        [stats.f_oneway(*groups.values(), equal_var=False).pvalue] * 3
    )


def test_the_effect_size_is_hedges_g():
    assert compared({"a": [1, 2, 3], "b": [3, 4, 5]})["hedges_g"]["b"] == pytest.approx(2 * 0.8)


def test_the_same_animals_in_both_groups_are_paired():
    groups = {"before": [1, 5, 9, 4], "after": [2, 7, 10, np.nan]}
    row = compared(groups, same_subjects=True).loc["after"]
    assert (row["test"], row["p"]) == (
        "paired t",
        pytest.approx(stats.ttest_rel([2, 7, 10], [1, 5, 9]).pvalue),
    )


@pytest.mark.parametrize("other", [[4], [np.nan, np.nan], [2, 2]], ids=["one", "none", "no spread"])
def test_what_cannot_be_tested_is_empty(other):
    assert compared({"a": [1, 1, 1], "b": other}).loc["b", ["p", "hedges_g"]].isna().all()
