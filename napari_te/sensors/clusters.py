"""Sorting traces into a few shapes, by k-means that leaves their gaps out."""

import numpy as np

from napari_te.model.gappy import mean_of

BINS = 40
"""Shapes are compared at this many times: more would cost time and add only noise."""
FLAT_IN_SDS = 2.0
"""A trace that moves less than this many noise SDs stays flat, and is not blown up to a shape."""
LEAST_COVER = 0.5
"""Of the times. A shorter track has no shape to compare."""
SETTLED = 0.01
"""Where shapes form a continuum, about this share of the cells goes on changing sides."""
MOST_FITTED, STARTS, ROUNDS = 1000, 5, 30


def shapes_of(values: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """(cell, bin): the traces without their level and size."""
    starts = np.unique(np.linspace(0, values.shape[1], BINS, endpoint=False).astype(int))
    counts = np.add.reduceat(np.isfinite(values), starts, axis=1, dtype=float)
    binned = np.add.reduceat(np.nan_to_num(values), starts, axis=1) / np.where(
        counts, counts, np.nan
    )
    binned -= mean_of(binned)[:, None]
    size = np.sqrt(mean_of(binned**2) + (FLAT_IN_SDS * np.nan_to_num(noise)) ** 2)
    return binned / np.where(size > 0, size, 1)[:, None]


def cluster_shapes(shapes: np.ndarray, fitted: np.ndarray, count: int) -> np.ndarray:
    """Each cell's cluster from 1 on, the earliest response first; NaN for a short track.

    The clusters are those of the rows `fitted`, in whose order chance is drawn.
    """
    known = np.isfinite(shapes)
    is_long = known.sum(axis=1) >= max(LEAST_COVER * known[fitted].any(axis=0).sum(), 1)
    fitted = fitted[is_long[fitted]]
    if not len(fitted):
        return np.full(len(shapes), np.nan)
    random = np.random.default_rng(0)
    fitted = random.permutation(fitted)[:MOST_FITTED]
    shapes, weights = np.nan_to_num(shapes), known.astype(float)
    fits = [_fit(shapes[fitted], weights[fitted], count, random) for _ in range(STARTS)]
    centres = min(fits, key=lambda fit: fit[0])[1]
    height = np.square(centres.clip(0))
    when = height @ np.arange(centres.shape[1]) / np.maximum(height.sum(axis=1), 1e-30)
    nearest = _distances(shapes, weights, centres[np.argsort(when)]).argmin(axis=1)
    return np.where(is_long, nearest + 1, np.nan)


def _fit(
    shapes: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The misfit and the centres, from a start that is drawn as in k-means++."""
    centres = shapes[random.integers(len(shapes))][None]
    while len(centres) < count:
        far = _distances(shapes, weights, centres).min(axis=1).clip(0)
        if far.sum() < 1e-9:  # there are fewer shapes than clusters
            break
        centres = np.vstack([centres, shapes[random.choice(len(far), p=far / far.sum())]])
    nearest = np.full(len(shapes), -1)
    for _ in range(ROUNDS):
        distances, before = _distances(shapes, weights, centres), nearest
        if np.mean((nearest := distances.argmin(axis=1)) != before) <= SETTLED:
            break
        members = np.equal.outer(np.unique(nearest), nearest).astype(float)
        centres = members @ shapes / np.maximum(members @ weights, 1)
    return float(distances.min(axis=1).sum()), centres


def _distances(shapes: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(cell, centre): squared, over the times that the cell has."""
    own = np.square(shapes).sum(axis=1, keepdims=True)
    return own - 2 * shapes @ centres.T + weights @ np.square(centres).T
