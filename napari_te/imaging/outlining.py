"""The images of a movie in which cells are found, and the one segmenter for all of them."""

import numpy as np

from napari_te.imaging.alignment import place_channels
from napari_te.imaging.margins import filled
from napari_te.imaging.sampling import sample_frames
from napari_te.imaging.segmenters import choose_segmenter
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings

LEAST_MOVE = 1.5  # pixels; less only blurs the sum


class FramesToOutline:
    """The sum of the chosen channels, laid on the first of them. Safe to read from threads."""

    def __init__(self, movie: Movie, settings: CellSettings) -> None:
        self.movie = movie
        self._channels = channels = list(dict.fromkeys(map(movie.channel, settings.segment)))
        if not (samples := sample_frames(movie, channels)):
            names = ", ".join(settings.segment)
            raise InputError(
                f"No cells found in {movie.name}: channel {names} is blank throughout."
            )
        self._placements = {}
        if len(channels) > 1:
            frames = {c: [filled(own.planes[c])[0] for own in samples[:2]] for c in channels}
            self._placements = place_channels(
                channels[0], frames[channels[0]], frames, [channels], LEAST_MOVE
            )
        self.segmenter = choose_segmenter([self._sum(own.planes)[0] for own in samples], settings)

    def read(self, frame: int) -> tuple[np.ndarray, np.ndarray | None] | None:
        """A float32 frame and its margin, or None if one of the channels was not taken."""
        planes = self.movie.planes(frame, self._channels)
        return None if planes is None else self._sum(planes)

    def _sum(self, planes: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
        images, margins = zip(*map(filled, planes.values()), strict=True)
        moved = [
            self._placements[channel].undo(image) if channel in self._placements else image
            for channel, image in zip(planes, images, strict=True)
        ]
        blank = [
            self._placements[channel].undo(margin.view(np.uint8), 0, blend=False).view(bool)
            if channel in self._placements
            else margin
            for channel, margin in zip(planes, margins, strict=True)
            if margin is not None
        ]
        return sum(moved[1:], start=moved[0]), np.any(blank, axis=0) if blank else None
