"""Which columns tell a row from the other rows of its time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft, assign
from napari_te.io.tables.evidence import Grid
from napari_te.io.tables.lineages import divides
from napari_te.io.tables.names import role_of_labels, stem
from napari_te.io.tables.sheet import Column
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS

FEW_GROUPS = 24
"""Numbers with more different values than this are measurements, unless they are whole."""
MANY = 5
"""Fewer numbered columns than this may be channels; more are cells or times."""
STRAY_REPEATS = 0.02
"""A few rows that were pasted twice must not hide the key. They are refused later, by name."""
MOST_TRIED = 8
"""Of the columns, since each combination of them costs a sort of the whole table."""
ROWS_FOR_LEVELS = 999
RECURRING = 0.9
"""Ids recur if there are no more different ones than this share of the rows."""
DOSE_RANGE = 9.9
"""Doses span tenfold or more; the dishes 1, 2 and 4 do not."""
DOSE_UNEVENNESS = 1.3
"""Room for the steps of 1, 3, 10 and of 1, 2, 5, 10."""
UNTRACKED = ("", "none", "nan", "na", "-1")


def label_columns(draft: Draft, most: float = 0.5) -> list[Column]:
    """The free columns that could name cells or groups: text first, then the fewest values.

    `most` limits their different values, as a share of the rows.
    """
    traces = {c for columns in draft.series().values() if len(columns) >= MANY for c in columns}
    found = [
        c
        for c in draft.free
        if c.hint.role not in ("ignored", "time", "frame", "excluded")
        and (c.hint.trait != "computed" and c not in traces)
        and not _is_measured(c)
        and 0 < c.codes.max() <= most * len(draft.sheet)
    ]
    return sorted(found, key=lambda c: (c.codes.max() == 1, c.is_numeric, c.codes.max()))


def _is_measured(column: Column) -> bool:
    """Has it fractions, and more different ones than doses would? A sample spares counting all."""
    step = len(column.values) // ROWS_FOR_LEVELS + 1
    return column.has_fractions and len(pd.unique(column.numbers[::step])) > FEW_GROUPS


def role_by_labels(column: Column) -> str:
    """Words and doses are taken for conditions, which pools nothing. Other numbers could be any."""
    labels = [*column.text.unique()]
    if (role := role_of_labels(labels)) in GROUPINGS:
        return role
    stems = {stem(label) for label in labels}
    is_flag = {*map(str.lower, labels)} in ({"true", "false"}, {"yes", "no"})
    are_words = len(stems) > 1 and max(map(len, stems)) > 1 and not is_flag
    return "condition" if "" not in labels and (are_words or _are_doses(column)) else ""


def id_column(draft: Draft) -> Column | None:
    """The column that is said to name the cells, if its names recur."""
    for column in draft.of("cell") or draft.hinted("cell"):
        is_id = column.hint.role == "cell" or "cell" in draft.closed or not column.has_fractions
        if is_id and column.codes.max() <= RECURRING * len(draft.sheet):
            return column
    return None


def _is_from_fiji(draft: Draft) -> bool:
    """Its Results table has row numbers without a name, and a Mean."""
    return not draft.sheet.top.names[0] and "mean" in map(str.lower, draft.sheet.top.names)


def is_surely_long(draft: Draft) -> bool:
    """Whatever its times: a table with ids that recur, or Fiji's Results."""
    if draft.layout or draft.regions or len(draft.of("cell")) > 1:
        return draft.layout == "long"
    return id_column(draft) is not None or _is_from_fiji(draft)


def name_cells(draft: Draft) -> None:
    """Take the column that is said to name each row's cell, and leave out the rows of none."""
    sheet = draft.sheet
    if draft.layout == "cell-rows":
        assign([] if draft.of("cell") else draft.hinted("cell")[:1], "cell")
        return
    if _is_from_fiji(draft):
        _number_fiji_rows(draft)
    elif cell := id_column(draft):
        cell.role = "cell"
    if draft.clock is None and "cell" not in draft.labels:
        raise InputError(
            f"The time column of {sheet.name} was not recognised. Name it (--time-column)."
        )
    if (cells := draft.label("cell")) is None:
        return
    timed = np.isfinite(draft.times.values)
    untracked = cells.categories.str.lower().isin(UNTRACKED)[cells.codes] & timed
    if untracked[timed].all():
        raise InputError(
            f"No row of {sheet.name} has a track label in {draft.of('cell')[0].title}. Track the"
            " cells and export again, or name the column of their ids (--cell-column)."
        )
    draft.leave_out(untracked, f"{untracked.sum():,} rows belong to no track and were left out.")


def identify(draft: Draft) -> tuple[Grid, list[Column]]:
    """The cells; and the columns of unknown meaning that are needed to tell them apart."""
    grid = draft.grid("cell", *GROUPINGS, "channel")
    for column in draft.hinted(*GROUPINGS, "channel"):
        split = grid.split(column.text.codes) if grid.repeats else grid
        if split.repeats < grid.repeats and split.n_steps >= grid.n_steps:
            column.role, grid = column.hint.role, split
    lacks_ids = draft.layout != "cell-columns" and draft.label("cell") is None
    most = 1 if lacks_ids and draft.layout == "cell-rows" else 0.5
    columns = label_columns(draft, most) if grid.repeats else []
    if divides(draft, grid):  # any numbering within the frame would tell sisters apart
        columns = [column for column in columns if not column.is_numeric]
    needed = sorted(find_keys(grid, columns), key=lambda c: (not role_by_labels(c), c.codes.max()))
    grid = grid.split(*(column.text.codes for column in needed))
    if lacks_ids and needed:
        needed.pop().role = "cell"
    elif lacks_ids and draft.layout == "cell-rows":
        draft.labels["cell"] = pd.Categorical(np.arange(len(draft.sheet)).astype(str))
        grid = draft.grid("cell")
    elif lacks_ids:
        raise InputError(
            f"The cell column of {draft.sheet.name} was not recognised. Name it (--cell-column)."
            " If the cells are not tracked, track them first (in CellProfiler with TrackObjects)."
        )
    return grid, needed


def find_keys(grid: Grid, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The fewest of these columns that leave a cell one row at each time, and its trace whole."""
    if grid.repeats <= STRAY_REPEATS:
        return ()
    whole = max(grid.n_steps, len(grid.order) / 2) if grid.slots.max() else 0
    # A key that cuts the traces short does so in any company.
    useful = [c for c in columns[:MOST_TRIED] if grid.split(c.text.codes).n_steps >= grid.n_steps]
    for size in (1, 2, 3):
        fitting = {}
        for keys in combinations(useful, size):
            trial = grid.split(*(column.text.codes for column in keys))
            if trial.repeats <= STRAY_REPEATS and trial.n_steps >= whole:
                fitting[keys] = trial.n_steps
        if fitting:
            return max(fitting, key=fitting.__getitem__)
    return ()


def _are_doses(column: Column) -> bool:
    """A dilution series, such as 0, 1, 3, 10: no one numbers fields or dishes like that."""
    levels = np.unique(column.numbers)
    factors = levels[levels > 0][1:] / levels[levels > 0][:-1]
    is_series = len(levels) > 2 and levels[0] >= 0 and factors.prod() > DOSE_RANGE
    return bool(
        is_series and factors.min() >= 2 and factors.max() < DOSE_UNEVENNESS * factors.min()
    )


def _number_fiji_rows(draft: Draft) -> None:
    """Fiji labels a row image:ROI:slice, if at all. Its rows come in the order of both."""

    def count(grid: Grid) -> np.ndarray:
        return pd.Series(grid.cells).groupby(grid.cells).cumcount().to_numpy()

    for column in draft.of("cell") or draft.hinted("cell")[:1]:
        names = pd.Series(column.text).str.replace(r"^[^:]*:([^:]+).*", r"\1", regex=True)
        if names.nunique() <= len(draft.sheet) / 2:
            column.role, draft.labels["cell"] = "cell", pd.Categorical(names)
    if draft.clock is None and "cell" in draft.labels:
        draft.times = replace(draft.times, values=count(draft.grid("cell")).astype(float))
    elif draft.clock is not None and not draft.of("cell"):
        grid = draft.grid("channel").split(*(column.codes for column in draft.hinted("channel")))
        order = count(grid.split(grid.slots + 1))
        if np.ptp(np.bincount(order[grid.order])):
            raise InputError(
                f"{draft.sheet.name} names no ROI, and its slices differ in rows. Measure with"
                " 'Display label' on."
            )
        draft.labels["cell"] = pd.Categorical((order + 1).astype(str))
