"""One link frame by frame in one condition: the paper's estimate, and the test beside it."""

from dataclasses import dataclass

import numpy as np

from napari_te.entropy.gaussian_bootstrap import GaussianBootstrap, percentile_interval, threshold
from napari_te.entropy.least_squares import divide, factorise
from napari_te.entropy.regression import Fit, fit_plain, fit_robust, gather, transfer_entropy
from napari_te.entropy.sample import Sample, mean_windows, sum_windows
from napari_te.entropy.wild_bootstrap import bundled, flipped_sums
from napari_te.model import reasons
from napari_te.model.measurements import Columns
from napari_te.model.result import Link
from napari_te.model.settings.screening import ScreenSettings


@dataclass(frozen=True)
class Course:
    """Arrays with a row per window."""

    link: Link
    columns: Columns
    """n_cells, te, ci_low, ci_high, threshold (in nats), paper_rule and reason."""
    te_adjusted: np.ndarray
    """The estimate that is tested: weighted, and within fields."""
    chi2: np.ndarray
    signs: np.ndarray
    """Of the coefficient of the source's strongest lag."""
    largest: np.ndarray
    """(replicate,): the largest χ² over time when signs are flipped."""


def follow_link(
    sample: Sample,
    link: Link,
    settings: ScreenSettings,
    signs: np.ndarray,
    bootstrap: GaussianBootstrap,
) -> Course:
    """Estimate a link at every time, and score it."""
    window, blocks = settings.window, []
    largest = np.zeros(settings.replicates, np.float32)
    for frames in sample.blocks(window):
        columns, complete = gather(sample, link.terms, frames)
        robust = fit_robust(sample, link, frames, columns)
        plain = fit_plain(columns, complete, link.source_lag)
        block = _estimate_frames(plain, settings, bootstrap)
        block["reason"] = _reasons(sample, link, frames, plain)
        if window > 1:
            block = _pool_frames(block, plain, sample, settings, signs)
        fitted = sum_windows(1 * robust.valid, window)
        block["reason"][(block["reason"] == "") & (fitted == 0)] = reasons.FEW_TO_TEST
        tested = block["reason"] == ""

        chi2, parts = _score(sample, robust, window)
        flipped = flipped_sums(parts[tested], signs)
        largest = np.maximum(largest, np.einsum("tkb,tkb->tb", flipped, flipped).max(0, initial=0))
        correlations = divide(sum_windows(robust.correlations, window), fitted[:, None])
        slopes = sum_windows(robust.coefficients(), window)
        strongest = slopes[np.arange(len(slopes)), np.abs(slopes).argmax(axis=1)]
        block |= {
            "te_adjusted": np.where(tested, transfer_entropy(correlations), np.nan),
            "chi2": np.where(tested, chi2, np.nan),
            "signs": np.sign(strongest).astype(int),
        }
        blocks.append(block)
    joined = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    tests = {name: joined.pop(name) for name in ("te_adjusted", "chi2", "signs")}
    return Course(link, joined, largest=largest, **tests)


def pooled_correlations(fit: Fit, window: int) -> np.ndarray:
    """(window, source lag); NaN where a frame has no estimate."""
    return mean_windows(np.where(fit.valid[:, None], fit.correlations, np.nan), window)


def _score(sample: Sample, fit: Fit, window: int) -> tuple[np.ndarray, np.ndarray]:
    """χ² for each window, and the parts that are flipped (window, source lag, unit or bundle).

    A cell's score is the product of its two residuals. Fitting means and slopes shrinks each
    residual, and so the scores' spread; their sum is shrunk to match.
    """
    tested, last = fit.residuals
    scores = tested * last
    kept = np.sqrt(divide(fit.dof, fit.n_cells).clip(0))
    totals = sum_windows(scores.sum(axis=2) * kept[:, None], window)
    parts = sum_windows(sample.sum_units(scores), window)
    whiten = factorise(parts).inverse
    chi2 = np.square(np.einsum("tjk,tk->tj", whiten, totals)).sum(axis=1)
    if (bundles := bundled(parts)) is not parts:
        parts, whiten = bundles, factorise(bundles).inverse
    return chi2, whiten * parts if parts.shape[1] == 1 else whiten @ parts


def _reasons(sample: Sample, link: Link, frames: np.ndarray, fit: Fit) -> np.ndarray:
    """Why each frame has no estimate; empty where it has one."""
    causes = fit.reasons()
    causes[sample.ends_baseline[frames]] = reasons.NORMALISED
    if sample.has_gaps:
        for name, lag in link.terms:
            causes[sample.is_missing[name][np.maximum(frames - lag, 0)]] = reasons.NOT_TAKEN
    causes[sample.timeline.history[frames] < link.depth] = reasons.UNEVEN
    causes[frames < link.depth] = reasons.NO_HISTORY
    return causes


def _estimate_frames(fit: Fit, settings: ScreenSettings, bootstrap: GaussianBootstrap) -> Columns:
    te, low, high, level = np.full((4, len(fit.valid)), np.nan)
    valid = fit.valid
    dof, n_tested = fit.dof[valid], fit.n_tested[valid]
    te[valid] = transfer_entropy(fit.correlations[valid])
    low[valid], high[valid] = bootstrap.interval(te[valid], dof, n_tested, settings.confidence)
    level[valid] = threshold(dof, n_tested, settings.threshold_level)
    return {
        "n_cells": fit.n_cells,
        "te": te,
        "ci_low": low,
        "ci_high": high,
        "threshold": level,
        "paper_rule": low > level,
    }


def _pool_frames(
    frames: Columns, fit: Fit, sample: Sample, settings: ScreenSettings, signs: np.ndarray
) -> Columns:
    """Average the correlations over each window; the paper's columns stay its middle frame's."""
    window = settings.window
    correlations = mean_windows(fit.correlations, window)
    middle = slice((window - 1) // 2, (window - 1) // 2 + len(correlations))
    pooled = {name: values[middle].copy() for name, values in frames.items()}
    for offset in range(window):
        causes = frames["reason"][offset : offset + len(correlations)]
        pooled["reason"] = np.where(pooled["reason"] == "", causes, pooled["reason"])

    # A cell's frames are not independent, so the interval resamples whole cells.
    influence = mean_windows(sample.sum_units(fit.influence()), window)
    replicates = transfer_entropy(correlations[:, :, None] + flipped_sums(influence, signs))
    low, high = percentile_interval(replicates, settings.confidence)
    te = transfer_entropy(correlations)
    pooled |= {"te": te, "ci_low": np.minimum(low, te), "ci_high": high}
    missing = pooled["reason"] != ""
    for name in ("te", "ci_low", "ci_high", "threshold"):
        pooled[name][missing] = np.nan
    pooled["paper_rule"][missing] = False
    return pooled
