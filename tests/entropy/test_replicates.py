"""Features are tested on the replicates."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from napari_te.api.cells import compare_cells
from napari_te.entropy.replicates import NO_SPREAD, NO_TEST, PAIRED, WELCH

# Student's sleep data, for which R gives p = 0.002833 paired and p = 0.07939 by Welch's test.
SLEEP = {
    "a": [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
    "b": [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
}


def cells_around(means, name=lambda condition, dish: str(dish)):
    """Dishes of unlike sizes, each with an excluded outlier."""
    rows = [
        (condition, name(condition, dish), "by hand" * (offset == 99), mean + offset)
        for condition, own in means.items()
        for dish, mean in enumerate(own)
        for offset in [-1, 1] * (dish + 1) + [99]
    ]
    return pd.DataFrame(rows, columns=["condition", "replicate", "excluded", "peak"])


def test_published_p_values():
    shuffled = cells_around(SLEEP).sample(frac=1, random_state=0)
    paired = compare_cells(shuffled, "peak", "a").iloc[0]
    apart = compare_cells(cells_around(SLEEP, lambda *names: str(names)), "peak").iloc[0]
    assert (paired.test, apart.test) == (PAIRED, WELCH)
    assert [paired.p, apart.p] == pytest.approx([0.002833, 0.07939], rel=1e-3)
    assert [paired.difference, paired.ci_low, paired.ci_high] == pytest.approx(
        [1.58, 0.7001, 2.4599], abs=1e-4
    )


def test_holm_adjusts_for_every_row():
    table = compare_cells(cells_around(SLEEP | {"c": np.roll(SLEEP["b"], 1)}), "peak")
    assert table.p_adjusted.tolist() == pytest.approx([2 * table.p[0], table.p[1]])


def test_replicates_are_paired_only_if_all_have_a_partner():
    row = compare_cells(cells_around({"a": SLEEP["a"], "b": SLEEP["b"][:7]}), "peak").iloc[0]
    expected = stats.ttest_ind(SLEEP["b"][:7], SLEEP["a"], equal_var=False).pvalue
    assert (row.test, row.p) == (WELCH, pytest.approx(expected))


def test_any_condition_can_be_the_reference():
    row = compare_cells(cells_around(SLEEP), "peak", reference="b").iloc[0]
    assert (row.condition, row.reference, row.difference) == ("a", "b", pytest.approx(-1.58))


def test_equal_evidence_gets_equal_adjusted_p_values():
    table = compare_cells(cells_around(SLEEP | {"c": SLEEP["b"], "d": SLEEP["b"]}), "peak")
    assert table.p_adjusted.tolist() == pytest.approx([3 * 0.002833] * 3, rel=1e-3)


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (cells_around(SLEEP, lambda *_: ""), NO_TEST),
        (cells_around({"a": [1, 1], "b": [2, 2]}), NO_SPREAD),
    ],
)
def test_cells_alone_give_no_p_value(cells, why):
    table = compare_cells(cells, "peak")
    assert (table.test.tolist(), table.p.isna().all()) == ([why], True)
