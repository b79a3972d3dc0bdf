"""Tables of traces in the layouts that people and tools write.

A `Sheet` holds the rows. `propose` completes a `Draft` of its reading, from what the user has set,
what the names suggest and what the data bear out. `build` makes traces from that reading alone.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.errors import reading, require_file
from napari_te.io.identity import Files, copy_note, originals
from napari_te.io.tables import traces_csv
from napari_te.io.tables.building import build
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.merging import merge_tables
from napari_te.io.tables.proposal import propose
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.sources import open_sheets
from napari_te.model.errors import InputError
from napari_te.model.reading import Reading, TableError
from napari_te.model.settings.tables import TableSettings
from napari_te.model.traces import Traces


class TableReader:
    """Reads tables with one set of settings, and keeps the reading of each."""

    def __init__(self, settings: TableSettings) -> None:
        self.settings = settings
        self.readings: list[Reading] = []
        self._unmatched = {entry.rpartition("=")[0] for entry in settings.roles}

    def read(self, tables: Sequence[str | Path | pd.DataFrame]) -> Traces:
        """One table, or one for each reporter or field. Cells are matched by name."""
        if not tables:
            raise InputError("Give at least one table.")
        sources, notes = _without_copies(
            [table if isinstance(table, pd.DataFrame) else Path(table) for table in tables]
        )
        files = [s.name if isinstance(s, Path) else f"table {n}" for n, s in enumerate(sources, 1)]
        if len(set(files)) < len(files):
            files = [
                f"{s.absolute().parent.name}/{s.name}" if isinstance(s, Path) else f
                for s, f in zip(sources, files, strict=True)
            ]
        try:
            if len(set(files)) < len(files):
                raise InputError("A table is given twice. Give each once.")
            parts = dict(zip(files, map(self._read_source, sources), strict=True))
            traces = _renamed(merge_tables(parts, self.settings), self.settings.names)
        except InputError as error:
            raise TableError(str(error), getattr(error, "questions", ()), self.readings) from None
        return replace(traces, notes=(*traces.notes, *notes))

    def check_roles(self) -> None:
        """After the last table: a role may be meant for only some, but not for none."""
        if self._unmatched:
            cause = f"No table has the column {', '.join(sorted(self._unmatched))} that a role is"
            raise TableError(f"{cause} set for. Check its name.", readings=self.readings)

    def _read_source(self, source: Path | pd.DataFrame) -> Traces:
        """A workbook's sheets are merged as files are; those that do not fit are named."""
        settings, openers = self.settings, open_sheets(source, self.settings)
        is_plain = settings.changed(names=(), file_role="auto") == TableSettings()
        if isinstance(source, Path) and is_plain and traces_csv.is_as_saved(source):
            with suppress(InputError):  # if it was edited by hand, the general reader tells how
                traces = traces_csv.read_saved_traces(source)
                self.readings.append(traces_csv.saved_reading(source))
                return traces
        sheets: dict[str, Traces] = {}
        problems: dict[str, InputError] = {}
        sizes, start = {}, len(self.readings)
        for name, open_sheet in openers.items():
            try:
                with reading(name, "a table of traces"):
                    sheet = open_sheet()
                    sizes[name] = sheet.n_filled.sum()
                    sheets[name] = self._read_sheet(sheet)
            except InputError as error:
                problems[name] = error
        largest = max((sizes[name] for name in sheets), default=0)
        # A doubt about a small sheet of summaries must not hold up the sheets of data.
        doubts = [n for n in problems if isinstance(problems[n], TableError)]
        doubts = [n for n in doubts if sizes.get(n, largest) >= largest / 2]
        if doubts or not sheets:
            name = (doubts or [*problems])[0]
            self.readings[start:] = sorted(self.readings[start:], key=lambda r: r.table == name)
            raise problems[name]
        traces = _merge_sheets(sheets, settings, problems)
        self.readings[start:] = [r for r in self.readings[start:] if r.table not in problems]
        left_out = (
            f"A sheet was left out. {str(error).splitlines()[0]}" for error in problems.values()
        )
        traces = replace(traces, notes=(*traces.notes, *left_out))
        return traces_csv.with_details(traces, source) if isinstance(source, Path) else traces

    def _read_sheet(self, sheet: Sheet) -> Traces:
        draft = Draft(sheet, self.settings)
        try:
            self._unmatched &= draft.take_settings()
            propose(draft)
        except InputError:
            if not draft.questions:  # else their answers may put it right
                raise
        finally:
            self.readings.append(draft.reading())
        if draft.questions:
            raise TableError(questions=draft.questions)
        traces = build(draft)
        notes = [draft.describe(), draft.times.note, *sheet.notes]
        if missing := int(np.isnan(traces.values).sum()):
            notes.append(
                f"{missing:,} of {traces.values.size:,} values are empty or errors; they are gaps."
            )
        return replace(
            traces, notes=(f"{sheet.name}: {' '.join(filter(None, dict.fromkeys(notes)))}",)
        )


def _merge_sheets(
    sheets: dict[str, Traces], settings: TableSettings, problems: dict[str, InputError]
) -> Traces:
    """All sheets, or else those that fit the ones before them. The others join the `problems`."""
    (first, traces), *others = sheets.items()
    try:
        return merge_tables(sheets, settings, are_sheets=True) if others else traces
    except TableError:
        raise
    except InputError:
        kept = {first: traces}
    for name, part in others:
        try:
            traces = merge_tables(kept | {name: part}, settings, are_sheets=True)
            kept[name] = part
        except TableError:
            raise
        except InputError as error:
            problems[name] = error
    return traces


def _renamed(traces: Traces, names: tuple[str, ...]) -> Traces:
    if not names:
        return traces
    if len(set(names)) != len(traces.reporters) or len(set(names)) < len(names):
        raise InputError(
            f"Give one name of its own to each reporter: {', '.join(traces.reporters)}."
        )
    new = dict(zip(traces.reporters, names, strict=True))
    return replace(
        traces,
        reporters=names,
        delays={new[name]: delay for name, delay in traces.delays.items()},
        from_measures={new[name]: measure for name, measure in traces.from_measures.items()},
    )


def _without_copies(
    sources: list[Path | pd.DataFrame],
) -> tuple[list[Path | pd.DataFrame], list[str]]:
    """A copy of a table would count its cells twice. Returns the others, and a note on each."""
    files = {at: Files([source]) for at, source in enumerate(sources) if isinstance(source, Path)}
    for file in files.values():
        require_file(file.paths[0])
    listed = [*files.values()]
    copies = {
        at: copy_note(files[at].name, listed[original].name)
        for at, original in zip(files, originals(listed), strict=True)
        if listed[original] is not files[at]
    }
    return [source for at, source in enumerate(sources) if at not in copies], [*copies.values()]
