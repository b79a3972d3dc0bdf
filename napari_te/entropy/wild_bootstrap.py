"""The wild bootstrap: flip the sign of each cell's scores, the same flip at all times."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from napari_te.entropy.least_squares import TINY
from napari_te.entropy.sample import Sample

TIE = 1e-4
"""A replicate this close to the data, in z, is the data but for rounding."""
SIGNS_STREAM = 2
"""Of the seed's random numbers. The Gaussian bootstrap has 0 and 1."""


def random_signs(sample: Sample, replicates: int, seed: int, stream: int) -> np.ndarray:
    """(unit, replicate): 1 or -1."""
    random = np.random.default_rng([seed, SIGNS_STREAM, stream])
    shape = (len(sample.unit_starts), replicates)
    bits = np.unpackbits(np.frombuffer(random.bytes(shape[0] * shape[1] // 8 + 1), np.uint8))
    return (2 * bits[: shape[0] * shape[1]].view(np.int8) - 1).astype(np.float32).reshape(shape)


def flipped_sums(parts: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The sums over the units (last axis), which becomes the axis of the replicates."""
    flat = parts.reshape(-1, parts.shape[-1]).astype(np.float32, copy=False) @ signs
    return flat.reshape(*parts.shape[:-1], signs.shape[1])


def as_z(chi2: np.ndarray, dof: int) -> np.ndarray:
    """The two-sided z that is as rare as each χ²."""
    return -special.ndtri(np.maximum(special.chdtrc(dof, chi2.astype(float)), TINY) / 2)


def as_chi2(z: float, dof: int) -> float:
    """The inverse of `as_z`."""
    return float(special.chdtri(dof, 2 * special.ndtr(-max(z, 0))))


class Family:
    """Tests that share one error rate: each is compared with the largest of all, when flipped."""

    def __init__(self, maxima: Iterable[np.ndarray], alpha: float) -> None:
        self._largest = np.sort(np.max(list(maxima), axis=0)).astype(float) + TIE
        self.critical = float(self._largest[-int(alpha * (len(self._largest) + 1) + 1e-9)])
        """A statistic above this is significant."""

    def adjusted_p(self, statistics: np.ndarray | float) -> np.ndarray:
        """The share of replicates whose largest statistic reaches each of these."""
        below = np.searchsorted(self._largest, statistics)
        return np.asarray((1 + len(self._largest) - below) / (1 + len(self._largest)))
