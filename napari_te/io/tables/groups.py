"""Fields, conditions and replicates. A column that groups the cells is used, or asked about."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft, listing
from napari_te.io.tables.evidence import Grid, continuity
from napari_te.io.tables.header import clean_name
from napari_te.io.tables.keys import FEW_GROUPS, MOST_TRIED, label_columns
from napari_te.io.tables.names import plain, role_of_labels, stem
from napari_te.model.reading import GROUPINGS

ANY_GROUP = ("condition", "field", "replicate")
MOST_LABELS = 1000
CONTINUOUS = 0.3
"""Traces with less continuity than this cannot show whether two rows are of one cell."""


def unify_spellings(draft: Draft) -> None:
    """A stray "dmso" or "DMSO." is DMSO. Labels such as Dd and dd that are both common differ."""
    sheet = draft.sheet
    for at in sheet.columns:
        is_id = draft.roles.get(at) == "cell" or re.search("cell|track", plain(sheet.header[at]))
        if is_id or sheet.is_numeric(at) or len(counts := sheet.labels(at)) > MOST_LABELS:
            continue
        usual: dict[str, tuple[str, int]] = {}
        strays = {}
        for label, count in zip(map(clean_name, map(str, counts.index)), counts, strict=True):
            key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
            common, most = usual.setdefault(key, (label, count))
            if common != label and count < most / 5:
                strays[label] = common
        if len(usual) < len(counts):  # also where they differ only in their padding
            sheet.respell(at, strays)
            sheet.notes += [
                f"{stray!r} is taken for {common!r}." for stray, common in strays.items()
            ]


def use_needed(draft: Draft, grid: Grid) -> Grid:
    """Of the columns that are named as groups, take those in which the ids start anew."""
    for at in draft.hinted(*GROUPINGS, "channel"):
        if grid.repeats and (split := grid.split(draft.codes(at))).n_steps > grid.n_steps:
            draft.roles[at], grid = draft.hints[at][0], split
    return grid


def settle_changing(draft: Draft, grid: Grid, counts_images: bool = False) -> Grid:
    """A label that changes within a cell is a phase of one movie, or the start of another."""
    sheet, named = draft.sheet, draft.hinted(*GROUPINGS)
    for at in dict.fromkeys([*named, *label_columns(draft)]):
        codes, role = sheet.codes(at), draft.hints[at][0]
        if grid.is_constant(codes) or (at not in named and codes.max() > FEW_GROUPS):
            continue
        timed = grid.slots >= 0
        is_phase = _determines(grid.slots[timed], codes[timed])
        if at not in named and (row := _stray_row(grid, codes, sheet.is_numeric(at))) is not None:
            doubt = f"groups the cells, but changes within one ({sheet.where(row)}; a slip?)"
            draft.ask(at, doubt, *ANY_GROUP, "ignored")
            continue
        if not (is_phase or at in named) or draft.hints[at][0] == "cell":
            continue
        split = grid.split(codes)
        if split.n_steps < grid.n_steps / 2:  # it changes all the time, as an image's name does
            draft.assign([at] * (at in named), "ignored")
            continue
        same = None if counts_images else _are_same_cells(draft, grid, split, codes)
        if at not in named:
            if same is False or (counts_images and not sheet.is_numeric(at)):
                doubt = "changes where the traces break off, as if other cells took over the ids"
                draft.ask(at, doubt, *ANY_GROUP, "ignored")
                grid = split
        elif same and is_phase:
            draft.roles[at] = "ignored"
            sheet.notes.append(f"{sheet.titles[at]} changes with time, so it groups no cells.")
        elif same is False or counts_images or (same is None and role != "condition"):
            draft.roles[at], grid = role, split
        else:
            draft.ask(
                at, f"changes within cells; as a {role} it cuts them in pieces", "ignored", role
            )
    return grid


def settle_constant(
    draft: Draft, grid: Grid, needed: Sequence[int] = (), could_be_channel: bool = False
) -> None:
    """`needed` are the columns without which the ids repeat."""
    draft.roles |= {at: draft.hints[at][0] for at in draft.hinted(*GROUPINGS)}
    draft.assign([at for at in draft.hinted("channel") if at in needed], "channel")
    needed = [at for at in needed if at not in draft.roles]
    sheet, firsts = draft.sheet, grid.firsts
    lengths = np.diff(np.flatnonzero(grid.is_first), append=len(grid.order))
    for at in dict.fromkeys([*needed, *label_columns(draft)]):
        codes, is_numeric = sheet.codes(at), sheet.is_numeric(at)
        if at not in needed:
            count = len(np.unique(codes[firsts]))
            most = min(FEW_GROUPS, len(firsts) / 3) if is_numeric else len(firsts) / 2
            if (
                not 1 < count <= (len(firsts) if draft.layout == "cell-columns" else most)
                or not grid.is_constant(codes)
                or draft.hints[at][0] in draft.closed & {*GROUPINGS}
                or _is_told_by(draft, "condition", firsts, codes)
                or np.ptp(sheet.try_numbers(at)[firsts] - lengths) == 0  # the track's length
            ):
                continue
        labels = [*pd.unique(np.asarray(sheet.text(at)[firsts]))]
        role = _evident_role(draft, labels, firsts, codes, at in needed)
        if role and not (could_be_channel and role == "condition" and at in needed):
            draft.roles[at] = (
                "ignored" if _is_told_by(draft, role, firsts, draft.codes(at)) else role
            )
            continue
        if at in needed:
            is_guess = any(c not in draft.given and not draft.hints[c][0] for c in draft.of("cell"))
            others = ("channel",) * could_be_channel + ("cell",) * is_guess
        else:
            others = ("excluded",) * (len(labels) == 2) + ("measure" if is_numeric else "ignored",)
        shown = listing([label or "empty" for label in labels], 4)
        draft.ask(at, f"splits the cells into {len(labels)} groups ({shown})", *ANY_GROUP, *others)


def exclusions(draft: Draft) -> np.ndarray:
    """Each row's reason to be excluded, or "". A mere flag gives its column's name."""
    reasons = np.full(len(draft.sheet), "", object)
    for at in draft.of("excluded")[::-1]:
        text, name = draft.sheet.text(at), draft.sheet.titles[at]
        meanings = dict.fromkeys(("", "0", "false", "no", "n", "nan", "na", "falsch"), "")
        meanings |= dict.fromkeys(("1", "true", "yes", "y", "x", "wahr"), name)
        said = np.array([meanings.get(t.lower(), t) for t in text.categories], object)[text.codes]
        reasons = np.where(said == "", reasons, said)
    return reasons


def _evident_role(
    draft: Draft, labels: list[str], firsts: np.ndarray, codes: np.ndarray, is_needed: bool
) -> str:
    """By its labels. Words are taken for conditions, which pools nothing; numbers could be any."""
    if (role := role_of_labels(labels)) in GROUPINGS and role not in draft.closed:
        return role
    stems = {stem(label) for label in labels}
    if len(stems) == 1 or max(map(len, stems)) < 2 or "" in labels:
        return "field" if is_needed and len(labels) > FEW_GROUPS and stems == {""} else ""
    # A treatment is given to whole fields, and is no other name for the day.
    is_by_field = is_needed or not draft.of("field") or _is_told_by(draft, "field", firsts, codes)
    is_new = not draft.of("condition") and not _is_told_by(draft, "replicate", firsts, codes)
    is_flag = {label.lower() for label in labels} in ({"true", "false"}, {"yes", "no"})
    return "condition" if is_by_field and is_new and not is_flag else ""


def _stray_row(grid: Grid, codes: np.ndarray, is_numeric: bool) -> int | None:
    """Where a column changes, if it groups the cells but for a tenth of them at most."""
    before, after = grid.steps
    differs = codes[before] != codes[after]
    if is_numeric and (codes[before] * codes[after])[differs].any():
        return None  # a number that changes is a measurement; one that is left out, a slip
    changes = after[differs]
    steady = grid.firsts[~np.isin(grid.cells[grid.firsts], grid.cells[changes])]
    labels = np.unique(codes[steady])
    is_grouping = len(steady) >= 0.9 * len(grid.firsts) and 1 < len(labels) <= len(steady) / 3
    return int(changes[0]) if is_grouping and labels.all() else None


def _is_told_by(draft: Draft, role: str, rows: np.ndarray, codes: np.ndarray) -> bool:
    label = draft.label(role)
    return label is not None and _determines(label.codes[rows], codes[rows])


def _determines(known: np.ndarray, codes: np.ndarray) -> bool:
    by_known = np.zeros(int(known.max(initial=0)) + 1, codes.dtype)
    by_known[known] = codes
    return bool((by_known[known] == codes).all())


def _are_same_cells(draft: Draft, grid: Grid, split: Grid, codes: np.ndarray) -> bool | None:
    """Do the traces go on where a label changes? None if they cannot tell."""
    if len(grid.firsts) == 1:
        return True
    sheet, (before, after) = draft.sheet, grid.steps
    changes = codes[before] != codes[after]
    if changes.mean() > 0.3:  # fields that are imaged in turn, each with its own times
        return False
    columns = [at for at in (*draft.of("reporter"), *draft.free) if sheet.is_numeric(at)]
    within = {
        at: np.nan_to_num(continuity(sheet.try_numbers(at), split.steps, grid.slots))
        for at in columns[:MOST_TRIED]
    }
    if not within or within[best := max(within, key=within.__getitem__)] < CONTINUOUS:
        return None
    across = continuity(sheet.try_numbers(best), (before[changes], after[changes]), grid.slots)
    return True if across > 0.7 * within[best] else False if across < 0.4 * within[best] else None
