"""Finding the last frame of a baseline to which each cell was normalised.

There a reporter's earlier frames give its present value. As a source it would pass off what both
reporters share at that instant as a prediction, and as a target it has only rounding left.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

LATE_BASELINES = (2, 3, 4)
"""Lengths that are sought anywhere, since the usual lags span them. Longer ones start the trace."""
CANCELLED = 0.15
"""Of the spread among cells. The paper's tables leave up to 0.06, and measured values over 0.7."""
FEWEST_CELLS = 8
"""Where gaps leave fewer cells with a whole sum, theirs may agree by chance."""


def closes_a_baseline(values: np.ndarray) -> np.ndarray:
    """(time,): the frames of a (time, cell) series that make a sum alike in all cells."""
    closes = _is_cancelled(np.cumsum(values, axis=0), values)
    for length in LATE_BASELINES:
        if length <= len(values):
            sums = sliding_window_view(values, length, axis=0).sum(axis=2)
            closes[length - 1 :] |= _is_cancelled(sums, values[length - 1 :])
    return closes


def _is_cancelled(sums: np.ndarray, last: np.ndarray) -> np.ndarray:
    are_many = np.isfinite(sums).sum(axis=1) >= FEWEST_CELLS
    return are_many & (_spread(sums) < CANCELLED * _spread(sums - last))


def _spread(values: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
