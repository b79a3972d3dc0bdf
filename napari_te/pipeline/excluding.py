"""Acting on some cells: a gate becomes a setting, and cells picked by hand become edits."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit, Experiment, picks_among
from napari_te.model.gates import Gate
from napari_te.model.long_form import KEYS
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.arranging import arranged_cells
from napari_te.sensors.gating import apply_gates

Chosen = Gate | np.ndarray
"""A gate, or positions in the traces."""


def keeping_only(analysis: Analysis, experiment: Experiment, chosen: Chosen) -> Experiment:
    """The experiment with all other cells excluded."""
    if not isinstance(chosen, np.ndarray):
        return _with_gate(experiment, "keep", str(chosen))
    return unpicked(experiment).with_edits(cell_edits(analysis, chosen, "pick"))


def unpicked(experiment: Experiment) -> Experiment:
    """The experiment without its restriction to the cells that were picked by hand."""
    picks = picks_among(experiment.edits)
    return experiment.with_edits(pick.changed(action="unpick") for pick in picks)


def without(analysis: Analysis, experiment: Experiment, chosen: Chosen) -> Experiment:
    """The experiment with these cells excluded."""
    if isinstance(chosen, np.ndarray):
        return experiment.with_edits(cell_edits(analysis, chosen, "exclude"))
    return _with_gate(experiment, "exclude", str(chosen))


def grouping(analysis: Analysis, experiment: Experiment, chosen: Chosen, name: str) -> Experiment:
    """The experiment with these cells in a group."""
    if set(name) & set(":;="):
        raise InputError("A group's name cannot hold : ; or =. Choose another.")
    if isinstance(chosen, np.ndarray):
        return experiment.with_edits(cell_edits(analysis, chosen, "group", name))
    return _with_gate(experiment, "groups", f"{name}:{chosen}")


def cells_as_gated(analysis: Analysis, experiment: Experiment) -> pd.DataFrame | None:
    """The table of cells under the gates of `experiment`, if they can be applied right away."""
    edited, traces, features = map(analysis.output, ("exclude", "behaviour", "features"))
    if experiment.gates != analysis.experiment.gates and features is not None:
        with suppress(InputError):  # which the run that follows reports
            return apply_gates(traces, features, experiment.gates, edited.by_hand).cells
    return analysis.cells


def _with_gate(experiment: Experiment, setting: str, text: str) -> Experiment:
    return experiment.with_options({setting: (*getattr(experiment.gates, setting), text)})


def cell_edits(
    analysis: Analysis,
    rows: Sequence[int] | np.ndarray,
    action: Literal["exclude", "restore", "group", "pick"],
    group: str = "",
) -> list[Edit]:
    """They name each cell as its input does, so they hold when conditions get other names."""
    assert analysis.traces is not None
    # The cells keep their rows through the stages, but a saved folder has them sorted.
    edited = analysis.output("exclude")
    cells = (_as_given(analysis) if edited is None else edited.traces.cells).iloc[rows][list(KEYS)]
    fields = set(cells["field"].unique())
    bases = {one.name: one.outlines.basis for one in analysis.tracked if one.name in fields}
    return [
        Edit(action=action, group=group, basis=bases.get(cell["field"], ""), **cell)
        for cell in cells.to_dict("records")
    ]


def _as_given(analysis: Analysis) -> pd.DataFrame:
    """The cells of a reopened analysis, as they were named before the plate and the new names."""
    assert analysis.traces is not None
    cells = analysis.traces.cells[list(KEYS)]
    layout, extracted = analysis.experiment.layout, analysis.output("extract")
    if not (analysis.of_tables and extracted is not None and (layout.plate or layout.rename)):
        return cells
    given = extracted.traces.cells[list(KEYS)]
    arranged = pd.MultiIndex.from_frame(arranged_cells(given, layout))
    return given.iloc[arranged.get_indexer(pd.MultiIndex.from_frame(cells))]
