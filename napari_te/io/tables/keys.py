"""Which columns give each row its time, and tell it from the other rows of that time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import FAR, Grid, is_clock, roughness, smoothest
from napari_te.io.tables.names import MEASURED_BY_CELLPROFILER, SUMMARY, plain
from napari_te.io.tables.numbers import has_number
from napari_te.io.tables.times import read_times, unrounded
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, Choice, Question

FEW_GROUPS = 24
"""Numbers with more different values than this are measurements, unless they are whole."""
STRAY_REPEATS = 0.02
"""A few rows that were pasted twice must not hide the key. They are refused later, by name."""
MOST_TRIED = 8


def label_columns(draft: Draft) -> list[int]:
    """The free columns that could name cells or groups: text first, then the fewest values."""
    sheet, ranks = draft.sheet, {}
    for at in draft.free:
        is_measured = MEASURED_BY_CELLPROFILER.match(sheet.header[at])
        if is_measured or draft.hints[at][0] in ("ignored", "time", "frame", "excluded"):
            continue
        some = sheet.try_numbers(at)[:: len(sheet) // 1000 + 1]
        if (some % 1 > 0).any() and len(pd.unique(some)) > FEW_GROUPS:
            continue
        if 0 < (count := sheet.codes(at).max()) <= len(sheet) / 2:
            ranks[at] = (count == 1, sheet.is_numeric(at), count)
    return sorted(ranks, key=ranks.__getitem__)


def id_column(draft: Draft) -> int | None:
    """The column that is said to name the cells, if its names recur."""
    for at in draft.of("cell") or draft.hinted("cell"):
        is_named = draft.hints[at][0] == "cell" or "cell" in draft.closed
        is_id = is_named or not (draft.sheet.try_numbers(at) % 1 > 0).any()
        if is_id and draft.sheet.codes(at).max() <= 0.9 * len(draft.sheet):
            return at
    return None


def use_clock(draft: Draft, column: int) -> None:
    """Take the times from a column."""

    def cells() -> np.ndarray:
        named = [*draft.of("cell", *GROUPINGS), *draft.hinted("cell", *GROUPINGS)]
        return draft.grid().split(*map(draft.codes, named)).cells

    draft.roles.setdefault(column, "frame" if draft.hints[column][0] == "frame" else "time")
    draft.clock = column
    draft.times = unrounded(read_times(draft.sheet, column, draft.settings.time_unit, cells))
    if np.isnan(draft.times.values).all():
        raise InputError(
            f"Column {draft.sheet.titles[column]} of {draft.sheet.name} holds no times that can be"
            " read. Write numbers or h:mm:ss, or name another time column (--time-column)."
        )
    if draft.roles[column] == "frame" and not draft.times.unit:
        draft.times = replace(draft.times, unit="frame")


def name_clock(draft: Draft) -> None:
    """Take the column that is said to hold the times, and does."""
    sheet = draft.sheet
    if len(given := draft.of("time")) > 1:
        both = " and ".join(sheet.titles[at] for at in given[:2])
        raise InputError(f"Both {both} are set as the time of {sheet.name}. Keep one.")
    named = given or [*draft.of("frame"), *draft.hinted("time", "frame")]
    if not given:  # T may be a cell and Min an intensity: a time seldom falls from row to row
        short = [at for at in named if plain(sheet.header[at]) in ("t", "min")]
        named = [at for at in named if at not in short or _could_be_time(sheet.try_numbers(at))]
    running = (at for at in named if _n_times(draft, at) > 1)
    if named:
        use_clock(draft, named[0] if len(named) == 1 else next(running, named[0]))


def recurring_clocks(draft: Draft) -> dict[int, Grid]:
    """The unnamed columns whose even steps recur, as time does in every cell; and those cells."""
    sheet, cell, labels = draft.sheet, id_column(draft), label_columns(draft)
    known = {cell, *draft.of(*GROUPINGS, "channel"), *draft.hinted(*GROUPINGS, "channel")}
    named = [draft.codes(at) for at in known if at is not None]
    unknown = [at for at in dict.fromkeys([*labels, *draft.free]) if not draft.hints[at][0]]
    trials: dict[int, Grid] = {}
    for at in unknown[: 3 * MOST_TRIED]:
        slots, distinct = pd.factorize(read_times(sheet, at).values, sort=True)
        if not (2 < len(distinct) <= len(sheet) / 2 and is_clock(distinct)):
            continue
        grid = Grid(np.zeros(len(sheet), np.int64), slots).split(*named)
        keys = find_keys(draft, grid, [key for key in labels if key != at and key not in known])
        grid = grid.split(*map(draft.codes, keys))
        if grid.repeats <= STRAY_REPEATS and np.mean(grid.advances == 1) > 0.5:
            trials[at] = grid
    return trials


def find_clock(draft: Draft) -> None:
    """Of the recurring clocks, take the one along which the values are traces, or ask."""
    if not (trials := recurring_clocks(draft)):
        return
    sheet, labels = draft.sheet, label_columns(draft)
    values = [at for at in (*draft.of("reporter"), *draft.free) if sheet.is_numeric(at)]
    values = [at for at in values if at not in trials]
    values = [at for at in values if at not in labels] or values[-1:]
    scores = [
        min((_roughness(sheet.try_numbers(at), grid) for at in values[:MOST_TRIED]), default=1)
        for grid in trials.values()
    ]
    best = smoothest(scores, len(sheet)) if len(trials) > 1 else 0
    if best is None:
        titles = [sheet.titles[at] for at in trials]
        choices = tuple(Choice(title, "roles", f"{title}=time") for title in titles)
        draft.questions.append(Question(f"Which column of {sheet.name} is the time?", choices))
    use_clock(draft, list(trials)[best or 0])


def find_keys(draft: Draft, grid: Grid, columns: Sequence[int]) -> tuple[int, ...]:
    """The fewest of these columns that leave a cell one row at each time, and its trace whole."""
    if grid.repeats <= STRAY_REPEATS:
        return ()
    codes = {at: draft.codes(at) for at in columns[:MOST_TRIED]}
    whole = max(grid.n_steps, len(grid.order) / 2)
    # A key that cuts the traces short does so in any company.
    codes = {at: c for at, c in codes.items() if c.max() and grid.split(c).n_steps >= grid.n_steps}
    for size in (1, 2, 3):
        trials = {
            keys: grid.split(*map(codes.__getitem__, keys)) for keys in combinations(codes, size)
        }
        fitting = {
            keys: trial.n_steps
            for keys, trial in trials.items()
            if trial.repeats <= STRAY_REPEATS and trial.n_steps >= whole
        }
        if fitting:
            return max(fitting, key=fitting.__getitem__)
    return ()


def drop_untimed(draft: Draft, values: Sequence[int]) -> None:
    """Leave out remarks, totals and headers amid the rows. Values without a time are refused."""
    sheet, untimed = draft.sheet, np.isnan(draft.times.values)
    if draft.clock is None or not untimed.any():
        return
    has_values = np.isfinite(sheet.matrix(values, untimed)).any(axis=1)
    header = [name for name in sheet.header if name]
    remarks: list[str] = []
    for row, is_filled in zip(np.flatnonzero(untimed).tolist(), has_values, strict=True):
        first = sheet.row_text(row)[0] if is_filled or len(remarks) < 5 else ""
        if is_filled and first != header[0] and not SUMMARY.fullmatch(plain(first)):
            raise InputError(
                f"{sheet.where(row)} has values but no time in column {sheet.titles[draft.clock]}."
                " Correct the row, or name the time column (--time-column)."
            )
        remarks += [first[:40]] * bool(first and not has_number(first))
    quoted = f": {', '.join(dict.fromkeys(remarks[:5]))}" * bool(remarks)
    sheet.notes.append(f"{untimed.sum():,} rows without a time were left out{quoted}.")
    draft.drop_rows(untimed)


def _could_be_time(values: np.ndarray) -> bool:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    is_even = is_clock(distinct) and counts.min() > counts.max() / 3
    return bool(is_even or np.count_nonzero(np.diff(values) < 0) <= len(values) / 4)


def _n_times(draft: Draft, column: int) -> int:
    return pd.Series(read_times(draft.sheet, column).values).nunique()


def _roughness(values: np.ndarray, grid: Grid) -> float:
    """Of the traces end to end, with gaps between them."""
    places = np.arange(len(grid.order)) + FAR * grid.is_first.cumsum()
    line = np.full(places[-1] + 1, np.nan)
    own = pd.Series(values[grid.order])
    line[places] = own - own.groupby(grid.slots[grid.order]).transform("mean")
    return roughness(line[None])
