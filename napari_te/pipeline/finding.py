"""The stage that finds the cells of each field and follows them through time."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.imaging.cells import adopt_masks, find_cells
from napari_te.imaging.outlining import FramesToOutline
from napari_te.io.cache import Arrays, Entry
from napari_te.io.drawn_labels import decode, drawings, is_drawn
from napari_te.io.experiments import LAYER
from napari_te.io.identity import Files, Pixels, Source, digest
from napari_te.io.images import write_labels
from napari_te.io.labels import as_masks, read_masks
from napari_te.io.movies import read_movies
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.tracking import Masks, TrackedFrame
from napari_te.pipeline.opening import Field, Opened
from napari_te.pipeline.scheduling import Effort, PerField, run_fields
from napari_te.pipeline.stage import Work


@dataclass(frozen=True, eq=False)
class Outlines:
    """The tracked labels of one field, before any edit."""

    entry: Entry
    field: str
    n_frames: int
    movie: str = ""
    """The digest of the movie in which they were found, if it is known."""

    def identity(self) -> str:
        """What is made from them is keyed by their key."""
        return self.entry.key

    def __reduce__(self) -> tuple[Any, ...]:
        return Outlines, (self.entry, self.field, self.n_frames, self.movie)  # without what is open

    @cached_property
    def record(self) -> Arrays:
        """What tracking noted: drift, events, the highest id and a checksum of the outlines."""
        if (record := self.entry.load()) is None:
            raise self._damaged()
        return record

    @property
    def basis(self) -> str:
        """What an edit notes, to know these outlines again."""
        return f"{int(self.record['checksum']):08x}"

    @property
    def found_with(self) -> tuple[str, float] | None:
        """The method and the diameter; None for labels that were given, or saved in format 1."""
        record = self.record
        return (str(record["method"]), float(record["diameter"])) if "method" in record else None

    def labels(self, frame: int) -> np.ndarray:
        """int32 (y, x)."""
        try:
            return self._masks.read(frame).view(np.int32)
        except InputError as error:
            raise self._damaged() from error

    def is_intact(self) -> bool:
        """Are its files whole? Those of format 1 have no digest, but show if they are cut short."""
        try:
            self.labels(self.n_frames - 1)
        except InputError:
            return False
        return self.entry.is_intact()

    @cached_property
    def _masks(self) -> Masks:
        if (path := self.entry.image) is None:
            raise self._damaged()
        axes = "TYX" if self.n_frames > 1 else None
        movie = read_movies([path], MovieSettings(axes=axes))[0]
        if movie.shape[0] != self.n_frames:
            raise self._damaged()
        return as_masks(movie)

    def _damaged(self) -> InputError:
        return InputError(
            f"The outlines of {self.field} in the work folder are damaged or gone. Find the cells"
            " again, with the movies in place."
        )


@dataclass(frozen=True)
class GivenLabels:
    """Labels that take the place of the segmentation."""

    source: Source | None
    read: Callable[[Movie], Masks]
    drawing: str = ""
    """Regions drawn by hand have no source: the experiment holds them."""

    def identity(self) -> str:
        """Of their content."""
        return self.source.identity() if self.source else digest(self.drawing)


def find_all_cells(
    work: Work, opened: Opened, *, settings: CellSettings, labels: Sequence[str | None]
) -> PerField[Outlines]:
    """`labels` names, for each input, those that are given."""
    jobs, model = [], None
    if settings.cellpose_model and Path(settings.cellpose_model).is_file():
        model = work.watch(Files([settings.cellpose_model]))
    for field in opened.fields:
        given = given_labels(labels[field.row], field, work)
        if given is not None and given.source is not None:
            work.watch(given.source)
        channels = [field.movie.channel(channel) for channel in settings.segment]
        jobs.append((field, (settings.changed(segment=channels), given, model)))
    # Layers live in this process, and so does the one copy of Cellpose's model.
    portable = not (any(labels) or settings.cellpose_model or settings.segmenter == "cellpose")
    kept = run_fields(work, "Finding cells", _track, jobs, portable)
    outlines = {}
    for field in (field for field in opened.fields if field.name in kept.outputs):
        found = Outlines(kept.outputs[field.name], field.name, field.movie.shape[0])
        outlines[field.name] = replace(found, movie=str(found.record["movie"]))
    return PerField(outlines, kept.failures)


def given_labels(labels: str | None, field: Field, work: Work) -> GivenLabels | None:
    """The layer or the file that an input's `labels` name for one of its fields."""
    if not labels:
        return None
    if is_drawn(labels):
        drawing = drawings(labels).get(field.name, "")
        return GivenLabels(None, partial(_drawn_masks, drawing), drawing)
    if not labels.startswith(LAYER):
        path = Path(labels.replace("{name}", field.name))
        return GivenLabels(Files([path]), partial(read_masks, path))
    if (name := labels.removeprefix(LAYER)) not in work.layers:
        raise InputError(f"The labels {name} are not open. Choose them again.")

    def movies() -> list[Movie]:
        return work.layers[name](MovieSettings())

    return GivenLabels(Pixels(name, movies), lambda movie: as_masks(movies()[0]))


def _drawn_masks(drawing: str, movie: Movie) -> Masks:
    image = decode(drawing, movie.name, movie.shape[2:])
    return Masks(f"drawn in {movie.name}", (1, *movie.shape[2:]), lambda _: image)


def _track(
    effort: Effort,
    field: Field,
    settings: CellSettings,
    given: GivenLabels | None,
    model: Files | None,
) -> Arrays:
    """The file of a `model` is an argument so that its content is part of the cache's key."""
    movie = field.movie
    found_with: Arrays = {}
    if given is None:
        images = FramesToOutline(movie, settings)
        frames, segmenter = find_cells(images, settings, effort.threads), images.segmenter
        found_with = {"method": segmenter.method, "diameter": segmenter.diameter}
    else:
        frames = adopt_masks(movie, given.read(movie), settings)
    history: list[TrackedFrame] = []
    checksum = highest = 0

    def labels() -> Iterator[np.ndarray]:
        nonlocal checksum, highest
        for frame in frames:
            history.append(replace(frame, labels=np.empty(0)))
            checksum = zlib.crc32(frame.labels[::3, ::3].tobytes(), checksum)
            highest = max(highest, int(frame.labels.max()))
            effort.tick(1)
            yield frame.labels

    write_labels(effort.image, labels(), (movie.shape[0], *movie.shape[2:]))
    if given is not None and given.source is not None and not given.source.is_confirmed():
        raise given.source.changed_meanwhile()
    if not highest and given is not None:
        raise InputError(
            f"No cell is drawn or labelled in {movie.name}. Draw around its cells, or have them"
            " found automatically."
        )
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
    doubtful = [(t, cell) for t, frame in enumerate(history) for cell in frame.doubtful]
    return found_with | {
        "doubtful": np.array(doubtful, int).reshape(-1, 2),
        "drift": [frame.drift for frame in history],
        "held": sum(frame.held for frame in history),
        "events": np.array(events, int).reshape(-1, 4),
        "checksum": checksum,
        "highest": highest,
        "movie": field.source.identity(),
    }
