"""Least squares for many time points at once, on (time, column, cell) arrays."""

from dataclasses import dataclass

import numpy as np

REDUNDANT = 1e-10
"""A column is dropped when the earlier ones leave less than this share of its variance."""
ROUNDING = 1e-24
"""A variance below this share of the mean square is rounding error."""
TINY = 1e-300
"""Stands in for a 0 that would give an infinite or undefined result."""


def divide(
    numerator: np.ndarray | np.floating | float, denominator: np.ndarray | np.floating
) -> np.ndarray:
    """The quotient, or 0 where the denominator is not positive."""
    positive = denominator > 0
    return numerator * positive / np.where(positive, denominator, 1)


def centre(columns: np.ndarray, weights: np.ndarray, group_starts: np.ndarray) -> np.ndarray:
    """In place, subtract each group's weighted mean and scale by the root of the weights.

    A column that is constant within groups becomes exactly 0.
    Returns each cell's share of its group's weight, (time, cell).
    """
    if len(group_starts) == 1:
        share = weights * divide(1.0, weights.sum(axis=1, keepdims=True))
        means = columns @ share[:, :, None]
        offsets = means
    else:
        sizes = np.diff(group_starts, append=weights.shape[1])
        totals = np.add.reduceat(weights, group_starts, axis=1)
        share = weights * np.repeat(divide(1.0, totals), sizes, axis=1)
        means = np.add.reduceat(columns * share[:, None], group_starts, axis=2)
        offsets = np.repeat(means, sizes, axis=2)
    columns -= offsets
    columns *= np.sqrt(weights)[:, None]
    rounding = ROUNDING * np.square(means).max(axis=2) * weights.sum(axis=1, keepdims=True)
    columns[np.vecdot(columns, columns) <= rounding] = 0
    return share


@dataclass(frozen=True)
class Factors:
    """A Cholesky factorisation that skips redundant columns."""

    lower: np.ndarray
    """(time, k, k): each column in terms of the orthonormal ones."""
    inverse: np.ndarray
    """(time, k, k): each orthonormal column in terms of the given ones; 0 if dropped."""
    kept: np.ndarray
    """(time, k)"""


def factorise(columns: np.ndarray) -> Factors:
    """Orthonormalise the columns in their order."""
    gram = np.vecdot(columns[:, :, None], columns[:, None])
    n_times, size, _ = gram.shape
    floors = REDUNDANT * np.einsum("tkk->kt", gram)
    # Time goes last, where numpy's inner loops are long.
    work = np.zeros((size, 2 * size, n_times))
    work[:, :size] = gram.transpose(1, 2, 0)
    work[np.arange(size), size + np.arange(size)] = 1
    kept = np.empty((size, n_times), bool)
    for k in range(size):
        kept[k] = work[k, k] > floors[k]
        work[k] *= kept[k] / np.sqrt(np.where(kept[k], work[k, k], 1))
        work[k, :k] = 0
        work[k + 1 :] -= work[k, k + 1 : size, None] * work[k]
    inverse = np.ascontiguousarray(work[:, size:].transpose(2, 0, 1))
    return Factors(work[:, :size].transpose(2, 1, 0), inverse, kept.T)
