"""Whether an id follows one cell through one movie."""

from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.tables.draft import Draft
from napari_te.io.tables.evidence import MOSTLY, Grid, continuity, is_mere_noise
from napari_te.model.reading import GROUPINGS, Question

NO_CONTINUITY, IN_PLACE = 0.1, 0.5
"""Values go on from the first continuity, and positions from the second."""
STEPS_TO_TELL = 200
"""With fewer, chance alone gives a continuity above `NO_CONTINUITY`."""
STILL = 0.5
"""In pixels: how far cells seem to move that stay where they are."""
JUMP = 6
"""Cells that all move this many times farther than usual, each its own way, are other cells."""


def counts_images(draft: Draft) -> bool:
    """Does the clock run on from one movie to the next, while the ids start anew?"""
    return draft.clock in draft.with_trait("images")


def split_movies(draft: Draft, grid: Grid) -> Grid:
    """Begin a field at each image in which the ids pass to other cells."""
    if not counts_images(draft):
        return grid
    images = grid.slots[grid.steps[1]]
    is_seam = pd.Series(False, np.unique(images))
    for ages in draft.with_trait("age"):
        is_seam |= pd.Series(grid.changes(ages.numbers) < 0).groupby(images).mean() > MOSTLY
    if places := draft.of("x", "y"):
        moves = pd.DataFrame({column.at: grid.changes(column.numbers) for column in places})
        own = (moves - moves.groupby(images).transform("median")).abs().sum(axis=1)
        usual = own.groupby(images).median()
        is_seam |= usual > JUMP * max(usual.median(), STILL)
    if not (count := is_seam.sum()):
        return grid
    movies = np.searchsorted(is_seam.index[is_seam], grid.slots, side="right")
    names = [f"movie {n}" for n in range(1, count + 2)]
    draft.labels["field"] = pd.Categorical.from_codes(movies, names)
    draft.sheet.notes.append(f"The tracks start anew {count} time(s): each movie is a field.")
    return grid.split(movies)


def align_movies(draft: Draft) -> None:
    """Movies that were taken or numbered one after another each count from the same start."""
    times, fields = pd.Series(draft.times.values), draft.grid(*GROUPINGS).cells
    if not fields.any() or not (draft.times.is_wall_clock or draft.times.unit == "frame"):
        return
    spans = times.groupby(fields).agg(["min", "max"]).sort_values("min")
    # Fields whose times overlap are of one movie, unless it is their images that are numbered.
    is_new = (spans["min"] > spans["max"].cummax().shift()) | counts_images(draft)
    since = times - spans["min"].groupby(is_new.cumsum()).transform("min")[fields].to_numpy()
    if counts_images(draft):  # fields that take turns skip each other's numbers
        since /= max(np.gcd.reduce(since.dropna().astype(int)), 1)
    if is_new.any() and not (aligned := since + times.min()).equals(times):
        draft.sheet.notes.append("The movies follow each other, so each counts from its own start.")
        draft.times = replace(draft.times, values=aligned.to_numpy())


def check_tracks(draft: Draft, grid: Grid) -> None:
    """Ids that were given anew in each frame make traces out of unrelated cells.

    Where the values do not go on under their ids, two things add to the doubt: that they are no
    mere noise, and that the column is not plainly named. One gives a warning, both a question.
    """
    cell = next(iter(draft.of("cell")), None)
    if cell is None or cell.is_given or grid.n_steps < STEPS_TO_TELL:
        return
    frames = draft.grid(*GROUPINGS, "channel")
    images = frames.split(grid.slots + 1).cells
    values, places = draft.of("reporter"), draft.of("x", "y")
    least = NO_CONTINUITY + 2 / np.sqrt(grid.n_steps)
    go_on = {c: continuity(c.numbers, grid.steps, images) for c in (*places, *values)}
    # Ids in the order of the pixel rows keep y in step, but not x.
    stays_put = bool(places) and all(go_on[column] > IN_PLACE for column in places)
    if all(go_on[column] < least for column in values) and not stays_put:
        sign = "a cell's values do not go on from one frame to the next"
        doubts = int(not is_mere_noise([column.numbers for column in go_on], frames))
        doubts += cell.hint.role != "cell" or cell.hint.trait == "vague"
    elif cell.hint.trait != "track" and _leaves_no_holes(cell.numbers, images, grid):
        sign, doubts = "each frame's cells are numbered without a gap as they come and go", 2
    else:
        return
    doubt = (
        f"{sign}, so the ids in {cell.title} may not be tracks. If they were given anew in each"
        " frame, track the cells first."
    )
    if doubts > 1:
        text, answer = f"In {draft.sheet.name}, {doubt}", {"They are tracks": f"{cell.title}=cell"}
        draft.questions.append(Question.of(text, "roles", answer, cell.title))
    elif doubts:
        draft.sheet.notes.append(f"Warning: {doubt}")


def _leaves_no_holes(ids: np.ndarray, images: np.ndarray, grid: Grid) -> bool:
    """A track that ends leaves its number unused, unless it happens to be the last."""
    found = pd.Series(ids[grid.order]).groupby(images[grid.order]).agg(["min", "max", "count"])
    changes = grid.changes(np.bincount(images)[images])
    falls, rises = (
        len(np.unique(images[grid.steps[1][way]])) for way in (changes < 0, changes > 0)
    )
    return min(falls, rises) > 1 and (found["max"] - found["min"] + 1 == found["count"]).all()
