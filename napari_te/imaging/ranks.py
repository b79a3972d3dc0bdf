"""Quantiles for code that runs on every frame."""

import numpy as np
from numpy.typing import ArrayLike


def quantiles(values: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """As `np.quantile` of all values, which takes several times as long for a few thousand."""
    ranked = np.sort(values, axis=None)
    return np.interp(np.multiply(shares, len(ranked) - 1), np.arange(len(ranked)), ranked)
