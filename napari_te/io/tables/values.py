"""Which columns hold traces, and which only stand among them: a clock, an average, an area."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_te.io.movies.filenames import distinct_parts
from napari_te.io.tables.draft import Draft, assign, listing
from napari_te.io.tables.evidence import Grid, determines
from napari_te.io.tables.groups import ANY_GROUP
from napari_te.io.tables.names import SUMMARY, axis, hint, is_measure, plain, stem, words
from napari_te.io.tables.sheet import Column
from napari_te.model.errors import InputError
from napari_te.model.gappy import mean_of
from napari_te.model.reading import Question

MAX_MEASURES = 20
FEWEST_TIMES = 6
MOST_TIMES = 60
ROUNDING = 0.15
"""A summary is rounded by less than this share of a cell's usual distance from the mean."""
MOST_SUMMARIES = 4
"""As many as stand side by side at one end of the cells, such as the mean, SD, n and SEM."""
IN_STEP = 0.999
"""The correlation of a second clock with the first. A cell that only rises stays below it."""
SELDOM_FALLS = 0.2
"""The share of rows in which a clock may fall back, as at each new block. A trace does in half."""
SUMMARIES = {"mean": "mean", "median": "median", "sum": "sum"}
SUMMARIES |= {"std": "standard deviation", "sem": "standard error"}


def propose_places_and_flags(draft: Draft) -> None:
    """Positions are two columns that differ only in x and y. A lone y is a reporter."""
    assign([c for c in draft.hinted("excluded") if not c.has_fractions], "excluded")
    pairs: dict[str, dict[str, Column]] = {}
    for column in (*draft.of("x", "y"), *draft.free):
        if (found := axis(column.name)) and column.is_numeric:
            pairs.setdefault(found[1], {}).setdefault(found[0], column)
    whole = [pairs[rest] for rest in sorted(pairs, key=lambda r: not r) if len(pairs[rest]) > 1]
    for role, column in whole[0].items() if whole else ():
        assign([] if draft.of(role) else [column], role)


def propose_reporters(draft: Draft, grid: Grid, needed: Sequence[Column]) -> None:
    """Of a long table: what varies within cells, and is no clock, nor a cell's shape or place."""
    if "reporter" in draft.closed:
        return
    numeric = [c for c in draft.free if c.is_numeric and c.hint.role in ("", "excluded")]
    numeric = [column for column in numeric if column not in needed]
    if not (found := [column for column in numeric if column.hint.trait == "signal"]):
        varying = [c for c in numeric if np.nan_to_num(grid.changes(c.numbers)).any()]
        named = [column for column in varying if not is_measure(column.name)]
        found = [c for c in named if not _follows_the_clock(draft, grid, c)] or named
        if not found and not draft.of("reporter"):  # then positions are all that was measured
            places = [column for column in draft.of("x", "y") if not column.is_given]
            found = places + [c for c in varying if not places or plain(c.name) == "z"]
    for column in found:
        column.role = "reporter"
    if not draft.of("reporter"):
        raise InputError(
            f"{draft.sheet.name} has no column that varies within cells. Name the reporters"
            " (--columns)."
        )


def propose_series(draft: Draft) -> None:
    """Of a row for each cell. Where no names are numbered, the columns are one reporter's times."""
    series = draft.series() or {"": [c for c in _may_hold_traces(draft) if not c.hint.role]}
    beside = {name for name in series if is_measure(name) or axis(name)}
    for name, columns in series.items():
        is_reporter = (name not in beside or beside == {*series}) and "reporter" not in draft.closed
        assign(columns, "reporter" if is_reporter else "measure")
    if not draft.of("reporter"):
        raise InputError(
            f"{draft.sheet.name} has no columns of values. Name the reporters (--columns)."
        )


def propose_measures(draft: Draft) -> None:
    """Keep the other numbers beside the reporters, unless they are a tracker's dozens."""
    if draft.layout == "long" and not draft.of("frame"):
        assign([c for c in draft.hinted("frame") if c.is_numeric][:1], "frame")
    spare = [c for c in draft.hinted("") if c.is_numeric and c.name]
    areas = [column for column in spare if column.hint.trait == "area"]
    assign(spare if len(spare) <= MAX_MEASURES + len(areas) else areas, "measure")


def propose_cells(draft: Draft, grid: Grid) -> None:
    """Of a column for each cell."""
    for column in draft.hinted("time", "frame", "ignored", "cell"):  # unless T is a cell's name
        if (
            not column.has_fractions
            or np.mean(np.diff(column.numbers[grid.order]) < 0) < SELDOM_FALLS
        ):
            column.role = "ignored"
    columns = [c for c in _may_hold_traces(draft) if c in draft.regions or not draft.regions]
    for column in columns:
        region = draft.regions.get(column)
        if region and not (region.is_signal and np.nan_to_num(column.numbers).any()):
            column.role = "ignored" if column.is_empty else "measure"
        elif hint(cell_of(draft, column)).role == "background":
            column.role = "background"
    columns = [c for c in columns if not c.role and "reporter" not in draft.closed]
    if not draft.regions and len(columns) > 1:
        _remove_impostors(draft, grid, columns)
    assign(columns, "cell")
    if not draft.of("cell", "reporter"):
        raise InputError(
            f"{draft.sheet.name} has times but no column of values. Check its separator."
        )
    if prefix_role(draft) == "auto" and (kinds := [*dict.fromkeys(prefixes(draft).values())]):
        text = f"In {draft.sheet.name}, the columns are of several kinds ({listing(kinds, 4)})."
        answers = {f"{role.capitalize()}s": role for role in ("reporter", *ANY_GROUP)}
        draft.questions.append(Question.of(f"{text} What are these?", "prefix_role", answers))


def cell_of(draft: Draft, column: Column) -> str:
    """The cell that a column's name gives."""
    return draft.regions[column].cell if column in draft.regions else column.name


def prefix_role(draft: Draft) -> str:
    """What the kinds of columns stand for. Groups with a title of their own are conditions."""
    is_titled = any(region.kind for region in draft.regions.values())
    return draft.settings.prefix_role.replace("auto", "condition" if is_titled else "auto")


def prefixes(draft: Draft) -> dict[str, str]:
    """For each cell its kind, if the names fall into numbered series such as WT_1 and KO_1."""
    if titled := {region.cell: region.kind for region in draft.regions.values() if region.kind}:
        return titled if len({*titled.values()}) > 1 else {}
    stems = {(cell := cell_of(draft, c)): stem(cell) for c in draft.of("cell", "reporter")}
    counts = Counter(text.casefold() for text in stems.values())
    # A single letter is a row of wells, and a single name one cell.
    if len(counts) < 2 or min(map(len, counts)) < 2 or sorted(counts.values())[-2] < 3:
        return {}
    kinds = [*dict.fromkeys(stems.values())]
    short = dict(zip(kinds, distinct_parts(kinds), strict=True))
    return {cell: short[text] for cell, text in stems.items()}


def _may_hold_traces(draft: Draft) -> list[Column]:
    """A first column without a name numbers the rows."""
    columns = [c for c in draft.free if c.name or c is not draft.columns[0]]
    return [column for column in columns if column.is_numeric or column.is_empty]


def _follows_the_clock(draft: Draft, grid: Grid, column: Column) -> bool:
    """Does a column rise steadily, or is it the same in all cells, as a stimulus is?"""
    rates = grid.changes(column.numbers) / grid.changes(draft.times.values)
    rates, rows = rates[np.isfinite(rates)], grid.order
    if len(grid.firsts) > 3 and determines(grid.slots[rows], column.numbers[rows]):
        return True
    return len(rates) >= FEWEST_TIMES - 1 and rates.min() > 0 and rates.std() < rates.mean() / 4


def _remove_impostors(draft: Draft, grid: Grid, columns: list[Column]) -> None:
    """Ignore what is no cell. Where name and data disagree, the user is asked."""
    stems = Counter(stem(column.name) for column in columns)
    odd = _oddly_named(columns, stems)
    for column in columns:
        parts = words(column.name).split() if column in odd else [plain(column.name)]
        is_summary = any(map(SUMMARY.fullmatch, parts)) and (column in odd or len(parts[0]) > 1)
        if is_summary or (column in odd and len(np.unique(column.codes[grid.order])) == 1):
            column.role = "ignored"
    columns = [column for column in columns if not column.role]
    for column, what in _unlike_cells(draft, grid, columns, odd).items():
        if stems[stem(column.name)] > 2 or not what:
            doubt = f"is named like a cell, but {what or 'only ever rises'}"
            draft.ask(column, doubt, "ignored", "cell")
        else:
            column.role = "ignored"
            draft.sheet.notes.append(f"{column.title} {what}, so it is no cell.")
    for column in (c for c in columns if c in odd and not c.role):
        draft.ask(column, "is not named like the cells", "ignored", "cell", "background", "measure")


def _oddly_named(columns: list[Column], stems: Counter[str]) -> set[Column]:
    """The few whose names have no number and no kin, where most of the others do."""
    unnumbered = [c for c in columns if c.name and not re.search(r"\d", c.name)]
    odd = {c for c in unnumbered if stems[stem(c.name)] < 3}
    return odd if len(columns) - len(odd) >= max(2 * len(odd), 3) else set()


def _unlike_cells(
    draft: Draft, grid: Grid, columns: list[Column], odd: set[Column]
) -> dict[Column, str]:
    """What the data show each impostor to be; "" for one that rises, but not like a clock."""
    rows = grid.order[grid.cells[grid.order] == grid.cells[grid.order[:1]]]
    if len(rows) < FEWEST_TIMES or len(columns) < 3:
        return {}
    rows = rows[:: len(rows) // MOST_TIMES + 1]
    values = np.array([column.numbers[rows] for column in columns])
    is_odd = np.array([column in odd for column in columns])
    found = _rising(values, draft.times.values[rows], is_odd)
    left = np.setdiff1d(np.arange(len(columns)), [*found])
    bases = [left[~is_odd[left]]]
    if not odd:  # then summaries are named like cells, and stand at either end
        for count in range(1, min(MOST_SUMMARIES, len(left) - 3) + 1):
            bases += [left[:-count], left[count:]]
    found |= _summaries(values, left, bases)
    return {columns[at]: what for at, what in found.items()}


def _rising(values: np.ndarray, times: np.ndarray, is_odd: np.ndarray) -> dict[int, str]:
    """By position, the traces that only ever rise, unless many do."""
    rising, found = np.flatnonzero((np.diff(values) > 0).all(axis=1)).tolist(), {}
    for at in rising if len(rising) <= max(len(values) / 5, 1) else ():
        if np.corrcoef(times, values[at])[0, 1] > IN_STEP:
            found[at] = "rises in step with the time"
        elif len(times) > 2 * FEWEST_TIMES and not is_odd[at]:
            found[at] = ""
    return found


def _summaries(values: np.ndarray, left: np.ndarray, bases: list[np.ndarray]) -> dict[int, str]:
    """By position, those of the traces `left` that sum up one of the `bases`, sets of others."""
    usual = _distances(values[bases[0]], mean_of(values[bases[0]].T))
    near = ROUNDING * np.median(np.nan_to_num(usual), axis=1, keepdims=True)
    found: dict[int, str] = {}
    for base in (base for base in bases if len(base) > 1):
        for method, name in SUMMARIES.items():
            summary = pd.DataFrame(values[base]).agg(method).to_numpy()
            # The mean of the others is also the mean of all, so it shows wherever it stands.
            tried = left if name == "mean" and base is bases[0] else np.setdiff1d(left, base)
            for at in tried[(_distances(values[tried], summary) < near).all(axis=0)]:
                found.setdefault(at, f"equals the {name} of the others")
    return found


def _distances(traces: np.ndarray, target: np.ndarray) -> np.ndarray:
    """In level and in steps: a cell may lie near the mean, but it does not share its noise."""
    off = traces - target
    return np.array([mean_of(np.abs(off)), mean_of(np.abs(np.diff(off)))])
