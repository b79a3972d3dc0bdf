"""Does transfer entropy differ between conditions?

Uncertainty comes from the highest level that a condition has two or more of: replicates,
fields or cells. Each is resampled by the linearised jackknife.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from napari_te.entropy.algebra import divide
from napari_te.entropy.regression import (
    Fit,
    Link,
    both_fits,
    fit_plain,
    gather,
    transfer_entropy,
)
from napari_te.entropy.sample import Sample, sum_windows
from napari_te.model.settings.screening import ScreenSettings

MAX_CONDITIONS_FOR_ALL_PAIRS = 8
IDLE_DISCOUNT = 4.0
TESTS_AMONG_UNITS = 4
"""A dish that is off is off at all the times of a link, so those count as only a few tests."""


@dataclass(frozen=True)
class Strength:
    """Fisher's z of a link's partial correlation in each window; NaN without an estimate."""

    z: np.ndarray
    unit_variance: np.ndarray
    """From the spread among the highest-level units at that time alone."""
    variance: np.ndarray
    """The larger of that and what the cells, and the units at all times, suggest."""
    dof: int


def highest_level(sample: Sample) -> tuple[str, np.ndarray]:
    """The name of the level to resample, and each cell's unit in it."""
    for name, labels in (("replicates", sample.replicates), ("fields", sample.fields)):
        units = pd.factorize(labels)[0]
        if units.max() > 0:
            return name, units
    return "cells", np.arange(sample.n_cells)


def compare_conditions(
    samples: Sequence[Sample], links: Sequence[Link], times: np.ndarray, settings: ScreenSettings
) -> pd.DataFrame:
    """The difference in nats at each time, with an interval and a family-wise verdict."""
    pairs = list(combinations(sorted(samples, key=lambda s: s.condition != settings.control), 2))
    if len(samples) > MAX_CONDITIONS_FOR_ALL_PAIRS:
        pairs = pairs[: len(samples) - 1]
    tables = []
    for link in links:
        strengths = {s.condition: _strengths(s, link, settings.window) for s in samples}
        for reference, sample in pairs:
            plain, robust = zip(
                strengths[sample.condition], strengths[reference.condition], strict=True
            )
            names = {"condition": sample.condition, "reference": reference.condition}
            columns = _difference(*plain, settings.confidence) | _test(*robust, link.source_lag)
            tables.append(pd.DataFrame(names | link.names() | {"time": times} | columns))
    table = pd.concat(tables, ignore_index=True)
    p, p_among_units, sign, tests = (table.pop(name) for name in ("p", "p_units", "sign", "tests"))
    # With few units, a time at which they differ a lot is hidden by the pooled variance.
    table["p_adjusted"] = np.maximum(
        p * max(tests.sum(), 1), TESTS_AMONG_UNITS * p_among_units
    ).clip(0, 1)
    passed = table["p_adjusted"] <= settings.alpha
    table["different"] = passed & (sign == np.sign(table["difference"]))
    table["reason"] = np.select(
        [table["p_adjusted"].isna(), passed & ~table["different"]],
        ["a condition has no estimate", "a few outlying cells reverse the difference"],
        "",
    )
    return table


def estimate_replicates(
    samples: Sequence[Sample], links: Sequence[Link], times: np.ndarray, window: int
) -> pd.DataFrame | None:
    """Transfer entropy in nats within each replicate, or None where none are named."""
    tables = []
    for sample in samples:
        for replicate in filter(None, pd.unique(sample.replicates)):
            own = sample.replicates == replicate
            for link in links:
                te, n_cells = [], []
                for frames in sample.blocks(window):
                    columns, complete = gather(sample, link.terms, frames)
                    fit = fit_plain(columns[:, :, own], complete[:, own], link.source_lag)
                    te.append(transfer_entropy(_pooled_correlations(fit, window)))
                    n_cells.append(sum_windows(fit.n_cells, window) // window)
                names = {"condition": sample.condition, "replicate": replicate} | link.names()
                rows = {"time": times, "n_cells": np.concatenate(n_cells), "te": np.concatenate(te)}
                tables.append(pd.DataFrame(names | rows))
    return pd.concat(tables, ignore_index=True) if tables else None


def _pooled_correlations(fit: Fit, window: int) -> np.ndarray:
    return sum_windows(np.where(fit.valid[:, None], fit.correlations, np.nan), window) / window


def _strengths(sample: Sample, link: Link, window: int) -> list[Strength]:
    """From the plain fit, which gives the reported difference, and from the robust one."""
    units = highest_level(sample)[1]
    blocks = [
        [_fisher_z(fit, units, window) for fit in fits]
        for _, *fits in both_fits(sample, link, window)
    ]
    strengths = []
    for z, among_cells, among_units in np.concatenate(blocks, axis=2):
        known = np.isfinite(z)
        inflation = divide(among_units, among_cells)[known].mean() if known.any() else 1.0
        variance = np.maximum(among_units, among_cells * max(inflation, 1))
        strengths.append(Strength(z, among_units, variance, int(units.max())))
    return strengths


def _fisher_z(fit: Fit, units: np.ndarray, window: int) -> np.ndarray:
    """(3, window): z, and its variance if cells or if units are independent."""
    correlations = _pooled_correlations(fit, window)
    size = np.minimum(np.linalg.norm(correlations, axis=1), 1 - 1e-12)
    outward = divide(correlations, (size * (1 - size**2))[:, None])
    influence = np.einsum("tk,tkn->tn", outward, sum_windows(fit.influence(), window) / window)
    gaussian = sum_windows(divide(1.0, fit.dof - 2.0), window) / window**2
    among_cells = np.maximum(np.square(influence).sum(axis=1), gaussian)

    sizes = np.bincount(units)
    order = np.argsort(units, kind="stable")
    sums = np.add.reduceat(influence[:, order], np.cumsum(sizes) - sizes, axis=1)
    among_units = (sums**2 / (1 - sizes / max(len(units), 2))).sum(axis=1)
    return np.array([np.arctanh(size), among_cells, among_units])


def _difference(first: Strength, second: Strength, confidence: float) -> dict[str, np.ndarray]:
    """Combine each condition's own interval, which keeps their skew (Zou and Donner's MOVER)."""
    quantile = special.stdtrit(max(first.dof + second.dof, 1), (1 + confidence) / 2)
    normal = special.ndtri((1 + confidence) / 2)
    ends = []
    for strength in (first, second):
        reach = np.maximum(
            quantile * np.sqrt(strength.unit_variance), normal * np.sqrt(strength.variance)
        )
        z = np.array([np.maximum(strength.z - reach, 0), strength.z, strength.z + reach])
        ends.append(np.log(np.cosh(np.minimum(z, 50))))
    (low, te, high), (other_low, other, other_high) = ends
    return {
        "difference": te - other,
        "ci_low": te - other - np.hypot(te - low, other_high - other),
        "ci_high": te - other + np.hypot(high - te, other - other_low),
    }


def _test(first: Strength, second: Strength, n_tested: int) -> dict[str, np.ndarray]:
    step = first.z - second.z
    t = divide(np.abs(step), np.sqrt(first.unit_variance + second.unit_variance))
    # Lengths cannot differ by much unless their mean, which is independent of that, is large too.
    # So a time without any link is only a small part of a test, the less so for unequal samples.
    variances = np.array([first.variance, second.variance])
    mean_chi2 = np.sum([first.z, second.z] / variances, axis=0) ** 2 / np.sum(1 / variances, axis=0)
    idle = np.exp(-IDLE_DISCOUNT * variances.min(axis=0) / variances.max(axis=0))
    return {
        "tests": np.where(mean_chi2 > 2 * n_tested + 4, 1, idle),
        # A length is biased upwards in the smaller sample; χ² of its dimension covers that.
        "p": special.chdtrc(n_tested, step**2 / (first.variance + second.variance)),
        "p_units": 2 * special.stdtr(max(first.dof + second.dof, 1), -t),
        "sign": np.sign(step),
    }
