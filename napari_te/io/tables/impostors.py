"""Columns that stand among the cells and are none: a second clock, an average, a temperature."""

import re
from collections import Counter

import numpy as np

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import Grid, distances, summaries
from napari_te.io.tables.names import SUMMARY, plain, stem, words

FEWEST_TIMES = 6
MOST_TIMES = 60
ROUNDING = 0.15
"""A summary is rounded by less than this share of a cell's usual distance from the mean."""
MOST_SUMMARIES = 4
"""As many as stand side by side at one end of the cells, such as the mean, SD, n and SEM."""


def remove_impostors(draft: Draft, grid: Grid, columns: list[int]) -> list[int]:
    """The cells among these columns. Where name and data disagree, the user is asked."""
    sheet, names = draft.sheet, {at: draft.sheet.header[at] for at in columns}
    stems = Counter(stem(name) for name in names.values())
    unnumbered = {at for at in columns if names[at] and not re.search(r"\d", names[at])}
    unnumbered = {at for at in unnumbered if stems[stem(names[at])] < 3}
    odd = unnumbered if len(columns) - len(unnumbered) >= max(2 * len(unnumbered), 3) else set()
    cells = [at for at in columns if not _is_named_summary(names[at], at in odd)]
    for at, what in _unlike_cells(draft, grid, cells, odd).items():
        if stems[stem(names[at])] > 2 or not what:
            draft.ask(
                at, f"is named like a cell, but {what or 'only ever rises'}", "ignored", "cell"
            )
        else:
            draft.roles[at] = "ignored"
            sheet.notes.append(f"{sheet.titles[at]} {what}, so it is no cell.")
    for at in (at for at in cells if at in odd and at not in draft.roles):
        if len(np.unique(sheet.codes(at)[grid.order])) == 1:
            draft.roles[at] = "ignored"
        else:
            draft.ask(at, "is not named like the cells", "ignored", "cell", "background", "measure")
    return [at for at in cells if at not in draft.roles]


def _is_named_summary(name: str, is_odd: bool) -> bool:
    parts = words(name).split() if is_odd else [plain(name)] * (len(name) > 1)
    return any(map(SUMMARY.fullmatch, parts))


def _unlike_cells(draft: Draft, grid: Grid, cells: list[int], odd: set[int]) -> dict[int, str]:
    """What the data show each impostor to be; "" for one that rises, but not like a clock."""
    rows = grid.order[grid.cells[grid.order] == grid.cells[grid.order[:1]]]
    if len(rows) < FEWEST_TIMES or len(cells) < 3:
        return {}
    rows = rows[:: len(rows) // MOST_TIMES + 1]
    values, times = draft.sheet.matrix(cells, rows), draft.times.values[rows]
    found: dict[int, str] = {}
    rising = np.flatnonzero((values[1:] > values[:-1]).all(axis=0))
    for at in rising if len(rising) <= max(len(cells) / 5, 1) else ():
        if np.corrcoef(times, values[:, at])[0, 1] > 0.999:
            found[cells[at]] = "rises in step with the time"
        elif len(rows) > 2 * FEWEST_TIMES and cells[at] not in odd:
            found[cells[at]] = ""
    left = np.array([at for at, column in enumerate(cells) if column not in found])
    bases = [left[[cells[at] not in odd for at in left]]]
    if not odd:
        ends = range(1, min(MOST_SUMMARIES, len(left) - 3) + 1)
        bases += [part for count in ends for part in (left[:-count], left[count:])]
    if len(bases[0]) < 2:
        return found
    usual = distances(values[:, bases[0]], summaries(values[:, bases[0]])["mean"])
    near = ROUNDING * np.median(np.nan_to_num(usual), axis=1, keepdims=True)
    for base in bases:
        outside = np.setdiff1d(left, base)
        for name, summary in summaries(values[:, base]).items():
            # The mean of the others is also the mean of all, so it shows wherever it stands.
            tried = left if name == "mean" and base is bases[0] else outside
            for at in tried[(distances(values[:, tried], summary) < near).all(axis=0)]:
                found.setdefault(cells[at], f"equals the {name} of the others")
    return found
