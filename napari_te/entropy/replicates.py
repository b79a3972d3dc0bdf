"""Comparing a feature of the cells between conditions. The replicate is the unit, not the cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_te.model.cell_table import find_feature, numbers_of

COLUMNS = [
    *("feature", "condition", "reference", "n_cells", "n_replicates", "mean", "reference_mean"),
    *("difference", "ci_low", "ci_high", "p", "p_adjusted", "test"),
]
NO_TEST = "none: each condition needs two named replicates or more"
NO_SPREAD = "none: the replicates do not vary"
PAIRED, WELCH = "paired t-test", "Welch's t-test"
CONFIDENCE = 0.95
ROUNDING = 1e-12
"""Means that differ by no more than this share of their size are the same."""


def replicate_means(cells: pd.DataFrame, feature: str) -> pd.DataFrame:
    """The `mean` and `size` of the kept cells that have the feature, by condition and replicate."""
    values = pd.Series(numbers_of(cells, feature), cells.index)
    values = values[(cells["excluded"] == "") & values.notna()]
    return values.groupby([cells["condition"], cells["replicate"]], sort=False).agg(
        ["mean", "size"]
    )


def compare_features(
    cells: pd.DataFrame, features: Sequence[str], conditions: Sequence[str]
) -> pd.DataFrame:
    """Each condition against the first. Holm's method adjusts p for all the rows."""
    rows = []
    for feature in (find_feature(name, cells.columns) for name in features):
        means = replicate_means(cells, feature)
        present = [name for name in conditions if name in means.index.get_level_values(0)]
        for name in present[1:]:
            own, other = means.loc[name], means.loc[present[0]]
            rows.append(
                {"feature": feature, "condition": name, "reference": present[0]}
                | {"n_cells": own["size"].sum(), "n_replicates": len(own)}
                | {"mean": own["mean"].mean(), "reference_mean": other["mean"].mean()}
                | {"difference": own["mean"].mean() - other["mean"].mean()}
                | _test(own["mean"], other["mean"])
            )
    table = pd.DataFrame(rows, columns=COLUMNS)
    tested = table["p"].dropna().sort_values()
    return table.assign(p_adjusted=(tested * np.arange(len(tested), 0, -1)).cummax().clip(upper=1))


def _test(own: pd.Series, other: pd.Series) -> dict[str, float | str]:
    """Replicates of the same names were done together, as on one day, and are paired."""
    if min(len(own), len(other)) < 2:
        return {"test": NO_TEST}
    from scipy import stats  # which takes a while

    is_paired = set(own.index) == set(other.index)
    parts = [own - other] if is_paired else [own, other]
    if max(np.ptp(part) for part in parts) <= ROUNDING * max(own.abs().max(), other.abs().max()):
        return {"test": NO_SPREAD}
    if is_paired:
        outcome = stats.ttest_1samp(parts[0], 0)
    else:
        outcome = stats.ttest_ind(own, other, equal_var=False)
    low, high = outcome.confidence_interval(CONFIDENCE)
    test = PAIRED if is_paired else WELCH
    return {"ci_low": low, "ci_high": high, "p": outcome.pvalue, "test": test}
