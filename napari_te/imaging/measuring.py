"""Summing corrected channels over the regions of each cell."""

from collections.abc import Callable, Sequence

import numpy as np

from napari_te.imaging.cell_measures import OF_OUTLINES
from napari_te.imaging.cell_net import find_whole_cells
from napari_te.imaging.cell_size import estimate_cell_diameter
from napari_te.imaging.correction import Corrected, Corrections
from napari_te.imaging.exposures import find_faults
from napari_te.imaging.morphology import Objects
from napari_te.imaging.regions import Regions, without_background
from napari_te.model.corrections import Facts
from napari_te.model.measurements import Columns, Probe
from napari_te.model.movie import Movie
from napari_te.model.settings.measuring import MeasureSettings

BEYOND_THE_MASK = ("ring", "cytoplasm")
BACKGROUND = "background"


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
        self._movie, self._probes = movie, probes
        self._grow = None if settings.grow_into is None else movie.channel(settings.grow_into)
        grown = [] if self._grow is None else [(self._grow,)]
        self._corrections = corrections = Corrections(
            movie,
            labels,
            [*(probe.channels for probe in probes), *grown],
            settings,
            reference=reference,
            has_cytoplasm=bool(grown) or any(probe.region in BEYOND_THE_MASK for probe in probes),
            dark=dark,
            flat=flat,
        )
        self._width = settings.band_width or max(round(corrections.diameter / 5), 2)
        if self._grow is not None:
            nuclei = Objects.of(labels(corrections.typical_frame))
            plane = self._correct(corrections.typical_frame, nuclei)[self._grow]
            self._cell_diameter = estimate_cell_diameter(*_for_the_net(plane, nuclei))

    @property
    def notes(self) -> list[str]:
        """On the corrections, and on the frames that have been measured."""
        margins = self._corrections.margins
        return self._corrections.notes + [
            f"{self._movie.name} has blank margins, as after registration, in"
            f" {np.count_nonzero(margins)} of {len(margins)} frames (up to {margins.max():.0%} of"
            " one). They are left out, and count as the border."
        ] * bool(margins.any())

    @property
    def facts(self) -> Facts:
        """How the movie is measured. Margins are known only of the frames that have been."""
        corrections = self._corrections
        channels = tuple(map(corrections.facts, corrections.channels))
        gap = Regions(Objects.of(np.zeros((1, 1), np.int32)), corrections.diameter, 1).gap
        return Facts(channels, self._width, gap, bool(corrections.margins.any()))

    def measure(self, frame: int, labels: np.ndarray) -> Columns:
        """A row for each cell in `labels`. A channel that was not taken gives NaN."""
        objects = Objects.of(labels)
        columns: Columns = {"frame": np.full(len(objects), frame), "cell": objects.ids}
        columns["y"], columns["x"] = objects.centres.T
        centres = tuple(objects.centres.astype(int).T)
        planes = self._correct(frame, objects)
        for channel, plane in planes.items():
            level = np.broadcast_to(plane.background, labels.shape)[centres]
            columns[f"background {channel}"] = level
            columns[f"noise {channel}"] = np.full(len(objects), plane.noise)

        regions = self._regions(objects, planes)
        columns |= {name: measure(regions) for name, measure in OF_OUTLINES.items()}
        columns["border"] = regions.cell.on_border
        for unseen in (plane.unseen for plane in planes.values() if plane.unseen is not None):
            columns["border"] |= regions.cell.sum(unseen.ravel()[regions.cell.pixels]) > 0
        for probe in self._probes:
            columns |= _sum(probe, regions, [planes[channel].image for channel in probe.channels])
        return columns

    def faults(self, columns: Columns) -> np.ndarray:
        """(frame, channel): what is wrong with each plane, once `columns` hold all frames."""
        faults, corrections = np.full(self._movie.shape[:2], "", object), self._corrections
        cells, owners = np.unique(columns["cell"], return_inverse=True)
        for channel, probe in {c: own for own in self._probes for c in own.channels}.items():
            means = probe.raw_means(columns, channel)

            def cell_levels(frame: int, means: np.ndarray = means) -> np.ndarray:
                rows = slice(*np.searchsorted(columns["frame"], [frame, frame + 1]))
                levels = np.full(len(cells), np.nan)
                levels[owners[rows]] = means[rows]
                return levels

            looks, kept = corrections.looks[:, channel], corrections.keeps_background(channel)
            faults[:, channel] = find_faults(looks, cell_levels, keeps_background=kept)
        return faults.astype(str)

    def corrected(self, frame: int, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Each channel as it is summed: corrected, aligned, and free of background."""
        return {c: plane.image for c, plane in self._correct(frame, Objects.of(labels)).items()}

    def outline(self, frame: int, labels: np.ndarray, region: str) -> np.ndarray:
        """One region of every cell, as a label image."""
        objects = Objects.of(labels)
        regions = self._regions(objects, self._correct(frame, objects))
        return getattr(regions, region).paint(objects.ids.astype(np.int32))

    @property
    def measured_regions(self) -> list[str]:
        """Those that are summed; and first the background, if it is taken from the image."""
        follows = not all(map(self._corrections.keeps_background, self._corrections.channels))
        return [BACKGROUND] * follows + sorted({probe.region for probe in self._probes})

    def measured_pixels(self, frame: int, labels: np.ndarray) -> dict[str, np.ndarray]:
        """For each of the `measured_regions`, a mask of the pixels that count for any reporter."""
        objects = Objects.of(labels)
        planes, space = self._correct(frame, objects), self._corrections.open_space(objects)
        regions = self._regions(objects, planes)
        masks = {name: np.zeros(labels.shape, bool) for name in self.measured_regions}
        for channel, plane in planes.items() if BACKGROUND in masks else ():
            masks[BACKGROUND] |= self._corrections.background_places(plane, channel, space)
        for probe in self._probes:
            images = [planes[channel].image for channel in probe.channels]
            pixels = _region_of(probe, regions, images).pixels
            lost = np.isnan([image.ravel()[pixels] for image in images]).any(axis=0)
            masks[probe.region].ravel()[pixels[~lost]] = True
        return masks

    def _correct(self, frame: int, objects: Objects) -> dict[int, Corrected]:
        space = self._corrections.open_space(objects)
        return {c: self._corrections.correct(frame, c, space) for c in self._corrections.channels}

    def _regions(self, objects: Objects, planes: dict[int, Corrected]) -> Regions:
        bodies = None
        if self._grow is not None:
            cytoplasm, nuclei = _for_the_net(planes[self._grow], objects)
            bodies = find_whole_cells(cytoplasm, self._cell_diameter, nuclei)
        return Regions(objects, self._corrections.diameter, self._width, bodies)


def _for_the_net(plane: Corrected, nuclei: Objects) -> tuple[np.ndarray, np.ndarray]:
    """The masks stand for the nuclear channel, so that edits count."""
    image = plane.image if plane.unseen is None else np.where(plane.unseen, 0, plane.image)
    saturated = np.nan_to_num(np.fmax.reduce(image, axis=None))
    return np.nan_to_num(image, nan=saturated), (nuclei.numbered > 0).astype(np.float32)


def _region_of(probe: Probe, regions: Regions, images: list[np.ndarray]) -> Objects:
    region: Objects = getattr(regions, probe.region)
    if probe.region in BEYOND_THE_MASK and region is regions.ring:
        return without_background(region, sum(images[1:], start=images[0]))
    return region


def _sum(probe: Probe, regions: Regions, images: list[np.ndarray]) -> Columns:
    region = _region_of(probe, regions, images)
    values = np.array([image.ravel()[region.pixels] for image in images])
    # A pixel that is saturated in one channel leaves them all.
    lost = np.flatnonzero(np.isnan(values).any(axis=0))
    values[:, lost] = 0
    n_lost = np.bincount(region.owners[lost], minlength=len(region))
    sums = {probe.column(c): region.sum(v) for c, v in zip(probe.channels, values, strict=True)}
    return sums | {probe.column("pixels"): region.areas - n_lost, probe.column("lost"): n_lost}
