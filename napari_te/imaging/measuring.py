"""Summing corrected channels over the regions of each cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from napari_te.imaging.cell_measures import OF_OUTLINES
from napari_te.imaging.cell_net import find_whole_cells
from napari_te.imaging.cell_size import estimate_cell_diameter
from napari_te.imaging.correction import Corrected, Corrections
from napari_te.imaging.objects import Objects
from napari_te.imaging.regions import Regions, on_its_cell
from napari_te.model.measurements import Columns, Probe
from napari_te.model.movie import Movie
from napari_te.model.settings.measuring import MeasureSettings

BEYOND_THE_MASK = ("ring", "cytoplasm")
BACKGROUND = "background"
BAND = 1 / 5
"""Of a diameter. A wider ring leaves a small cell; a narrower one has too few pixels."""

Planes = Callable[[int], Corrected]
"""One frame, by channel. Each is corrected when it is first asked for."""


@dataclass(frozen=True)
class Survey:
    """Of one frame."""

    columns: Columns
    looks: dict[int, np.ndarray]
    """By channel."""
    blank: float
    """The largest share of a plane that is margin."""


class FrameMeasurer:
    """Measures any frame of one movie, from any thread. The arguments are as for `Corrections`."""

    def __init__(
        self,
        movie: Movie,
        labels: Callable[[int], np.ndarray],
        probes: Sequence[Probe],
        settings: MeasureSettings,
        reference: int | None = None,
        dark: np.ndarray | None = None,
        flat: np.ndarray | None = None,
    ) -> None:
        self.movie, self.probes = movie, probes
        self._grow = None if settings.grow_into is None else movie.channel(settings.grow_into)
        grown = [] if self._grow is None else [(self._grow,)]
        self.corrections = corrections = Corrections(
            movie,
            labels,
            [*(probe.channels for probe in probes), *grown],
            settings,
            reference=reference,
            has_cytoplasm=bool(grown) or any(probe.region in BEYOND_THE_MASK for probe in probes),
            dark=dark,
            flat=flat,
        )
        self.band_width = settings.band_width or max(round(BAND * corrections.diameter), 2)
        if self._grow is not None:
            nuclei = Objects.of(labels(corrections.typical_frame))
            plane = self._planes(corrections.typical_frame, nuclei)(self._grow)
            self._cell_diameter = estimate_cell_diameter(*_for_the_net(plane, nuclei))

    def measure(self, frame: int, labels: np.ndarray) -> Columns:
        """A row for each cell in `labels`. A channel that was not taken gives NaN."""
        return self.survey(frame, labels).columns

    def survey(self, frame: int, labels: np.ndarray) -> Survey:
        """The rows, and what can only be judged beside the other frames."""
        objects = Objects.of(labels)
        columns: Columns = {"frame": np.full(len(objects), frame), "cell": objects.ids}
        columns["y"], columns["x"] = objects.centres.T
        plane = self._planes(frame, objects)
        regions = self._regions(objects, plane)
        columns |= {name: measure(regions) for name, measure in OF_OUTLINES.items()}
        columns["border"] = regions.cell.on_border
        # A channel at a time, while its pixels are still in the processor's cache.
        for probe in sorted(self.probes, key=lambda probe: probe.channels):
            columns |= _Pixels.of(probe, regions, plane).sums(probe)
        centres = tuple(objects.centres.astype(int).T)
        planes = {channel: plane(channel) for channel in self.corrections.channels}
        for channel, own in planes.items():
            background = np.broadcast_to(own.background, labels.shape)
            columns[f"background {channel}"] = background[centres]
            columns[f"noise {channel}"] = np.full(len(objects), own.noise)
            if own.unseen is not None:
                columns["border"] |= regions.cell.count(regions.cell.take(own.unseen)) > 0
        looks = {channel: own.look for channel, own in planes.items()}
        return Survey(columns, looks, max(own.blank for own in planes.values()))

    def corrected(self, frame: int, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Each channel as it is summed: corrected, aligned, and free of background."""
        plane = self._planes(frame, Objects.of(labels))
        return {channel: plane(channel).image for channel in self.corrections.channels}

    def outline(self, frame: int, labels: np.ndarray, region: str) -> np.ndarray:
        """One region of every cell, as a label image."""
        objects = Objects.of(labels)
        regions = self._regions(objects, self._planes(frame, objects))
        return getattr(regions, region).paint(objects.ids.astype(np.int32))

    @property
    def measured_regions(self) -> list[str]:
        """Those that are summed; and first the background, if it is taken from the image."""
        follows = not all(map(self.corrections.keeps_background, self.corrections.channels))
        return [BACKGROUND] * follows + sorted({probe.region for probe in self.probes})

    def measured_pixels(self, frame: int, labels: np.ndarray) -> dict[str, np.ndarray]:
        """For each of the `measured_regions`, a mask of the pixels that count for any reporter."""
        objects = Objects.of(labels)
        plane, space = self._planes(frame, objects), self.corrections.open_space(objects)
        regions = self._regions(objects, plane)
        masks = {name: np.zeros(labels.shape, bool) for name in self.measured_regions}
        for channel in self.corrections.channels if BACKGROUND in masks else ():
            masks[BACKGROUND] |= self.corrections.background_places(plane(channel), channel, space)
        for probe in self.probes:
            pixels = _Pixels.of(probe, regions, plane)
            masks[probe.region].ravel()[pixels.region.pixels[pixels.used]] = True
        return masks

    def _planes(self, frame: int, objects: Objects) -> Planes:
        space = self.corrections.open_space(objects)
        return cache(partial(self.corrections.correct, frame, space=space))

    def _regions(self, objects: Objects, plane: Planes) -> Regions:
        bodies = None
        if self._grow is not None:
            cytoplasm, nuclei = _for_the_net(plane(self._grow), objects)
            bodies = find_whole_cells(cytoplasm, self._cell_diameter, nuclei)
        return Regions(objects, self.corrections.diameter, self.band_width, bodies)


def _for_the_net(plane: Corrected, nuclei: Objects) -> tuple[np.ndarray, np.ndarray]:
    """The masks stand for the nuclear channel, so that edits count."""
    image = plane.image if plane.unseen is None else np.where(plane.unseen, 0, plane.image)
    saturated = np.nan_to_num(np.fmax.reduce(image, axis=None))
    return np.nan_to_num(image, nan=saturated), (nuclei.numbered > 0).astype(np.float32)


@dataclass(frozen=True)
class _Pixels:
    """Those of a probe's region."""

    region: Objects
    values: np.ndarray
    """(channel, pixel)."""
    lost: np.ndarray
    """(pixel,): saturated or unseen in one channel, which takes it out of them all."""
    used: np.ndarray

    @classmethod
    def of(cls, probe: Probe, regions: Regions, plane: Planes) -> "_Pixels":
        region: Objects = getattr(regions, probe.region)
        images = [plane(channel).image for channel in probe.channels]
        values = np.array([region.take(image) for image in images])
        lost = np.isnan(values).any(axis=0)
        np.copyto(values, 0, where=lost)
        used = ~lost
        if probe.region in BEYOND_THE_MASK and region is regions.ring:
            used &= on_its_cell(region, sum(images[1:], start=images[0]))
        return cls(region, values, lost, used)

    def sums(self, probe: Probe) -> Columns:
        columns = {
            probe.column(channel): self.region.sum(values * self.used)
            for channel, values in zip(probe.channels, self.values, strict=True)
        }
        columns[probe.column("pixels")] = self.region.count(self.used)
        return columns | {probe.column("lost"): self.region.count(self.lost)}
