"""Second screens, which a direction must also pass where the first could have been led astray."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from napari_te.model import reasons
from napari_te.model.gates import GATED_BY_RESPONSE
from napari_te.model.result import Result
from napari_te.model.settings.reporters import SPEED
from napari_te.model.traces import Traces

RUNGS = ["precedes", "directed"]
DIRECTION = ["condition", "source", "target"]


def other_views(traces: Traces) -> Iterator[tuple[Traces, tuple[str, ...], str]]:
    """Other traces to screen, the reporters whose links they test, and the doubt that is tested."""
    # Picking cells by a whole trace ties its past to its future, and to what it shares with others.
    excluded = traces.cells["excluded"]
    if (is_gated := excluded.str.startswith(GATED_BY_RESPONSE)).any():
        cells = traces.cells.assign(excluded=excluded.mask(is_gated, ""))
        yield replace(traces, cells=cells), traces.reporters, reasons.GATE
    # A step lies between two frames and shares the outline's errors in both. Whichever frame it is
    # given to, those errors look like a link, but in opposite directions.
    if steps := tuple(name for name, own in traces.from_measures.items() if own == SPEED):
        values = traces.values.copy()
        for row in map(traces.reporters.index, steps):
            values[row, :, :-1], values[row, :, -1] = values[row, :, 1:], np.nan
        yield replace(traces, values=values), steps, reasons.STEP


def confirmed(result: Result, other: Result, reporters: tuple[str, ...], doubt: str) -> Result:
    """No period keeps a higher rung than the other screen gives that link at some of its times."""
    links, table, theirs = result.links.copy(), result.table.copy(), other.links
    concerned = links["source"].isin(reporters) | links["target"].isin(reporters)
    for at in links.index[concerned & links["precedes"]]:
        period = links.loc[at]
        same = (theirs[[*DIRECTION, "sign"]] == period[[*DIRECTION, "sign"]]).all(axis=1)
        same &= (theirs["start"] <= period["end"]) & (theirs["end"] >= period["start"])
        if lost := [rung for rung in RUNGS if period[rung] and not theirs[rung][same].any()]:
            links.loc[at, lost], links.loc[at, "reason"] = False, doubt
    for rung in RUNGS:  # a frame has the rung of the best period that it touches
        for at in result.links.index[result.links[rung] & ~links[rung] & result.evidence["found"]]:
            rows = _touching(result, at) & table[rung]
            table.loc[rows, rung], table.loc[rows, "reason"] = False, doubt
    return replace(result, links=links, table=table)


def _touching(result: Result, at: int) -> np.ndarray:
    """The rows of the table whose window has a frame of a period."""
    table, period = result.table, result.links.loc[at]
    own = (table[DIRECTION] == period[DIRECTION]).all(axis=1).to_numpy()
    times = np.unique(table["time"][own])
    reach = result.settings.window // 2
    first = max(np.searchsorted(times, period["start"]) - reach, 0)
    last = min(np.searchsorted(times, period["end"], "right") - 1 + reach, len(times) - 1)
    return own & table["time"].between(times[first], times[last]).to_numpy()
