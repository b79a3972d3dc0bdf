"""The wild bootstrap: flip the sign of each cell's scores, the same flip at all times."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from napari_te.entropy.least_squares import TINY
from napari_te.entropy.sample import Sample

TIE = 1e-4
"""A replicate this close to the data, in z, is the data but for rounding."""
MOST_FLIPPED = 400
"""More units are flipped in this many bundles, which saves time. Only the replicates are made so:
the data's own statistics would depend on which cells happen to share a bundle."""
SIGNS_STREAM = 2
"""Of the seed's random numbers. The Gaussian bootstrap has 0 and 1."""


def random_signs(sample: Sample, replicates: int, seed: int, stream: int) -> np.ndarray:
    """(unit, replicate): 1 or -1. With too many units, (bundle, replicate)."""
    random, n_units = np.random.default_rng([seed, SIGNS_STREAM, stream]), len(sample.unit_starts)
    if n_units > MOST_FLIPPED:
        return _bundle_signs(random, n_units, replicates)
    count = n_units * replicates
    bits = np.unpackbits(np.frombuffer(random.bytes(count // 8 + 1), np.uint8))[:count]
    return (2 * bits.view(np.int8) - 1).astype(np.float32).reshape(n_units, replicates)


def _bundle_signs(random: np.random.Generator, n_units: int, replicates: int) -> np.ndarray:
    """For each bundle, the sum of as many signs as it has units, up to a byte's, with an SD of 1.

    One sign each would give the replicates lighter tails than the data's sum over all units has.
    """
    sizes = bundled(np.ones(n_units, int)).clip(max=8)[:, None]
    draws = random.integers(0, 256, (MOST_FLIPPED, replicates), np.uint8)
    heads = np.bitwise_count(draws & (2**sizes - 1).astype(np.uint8))
    return ((2 * heads - sizes) / np.sqrt(sizes)).astype(np.float32)


def bundled(parts: np.ndarray) -> np.ndarray:
    """The units (last axis) dealt out into bundles. If they are few enough, the same array."""
    if parts.shape[-1] <= MOST_FLIPPED:
        return parts
    sums = parts[..., :MOST_FLIPPED].copy()
    for start in range(MOST_FLIPPED, parts.shape[-1], MOST_FLIPPED):
        more = parts[..., start : start + MOST_FLIPPED]
        sums[..., : more.shape[-1]] += more
    return sums


def flipped_sums(parts: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The sums over the units or bundles (last axis), which becomes the axis of the replicates."""
    flat = bundled(parts.reshape(-1, parts.shape[-1])).astype(np.float32, copy=False) @ signs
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
