"""From a complete reading to traces. Every layout is laid out as a row for each cell and time."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.lineages import split_branches
from napari_te.io.tables.merging import as_group
from napari_te.io.tables.names import SUMMARY, hint, plain
from napari_te.io.tables.numbers import has_number
from napari_te.io.tables.sheet import Column
from napari_te.io.tables.times import Times, read_clock, unrounded
from napari_te.io.tables.tracks import align_movies
from napari_te.io.tables.values import cell_of, prefix_role, prefixes
from napari_te.model.errors import InputError
from napari_te.model.long_form import FIXED_COLUMNS, KEYS, from_long, reporter_column
from napari_te.model.reading import GROUPINGS
from napari_te.model.traces import Traces

Headings = dict[Column, tuple[str, Any]]
"""What each column's name says: its quantity, and its cell or its time. None stands for all."""
Quantities = dict[str, dict[Any, Column]]
"""The same, by quantity and then by cell or time."""


def build(draft: Draft) -> Traces:
    """A reporter without a name of its own is called ""."""
    is_wide = draft.layout == "cell-columns"
    traced = draft.of("reporter", "background", *["cell"] * is_wide)
    _leave_out_remarks(draft, traced)
    align_movies(draft)
    if is_wide and (grid := draft.grid(*GROUPINGS, "channel")).repeats:
        raise InputError(
            f"{draft.sheet.where(grid.order[grid.advances == 0][0])} repeats a time. If a row is a"
            " cell at one time, name the columns (--cell-column, --time-column); else remove it."
        )
    split_branches(draft)
    reporters, measures = _quantities(draft, traced)
    table = _long_table(draft, reporters | measures)
    if draft.label("channel") is not None:
        table = _spread_channels(table, [*reporters])
    try:
        traces = Traces(**from_long(table, measures), time_unit=draft.times.unit)
    except InputError as error:
        raise InputError(f"{draft.sheet.name}: {error}") from None
    if is_wide:
        return _settle_columns(draft, traces)
    names = [name for name in traces.cells["cell"].unique() if hint(name).role == "background"]
    return _less_background(draft, traces, names)


def _quantities(draft: Draft, traced: list[Column]) -> tuple[Quantities, Quantities]:
    """The reporters and the measures, under names that no other column of a long table has."""
    headings = HEADINGS[draft.layout](draft, traced)
    reporters = _by_quantity(draft, {column: headings.pop(column) for column in traced})
    reporters = {reporter_column(name): columns for name, columns in reporters.items()}
    measures = {n or "measure": own for n, own in _by_quantity(draft, headings).items()}
    for column in draft.of("measure", "y", "x", *["frame"] * (draft.layout == "long")):
        name = "area" if column.hint.trait == "area" else column.title
        is_taken = name in (*FIXED_COLUMNS, *reporters, *measures)
        name = f"{column.title} (measure)" if is_taken else name
        if column not in headings:
            measures.setdefault(name if column.role == "measure" else column.role, {None: column})
    return reporters, measures


def _settle_columns(draft: Draft, traces: Traces) -> Traces:
    """Of cells that were columns: some are background or empty, and names may group them."""
    traces = _less_background(draft, traces, [cell_of(draft, c) for c in draft.of("background")])
    if draft.of(*GROUPINGS):  # blocks share their columns, so the smaller ones have empty cells
        traces = traces.select(np.isfinite(traces.values).any(axis=(0, 2)))
    if prefix_role(draft) in GROUPINGS and (kinds := prefixes(draft)):
        own = traces.cells["cell"].map(kinds).fillna("")
        return as_group(traces, own, prefix_role(draft))
    return traces


def _long_headings(draft: Draft, traced: list[Column]) -> Headings:
    is_generic = len(traced) == 1 and plain(traced[0].name) in ("mean", "value")
    return {column: ("" if is_generic else column.name, None) for column in traced}


def _cell_headings(draft: Draft, traced: list[Column]) -> Headings:
    """A time column that is not named so names the reporter."""
    corner = draft.clock.name if draft.clock and not draft.clock.hint.role else ""
    kinds = prefixes(draft) if prefix_role(draft) == "reporter" else {}
    headings = {}
    for column in (*traced, *(c for c in draft.of("measure") if c in draft.regions)):
        quantity = draft.regions[column].quantity if column in draft.regions else corner
        if not (cell := cell_of(draft, column)):
            raise InputError(
                f"{draft.sheet.name} has values but no name in {column.title}. Name it."
            )
        if column.role == "measure":
            quantity = quantity.lower()
        elif cell in kinds:
            quantity = kinds[cell]
        elif quantity.lower() == "mean":
            quantity = corner
        headings[column] = quantity, "_".join(re.findall(r"\d+", cell)) if cell in kinds else cell
    return headings


def _time_headings(draft: Draft, traced: list[Column]) -> Headings:
    """Numbered names give the times; else clock times do, or the order of the columns."""
    unit = draft.settings.time_unit
    series = {
        c: c.numbered for own in draft.series().values() for c in own if c.role and c.numbered
    }
    if all(column in series for column in traced):
        columns, names = [*series], [part.quantity for part in series.values()]
        values = np.array([part.number for part in series.values()])
        if values.max() <= 0 and values[0] > values[1]:  # t-1, t-2... have hyphens, not signs
            values = np.abs(values)
        is_counted = (np.diff(np.unique(values)) == 1).all()
        named = series[traced[0]].unit or "frame" * int(is_counted)
        times = Times(values, named if unit == "auto" else unit)
    else:
        columns, names = traced, [""] * len(traced)
        times = read_clock(pd.Categorical([c.name for c in traced]), unit, draft.sheet.name)
        if np.isnan(times.values).any():
            times = Times(np.arange(len(traced), dtype=float), "frame")
    times = unrounded(times)
    draft.times = replace(times, values=draft.times.values)
    return dict(zip(columns, zip(names, times.values, strict=True), strict=True))


HEADINGS = {"long": _long_headings, "cell-columns": _cell_headings, "cell-rows": _time_headings}


def _by_quantity(draft: Draft, headings: Headings) -> Quantities:
    quantities: Quantities = {}
    for column, (name, place) in headings.items():
        if (other := quantities.setdefault(name, {}).setdefault(place, column)) is not column:
            both = " and ".join(dict.fromkeys([other.name, column.name]))
            raise InputError(
                f"{draft.sheet.name} has 2 columns named {both}. Rename or remove one."
            )
        if column.role != "measure" and (is_text := column.is_text & draft.is_used).any():
            raise InputError(
                f"{draft.sheet.where(int(is_text.argmax()))}: {column.values[is_text][0]!r} in"
                f" column {column.name or column.at + 1} is not a number. Correct it, or leave it"
                " empty."
            )
    return quantities


def _long_table(draft: Draft, quantities: Quantities) -> pd.DataFrame:
    """A row for each row of the sheet and each cell or time that the names give.

    Its index is the channel, if the rows have one.
    """
    rows = np.flatnonzero(draft.is_used)
    places = [*dict.fromkeys(p for own in quantities.values() for p in own if p is not None)]
    places = places or [None]
    source = np.repeat(rows, len(places))
    is_by_time = draft.layout == "cell-rows"
    table = {"time": np.tile(places, len(rows)) if is_by_time else draft.times.values[source]}
    for role in KEYS:
        if (label := draft.label(role)) is not None:
            table[role] = label[source]
    if draft.layout == "cell-columns":
        table["cell"] = pd.Categorical.from_codes(np.tile(range(len(places)), len(rows)), places)
    for name, own in quantities.items():
        values = np.full((len(rows), len(places)), np.nan)
        for at, place in enumerate(places):
            if found := own.get(place, own.get(None)):
                values[:, at] = found.numbers[rows]
        table[name] = values.ravel()
    if draft.of("excluded"):
        table["excluded"] = _exclusions(draft)[source]
    channels = draft.label("channel")
    return pd.DataFrame(table, None if channels is None else channels[source], copy=False)


def _leave_out_remarks(draft: Draft, traced: Sequence[Column]) -> None:
    """Events, remarks, totals and headers amid the rows. Values without a time are refused."""
    sheet, timed = draft.sheet, np.isfinite(draft.times.values)
    if draft.clock is None:
        return

    def first_text(row: int) -> str:
        return next(filter(None, sheet.row_text(row)), "")

    # A log has an event, such as adding a drug, as a row of a time and a text.
    is_event = (sheet.n_filled == 2) & timed & traced[0].is_text & (len(traced) > 2)
    for row in np.flatnonzero(is_event).tolist():
        time, text = filter(None, sheet.row_text(row))
        note = f"The log has the event {text!r} at {time} {draft.times.unit}."
        draft.leave_out(np.arange(len(sheet)) == row, note)
    untimed = ~timed & draft.is_used
    rows, header = np.flatnonzero(untimed), next(filter(None, sheet.top.names), "")
    for row in rows[np.isfinite([column.numbers[rows] for column in traced]).any(axis=0)]:
        if (first := first_text(row)) != header and not SUMMARY.fullmatch(plain(first)):
            raise InputError(
                f"{sheet.where(row)} has values but no time in column {draft.clock.title}. Correct"
                " the row, or name the time column (--time-column)."
            )
    remarks = {text[:40]: 0 for text in map(first_text, rows[:5]) if not has_number(text)}
    quoted = f": {', '.join(remarks)}" * any(remarks)
    draft.leave_out(untimed, f"{len(rows):,} rows without a time were left out{quoted}.")


def _exclusions(draft: Draft) -> np.ndarray:
    """Each row's reason to be excluded, or "". A mere flag gives its column's name."""
    reasons = np.full(len(draft.sheet), "", object)
    for column in draft.of("excluded")[::-1]:
        meanings = dict.fromkeys(("", "0", "false", "no", "n", "nan", "na", "falsch"), "")
        meanings |= dict.fromkeys(("1", "true", "yes", "y", "x", "wahr"), column.title)
        said = np.array([meanings.get(t.lower(), t) for t in column.text.categories], object)
        reasons = np.where(said[column.text.codes] == "", reasons, said[column.text.codes])
    return reasons


def _spread_channels(table: pd.DataFrame, values: list[str]) -> pd.DataFrame:
    """From a row for each channel to a column for each."""
    channels, table = table.index.array, table.reset_index(drop=True)
    index = [key for key in (*KEYS, "time") if key in table]
    if table[index].assign(channel=channels).duplicated().any():
        return table
    spread = table.drop_duplicates(index).drop(columns=values)
    for channel in channels.unique():
        names = {v: f"{v} {channel}" if values[1:] else reporter_column(channel) for v in values}
        one = table[channels == channel][[*index, *values]].rename(columns=names)
        spread = spread.merge(one, on=index, how="left")
    return spread


def _less_background(draft: Draft, traces: Traces, names: list[str]) -> Traces:
    """The regions of these names are no cells: their mean is subtracted from those of its field."""
    if not (found := traces.cells["cell"].isin(names).to_numpy()).any():
        return traces
    fields = traces.cells.groupby([*GROUPINGS]).ngroup().to_numpy()
    values = traces.values.copy()
    for field in np.unique(fields[found]):
        here = fields == field
        values[:, here] -= traces.values[:, here & found].mean(axis=1, keepdims=True)
    draft.sheet.notes.append(f"The region {names[0]} was subtracted from the cells.")
    return replace(traces, values=values).select(~found)
