"""Tables with a column for each cell: the paper's layout, Fiji's Multi Measure, MetaFluor logs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from napari_te.io.movies.filenames import distinct_parts
from napari_te.io.tables import groups, keys, trackers
from napari_te.io.tables.draft import Draft, listing
from napari_te.io.tables.evidence import is_clock
from napari_te.io.tables.impostors import remove_impostors
from napari_te.io.tables.names import hint, stem
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.times import read_times
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, Choice, Question
from napari_te.model.traces import Traces


def rising_columns(draft: Draft) -> list[int]:
    """The columns that could be the time although no name says so, the likeliest first."""
    sheet, found = draft.sheet, []
    free = draft.free
    stems = Counter(stem(sheet.header[at]) for at in free if re.search(r"\d", sheet.header[at]))
    for at in free:
        is_like_others = stems[stem(sheet.header[at])] > 1 and re.search(r"\d", sheet.header[at])
        if is_like_others or draft.hints[at][0] in GROUPINGS:
            continue
        values = sheet.try_numbers(at) if sheet.is_numeric(at) else read_times(sheet, at).values
        values = values[np.isfinite(values)]
        steps = np.diff(np.sort(values))
        if at == sheet.columns[0] and np.count_nonzero(steps) > len(steps) / 2:
            found += [at] * bool((np.diff(values) >= 0).all() or np.ptp(steps) < 0.05 * steps[0])
        elif len(values) > 4 and is_clock(values):
            found.append(at)
    return sorted(found, key=lambda at: not sheet.header[at] or draft.hints[at][0] == "ignored")


def propose_wide(draft: Draft) -> None:
    """Give every column a role. Blocks of rows whose times repeat are groups of cells."""
    sheet = draft.sheet
    if draft.clock is None and (rising := rising_columns(draft)):
        keys.use_clock(draft, rising[0])
    if draft.clock is None:
        keys.find_clock(draft)
    grid = groups.use_needed(draft, draft.grid(*GROUPINGS))
    needed = keys.find_keys(draft, grid, keys.label_columns(draft) if grid.repeats else ())
    grid = groups.settle_changing(draft, grid.split(*map(draft.codes, needed)))
    if len(grid.firsts) > 1 or draft.hinted(*GROUPINGS):
        groups.settle_constant(draft, grid, needed)
    for at in draft.hinted("time", "frame", "ignored", "cell"):  # unless T is merely a cell's name
        values = sheet.try_numbers(at)[grid.order]
        if not (values % 1 > 0).any() or np.mean(np.diff(values) < 0) < 0.2:
            draft.roles[at] = "ignored"
    numbers = [at for at in draft.free if sheet.is_numeric(at) or sheet.is_empty(at)]
    cells = [at for at in numbers if sheet.header[at] or at != sheet.columns[0]]
    if draft.regions:
        cells = [at for at in cells if at in draft.regions]
        beside = [at for at in cells if _is_beside(draft, at)]
        draft.assign(beside if len(beside) < len(cells) or draft.of("reporter") else (), "measure")
    names = {at: _region(draft, at)[1] for at in (*cells, *draft.of("reporter"))}
    backgrounds = [at for at, name in names.items() if hint(name)[0] == "background"]
    draft.assign([at for at in backgrounds if draft.roles.get(at) != "measure"], "background")
    cells = [at for at in cells if at not in draft.roles and "reporter" not in draft.closed]
    draft.assign(cells if draft.regions else remove_impostors(draft, grid, cells), "cell")
    if not draft.of("cell", "reporter"):
        raise InputError(f"{sheet.name} has times but no column of values. Check its separator.")
    if draft.settings.prefix_role == "auto" and (prefixes := _prefixes(draft)):
        kinds = listing([*dict.fromkeys(prefixes.values())], 4)
        roles = ("reporter", *groups.ANY_GROUP)
        choices = tuple(Choice(f"{role.capitalize()}s", "prefix_role", role) for role in roles)
        text = f"In {sheet.name}, the columns are of several kinds ({kinds}). What are these?"
        draft.questions.append(Question(text, choices))


def read_wide(draft: Draft) -> Traces:
    """A reporter without a name of its own is called ""."""
    sheet, columns = draft.sheet, draft.of("cell", "reporter", "background")
    _drop_events(draft, columns)
    keys.drop_untimed(draft, columns)
    trackers.align_movies(draft)
    role, prefixes = draft.settings.prefix_role, _prefixes(draft)
    reporters: dict[str, dict[str, int]] = {}
    measures: dict[str, dict[str, int]] = {}
    for at in (*columns, *draft.of("measure")):
        quantity, cell = _region(draft, at)
        if not cell:
            raise InputError(
                f"Column {at + 1} of {sheet.name} has values but no name. Name its cell."
            )
        if role == "reporter" and cell in prefixes:
            quantity, cell = prefixes[cell], "_".join(re.findall(r"\d+", cell))
        if draft.roles[at] != "measure":
            by_cell = reporters.setdefault(quantity, {})
        else:  # one that is of no region holds for all cells
            by_cell = measures.setdefault(quantity.lower() if at in draft.regions else cell, {})
            cell = cell if at in draft.regions else ""
        if by_cell.setdefault(cell, at) != at:
            raise InputError(
                f"{sheet.name} has {sheet.header.count(sheet.header[at])} columns named"
                f" {sheet.header[at]}. Give each cell a name of its own."
            )
    cells = [*dict.fromkeys(cell for by_cell in reporters.values() for cell in by_cell)]

    def values(by_cell: dict[str, int], rows: np.ndarray) -> np.ndarray:
        found = [by_cell.get(cell, by_cell.get("")) for cell in cells]
        blank = np.full(len(rows), np.nan)
        return np.array([blank if at is None else sheet.numbers(at)[rows] for at in found])

    grid, blocks = draft.grid(*GROUPINGS), []
    labels = {name: label for name in GROUPINGS if (label := draft.label(name)) is not None}
    if grid.repeats:
        raise InputError(
            f"{sheet.name} has the time {draft.times.values[grid.order[grid.advances == 0][0]]:g}"
            " twice. If a row is a cell at one time, name the columns (--cell-column,"
            " --time-column); else remove the repeat."
        )
    backgrounds = [_region(draft, at)[1] for at in draft.of("background")]
    for rows in np.split(grid.order, np.flatnonzero(grid.is_first)[1:]):
        block = Traces.from_arrays(
            {name: values(by_cell, rows) for name, by_cell in reporters.items()},
            draft.times.values[rows],
            cell=cells,
            time_unit=draft.times.unit,
            **{name: label[rows[0]] for name, label in labels.items()},
        )
        block = replace(block, measures={n: values(by, rows) for n, by in measures.items()})
        block = subtract_background(block, backgrounds, sheet)
        if role in GROUPINGS and prefixes:
            own = block.cells["cell"].map(prefixes).fillna("")
            named = block.cells[role] + " " + own if role in labels else own
            block = replace(block, cells=block.cells.assign(**{role: named}))
        # The blocks share their columns, so those with fewer cells have empty ones.
        is_filled = np.isfinite(block.values).any(axis=(0, 2)) | (len(grid.firsts) == 1)
        blocks.append(block if is_filled.all() else block.select(is_filled))
    return Traces.pool(blocks) if len(blocks) > 1 else blocks[0]


def subtract_background(traces: Traces, names: Collection[str], sheet: Sheet) -> Traces:
    """The regions of these names are no cells: their mean is subtracted from those of its field."""
    if not (found := traces.cells["cell"].isin(names).to_numpy()).any():
        return traces
    fields = traces.cells.groupby([*GROUPINGS]).ngroup().to_numpy()
    values = traces.values.copy()
    for field in np.unique(fields[found]):
        here = fields == field
        values[:, here] -= traces.values[:, here & found].mean(axis=1, keepdims=True)
    sheet.notes.append(
        f"The region {traces.cells['cell'][found].iloc[0]} was subtracted from the cells."
    )
    return replace(traces, values=values).select(~found)


def _region(draft: Draft, column: int) -> tuple[str, str]:
    """A column's quantity and cell. A time column that is not named so names the reporter."""
    clock, header = draft.clock, draft.sheet.header
    corner = "" if clock is None or draft.hints[clock][0] else header[clock]
    quantity, cell = draft.regions.get(column, ("Mean", header[column]))
    return corner if quantity.lower() == "mean" else quantity, cell


def _is_beside(draft: Draft, column: int) -> bool:
    """Is a region's quantity neither a mean nor a ratio, or of a wavelength not taken?"""
    quantity = draft.regions[column][0]
    if not draft.sheet.header[column].startswith(quantity):  # MetaFluor's
        is_zero = not np.nan_to_num(draft.sheet.try_numbers(column)).any()
        return is_zero or quantity.endswith((" Sum", " Area"))
    return quantity.lower() != "mean"


def _prefixes(draft: Draft) -> dict[str, str]:
    """For each cell its kind, if the names fall into numbered series such as WT_1 and KO_1."""
    names = {_region(draft, at)[1]: None for at in draft.of("cell", "reporter")}
    stems = {name: stem(name) for name in names}
    counts = Counter(text.casefold() for text in stems.values())
    # A single letter is a row of wells, and a single name one cell.
    if len(counts) < 2 or min(map(len, counts)) < 2 or sorted(counts.values())[-2] < 3:
        return {}
    kinds = [*dict.fromkeys(stems.values())]
    short = dict(zip(kinds, distinct_parts(kinds), strict=True))
    return {name: short[text] for name, text in stems.items()}


def _drop_events(draft: Draft, columns: Sequence[int]) -> None:
    """A log has an event, such as adding a drug, as a row of a time and a text."""
    sheet = draft.sheet
    events = (sheet.n_filled == 2) & np.isfinite(draft.times.values) & (len(columns) > 2)
    events[events] = np.isnan(sheet.matrix(columns, events)).all(axis=1)
    events &= sheet.codes(columns[0]) > 0
    for row in np.flatnonzero(events).tolist():
        time, text = sheet.row_text(row)
        sheet.notes.append(f"The log has the event {text!r} at {time} {draft.times.unit}.")
    draft.drop_rows(events)
