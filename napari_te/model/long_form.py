"""Traces to and from a table with a row per cell and time."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Protocol, TypedDict

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.sparse import Sparse, check_size
from napari_te.model.timegrid import common_grid

DEFAULT_CONDITION = "all"
DEFAULT_FIELD = "0"
KEYS = {"condition": DEFAULT_CONDITION, "replicate": "", "field": DEFAULT_FIELD, "cell": ""}
PLACE = ("frame", "y", "x")
FIXED_COLUMNS = (*KEYS, "time", *PLACE, "excluded")
ROWS_FOR_THE_PACE = 200_000
"""Enough to tell the usual step between a cell's times."""
SHORT_STEP = 0.6
"""Of the usual step. Two clocks that are mixed halve it at least every other time."""
MORE_SHORT_STEPS = 0.1
"""The share of short steps that one clock may have beyond that within the cells."""
_numbered = partial(pd.factorize, size_hint=1024)
"""Without the hint, pandas sets aside room for as many different values as there are rows."""


class Parts(TypedDict):
    """What a table gives of `Traces`."""

    reporters: tuple[str, ...]
    values: np.ndarray
    times: np.ndarray
    cells: pd.DataFrame
    gaps: Mapping[str, np.ndarray]
    measures: Mapping[str, np.ndarray]


class Tabular(Protocol):
    """What a table needs of `Traces`."""

    @property
    def reporters(self) -> tuple[str, ...]: ...
    @property
    def values(self) -> np.ndarray: ...
    @property
    def times(self) -> np.ndarray: ...
    @property
    def cells(self) -> pd.DataFrame: ...
    def sparse(self, name: str) -> Sparse: ...
    def cell_order(self) -> np.ndarray: ...


def reporter_column(name: str) -> str:
    """A reporter's column: one called x or time must not be taken for the position or time."""
    return f"reporter {name}" if name.casefold() in FIXED_COLUMNS else name


def reporter_name(column: str) -> str:
    """Undo `reporter_column`."""
    name = column.removeprefix("reporter ")
    return name if name.casefold() in FIXED_COLUMNS else column


def present_rows(traces: Tabular) -> tuple[np.ndarray, np.ndarray]:
    """The cell and time of each row that has content, sorted by field, cell and time."""
    present = np.isfinite(traces.values).any(axis=0)
    gaps, measures = traces.sparse("gaps"), traces.sparse("measures")
    for mask in gaps.columns.values():
        present[gaps.cells[mask], gaps.slots[mask]] = True
    if "frame" in measures:
        present |= np.isfinite(measures["frame"])
    present[~present.any(axis=1), 0] = True
    order = traces.cell_order()
    positions, slots = np.nonzero(present[order])
    return order[positions], slots


def to_long(traces: Tabular, with_replicates: bool) -> pd.DataFrame:
    """The table of traces.csv, with names as categories. A `replicate` column comes last."""
    at = rows, slots = present_rows(traces)
    measures = traces.sparse("measures")
    frame, y, x = (measures[name][at] if name in measures else np.nan for name in PLACE)
    names = {name: pd.Categorical(traces.cells[name]).take(rows) for name in KEYS}
    replicates = names.pop("replicate")
    columns = names | {"frame": np.where(np.isnan(frame), slots, frame).astype(int)}
    columns |= {"time": traces.times[slots], "y": y, "x": x}
    columns |= {
        reporter_column(name): values[at]
        for name, values in zip(traces.reporters, traces.values, strict=True)
    }
    columns["excluded"] = _reasons(traces, rows, slots)
    if with_replicates:
        columns["replicate"] = replicates
    return pd.DataFrame(columns, copy=False)


def _reasons(traces: Tabular, rows: np.ndarray, slots: np.ndarray) -> pd.Categorical:
    """For each row, why its cell is excluded, or else why its frame is a gap, or ""."""
    gaps = traces.sparse("gaps").at(rows, slots)
    of_cells = traces.cells["excluded"]
    names = pd.Index(dict.fromkeys(["", *of_cells.unique(), *gaps]))
    codes = names.get_indexer(of_cells)[rows]
    is_kept = codes == 0
    for reason, mask in gaps.items():
        codes[mask & is_kept] = names.get_loc(reason)
    return pd.Categorical.from_codes(codes, names)


def from_long(table: pd.DataFrame, measures: Collection[str] = ()) -> Parts:
    """Every column is a reporter, but for `FIXED_COLUMNS` and the `measures`."""
    if not {"cell", "time"} <= set(table.columns) or table.empty:
        raise InputError("The table needs rows, and the columns cell and time.")
    cells, rows, firsts = _cells_of(table)
    fields = cells.groupby(["condition", "replicate", "field"], sort=False).ngroup().to_numpy()
    times, slots = _place_in_time(table["time"].to_numpy(float), rows, fields)
    others = [name for name in table.columns if name not in (*KEYS, "time", "excluded")]
    reporters = [name for name in others if name not in PLACE and name not in measures]
    reporters = reporters or [name for name in others if name in ("x", "y") and not len(measures)]
    check_size(len(reporters), len(cells), len(times))
    order = _sorted_rows(table, rows.astype(np.int64) * len(times) + slots)
    rows, slots = rows[order], slots[order]

    def column(name: str) -> np.ndarray:
        values = table[name].to_numpy(float)[order]
        return np.where(np.isinf(values), np.nan, values)

    values = np.full((len(reporters), len(cells), len(times)), np.nan)
    for reporter, name in zip(values, reporters, strict=True):
        reporter[rows, slots] = column(name)
    cells["excluded"] = ""
    gaps: dict[str, np.ndarray] = {}
    if "excluded" in table:
        cells["excluded"], gaps = _exclusions(table["excluded"], firsts, order, rows)
    for mask in gaps.values():
        values[:, rows[mask], slots[mask]] = np.nan
    stored = partial(Sparse, values.shape[1:], rows, slots)
    measured = {
        name: column(name) for name in others if name not in reporters and table[name].notna().any()
    }
    names = tuple(reporter_name(str(name)) for name in reporters)
    return Parts(
        reporters=names,
        values=values,
        times=times,
        cells=cells,
        gaps=stored(gaps),
        measures=stored(measured),
    )


def _cells_of(table: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The cells' names, each row's cell, and each cell's first row."""
    keys = [key for key in KEYS if key in table]
    rows = np.zeros(len(table), np.int64)
    for key in keys:
        codes, distinct = _numbered(table[key], use_na_sentinel=False)
        rows = _numbered(rows * len(distinct) + codes)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(rows), prepend=-1))
    rows = rows.astype(np.int32)
    names = {key: table[key].iloc[firsts].astype(str).to_numpy() for key in keys}
    return pd.DataFrame({**KEYS, **names}), rows, firsts


def _sorted_rows(table: pd.DataFrame, places: np.ndarray) -> np.ndarray | slice:
    """The index that sorts the rows by their places, which must all differ."""
    order = np.argsort(places, kind="stable") if (np.diff(places) <= 0).any() else slice(None)
    if (twice := np.diff(places[order]) == 0).any():
        row = table.iloc[order].iloc[twice.argmax()]
        raise InputError(
            f"Cell {row['cell']} has several rows at time {row['time']:g}, and they are never"
            " averaged. If ids restart in each field or condition, name that column"
            " (--field-column)."
        )
    return order


def _exclusions(
    column: pd.Series, firsts: np.ndarray, order: np.ndarray | slice, rows: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A cell is excluded if all its rows give a reason. In the other cells such rows are gaps."""
    codes, found = pd.factorize(column, use_na_sentinel=False)
    reasons = np.array([reason if isinstance(reason, str) else "" for reason in found], object)
    first_reasons, codes = reasons[codes[firsts]], codes[order]
    has_reason = (reasons != "")[codes]
    is_excluded = np.bincount(rows, ~has_reason) == 0
    is_gap = has_reason & ~is_excluded[rows]
    gaps = {reasons[code]: is_gap & (codes == code) for code in np.unique(codes[is_gap])}
    return np.where(is_excluded, first_reasons, ""), gaps


def _place_in_time(
    times: np.ndarray, rows: np.ndarray, fields: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The grid and each row's slot, whether a clock serves all, one field or one cell."""
    if not np.isfinite(times).all():
        raise InputError("Some rows have no time. Fill it in, or remove those rows.")
    some = np.flatnonzero(rows % (len(rows) // ROWS_FOR_THE_PACE + 1) == 0)
    order = some[np.lexsort((times[some], rows[some]))]
    steps = np.diff(times[order])[np.diff(rows[order]) == 0]
    steps = steps[steps > 0] if (steps > 0).any() else np.ones(1)
    short = SHORT_STEP * np.median(steps)
    ticks, distinct = _numbered(times, sort=True)
    for clocks in (np.zeros_like(fields), fields, np.arange(len(fields))):  # of each cell
        places, pairs = _numbered((clocks * len(distinct))[rows] + ticks, sort=True)
        clock_of, tick_of = np.divmod(pairs, len(distinct))
        series = np.split(distinct[tick_of], np.flatnonzero(np.diff(clock_of)) + 1)
        # Mixing clocks shows as steps that are shorter than any one cell's.
        mixed = np.concatenate([np.diff(clock) for clock in series]) < short
        if mixed.sum() <= (np.mean(steps < short) + MORE_SHORT_STEPS) * len(mixed):
            break
    grid, slots = common_grid(series)
    return grid, np.concatenate(slots).astype(np.int32)[places]
