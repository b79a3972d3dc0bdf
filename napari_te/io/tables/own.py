"""Our own traces.csv, and the two files beside it that hold what its columns cannot."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.errors import reading
from napari_te.io.tables.writing import read_own_csv, write_csv
from napari_te.model.long_form import KEYS, PLACE, from_long, present_rows, to_long
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces

TRACES, MEASURES, DETAILS = "traces.csv", "measures.csv", "traces.json"
HEAD = b"condition,field,cell,frame,time,y,x,"


def write_traces(folder: Path, traces: Traces) -> None:
    """Reporters are written exactly; positions and other measures to three decimals."""
    table = to_long(traces).round({"y": 3, "x": 3})
    write_csv(folder / TRACES, table)
    at = present_rows(traces)
    measures = {name: array[at] for name, array in traces.measures.items() if name not in PLACE}
    if measures:
        rounded = {
            name: v.round(3) if np.nanmax(np.abs(v), initial=0) > 1 else v
            for name, v in measures.items()
        }
        keys = [*(key for key in KEYS if key in table), "frame", "time"]
        write_csv(folder / MEASURES, table[keys].assign(**rounded))
    details = {
        "time_unit": traces.time_unit,
        "stimulus_time": traces.stimulus_time,
        "times": traces.times.tolist(),
        "conditions": traces.conditions,
        "delays": dict(traces.delays),
        "notes": traces.notes,
    }
    (folder / DETAILS).write_text(json.dumps(details, indent=1), encoding="utf-8")


def is_own(path: Path) -> bool:
    """Does a file begin as traces.csv does? One that a spreadsheet saved anew is read like any table."""
    with path.open("rb") as stream:
        head = stream.readline(100_000).rstrip()
    return head.startswith(HEAD) and head.endswith((b",excluded", b",excluded,replicate"))


def read_own_traces(path: Path) -> Traces:
    """traces.csv as it was written: every further column is a reporter, whatever its name."""
    with reading(path.name, "traces"):
        return with_details(from_long(read_own_csv(path, [*KEYS, "excluded"])), path)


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
        measured = from_long(read_own_csv(path.parent / MEASURES, list(KEYS)))
    names = [pd.MultiIndex.from_frame(part.cells[list(KEYS)]) for part in (measured, traces)]
    rows = names[0].get_indexer(names[1])
    if (rows < 0).any() or not _fits(measured, traces.times):
        return traces
    measured = measured.select(rows).on_times(traces.times)
    return replace(
        traces,
        measures={**traces.measures, **dict(zip(measured.reporters, measured.values, strict=True))},
    )


def _fits(traces: Traces, times: np.ndarray) -> bool:
    return np.allclose(times[nearest_slots(times, traces.times)], traces.times)
