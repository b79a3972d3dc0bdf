"""Second screens, which a direction must also pass where the first could have been led astray."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.model import reasons
from napari_te.model.gates import GATED_BY_RESPONSE
from napari_te.model.result import LANE, Result
from napari_te.model.rungs import RUNGS
from napari_te.model.traces import Traces

ORDERED = RUNGS[:-1]
"""The rungs that claim an order in time."""


def other_views(traces: Traces) -> Iterator[tuple[Traces, tuple[str, ...], str]]:
    """Other traces to screen, the reporters whose links they test, and the doubt that is tested."""
    # Picking cells by a whole trace ties its past to its future, and to what it shares with others.
    excluded = traces.cells["excluded"]
    if (is_gated := excluded.str.startswith(GATED_BY_RESPONSE)).any():
        cells = traces.cells.assign(excluded=excluded.mask(is_gated, ""))
        yield replace(traces, cells=cells), traces.reporters, reasons.GATE
    if steps := speeds_among(traces):
        yield _in_pairs_of_frames(traces, steps), steps, reasons.STEP


def speeds_among(traces: Traces) -> tuple[str, ...]:
    """The reporters that are steps between frames: our speed, or that of a tracker's table."""
    sources = {name: traces.from_measures.get(name, name) for name in traces.reporters}
    return tuple(name for name, own in sources.items() if re.search("(?i)speed|velocity", own))


def _in_pairs_of_frames(traces: Traces, steps: tuple[str, ...]) -> Traces:
    """Every other step, beside the other reporters' mean over its two frames.

    A step lies half a frame back and shares the outline's errors in both its frames, which looks
    like a lead or a lag. Here they are shared at one instant only, which makes no direction.
    """
    values = traces.values.copy()
    for own, name in zip(values, traces.reporters, strict=True):
        if name not in steps:
            own[:, 1:] = (own[:, 1:] + own[:, :-1]) / 2
    delays = {name: delay / 2 for name, delay in traces.delays.items()}
    return replace(traces, values=values, delays=delays).on_times(traces.times[1::2])


def confirmed(
    result: Result, theirs: pd.DataFrame, reporters: tuple[str, ...], doubt: str
) -> Result:
    """No period keeps a higher rung than another screen's links give it at some of its times."""
    links, table = result.links.copy(), result.table.copy()
    concerned = links["source"].isin(reporters) | links["target"].isin(reporters)
    for at in links.index[concerned & links["precedes"]]:
        period = links.loc[at]
        same = (theirs[[*LANE, "sign"]] == period[[*LANE, "sign"]]).all(axis=1)
        same &= (theirs["start"] <= period["end"]) & (theirs["end"] >= period["start"])
        if lost := [rung for rung in ORDERED if period[rung] and not theirs[rung][same].any()]:
            links.loc[at, lost], links.loc[at, "reason"] = False, doubt
    for rung in ORDERED:  # a frame has the rung of the best period that it touches
        for at in result.links.index[result.links[rung] & ~links[rung] & result.evidence["found"]]:
            rows = _touching(result, at) & table[rung]
            table.loc[rows, rung], table.loc[rows, "reason"] = False, doubt
    return replace(result, links=links, table=table)


def _touching(result: Result, at: int) -> np.ndarray:
    """The rows of the table whose window has a frame of a period."""
    table, period = result.table, result.links.loc[at]
    own = (table[LANE] == period[LANE]).all(axis=1).to_numpy()
    times = np.unique(table["time"][own])
    reach = result.settings.window // 2
    first = max(np.searchsorted(times, period["start"]) - reach, 0)
    last = min(np.searchsorted(times, period["end"], "right") - 1 + reach, len(times) - 1)
    return own & table["time"].between(times[first], times[last]).to_numpy()
