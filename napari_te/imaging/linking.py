"""Matching the cells of one frame to the tracks so far.

scipy is imported where it is used: it takes a fifth of a second, and tables do not need it.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.spatial import KDTree

CANDIDATES = 5
UNLINKED_COST = 16.0
MIN_CELLS_FOR_DRIFT, ENOUGH_FOR_DRIFT = 4, 200
SUSPECT_MOVE, BALLOT = 0.2, 0.7
"""In diameters: a typical move that may be a jump of the stage, and the bins that vote on it."""


@dataclass(frozen=True)
class Links:
    """Candidate links, as parallel arrays. Costs are log odds."""

    tracks: np.ndarray
    cells: np.ndarray
    costs: np.ndarray


def search_tree(points: np.ndarray) -> "KDTree":
    """For a few searches, which do not repay a balanced tree."""
    from scipy.spatial import KDTree

    return KDTree(points, balanced_tree=False, compact_nodes=False)


def estimate_step(before: np.ndarray, now: np.ndarray, diameter: float) -> tuple[np.ndarray, float]:
    """The (y, x) shift that most centres share, and the typical move beside it."""
    tree = search_tree(now)

    def refine(shift: np.ndarray) -> tuple[np.ndarray, float]:
        for _ in range(2 if len(before) >= MIN_CELLS_FOR_DRIFT else 0):
            shift = np.median(now[tree.query(before + shift)[1]] - before, axis=0)
        return shift, float(np.median(tree.query(before + shift)[0]))

    before = before[:: len(before) // ENOUGH_FOR_DRIFT + 1]
    shift, move = refine(np.zeros(2))
    if move > SUSPECT_MOVE * diameter and len(before) >= MIN_CELLS_FOR_DRIFT:
        # The stage may have jumped past the nearest neighbours: let all pairs vote.
        steps = (now[None] - before[:, None]).reshape(-1, 2)
        votes = np.rint(steps / (BALLOT * diameter)) @ np.array([1, 1j])
        bins, counts = np.unique(votes, return_counts=True)
        for winner in bins[np.argsort(-counts, kind="stable")[:3]]:
            jump, jump_move = refine(steps[votes == winner].mean(axis=0))
            if jump_move < 0.5 * move:
                return jump, jump_move
    return shift, move


def nearby_pairs(
    tracks: np.ndarray, cells: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The track, the cell and their distance, for the nearest cells within each track's reach."""
    distances, nearest = search_tree(cells).query(
        tracks, CANDIDATES, distance_upper_bound=reach.max()
    )
    rows, ranks = np.nonzero(distances <= reach[:, None])
    return rows, nearest[rows, ranks], distances[rows, ranks]


def assign(links: Links, n_tracks: int, n_cells: int) -> np.ndarray:
    """Each track's cell in the cheapest assignment, or -1."""
    from scipy.sparse import coo_array, csr_array
    from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

    # Each track has a cell of its own that stands for no link.
    tracks = np.concatenate([links.tracks, np.arange(n_tracks)])
    cells = np.concatenate([links.cells, n_cells + np.arange(n_tracks)])
    costs = np.concatenate([links.costs, np.full(n_tracks, UNLINKED_COST)])
    order = np.lexsort((costs, tracks))
    chosen = cells[order[np.searchsorted(tracks[order], np.arange(n_tracks))]]  # its cheapest
    if (has_rival := np.bincount(chosen)[chosen] > 1).any():
        # The solver's time is quadratic, so it gets only the tracks that links connect to rivals.
        size = 2 * n_tracks + n_cells
        graph = coo_array((np.ones(len(tracks)), (tracks, n_tracks + cells)), shape=(size, size))
        crowds = connected_components(graph, directed=False)[1]
        own = np.isin(crowds[tracks], crowds[:n_tracks][has_rival])
        rivals, rows = np.unique(tracks[own], return_inverse=True)
        wanted, columns = np.unique(cells[own], return_inverse=True)
        positive = costs[own] - costs.min() + 1  # to the solver, 0 is no link
        matrix = csr_array((positive, np.array([rows, columns], np.int32)))
        chosen[rivals] = wanted[min_weight_full_bipartite_matching(matrix)[1]]
    return np.where(chosen < n_cells, chosen, -1)


def doubtful(links: Links, chosen: np.ndarray, n_cells: int, doubt: float) -> np.ndarray:
    """The tracks that one swap, or one rival, would serve for less than `doubt` more."""
    taken = chosen[links.tracks] == links.cells
    cost_of = np.full(len(chosen), UNLINKED_COST)
    cost_of[links.tracks[taken]] = links.costs[taken]
    holder = np.full(n_cells, -1)
    holder[links.cells[taken]] = links.tracks[taken]

    track, cell, cost = links.tracks[~taken], links.cells[~taken], links.costs[~taken]
    displaced = holder[cell]
    known = dict(zip(zip(track.tolist(), cell.tolist(), strict=True), cost.tolist(), strict=True))
    swaps = zip(displaced.tolist(), chosen[track].tolist(), strict=True)
    fallback = np.array([known.get(swap, UNLINKED_COST) for swap in swaps])
    extra = cost - cost_of[track] + np.where(displaced >= 0, fallback - cost_of[displaced], 0)
    close = extra < doubt
    involved = np.concatenate([track[close], displaced[close]])
    return np.unique(involved[involved >= 0])
