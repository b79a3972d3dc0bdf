"""One link's time course in one condition: the estimates, and the evidence for it."""

from dataclasses import dataclass

import numpy as np

from napari_te.entropy import paper
from napari_te.entropy.algebra import divide
from napari_te.entropy.flips import Flips, Scores, standardise
from napari_te.entropy.regression import Fit, Link, both_fits, transfer_entropy
from napari_te.entropy.sample import Sample, sum_windows
from napari_te.model.settings.screening import ScreenSettings

NO_HISTORY = "no full history"
UNTESTED = "the field and the target's own past leave nothing to predict"
UNEVEN = "a pause or a change of interval lies within the lags"


@dataclass(frozen=True)
class Course:
    """Arrays with a row per window."""

    link: Link
    columns: dict[str, np.ndarray]
    """n_cells, te, ci_low, ci_high, threshold (in nats), paper_rule and reason."""
    chi2: np.ndarray
    coefficients: np.ndarray
    """(window, source lag), in standard errors."""
    largest: np.ndarray
    """(replicate,): the largest χ² over time when signs are flipped."""


def follow_link(
    sample: Sample,
    link: Link,
    settings: ScreenSettings,
    flips: Flips,
    bootstrap: paper.GaussianBootstrap,
) -> Course:
    """Estimate a link at every time, and score it."""
    window = settings.window
    blocks, chi2, coefficients = [], [], []
    largest = np.zeros(settings.replicates, np.float32)
    for frames, plain, robust in both_fits(sample, link, window):
        reasons = plain.reasons()
        reasons[sample.history[frames] < link.depth] = UNEVEN
        reasons[frames < link.depth] = NO_HISTORY
        block = _estimate_frames(plain, settings, bootstrap) | {"reason": reasons}
        if window > 1:
            block = _pool_frames(block, plain, sample, settings, flips)
        estimated = block["reason"] == ""
        tested = estimated & (sum_windows(1 * robust.valid, window) > 0)
        block["reason"][estimated & ~tested] = UNTESTED
        scores = score(sample, robust, window)
        largest = np.maximum(largest, flips.largest(scores.parts[tested]))
        blocks.append(block)
        chi2.append(np.where(tested, scores.chi2, np.nan))
        coefficients.append(sum_windows(robust.coefficients(), window) / np.sqrt(window))
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return Course(link, columns, np.concatenate(chi2), np.concatenate(coefficients), largest)


def score(sample: Sample, fit: Fit, window: int) -> Scores:
    """Each cell's score is the product of its two residuals."""
    tested, last = fit.residuals
    leverage = fit.share * sample.flipped_alone
    slopes = divide(fit.n_known, fit.dof + fit.n_known)[:, None]
    return standardise(sample, tested * last, leverage + (1 - leverage) * slopes, window)


def _estimate_frames(
    fit: Fit, settings: ScreenSettings, bootstrap: paper.GaussianBootstrap
) -> dict[str, np.ndarray]:
    te, low, high, threshold = np.full((4, len(fit.valid)), np.nan)
    valid = fit.valid
    dof, n_tested = fit.dof[valid], fit.n_tested[valid]
    te[valid] = transfer_entropy(fit.correlations[valid])
    low[valid], high[valid] = bootstrap.interval(te[valid], dof, n_tested, settings.confidence)
    threshold[valid] = paper.threshold(dof, n_tested, settings.threshold_level)
    return {
        "n_cells": fit.n_cells,
        "te": te,
        "ci_low": low,
        "ci_high": high,
        "threshold": threshold,
        "paper_rule": low > threshold,
    }


def _pool_frames(
    frames: dict[str, np.ndarray], fit: Fit, sample: Sample, settings: ScreenSettings, flips: Flips
) -> dict[str, np.ndarray]:
    """Average the correlations over each window; the paper's columns stay its middle frame's."""
    window = settings.window
    correlations = sum_windows(fit.correlations, window) / window
    middle = slice((window - 1) // 2, (window - 1) // 2 + len(correlations))
    pooled = {name: values[middle].copy() for name, values in frames.items()}
    for offset in range(window):
        reasons = frames["reason"][offset : offset + len(correlations)]
        pooled["reason"] = np.where(pooled["reason"] == "", reasons, pooled["reason"])

    # A cell's frames are not independent, so the interval resamples whole cells.
    influence = sum_windows(sample.sum_units(fit.influence()), window) / window
    replicates = transfer_entropy(correlations[:, :, None] + flips.sums(influence))
    low, high = paper.percentile_interval(replicates, settings.confidence)
    te = transfer_entropy(correlations)
    pooled |= {"te": te, "ci_low": np.minimum(low, te), "ci_high": high}
    missing = pooled["reason"] != ""
    for name in ("te", "ci_low", "ci_high", "threshold"):
        pooled[name][missing] = np.nan
    pooled["paper_rule"][missing] = False
    return pooled
