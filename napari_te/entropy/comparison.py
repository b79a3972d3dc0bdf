"""Does a link differ between conditions, and in which periods?

A period must differ twice: among the cells, in the scan over all periods, and then among the
highest level that each condition has two or more of: replicates, fields or cells.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from napari_te.entropy.frames import pooled_correlations
from napari_te.entropy.least_squares import divide
from napari_te.entropy.periods import Scan, Scores, Tests
from napari_te.entropy.prediction import Prediction
from napari_te.entropy.regression import NEARLY_ONE, fit_plain, gather, transfer_entropy
from napari_te.entropy.sample import Sample, mean_windows, sum_windows
from napari_te.entropy.sharing import Crew
from napari_te.entropy.wild_bootstrap import Family
from napari_te.model.result import DIFFERENCE_COLUMNS, Link
from napari_te.model.settings.screening import ScreenSettings

MAX_CONDITIONS_FOR_ALL_PAIRS = 8
"""They make 28 pairs. More conditions are each compared with the first alone."""
KEPT_PREDICTIONS = 64
"""A condition takes part in several contrasts, mostly at the same lags. This bounds the memory."""
NO_ESTIMATE = "a condition has no estimate"
WITHIN_SPREAD = "the cells differ, but no more than the replicates or fields of one condition do"


@dataclass(frozen=True)
class Contrast:
    """One direction in a condition against a reference."""

    sample: Sample
    reference: Sample
    link: Link
    scan: Scan

    @property
    def samples(self) -> tuple[Sample, Sample]:
        """The condition, then its reference."""
        return self.sample, self.reference


@dataclass(frozen=True)
class Strength:
    """Fisher's z of a correlation, and what is known of its error."""

    z: np.ndarray
    among_cells: np.ndarray
    among_units: np.ndarray
    """Its variance if cells, or if the highest-level units, are independent."""
    n_units: int


def highest_level(sample: Sample) -> tuple[str, np.ndarray]:
    """The name of the level to resample, and for each unit its place in that level."""
    for name, labels in (("replicates", sample.replicates), ("fields", sample.fields)):
        units = pd.factorize(labels[sample.unit_starts])[0]
        if units.max() > 0:
            return name, units
    return "cells", np.arange(len(sample.unit_starts))


def compared_pairs(samples: Sequence[Sample], control: str | None) -> list[tuple[int, int]]:
    """The positions of (reference, condition). The negative control is a reference for all."""
    order = sorted(range(len(samples)), key=lambda at: samples[at].condition != control)
    pairs = list(combinations(order, 2))
    return pairs[: len(samples) - 1] if len(samples) > MAX_CONDITIONS_FOR_ALL_PAIRS else pairs


def scan_difference(tests: Tests, own: Prediction, other: Prediction, signs: np.ndarray) -> Scan:
    """The scan of the first's partial correlations less the second's; `signs` has both's units."""

    def scores() -> Iterator[Scores]:
        for band in range(len(tests.bands)):
            n, m = own.counts[band], other.counts[band]
            common = divide(n * own.correlations[band] + m * other.correlations[band], n + m)
            first, second = (
                side.products[band] - common.astype(np.float32)[:, None] * side.squares[band]
                for side in (own, other)
            )
            counts = divide(n * m, n + m)
            lost = divide(m * divide(own.lost[band], n) + n * divide(other.lost[band], m), n + m)
            yield Scores.of([first, -second], counts, lost * counts)

    return Scan.of(tests, scores(), signs)


def differing_periods(
    contrasts: Sequence[Contrast], settings: ScreenSettings, crew: Crew
) -> pd.DataFrame:
    """A row for each period in which the cells differ, and one for each whole course."""
    family = Family((contrast.scan.largest for contrast in contrasts), settings.alpha)

    @lru_cache(KEPT_PREDICTIONS)
    def predicted(sample: Sample, link: Link, lags: range) -> Prediction:
        return Prediction.of(sample, link, [lags])

    def rows_of(contrast: Contrast) -> list[dict]:
        scan, tests, rows = contrast.scan, contrast.scan.tests, []
        spans = tests.chosen or list(scan.periods(family.critical, np.ones(len(tests.whole), bool)))
        judged = {span: scan.best(span, exactly=bool(tests.chosen)) for span in spans}
        judged.setdefault(tests.whole, scan.best(tests.whole, exactly=True))
        for span in sorted(judged, key=lambda span: (span == tests.whole, span.start)):
            lags = judged[span].lags
            found = [predicted(own, contrast.link, lags).during(span) for own in contrast.samples]
            row = _period_row(contrast, found, span, lags, settings.confidence)
            p_cells = float(family.adjusted_p(judged[span].statistic))
            rows.append(row | {"p_cells": p_cells, "found": span in spans})
        return rows

    table = pd.DataFrame([row for own in crew.map("Comparing", rows_of, contrasts) for row in own])
    among_cells = table["p_cells"] <= settings.alpha
    p_units = np.minimum(table["p_units"] * max(among_cells.sum(), 1), 1)
    table["p_adjusted"] = np.maximum(table["p_cells"], p_units)
    table["different"] = table["p_adjusted"] <= settings.alpha
    table["reason"] = np.select(
        [table["p_adjusted"].isna(), among_cells & ~table["different"]],
        [NO_ESTIMATE, WITHIN_SPREAD],
        "",
    )
    return table[[*DIFFERENCE_COLUMNS, "found"]]


def compare_frames(
    samples: Sequence[Sample],
    links: Sequence[Link],
    periods: pd.DataFrame,
    settings: ScreenSettings,
) -> pd.DataFrame:
    """The difference in nats at each time, with the verdict of the period that covers it."""
    times = mean_windows(samples[0].timeline.times, settings.window)
    found: dict[tuple, list] = {}
    for row in periods[periods["found"]].itertuples():
        found.setdefault((row.condition, row.reference, row.source, row.target), []).append(row)
    blocks = []
    for link in links:
        strengths = [_frame_strengths(sample, link, settings.window) for sample in samples]
        for reference, own in compared_pairs(samples, settings.control):
            names = {"condition": samples[own].condition, "reference": samples[reference].condition}
            block = _difference(strengths[own], strengths[reference], settings.confidence)
            known = np.isfinite(block["difference"])
            p, reason = np.where(known, 1, np.nan), np.where(known, "", NO_ESTIMATE).astype(object)
            for row in found.get((*names.values(), link.source, link.target), []):
                covered = known & (times >= row.start) & (times <= row.end)
                p[covered], reason[covered] = row.p_adjusted, row.reason
            verdicts = {"p_adjusted": p, "different": p <= settings.alpha, "reason": reason}
            blocks.append(pd.DataFrame(names | link.names() | {"time": times} | block | verdicts))
    return pd.concat(blocks, ignore_index=True)


def estimate_replicates(
    samples: Sequence[Sample], links: Sequence[Link], window: int
) -> pd.DataFrame | None:
    """Transfer entropy in nats within each replicate, or None where none are named."""
    tables, times = [], mean_windows(samples[0].timeline.times, window)
    for sample in samples:
        for replicate in filter(None, pd.unique(sample.replicates)):
            own = sample.replicates == replicate
            for link in links:
                te, n_cells = [], []
                for frames in sample.blocks(window):
                    columns, complete = gather(sample, link.terms, frames)
                    fit = fit_plain(columns[:, :, own], complete[:, own], link.source_lag)
                    te.append(transfer_entropy(pooled_correlations(fit, window)))
                    n_cells.append(sum_windows(fit.n_cells, window) // window)
                names = {"condition": sample.condition, "replicate": replicate} | link.names()
                rows = {"time": times, "n_cells": np.concatenate(n_cells), "te": np.concatenate(te)}
                tables.append(pd.DataFrame(names | rows))
    return pd.concat(tables, ignore_index=True) if tables else None


def _period_row(
    contrast: Contrast, found: Sequence[Prediction], span: range, lags: range, confidence: float
) -> dict:
    """The difference over a period, and Student's test of it among the highest-level units."""
    samples, link = contrast.samples, contrast.link
    weights = divide(found[0].counts * found[1].counts, found[0].counts + found[1].counts)
    own, other = (
        _strength(sample, *prediction.pooled(weights))
        for sample, prediction in zip(samples, found, strict=True)
    )
    variance, ways = own.among_units + other.among_units, 1
    if not contrast.scan.tests.chosen and any(highest_level(own)[0] != "cells" for own in samples):
        # The scan picked the cells' luckiest period, so their luck can mislead as the units' can.
        variance, ways = variance + own.among_cells + other.among_cells, 2
    t = divide(np.abs(own.z - other.z), np.sqrt(variance))
    p_units = ways * 2 * special.stdtr(_dof(own, other), -t)
    sizes = _difference(own, other, confidence) | {"p_units": p_units}
    times = contrast.sample.timeline.times
    return {
        "condition": contrast.sample.condition,
        "reference": contrast.reference.condition,
        "source": link.source,
        "target": link.target,
        "start": times[span[0]],
        "end": times[span[-1]],
        "lag": lags[len(lags) // 2],
        "sign": int(np.sign(own.z[0])),
        "reference_sign": int(np.sign(other.z[0])),
    } | {name: value[0] if weights.any() else np.nan for name, value in sizes.items()}


def _frame_strengths(sample: Sample, link: Link, window: int) -> Strength:
    """Of the plain estimate, so that differences are those of the table's `te`."""
    sizes, influences = [], []
    for frames in sample.blocks(window):
        fit = fit_plain(*gather(sample, link.terms, frames), link.source_lag)
        correlations = pooled_correlations(fit, window)
        sizes.append(np.linalg.norm(correlations, axis=1))
        influence = mean_windows(sample.sum_units(fit.influence()), window)
        outward = divide(correlations, sizes[-1][:, None])
        influences.append(np.einsum("tk,tkn->tn", outward, influence))
    return _strength(sample, np.concatenate(sizes), np.concatenate(influences))


def _strength(sample: Sample, correlations: np.ndarray, influence: np.ndarray) -> Strength:
    """By the linearised jackknife, from each unit's (row, unit) influence."""
    correlations = correlations.astype(float).clip(-NEARLY_ONE, NEARLY_ONE)
    influence = influence / (1 - correlations**2)[:, None]
    units = highest_level(sample)[1]
    sizes, order = np.bincount(units), np.argsort(units, kind="stable")
    sums = np.add.reduceat(influence[:, order], np.cumsum(sizes) - sizes, axis=1)
    shares = np.bincount(units, np.diff(sample.unit_starts, append=sample.n_cells)) / sample.n_cells
    among_units = divide(sums**2, 1 - shares).sum(axis=1)
    return Strength(
        np.arctanh(correlations), np.vecdot(influence, influence), among_units, len(sizes)
    )


def _dof(first: Strength, second: Strength) -> float:
    """Satterthwaite's, for units that vary alike in both conditions."""
    n = np.maximum([first.n_units, second.n_units], 2)
    return float(np.sum(1 / n) ** 2 / np.sum(1 / (n**2 * (n - 1))))


def _difference(first: Strength, second: Strength, confidence: float) -> dict[str, np.ndarray]:
    """Combine each condition's own interval, which keeps their skew (Zou and Donner's MOVER)."""
    quantile = special.stdtrit(_dof(first, second), (1 + confidence) / 2)
    normal = special.ndtri((1 + confidence) / 2)
    ends = []
    for own in (first, second):
        reach = np.maximum(quantile * np.sqrt(own.among_units), normal * np.sqrt(own.among_cells))
        z = (np.abs(own.z) + np.array([-reach, 0 * reach, reach])).clip(0)
        ends.append(z + np.log1p(np.expm1(-2 * z) / 2))  # ln cosh z is the transfer entropy
    (low, te, high), (other_low, other, other_high) = ends
    return {
        "difference": te - other,
        "ci_low": te - other - np.hypot(te - low, other_high - other),
        "ci_high": te - other + np.hypot(high - te, other - other_low),
    }
