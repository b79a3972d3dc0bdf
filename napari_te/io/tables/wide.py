"""Tables with a column for each cell: the paper's layout, Fiji's Multi Measure, MetaFluor logs."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from napari_te.io.tables.numbers import has_number
from napari_te.io.tables.roles import SUMMARY, Roles, plain, read_times
from napari_te.io.tables.sheet import Sheet
from napari_te.model.errors import InputError
from napari_te.model.traces import Traces

FIJI = re.compile(
    r"(Mean|Area|IntDen|RawIntDen|StdDev|Min|Max|Median|Mode|X|Y|XM|YM|Perim\.)(?:\((.+)\)|(\d+))",
    re.IGNORECASE,
)
METAFLUOR = re.compile(r"(R\d+) (W\d+ (?:Avg|Sum|Area)|R\d+)")
BACKGROUND = ("background", "bg", "bkg", "backgr")

Layout = dict[str, dict[str, int]]
"""For each quantity, the column of each cell."""


def has_cell_columns(sheet: Sheet) -> bool:
    """Do the headers follow Fiji's or MetaFluor's pattern for a column per region?"""
    return (
        sum(bool(FIJI.fullmatch(name) or METAFLUOR.fullmatch(name)) for name in sheet.header)
        > len(sheet.columns) / 3
    )


def read_wide(sheet: Sheet, roles: Roles) -> Traces:
    """A reporter without a name of its own is called ""."""
    clock = _find_clock(sheet, roles)
    others = [at for at in sheet.columns if at not in (clock, roles["time"], roles["frame"])]
    if sheet.columns[0] in others and not sheet.header[sheet.columns[0]]:
        others = others[1:]  # row numbers
    corner = "" if clock is None else sheet.header[clock]
    layout, reporters = _lay_out(sheet, others, "" if clock in roles.taken else corner)
    if clock is None:
        times, unit, corner = np.arange(len(sheet), dtype=float), "frame", "the order of the rows"
    else:
        if any(METAFLUOR.fullmatch(name) for name in sheet.header):
            _drop_events(sheet, clock, others[0])
        times, unit = read_times(sheet, clock)
    order = np.argsort(times, kind="stable")
    if (repeated := np.diff(times[order]) == 0).any():
        raise InputError(
            f"{sheet.name} has the time {times[order][repeated.argmax()]:g} twice. If a row is a"
            " cell at one time, name the columns (--cell-column, --time-column); else remove the"
            " repeat."
        )
    cells = list(layout[reporters[0]])

    def values(quantity: str) -> np.ndarray:
        by_cell = layout[quantity]
        return np.array(
            [sheet.numbers(by_cell[c]) if c in by_cell else np.nan * times for c in cells]
        )[:, order]

    arrays = {name: values(name) for name in reporters}
    arrays = {
        name: array
        for name, array in arrays.items()
        if len(arrays) == 1 or np.nan_to_num(array).any()
    }
    traces = Traces.from_arrays(arrays, times[order], cell=cells, time_unit=unit)
    traces = replace(
        traces, measures={name.lower(): values(name) for name in layout if name not in reporters}
    )
    sheet.notes.insert(0, f"A column for each cell; time from {corner or 'the first column'}.")
    return subtract_background(traces, sheet)


def subtract_background(traces: Traces, sheet: Sheet) -> Traces:
    """A region named Background is no cell: it is subtracted from the others."""
    found = traces.cells["cell"].map(plain).isin(BACKGROUND).to_numpy()
    if not found.any():
        return traces
    fields = traces.cells.groupby(["condition", "replicate", "field"]).ngroup().to_numpy()
    values = traces.values.copy()
    for row in np.flatnonzero(found):
        values[:, fields == fields[row]] -= traces.values[:, [row]]
    sheet.notes.append(
        f"The region {traces.cells['cell'][found].iloc[0]} was subtracted from the cells."
    )
    return replace(traces, values=values).select(~found)


def _find_clock(sheet: Sheet, roles: Roles) -> int | None:
    """The time column: by name, or else the first, unless that looks like one more cell."""
    if roles.clock is not None:
        return roles.clock
    first = sheet.columns[0]
    values = sheet.try_numbers(first)
    values = values[np.isfinite(values)]
    steps = np.diff(np.sort(values))
    in_order = (np.diff(values) >= 0).all()
    evenly_spaced = len(steps) > 0 and np.allclose(steps, steps[0], rtol=0.05)
    return first if not has_number(sheet.header[first]) and (in_order or evenly_spaced) else None


def _lay_out(sheet: Sheet, columns: list[int], name: str) -> tuple[Layout, list[str]]:
    """The columns of each quantity, and which quantities are reporters."""
    names = {at: sheet.header[at] for at in columns}
    layout: Layout = {}
    if has_cell_columns(sheet):
        waves = re.search(r"Wavelength Names:\t([^\"\n]*)", sheet.top.title)
        labels = {
            f"W{n} Avg": wave.strip()
            for n, wave in enumerate(waves[1].split("\t") if waves else (), 1)
        }
        for at, header in names.items():
            if match := METAFLUOR.fullmatch(header):
                quantity, cell = (
                    labels.get(match[2]) or re.sub(r"^R(?=\d)", "Ratio ", match[2]),
                    match[1],
                )
            elif match := FIJI.fullmatch(header):
                quantity, cell = (
                    name if match[1].lower() == "mean" else match[1],
                    match[2] or match[3],
                )
            else:
                continue
            _add(layout, quantity, cell, at, sheet)
        beside = re.compile(r"W\d+ (Sum|Area)" if waves or name not in layout else ".+")
        return layout, [q for q in layout if q == name or not beside.fullmatch(q)]
    others = [at for at in columns if SUMMARY.fullmatch(plain(names[at])) or sheet.is_text(at)]
    if others:
        listing = ", ".join(names[at] for at in others)
        sheet.notes.append(f"Columns that are no cells were left out: {listing}.")
    for at in sorted({*columns} - {*others}):
        if not names[at]:
            raise InputError(
                f"Column {at + 1} of {sheet.name} has values but no name. Name its cell."
            )
        _add(layout, name, names[at], at, sheet)
    if not layout:
        raise InputError(f"{sheet.name} has times but no column of values. Check its separator.")
    return layout, [name]


def _add(layout: Layout, quantity: str, cell: str, column: int, sheet: Sheet) -> None:
    if layout.setdefault(quantity, {}).setdefault(cell, column) != column:
        count = Counter(sheet.header)[sheet.header[column]]
        raise InputError(
            f"{sheet.name} has {count} columns named {sheet.header[column]}. Give each cell a name"
            " of its own."
        )


def _drop_events(sheet: Sheet, clock: int, first_value: int) -> None:
    """MetaFluor logs an event, such as adding a drug, as a time and a text."""
    events = np.isnan(sheet.try_numbers(first_value)) & np.isfinite(sheet.try_numbers(clock))
    for row in np.flatnonzero(events).tolist():
        time, *text = sheet.row_text(row)
        if text:
            sheet.notes.append(f"The log has the event {text[0]!r} at {time} s.")
    sheet.drop_rows(events)
