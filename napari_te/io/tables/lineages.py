"""Trackers give both daughters their mother's id. Each becomes a cell of its own, never a mean."""

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import Grid
from napari_te.io.tables.names import words
from napari_te.model.reading import GROUPINGS

DETOUR = 2
"""A spot continues a branch up to this many times farther away than its nearest one."""


def divides(draft: Draft, grid: Grid) -> bool:
    """Daughters share an id later on. Ids that are shared from the start belong to other fields."""
    is_tracked = any("track" in words(column.name) for column in draft.of("cell"))
    if not (is_tracked and draft.of("x") and draft.of("y") and grid.repeats):
        return False
    return bool(np.append(grid.advances[1:] == 0, False)[grid.advances < 0].mean() < 0.5)


def split_branches(draft: Draft) -> None:
    """Give each branch a name of its own, by following positions."""
    if not divides(draft, grid := draft.grid("cell", *GROUPINGS, "channel")):
        return
    places = np.column_stack([draft.of(axis)[0].numbers for axis in "yx"])
    names, tracks, slots = np.array(draft.label("cell"), object), grid.cells, grid.slots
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
    draft.labels["cell"] = pd.Categorical(names)
    draft.sheet.notes.append(f"{len(branched)} tracks branch: each daughter is a cell of its own.")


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
