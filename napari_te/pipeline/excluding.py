"""Acting on some cells: a gate becomes a setting, and cells picked by hand become edits."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit, Experiment
from napari_te.model.gates import Gate
from napari_te.model.long_form import KEYS
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.arranging import arranged_cells
from napari_te.sensors.gating import GROUP, apply_gates

Chosen = Gate | np.ndarray
"""A gate, or positions in the traces."""
PICKED = "picked"
"""The group of the cells that were picked by hand to be the only ones kept."""


def keeping_only(analysis: Analysis, experiment: Experiment, chosen: Chosen) -> Experiment:
    """The experiment with all other cells excluded."""
    if not isinstance(chosen, np.ndarray):
        return _with_gate(experiment, "keep", str(chosen))
    assert analysis.cells is not None
    earlier = np.setdiff1d(np.flatnonzero(analysis.cells[GROUP] == PICKED), chosen)
    experiment = _with_edits(experiment, cell_edits(analysis, earlier, "group"))
    experiment = grouping(analysis, experiment, chosen, PICKED)
    return _with_gate(experiment, "keep", f"{GROUP}={PICKED}")


def without(analysis: Analysis, experiment: Experiment, chosen: Chosen) -> Experiment:
    """The experiment with these cells excluded."""
    if isinstance(chosen, np.ndarray):
        return _with_edits(experiment, cell_edits(analysis, chosen, "exclude"))
    return _with_gate(experiment, "exclude", str(chosen))


def grouping(analysis: Analysis, experiment: Experiment, chosen: Chosen, name: str) -> Experiment:
    """The experiment with these cells in a group."""
    if set(name) & set(":;="):
        raise InputError("A group's name cannot hold : ; or =. Choose another.")
    if isinstance(chosen, np.ndarray):
        return _with_edits(experiment, cell_edits(analysis, chosen, "group", name))
    return _with_gate(experiment, "groups", f"{name}:{chosen}")


def cells_as_gated(analysis: Analysis, experiment: Experiment) -> pd.DataFrame | None:
    """The table of cells under the gates of `experiment`, if they can be applied right away."""
    edited, traces, features = map(analysis.output, ("exclude", "behaviour", "features"))
    if experiment.gates != analysis.experiment.gates and features is not None:
        with suppress(InputError):  # which the run that follows reports
            return apply_gates(traces, features, experiment.gates, edited.groups).cells
    return analysis.cells


def _with_gate(experiment: Experiment, setting: str, text: str) -> Experiment:
    return experiment.with_options({setting: (*getattr(experiment.gates, setting), text)})


def _with_edits(experiment: Experiment, edits: Sequence[Edit]) -> Experiment:
    return experiment.changed(edits=(*experiment.edits, *edits))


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
