"""Summing corrected channels over the regions of each cell."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from napari_te.imaging import background as backgrounds
from napari_te.imaging.camera import Camera, find_shift, move_back, relative_light, stored_offset
from napari_te.imaging.cell_measures import OF_OUTLINES
from napari_te.imaging.morphology import Objects
from napari_te.imaging.regions import Regions, without_background
from napari_te.model.errors import InputError
from napari_te.model.measurements import Columns, Probe
from napari_te.model.movie import Movie
from napari_te.model.settings.measuring import MeasureSettings

MIN_SHIFT = 0.4  # pixels
BEYOND_THE_MASK = ("ring", "cytoplasm")


class FrameMeasurer:
    """Measures any frame of one movie, from any thread.

    What must not vary between frames is settled once, on the first frames with cells: the size
    of the regions, the kind of background, and each channel's shift from the `reference` channel,
    in which the masks were drawn. `dark` and `flat` hold one image, or one for each channel.
    """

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
        self._movie, self._probes, self._settings = movie, probes, settings
        self._grow = None if settings.grow_into is None else movie.channel(settings.grow_into)
        used = {channel for probe in probes for channel in probe.channels} | {self._grow}
        self._channels = sorted(channel for channel in used if channel is not None)
        self._outside = self._grow is not None or any(p.region in BEYOND_THE_MASK for p in probes)
        self.notes: list[str] = []

        frames = (frame for frame in range(movie.shape[0]) if self._is_whole(frame, labels))
        samples = list(islice(frames, 2))
        if not samples:
            raise InputError(
                f"No cells found in {movie.name}, in any frame that has all the channels. "
                "Check the channel in which cells are found, and their diameter."
            )
        objects = Objects.of(labels(samples[0]))
        self._diameter = objects.diameter
        self._cameras = {c: self._camera(c, samples[0], dark, flat) for c in self._channels}
        self._degrees = {c: self._degree(c, samples[0], objects) for c in self._channels}
        self._shifts = self._find_shifts(samples, reference) if settings.align else {}

    def measure(self, frame: int, labels: np.ndarray) -> Columns:
        """A row for each cell in `labels`. A channel that was not taken gives NaN."""
        objects = Objects.of(labels)
        space = self._open_space(objects)
        columns: Columns = {"frame": np.full(len(objects), frame), "cell": objects.ids}
        columns["y"], columns["x"] = objects.centres.T
        centres = tuple(objects.centres.astype(int).T)
        images = {}
        for channel in self._channels:
            images[channel], background, noise = self._prepare(frame, channel, space)
            level = np.broadcast_to(background, labels.shape)[centres]
            columns[f"background {channel}"] = level
            columns[f"noise {channel}"] = np.full(len(objects), noise)

        regions = self._regions(objects, images)
        rim = np.concatenate(
            [regions.cell.numbered[[0, -1]], regions.cell.numbered[:, [0, -1]].T], axis=None
        )
        columns |= {name: measure(regions) for name, measure in OF_OUTLINES.items()}
        columns["border"] = np.bincount(rim.astype(int), minlength=len(objects) + 1)[1:] > 0
        for probe in self._probes:
            columns |= _sum(probe, regions, [images[channel] for channel in probe.channels])
        return columns

    def corrected(self, frame: int, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Each channel as it is summed: corrected, free of background, and aligned."""
        space = self._open_space(Objects.of(labels))
        return {channel: self._prepare(frame, channel, space)[0] for channel in self._channels}

    def outline(self, frame: int, labels: np.ndarray, region: str) -> np.ndarray:
        """One region of every cell, as a label image."""
        objects = Objects.of(labels)
        regions = self._regions(objects, self.corrected(frame, labels))
        return getattr(regions, region).paint(objects.ids.astype(np.int32))

    def _regions(self, objects: Objects, images: dict[int, np.ndarray]) -> Regions:
        width = self._settings.band_width or max(round(self._diameter / 5), 2)
        cytoplasm = None if self._grow is None else images[self._grow]
        if cytoplasm is not None and np.isnan(cytoplasm).all():
            cytoplasm = np.zeros_like(cytoplasm)
        return Regions(objects, self._diameter, width, cytoplasm)

    def _prepare(
        self, frame: int, channel: int, space: backgrounds.OpenSpace
    ) -> tuple[np.ndarray, np.ndarray | float, float]:
        """The image to sum, the background that was taken from it, and its noise."""
        raw = self._movie.plane(frame, channel)
        if raw is None:
            return np.full(self._movie.shape[2:], np.nan, np.float32), np.nan, np.nan
        peak = self._movie.read_peak(frame, channel) if self._movie.read_peak else None
        image = self._cameras[channel].correct(raw, peak)
        choice, degree = self._settings.background, self._degrees[channel]
        background: np.ndarray | float = 0.0 if choice in ("auto", "none") else float(choice)
        if degree is not None:
            background = backgrounds.fit_background(image, space, degree)
        noise = backgrounds.background_noise(image, space)
        image -= background
        if channel in self._shifts:
            image = move_back(image, self._shifts[channel])
        return image, background, noise

    def _open_space(self, objects: Objects) -> backgrounds.OpenSpace:
        clearance = 0.7 * self._diameter if self._outside else min(0.2 * self._diameter, 12)
        return backgrounds.OpenSpace.around(objects.numbered > 0, self._diameter, clearance)

    def _is_whole(self, frame: int, labels: Callable[[int], np.ndarray]) -> bool:
        taken = (self._movie.plane(frame, channel) is not None for channel in self._channels)
        return bool(labels(frame).any()) and all(taken)

    def _raw(self, frame: int, channel: int) -> np.ndarray:
        raw = self._movie.plane(frame, channel)
        return np.zeros(self._movie.shape[2:], self._movie.dtype) if raw is None else raw

    def _camera(
        self, channel: int, frame: int, dark: np.ndarray | None, flat: np.ndarray | None
    ) -> Camera:
        movie = self._movie
        for name, images in (("dark", dark), ("flat-field", flat)):
            if images is not None and images.shape not in ((1, *movie.shape[2:]), movie.shape[1:]):
                raise InputError(
                    f"The {name} image has (channels, y, x) {images.shape}, and {movie.name} has "
                    f"{movie.shape[1:]}. Give one image of that size, or one for each channel."
                )
        offset = stored_offset(self._raw(frame, channel))
        counts = offset if dark is None else dark[channel % len(dark)].astype(np.float32)
        light = None if flat is None else relative_light(flat[channel % len(flat)], counts)
        # A bit depth in the file knows nothing of an offset.
        stated = movie.saturation if not offset else None
        return Camera(counts, light, self._settings.saturation or stated)

    def _degree(self, channel: int, frame: int, objects: Objects) -> int | None:
        if self._settings.background != "auto":
            return None
        raw, space = self._raw(frame, channel), self._open_space(objects)
        if backgrounds.is_subtracted(raw, space):
            name = self._movie.channel_names[channel]
            self.notes.append(
                f"Channel {name} has had its background subtracted already, so it is used as it is."
            )
            return None
        degree = backgrounds.choose_degree(
            self._cameras[channel].correct(raw), space, self._outside
        )
        if degree is None:
            self.notes.append(
                f"{self._movie.name} shows no empty background in channel "
                f"{self._movie.channel_names[channel]}, so none was subtracted. "
                "If the camera adds an offset, give a dark image or a fixed background."
            )
        return degree

    def _find_shifts(self, frames: list[int], reference: int | None) -> dict[int, np.ndarray]:
        """Shifts that both sample frames agree on; channels unlike the reference follow a peer."""
        shifts: dict[int, np.ndarray] = {}
        anchors = [] if reference is None else [reference]
        for channel in self._channels:
            for anchor in anchors if channel not in anchors else ():
                found = [find_shift(self._raw(f, anchor), self._raw(f, channel)) for f in frames]
                seen = np.array([shift for shift in found if shift is not None])
                if len(seen) == len(frames) and np.ptp(seen, axis=0).max() < 0.5:
                    shifts[channel] = seen.mean(axis=0)
                    break
            else:
                anchors.append(channel)
        shifts = {c: shift for c, shift in shifts.items() if np.abs(shift).max() >= MIN_SHIFT}
        for channel, (y, x) in shifts.items():
            name = self._movie.channel_names[channel]
            self.notes.append(
                f"{self._movie.name}: channel {name} was moved by ({-y:.1f}, {-x:.1f}) pixels"
                " (y, x)."
            )
        return shifts


def _sum(probe: Probe, regions: Regions, images: list[np.ndarray]) -> Columns:
    region: Objects = getattr(regions, probe.region)
    if probe.region in BEYOND_THE_MASK and region is regions.ring:
        region = without_background(region, sum(images[1:], start=images[0]))
    values = np.array([image.ravel()[region.pixels] for image in images])
    # A pixel that is saturated in one channel leaves them all.
    lost = np.isnan(values).any(axis=0)
    values[:, lost] = 0
    n_lost = np.bincount(region.owners[lost], minlength=len(region))
    sums = {probe.column(c): region.sum(v) for c, v in zip(probe.channels, values, strict=True)}
    return sums | {probe.column("pixels"): region.areas - n_lost, probe.column("lost"): n_lost}
