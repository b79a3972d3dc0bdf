"""A reporter's movie as a file: for a talk, for a paper, or as numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from napari_te.io.images import write_movie
from napari_te.io.videos import write_gif, write_mp4
from napari_te.io.whole_files import check_target, whole_file
from napari_te.model.errors import InputError
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.pictures import MOST_IN_A_MONTAGE, PictureSettings
from napari_te.model.timegrid import nearest_slots
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.drawing import Drawing, short
from napari_te.plots.pictures import Key, Shot, draw_montage, movie_frames
from napari_te.report.clock import Clock
from napari_te.report.images import ReporterImages

MOVIES = {".mp4": (write_mp4, 1080), ".gif": (write_gif, 600)}
"""The writer, and the longer side in pixels. A GIF is large, and is held in memory whole."""
MONTAGES, NUMBERS = (".png", ".pdf", ".svg"), (".tif", ".tiff")
IN_A_MONTAGE = 6
MM_PER_INCH = 25.4


class Pictures:
    """One sensor in one field, as the settings ask for it."""

    def __init__(self, analysis: Analysis, settings: PictureSettings) -> None:
        if analysis.of_tables or analysis.traces is None:
            raise InputError("A ratio movie needs movies whose traces have been extracted.")
        sensors = {own.name: own for own in analysis.experiment.traces.sensors}
        fields = {own.name: own for own in analysis.tracked}
        self._reporter = sensors[_chosen(settings.reporter, list(sensors), "sensor")]
        self._tracked = tracked = fields[_chosen(settings.field, list(fields), "field")]
        if tracked.field.missing:
            raise InputError(f"{tracked.field.missing} Put it back, or locate it in the panel.")
        self._settings, self._traces, movie = settings, analysis.traces, tracked.field.movie
        n_frames, _, height, width = movie.shape
        if max(settings.frames, default=0) >= n_frames:
            raise InputError(
                f"{movie.name} has the frames 0 to {n_frames - 1}, and no {max(settings.frames)}."
            )
        top, left, bottom, right = settings.crop or (0, 0, height, width)
        if bottom > height or right > width:
            raise InputError(
                f"The crop reaches beyond {movie.name}, whose corners are 0,0 {height},{width}."
            )
        self._window, self._shape = np.s_[top:bottom, left:right], (bottom - top, right - left)
        self._pixel_size = settings.pixel_size or movie.pixel_size
        smoothing = analysis.experiment.measure.image_smoothing
        self._images = ReporterImages(analysis, tracked, self._reporter.name, smoothing)
        times = np.arange(n_frames, dtype=float) if movie.times is None else movie.times
        stimulus = analysis.experiment.inputs[tracked.field.row].stimulus_frame
        self._times = times - (0 if stimulus is None else times[stimulus])

    def save(self, path: Path, overwrite: bool = False, progress: Progress = no_progress) -> str:
        """The end of the name says what is written. Returns a legend for it."""
        check_target(path, [*MOVIES, *MONTAGES, *NUMBERS], overwrite)
        suffix = path.suffix.lower()
        if suffix in NUMBERS:
            self._write_numbers(path, progress)
            return " ".join(self._legend())
        if suffix in MOVIES:
            (write, longest), shots = MOVIES[suffix], self._shots(self._all_frames, progress)
            write(path, movie_frames(shots, self._key, longest), self._settings.fps)
        else:
            drawing = self.montage(progress)
            with whole_file(path) as unfinished:
                drawing.save(unfinished, suffix[1:])
        return " ".join([*self._legend(), *self._legend_of_colours()])

    def montage(self, progress: Progress = no_progress) -> Drawing:
        """The chosen frames side by side, or a few from all over the movie."""
        frames = self._settings.frames or self._spread_frames()
        if len(frames) > MOST_IN_A_MONTAGE:
            raise InputError(
                f"A montage holds at most {MOST_IN_A_MONTAGE} frames. Choose fewer, or a movie."
            )
        shots = list(self._shots(frames, progress))
        return draw_montage(shots, self._key, self._settings.width / MM_PER_INCH)

    def still(self, frame: int, longest: int) -> np.ndarray:
        """The movie's frame that is nearest to this one, as RGB bytes."""
        nearest = min(self._all_frames, key=lambda own: abs(own - frame))
        return next(movie_frames(self._shots([nearest], no_progress), self._key, longest))

    @property
    def _all_frames(self) -> Sequence[int]:
        return self._settings.frames or range(len(self._times))

    @cached_property
    def _scales(self) -> tuple[tuple[float, float], tuple[float, float]]:
        return self._images.limits()

    @cached_property
    def _key(self) -> Key:
        settings, reporter = self._settings, self._reporter
        low, high = settings.limits or self._scales[0]
        label = f"{reporter.name} ({reporter.quantity})"
        return Key(label, (low, high), settings.colour_map, self._shape, self._pixel_size)

    def _spread_frames(self) -> list[int]:
        """Evenly, from the last frame of the baseline: the others there would show the same."""
        onset, last = self._traces.onset, len(self._times) - 1
        first = 0 if onset is None else max(int(nearest_slots(self._times, onset)) - 1, 0)
        first = max(min(first, last + 1 - IN_A_MONTAGE), 0)
        return np.unique(np.linspace(first, last, IN_A_MONTAGE).round().astype(int)).tolist()

    def _shots(self, frames: Sequence[int], progress: Progress) -> Iterator[Shot]:
        clock = Clock.of(self._times, self._traces.time_unit)
        events = sorted(self._traces.events.items(), key=lambda event: event[1])
        starts = {short(name): int(nearest_slots(self._times, time)) for name, time in events}
        for done, frame in enumerate(frames):
            progress("Exporting", done, len(frames))
            values, light = (image[self._window] for image in self._images.frame(frame))
            latest = [name for name, start in starts.items() if start <= frame][-1:]
            stamp = "\n".join([clock.stamp(self._times[frame]), *latest])
            yield self._key.colour(values, light / self._scales[1][1]), stamp

    def _write_numbers(self, path: Path, progress: Progress) -> None:
        movie, frames = self._images.movie, list(self._all_frames)

        def read(at: int, channel: int) -> np.ndarray:
            progress("Exporting", at, len(frames))
            return self._images.frame(frames[at])[0][self._window]

        times = None if movie.times is None else movie.times[frames]
        shape, size = (len(frames), 1, *self._shape), self._pixel_size
        write_movie(
            path, replace(movie, shape=shape, read_plane=read, times=times, pixel_size=size)
        )

    def _legend(self) -> Iterator[str]:
        yield f"{self._reporter.name} ({self._reporter.quantity}) in {self._tracked.name}."
        if self._reporter.kind == "ktr":
            yield "Each nucleus is filled with its cell's value."
        elif self._images.smoothing:
            yield f"Channels were blurred by a Gaussian of SD {self._images.smoothing:g} px."

    def _legend_of_colours(self) -> Iterator[str]:
        low, high = self._key.limits
        shaded = (
            "" if self._reporter.kind == "ktr" else "; they are darker where the signal is weak"
        )
        yield f"Colours run from {low:.4g} to {high:.4g} and stay the same beyond{shaded}."
        if self._traces.stimulus_time is not None:
            yield "Times count from the stimulus."
        yield f"Scale bar, {self._key.scale_bar()[1]}."


def _chosen(name: str | None, names: Sequence[str], kind: str) -> str:
    if not names:
        raise InputError(f"This analysis has no {kind} to show.")
    if name is not None and name not in names:
        raise InputError(f"There is no {kind} named {name}. Choose one of: {', '.join(names)}.")
    return names[0] if name is None else name
