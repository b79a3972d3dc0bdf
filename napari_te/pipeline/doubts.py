"""The cells that deserve a look. Only outlines count: choosing by response could create links."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_te.pipeline.analysis import Analysis
from napari_te.sensors.quality import DOUBTFUL

GAPS = {"merge": "it merges with a neighbour", "area jump": "its area jumps"}
ODD_SIZE = 2.5
"""Times the usual area, or as much smaller. A cell about to divide reaches twice."""


@dataclass(frozen=True)
class Doubt:
    """About the cell in one row of the traces."""

    row: int
    why: str
    frame: int | None = None
    """Where it shows."""


def find_doubts(analysis: Analysis) -> list[Doubt]:
    """In the order of the rows, without the cells that were kept or excluded by hand."""
    if (traces := analysis.traces) is None or analysis.of_tables:
        return []
    cells, kept = traces.cells, traces.is_kept
    gaps, measures = traces.sparse("gaps"), traces.sparse("measures")
    doubts = {}
    areas = pd.Series(measures.columns["area"]).groupby(measures.cells).median()
    areas = areas.reindex(range(len(cells))).where(kept)
    sizes = (areas / areas.groupby(cells["field"].to_numpy()).transform("median")).to_numpy()
    for row in np.flatnonzero((sizes > ODD_SIZE) | (sizes < 1 / ODD_SIZE)).tolist():
        doubts[row] = Doubt(row, f"it has {sizes[row]:.1f} times the usual area")
    frames = measures["frame"]
    for reason in (reason for reason in GAPS if reason in gaps):
        at = np.flatnonzero(gaps.columns[reason] & kept[gaps.cells])
        for first in at[np.unique(gaps.cells[at], return_index=True)[1]]:
            row = int(gaps.cells[first])
            frame = int(frames[row, gaps.slots[first]])
            doubts[row] = Doubt(row, f"{GAPS[reason]} in frame {frame}", frame)
    for row in np.flatnonzero(cells["excluded"] == DOUBTFUL).tolist():
        doubts[row] = Doubt(row, "the net was not sure that it is a cell")
    decided = {
        (edit.field, edit.cell)
        for edit in analysis.experiment.edits
        if edit.action in ("exclude", "restore")
    }
    names = list(zip(cells["field"], cells["cell"], strict=True))
    return [doubts[row] for row in sorted(doubts) if names[row] not in decided]
