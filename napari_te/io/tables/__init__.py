"""Tables of traces in the layouts that people and tools write."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.errors import reading, require_file
from napari_te.io.identity import Files, copy_note, originals
from napari_te.io.tables.long import read_long
from napari_te.io.tables.merging import merge_tables
from napari_te.io.tables.roles import Roles, drop_totals
from napari_te.io.tables.rows import read_rows, timed_columns
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.sources import open_texts
from napari_te.io.tables.traces_csv import is_as_saved, read_saved_traces, with_details
from napari_te.io.tables.wide import has_cell_columns, read_wide
from napari_te.model.errors import InputError
from napari_te.model.settings.tables import TableSettings
from napari_te.model.traces import Traces


def read_traces(tables: Sequence[str | Path | pd.DataFrame], settings: TableSettings) -> Traces:
    """Read one table, or one for each reporter or field.

    The layout is recognised, and `notes` says how. Cells are matched by name, never by position.
    """
    if not tables:
        raise InputError("Give at least one table.")
    sources, notes = _without_copies(
        [table if isinstance(table, pd.DataFrame) else Path(table) for table in tables]
    )
    files = [
        f"table {n}" if isinstance(s, pd.DataFrame) else s.name for n, s in enumerate(sources, 1)
    ]
    if len(set(files)) < len(files):
        files = [
            f"{s.absolute().parent.name}/{s.name}" if isinstance(s, Path) else f
            for s, f in zip(sources, files, strict=True)
        ]
    traces = merge_tables([_read_source(source, settings) for source in sources], files)
    traces = replace(traces, notes=(*traces.notes, *notes))
    if settings.names and len(set(settings.names)) != len(traces.reporters):
        raise InputError(
            f"Give one name of its own to each reporter: {', '.join(traces.reporters)}."
        )
    if settings.names:
        delays = {
            new: traces.delays[old]
            for old, new in zip(traces.reporters, settings.names, strict=True)
            if old in traces.delays
        }
        traces = replace(traces, reporters=settings.names, delays=delays)
    return traces


def _without_copies(
    sources: list[Path | pd.DataFrame],
) -> tuple[list[Path | pd.DataFrame], list[str]]:
    """A copy of a table would count its cells twice. Returns the others, and a note on each."""
    places = [at for at, source in enumerate(sources) if isinstance(source, Path)]
    files = [Files([source]) for source in sources if isinstance(source, Path)]
    for file in files:
        require_file(file.paths[0])
    copies = {
        places[at]: copy_note(files[at].name, files[original].name)
        for at, original in enumerate(originals(files))
        if original != at
    }
    return [source for at, source in enumerate(sources) if at not in copies], [*copies.values()]


def _read_source(source: Path | pd.DataFrame, settings: TableSettings) -> Traces:
    """A workbook's sheets are merged as files are; those that do not fit are named in a note."""
    texts = open_texts(source, settings)
    if (
        isinstance(source, Path)
        and settings.changed(names=()) == TableSettings()
        and is_as_saved(source)
    ):
        with suppress(InputError):  # if it was edited by hand, the general reader tells how
            return read_saved_traces(source)
    sheets: dict[str, Traces] = {}
    problems = []
    for name, text in texts.items():
        try:
            with reading(name, "a table of traces"):
                joined = sheets | {name: _read_sheet(Sheet(name, text, settings.decimal), settings)}
            traces = merge_tables(list(joined.values()), list(joined)) if sheets else joined[name]
            sheets = joined
        except InputError as error:
            problems.append(error)
    if not sheets:
        raise problems[0]
    traces = replace(
        traces, notes=(*traces.notes, *(f"A sheet was left out. {error}" for error in problems))
    )
    return with_details(traces, source) if isinstance(source, Path) else traces


def _read_sheet(sheet: Sheet, settings: TableSettings) -> Traces:
    drop_totals(sheet)
    roles = Roles.recognise(sheet, settings)
    clock = roles.clock
    if has_cell_columns(sheet):
        traces = read_wide(sheet, roles)
    elif clock is None and _has_a_row_per_cell(sheet, roles):
        traces = read_rows(sheet, roles)
    elif roles["cell"] is not None or (
        clock is not None and sheet.text(clock).duplicated().mean() > 0.3
    ):
        traces = read_long(sheet, roles, settings)
    else:
        traces = read_wide(sheet, roles)
    if settings.time_unit != "auto":
        traces = replace(traces, time_unit=settings.time_unit)
    if len(traces.times) > 1:
        traces = Traces.pool([traces])  # a time that was skipped becomes a gap
    if missing := int(np.isnan(traces.values).sum()):
        sheet.notes.append(
            f"{missing:,} of {traces.values.size:,} values are empty or errors; they are gaps."
        )
    return replace(traces, notes=(f"{sheet.name}: {' '.join(sheet.notes)}",))


def _has_a_row_per_cell(sheet: Sheet, roles: Roles) -> bool:
    """In the paper's layout, too, the headers are numbers, but there the rows are times."""
    timed = timed_columns(sheet, roles)
    labelled = roles.found.keys() & {"cell", "condition", "field"} or sheet.is_text(
        sheet.columns[0]
    )
    return bool(timed and (labelled or len(timed.keys() - {""}) > 1))
