"""Splitting touching objects: climb a landscape, then join hills that no real valley parts."""

import numpy as np

VALLEY_DEPTH = 0.14
"""As a share of the lower hill, for two pieces that together are `EVEN_PAIR` typical areas."""
EVEN_PAIR = 1.2


def split_at_valleys(height: np.ndarray, pixels: np.ndarray, typical_area: float) -> np.ndarray:
    """A positive label for each of `pixels`, the flat positions where `height` is positive.

    Two hills stay apart if the valley between them is deep enough. It must be deeper to cut an
    object of `typical_area` in two, or to cut off a tail, than to part two full-sized objects.
    """
    if not len(pixels):
        return pixels
    width = height.shape[1] + 2
    land = np.pad(height, 1).ravel()
    spots = pixels + 2 * (pixels // height.shape[1]) + width + 1
    basins, peaks = _climb(land, spots, width)
    first, second, passes = _passes(land, spots, basins, width)

    parent = list(range(len(peaks) + 1))
    tops = [0.0, *land[peaks].tolist()]
    sizes = (np.bincount(basins) / typical_area).tolist()
    for a, b, level in zip(first.tolist(), second.tolist(), passes.tolist(), strict=True):
        while parent[a] != a:
            a = parent[a]
        while parent[b] != b:
            b = parent[b]
        if a == b:
            continue
        if tops[a] < tops[b]:
            a, b = b, a
        pair = 4 * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
        needed = VALLEY_DEPTH * min(max((EVEN_PAIR / pair) ** 2, 0.5), 5)
        if tops[b] - level < needed * max(tops[b], 0.6 * tops[a]):
            parent[b] = a
            sizes[a] += sizes[b]
    return _follow(np.array(parent))[basins]


def _climb(land: np.ndarray, spots: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The number, from 1, of the peak that each spot climbs to, and the peaks' positions."""
    best = land[spots]
    way = np.zeros(len(spots), np.uint8)
    offsets = np.array([0, -width, -1, 1, width])
    for number, offset in enumerate(offsets[1:].tolist(), start=1):
        neighbour = land[spots + offset]
        # Ties go one way, so that a plateau drains into few peaks.
        higher = neighbour > best if offset < 0 else neighbour >= best
        np.maximum(way, higher * np.uint8(number), out=way)
        np.maximum(best, neighbour, out=best)
    position = np.empty(len(land), np.int32)
    position[spots] = np.arange(len(spots), dtype=np.int32)
    is_peak = way == 0
    uphill: np.ndarray = position[spots + offsets[way]]
    tops = _follow(uphill.astype(np.intp))
    return np.cumsum(is_peak)[tops], spots[is_peak]


def _follow(pointers: np.ndarray) -> np.ndarray:
    """Where each chain of pointers ends."""
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further[further]
    return pointers


def _passes(
    land: np.ndarray, spots: np.ndarray, basins: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of neighbouring basins and the highest pass between them, highest first."""
    image = np.zeros(len(land), np.int32)
    image[spots] = basins
    n_basins = int(basins.max()) + 1
    pairs: list[np.ndarray] = []
    levels: list[np.ndarray] = []
    for offset in (1, width):
        beside = image[spots + offset]
        edge = np.flatnonzero((beside != basins) & (beside > 0))
        here, there, at = basins[edge], beside[edge].astype(np.int64), spots[edge]
        low, high = np.minimum(here, there), np.maximum(here, there)
        pairs.append(low * n_basins + high)
        heights, across = land[at], land[at + offset]
        levels.append(np.minimum(heights, across))
    pair, level = np.concatenate(pairs), np.concatenate(levels)
    order = np.argsort(level, kind="stable")[::-1]
    highest = order[np.sort(np.unique(pair[order], return_index=True)[1])]
    return (*np.divmod(pair[highest], n_basins), level[highest])
