"""The wild bootstrap: flip the sign of each cell's scores, the same flip at all times."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from napari_te.entropy.algebra import factorise
from napari_te.entropy.sample import Sample, sum_windows


@dataclass(frozen=True)
class Scores:
    """Sums of scores in standard errors, and each unit's part in them."""

    z: np.ndarray
    """(window, component), uncorrelated across components."""
    parts: np.ndarray
    """(window, component, unit)"""

    @property
    def chi2(self) -> np.ndarray:
        """(window,)"""
        return np.square(self.z).sum(axis=1)


def standardise(sample: Sample, scores: np.ndarray, leverage: np.ndarray, window: int) -> Scores:
    """Pool (time, component, cell) scores over windows and scale them by their own spread.

    Fitting means and slopes shrinks each residual by its `leverage` (time, cell). Restoring that
    in the spread accounts for the degrees of freedom.
    """
    totals = sum_windows(scores.sum(axis=2), window)
    restored = scores / np.sqrt(np.maximum(1 - leverage, 0.05))[:, None]
    parts = sum_windows(sample.sum_units(restored), window)
    whiten = factorise(parts).inverse
    whitened = whiten * parts if parts.shape[1] == 1 else whiten @ parts
    return Scores(np.einsum("tjk,tk->tj", whiten, totals), whitened.astype(np.float32))


class Flips:
    """One sample's random signs."""

    def __init__(self, sample: Sample, replicates: int, seed: int, stream: int) -> None:
        random = np.random.default_rng([seed, 2, stream])
        shape = (len(sample.unit_starts), replicates)
        bits = np.unpackbits(np.frombuffer(random.bytes(shape[0] * shape[1] // 8 + 1), np.uint8))
        self._signs = (2 * bits[: shape[0] * shape[1]].view(np.int8) - 1).astype(np.float32)
        self._signs = self._signs.reshape(shape)

    def sums(self, parts: np.ndarray) -> np.ndarray:
        """(window, component, replicate): the sums of the flipped parts."""
        flat = parts.reshape(-1, parts.shape[2]).astype(np.float32, copy=False) @ self._signs
        return flat.reshape(*parts.shape[:2], flat.shape[-1])

    def largest(self, parts: np.ndarray) -> np.ndarray:
        """(replicate,): the largest χ² over time in each replicate."""
        sums = self.sums(parts)
        return np.einsum("tkb,tkb->tb", sums, sums).max(axis=0, initial=0)


def surprise(chi2: np.ndarray, dof: int) -> np.ndarray:
    """χ² values of any degrees of freedom on one scale: minus the log of their tail."""
    return -np.log(np.maximum(special.chdtrc(dof, chi2.astype(float)), 1e-300))


def adjusted_p(observed: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """The share of replicates whose largest statistic reaches each observed one."""
    # The margin counts a replicate that ties with the data, but for rounding.
    below = np.searchsorted(np.sort(largest), observed * (1 - 1e-5), side="left")
    return (1 + len(largest) - below) / (1 + len(largest))
