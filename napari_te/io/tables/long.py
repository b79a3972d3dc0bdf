"""Tables with a row for each cell and time: ours, TrackMate's, CellProfiler's, Fiji's, anyone's."""

import numpy as np
import pandas as pd

from napari_te.io.tables import groups, keys, trackers
from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import Grid, Pairs, thinned
from napari_te.io.tables.lineages import has_branches, split_branches
from napari_te.io.tables.names import MEASURE, TRACKERS_REPORTER, axis, hint, plain, words
from napari_te.io.tables.wide import subtract_background
from napari_te.model.errors import InputError
from napari_te.model.long_form import FIXED_COLUMNS, KEYS, from_long, reporter_column
from napari_te.model.reading import GROUPINGS
from napari_te.model.traces import Traces

MAX_MEASURES = 20
IDENTITY = ("cell", *GROUPINGS, "channel")


def propose_long(draft: Draft) -> None:
    """Give every column a role."""
    sheet = draft.sheet
    if trackers.is_from_fiji(draft):
        trackers.number_fiji_rows(draft)
    elif not draft.of("cell") and (cell := keys.id_column(draft)) is not None:
        draft.roles[cell] = "cell"
    if draft.clock is None and "cell" not in draft.labels:
        raise InputError(
            f"The time column of {sheet.name} was not recognised. Name it (--time-column)."
        )
    trackers.drop_untracked(draft)
    _propose_positions(draft)
    flags = [at for at in draft.hinted("excluded") if not (sheet.try_numbers(at) % 1 > 0).any()]
    draft.assign(flags, "excluded")
    grid, needed = _identify(draft)
    grid = groups.settle_changing(draft, grid, trackers.counts_images(draft))
    if trackers.counts_images(draft):
        grid = trackers.split_movies(draft, grid)
    reporters = _likely_reporters(draft, grid, needed)
    groups.settle_constant(draft, grid, needed, len(reporters + draft.of("reporter")) == 1)
    draft.assign([at for at in reporters if at in draft.free], "reporter")
    if not draft.of("reporter"):
        raise InputError(
            f"{sheet.name} has no column that varies within cells. Name the reporters (--columns)."
        )
    if not draft.of("frame"):
        draft.assign([at for at in draft.hinted("frame") if sheet.is_numeric(at)][:1], "frame")
    spare = [at for at in draft.free if sheet.is_numeric(at) and not draft.hints[at][0]]
    areas = [at for at in spare if _is_area(sheet.header[at])]
    draft.assign(spare if len(spare) <= MAX_MEASURES + len(areas) else areas, "measure")
    trackers.check_tracks(draft, grid)


def read_long(draft: Draft) -> Traces:
    """A reporter without a name of its own is called ""."""
    sheet, reporters = draft.sheet, draft.of("reporter")
    keys.drop_untimed(draft, reporters)
    trackers.align_movies(draft)
    names = [sheet.header[at] for at in reporters]
    if len(set(names)) < len(names):
        raise InputError(
            f"{sheet.name} has reporter columns of one name: {', '.join(names)}. Rename one."
        )
    names = [""] if len(names) == 1 and plain(names[0]) in ("mean", "value") else names
    values = {reporter_column(n): sheet.numbers(at) for n, at in zip(names, reporters, strict=True)}
    measures = {role: draft.of(role)[0] for role in ("frame", "y", "x") if draft.of(role)}
    for at in draft.of("measure"):
        name = "area" if _is_area(sheet.header[at]) else sheet.titles[at]
        is_taken = name in (*FIXED_COLUMNS, *values, *measures)
        measures[f"{sheet.titles[at]} (measure)" if is_taken else name] = at
    labels = {role: label for role in KEYS if (label := draft.label(role)) is not None}
    columns = {name: sheet.try_numbers(at) for name, at in measures.items()}
    table = pd.DataFrame({"time": draft.times.values} | labels | values | columns, copy=False)
    if draft.of("excluded"):
        table["excluded"] = groups.exclusions(draft)
    if _is_lineage(draft) and has_branches(grid := draft.grid(*IDENTITY)):
        places = table[["y", "x"]].to_numpy()
        table["cell"], count = split_branches(grid, table["cell"].to_numpy(object), places)
        sheet.notes.append(f"{count} tracks branch: each daughter is a cell of its own.")
    if (channels := draft.label("channel")) is not None:
        table = _spread_channels(table, list(values), channels)
    try:
        traces = Traces(**from_long(table, measures), time_unit=draft.times.unit)
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from None
    regions = [name for name in traces.cells["cell"].unique() if name[:1] in ("b", "B")]
    return subtract_background(traces, [n for n in regions if hint(n)[0] == "background"], sheet)


def _identify(draft: Draft) -> tuple[Grid, list[int]]:
    """The cells; and the columns of unknown meaning that are needed to tell them apart."""
    sheet, grid = draft.sheet, groups.use_needed(draft, draft.grid(*IDENTITY))
    columns = keys.label_columns(draft) if grid.repeats else []
    divides = _is_lineage(draft) and has_branches(grid)
    if divides:  # any numbering within the frame would tell sisters apart
        columns = [at for at in columns if not sheet.is_numeric(at)]
    if draft.label("cell") is None and "objectnumber" in map(plain, sheet.header):
        raise InputError(
            f"The objects in {sheet.name} are not tracked. Add TrackObjects to the CellProfiler"
            " pipeline."
        )
    needed = sorted(keys.find_keys(draft, grid, columns), key=lambda at: sheet.codes(at).max())
    grid = grid.split(*map(draft.codes, needed))
    if draft.label("cell") is None:
        if not needed:
            raise InputError(
                f"The cell column of {sheet.name} was not recognised. Name it (--cell-column)."
            )
        draft.roles[needed.pop()] = "cell"
    if grid.repeats and not divides and (clock := draft.clock) not in draft.given:
        for at in (*draft.of("frame"), *draft.hinted("frame")):
            frames = Grid(grid.cells, pd.factorize(sheet.try_numbers(at), sort=True)[0])
            if clock is not None and not frames.repeats:
                sheet.notes.append(f"{sheet.titles[clock]} repeats a time, so the frames count.")
                draft.roles[clock] = "ignored"
                keys.use_clock(draft, at)
                return frames, needed
    return grid, needed


def _is_lineage(draft: Draft) -> bool:
    """Are the ids a tracker's, with positions by which daughters can be followed?"""
    names = [plain(draft.sheet.header[at]) for at in draft.of("cell")]
    return any("track" in name for name in names) and bool(draft.of("x") and draft.of("y"))


def _is_area(name: str) -> bool:
    return plain(name) in ("area", "areashapearea")


def _propose_positions(draft: Draft) -> None:
    """Two columns that differ only in x and y. A lone y is a reporter."""
    pairs: dict[str, dict[str, int]] = {}
    for at in (*draft.of("x", "y"), *draft.free):
        if (found := axis(draft.sheet.header[at])) and draft.sheet.is_numeric(at):
            pairs.setdefault(found[1], {}).setdefault(found[0], at)
    whole = [
        pairs[rest] for rest in sorted(pairs, key=lambda rest: not rest) if len(pairs[rest]) > 1
    ]
    for role, at in whole[0].items() if whole else ():
        if not draft.of(role):
            draft.roles.setdefault(at, role)


def _likely_reporters(draft: Draft, grid: Grid, needed: list[int]) -> list[int]:
    """The columns that vary within cells and are neither a clock nor a cell's shape or place."""
    sheet = draft.sheet
    if "reporter" in draft.closed:
        return []
    numeric = [at for at in draft.free if at not in needed and sheet.is_numeric(at)]
    numeric = [at for at in numeric if draft.hints[at][0] in ("", "excluded")]
    if usual := [at for at in numeric if TRACKERS_REPORTER.fullmatch(plain(sheet.header[at]))]:
        return usual
    steps = grid.steps
    varying = [at for at in numeric if np.nan_to_num(_changes(sheet.try_numbers(at), steps)).any()]
    clocks = [at for at in varying if _follows_the_clock(draft, grid, sheet.try_numbers(at))]
    named = [at for at in varying if not MEASURE.search(words(sheet.header[at]))]
    named = [at for at in named if not (axis(sheet.header[at]) or "  ")[1].strip()]
    if found := [at for at in named if at not in clocks] or named or draft.of("reporter"):
        return [at for at in found if at in numeric]
    places = [at for at in draft.of("x", "y") if at not in draft.given]
    if len(places) < 2:
        return varying
    for at in places:  # they are all that was measured
        del draft.roles[at]
    return places + [at for at in varying if plain(sheet.header[at]) == "z"]


def _changes(values: np.ndarray, steps: Pairs) -> np.ndarray:
    return values[steps[1]] - values[steps[0]]


def _follows_the_clock(draft: Draft, grid: Grid, values: np.ndarray) -> bool:
    """Does a column rise steadily, or is it the same in all cells, as a stimulus is?"""
    steps = thinned(grid.steps)
    rates = _changes(values, steps) / _changes(draft.times.values, steps)
    rates, shared = rates[np.isfinite(rates)], np.zeros(grid.slots.max() + 1)
    shared[grid.slots[steps[1]]] = values[steps[1]]
    if len(rates) > 3 * len(shared) and (shared[grid.slots[steps[1]]] == values[steps[1]]).all():
        return True
    return len(rates) > 10 and rates.min() > 0 and rates.std() < rates.mean() / 4


def _spread_channels(
    table: pd.DataFrame, values: list[str], channels: pd.Categorical
) -> pd.DataFrame:
    """From a row for each channel to a column for each."""
    index = [key for key in (*KEYS, "time") if key in table]
    if table[index].assign(channel=channels).duplicated().any():
        return table
    spread = table.drop_duplicates(index).drop(columns=values)
    for channel in channels.unique():
        names = {v: f"{v} {channel}" if values[1:] else reporter_column(channel) for v in values}
        one = table[channels == channel][[*index, *values]].rename(columns=names)
        spread = spread.merge(one, on=index, how="left")
    return spread
