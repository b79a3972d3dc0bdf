"""What trackers and Fiji leave implicit: rows of no track, ROIs and movies without a name."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import Grid, Pairs, continuity, thinned
from napari_te.io.tables.names import plain
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, Choice, Question

UNTRACKED = ("", "none", "nan", "na", "-1")
FIJI_STACK_LABEL = re.compile(r"^[^:]*:([^:]+).*")
NO_CONTINUITY = 0.1
STEPS_TO_TELL = 200
JUMP = 6
"""Cells that all move this many times farther than usual, each its own way, are other cells."""


def is_from_fiji(draft: Draft) -> bool:
    """Its Results table has row numbers without a name, and a Mean."""
    return not draft.sheet.header[0] and "mean" in map(plain, draft.sheet.header)


def number_fiji_rows(draft: Draft) -> None:
    """Fiji labels a row image:ROI:slice, if at all. Its rows come in the order of both."""
    sheet = draft.sheet
    for at in draft.of("cell") or draft.hinted("cell")[:1]:
        names = pd.Series(np.asarray(sheet.text(at))).str.replace(
            FIJI_STACK_LABEL, r"\1", regex=True
        )
        if names.nunique() <= len(sheet) / 2:
            draft.roles[at], draft.labels["cell"] = "cell", pd.Categorical(names)
    if draft.clock is None and "cell" in draft.labels:
        draft.times = replace(draft.times, values=_count(draft.grid("cell").cells).astype(float))
    elif draft.clock is not None and not draft.of("cell"):
        grid = draft.grid().split(*map(draft.codes, draft.hinted("channel")))
        order = _count(grid.split(grid.slots + 1).cells)
        if np.ptp(np.bincount(order[grid.order])):
            raise InputError(
                f"{sheet.name} names no ROI, and its slices differ in rows. Measure with 'Display"
                " label' on."
            )
        draft.labels["cell"] = pd.Categorical((order + 1).astype(str))


def drop_untracked(draft: Draft) -> None:
    """Trackers also list the objects that they could not link."""
    sheet, cells = draft.sheet, draft.label("cell")
    if cells is None:
        return
    untracked = np.array([name.lower() in UNTRACKED for name in cells.categories])[cells.codes]
    timed = np.isfinite(draft.times.values)
    if timed.any() and untracked[timed].all():
        raise InputError(
            f"No row of {sheet.name} has a track label in {sheet.titles[draft.of('cell')[0]]}."
            " Track the cells and export again, or name the column of their ids (--cell-column)."
        )
    if (untracked := untracked & timed).any():
        sheet.notes.append(f"{untracked.sum():,} rows belong to no track and were left out.")
        draft.drop_rows(untracked)


def counts_images(draft: Draft) -> bool:
    """CellProfiler's ImageNumber runs on from one movie to the next, while the labels restart."""
    return draft.clock is not None and plain(draft.sheet.header[draft.clock]) == "imagenumber"


def split_movies(draft: Draft, grid: Grid) -> Grid:
    """Begin a field at each image in which the labels pass to other cells."""
    sheet, (before, after) = draft.sheet, grid.steps
    images = grid.slots[after]
    is_seam = pd.Series(False, np.unique(images))
    for at in sheet.columns:
        if re.search("trackobjects(?:parentimagenumber|lifetime)", plain(sheet.header[at])):
            ages = sheet.try_numbers(at)
            is_seam |= pd.Series(ages[after] < ages[before]).groupby(images).mean() > 0.8
    if places := draft.of("x", "y"):
        moves = pd.DataFrame(sheet.matrix(places, after) - sheet.matrix(places, before))
        own = (moves - moves.groupby(images).transform("median")).abs().sum(axis=1)
        usual = own.groupby(images).median()
        is_seam |= usual > JUMP * max(usual.median(), 0.5)  # still cells move by half a pixel
    if not is_seam.any():
        return grid
    movies = np.searchsorted(is_seam.index[is_seam], grid.slots, side="right")
    draft.labels["field"] = pd.Categorical.from_codes(
        movies, [f"movie {n}" for n in range(1, is_seam.sum() + 2)]
    )
    sheet.notes.append(f"The tracks start anew {is_seam.sum()} time(s): each movie is a field.")
    return grid.split(movies)


def check_tracks(draft: Draft, grid: Grid) -> None:
    """Labels that were given anew in each frame make traces out of unrelated cells.

    Mere noise looks the same, so ids that are called cells or tracks get only a warning.
    """
    sheet, cells = draft.sheet, draft.of("cell")
    if not cells or cells[0] in draft.given or grid.n_steps < STEPS_TO_TELL:
        return
    title = sheet.titles[cells[0]]
    are_labels = plain(title) in ("label", "object")
    steps, images = thinned(grid.steps), draft.grid(*GROUPINGS).split(grid.slots + 1).cells
    values = [continuity(sheet.try_numbers(at), steps, images) for at in draft.of("reporter")]
    # Labels in the order of the pixel rows keep y in step, but not x.
    places = [continuity(sheet.try_numbers(at), steps, images) for at in draft.of("x", "y")]
    least = NO_CONTINUITY + 2 / np.sqrt(len(steps[0]))
    if all(value < least for value in values) and not min(places, default=0) > 0.5:
        sign = "a cell's values do not go on from one frame to the next"
    elif "track" not in plain(title) and _leaves_no_holes(
        sheet.try_numbers(cells[0]), images, steps
    ):
        sign, are_labels = "each frame's cells are numbered without a gap as they come and go", True
    else:
        return
    doubt = (
        f"{sign}, so the ids in {title} may not be tracks. If they were given anew in each frame,"
        " track the cells first."
    )
    if are_labels:
        answer = Choice("They are tracks", "roles", f"{title}=cell")
        draft.questions.append(Question(f"In {sheet.name}, {doubt}", (answer,), title))
    else:
        sheet.notes.append(f"Warning: {doubt}")


def _leaves_no_holes(ids: np.ndarray, images: np.ndarray, steps: Pairs) -> bool:
    """A track that ends leaves its number unused, unless it happens to be the last."""
    found = pd.Series(ids).groupby(images).agg(["min", "max", "count"])
    changes = np.diff(found["count"].to_numpy()[images[np.array(steps)]], axis=0)[0]
    falls, rises = (len(np.unique(images[steps[1][way]])) for way in (changes < 0, changes > 0))
    return min(falls, rises) > 1 and (found["max"] - found["min"] + 1 == found["count"]).all()


def align_movies(draft: Draft) -> None:
    """Movies that were taken or numbered one after another each count from the same start."""
    times, fields = pd.Series(draft.times.values), draft.grid(*GROUPINGS).cells
    if not fields.any() or not (draft.times.is_wall_clock or draft.times.unit == "frame"):
        return
    spans = times.groupby(fields).agg(["min", "max"]).sort_values("min")
    is_later = spans["min"] > spans["max"].cummax().shift()
    if counts_images(draft):  # the fields of one time may also be numbered in turn
        since = times - spans["min"][fields].to_numpy()
        aligned = since / max(np.gcd.reduce(since.astype(int)), 1)
    elif is_later.any():
        aligned = (
            times - spans["min"].groupby(is_later.cumsum()).transform("min")[fields].to_numpy()
        )
    else:
        return
    if not (aligned := aligned + times.min()).equals(times):
        draft.sheet.notes.append("The movies follow each other, so each counts from its own start.")
        draft.times = replace(draft.times, values=aligned.to_numpy())


def _count(groups: np.ndarray) -> np.ndarray:
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()
