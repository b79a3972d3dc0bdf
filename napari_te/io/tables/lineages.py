"""Trackers give both daughters their mother's id. Each becomes a cell of its own, never a mean."""

import numpy as np

from napari_te.io.tables.evidence import Grid

DETOUR = 2
"""A spot continues a branch up to this many times farther away than its nearest one."""


def has_branches(grid: Grid) -> bool:
    """Daughters share an id later on. Ids that are shared from the start belong to other fields."""
    twice = grid.advances == 0
    return bool(twice.any() and np.append(twice[1:], False)[grid.is_first].mean() < 0.5)


def split_branches(grid: Grid, names: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's new cell name, by following positions; and the number of tracks that branched."""
    names, tracks, slots = names.copy(), grid.cells, grid.slots
    branched = np.unique(tracks[grid.order[grid.advances == 0]])
    rows = grid.order[np.isin(tracks[grid.order], branched)]
    rows = rows[np.lexsort((places[rows, 1], places[rows, 0], slots[rows], tracks[rows]))]
    for track in np.split(rows, np.flatnonzero(np.diff(tracks[rows])) + 1):
        root, born = names[track[0]], 0
        tips = track[:0]  # the latest row of each branch, also of one that misses this frame
        for now in np.split(track, np.flatnonzero(np.diff(slots[track])) + 1):
            distances = np.linalg.norm(places[now, None] - places[tips], axis=2)
            # A branch that has long ended must not capture a cell that passes by.
            sources = _sources(
                np.nan_to_num(distances, nan=1e9) * (slots[now[0]] - slots[tips]) ** 0.5
            )
            for row, source in zip(now, sources, strict=True):
                if source >= 0 and np.count_nonzero(sources == source) == 1:
                    names[row] = names[tips[source]]
                elif len(tips) or len(now) > 1:
                    born += 1
                    names[row] = f"{root}.{born}"
            tips = np.append(np.delete(tips, sources[sources >= 0]), now)
    return names, len(branched)


def _sources(costs: np.ndarray) -> np.ndarray:
    """For each spot, the branch that it comes from. Two from one branch are a division."""
    if costs.shape[1] < 2:
        return np.full(len(costs), costs.shape[1] - 1)
    sources = costs.argmin(axis=1)
    if len({*sources}) < len(sources):
        from scipy.optimize import linear_sum_assignment

        is_near = costs <= DETOUR * costs.min(axis=1, keepdims=True)
        spots, branches = linear_sum_assignment(np.where(is_near, costs, costs.sum() + 1))
        is_kept = is_near[spots, branches]
        sources[spots[is_kept]] = branches[is_kept]
    return sources
