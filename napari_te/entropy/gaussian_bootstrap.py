"""The two bootstraps of Imaizumi et al. (2022), without simulating any cell.

The estimate is -ln(1 - R²)/2 for a sample partial multiple correlation R², whose law depends
only on its degrees of freedom and on the true value.
"""

from functools import lru_cache

import numpy as np
from scipy import special

GOLDEN_RATIO = (1 + 5**0.5) / 2


def threshold(dof: np.ndarray, n_tested: np.ndarray, level: float) -> np.ndarray:
    """The transfer entropy, in nats, that unrelated Gaussian reporters pass with chance `level`."""
    cases, rows = np.unique(dof + 1j * n_tested, return_inverse=True)
    unexplained = special.betaincinv((cases.real - cases.imag) / 2, cases.imag / 2, level)
    return -0.5 * np.log(unexplained)[rows]


class GaussianBootstrap:
    """Replicates of the estimate for cells drawn from the fitted Gaussian."""

    def __init__(self, replicates: int, seed: int) -> None:
        self._replicates, self._seed = replicates, seed
        # The numerator decides the interval's ends, so its draws are spread evenly.
        steps = np.arange(replicates)
        self._normal = special.ndtri((steps + 0.5) / replicates).astype(np.float32)
        self._even = (steps * GOLDEN_RATIO + np.random.default_rng(seed).random()) % 1
        self._chi2 = lru_cache(maxsize=1024)(self._draw_chi2)
        self._even_chi2 = lru_cache(self._spread_chi2)

    def interval(
        self, te: np.ndarray, dof: np.ndarray, n_tested: np.ndarray, confidence: float
    ) -> np.ndarray:
        """(2, rows): the percentile interval of each estimate, in nats."""
        ratios = np.empty((len(te), self._replicates), np.float32)
        signal = np.sqrt(np.expm1(2 * te)).astype(np.float32)
        for n, p in set(zip(dof.tolist(), n_tested.tolist(), strict=True)):
            rows = (dof == n) & (n_tested == p)
            explained = np.square(signal[rows, None] * np.sqrt(self._chi2(n, 0)) + self._normal)
            ratios[rows] = (explained + self._even_chi2(p - 1)) / self._chi2(n - p, 1)
        return 0.5 * np.log1p(percentile_interval(ratios, confidence))

    def _draw_chi2(self, dof: int, stream: int) -> np.ndarray:
        random = np.random.default_rng([self._seed, stream, dof])
        return random.chisquare(dof, self._replicates).astype(np.float32)

    def _spread_chi2(self, dof: int) -> np.ndarray | float:
        return _chi2_quantiles(dof, self._even).astype(np.float32) if dof else 0.0


def _chi2_quantiles(dof: int, upper_tails: np.ndarray) -> np.ndarray:
    """The usual cases have closed forms, which spare scipy's slow search."""
    if dof == 1:
        return special.ndtri(upper_tails / 2) ** 2
    return -2 * np.log(upper_tails) if dof == 2 else special.chdtri(dof, upper_tails)


def percentile_interval(replicates: np.ndarray, confidence: float) -> np.ndarray:
    """(2, rows): the central share of each row of replicates, which are sorted in place."""
    # These are numpy's "hazen" quantiles, from one vectorised sort instead of its partitions.
    replicates.sort(axis=1)
    position = max((1 - confidence) / 2 * replicates.shape[1] - 0.5, 0)
    index, part = int(position), position % 1
    ends = (1 - part) * replicates[:, [index, -1 - index]]
    return (ends + part * replicates[:, [index + 1, -2 - index]]).T.astype(float)
