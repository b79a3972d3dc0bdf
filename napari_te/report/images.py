"""Images that show a field's work: a preview, and each reporter pixel by pixel."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from napari_te.imaging.background import OpenSpace, background_noise
from napari_te.imaging.morphology import blur
from napari_te.imaging.objects import Objects
from napari_te.imaging.outlining import FramesToOutline
from napari_te.imaging.segmenters import outline
from napari_te.model.errors import InputError
from napari_te.model.measurements import Columns
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.tracked import TrackedField
from napari_te.report.imaging_methods import describe_segmenters
from napari_te.sensors.formulas import Formula

MIN_SIGNAL = 6
"""In noise SDs. A smaller denominator makes a pixel's ratio noise."""
BLUR_GAIN = 2 * np.sqrt(np.pi)
"""A Gaussian blur divides the noise by this times its SD."""
WIDEST_BLUR = 0.1
"""Of a typical cell's width: more would blur the cells away."""
COLOUR_RANGE, FULL_BRIGHTNESS = (0.02, 0.98), 0.9
"""Quantiles of the cells' pixels, so that a few wild ones set no limit."""
NARROWEST_RANGE = 1e-3
"""Keeps the limits apart where all values are the same."""
PIXEL_STEP = 7
"""Every so many of the cells' pixels are enough for those quantiles."""
WANTED_NOISE = 0.03
"""Of a pixel in a typical cell, after the default smoothing."""


def preview(movie: Movie, settings: CellSettings, frame: int) -> tuple[np.ndarray, str]:
    """One frame's outlines before tracking, and in words how they were found."""
    images = FramesToOutline(movie, settings)
    if (image := images.read(frame)) is None:
        raise InputError(f"Frame {frame} of this channel was not taken. Go to another frame.")
    segmenter = images.segmenter
    return outline(segmenter, *image), describe_segmenters([(segmenter.method, segmenter.diameter)])


class ReporterImages:
    """A reporter as a movie. Traces come from sums, not from these pixels."""

    def __init__(
        self, analysis: Analysis, tracked: TrackedField, name: str, smoothing: float | None = None
    ) -> None:
        assert analysis.traces is not None
        settings, movie = analysis.calibrated, tracked.field.movie
        reporter = next(reporter for reporter in settings.reporters if reporter.name == name)
        self._formula = Formula(reporter, settings, movie.channel_names, movie.name)
        self._tracked = tracked
        self.smoothing = self._needed_smoothing() if smoothing is None else smoothing
        """The SD, in pixels, by which each channel is blurred before the formula."""
        if self.smoothing and reporter.kind != "ktr":
            name = f"{name} (blur {self.smoothing:g} px)"
        self.frame = lru_cache(2)(self._compute)
        self.movie = replace(
            movie,
            shape=(movie.shape[0], 1, *movie.shape[2:]),
            dtype=np.dtype(np.float32),
            read_plane=lambda frame, _: self.frame(frame)[0],
            channel_names=(name,),
            channel_delays=None,
        )

    def limits(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Fixed limits for the values and for the brightness, from the pixels of the cells."""
        last, samples = self.movie.shape[0] - 1, []
        for frame in np.union1d([0, last // 2, last], self._extremes()).tolist():
            in_cells = np.array(self.frame(frame))[:, self._tracked.labels(frame) > 0]
            samples.append(in_cells[:, ::PIXEL_STEP])
        values, light = np.hstack(samples)
        if not (known := np.isfinite(values) & (light > 0)).any():
            return (0, 1), (0, 1)
        values, light = values[known], light[known]
        low, high = np.quantile(values, COLOUR_RANGE, weights=light, method="inverted_cdf").tolist()
        brightest = float(np.quantile(light, FULL_BRIGHTNESS))
        return (low, max(high, low + NARROWEST_RANGE)), (0, brightest)

    def _extremes(self) -> np.ndarray:
        """The frames in which the typical cell is lowest and highest. A peak may be brief."""
        columns = self._tracked.edited().measurements.columns
        values = pd.Series(self._of_cells(columns)).groupby(columns["frame"]).median().dropna()
        return np.array([values.idxmin(), values.idxmax()] if len(values) else [], int)

    def _of_cells(self, sums: Columns) -> np.ndarray:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self._formula(
                lambda p: {c: sums[p.column(c)] / sums[p.column("pixels")] for c in p.channels}
            )

    def _needed_smoothing(self) -> float:
        """What leaves `WANTED_NOISE`, from one pixel up to `WIDEST_BLUR`."""
        columns, probe = self._tracked.edited().measurements.columns, self._formula.probes[0]
        relative = []
        for channel in self._formula.channels:
            signal, noise = columns[probe.column(channel)], columns[f"noise {channel}"]
            known = signal > 0
            if known.any():
                pixels = columns[probe.column("pixels")][known]
                relative.append(np.median(noise[known] * pixels / signal[known]))
        needed = np.linalg.norm(relative) / WANTED_NOISE / BLUR_GAIN
        widest = max(WIDEST_BLUR * np.sqrt(np.median(columns["area"])), 1)
        return float(np.clip(needed, 1, widest).round(1))

    def _compute(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where there is no signal; and the brightness that weights them."""
        labels, measurer = self._tracked.labels(frame), self._tracked.measurer
        if self._formula.reporter.kind == "ktr":  # a property of a cell, not of a pixel
            ratios = self._of_cells(measurer.measure(frame, labels))
            painted = Objects.of(labels).paint(ratios.astype(np.float32))
            inside = labels > 0
            return np.where(inside, painted, np.float32(np.nan)), inside.astype(np.float32)
        corrected = measurer.corrected(frame, labels)
        images = {channel: corrected[channel] for channel in self._formula.probes[0].channels}
        channels, space = self._formula.channels, OpenSpace.around(labels > 0, 16, 0)
        noise = {c: background_noise(images[c], space) for c in channels}
        if self.smoothing:
            images = _smoothed(images, self.smoothing)
        left = min(1 / (BLUR_GAIN * self.smoothing), 1) if self.smoothing else 1
        # A numerator may truly be 0.
        divisors = channels if self._formula.reporter.invert else channels[1:]
        lit = np.all([images[c] > MIN_SIGNAL * left * noise[c] for c in divisors], axis=0)
        values = np.where(lit, self._formula(lambda probe: images), np.nan).astype(np.float32)
        light = np.sum([images[channel] for channel in channels], axis=0)
        return values, np.where(np.isfinite(values), light, np.float32(0))


def _smoothed(images: dict[int, np.ndarray], sigma: float) -> dict[int, np.ndarray]:
    """All over the same pixels: one that any channel lacks stays NaN, and adds to no other."""
    known = np.isfinite(sum(images.values()))
    weight = np.where(known, blur(known.astype(np.float32), sigma), np.nan)
    return {c: blur(np.where(known, image, 0), sigma) / weight for c, image in images.items()}
