"""The cross-correlogram, and what its two sides say of a link's direction and sign."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from napari_te.entropy.least_squares import divide
from napari_te.entropy.projection import Projection

BALANCE = 0.25
"""The sides' sum over their difference is 0 for feedback, and 1 or more for a one-way link; the
removal of shapes can take that below a half."""


@dataclass(frozen=True)
class Reading:
    """The asymmetry alone cannot tell "x activates y" from "y inhibits x". The sides can."""

    sign: int
    """Of the link; 0 if both readings remain."""
    z: float
    """Of the sum of the two sides."""


def read_sides(traces: Projection, lags: range, span: range, alpha: float) -> Reading:
    """A one-way link gives both sides its own sign, and noise within a frame touches neither."""
    frames = np.arange(span.start, span.stop)
    forward, backward = np.zeros((2, traces.sample.n_cells))
    smeared = 0.0
    for lag in lags:
        later = frames[traces.sample.timeline.history[frames] >= lag]
        forward += _products(traces.x, traces.y, later, lag)
        backward += _products(traces.y, traces.x, later, lag)
        smeared += 2 * traces.white_covariance(lag, later) if len(later) else 0
    # Fitting shapes smears the same-frame covariance into the other lags, by a known share.
    share = divide(smeared, np.float64(traces.white_covariance(0, frames)))
    both = forward + backward - share * _products(traces.x, traces.y, frames, 0)
    both = traces.sample.sum_units(both * traces.cell_weights)
    z = float(divide(both.sum(), np.linalg.norm(both)))
    difference = float((forward - backward) @ traces.cell_weights)
    one_way = abs(both.sum()) > BALANCE * abs(difference) and special.ndtr(-abs(z)) < alpha
    return Reading(int(np.sign(z)) * bool(one_way), z)


def correlogram(traces: Projection, lags: Sequence[int], confidence: float) -> np.ndarray:
    """(3, lag): the correlation and its interval. The first reporter is earlier at a lag over 0."""
    sample, history = traces.sample, traces.sample.timeline.history
    x, y, present = traces.x, traces.y, (traces.trust > 0).astype(np.float32)
    sums, pairs = [], {}
    for lag in lags:
        frames = np.flatnonzero(history >= abs(lag))
        sums.append(_products(*((x, y) if lag >= 0 else (y, x)), frames, abs(lag)))
        if abs(lag) not in pairs:
            pairs[abs(lag)] = _products(present, present, frames, abs(lag))
    totals, counts = (
        sample.sum_units(np.array(own) * traces.cell_weights)
        for own in (sums, [pairs[abs(lag)] for lag in lags])
    )
    means = divide(totals.sum(axis=1), counts.sum(axis=1))
    errors = divide(np.linalg.norm(totals - means[:, None] * counts, axis=1), counts.sum(axis=1))
    reach = errors * special.stdtrit(max(totals.shape[1] - 1, 1), (1 + confidence) / 2)
    x_squares, y_squares, observations = (
        np.einsum("tn,tn->n", own, own) @ traces.cell_weights for own in (x, y, present)
    )
    scale = divide(observations, np.sqrt(np.float64(x_squares) * y_squares))
    return np.where(
        counts.any(axis=1), scale * np.array([means, means - reach, means + reach]), np.nan
    )


def _products(earlier: np.ndarray, later: np.ndarray, frames: np.ndarray, lag: int) -> np.ndarray:
    """(cell,): summed over the frames."""
    if len(frames) and frames[-1] - frames[0] == len(frames) - 1:  # slices copy nothing
        first, stop = frames[0], frames[-1] + 1
        return np.einsum("tn,tn->n", earlier[first - lag : stop - lag], later[first:stop])
    return np.einsum("tn,tn->n", earlier[frames - lag], later[frames])
