"""Applying gates to the table of cells."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.model.cell_table import find_feature, inside
from napari_te.model.gates import GATED, GATED_BY_RESPONSE, Gate, parse_gate, parse_group
from napari_te.model.settings.workbench import GateSettings
from napari_te.model.traces import Traces
from napari_te.sensors.features import NAMING, Features

GROUP = "group"


@dataclass(frozen=True, eq=False)
class Gated:
    """Traces after the gates, and their table of cells, row for row."""

    traces: Traces
    cells: pd.DataFrame


def apply_gates(
    traces: Traces, features: Features, settings: GateSettings, by_hand: np.ndarray | None = None
) -> Gated:
    """Name the groups, then exclude. `by_hand` has a group's name, or "", for each cell."""
    cells = table_of_cells(traces, features, settings, by_hand)
    of_reporters = set(features.of_reporters)

    def picks_responses(gate: Gate) -> bool:
        return any(find_feature(name, cells.columns) in of_reporters for name in gate.features)

    # Whoever picks cells by hand has seen their traces.
    if by_hand is not None or any(picks_responses(parse_group(g)[1]) for g in settings.groups):
        of_reporters.add(GROUP)
    gates = [(parse_gate(text), "outside") for text in settings.keep]
    gates += [(parse_gate(text), "inside") for text in settings.exclude]
    if not gates:
        return Gated(traces, cells)
    reasons = cells["excluded"].to_numpy(object, copy=True)
    # Those on a response come last, so that lifting them leaves the others in force.
    for gate, side in sorted(gates, key=lambda pair: picks_responses(pair[0])):
        is_out = (inside(gate, cells) == (side == "inside")) & (reasons == "")
        cause = GATED_BY_RESPONSE if picks_responses(gate) else GATED
        reasons[is_out] = f"{cause}: {side} {gate.describe()}"
    gated = replace(traces, cells=traces.cells.assign(excluded=reasons))
    return Gated(gated, cells.assign(excluded=reasons))


def table_of_cells(
    traces: Traces, features: Features, settings: GateSettings, by_hand: np.ndarray | None = None
) -> pd.DataFrame:
    """As cells.csv, with the groups, and with the exclusions that the traces have."""
    names = traces.cells.assign(**{GROUP: ""})[list(NAMING)]
    cells = pd.concat([names, features.table], axis=1)
    for name, gate in map(parse_group, settings.groups):
        cells.loc[inside(gate, cells), GROUP] = name
    if by_hand is not None:
        cells[GROUP] = np.where(by_hand == "", cells[GROUP], by_hand)
    return cells
