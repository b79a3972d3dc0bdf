"""Can a signal that two reporters share at one instant explain a link between them?

Any constant mixture of independent signals has Cov(x[t-k], y[t]) = Cov(y[t-k], x[t]).
The difference of the two, the *asymmetry*, is what a directed link must show.
"""

from dataclasses import dataclass, replace

import numpy as np

from napari_te.entropy.algebra import centre, divide
from napari_te.entropy.course import score
from napari_te.entropy.flips import Flips, Scores, adjusted_p, standardise
from napari_te.entropy.regression import fit_robust, gather, least_trust
from napari_te.entropy.sample import Sample, sum_windows

NEIGHBOURS_WEIGHT = 0.88
"""Three frames together must pass a higher bar, so that they take little of the error rate."""
OWN_FRAME_Z = 1.9
"""What a frame must show itself before its neighbours may speak for it."""
DELAY_MARGIN = 1.35
"""Linear interpolation undoes too little of a delay when fluctuations are smooth."""
CORRELATED_Z = 2.5
MIXING_REACH = 4.0
"""Mixing makes a lagged correlation of at most this many times the same-frame one."""
STRONGER_REVERSE = 1.3
"""A reverse link of the opposite sign that is this much stronger explains the asymmetry."""

SHARED = "a signal that both reporters share could explain it"
FEEDBACK = "possible feedback: the reverse link and shared noise could explain it"
DELAY = "the delay between the channels could explain it"


@dataclass(frozen=True)
class Asymmetry:
    """The evidence on direction for one pair; positive where the first leads and activates."""

    z: np.ndarray
    """(window, lag)"""
    aligned_z: np.ndarray
    """The same after undoing the delay between the two channels."""
    same_frame: np.ndarray
    """(window, 2): the same-frame correlation there and over all time; 0 if it may be chance."""
    largest: np.ndarray
    """(replicate,): the largest z² when signs are flipped."""

    def reversed(self) -> "Asymmetry":
        """The same evidence with the second reporter first."""
        return replace(self, z=-self.z, aligned_z=-self.aligned_z)


def measure_asymmetry(
    sample: Sample, pair: tuple[str, str], lags: int, window: int, delay: float, flips: Flips
) -> Asymmetry:
    """`delay` is the share of a frame by which the second reporter is taken after the first."""

    def over_lags(shift: float, flipping: Flips | None) -> tuple[np.ndarray, np.ndarray]:
        tests = [_test_lag(sample, pair, k, window, shift, flipping) for k in range(1, lags + 1)]
        return np.stack([z for z, _ in tests], axis=1), np.max([top for _, top in tests], axis=0)

    z, largest = over_lags(0.0, flips)
    shift = float(np.clip(DELAY_MARGIN * delay, -1, 1))
    aligned_z = over_lags(shift, None)[0] if delay else z
    return Asymmetry(z, aligned_z, _same_frame_correlation(sample, pair, window), largest)


def doubts(
    asymmetry: Asymmetry,
    coefficients: np.ndarray,
    reverse: np.ndarray,
    observations: np.ndarray,
    largest: np.ndarray,
    alpha: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Why each window of a link is not directed ("" if it is), and its signed asymmetry.

    `coefficients` and `reverse` are (window, lag), in standard errors, for the link and for the
    opposite direction; `largest` is the null distribution of the whole result.
    """
    strongest = (np.arange(len(coefficients)), np.abs(coefficients).argmax(axis=1))
    sign, size = np.sign(coefficients[strongest]), np.abs(coefficients[strongest])

    def passes(z: np.ndarray) -> np.ndarray:
        agreeing = np.maximum(z[strongest] * sign, 0)
        return adjusted_p(agreeing**2, largest) <= alpha

    correlation = size / np.sqrt(np.maximum(observations, 1))
    mixed = (-sign[:, None] * MIXING_REACH * asymmetry.same_frame > correlation[:, None]).any(
        axis=1
    )
    echoed = (-sign[:, None] * reverse > STRONGER_REVERSE * size[:, None]).any(axis=1)
    causes = [mixed | echoed, ~passes(asymmetry.z), ~passes(asymmetry.aligned_z)]
    return np.select(causes, [FEEDBACK, SHARED, DELAY], ""), asymmetry.z[strongest] * sign


def _test_lag(
    sample: Sample, pair: tuple[str, str], lag: int, window: int, shift: float, flips: Flips | None
) -> tuple[np.ndarray, np.ndarray]:
    """The asymmetry's z in each window, and its largest square in each replicate."""
    z, largest = [], [np.zeros(1)]
    for frames in sample.blocks(window):
        if window > 1:
            tests = [(_scores(sample, pair, lag, frames, shift, (window,))[0], 1.0)]
            z.append(tests[0][0].z[:, 0])
        else:
            wider = np.arange(frames[0] - 1, frames[-1] + 2)
            alone, three = _scores(sample, pair, lag, wider, shift, (1, 3))
            alone = Scores(alone.z[1:-1], alone.parts[1:-1])
            tests = [(alone, 1.0), (three, NEIGHBOURS_WEIGHT)]
            own, pooled = alone.z[:, 0], NEIGHBOURS_WEIGHT * three.z[:, 0]
            backed = (np.abs(own) > OWN_FRAME_Z) & (pooled * np.sign(own) > np.abs(own))
            z.append(np.where(backed, pooled, own))
        if flips is not None:
            largest += [weight**2 * flips.largest(scores.parts) for scores, weight in tests]
    return np.concatenate(z), np.max(np.broadcast_arrays(*largest), axis=0)


def _scores(
    sample: Sample,
    pair: tuple[str, str],
    lag: int,
    frames: np.ndarray,
    shift: float,
    windows: tuple[int, ...],
) -> list[Scores]:
    first, second = pair
    terms = [(first, lag), (first, 0), (second, lag), (second, 0)]
    early, at = (first, 0) if shift > 0 else (second, 2)
    if shift:
        terms += [(early, lag - 1), (early, -1)]
    last = len(sample.times) - 1 - bool(shift)
    inside = np.clip(frames, 0, last)
    columns, complete = gather(sample, terms, inside)
    if shift:
        # The earlier channel is moved to the moment of the later one, for this test alone.
        columns[:, at : at + 2] += abs(shift) * (columns[:, 4:] - columns[:, at : at + 2])
        columns = columns[:, :4]
    noise = sample.weights[first].noise * sample.weights[second].noise
    weights = least_trust(sample, terms, inside) * (complete & (inside == frames)[:, None]) / noise
    share = centre(columns, weights, sample.group_starts)
    cross = columns[:, 0] * columns[:, 3] - columns[:, 2] * columns[:, 1]
    # Each cell's own level, such as its expression, would drown the asymmetry in noise. The same
    # product with the cell's earlier means is symmetric under a mixture, and carries that noise.
    levels = sample.earlier_means(*pair)[np.maximum(inside - lag, 0)]
    centre(levels, weights, sample.group_starts)
    changes = columns[:, 1::2] - columns[:, ::2]
    control = levels[:, 0] * changes[:, 1] - levels[:, 1] * changes[:, 0]
    cross -= (
        divide(np.vecdot(cross, control), np.vecdot(control, control)).clip(0, 1)[:, None] * control
    )
    cross *= divide(1.0, np.linalg.norm(cross, axis=1, keepdims=True))  # frames count alike
    leverage = share * sample.flipped_alone
    return [standardise(sample, cross[:, None], leverage, window) for window in windows]


def _same_frame_correlation(sample: Sample, pair: tuple[str, str], window: int) -> np.ndarray:
    first, second = pair
    terms = [(first, 1), (second, 1), (first, 0), (second, 0)]
    local, local_z, valid = [], [], []
    for frames in sample.blocks(window):
        fit = fit_robust(sample, terms, frames, 1, gather(sample, terms, frames)[0])
        local.append(sum_windows(fit.correlations[:, 0], window) / window)
        local_z.append(score(sample, fit, window).z[:, 0])
        valid.append(sum_windows(1 * fit.valid, window) > 0)
    r, z, known = np.concatenate(local), np.concatenate(local_z), np.concatenate(valid)
    overall = 0.0
    if known.any() and abs(z[known].sum()) > (CORRELATED_Z + 0.5) * np.sqrt(known.sum() * window):
        overall = r[known].mean()
    return np.stack([r * (np.abs(z) > CORRELATED_Z), np.full(len(r), overall)], axis=1)
