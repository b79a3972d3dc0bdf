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
"""A track needs this share of the times, and of the centres' variation that the usual one spans."""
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
    is_long = np.isfinite(shapes).sum(axis=1) >= max(LEAST_COVER * shapes.shape[1], 1)
    fitted = fitted[is_long[fitted]]
    if not len(fitted):
        return np.full(len(shapes), np.nan)
    random = np.random.default_rng(0)
    fitted = random.permutation(fitted)[:MOST_FITTED]
    some = _Tracks(shapes[fitted])
    _, centres = min((_fit(some, count, random) for _ in range(STARTS)), key=lambda fit: fit[0])
    match = _Match(_Tracks(shapes), _earliest_first(centres))
    variation = match.squares.sum(axis=0)
    shows_enough = variation >= LEAST_COVER * np.median(variation[fitted])
    return np.where(is_long & shows_enough, match.distances.argmin(axis=0) + 1, np.nan)


class _Tracks:
    """Shapes with 0 in their gaps, and what every comparison needs of them."""

    def __init__(self, shapes: np.ndarray) -> None:
        self.shapes, self.known = np.nan_to_num(shapes), np.isfinite(shapes).astype(float)
        self.counts = np.maximum(self.known.sum(axis=1), 1)
        self.squares = np.square(self.shapes).sum(axis=1)


class _Match:
    """Each centre at the times that each track has. The arrays are (centre, track)."""

    def __init__(self, tracks: _Tracks, centres: np.ndarray) -> None:
        self.level = centres @ tracks.known.T / tracks.counts
        self.squares = np.maximum(centres**2 @ tracks.known.T - tracks.counts * self.level**2, 0)
        # What a centre lacks of size 1 stands for the noise in `shapes_of`.
        noise = np.maximum(1 - np.mean(centres**2, axis=1, keepdims=True), NEGLIGIBLE)
        self.size = np.sqrt(self.squares / tracks.counts + noise)
        # A shape sums to 0, so the centre's level drops out of their product.
        products = centres @ tracks.shapes.T / self.size
        self.distances = tracks.squares - 2 * products + self.squares / self.size**2


def _fit(tracks: _Tracks, count: int, random: np.random.Generator) -> tuple[float, np.ndarray]:
    """The misfit and the centres."""
    centres, nearest = _start(tracks, count, random), np.full(len(tracks.shapes), -1)
    for _ in range(ROUNDS):
        match = _Match(tracks, centres)
        before, nearest = nearest, match.distances.argmin(axis=0)
        if np.mean(nearest != before) <= SETTLED:
            break
        members = np.arange(len(centres))[:, None] == nearest
        # Each member counts at the level and size that its centre has over the member's times.
        sums = (members * match.size) @ tracks.shapes + (members * match.level) @ tracks.known
        centres = (sums / np.maximum(members @ tracks.known, 1))[members.any(axis=1)]
        centres -= centres.mean(axis=1, keepdims=True)
    return float(match.distances.min(axis=0).sum()), centres


def _start(tracks: _Tracks, count: int, random: np.random.Generator) -> np.ndarray:
    """Centres that are drawn as in k-means++."""
    shapes = tracks.shapes
    centres = shapes[random.integers(len(shapes))][None]
    while len(centres) < count:
        far = _Match(tracks, centres).distances.min(axis=0).clip(0)
        if far.mean() < NEGLIGIBLE * shapes.shape[1]:  # there are fewer shapes than clusters
            break
        centres = np.vstack([centres, shapes[random.choice(len(far), p=far / far.sum())]])
    return centres


def _earliest_first(centres: np.ndarray) -> np.ndarray:
    """By the mean time of the part that lies above their level."""
    height = np.square(centres.clip(0))
    when = height @ np.arange(centres.shape[1]) / np.maximum(height.sum(axis=1), NEGLIGIBLE)
    return centres[np.argsort(when)]
