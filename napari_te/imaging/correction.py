"""From a raw plane to the image that is summed: camera, margins, alignment, background."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from napari_te.imaging import background as backgrounds
from napari_te.imaging.alignment import place_channels, show_other_cells
from napari_te.imaging.background import OpenSpace
from napari_te.imaging.camera import Camera, relative_light, stored_offset
from napari_te.imaging.exposures import look_at
from napari_te.imaging.margins import filled, find_margin
from napari_te.imaging.morphology import dilate
from napari_te.imaging.objects import Objects
from napari_te.imaging.registration import Placement
from napari_te.imaging.sampling import Sample, sample_frames
from napari_te.model.corrections import Background, ChannelFacts
from napari_te.model.drawn_regions import DrawnRegion, parse_regions
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.measuring import MeasureSettings

LEAST_MOVE = 0.5  # pixels, or a hundredth of a cell if that is more
CYTOPLASM, GLOW = 0.7, 0.2
"""In diameters: how far a cell's light reaches beyond the mask of its nucleus, or of all of it."""
WIDEST_GLOW = 12
"""In pixels. The blur of the optics does not grow with the cells."""


@dataclass(frozen=True)
class Corrected:
    """One plane as it is summed. Pixels that are saturated or were not seen are NaN."""

    image: np.ndarray
    look: np.ndarray
    """Of the raw plane, by which a faulty one is told."""
    blank: float = 0.0
    """The share of it that is margin."""
    background: np.ndarray | float = np.nan
    noise: float = np.nan
    unseen: np.ndarray | None = None
    """A mask of the margins, and of what lies beyond a channel that was moved."""


class Corrections:
    """Corrects any plane of one movie, from any thread.

    What must not vary between frames is settled once, on a few frames with cells: the cells'
    size, the kind of background, and where each channel lies on the `reference` channel, in which
    the masks were drawn. `partners` are the channels that are summed over the same pixels. `dark`
    and `flat` hold one image, or one for each channel.
    """

    def __init__(
        self,
        movie: Movie,
        labels: Callable[[int], np.ndarray],
        partners: Collection[Collection[int]],
        settings: MeasureSettings,
        *,
        reference: int | None,
        has_cytoplasm: bool,
        dark: np.ndarray | None,
        flat: np.ndarray | None,
    ) -> None:
        self._movie, self._settings, self._has_cytoplasm = movie, settings, has_cytoplasm
        self.channels = sorted({channel for group in partners for channel in group})
        self.notes: list[str] = []

        samples = sample_frames(movie, self.channels, lambda frame: bool(labels(frame).any()))
        if not samples:
            raise InputError(
                f"No cells found in {movie.name}, in any frame that has all the channels. "
                "Check the channel in which cells are found, and their diameter."
            )
        self.typical_frame, planes = samples[0].frame, samples[0].planes
        objects = Objects.of(labels(self.typical_frame))
        self.diameter = objects.diameter
        margins = {channel: find_margin(raw) for channel, raw in planes.items()}
        seen = {c: raw if (own := margins[c]) is None else raw[~own] for c, raw in planes.items()}
        self._cameras = {c: self._camera(c, stored_offset(seen[c]), dark, flat) for c in planes}
        self._placements: dict[int, Placement] = {}
        if settings.align:
            self._placements = self._align(samples[:2], labels, reference, partners)
        space = self.open_space(objects)
        self._unfitted: dict[int, Background] = {}
        self._surfaces = {c: self._surface(c, planes[c], margins[c], space) for c in planes}
        regions = parse_regions(settings.background)
        self._region = _pixels_of(regions, movie.shape[2:]) if regions else None

    def open_space(self, objects: Objects) -> OpenSpace:
        """Where the background may be, as far as the labels tell."""
        glow = min(GLOW * self.diameter, WIDEST_GLOW)
        clearance = CYTOPLASM * self.diameter if self._has_cytoplasm else glow
        return OpenSpace.around(objects.numbered > 0, self.diameter, clearance)

    def correct(self, frame: int, channel: int, space: OpenSpace) -> Corrected:
        """All NaN for a plane that was not taken."""
        raw = self._movie.plane(frame, channel)
        if raw is None:
            return Corrected(np.full(self._movie.shape[2:], np.nan, np.float32), look_at(None, 0))
        peak = self._movie.read_peak(frame, channel) if self._movie.read_peak else None
        margin = find_margin(raw)
        look, blank = look_at(raw, self.diameter, margin), 0 if margin is None else margin.mean()
        image, unseen = self._in_place(self._cameras[channel].correct(raw, peak), channel, margin)
        background = self._background(image, frame, channel, space)
        noise = backgrounds.background_noise(image, space)
        image -= background
        return Corrected(image, look, blank, background, noise, unseen)

    def facts(self, channel: int) -> ChannelFacts:
        """What is done to a channel."""
        background: Background = self._unfitted.get(channel, "fitted")
        if (choice := self._settings.background) != "auto":
            background = "region" if self._region else "none" if choice == "none" else "fixed"
        placement, camera = self._placements.get(channel), self._cameras[channel]
        moved = placement.describe(self._movie.shape[2:]) if placement else ""
        offset = 0.0 if isinstance(camera.dark, np.ndarray) else float(camera.dark)
        return ChannelFacts(channel, background, moved, camera.saturation, offset)

    def background_places(self, plane: Corrected, channel: int, space: OpenSpace) -> np.ndarray:
        """A mask of the pixels from which a plane's background was taken."""
        if (surface := self._surfaces[channel]) is not None:
            return backgrounds.fitted_places(plane.image + plane.background, space, surface)
        places = np.zeros(plane.image.shape, bool)
        if self._region is not None:
            places[self._region] = space.is_free(*self._region)
        return places

    def keeps_background(self, channel: int) -> bool:
        """Whether what is subtracted, if anything, does not follow the frames."""
        return self._surfaces[channel] is None and self._region is None

    def _background(
        self, image: np.ndarray, frame: int, channel: int, space: OpenSpace
    ) -> np.ndarray | float:
        if (surface := self._surfaces[channel]) is not None:
            return backgrounds.fit_background(image, space, surface)
        if self._region is None:
            choice = self._settings.background
            return 0.0 if choice in ("auto", "none") else float(choice)
        values = image[self._region][space.is_free(*self._region)]
        if not np.isfinite(values).any():
            raise InputError(
                f"The background region of {self._movie.name} has no pixel away from the cells in"
                f" frame {frame}. Draw it inside the frame, on a place that stays empty."
            )
        return float(np.nanmean(values, dtype=float))

    def _in_place(
        self, image: np.ndarray, channel: int, margin: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Aligned, with NaN where nothing was seen; and a mask that reaches just past that."""
        if margin is not None:
            image[margin] = np.nan
        if placement := self._placements.get(channel):
            image = placement.undo(image, np.nan)
            blank = np.zeros(image.shape, np.uint8) if margin is None else margin.view(np.uint8)
            margin = placement.undo(blank, 1, blend=False).view(bool)
        return image, None if margin is None else dilate(margin, 2)

    def _camera(
        self, channel: int, offset: float, dark: np.ndarray | None, flat: np.ndarray | None
    ) -> Camera:
        movie = self._movie
        for name, images in (("dark", dark), ("flat-field", flat)):
            if images is not None and images.shape not in ((1, *movie.shape[2:]), movie.shape[1:]):
                raise InputError(
                    f"The {name} image has (channels, y, x) {images.shape}, and {movie.name} has "
                    f"{movie.shape[1:]}. Give one image of that size, or one for each channel."
                )
        counts = offset if dark is None else dark[channel % len(dark)].astype(np.float32)
        light = None if flat is None else relative_light(flat[channel % len(flat)], counts)
        # A bit depth in the file knows nothing of an offset.
        stated = movie.saturation if not offset else None
        return Camera(counts, light, self._settings.saturation or stated)

    def _surface(
        self, channel: int, raw: np.ndarray, margin: np.ndarray | None, space: OpenSpace
    ) -> backgrounds.Degrees | None:
        if self._settings.background != "auto":
            return None
        name = self._movie.channel_names[channel]
        counts, placement = raw.astype(np.float32), self._placements.get(channel)
        if margin is not None:
            counts[margin] = np.nan
        if backgrounds.is_subtracted(
            placement.undo(counts, np.nan, blend=False) if placement else counts, space
        ):
            self._unfitted[channel] = "already subtracted"
            self.notes.append(
                f"Channel {name} has had its background subtracted already, so it is used as it is."
            )
            return None
        image, _ = self._in_place(self._cameras[channel].correct(raw), channel, margin)
        surface = backgrounds.choose_surface(image, space, self._has_cytoplasm)
        if surface is None:
            self._unfitted[channel] = "no empty place"
            self.notes.append(
                f"{self._movie.name} shows no empty background in channel {name}, so none was"
                " subtracted. If the camera adds an offset, give a dark image or a fixed"
                " background."
            )
        return surface

    def _align(
        self,
        samples: Sequence[Sample],
        labels: Callable[[int], np.ndarray],
        reference: int | None,
        partners: Collection[Collection[int]],
    ) -> dict[int, Placement]:
        movie, names = self._movie, self._movie.channel_names
        frames = {c: [filled(own.planes[c])[0] for own in samples] for c in self.channels}
        first = frames.get(reference) if reference is not None else None
        if first is None and reference is not None:
            planes = [movie.plane(own.frame, reference) for own in samples]
            first = [filled(plane)[0] for plane in planes if plane is not None]
        if first is None or len(first) < len(samples):
            reference, first = None, [(labels(own.frame) > 0).astype(np.float32) for own in samples]
        least = max(LEAST_MOVE, self.diameter / 100)
        placements = place_channels(reference, first, frames, partners, least)
        for channel, placement in placements.items():
            frames[channel] = [*map(placement.undo, frames[channel])]
            done = placement.describe(movie.shape[2:])
            self.notes.append(f"{movie.name}: channel {names[channel]} was {done}.")
        for one, other in {pair for group in partners for pair in combinations(sorted(group), 2)}:
            if all(map(show_other_cells, frames[one], frames[other])):
                raise InputError(
                    f"Channels {names[one]} and {names[other]} of {movie.name} show cells in"
                    " different places, and cannot be aligned. Check the channels and the split"
                    " view, or register them first. To measure them as they are, switch off Align"
                    " channels (--no-align)."
                )
        return placements


def _pixels_of(regions: Sequence[DrawnRegion], shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    from skimage.draw import polygon2mask

    return np.nonzero(np.any([polygon2mask(shape, own.polygon) for own in regions], axis=0))
