"""Images that show a field's work: a preview, and each reporter pixel by pixel."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from napari_te.imaging.background import OpenSpace, background_noise
from napari_te.imaging.morphology import Objects, blur
from napari_te.imaging.outlining import FramesToOutline
from napari_te.imaging.segmenters import outline
from napari_te.model.errors import InputError
from napari_te.model.measurements import Columns
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.tracked import TrackedField
from napari_te.report.methods import describe_segmenters
from napari_te.sensors.formulas import Formula

MIN_SIGNAL = 6  # noise SDs; a smaller denominator makes a pixel's ratio noise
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
        frames = np.union1d(
            np.linspace(0, self.movie.shape[0] - 1, 3).astype(int), self._extremes()
        )
        values, light = np.concatenate(
            [
                np.array(self.frame(t))[:, self._tracked.labels(t) > 0][:, ::7]
                for t in frames.tolist()
            ],
            axis=1,
        )
        if not (known := np.isfinite(values) & (light > 0)).any():
            return (0, 1), (0, 1)
        low, high = np.quantile(
            values[known], [0.02, 0.98], weights=light[known], method="inverted_cdf"
        )
        return (float(low), float(max(high, low + 1e-3))), (
            0,
            float(np.quantile(light[known], 0.9)),
        )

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
        """A Gaussian divides the noise by 2√π times its SD. It must not blur the cells away."""
        columns, probe = self._tracked.edited().measurements.columns, self._formula.probes[0]
        relative = []
        for channel in self._formula.channels:
            signal, noise = columns[probe.column(channel)], columns[f"noise {channel}"]
            known = signal > 0
            if known.any():
                pixels = columns[probe.column("pixels")][known]
                relative.append(np.median(noise[known] * pixels / signal[known]))
        needed = np.linalg.norm(relative) / WANTED_NOISE / (2 * np.sqrt(np.pi))
        widest = max(np.sqrt(np.median(columns["area"])) / 10, 1)
        return float(np.clip(needed, 1, widest).round(1))

    def _compute(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where there is no signal; and the brightness that weights them."""
        labels, measurer = self._tracked.labels(frame), self._tracked.measurer
        if self._formula.reporter.kind == "ktr":  # a property of a cell, not of a pixel
            ratios = self._of_cells(measurer.measure(frame, labels))
            painted = Objects.of(labels).paint(ratios.astype(np.float32))
            return np.where(labels > 0, painted, np.float32(np.nan)), (labels > 0).astype(
                np.float32
            )
        corrected = measurer.corrected(frame, labels)
        images = {channel: corrected[channel] for channel in self._formula.probes[0].channels}
        channels, space = self._formula.channels, OpenSpace.around(labels > 0, 16, 0)
        noise = {c: background_noise(images[c], space) for c in channels}
        if self.smoothing:
            images = _smoothed(images, self.smoothing)
        left = min(1 / (2 * np.sqrt(np.pi) * self.smoothing), 1) if self.smoothing else 1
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
