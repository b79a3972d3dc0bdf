"""Weights that keep noisy cells and wild observations from deciding a verdict."""

from dataclasses import dataclass

import numpy as np

from napari_te.entropy.algebra import centre, divide

OUTLIER_SDS = 3.5
MEDIAN_OF_ABS_NORMAL = 0.6745
LOG_LEVEL_VARIANCE = 0.6  # of the log of a mean of n absolute normal values, times n


@dataclass(frozen=True)
class Weights:
    """The weights of one series."""

    noise: np.ndarray
    """(cell,) each cell's noise level, relative to the typical cell's."""
    trust: np.ndarray
    """(time, cell): 1 for an ordinary observation, near 0 for a wild one, 0 for a gap."""


def weigh(values: np.ndarray, group_starts: np.ndarray) -> Weights:
    """Judge a (time, cell) series by its levels and by what its last frame does not predict."""
    present = np.isfinite(values)
    levels = np.where(present, values, 0.0)
    centre(levels[:, None], present.astype(float), group_starts)

    levels /= max(levels.max(), -levels.min()) or 1  # any unit then fits float32

    stepped = present.copy()
    stepped[1:] &= present[:-1]
    stepped[0] = False
    before = np.roll(levels, 1, axis=0) * stepped
    slope = divide(np.einsum("tn,tn->t", before, levels), np.einsum("tn,tn->t", before, before))
    surprises = levels - slope[:, None] * before
    del before

    noise = _noise_levels(_robust_size(surprises, stepped), stepped.sum(axis=0))
    size = np.maximum(
        _robust_size(surprises / noise, stepped), _robust_size(levels / noise, present)
    )
    # The fourth power makes a wilder point count for less, not merely for no more.
    trust = np.square(np.square(OUTLIER_SDS / np.maximum(size, OUTLIER_SDS)))
    return Weights(noise, trust * present)


def _robust_size(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Distance from each frame's median in robust standard deviations; 0 where absent."""
    middle = (np.arange(len(values)), present.sum(axis=1) // 2)
    size = np.where(present, values, np.nan).astype(np.float32)
    size -= np.sort(size, axis=1)[middle][:, None]
    np.abs(size, out=size)
    spread = np.sort(size, axis=1)[middle]
    size[~present] = 0
    # Where most cells share one value the median says nothing of the spread.
    spread = np.fmax(spread, 0.25 * divide(size.sum(axis=1), present.sum(axis=1)))
    return size * divide(np.float32(MEDIAN_OF_ABS_NORMAL), spread)[:, None]


def _noise_levels(size: np.ndarray, n_frames: np.ndarray) -> np.ndarray:
    """Each cell's mean surprise, shrunk towards the common one where few frames tell it."""
    level = divide(size.sum(axis=0), n_frames)
    for _ in range(2):
        level = divide(np.minimum(size, 3.5 * level.astype(np.float32)).sum(axis=0), n_frames)
    known = level > 0
    if known.sum() < 2:
        return np.ones(len(level))
    log_level = np.log(level[known] / np.median(level[known])).clip(-2.5, None)
    chance = LOG_LEVEL_VARIANCE / n_frames[known]
    between = max(log_level.var() - chance.mean(), 0.0)
    noise = np.ones(len(level))
    noise[known] = np.exp(log_level * between / (between + chance))
    return noise
