"""What the cells do, as traces beside those of the sensors: their speed, area and shape."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.settings.reporters import SPEED, Reporter
from napari_te.model.sparse import check_size
from napari_te.model.traces import Traces

CELLS_FOR_DRIFT = 10
"""The stage's drift is what the cells' steps have in common. Among fewer it is their own motion."""


def with_behaviour(traces: Traces, reporters: Sequence[Reporter] = ()) -> Traces:
    """With the speed among the measures, and with those `reporters` that are measures."""
    is_good = _is_good(traces)
    return _with_reporters(_with_speed(traces, is_good), reporters, is_good)


def _with_speed(traces: Traces, is_good: np.ndarray) -> Traces:
    """With the length of each cell's step from the frame before, where positions are known."""
    measures = traces.sparse("measures")
    if SPEED in measures or not ("y" in measures and "x" in measures):
        return traces
    cells, slots, columns = measures.cells, measures.slots, measures.columns
    steps = np.diff([columns["y"], columns["x"]], prepend=np.nan)
    if "drift y" in measures and "drift x" in measures:
        fields = pd.factorize(traces.cells["field"])[0][cells]
        frames = fields * len(traces.times) + slots
        is_crowd = np.bincount(frames)[frames] >= CELLS_FOR_DRIFT
        steps -= is_crowd * np.diff([columns["drift y"], columns["drift x"]], prepend=np.nan)
    is_good = is_good[cells, slots]
    follows = (np.diff(cells, prepend=-1) == 0) & (np.diff(slots, prepend=0) == 1)
    speed = np.where(follows & is_good & np.roll(is_good, 1), np.hypot(*steps), np.nan)
    return replace(traces, measures=replace(measures, columns={**columns, SPEED: speed}))


def _with_reporters(traces: Traces, reporters: Sequence[Reporter], is_good: np.ndarray) -> Traces:
    """Add the reporters of the kind "measure", each in its place among the others."""
    added = {r.name: r.channels[0] for r in reporters if r.kind == "measure"}
    if not added:
        return traces
    if unknown := [measure for measure in added.values() if measure not in traces.measures]:
        known = (
            f"Choose one of: {', '.join(traces.measures)}." if traces.measures else "There is none."
        )
        raise InputError(f"There is no measure named {unknown[0]}. {known}")
    names = [reporter.name for reporter in reporters]
    names = [*(name for name in traces.reporters if name not in names), *names]
    check_size(len(names), *traces.values.shape[1:])
    values = [
        np.where(is_good, traces.measures[added[name]], np.nan) if name in added else traces[name]
        for name in names
    ]
    return replace(
        traces,
        reporters=tuple(names),
        values=np.array(values),
        from_measures={**traces.from_measures, **added},
    )


def _is_good(traces: Traces) -> np.ndarray:
    """(cell, time): a frame that is a gap for the sensors has no outline to go by either."""
    gaps, is_good = traces.sparse("gaps"), np.ones(traces.values.shape[1:], bool)
    for mask in gaps.columns.values():
        is_good[gaps.cells[mask], gaps.slots[mask]] = False
    return is_good
