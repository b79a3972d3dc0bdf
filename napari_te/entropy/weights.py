"""Weights that keep noisy cells and wild observations from deciding a verdict."""

from dataclasses import dataclass

import numpy as np

from napari_te.entropy.least_squares import centre, divide

OUTLIER_SDS = 3.5
"""One Gaussian observation in 2000 lies beyond this."""
UPPER_QUARTILE_OF_ABS_NORMAL = 1.1503
LOG_LEVEL_VARIANCE = np.pi / 2 - 1
"""Of the logarithm of the mean of n absolute normal values, times n."""


@dataclass(frozen=True)
class Weights:
    """The weights of one series."""

    noise: np.ndarray
    """(cell,) each cell's noise level, relative to the typical cell's."""
    trust: np.ndarray
    """(time, cell): 1 for an ordinary observation, near 0 for a wild one, 0 for a gap."""
    deviations: np.ndarray
    """(time, cell): distances from the group's trusted mean, in any unit; 0 for a gap."""


def weigh(values: np.ndarray, group_starts: np.ndarray) -> Weights:
    """Judge a (time, cell) series by its levels and by what its last frame does not predict."""
    present = np.isfinite(values)
    exact = np.where(present, values, 0.0)
    centre(exact[:, None], present.astype(float), group_starts)
    levels = (exact / (max(exact.max(), -exact.min()) or 1)).astype(np.float32)  # fits any unit
    del exact

    stepped = present & np.roll(present, 1, axis=0)
    stepped[0] = False
    before = np.roll(levels, 1, axis=0) * stepped
    surprises = (
        levels - divide(np.vecdot(before, levels), np.vecdot(before, before))[:, None] * before
    )

    noise = _noise_levels(_robust_size(surprises, stepped), stepped.sum(axis=0))
    size = np.maximum(
        _robust_size(surprises / noise, stepped), _robust_size(levels / noise, present)
    )
    # The fourth power makes a wilder point count for less, not merely for no more.
    trust = np.square(np.square(OUTLIER_SDS / np.maximum(size, OUTLIER_SDS))) * present
    means = divide(*(np.add.reduceat(own, group_starts, axis=1) for own in (levels * trust, trust)))
    levels -= np.repeat(means, np.diff(group_starts, append=values.shape[1]), axis=1)
    return Weights(noise, trust, levels * present)


def _robust_size(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Distance from each frame's median in robust standard deviations; 0 where absent."""
    # Ranks by sorting: each frame needs its own, and numpy's nanquantile loops in Python.
    middle = (np.arange(len(values)), present.sum(axis=1) // 2)
    size = np.where(present, values, np.nan)
    size -= np.sort(size, axis=1)[middle][:, None]
    np.abs(size, out=size)
    # Silent cells are all alike and say nothing of the spread. They may be a third, or the median.
    tied = (size == 0).sum(axis=1)
    rank = np.minimum((3 * present.sum(axis=1) + tied) // 4, size.shape[1] - 1)
    spread = np.nan_to_num(np.sort(size, axis=1)[middle[0], rank])
    size[~present] = 0
    return size * divide(np.float32(UPPER_QUARTILE_OF_ABS_NORMAL), spread)[:, None]


def _noise_levels(size: np.ndarray, n_frames: np.ndarray) -> np.ndarray:
    """Each cell's mean surprise, shrunk towards the common one where few frames tell it."""
    level = divide(size.sum(axis=0), n_frames)
    noise = np.ones(len(level), np.float32)
    if (known := level > 0).any():
        # A cell that barely changes, as a dead one, must not take all the weight.
        log_level = np.log(np.maximum(level[known] / np.median(level[known]), 1 / OUTLIER_SDS))
        chance = LOG_LEVEL_VARIANCE / n_frames[known]
        between = max(log_level.var() - chance.mean(), 0.0)
        noise[known] = np.exp(log_level * between / (between + chance))
    return noise
