"""The traces.csv that we write, and the two files beside it that hold what its columns cannot."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.errors import reading
from napari_te.io.tables.sheet import HEAD_ROWS
from napari_te.io.tables.writing import read_own_csv, write_csv
from napari_te.model.long_form import FIXED_COLUMNS, KEYS, PLACE, from_long, present_rows, to_long
from napari_te.model.reading import Reading
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces

TRACES, MEASURES, DETAILS = "traces.csv", "measures.csv", "traces.json"
VALUES_AT_ONCE = 300_000
DIGITS = 6
"""Of a measure. More would only record noise, and double the file."""
_POWERS_OF_TEN = 10.0 ** np.arange(21)
HEAD = b"condition,field,cell,frame,time,y,x,"


def write_traces(folder: Path, traces: Traces) -> None:
    """Reporters are written exactly; positions to three decimals, other measures to six digits."""
    order, step = traces.cell_order(), max(VALUES_AT_ONCE // len(traces.times), 1)
    has_replicates = bool((traces.cells["replicate"] != "").any())
    for start in range(0, len(order), step):
        part = traces.select(order[start : start + step])
        table = to_long(part, has_replicates).round({"y": 3, "x": 3})
        write_csv(folder / TRACES, table, append=start > 0)
        if part.measures.keys() - set(PLACE):
            stored = part.sparse("measures").at(*present_rows(part))
            measures = {name: _rounded(own) for name, own in stored.items() if name not in PLACE}
            keys = [*(key for key in KEYS if key in table), "frame", "time"]
            write_csv(folder / MEASURES, table[keys].assign(**measures), append=start > 0)
    details = {
        "time_unit": traces.time_unit,
        "stimulus_time": traces.stimulus_time,
        "times": traces.times.tolist(),
        "conditions": traces.conditions,
        "delays": dict(traces.delays),
        "notes": traces.notes,
        "events": dict(traces.events),
        "from_measures": dict(traces.from_measures),
    }
    (folder / DETAILS).write_text(json.dumps(details, indent=1), encoding="utf-8")


def is_as_saved(path: Path) -> bool:
    """Is this a traces.csv as we write it? One that a spreadsheet saved anew is not."""
    with path.open("rb") as stream:
        head = stream.readline(100_000).rstrip()
        stream.seek(-1, os.SEEK_END)
        is_whole = stream.read() == b"\n"
    return (
        is_whole and head.startswith(HEAD) and head.endswith((b",excluded", b",excluded,replicate"))
    )


def read_saved_traces(path: Path) -> Traces:
    """traces.csv as it was written: every further column is a reporter, whatever its name."""
    with reading(path.name, "traces"):
        return with_details(Traces.from_dataframe(read_own_csv(path, [*KEYS, "excluded"])), path)


def saved_reading(path: Path) -> Reading:
    """How `read_saved_traces` takes the columns."""
    head = pd.read_csv(path, nrows=HEAD_ROWS, dtype=object, na_filter=False)
    roles = [name if name in FIXED_COLUMNS else "reporter" for name in head.columns]
    return Reading(path.name, "long", [*head.columns], roles, head.to_numpy().tolist())


def with_details(traces: Traces, path: Path) -> Traces:
    """Add what was saved beside a traces.csv, as far as it still fits."""
    if path.name != TRACES or not (path.parent / DETAILS).is_file():
        return traces
    with reading(DETAILS, "the details of traces.csv"):
        details = json.loads((path.parent / DETAILS).read_text(encoding="utf-8"))
        traces = replace(
            traces,
            time_unit=details["time_unit"],
            stimulus_time=details["stimulus_time"],
            delays=details["delays"],
            notes=tuple(details["notes"]),
            events=details.get("events", {}),  # format 1 has neither
            from_measures={
                name: measure
                for name, measure in details.get("from_measures", {}).items()
                if name in traces.reporters
            },
        )
        saved = np.array(details["times"])
        if _fits(traces, saved):
            traces = traces.on_times(saved)
        rank = {name: at for at, name in enumerate(details["conditions"])}
        traces = traces.select(
            np.argsort(traces.cells["condition"].map(rank).to_numpy(), kind="stable")
        )
    if not (path.parent / MEASURES).is_file():
        return traces
    with reading(MEASURES, "the measures of traces.csv"):
        table = read_own_csv(path.parent / MEASURES, list(KEYS))
        measured = Traces(**from_long(table, table.columns), time_unit="")
    names = [pd.MultiIndex.from_frame(part.cells[list(KEYS)]) for part in (measured, traces)]
    rows = names[0].get_indexer(names[1])
    if (rows < 0).any() or not _fits(measured, traces.times):
        return traces
    measured = measured.select(rows).on_times(traces.times)
    ours, more = traces.sparse("measures"), measured.sparse("measures")
    if np.array_equal(ours.cells, more.cells) and np.array_equal(ours.slots, more.slots):
        return replace(traces, measures=replace(ours, columns={**more.columns, **ours.columns}))
    return replace(traces, measures={**more, **ours})  # rows were removed by hand


def _rounded(values: np.ndarray) -> np.ndarray:
    """To `DIGITS` significant ones, but never beyond the decimal point."""
    magnitudes = np.log10(np.abs(values), out=np.zeros_like(values), where=np.abs(values) > 0)
    decimals = (DIGITS - 1 - np.floor(magnitudes)).clip(0, len(_POWERS_OF_TEN) - 1)
    scale = _POWERS_OF_TEN[decimals.astype(int)]
    return np.rint(values * scale) / scale


def _fits(traces: Traces, times: np.ndarray) -> bool:
    return np.allclose(times[nearest_slots(times, traces.times)], traces.times)
