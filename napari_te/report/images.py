"""Images that show a field's work: a preview, and each reporter pixel by pixel."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from napari_te.imaging.background import OpenSpace, background_noise
from napari_te.imaging.cells import movie_segmenter, segmented_image
from napari_te.imaging.morphology import Objects
from napari_te.imaging.segmenters import outline
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.tracked import TrackedField
from napari_te.sensors.formulas import Formula

MIN_SIGNAL = 3  # noise SDs; below it a pixel's ratio is noise


def preview(movie: Movie, settings: CellSettings, frame: int) -> tuple[np.ndarray, float]:
    """One frame's outlines before tracking, and the diameter that they were found with."""
    if (image := segmented_image(movie, settings, frame)) is None:
        raise InputError(f"Frame {frame} of this channel was not taken. Go to another frame.")
    segmenter = movie_segmenter(movie, settings)
    return outline(segmenter, image), segmenter.diameter


class ReporterImages:
    """A reporter as a movie. Traces come from sums, not from these pixels."""

    def __init__(self, analysis: Analysis, tracked: TrackedField, name: str) -> None:
        assert analysis.traces is not None
        settings, movie = analysis.calibrated, tracked.field.movie
        reporter = next(reporter for reporter in settings.reporters if reporter.name == name)
        self._formula = Formula(reporter, settings, movie.channel_names, movie.name)
        self._tracked = tracked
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
        """Fixed limits for the values, weighted by brightness, and for the brightness."""
        frames = np.unique(np.linspace(0, self.movie.shape[0] - 1, 5).astype(int))
        values, light = np.concatenate(
            [np.reshape(self.frame(int(t)), (2, -1))[:, ::7] for t in frames], axis=1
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

    def _compute(self, frame: int) -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where there is no signal; and the brightness that weights them."""
        labels, measurer = self._tracked.labels(frame), self._tracked.measurer
        if self._formula.reporter.kind == "ktr":  # a property of a cell, not of a pixel
            sums = measurer.measure(frame, labels)
            with np.errstate(invalid="ignore"):
                ratios = self._formula(
                    lambda p: {c: sums[p.column(c)] / sums[p.column("pixels")] for c in p.channels}
                )
            painted = Objects.of(labels).paint(ratios.astype(np.float32))
            return np.where(labels > 0, painted, np.float32(np.nan)), (labels > 0).astype(
                np.float32
            )
        images = measurer.corrected(frame, labels)
        light = np.sum([images[channel] for channel in self._formula.channels], axis=0)
        floor = MIN_SIGNAL * background_noise(light, OpenSpace.around(labels > 0, 16, 0))
        values = np.where(light > floor, self._formula(lambda probe: images), np.nan).astype(
            np.float32
        )
        return values, np.where(np.isfinite(values), light, np.float32(0))
