"""Edits for the cells in some rows of an analysis's traces."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from napari_te.model.experiment import Edit
from napari_te.model.long_form import KEYS
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.arranging import arranged_cells


def cell_edits(
    analysis: Analysis,
    rows: Sequence[int] | np.ndarray,
    action: Literal["exclude", "restore", "group"],
    group: str = "",
) -> list[Edit]:
    """They name each cell as its input does, so they hold when conditions get other names."""
    assert analysis.traces is not None
    cells = analysis.traces.cells.iloc[rows][list(KEYS)]
    layout, extracted = analysis.experiment.layout, analysis.output("extract")
    if analysis.of_tables and extracted is not None and (layout.plate or layout.rename):
        given = extracted.traces.cells[list(KEYS)]
        names = pd.MultiIndex.from_frame(arranged_cells(given, layout))
        cells = given.iloc[names.get_indexer(pd.MultiIndex.from_frame(cells))]
    bases = {
        tracked.name: tracked.outlines.basis
        for tracked in analysis.tracked
        if tracked.name in set(cells["field"].unique())
    }
    return [
        Edit(action=action, group=group, basis=bases.get(cell["field"], ""), **cell)
        for cell in cells.to_dict("records")
    ]
