"""Edits made by hand, applied on top of the cached work so that only what they touch is redone."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from napari_te.io.cache import digest
from napari_te.model.errors import InputError
from napari_te.model.experiment import BY_HAND, Edit
from napari_te.model.measurements import Columns, Measurements
from napari_te.model.traces import Traces
from napari_te.pipeline.fields import FieldJob

TRACKING_COLUMNS = ("merged", "mother")


class StaleEdits(InputError):
    """Edits that no longer fit, because their ids may now be other cells."""

    def __init__(self, edits: Sequence[Edit], cause: str) -> None:
        fields = ", ".join(list(dict.fromkeys(edit.field for edit in edits))[:3])
        super().__init__(
            f"{len(edits)} of your edits ({fields}) no longer fit: {cause}. "
            "Go back to the earlier inputs and settings, or remove those edits."
        )
        self.edits = tuple(edits)


def outline_edits(job: FieldJob) -> list[Edit]:
    """The cuts, joins and repaints of one field."""
    return [
        e
        for e in job.experiment.edits
        if e.field == job.field.name and e.action in ("cut", "join", "repaint")
    ]


def basis_of(job: FieldJob) -> str:
    """What an edit of this field notes, to know its outlines again."""
    return f"{int(job.record['checksum']):08x}"


def check_edits(jobs: Sequence[FieldJob]) -> None:
    """Raise `StaleEdits` rather than apply edits to other outlines, or drop them."""
    bases = {job.field.name: basis_of(job) for job in jobs}
    edits = jobs[0].experiment.edits
    if stale := [e for e in edits if e.basis and e.basis != bases.get(e.field, e.basis)]:
        raise StaleEdits(stale, "they were made on other outlines")


def check_fields(edits: Sequence[Edit], fields: Collection[str]) -> None:
    """Raise `StaleEdits` for edits of a field that is gone, or now has another name."""
    if stale := [edit for edit in edits if edit.field not in fields]:
        raise StaleEdits(stale, "there is no field of that name any more")


def edited_labels(job: FieldJob, frame: int, edits: Sequence[Edit] | None = None) -> np.ndarray:
    """The labels of a frame after the field's edits."""
    labels = job.labels(frame).copy()
    for edit in outline_edits(job) if edits is None else edits:
        if edit.action != "repaint":
            _rename(labels, frame, edit)
        elif edit.frame == frame:
            for start, length, label in edit.runs:
                labels.ravel()[start : start + length] = label
    return labels


def edited_measurements(job: FieldJob) -> Measurements:
    """Cuts and joins rename rows; a repainted frame is measured again, once."""
    measured, edits = job.measurements(), outline_edits(job)
    columns = measured.columns
    for count, edit in enumerate(edits, start=1):
        if edit.action != "repaint":
            _rename(columns["cell"], columns["frame"], edit)
            _rename(columns["mother"], columns["frame"] - 1, edit)
            continue
        if (fresh := job.cache.load(key := repaint_key(job, edits[:count]))) is None:
            job.cache.save(
                key,
                fresh := job.meter.measure(
                    edit.frame, edited_labels(job, edit.frame, edits[:count])
                ),
            )
        columns = _with_frame(columns, fresh, edit.frame, job.record["drift"][edit.frame])
    return replace(measured, columns=columns)


def repaint_key(job: FieldJob, edits: Sequence[Edit]) -> str:
    """The cache key of the frame that the last of these edits repaints."""
    return digest(
        job.sums_key, [e for e in edits if e.action != "repaint" or e.frame == edits[-1].frame]
    )


def apply_exclusions(traces: Traces, edits: Sequence[Edit]) -> Traces:
    """Exclude and restore cells."""
    cells = traces.cells.copy()
    for edit in (edit for edit in edits if edit.action in ("exclude", "restore")):
        own = (cells["field"] == edit.field) & (cells["cell"] == edit.cell)
        for name in ("condition", "replicate"):
            own &= (cells[name] == getattr(edit, name)) | (not getattr(edit, name))
        cells.loc[own, "excluded"] = BY_HAND if edit.action == "exclude" else ""
    return replace(traces, cells=cells)


def next_id(job: FieldJob) -> int:
    """An id that no cell of the field has had."""
    edits = outline_edits(job)
    return 1 + max(
        [
            int(job.record["highest"]),
            *(e.other for e in edits),
            *(run[2] for e in edits for run in e.runs),
        ]
    )


def cut(job: FieldJob, cell: int, frame: int) -> Edit:
    """From `frame` on, the track is a new cell."""
    frames = _frames_of(job, cell)
    if not (frames < frame).any() or not (frames >= frame).any():
        raise InputError(
            f"Frame {frame} is not inside the track of cell {cell}. Go to the first frame of the"
            " new cell."
        )
    return Edit(
        action="cut",
        field=job.field.name,
        cell=cell,
        frame=frame,
        other=next_id(job),
        basis=basis_of(job),
    )


def join(job: FieldJob, cell: int, other: int) -> Edit:
    """Two tracks are one cell, which keeps the first id."""
    if len(shared := np.intersect1d(_frames_of(job, cell), _frames_of(job, other))):
        raise InputError(
            f"Cells {cell} and {other} are both there in frame {shared[0]}, so they are not one"
            " cell. Cut one first."
        )
    return Edit(action="join", field=job.field.name, cell=cell, other=other, basis=basis_of(job))


def repaint(job: FieldJob, frame: int, painted: np.ndarray) -> Edit:
    """The frame's labels become `painted`."""
    pixels = np.flatnonzero(painted != edited_labels(job, frame))
    if not len(pixels):
        raise InputError(
            "Nothing was painted. Draw on the cells with the brush or the eraser first."
        )
    labels = painted.ravel()[pixels]
    starts = np.flatnonzero((np.diff(pixels, prepend=-2) > 1) | (np.diff(labels, prepend=-1) != 0))
    runs = np.stack([pixels[starts], np.diff(starts, append=len(pixels)), labels[starts]], axis=1)
    return Edit(
        action="repaint", field=job.field.name, frame=frame, runs=runs.tolist(), basis=basis_of(job)
    )


def _frames_of(job: FieldJob, cell: int) -> np.ndarray:
    columns = edited_measurements(job).columns
    return columns["frame"][columns["cell"] == cell]


def _rename(ids: np.ndarray, frames: np.ndarray | int, edit: Edit) -> None:
    if edit.action == "cut":
        ids[(ids == int(edit.cell)) & (frames >= edit.frame)] = edit.other
    else:
        ids[ids == edit.other] = int(edit.cell)


def _with_frame(columns: Columns, fresh: Columns, frame: int, drift: np.ndarray) -> Columns:
    old = columns["frame"] == frame
    for name in TRACKING_COLUMNS:
        known = dict(zip(columns["cell"][old].tolist(), columns[name][old].tolist(), strict=True))
        fresh[name] = np.array([known.get(cell, 0.0) for cell in fresh["cell"].tolist()])
    # A mask that was repainted is the user's word against a suspected merge.
    areas = dict(zip(columns["cell"][old].tolist(), columns["area"][old].tolist(), strict=True))
    fresh["merged"] *= (
        np.array([areas.get(cell) for cell in fresh["cell"].tolist()]) == fresh["area"]
    )
    fresh["drift y"], fresh["drift x"] = np.repeat(drift[:, None], len(fresh["cell"]), axis=1)
    return {name: np.concatenate([values[~old], fresh[name]]) for name, values in columns.items()}
