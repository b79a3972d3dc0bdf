"""Which way the time runs, and whether the cells are rows or columns."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from napari_te.io.tables import clocks, keys
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import SAMPLE, Grid, could_be_ids, is_clock, time_axis
from napari_te.io.tables.keys import FEW_GROUPS, MANY
from napari_te.io.tables.names import hint, is_measure, names_cells, stem
from napari_te.io.tables.sheet import Column
from napari_te.io.tables.times import read_clock, read_times
from napari_te.model.reading import GROUPINGS, LAYOUTS, Question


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
    """ "cell-rows" if the time runs along the rows; "" if it runs down the columns."""
    series = {name: columns for name, columns in draft.series().items() if not names_cells(name)}
    is_mostly_series = sum(map(len, series.values())) >= max(MANY, (len(draft.columns) + 1) / 2)
    cell, recurs = keys.id_column(draft), any(len(grid.firsts) > 1 for grid in trials.values())
    if draft.regions or ((named or recurs) and not is_mostly_series):
        return ""
    if named:  # unless each row has an id of its own, and its time is one more fact about it
        runs = np.mean(np.diff(read_times(draft.sheet, named).values) > 0) > 0.7
        return "" if runs or named.is_given or cell or not draft.hinted("cell") else "cell-rows"
    columns = max(series.values(), key=len, default=[c for c in draft.free if c.is_numeric])
    if len(columns) < 3 or (not series and (trials or keys.is_surely_long(draft))):
        return ""

    # Signs of the axis that time runs along. Counting by ones is none: ids and frames both do.
    labels = [
        c for c in draft.free if c.hint.role in GROUPINGS or not (c.is_numeric or c in trials)
    ]
    counts = [c.codes.max() for c in labels if c.codes.min()]
    has_ids = bool(draft.hinted("cell") or "cell" in draft.closed)
    has_ids |= max(counts, default=0) > min(len(draft.sheet) / 2, 2 * MANY)
    is_labelled = has_ids or (max(counts, default=0) > 1 and not trials)
    signs = {0 for c in trials if not c.is_numeric or not could_be_ids(c.numbers)}
    if series:
        parts = [column.numbered for column in columns if column.numbered]
        numbers = np.array([part.number for part in parts])
        if parts[0].unit or (has_ids and parts[0].quantity):
            return "cell-rows"
        is_from_zero = len({*map(stem, series)}) > 1 and not numbers.min() and not trials
        signs |= {1} if is_labelled or is_from_zero or not could_be_ids(numbers) else set()
    elif np.isfinite(read_clock(pd.Categorical([c.name for c in columns]), "", "").values).any():
        signs.add(1)
    elif not is_labelled:
        signs.add(0)
    by_data = time_axis(np.array([column.numbers[:SAMPLE] for column in columns[:SAMPLE]]).T)
    if len(found := {*signs, by_data} - {None}) == 1:
        return "cell-rows" if found == {1} else ""
    layouts = ["cell-rows", "cell-columns"] if by_data else ["cell-columns", "cell-rows"]
    doubt = "the time could run down the columns or along the rows"
    return _ask(draft, doubt, *layouts, *["long"] * (recurs or not series))


def _by_rows_of_one_time(draft: Draft) -> str:
    """Where times repeat, the rows of one time are cells, or else groups of cells side by side."""
    cell, grid, times = keys.id_column(draft), draft.grid(), draft.times.values
    is_named = cell is not None and (cell.hint.role == "cell" or "cell" in draft.closed)
    is_long = is_named or (draft.clock is None and keys.is_from_fiji(draft))
    runs_on = (np.diff(times[np.isfinite(times)]) < 0).sum() < 2
    if grid.repeats <= 0.3 and (runs_on or is_clock(np.unique(times))):
        if draft.regions or not is_long:
            return _unless_long(draft, has_time=runs_on and draft.clock is not None)
        if draft.clock is None:
            return "long"
    if (cell and cell.is_given) or draft.of("reporter"):
        return "long"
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
    grid = grid.split(*(column.text.codes for column in draft.hinted(*GROUPINGS)))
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
        goes_round = np.mean(codes[count:] == codes[:-count]) > 0.8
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
