"""Which way the time runs, and whether the cells are rows or columns."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from napari_te.io.tables import clocks, keys
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import (
    MOSTLY,
    SAMPLE,
    Grid,
    centred,
    could_be_ids,
    have_levels,
    is_clock,
    time_axis,
)
from napari_te.io.tables.keys import FEW_GROUPS, MANY
from napari_te.io.tables.names import Numbered, hint, is_measure, names_cells, stem
from napari_te.io.tables.sheet import Column
from napari_te.io.tables.times import read_clock, read_times
from napari_te.model.reading import GROUPINGS, LAYOUTS, Question

FEW_REPEATS = 0.3
"""Of the rows. With two cells or more in a long table, half of them repeat a time."""


def choose_layout(draft: Draft) -> None:
    """Also takes the times from their column, if they run down one."""
    named = clocks.named_clock(draft)
    trials = {} if named or draft.layout == "cell-rows" else clocks.unnamed_clocks(draft)
    draft.layout = draft.layout or _by_direction(draft, named, trials)
    if draft.layout == "cell-rows":
        draft.times.values[:] = 0
        return
    if clock := named or clocks.likeliest(draft, trials):
        clocks.use_clock(draft, clock)
    draft.layout = draft.layout or _by_rows_of_one_time(draft)


def _by_direction(draft: Draft, named: Column | None, trials: dict[Column, Grid]) -> str:
    """The layout "cell-rows" if the time runs along the rows; "" if it runs down the columns."""
    series = {name: columns for name, columns in draft.series().items() if not names_cells(name)}
    is_mostly_series = sum(map(len, series.values())) >= max(MANY, (len(draft.columns) + 1) / 2)
    recurs = any(len(grid.firsts) > 1 for grid in trials.values())
    if draft.regions or ((named or recurs) and not is_mostly_series):
        return ""
    if named:  # unless each row has an id of its own, and its time is one more fact about it
        runs = np.mean(np.diff(read_times(draft.sheet, named).values) > 0) > MOSTLY
        has_own_ids = draft.hinted("cell") and not keys.id_column(draft)
        return "cell-rows" if has_own_ids and not (runs or named.is_given) else ""
    columns = max(series.values(), key=len, default=[c for c in draft.free if c.is_numeric])
    if len(columns) < 3 or (not series and (trials or keys.is_surely_long(draft))):
        return ""

    n_labels = 0 if trials else _count_row_labels(draft)
    has_ids = draft.hinted("cell") or "cell" in draft.closed or n_labels > len(draft.sheet) / 2
    parts = [column.numbered for column in columns if column.numbered and series]
    if parts and (parts[0].unit or (has_ids and parts[0].quantity)):
        return "cell-rows"
    values = _sample(columns, trials.values() if recurs else ())
    by_data = time_axis(values)
    along, down = _said_by_names(columns, parts, trials, bool(has_ids or n_labels > 1))
    along = along or by_data == 1
    down = down or by_data == 0 or (not along and have_levels(values))
    if along != down:
        return "cell-rows" if along else ""
    layouts = ["cell-rows", "cell-columns"] if by_data else ["cell-columns", "cell-rows"]
    doubt = "the time could run down the columns or along the rows"
    return _ask(draft, doubt, *layouts, *["long"] * (recurs or not series))


def _count_row_labels(draft: Draft) -> int:
    """The most different labels in a column that gives every row one."""
    labels = [c for c in draft.free if c.hint.role in GROUPINGS or not c.is_numeric]
    return max((c.codes.max() for c in labels if c.codes.min()), default=0)


def _sample(columns: list[Column], blocks: Iterable[Grid]) -> np.ndarray:
    """(row, column), without the levels that each block of rows has of its own."""
    values = np.array([column.numbers[:SAMPLE] for column in columns[:SAMPLE]])
    for grid in blocks:
        values = np.array([centred(column, grid.cells[:SAMPLE]) for column in values])
    return values.T


def _said_by_names(
    columns: list[Column], parts: list[Numbered], trials: Iterable[Column], are_rows_labelled: bool
) -> tuple[bool, bool]:
    """Whether the time seems to run along the rows, and whether down the columns.

    Counting by ones is no sign of either: ids and frames both do.
    """
    if parts:
        numbers = np.array([part.number for part in parts])
        along = are_rows_labelled or parts[0].says_time or not could_be_ids(numbers)
        return along, any(map(clocks.is_paced, trials))
    along = bool(read_clock(pd.Categorical([c.name for c in columns]), "", "").unit)
    return along, not (along or are_rows_labelled)


def _by_rows_of_one_time(draft: Draft) -> str:
    """Where times repeat, the rows of one time are cells, or else groups of cells side by side."""
    cell, grid, times = keys.id_column(draft), draft.grid(), draft.times.values
    if draft.clock is None and keys.is_surely_long(draft):
        return "long"
    is_named = cell and (cell.hint.role == "cell" or "cell" in draft.closed) and not draft.regions
    runs_on = (np.diff(times[np.isfinite(times)]) < 0).sum() < 2
    if grid.repeats <= FEW_REPEATS and (runs_on or is_clock(np.unique(times))) and not is_named:
        return _unless_long(draft, has_time=runs_on and draft.clock is not None)
    if (cell and cell.is_given) or draft.of("reporter"):
        return "long"
    return _by_value_columns(draft, cell, grid)


def _by_value_columns(draft: Draft, cell: Column | None, grid: Grid) -> str:
    """A few columns over many rows of one time are reporters; many that are named alike, cells."""
    names = [c.name for c in draft.free if c.is_numeric and not (c.hint.role or is_measure(c.name))]
    stems = Counter(stem(name) for name in names if re.search(r"\d", name))
    common, count = stems.most_common(1)[0] if stems else ("", 0)
    if (count > 1 and names_cells(common)) or len(draft.of("cell")) > 1:
        return "cell-columns"
    n_rows = np.bincount(grid.slots[grid.order]).max(initial=0)
    if (
        (cell and cell.hint.trait != "vague")
        or draft.with_trait("signal")
        or hint(common).role == "channel"
        or (count < MANY and len(names) <= max(n_rows / (1 if cell else 2), 2))
    ):
        return "long"
    named = draft.hinted(*GROUPINGS, "channel")
    grid = draft.grid(*GROUPINGS, "channel").split(*(column.text.codes for column in named))
    others = keys.find_keys(grid, keys.label_columns(draft))
    are_groups = count >= MANY and n_rows <= FEW_GROUPS and all(map(keys.role_by_labels, others))
    if (others and are_groups) or not (cell or grid.repeats):
        return "cell-columns"
    doubt = f"each time has {n_rows} rows: of cells, or of groups with a column for each cell"
    return _ask(draft, doubt, "cell-columns", "long")


def _unless_long(draft: Draft, has_time: bool) -> str:
    """A column that counts round, or in blocks where no time runs, gives a long table away."""
    for column in [] if draft.regions else keys.label_columns(draft):
        codes, count = column.codes, column.codes.max()
        goes_round = np.mean(codes[count:] == codes[:-count]) > MOSTLY
        in_blocks = np.count_nonzero(np.diff(codes)) < min(2 * count, len(codes) / 3)
        if count > 2 and codes.min() and (goes_round or (in_blocks and not has_time)):
            doubt = f"{column.title} looks like the ids of cells, each with many rows"
            return _ask(draft, doubt, "cell-columns", "long", *["cell-rows"] * bool(draft.series()))
    return "cell-columns"


def _ask(draft: Draft, doubt: str, *layouts: str) -> str:
    """Until it is answered, the table has the first of the layouts."""
    text = f"In {draft.sheet.name}, {doubt}. Which is it?"
    draft.questions.append(Question.of(text, "layout", {LAYOUTS[name]: name for name in layouts}))
    return layouts[0]
