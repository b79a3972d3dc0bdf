"""Splitting touching objects: climb a landscape, then join hills that no real valley parts.

scikit-image's watershed alone takes longer than all the rest of finding a frame's nuclei.
"""

import numpy as np

VALLEY_DEPTH = 0.14
"""As a share of the lower hill, for two pieces that together are `EVEN_PAIR` typical areas."""
EVEN_PAIR = 1.2
EASIEST, HARDEST = 0.5, 5
"""The pieces' sizes change the depth that is needed by at most these factors."""
LOWEST_HILL = 0.6
"""A hill counts as this share of its neighbour at least, or any bump on a tail would stand out."""


def split_at_valleys(height: np.ndarray, pixels: np.ndarray, typical_area: float) -> np.ndarray:
    """A label for each of `pixels`: the flat positions, off the edge, where `height` is positive.

    Two hills stay apart if the valley between them is deep enough. It must be deeper to cut an
    object of `typical_area` in two, or to cut off a tail, than to part two full-sized objects.
    """
    land, width = height.ravel(), height.shape[1]
    basins, peaks = _climb(land, pixels, width)
    first, second, passes = _passes(land, pixels, width, basins)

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
        needed = VALLEY_DEPTH * min(max((EVEN_PAIR / pair) ** 2, EASIEST), HARDEST)
        if tops[b] - level < needed * max(tops[b], LOWEST_HILL * tops[a]):
            parent[b] = a
            sizes[a] += sizes[b]
    return _follow(np.array(parent, np.int32)).take(basins)


def _climb(land: np.ndarray, places: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The number, from 1, of the peak that each place climbs to, and the places of the peaks."""
    steps, above = np.array([0, -width, -1, 1, width]), places - width
    best, way = land.take(places), np.zeros(len(places), np.uint8)
    for number, step in enumerate(steps[1:].tolist(), start=1):
        level = land[width + step :].take(above)
        # Ties go one way, so that a plateau drains into few peaks.
        is_better = level > best if step < 0 else level >= best
        np.maximum(way, is_better * np.uint8(number), out=way)
        np.maximum(best, level, out=best)
    index = np.empty(len(land), np.int32)
    index[places] = np.arange(len(places), dtype=np.int32)
    ends = _follow(index.take(places + steps.take(way)).astype(np.intp))
    peaks, numbers = np.flatnonzero(way == 0), np.empty(len(places), np.int32)
    numbers[peaks] = np.arange(1, len(peaks) + 1)
    return numbers.take(ends), places[peaks]


def _follow(pointers: np.ndarray) -> np.ndarray:
    """Where each chain of pointers ends."""
    while not np.array_equal(further := pointers.take(pointers), pointers):
        pointers = further.take(further)
    return pointers


def _passes(
    land: np.ndarray, places: np.ndarray, width: int, basins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pair of neighbouring basins and the highest pass between them, highest first."""
    n_basins, basin_map = int(basins.max()) + 1, np.zeros(len(land), basins.dtype)
    basin_map[places] = basins
    pairs: list[np.ndarray] = []
    levels: list[np.ndarray] = []
    for step in (1, width):
        beside = basin_map[step:].take(places)
        edge = np.flatnonzero((beside != basins) & (beside > 0))
        here, there = basins[edge].astype(int), beside[edge]
        pairs.append(np.minimum(here, there) * n_basins + np.maximum(here, there))
        levels.append(np.minimum(land[places[edge]], land[places[edge] + step]))
    pair, which = np.unique(np.concatenate(pairs), return_inverse=True)
    highest = np.zeros(len(pair), land.dtype)
    np.maximum.at(highest, which, np.concatenate(levels))
    order = np.argsort(-highest, kind="stable")
    return (*np.divmod(pair[order], n_basins), highest[order])
