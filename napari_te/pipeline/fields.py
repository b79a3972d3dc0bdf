"""The pixel work on one field: track its cells, then measure them. Each half is cached."""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_te.imaging.cells import adopt_masks, check_masks, find_cells
from napari_te.imaging.meter import Meter
from napari_te.io.cache import Cache, digest, fingerprint, pixel_digest
from napari_te.io.experiments import LAYER
from napari_te.io.images import write_labels
from napari_te.io.labels import as_masks, read_masks
from napari_te.io.movies import read_movie
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.measurements import Columns, Measurements, Probe
from napari_te.model.movie import Movie
from napari_te.model.parallel import map_ahead
from napari_te.model.tracking import Masks, TrackedFrame
from napari_te.model.version import __version__
from napari_te.pipeline.inputs import Field
from napari_te.sensors.formulas import bind

Tick = Callable[[int], None]
"""Told how many more frames are done. It may raise `Cancelled`."""


@dataclass(frozen=True, eq=False)
class FieldJob:
    """What is needed to work on one field, here or on a cluster."""

    field: Field
    experiment: Experiment
    cache: Cache
    own_labels: Movie | None = None
    """A Labels layer that takes the place of the segmentation."""
    probes: tuple[Probe, ...] | None = None
    """What to measure, where it is not what the reporters need."""
    cells_key: str = ""
    sums_key: str = ""
    """The names of its two halves in the cache; `keyed` works them out."""

    def keyed(self) -> "FieldJob":
        """With the keys that its settings and files give. Also checks the channels and labels."""
        experiment, movie = self.experiment, self.field.movie
        reading = experiment.movie.changed(interval=None, channel_names=())
        masks = self._masks()
        if masks is None and not experiment.cells.segment:
            raise InputError("Choose the channel in which to find the cells (--segment).")
        if masks is not None:
            check_masks(movie, masks)
        labels = (
            pixel_digest(self.own_labels, movie.shape[0])
            if self.own_labels
            else masks and fingerprint(masks.files)
        )
        channels = [movie.channel(channel) for channel in experiment.cells.segment]
        cells = digest(
            __version__,
            self.field.fingerprint,
            reading,
            experiment.cells.changed(segment=channels),
            labels,
        )
        measure = experiment.measure
        grow = None if measure.grow_into is None else movie.channel(measure.grow_into)
        images = fingerprint([measure.dark]), fingerprint([measure.flat])
        sums = digest(
            cells, measure.changed(dark=None, flat=None, grow_into=grow), images, self._probes()
        )
        return replace(self, cells_key=cells, sums_key=sums)

    def track(self, tick: Tick, threads: int) -> None:
        """Find and follow the cells, unless that is done."""
        n_frames, _, height, width = self.field.shape
        if self.cache.find(f"{self.cells_key}.tif") and self.cache.load(self.cells_key):
            return tick(n_frames)
        movie, settings, masks = self.field.movie, self.experiment.cells, self._masks()
        frames = (
            find_cells(movie, settings, threads)
            if masks is None
            else adopt_masks(movie, masks, settings)
        )
        history: list[TrackedFrame] = []
        checksum = highest = 0

        def labels() -> Iterator[np.ndarray]:
            nonlocal checksum, highest
            for frame in frames:
                history.append(replace(frame, labels=np.empty(0)))
                checksum = zlib.crc32(frame.labels[::3, ::3].tobytes(), checksum)
                highest = max(highest, int(frame.labels.max()))
                tick(1)
                yield frame.labels

        with self.cache.writing(f"{self.cells_key}.tif") as path:
            write_labels(path, labels(), (n_frames, height, width))
            if not highest:
                raise InputError(
                    f"No cells found in {movie.name}. Check the channel in which cells are found; "
                    "they must be brighter than their surroundings."
                )
        events = [(t, cell, 1, 0) for t, frame in enumerate(history) for cell in frame.merged]
        events += [
            (t, cell, 0, mother)
            for t, frame in enumerate(history)
            for cell, mother in frame.parents.items()
        ]
        record = {
            "drift": [frame.drift for frame in history],
            "held": sum(frame.held for frame in history),
            "events": np.array(events, int).reshape(-1, 4),
            "checksum": checksum,
            "highest": highest,
        }
        return self.cache.save(self.cells_key, record)

    def measure(self, tick: Tick, threads: int) -> None:
        """Sum the channels over each cell, unless that is done."""
        n_frames = self.field.shape[0]
        if self.cache.load(self.sums_key):
            return tick(n_frames)
        meter, labels, rows = self.meter, self.labels, []
        for columns in map_ahead(lambda t: meter.measure(t, labels(t)), range(n_frames), threads):
            rows.append(columns)
            tick(1)
        joined = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return self.cache.save(self.sums_key, joined | {"notes": np.array(meter.notes, str)})

    @cached_property
    def labels(self) -> Callable[[int], np.ndarray]:
        """Reads the tracked labels of a frame, before any edit."""
        read = as_masks(
            read_movie(self.labels_path, axes="TYX" if self.field.shape[0] > 1 else None)
        ).read
        return lambda frame: read(frame).view(np.int32)

    @property
    def labels_path(self) -> Path:
        """The file of the tracked labels."""
        if (path := self.cache.find(f"{self.cells_key}.tif")) is None:
            raise InputError(
                f"The labels of {self.field.name} are gone from the work folder. Find the cells"
                " again."
            )
        return path

    @cached_property
    def record(self) -> Columns:
        """What tracking noted: drift, events, the highest id and a checksum of the outlines."""
        return self._load(self.cells_key)

    @cached_property
    def meter(self) -> Meter:
        """Measures any frame of this field."""
        movie, settings = self.field.movie, self.experiment.measure
        segment = self.experiment.cells.segment
        dark, flat = (
            _mean_image(path, self.experiment, movie.shape[1]) if path else None
            for path in (settings.dark, settings.flat)
        )
        reference = movie.channel(segment[0]) if segment else None
        return Meter(movie, self.labels, self._probes(), settings, reference, dark, flat)

    def measurements(self) -> Measurements:
        """The sums, with what tracking knows of each row."""
        columns, movie = self._load(self.sums_key), self.field.movie
        notes = [*movie.notes, *columns.pop("notes").tolist()]
        if held := int(self.record["held"]):
            notes.append(
                f"{movie.name}: the last outlines were kept for {held} frames without the segmented"
                " channel."
            )
        frame, cell, merged, mother = self.record["events"].T
        rows = columns["frame"] * 2**31 + columns["cell"]  # ascending
        at = np.searchsorted(rows, frame * 2**31 + cell)
        columns["merged"], columns["mother"] = (
            np.bincount(at, own, len(rows)) for own in (merged, mother)
        )
        columns["drift y"], columns["drift x"] = self.record["drift"][columns["frame"]].T
        return Measurements(
            columns,
            movie.name,
            movie.shape[0],
            movie.channel_names,
            movie.times,
            movie.channel_delays,
            tuple(notes),
        )

    def _load(self, key: str) -> Columns:
        if (arrays := self.cache.load(key)) is None:
            raise InputError(
                f"The work on {self.field.name} is gone from the work folder. Run it again."
            )
        return arrays

    def _probes(self) -> list[Probe]:
        movie = self.field.movie
        formulas = bind(self.experiment.traces, movie.channel_names, movie.name)
        return sorted(self.probes or {probe for formula in formulas for probe in formula.probes})

    def _masks(self) -> Masks | None:
        if self.own_labels is not None:
            return as_masks(self.own_labels)
        labels = self.experiment.inputs[self.field.row].labels
        if labels and labels.startswith(LAYER):
            raise InputError(
                f"The labels {labels.removeprefix(LAYER)} are not open. Choose them again."
            )
        return (
            read_masks(Path(labels.replace("{name}", self.field.name)), self.field.movie)
            if labels
            else None
        )


def _mean_image(path: Path, experiment: Experiment, n_channels: int) -> np.ndarray:
    """(channel, y, x) of a dark or flat-field file; several frames are averaged."""
    movie = read_movie(path, split_view=experiment.movie.split_view)
    if (
        movie.shape[:2] == (n_channels, 1) and n_channels > 1
    ):  # a plain stack with a plane per channel
        movie = read_movie(path, axes="CYX")
    frames, channels = movie.shape[:2]
    mean = np.zeros(movie.shape[1:], np.float32)
    for frame, channel in np.ndindex(frames, channels):
        if (plane := movie.read_plane(frame, channel)) is not None:
            mean[channel] += plane / np.float32(frames)
    return mean
