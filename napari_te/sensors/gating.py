"""Applying gates to the table of cells."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.model.cell_table import find_feature, inside
from napari_te.model.gates import GATED, GATED_BY_RESPONSE, Gate
from napari_te.model.settings.workbench import GateSettings
from napari_te.model.traces import Traces
from napari_te.sensors.features import NAMING, Features

GROUP = "group"
NOT_PICKED = f"{GATED_BY_RESPONSE}: not picked by hand"
"""Whoever picks or groups cells by hand has seen their traces."""


@dataclass(frozen=True, eq=False)
class ByHand:
    """What edits say of each cell. Either is None if no edit says it of any."""

    groups: np.ndarray | None = None
    """Its group, or ""."""
    is_picked: np.ndarray | None = None


NOTHING_BY_HAND = ByHand()


@dataclass(frozen=True, eq=False)
class Gated:
    """Traces after the gates, and their table of cells, row for row."""

    traces: Traces
    cells: pd.DataFrame


def apply_gates(
    traces: Traces, features: Features, settings: GateSettings, by_hand: ByHand = NOTHING_BY_HAND
) -> Gated:
    """Name the groups, then exclude. A cell keeps the first reason that it is given."""
    cells = _with_groups(table_of_cells(traces, features.table), settings, by_hand)
    of_reporters = set(features.of_reporters)

    def picks_responses(gate: Gate) -> bool:
        return any(find_feature(name, cells.columns) in of_reporters for name in gate.features)

    if by_hand.groups is not None or any(picks_responses(g) for _, g in settings.group_gates):
        of_reporters.add(GROUP)
    gates = [(gate, "outside") for gate in settings.keep_gates]
    gates += [(gate, "inside") for gate in settings.exclude_gates]
    if not gates and by_hand.is_picked is None:
        return Gated(traces, cells)
    reasons = cells["excluded"].to_numpy(object, copy=True)
    # Those on a response come last, so that lifting them leaves the others in force.
    for gate, side in sorted(gates, key=lambda pair: picks_responses(pair[0])):
        is_out = (inside(gate, cells) == (side == "inside")) & (reasons == "")
        cause = GATED_BY_RESPONSE if picks_responses(gate) else GATED
        reasons[is_out] = f"{cause}: {side} {gate.describe()}"
    if by_hand.is_picked is not None:
        reasons[(reasons == "") & ~by_hand.is_picked] = NOT_PICKED
    gated = replace(traces, cells=traces.cells.assign(excluded=reasons))
    return Gated(gated, cells.assign(excluded=reasons))


def table_of_cells(traces: Traces, features: pd.DataFrame) -> pd.DataFrame:
    """As cells.csv, with the exclusions that the traces have, and with no groups yet."""
    names = traces.cells.assign(**{GROUP: ""})[list(NAMING)]
    return pd.concat([names, features], axis=1)


def _with_groups(cells: pd.DataFrame, settings: GateSettings, by_hand: ByHand) -> pd.DataFrame:
    for name, gate in settings.group_gates:
        cells = cells.assign(**{GROUP: cells[GROUP].mask(inside(gate, cells), name)})
    if by_hand.groups is not None:
        cells = cells.assign(**{GROUP: cells[GROUP].mask(by_hand.groups != "", by_hand.groups)})
    return cells
