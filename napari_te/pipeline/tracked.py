"""One field's cells as they are after the cuts, joins and repaints, on top of the cached work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_te.imaging.cell_measures import OF_TRACKS, measure_names
from napari_te.imaging.faulty_planes import blank_faulty_planes, describe_faults
from napari_te.imaging.measuring import FrameMeasurer
from napari_te.io.cache import Arrays, Entry
from napari_te.io.identity import digest
from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit
from napari_te.model.ids import pair_keys
from napari_te.model.measurements import Columns, Measurements
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.measuring import Sums
from napari_te.pipeline.opening import Field
from napari_te.pipeline.scheduling import PerField

TRACKING_COLUMNS = ("merged", "mother", "doubtful")
KEY_OF_AN_EDIT = {
    *("action", "field", "cell", "condition", "replicate", "frame", "other", "runs", "basis")
}
"""Saved folders find their repainted frames by these, so the list never changes."""
SAME_SUMS = 0.01
"""Most cells' means agree this well, if another version fitted the background or aligned."""


@dataclass(frozen=True)
class Edited:
    """What came of a field's edits."""

    measurements: Measurements
    unmatched: tuple[Edit, ...]
    """Those that found nothing to change."""
    removed: frozenset[int]
    """The cells that were joined to others, or painted over."""


@dataclass(frozen=True, eq=False)
class TrackedField:
    """A field, its outlines, its sums once it is measured, and the edits of its outlines."""

    field: Field
    outlines: Outlines
    sums: Sums | None
    edits: tuple[Edit, ...]

    @property
    def name(self) -> str:
        """The field's."""
        return self.field.name

    def labels(self, frame: int, n_edits: int | None = None) -> np.ndarray:
        """The labels of a frame after all the edits, or after the first few."""
        labels = self.outlines.labels(frame).copy()
        for edit in self.edits[:n_edits]:
            if edit.action != "repaint":
                _rename(labels, frame, edit)
            elif edit.frame == frame:
                for start, length, label in edit.runs:
                    labels.ravel()[start : start + length] = label
        return labels

    @cached_property
    def measurer(self) -> FrameMeasurer:
        """Measures any frame as the sums were."""
        return self._sums.recipe.measurer(self.field, self.outlines)

    def edited(self) -> Edited:
        """Cuts and joins rename rows; a repainted frame is measured again, once."""
        columns, notes, faults = self._unedited()
        unmatched, removed = [], set()
        for count, edit in enumerate(self.edits, start=1):
            if not self._matches(edit, columns):
                unmatched.append(edit)
            elif edit.action == "repaint":
                before = columns["cell"][columns["frame"] == edit.frame]
                columns = _with_frame(columns, self._repainted(count), edit.frame)
                removed.update(np.setdiff1d(before, columns["cell"]).tolist())
            else:
                if edit.action == "join":
                    removed.add(edit.other)
                _rename(columns["cell"], columns["frame"], edit)
                _rename(columns["mother"], columns["frame"] - 1, edit)
        drift, movie = self.outlines.record["drift"], self.field.movie
        columns |= {name: measure(columns, drift) for name, measure in OF_TRACKS.items()}
        spoilt = blank_faulty_planes(columns, faults, self._sums.recipe.probes)
        measured = Measurements(
            columns,
            tuple(name for name in measure_names() if name in columns),
            movie.name,
            movie.shape[0],
            movie.channel_names,
            movie.times,
            movie.channel_delays,
            (*movie.notes, *notes, *describe_faults(faults, movie)),
            spoilt,
        )
        return Edited(measured, tuple(unmatched), frozenset(removed))

    def reproduces(self, frame: int, tolerance: float = SAME_SUMS) -> bool:
        """Does the movie, under the outlines, give the sums that are kept for a frame?"""
        kept = self._sums.load(self.name)[0]
        kept = {name: values[kept["frame"] == frame] for name, values in kept.items()}
        again = self.measurer.measure(frame, self.outlines.labels(frame))
        if not np.array_equal(again["cell"], kept["cell"]):
            return False
        for probe in self._sums.recipe.probes:
            for channel in probe.channels:
                now, then = (probe.raw_means(own, channel) for own in (again, kept))
                both = np.isfinite(now + then)
                errors = np.abs(now - then)[both] > tolerance * np.abs(then[both])
                if 2 * (errors.sum() + np.sum(np.isfinite(now) != np.isfinite(then))) > len(now):
                    return False
        return True

    def entries(self) -> list[Entry]:
        """All the cached work behind it."""
        if self.sums is None:
            return [self.outlines.entry]
        repaints = [n for n, edit in enumerate(self.edits, start=1) if edit.action == "repaint"]
        return [self.outlines.entry, self.sums.entry, *map(self._repaint_entry, repaints)]

    @property
    def _sums(self) -> Sums:
        if self.sums is None:
            raise InputError(f"{self.name} is not measured yet. Extract the traces first.")
        return self.sums

    def _unedited(self) -> tuple[Columns, list[str], np.ndarray]:
        """The sums, with what tracking knows of each row."""
        (columns, notes, faults), record = self._sums.load(self.name), self.outlines.record
        if held := int(record["held"]):
            notes.append(
                f"{self.name}: the last outlines were kept for {held} frames without the segmented"
                " channel."
            )
        frame, cell, *events = record["events"].T
        rows = pair_keys(columns["frame"], columns["cell"])  # ascending
        at = np.searchsorted(rows, pair_keys(frame, cell))
        for name, values in zip(("merged", "mother"), events, strict=True):
            columns[name] = np.bincount(at, values, len(rows))
        doubtful = record.get("doubtful", np.empty((0, 2), int))  # format 1 has none
        columns["doubtful"] = 1.0 * np.isin(rows, pair_keys(*doubtful.T))
        return columns, notes, faults

    def _matches(self, edit: Edit, columns: Columns) -> bool:
        n_frames, _, height, width = self.field.movie.shape
        if edit.action == "repaint":
            inside = (0 <= start <= height * width - length for start, length, _ in edit.runs)
            return edit.frame < n_frames and bool(edit.runs) and all(inside)
        if not edit.cell.isdecimal():
            return False
        frames, others = (
            columns["frame"][columns["cell"] == cell] for cell in (int(edit.cell), edit.other)
        )
        if edit.action == "join":
            return len(frames) > 0 and len(others) > 0 and not np.isin(frames, others).any()
        in_track = (frames < edit.frame).any() and (frames >= edit.frame).any()
        return bool(in_track) and edit.other > 0 and not len(others)

    def _repaint_entry(self, n_edits: int) -> Entry:
        """For the frame that the last of the first few edits repaints."""
        *_, last = edits = self.edits[:n_edits]
        relevant = [e for e in edits if e.action != "repaint" or e.frame == last.frame]
        parts = [edit.model_dump(mode="json", include=KEY_OF_AN_EDIT) for edit in relevant]
        return Entry(self._sums.entry.cache, digest(self._sums.entry.key, parts))

    def _repainted(self, n_edits: int) -> Columns:
        frame, entry = self.edits[n_edits - 1].frame, self._repaint_entry(n_edits)

        def measure(image: object) -> Arrays:
            if not self.reproduces(frame):
                raise InputError(
                    f"The movie of {self.name} no longer gives the values that were measured, so"
                    " one frame cannot be measured anew. Undo the repaint, or analyse it afresh."
                )
            return self.measurer.measure(frame, self.labels(frame, n_edits))

        return entry.cache.keep(entry.key, measure).load() or {}


def tracked_fields(
    fields: Sequence[Field],
    found: PerField[Outlines],
    measured: PerField[Sums] | None,
    edits: Sequence[Edit],
) -> tuple[TrackedField, ...]:
    """The fields that have outlines, and sums too if any are measured."""
    usable = (measured or found).outputs
    return tuple(
        TrackedField(
            field,
            found.outputs[field.name],
            measured.outputs[field.name] if measured else None,
            tuple(edit for edit in edits if edit.field == field.name and edit.changes_outlines),
        )
        for field in fields
        if field.name in usable
    )


def _rename(ids: np.ndarray, frames: np.ndarray | int, edit: Edit) -> None:
    if edit.action == "cut":
        ids[(ids == int(edit.cell)) & (frames >= edit.frame)] = edit.other
    else:
        ids[ids == edit.other] = int(edit.cell)


def _with_frame(columns: Columns, fresh: Columns, frame: int) -> Columns:
    old = columns["frame"] == frame

    def as_before(name: str) -> np.ndarray:
        known = dict(zip(columns["cell"][old].tolist(), columns[name][old].tolist(), strict=True))
        return np.array([known.get(cell, 0.0) for cell in fresh["cell"].tolist()])

    fresh |= {name: as_before(name) for name in TRACKING_COLUMNS}
    # A mask that was repainted is the user's word against a suspected merge, or a doubt.
    for name in ("merged", "doubtful"):
        fresh[name] *= as_before("area") == fresh["area"]
    return {name: np.concatenate([values[~old], fresh[name]]) for name, values in columns.items()}
