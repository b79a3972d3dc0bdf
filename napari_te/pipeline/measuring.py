"""The stage that sums each field's channels over its cells."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_te.imaging.cell_measures import OF_OUTLINES
from napari_te.imaging.measuring import FrameMeasurer
from napari_te.imaging.movie_sums import measure_movie
from napari_te.io.cache import Arrays, Entry
from napari_te.io.identity import Files
from napari_te.io.movies import read_movies
from napari_te.model.corrections import Facts
from napari_te.model.drawn_regions import parse_regions, regions_of, write_regions
from napari_te.model.errors import InputError
from napari_te.model.measurements import Columns, Probe
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.opening import Field, Opened
from napari_te.pipeline.scheduling import Effort, PerField, run_fields
from napari_te.pipeline.stage import Work
from napari_te.sensors.formulas import probes_for

Wanted = Collection[tuple[tuple[str, ...], Collection[str]]]
"""The regions and the channels of each reporter."""


@dataclass(frozen=True)
class Recipe:
    """How one field is measured, with its channels as numbers and its images as content."""

    probes: tuple[Probe, ...]
    settings: MeasureSettings
    reference: int | None
    """The channel in which the outlines were drawn."""
    dark: Files | None
    flat: Files | None

    @classmethod
    def of(
        cls,
        field: Field,
        *,
        settings: MeasureSettings,
        segment: Sequence[str],
        wanted: Wanted,
        unmix: Sequence[str],
    ) -> "Recipe":
        """Raises an `InputError` for a channel that the field does not have."""
        movie = field.movie
        probes = {
            probe
            for regions, channels in wanted
            for probe in probes_for(regions, channels, unmix, movie.channel_names, movie.name)
        }
        grow = None if settings.grow_into is None else movie.channel(settings.grow_into)
        background = settings.background
        if parse_regions(background):
            background = write_regions(regions_of(background, field.name)) or "auto"
        return cls(
            tuple(sorted(probes)),
            settings.changed(dark=None, flat=None, grow_into=grow, background=background),
            movie.channel(segment[0]) if segment else None,
            *(Files([path]) if path else None for path in (settings.dark, settings.flat)),
        )

    def identity(self) -> tuple[Any, ...]:
        """All that decides the sums, beside the pixels and the outlines."""
        return (*vars(self).values(), list(OF_OUTLINES))

    def measurer(self, field: Field, outlines: Outlines) -> FrameMeasurer:
        """Measures any frame of the field."""
        dark, flat = (_mean_image(file, field) if file else None for file in (self.dark, self.flat))
        return FrameMeasurer(
            field.movie, outlines.labels, self.probes, self.settings, self.reference, dark, flat
        )


@dataclass(frozen=True)
class Sums:
    """The measurements of one field, before any edit."""

    entry: Entry
    recipe: Recipe

    def load(self, field: str) -> tuple[Columns, list[str], np.ndarray]:
        """A row for each frame and cell, in that order; the notes; and the faults of the planes."""
        if (columns := self.entry.load()) is None:
            raise InputError(
                f"The measurements of {field} in the work folder are damaged or gone. Extract the"
                " traces again, with the movies in place."
            )
        columns.pop("facts", None)
        measured_as = str(columns.pop("field", field))  # the file may have been renamed since
        notes = [
            field + note.removeprefix(measured_as) if note.startswith(measured_as) else note
            for note in columns.pop("notes").tolist()
        ]
        return columns, notes, columns.pop("faults", np.empty((0, 0), str))  # none in format 1

    def history(self) -> tuple[Facts | None, np.ndarray]:
        """What was done to the pixels, unless an earlier version did it; and the planes' faults."""
        kept = self.entry.load("facts", "faults") or {}
        facts = Facts.from_text(str(kept["facts"])) if "facts" in kept else None
        return facts, kept.get("faults", np.empty((0, 0), str))


def measure_all(
    work: Work, opened: Opened, found: PerField[Outlines], **settings: Any
) -> PerField[Sums]:
    """`settings` are those of `Recipe.of`."""
    fields = [field for field in opened.fields if field.name in found.outputs]
    recipes = {field.name: Recipe.of(field, **settings) for field in fields}
    for file in (recipes[fields[0].name].dark, recipes[fields[0].name].flat):
        if file is not None:
            work.watch(file).identity()
    jobs = [(field, (found.outputs[field.name], recipes[field.name])) for field in fields]
    kept = run_fields(work, "Measuring cells", _measure, jobs)
    sums = {name: Sums(entry, recipes[name]) for name, entry in kept.outputs.items()}
    return PerField(sums, kept.failures)


def _measure(effort: Effort, field: Field, outlines: Outlines, recipe: Recipe) -> Arrays:
    if outlines.movie != field.source.identity():
        raise InputError(f"{field.name} changed after its cells were found. Run it again.")
    sums = measure_movie(
        recipe.measurer(field, outlines), outlines.labels, effort.threads, effort.tick
    )
    is_stack = "Z" in field.movie.axes and field.reading.z != "mean"
    facts = replace(sums.facts, has_depth=is_stack or field.movie.read_peak is not None)
    return sums.columns | {
        "notes": np.array(sums.notes, str),
        "faults": sums.faults,
        "facts": facts.to_text(),
        "field": field.name,
    }


def _mean_image(file: Files, field: Field) -> np.ndarray:
    """(channel, y, x) of a dark or flat-field file; several frames are averaged."""
    n_channels = field.movie.shape[1]
    movie = read_movies(file.paths, MovieSettings(split_view=field.reading.split_view))[0]
    movie = movie.ordered_like(field.movie.channel_names)
    if movie.shape[:2] == (n_channels, 1) and n_channels > 1:  # a plain stack of the channels
        movie = read_movies(file.paths, MovieSettings(axes="CYX"))[0]
    frames, channels = movie.shape[:2]
    mean = np.zeros(movie.shape[1:], np.float32)
    for frame, channel in np.ndindex(frames, channels):
        if (plane := movie.read_plane(frame, channel)) is not None:
            mean[channel] += plane / np.float32(frames)
    return mean
