"""From a sheet to a reading: first its layout, then that layout's roles."""

import re
from collections import Counter

import numpy as np

from napari_te.io.tables import groups, keys, trackers
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import is_clock, time_axis
from napari_te.io.tables.long import propose_long
from napari_te.io.tables.names import MEASURE, SUMMARY, TRACKERS_REPORTER, hint, plain, stem, words
from napari_te.io.tables.numbers import ask_decimal, has_number, lost_thousands
from napari_te.io.tables.rows import names_cells, propose_rows, time_series
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.wide import propose_wide, rising_columns
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, LAYOUTS, MEANINGLESS, TRACE_ROLES

PROPOSERS = {"long": propose_long, "cell-columns": propose_wide, "cell-rows": propose_rows}
MANY = 5
"""Fewer numbered columns than this may be channels; more are cells or times."""
SAMPLE = 300


def propose(draft: Draft) -> None:
    """Complete a reading. What the data leave open is put in its questions."""
    groups.unify_spellings(draft)
    series = {n: columns for n, columns in time_series(draft).items() if not names_cells(n)}
    n_timed = sum(map(len, series.values()))
    is_mostly_series = n_timed >= MANY and n_timed > len(draft.sheet.columns) / 2
    if draft.layout != "cell-rows":
        keys.name_clock(draft)
    if draft.clock is None and (draft.layout == "long" or not (draft.layout or is_mostly_series)):
        keys.find_clock(draft)
    if not draft.layout:
        cell = keys.id_column(draft)
        if draft.clock is not None:
            draft.layout = _layout_by_time(draft, cell, is_mostly_series)
        elif draft.regions:
            draft.layout = "cell-columns"
        elif trackers.is_from_fiji(draft) or (cell is not None and not series):
            draft.layout = "long"
        else:
            draft.layout = _layout_by_direction(draft, series)
    if (odd := draft.of(*MEANINGLESS[draft.layout])) and not draft.questions:
        raise InputError(
            f"{draft.sheet.name} has {LAYOUTS[draft.layout].lower()}, so"
            f" {draft.sheet.titles[odd[0]]} cannot have the role {draft.roles[odd[0]]}. Choose"
            " another role or layout."
        )
    PROPOSERS[draft.layout](draft)
    if draft.times.question:
        draft.questions.append(draft.times.question)
    draft.assign(draft.free, "ignored")
    if not draft.questions:
        _check_thousands(draft)


def drop_footer(sheet: Sheet) -> None:
    """Totals and remarks at the foot of a table are neither cells nor times."""
    footer, names = np.zeros(len(sheet), bool), []
    for row in range(len(sheet) - 1, max(len(sheet) - 8, 0), -1):
        first, *others = sheet.row_text(row) or [""]
        is_total = SUMMARY.fullmatch(plain(first)) and len(first) > 1 and first not in names
        if not is_total and (others or has_number(first)):
            break
        footer[row] = True
        names.append(first[:40])
    if names and names[-1] != next(iter(sheet.row_text(len(sheet) - len(names) - 1)), ""):
        sheet.notes.append(f"The rows {', '.join(names[::-1])} at the foot were left out.")
        sheet.drop_rows(footer)


def _layout_by_time(draft: Draft, cell: int | None, is_mostly_series: bool) -> str:
    """Where times repeat, the rows of one time are cells, or else groups of cells side by side."""
    sheet, grid, times = draft.sheet, draft.grid(), draft.times.values
    is_in_order = (np.diff(times[np.isfinite(times)]) < 0).sum() < 2 or is_clock(np.unique(times))
    is_named = cell is not None and (draft.hints[cell][0] == "cell" or "cell" in draft.closed)
    if grid.repeats <= 0.3 and is_in_order and (not is_named or draft.regions):
        return _unless_long(draft)
    if cell in draft.given or draft.of("reporter"):
        return "long"
    has_own_ids = cell is None and draft.hinted("cell") and not draft.regions
    if is_mostly_series and has_own_ids and draft.clock not in draft.given:
        del draft.roles[draft.clock or 0]  # each row has its own id, and its time is one more fact
        draft.clock = None
        return "cell-rows"
    values = [at for at in draft.free if sheet.is_numeric(at) and not draft.hints[at][0]]
    names = [sheet.header[at] for at in values if not MEASURE.search(words(sheet.header[at]))]
    stems = Counter(stem(name) for name in names if re.search(r"\d", name))
    common, count = stems.most_common(1)[0] if stems else ("", 0)
    if (count > 1 and names_cells(common)) or len(draft.of("cell")) > 1:
        return "cell-columns"
    n_rows = np.bincount(grid.slots[grid.order]).max(initial=0)
    if (
        (cell is not None and plain(sheet.header[cell]) not in ("id", "label", "object"))
        or any(TRACKERS_REPORTER.fullmatch(plain(name)) for name in sheet.header)
        or hint(common)[0] == "channel"
        or (count < MANY and len(names) <= max(n_rows / (2 if cell is None else 1), 2))
    ):
        return "long"
    if cell is None and not grid.split(*map(draft.codes, draft.hinted(*GROUPINGS))).repeats:
        return "cell-columns"
    doubt = f"each time has {n_rows} rows: of cells, or of groups with a column for each cell"
    return draft.ask_layout(doubt, "cell-columns", "long")


def _layout_by_direction(draft: Draft, series: dict[str, list[int]]) -> str:
    """Does time run down the columns or along the rows? Names and data must not disagree."""
    sheet, rising = draft.sheet, rising_columns(draft)
    timed = {at for columns in series.values() for at in columns}
    others = [at for at in draft.free if at not in timed and at not in rising]
    longest = max(series.values(), key=len, default=[at for at in others if sheet.is_numeric(at)])
    if len(longest) < 3 or (rising and not series):
        return _unless_long(draft)
    texts = [at for at in others if not sheet.is_numeric(at) and not rising]
    has_ids = bool(draft.hinted("cell") or "cell" in draft.closed) or any(
        sheet.codes(at).max() > min(len(sheet) / 2, 2 * MANY) for at in texts
    )
    labels = [sheet.codes(at) for at in others if not sheet.is_numeric(at) and series]
    labels += [sheet.codes(at) for at in draft.hinted(*GROUPINGS)]
    is_labelled = has_ids or any(codes.min() and codes.max() > 1 for codes in labels)
    numbers = np.array([draft.timed[at][1] for at in longest] if series else [1, 2])
    step = numbers[1] - numbers[0] if np.ptp(np.diff(numbers)) < 1e-6 else 0
    like_times = numbers[0] <= 0 or (numbers % 1).any() or step > 1
    kinds = {stem(name) for name in series}
    start = np.nanmin(sheet.try_numbers(rising[0]), initial=np.inf) if rising else np.inf
    by_name: int | None
    if series and (draft.timed[longest[0]][2] or has_ids):
        by_name = 1
    elif series and keys.recurring_clocks(draft):  # ids that restart in each group, or times
        by_name = None
    elif series and not rising and (is_labelled or (len(kinds) > 1 and like_times)):
        by_name = 1
    elif is_labelled or len(kinds) > 1:
        by_name = None
    else:  # the paper's layout counts the cells, beside times that start at 0 or before
        by_name = 0 if not like_times or (kinds == {""} and step == 1 and start <= 0) else None
    by_data = time_axis(sheet.matrix(longest[:SAMPLE], slice(SAMPLE)))
    if by_name == 1 and kinds != {""}:
        return "cell-rows"
    if len(found := {by_name, by_data} - {None}) == 1:
        return "cell-rows" if found == {1} else _unless_long(draft)
    layouts = ["cell-rows", "cell-columns"] if by_data else ["cell-columns", "cell-rows"]
    doubt = "the time could run down the columns or along the rows"
    return draft.ask_layout(doubt, *layouts, *["long"] * (not series))


def _unless_long(draft: Draft) -> str:
    """A column that counts round, or in blocks where no time runs, gives a long table away."""
    sheet = draft.sheet
    if draft.regions or len(sheet.columns) > 4 * MANY:
        return "cell-columns"
    runs_on = (np.diff(draft.times.values) < 0).sum() < 2
    has_time = runs_on if draft.clock is not None else bool(rising_columns(draft))
    for at in keys.label_columns(draft):
        codes = sheet.codes(at)
        count = int(codes.max())
        goes_round = np.mean(codes[count:] == codes[:-count]) > 0.8
        in_blocks = np.count_nonzero(np.diff(codes)) < min(2 * count, len(codes) / 3)
        if count > 2 and codes.min() and (goes_round or (in_blocks and not has_time)):
            doubt = f"{sheet.titles[at]} looks like the ids of cells, each with many rows"
            return draft.ask_layout(
                doubt, "cell-columns", "long", *["cell-rows"] * bool(draft.timed)
            )
    return "cell-columns"


def _check_thousands(draft: Draft) -> None:
    sheet = draft.sheet
    if draft.settings.decimal != "auto" or not sheet.top.n_names:
        return
    if draft.layout == "long":
        parts = [sheet.try_numbers(at) for at in draft.of("reporter")]
    else:
        parts = [sheet.matrix(draft.of(TRACE_ROLES[draft.layout])[:SAMPLE])]
    if pair := next(filter(None, map(lost_thousands, parts)), None):
        small = f"{pair[0]:.3f}".replace(".", "," if sheet.top.decimal_comma else ".")
        draft.questions.append(ask_decimal(sheet.name, small, f", beside {pair[1]:g},"))
