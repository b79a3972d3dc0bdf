"""A control from the user's own data: partners that respond alike, and cannot be linked."""

from dataclasses import replace

import numpy as np

from napari_te.entropy.least_squares import divide
from napari_te.model.traces import Traces

SWAP_STREAM = 3
"""Of the seed's random numbers. The bootstraps have 0 to 2."""


def swap_partners(traces: Traces, seed: int = 0) -> Traces:
    """Give each cell the other reporters of cells of its field whose first responds about as much.

    The cells are ranked by that response and dealt among their neighbours, so that no two
    reporters stay in one cell. A field of fewer cells than reporters borrows from the next.
    """
    random, n_reporters = np.random.default_rng([seed, SWAP_STREAM]), len(traces.reporters)
    order = traces.kept_order()
    values = np.full(traces.values.shape, np.nan)
    cells = traces.cells.iloc[order]
    for own in cells.groupby("condition", sort=False).indices.values():
        rows = order[own]
        field = cells.iloc[own].groupby(["replicate", "field"]).ngroup().to_numpy()
        field = np.where(np.bincount(field)[field] < 2 * n_reporters, -1, field)
        ranked = rows[np.lexsort((_response_sizes(traces.values[0, rows]), field))]
        for group in np.array_split(ranked, max(len(ranked) // (n_reporters + 1), 1)):
            if len(group) >= n_reporters:
                ring = random.permutation(group)
                for at in range(n_reporters):
                    values[at, ring] = traces.values[at, np.roll(ring, at)]
    return replace(traces, values=values)


def _response_sizes(values: np.ndarray) -> np.ndarray:
    """(cell,): the slope of each cell's trace on the mean one."""
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    mean = divide(values.sum(axis=0), present.sum(axis=0)) * present
    mean -= divide(mean.sum(axis=1), present.sum(axis=1))[:, None] * present
    return divide(np.vecdot(values, mean), np.vecdot(mean, mean))
