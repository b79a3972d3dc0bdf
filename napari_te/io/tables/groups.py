"""Fields, conditions and replicates. A column that groups the cells is used, or asked about."""

from collections.abc import Sequence

import numpy as np

from napari_te.io.tables.draft import Draft, listing
from napari_te.io.tables.evidence import Grid, continuity, determines
from napari_te.io.tables.keys import FEW_GROUPS, MOST_TRIED, label_columns, role_by_labels
from napari_te.io.tables.sheet import Column
from napari_te.io.tables.tracks import counts_images
from napari_te.model.reading import GROUPINGS

ANY_GROUP = ("condition", "field", "replicate")
MOST_LABELS = 1000
CONTINUOUS = 0.3
"""Traces with less continuity than this cannot show whether two rows are of one cell."""
GO_ON, BREAK_OFF = 0.7, 0.4
"""The continuity across a change of label, relative to that elsewhere. Between them it is open."""
IN_TURN = 0.3
"""A label that changes in more of the steps names fields that are imaged in turn."""
STEADY = 0.9
"""A label that so many of the cells keep is a grouping, and has slipped in the others."""


def unify_spellings(draft: Draft) -> None:
    """In the columns of words, but for the cells' names: there a and A may well differ."""
    for column in draft.columns:
        is_id = column.role == "cell" or (
            column.hint.role == "cell" and column.hint.trait != "vague"
        )
        if not (is_id or column.is_numeric) and 1 < column.codes.max() <= MOST_LABELS:
            strays = column.unify_spellings().items()
            draft.sheet.notes += [f"{stray!r} is taken for {usual!r}." for stray, usual in strays]


def settle_changing(draft: Draft, grid: Grid) -> Grid:
    """A label that changes within a cell is a phase of one movie, or the start of another."""
    named = draft.hinted(*GROUPINGS)
    others = [c for c in label_columns(draft) if c not in named and c.codes.max() <= FEW_GROUPS]
    for column in (*named, *others):
        if grid.changes(column.codes).any():
            grid = (_settle_named if column in named else _settle_unnamed)(draft, grid, column)
    return grid


def _settle_named(draft: Draft, grid: Grid, column: Column) -> Grid:
    """A changing column whose name says that it is a grouping."""
    role, split = column.hint.role, grid.split(column.codes)
    if _always_changes(grid, split):
        column.role = "ignored"
        return grid
    same = False if counts_images(draft) else _are_same_cells(draft, grid, split, column.codes)
    if same and _is_phase(grid, column):
        column.role = "ignored"
        draft.sheet.notes.append(f"{column.title} changes with time, so it groups no cells.")
    elif same is False or (same is None and role != "condition"):
        column.role = role
        return split
    else:
        doubt = f"changes within cells; as a {role} it cuts them in pieces"
        draft.ask(column, doubt, "ignored", role)
    return grid


def _settle_unnamed(draft: Draft, grid: Grid, column: Column) -> Grid:
    """Any other changing label is asked about only if it looks like a grouping."""
    if (row := _stray_row(grid, column)) is not None:
        doubt = f"groups the cells, but changes within one ({draft.sheet.where(row)}; a slip?)"
        draft.ask(column, doubt, *ANY_GROUP, "ignored")
        return grid
    if not _is_phase(grid, column) or column.hint.role == "cell":
        return grid
    if _always_changes(grid, split := grid.split(column.codes)):
        return grid
    is_next_movie = counts_images(draft) and not column.is_numeric
    if is_next_movie or _are_same_cells(draft, grid, split, column.codes) is False:
        doubt = "changes where the traces break off, as if other cells took over the ids"
        draft.ask(column, doubt, *ANY_GROUP, "ignored")
        return split
    return grid


def _is_phase(grid: Grid, column: Column) -> bool:
    """Does the time alone tell the label?"""
    return determines(grid.slots[grid.order], column.codes[grid.order])


def _always_changes(grid: Grid, split: Grid) -> bool:
    """As an image's name does."""
    return split.n_steps < grid.n_steps / 2


def settle_constant(draft: Draft, grid: Grid, needed: Sequence[Column]) -> None:
    """`needed` are the columns without which the ids repeat."""
    for column in draft.hinted(*GROUPINGS):
        column.role = column.hint.role
    quantities = {c.numbered.quantity if c.numbered else c for c in draft.of("reporter")}
    is_single = len(draft.of("reporter") if draft.layout == "long" else quantities) == 1
    has_ids = draft.layout != "cell-columns"
    for column in dict.fromkeys([*needed, *label_columns(draft)]):
        is_needed = column in needed
        if column.role or not (is_needed or _groups_anew(draft, grid, column)):
            continue
        could_be_channel = is_needed and is_single and has_ids
        labels = [label or "empty" for label in column.text[grid.firsts].unique()]
        role = _evident_role(draft, grid, column, is_needed)
        if could_be_channel and _shares_places(draft, grid, column):
            column.role = "channel"
        elif role and not (could_be_channel and role == "condition" and not column.is_numeric):
            column.role = "ignored" if _is_told_by(draft, role, grid, column.text.codes) else role
        else:
            unused = ["measure" if column.is_numeric else "ignored"]
            unused += ["excluded"] * (len(labels) == 2)
            others = ["channel"] * could_be_channel + ["cell"] * has_ids if is_needed else unused
            doubt = f"splits the cells into {len(labels)} groups ({listing(labels, 4)})"
            draft.ask(column, doubt, *ANY_GROUP, *others)


def _groups_anew(draft: Draft, grid: Grid, column: Column) -> bool:
    """Is a column constant within cells, in a few groups that the conditions do not tell?"""
    firsts, count = grid.firsts, len(np.unique(column.codes[grid.firsts]))
    most = min(FEW_GROUPS, len(firsts) / 3) if column.is_numeric else len(firsts) / 2
    lengths = np.bincount(grid.cells[grid.order])[grid.cells[firsts]]
    return (
        1 < count <= (len(firsts) if draft.layout == "cell-columns" else most)
        and not grid.changes(column.codes).any()
        and column.hint.role not in draft.closed & {*GROUPINGS}
        and not _is_told_by(draft, "condition", grid, column.codes)
        and np.ptp(column.numbers[firsts] - lengths) != 0  # it is the track's length
    )


def _evident_role(draft: Draft, grid: Grid, column: Column, is_needed: bool) -> str:
    """What a grouping's labels say that it is, unless the other groupings speak against it."""
    role, codes = role_by_labels(column), column.codes
    if not role and is_needed and column.is_numeric and codes.max() > FEW_GROUPS:
        return "field"
    if role != "condition":
        return "" if role in draft.closed else role
    # A treatment is given to whole fields, and is no other name for the day.
    is_by_field = is_needed or not draft.of("field") or _is_told_by(draft, "field", grid, codes)
    is_new = not draft.of("condition") and not _is_told_by(draft, "replicate", grid, codes)
    return role if is_by_field and is_new else ""


def _shares_places(draft: Draft, grid: Grid, column: Column) -> bool:
    """Are the cells in the same places under each label? Then they are the same cells."""
    others = [c for c in draft.of("cell", *GROUPINGS) if c is not column]
    spots = Grid(grid.slots + 1, grid.slots).split(*(c.text.codes for c in others)).cells
    places = [c.numbers for c in draft.of("x", "y") if c.codes.max() > FEW_GROUPS]
    return bool(places) and all(determines(spots[grid.order], p[grid.order]) for p in places)


def _is_told_by(draft: Draft, role: str, grid: Grid, codes: np.ndarray) -> bool:
    label = draft.label(role)
    return label is not None and determines(label.codes[grid.firsts], codes[grid.firsts])


def _stray_row(grid: Grid, column: Column) -> int | None:
    """Where a column changes, if it groups the cells but for a tenth of them at most."""
    codes, differs = column.codes, grid.changes(column.codes) != 0
    if np.nan_to_num(grid.changes(column.numbers)).any():
        return None  # a number that changes is a measurement; one that is left out, a slip
    changes = grid.steps[1][differs]
    steady = grid.firsts[~np.isin(grid.cells[grid.firsts], grid.cells[changes])]
    labels = np.unique(codes[steady])
    is_grouping = len(steady) >= STEADY * len(grid.firsts) and 1 < len(labels) <= len(steady) / 3
    return int(changes[0]) if is_grouping and labels.all() else None


def _are_same_cells(draft: Draft, grid: Grid, split: Grid, codes: np.ndarray) -> bool | None:
    """Do the traces go on where a label changes? None if they cannot tell."""
    changes = grid.changes(codes) != 0
    if len(grid.firsts) == 1:
        return True
    if changes.mean() > IN_TURN:
        return False
    columns = [c for c in (*draft.of("reporter"), *draft.free) if c.is_numeric][:MOST_TRIED]
    within = np.nan_to_num([continuity(c.numbers, split.steps, grid.slots) for c in columns])
    if within.max(initial=0) < CONTINUOUS:
        return None
    seams = grid.steps[0][changes], grid.steps[1][changes]
    across = continuity(columns[within.argmax()].numbers, seams, grid.slots) / within.max()
    return True if across > GO_ON else False if across < BREAK_OFF else None
