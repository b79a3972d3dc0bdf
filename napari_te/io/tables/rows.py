"""Tables with a row for each cell, and columns such as ERK_0, ERK_1... or 0, 1..."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.tables import groups
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import Grid
from napari_te.io.tables.keys import label_columns
from napari_te.io.tables.names import MEASURE, axis, hint, words
from napari_te.io.tables.times import Times, read_clock, unrounded
from napari_te.model.errors import InputError
from napari_te.model.long_form import KEYS
from napari_te.model.reading import GROUPINGS
from napari_te.model.traces import Traces


def time_series(draft: Draft) -> dict[str, list[int]]:
    """For each name that comes with several numbers, its columns in their order."""
    series: dict[str, list[int]] = {}
    for at, (name, *_) in sorted(draft.timed.items(), key=lambda item: item[1][1]):
        if draft.roles.get(at, "reporter") in ("reporter", "measure"):
            series.setdefault(name, []).append(at)
    longest = max(map(len, series.values()), default=0)
    return {
        name: columns
        for name, columns in sorted(series.items(), key=lambda item: min(item[1]))
        if len(columns) > 2 and (len(columns) > 5 or len(columns) > longest / 2)
    }


def propose_rows(draft: Draft) -> None:
    """Give every column a role."""
    sheet, series = draft.sheet, time_series(draft)
    draft.assign(draft.hinted("excluded"), "excluded")
    if not draft.of("cell"):
        draft.assign(draft.hinted("cell")[:1], "cell")
    if not series:  # the times are then in the order of the columns
        numeric = [at for at in draft.free if sheet.is_numeric(at) and not draft.hints[at][0]]
        series = {"": [at for at in numeric if sheet.header[at] or at != sheet.columns[0]]}
    beside = {name for name in series if MEASURE.search(words(name)) or axis(name)}
    for name, columns in series.items():
        is_reporter = (name not in beside or beside == {*series}) and "reporter" not in draft.closed
        draft.assign({*columns} - {*draft.roles}, "reporter" if is_reporter else "measure")
    if not draft.of("reporter"):
        raise InputError(f"{sheet.name} has no columns of values. Name the reporters (--columns).")
    labels = [at for at in draft.free if not (sheet.try_numbers(at) % 1 > 0).any()]
    labels += [at for at in label_columns(draft) if at not in labels]
    counts = {at: sheet.codes(at).max() for at in labels if draft.hints[at][0] not in GROUPINGS}
    if not draft.of("cell"):
        draft.assign([at for at, count in counts.items() if count == len(sheet)][:1], "cell")
    named = [*draft.of("cell", *GROUPINGS), *draft.hinted(*GROUPINGS)]
    rows = Grid(np.arange(len(sheet)), np.zeros(len(sheet), np.int64))
    ids = replace(rows, cells=rows.slots).split(*map(draft.codes, named))
    if not draft.of("cell") and counts:  # ids may restart in each group
        most = max(counts, key=counts.__getitem__)
        others = [draft.codes(at) for at in counts if counts[at] <= len(sheet) / 2]
        if not ids.split(draft.codes(most), *others).repeats:
            draft.roles[most], ids = "cell", ids.split(draft.codes(most))
    needed = []
    for at in sorted(counts.keys() - draft.roles, key=counts.__getitem__):
        split = ids.split(draft.codes(at)) if draft.of("cell") and ids.repeats else ids
        if split.repeats < ids.repeats and counts[at] <= len(sheet) / 2:
            needed.append(at)
            ids = split
    n_series = len({draft.quantities.get(at) for at in draft.of("reporter")})
    groups.settle_constant(draft, rows, needed, could_be_channel=n_series == 1)
    draft.assign([at for at in draft.free if sheet.is_numeric(at) and sheet.header[at]], "measure")


def read_rows(draft: Draft) -> Traces:
    """A reporter without a name of its own is called ""."""
    sheet, columns = draft.sheet, draft.of("reporter")
    series = {at for found in time_series(draft).values() for at in found}
    timed = [at for at in draft.of("reporter", "measure") if at in series]
    if {*columns} <= series:
        values, names = [draft.timed[at][1] for at in timed], [draft.timed[at][0] for at in timed]
        is_counted = (np.diff(np.unique(values)) == 1).all()
        times = Times(np.array(values), draft.timed[columns[0]][2] or "frame" * int(is_counted))
    else:
        timed, names = columns, [""] * len(columns)
        times = read_clock(pd.Categorical([sheet.header[at] for at in timed]), "min")
        if np.isnan(times.values).any():
            times = Times(np.arange(len(timed), dtype=float), "frame")
    if draft.settings.time_unit != "auto" and {*columns} <= series:
        times = replace(times, unit=draft.settings.time_unit)
    draft.times = times = unrounded(times)
    slots, grid = pd.factorize(times.values, sort=True)
    if (twice := pd.Index(zip(names, slots, strict=True)).duplicated()).any():
        name = sheet.header[timed[twice.argmax()]]
        raise InputError(f"{sheet.name} has two columns for {name}. Remove one.")
    arrays: dict[tuple[str, str], np.ndarray] = {}
    for at, name, slot in zip(timed, names, slots, strict=True):
        if (key := (draft.roles[at], name)) not in arrays:
            arrays[key] = np.full((len(grid), len(sheet)), np.nan)
        arrays[key][slot] = sheet.numbers(at)
    for at in {*draft.of("measure", "x", "y")} - {*timed}:
        name = sheet.titles[at] if draft.roles[at] == "measure" else draft.roles[at]
        arrays["measure", name] = np.broadcast_to(sheet.try_numbers(at), (len(grid), len(sheet)))
    reporters, measures = (
        {name: array.T for (role, name), array in arrays.items() if role == wanted}
        for wanted in ("reporter", "measure")
    )
    labels = {role: draft.label(role) for role in KEYS}
    traces = Traces.from_arrays(reporters, grid, time_unit=times.unit, **labels)
    cells = traces.cells.assign(excluded=groups.exclusions(draft))
    traces = replace(traces, cells=cells, measures=measures)
    if (channels := draft.label("channel")) is not None:
        traces = _by_channel(traces, channels)
    if (twice := traces.cells.duplicated([*KEYS])).any():
        raise InputError(
            f"{sheet.name} has several rows for cell {traces.cells['cell'][twice].iloc[0]}. "
            "If ids restart in each field, name that column (--field-column)."
        )
    return traces


def names_cells(quantity: str) -> bool:
    """Is a numbered series one of cells, such as Cell 1 or well2_roi-1?"""
    return hint(words(quantity).rpartition(" ")[2])[0] == "cell"


def _by_channel(traces: Traces, channels: pd.Categorical) -> Traces:
    """From a row for each cell and reporter."""
    cells = traces.cells.groupby([*KEYS], sort=False).ngroup().to_numpy()
    kinds, names = pd.factorize(np.asarray(channels))
    if len(traces.reporters) > 1 or pd.Index(cells * len(names) + kinds).has_duplicates:
        return traces
    values = np.full((len(names), cells.max() + 1, len(traces.times)), np.nan)
    values[kinds, cells] = traces.values[0]
    firsts = np.unique(cells, return_index=True)[1]
    return replace(traces.select(firsts), reporters=tuple(names), values=values)
