"""Summaries along the last axis of arrays with gaps: quick, and NaN without a warning if empty."""

import numpy as np


def mean_of(values: np.ndarray) -> np.ndarray:
    """The mean of the values that are there."""
    counts = np.isfinite(values).sum(axis=-1)
    return np.nansum(values, axis=-1) / np.where(counts, counts, np.nan)


def quantile_of(values: np.ndarray, share: float) -> np.ndarray:
    """As numpy's nanquantile, which loops over the rows in Python."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    ordered = np.sort(values, axis=-1)
    rank = share * np.maximum(np.isfinite(values).sum(axis=-1, keepdims=True) - 1, 0)
    low, high = (np.take_along_axis(ordered, f(rank).astype(int), -1) for f in (np.floor, np.ceil))
    return (low + rank % 1 * (high - low))[..., 0]
