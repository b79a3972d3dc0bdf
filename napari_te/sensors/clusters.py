"""Sorting traces into a few shapes, by k-means that leaves their gaps out.

A trace loses its level and size over the times that it has. So each centre is treated alike, over
the same times, before the two are compared: or else the tracks that lack the same times would make
a cluster of their own.
"""

import numpy as np

from napari_te.model.gappy import mean_of

BINS = 40
"""Shapes are compared at this many times: more would cost time and add only noise."""
FLAT_IN_SDS = 2.0
"""A trace that moves less than this many noise SDs stays flat, and is not blown up to a shape."""
LEAST_COVER = 0.5
"""Of the times, and of the variation in the clusters' shapes. With less a track has no cluster."""
SETTLED = 0.01
"""Where shapes form a continuum, about this share of the cells goes on changing sides."""
MOST_FITTED, STARTS, ROUNDS = 1000, 5, 30
"""Cells, random starts, and rounds for each start. They bound the time, whatever the input."""
NEGLIGIBLE = 1e-9
"""As a square of shapes, whose size is at most 1."""


def shapes_of(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(cell, bin): the traces without their level and size."""
    starts = np.unique(np.linspace(0, values.shape[1], BINS, endpoint=False).astype(int))
    counts = np.add.reduceat(np.isfinite(values), starts, axis=1, dtype=float)
    sums = np.add.reduceat(np.nan_to_num(values), starts, axis=1)
    binned = sums / np.where(counts, counts, np.nan)
    binned -= mean_of(binned)[:, None]
    size = np.sqrt(mean_of(binned**2) + (FLAT_IN_SDS * np.nan_to_num(noise)) ** 2)
    return binned / np.where(size > 0, size, 1)[:, None]


def cluster_shapes(shapes: np.ndarray, fitted: np.ndarray, count: int) -> np.ndarray:
    """Each cell's cluster from 1 on, the earliest response first; NaN where too little is seen.

    The clusters are those of the rows `fitted`, in whose order chance is drawn.
    """
    shapes = shapes[:, np.isfinite(shapes[fitted]).any(axis=0)]
    known = np.isfinite(shapes)
    is_long = known.sum(axis=1) >= max(LEAST_COVER * shapes.shape[1], 1)
    fitted = fitted[is_long[fitted]]
    if not len(fitted):
        return np.full(len(shapes), np.nan)
    random = np.random.default_rng(0)
    fitted = random.permutation(fitted)[:MOST_FITTED]
    shapes, weights = np.nan_to_num(shapes), known.astype(float)
    fits = [_fit(shapes[fitted], weights[fitted], count, random) for _ in range(STARTS)]
    _, centres = min(fits, key=lambda fit: fit[0])
    seen = _Seen(weights, _earliest_first(centres))
    shows_enough = seen.squares.sum(axis=1) >= LEAST_COVER * np.square(centres).sum()
    return np.where(is_long & shows_enough, seen.distances(shapes).argmin(axis=1) + 1, np.nan)


class _Seen:
    """The centres at the times that each cell has. Its arrays are (cell, centre)."""

    def __init__(self, weights: np.ndarray, centres: np.ndarray) -> None:
        counts = np.maximum(weights.sum(axis=1, keepdims=True), 1)
        self.centres = centres
        self.level = weights @ centres.T / counts
        self.squares = (weights @ np.square(centres).T - counts * self.level**2).clip(0)
        # What a centre lacks of size 1 stands for the noise in `shapes_of`.
        noise = np.maximum(1 - np.square(centres).mean(axis=1), NEGLIGIBLE)
        self.size = np.sqrt(self.squares / counts + noise)

    def distances(self, shapes: np.ndarray) -> np.ndarray:
        """Squared. A shape sums to 0, so the centre's level drops out of their product."""
        own = np.einsum("ij,ij->i", shapes, shapes)[:, None]
        return own - 2 * shapes @ self.centres.T / self.size + self.squares / self.size**2


def _fit(
    shapes: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The misfit and the centres."""
    centres, nearest = _start(shapes, weights, count, random), np.full(len(shapes), -1)
    for _ in range(ROUNDS):
        seen = _Seen(weights, centres)
        distances = seen.distances(shapes)
        before, nearest = nearest, distances.argmin(axis=1)
        if np.mean(nearest != before) <= SETTLED:
            break
        members = nearest[:, None] == np.arange(len(centres))
        # Each member counts at the level and size that its centre has over the member's times.
        sums = (members * seen.size).T @ shapes + (members * seen.level).T @ weights
        centres = (sums / np.maximum(members.T @ weights, 1))[members.any(axis=0)]
        centres -= centres.mean(axis=1, keepdims=True)
    return float(distances.min(axis=1).sum()), centres


def _start(
    shapes: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Centres that are drawn as in k-means++."""
    centres = shapes[random.integers(len(shapes))][None]
    while len(centres) < count:
        far = _Seen(weights, centres).distances(shapes).min(axis=1).clip(0)
        if far.mean() < NEGLIGIBLE * shapes.shape[1]:  # there are fewer shapes than clusters
            break
        centres = np.vstack([centres, shapes[random.choice(len(far), p=far / far.sum())]])
    return centres


def _earliest_first(centres: np.ndarray) -> np.ndarray:
    """By the mean time of the part that lies above their level."""
    height = np.square(centres.clip(0))
    when = height @ np.arange(centres.shape[1]) / np.maximum(height.sum(axis=1), NEGLIGIBLE)
    return centres[np.argsort(when)]
