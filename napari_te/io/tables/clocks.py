"""Which column gives each row its time."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from napari_te.io.tables import keys
from napari_te.io.tables.draft import Draft, assign
from napari_te.io.tables.evidence import (
    MOSTLY,
    Grid,
    centred,
    could_be_ids,
    is_clock,
    roughness,
    smoothest,
)
from napari_te.io.tables.names import stem
from napari_te.io.tables.sheet import Column
from napari_te.io.tables.times import read_times, unrounded
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, Question
from napari_te.model.timegrid import ordinary_steps

MOST_DOSES = 7
"""More even steps than this are no series of doses."""
EVEN = 0.05
"""Times out of order pass only if their steps differ by less than this share."""


def named_clock(draft: Draft) -> Column | None:
    """The column that is said to hold the times, and does."""
    if len(given := draft.of("time")) > 1:
        both = f"{given[0].title} and {given[1].title}"
        raise InputError(f"Both {both} are set as the time of {draft.sheet.name}. Keep one.")
    hinted = draft.hinted("time", "frame")
    hinted = [c for c in hinted if c.hint.trait != "vague" or _could_be_time(c.numbers)]
    named = given or [*draft.of("frame"), *hinted]
    if len(named) > 1:
        running = (c for c in named if Grid.at(read_times(draft.sheet, c).values).slots.max() > 0)
        return next(running, named[0])
    return next(iter(named), None)


def unnamed_clocks(draft: Draft) -> dict[Column, Grid]:
    """The columns that could be the time although no name says so, and the cells that each makes.

    Such a column goes through the same even steps in every cell; or else once, down the table.
    """
    labels, cell = keys.label_columns(draft), keys.id_column(draft)
    known = {cell, *draft.of(*GROUPINGS, "channel"), *draft.hinted(*GROUPINGS, "channel")}
    stems = Counter(stem(column.name) for column in draft.columns)
    loners = [c for c in draft.free if stems[stem(c.name)] == 1 or not re.search(r"\d", c.name)]
    loners = [c for c in loners if c.hint.role in ("", "ignored") and c not in draft.regions]
    found: dict[Column, Grid] = {}
    for column in dict.fromkeys([*labels, *loners][: 3 * keys.MOST_TRIED]):
        grid = Grid.at(times := read_times(draft.sheet, column).values)
        distinct = np.unique(times[np.isfinite(times)])
        if not column.hint.role and 2 < len(distinct) <= len(times) / 2 and is_clock(distinct):
            grid = grid.split(*(c.text.codes for c in known if c))
            others = keys.find_keys(grid, [c for c in labels if c is not column and c not in known])
            grid = grid.split(*(c.text.codes for c in others))
            if grid.repeats <= keys.STRAY_REPEATS and np.mean(grid.advances == 1) > 0.5:
                found[column] = grid
    if not found and not keys.is_surely_long(draft):
        found = {column: draft.grid() for column in loners if _runs_once(draft, column)}
    # Clocks that go in step give the same traces, so the best of them stands for all.
    by_steps = {found[c].slots.tobytes(): c for c in sorted(found, key=_rank)[::-1]}
    return {column: grid for column, grid in found.items() if column in by_steps.values()}


def likeliest(draft: Draft, trials: dict[Column, Grid]) -> Column | None:
    """The clock along which the values are smooth, or the one that cannot be ids; else ask."""
    columns = [*trials]
    if len(columns) < 2:
        return next(iter(columns), None)
    labels = keys.label_columns(draft)
    values = [c for c in draft.of("reporter", "") if c.is_numeric and c not in trials]
    values = [c for c in values if c not in labels][: keys.MOST_TRIED] or values[-1:]
    series = [column.numbers for column in values]
    for grid in trials.values():  # the levels of a few cells could look smooth by chance
        series = [centred(numbers, grid.cells) for numbers in series]
    scores = [min((roughness(g.matrix(s)) for s in series), default=1) for g in trials.values()]
    if (best := smoothest(scores, len(draft.sheet))) is not None:
        return columns[best]
    if len(paced := [*filter(is_paced, columns)]) == 1 and paced[0].codes.max() > MOST_DOSES:
        return paced[0]
    text = f"Which column of {draft.sheet.name} is the time?"
    draft.questions.append(
        Question.of(text, "roles", {c.title: f"{c.title}=time" for c in columns})
    )
    return columns[0]


def use_clock(draft: Draft, column: Column) -> None:
    """Take the times from a column."""

    def cells() -> np.ndarray:
        named = [*draft.of("cell", *GROUPINGS), *draft.hinted("cell", *GROUPINGS)]
        return draft.grid().split(*(c.text.codes for c in named)).cells

    assign([column], "frame" if column.hint.role == "frame" else "time")
    times = unrounded(read_times(draft.sheet, column, draft.settings.time_unit, cells))
    if np.isnan(times.values).all():
        raise InputError(
            f"Column {column.title} of {draft.sheet.name} holds no times that can be read. Write"
            " numbers or h:mm:ss, or name another time column (--time-column)."
        )
    unit = times.unit or "frame" * (column.role == "frame")
    values = np.where(draft.is_used, times.values, np.nan)
    draft.clock, draft.times = column, replace(times, values=values, unit=unit)


def count_frames_instead(draft: Draft, grid: Grid) -> Grid:
    """If a cell has a time stamp twice, but each frame once."""
    clock = draft.clock
    for column in (*draft.of("frame"), *draft.hinted("frame")):
        frames = Grid(grid.cells, Grid.at(np.where(draft.is_used, column.numbers, np.nan)).slots)
        if grid.repeats and clock and not clock.is_given and not frames.repeats:
            draft.sheet.notes.append(f"{clock.title} repeats a time, so the frames count.")
            clock.role = "ignored"
            use_clock(draft, column)
            return frames
    return grid


def is_paced(column: Column) -> bool:
    """Does a clock go in a way that ids would not?"""
    return not (column.is_numeric and could_be_ids(column.numbers))


def _runs_once(draft: Draft, column: Column) -> bool:
    """Evenly; but the first column may also rise at any pace, or be even and out of order."""
    times = read_times(draft.sheet, column).values
    distinct = np.unique(times := times[np.isfinite(times)])
    if len(distinct) <= max(len(times) / 2, 1):
        return False
    if column is draft.columns[0]:
        steps = np.diff(distinct)
        return bool((np.diff(times) >= 0).all() or np.ptp(steps) < EVEN * steps[0])
    return len(times) > 4 and is_clock(times) and ordinary_steps(times).mean() > MOSTLY


def _rank(column: Column) -> tuple[bool, float, bool]:
    """Row numbers come last. The experiment's own clock starts nearest to zero."""
    first = np.nanmin(column.numbers) if column.is_numeric else 0
    return not column.name or bool(column.hint.role), abs(first), not is_paced(column)


def _could_be_time(values: np.ndarray) -> bool:
    """T may be a cell and Min an intensity: a time seldom falls from row to row."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_even = is_clock(distinct) and counts.min() > counts.max() / 3
    return bool(is_even or np.count_nonzero(np.diff(values) < 0) <= len(values) / 4)
