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
    land = np.append(height.ravel()[pixels], np.zeros(1, height.dtype))
    neighbours = _neighbours(pixels, height.shape)
    basins, peaks = _climb(land, neighbours)
    first, second, passes = _passes(land, basins, neighbours[2:])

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


def _neighbours(pixels: np.ndarray, shape: tuple[int, ...]) -> list[np.ndarray]:
    """The places in `pixels` of those above, left, right and below; one past the end for none."""
    count, width = len(pixels), shape[1]
    own = np.arange(count)
    joined = (np.diff(pixels) == 1) & (pixels[1:] % width > 0)
    left = np.where(np.append(False, joined), own - 1, count)
    right = np.where(np.append(joined, False), own + 1, count)
    places = np.full((shape[0] + 2) * width, count, np.int32)
    places[pixels + width] = own
    above, below = (places[pixels + rows * width].astype(np.intp) for rows in (0, 2))
    return [above, left, right, below]


def _climb(land: np.ndarray, neighbours: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The number, from 1, of the peak that each pixel climbs to, and which pixels the peaks are."""
    best = land[:-1].copy()
    uphill = own = np.arange(len(best))
    for way, neighbour in enumerate(neighbours):
        level = land[neighbour]
        # Ties go one way, so that a plateau drains into few peaks.
        uphill = np.where(level > best if way < 2 else level >= best, neighbour, uphill)
        np.maximum(best, level, out=best)
    peaks = np.flatnonzero(uphill == own)
    numbers = np.empty(len(own), np.intp)
    numbers[peaks] = np.arange(1, len(peaks) + 1)
    return numbers[_follow(uphill)], peaks


def _follow(pointers: np.ndarray) -> np.ndarray:
    """Where each chain of pointers ends."""
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further[further]
    return pointers


def _passes(
    land: np.ndarray, basins: np.ndarray, neighbours: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of neighbouring basins and the highest pass between them, highest first."""
    n_basins, with_none = int(basins.max()) + 1, np.append(basins, 0)
    pairs: list[np.ndarray] = []
    levels: list[np.ndarray] = []
    for neighbour in neighbours:
        beside = with_none[neighbour]
        edge = np.flatnonzero((beside != basins) & (beside > 0))
        here, there = basins[edge], beside[edge]
        pairs.append(np.minimum(here, there) * n_basins + np.maximum(here, there))
        levels.append(np.minimum(land[edge], land[neighbour[edge]]))
    pair, level = np.concatenate(pairs), np.concatenate(levels)
    order = np.argsort(level, kind="stable")[::-1]
    highest = order[np.sort(np.unique(pair[order], return_index=True)[1])]
    return (*np.divmod(pair[highest], n_basins), level[highest])
