"""Making edits by hand, and refusing those that no longer fit."""

from collections.abc import Collection, Sequence

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.scheduling import PerField
from napari_te.pipeline.stage import Work
from napari_te.pipeline.tracked import TrackedField


class StaleEdits(InputError):
    """Edits that no longer fit. They are neither applied to other cells nor dropped."""

    def __init__(self, edits: Sequence[Edit], cause: str) -> None:
        fields = ", ".join(list(dict.fromkeys(edit.field for edit in edits))[:3])
        self.edits = tuple(edits)
        self.cause = f"{len(edits)} of your edits ({fields}) no longer fit: {cause}."
        super().__init__(
            f"{self.cause} Go back to the earlier inputs and settings, or remove those edits."
        )


def match_edits(work: Work, found: PerField[Outlines], *, edits: Sequence[Edit]) -> None:
    """The stage that raises `StaleEdits` for edits that were made on other outlines."""
    known = [edit for edit in edits if edit.basis and edit.field in found.outputs]
    if stale := [edit for edit in known if edit.basis != found.outputs[edit.field].basis]:
        raise StaleEdits(stale, "they were made on other outlines")


def check_fields(edits: Sequence[Edit], fields: Collection[str]) -> None:
    """Raise `StaleEdits` for edits of a field that is gone, or now has another name."""
    if stale := [edit for edit in edits if edit.field not in fields]:
        raise StaleEdits(stale, "there is no field of that name any more")


def next_id(tracked: TrackedField) -> int:
    """An id that no cell of the field has had."""
    cut_off = (edit.other for edit in tracked.edits)
    painted = (label for edit in tracked.edits for _, _, label in edit.runs)
    return 1 + max([int(tracked.outlines.record["highest"]), *cut_off, *painted])


def cut(tracked: TrackedField, cell: int, frame: int) -> Edit:
    """From `frame` on, the track is a new cell."""
    (frames,) = _frames_of(tracked, cell)
    if not (frames < frame).any() or not (frames >= frame).any():
        raise InputError(
            f"Frame {frame} is not inside the track of cell {cell}. Go to the first frame of the"
            " new cell."
        )
    return _edit(tracked, action="cut", cell=cell, frame=frame, other=next_id(tracked))


def join(tracked: TrackedField, cell: int, other: int) -> Edit:
    """Two tracks are one cell, which keeps the first id."""
    first, second = _frames_of(tracked, cell, other)
    if len(shared := np.intersect1d(first, second)):
        raise InputError(
            f"Cells {cell} and {other} are both there in frame {shared[0]}, so they are not one"
            " cell. Cut one first."
        )
    return _edit(tracked, action="join", cell=cell, other=other)


def repaint(tracked: TrackedField, frame: int, painted: np.ndarray) -> Edit:
    """The frame's labels become `painted`."""
    pixels = np.flatnonzero(painted != tracked.labels(frame))
    if not len(pixels):
        raise InputError(
            "Nothing was painted. Draw on the cells with the brush or the eraser first."
        )
    labels = painted.ravel()[pixels]
    starts = np.flatnonzero((np.diff(pixels, prepend=-2) > 1) | (np.diff(labels, prepend=-1) != 0))
    runs = np.stack([pixels[starts], np.diff(starts, append=len(pixels)), labels[starts]], axis=1)
    return _edit(tracked, action="repaint", frame=frame, runs=runs.tolist())


def _edit(tracked: TrackedField, **what: object) -> Edit:
    return Edit(field=tracked.name, basis=tracked.outlines.basis, **what)


def _frames_of(tracked: TrackedField, *cells: int) -> list[np.ndarray]:
    columns = tracked.edited().measurements.columns
    return [columns["frame"][columns["cell"] == cell] for cell in cells]
