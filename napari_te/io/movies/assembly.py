"""From a stack with settled axes to one movie for each position."""

from functools import lru_cache, reduce

import numpy as np

from napari_te.io.errors import decoding
from napari_te.io.movies.stack import Stack
from napari_te.io.movies.timing import work_out_timing
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.movies import MovieSettings

MAX_CHANNELS = 64
HALVES = {"no": (), "left-right": ("left", "right"), "top-bottom": ("top", "bottom")}


def assemble(stack: Stack, settings: MovieSettings) -> list[Movie]:
    """The movies of a stack's positions."""
    if stack.size("C") > MAX_CHANNELS:
        raise InputError(
            f"{stack.name} has {stack.size('C')} channels, and the limit is {MAX_CHANNELS}. "
            "If that axis is time, give the axes (--axes)."
        )
    if settings.z.isdecimal() and int(settings.z) >= stack.size("Z") > 1:
        raise InputError(f"{stack.name} has Z planes 0 to {stack.size('Z') - 1}, not {settings.z}.")
    return [_movie(stack, position, settings) for position in range(stack.size("P"))]


def _movie(stack: Stack, position: int, settings: MovieSettings) -> Movie:
    depths = list(range(stack.size("Z")))
    notes = list(stack.notes)
    if len(depths) > 1:
        one = settings.z.isdecimal()
        how = f"plane {settings.z}" if one else f"the {settings.z} projection"
        notes.append(f"{stack.name} has {len(depths)} Z planes: {how} is used.")
        depths = [int(settings.z)] if one else depths
    averaged = settings.z == "mean" and len(depths) > 1
    halves = HALVES[settings.split_view]
    parts = len(halves) or 1
    cut = int(settings.split_view == "left-right")
    frame_shape = [
        size // parts if axis == cut else size for axis, size in enumerate(stack.frame_shape)
    ]

    timing = work_out_timing(stack, position, depths, settings.interval)
    names = _channel_names(stack, settings)

    @lru_cache(2 if averaged else 0)
    def project(frame: int, channel: int) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The image, and each pixel's highest count among the planes."""
        if timing.copies[frame, channel // parts]:
            return None, None
        at = {"T": frame, "C": channel // parts, "P": position}
        with decoding(f"Frame {frame} of {stack.name}", "an image"):
            read = [stack.plane(at | {"Z": z}) for z in depths]
        if not (planes := [plane for plane in read if plane is not None]):
            return None, None
        if halves:
            start = channel % 2 * (stack.frame_shape[cut] - frame_shape[cut])
            planes = [
                plane.take(range(start, start + frame_shape[cut]), axis=cut) for plane in planes
            ]
        peak = reduce(np.fmax, planes)
        return np.asarray(np.mean(planes, 0, np.float32)) if averaged else peak, peak

    notes += timing.notes
    for channel in np.flatnonzero(timing.copies.any(axis=0)):
        notes.append(
            f"In {stack.name}, {timing.copies[:, channel].sum()} of the {stack.size('T')} images of"
            f" channel {(settings.channel_names or names)[channel * parts]} are copies of an"
            " earlier one, with its timestamp; they are gaps."
        )
    label = ""
    if stack.size("P") > 1:
        named = len(set(stack.position_names)) == stack.size("P")
        label = stack.position_names[position] if named else f"position {position}"
    return Movie(
        name=f"{stack.name} {label}".strip(),
        shape=(stack.size("T"), stack.size("C") * parts, frame_shape[0], frame_shape[1]),
        dtype=np.dtype(np.float32) if averaged else stack.dtype.newbyteorder("="),
        read_plane=lambda frame, channel: project(frame, channel)[0],
        read_peak=(lambda frame, channel: project(frame, channel)[1]) if averaged else None,
        channel_names=_or_numbers(settings.channel_names or names),
        names_in_file=_or_numbers(names) if settings.channel_names else (),
        times=timing.times,
        channel_delays=None if timing.delays is None else np.repeat(timing.delays, parts),
        pixel_size=stack.pixel_size or None,
        saturation=(
            2**stack.bits - 1 if stack.bits and stack.bits < 8 * stack.dtype.itemsize else None
        ),
        axes=stack.axes + "YX",
        files=stack.files,
        notes=tuple(notes),
    )


def _channel_names(stack: Stack, settings: MovieSettings) -> tuple[str, ...]:
    names = (
        stack.channel_names
        if len(stack.channel_names) == stack.size("C")
        else ("",) * stack.size("C")
    )
    if halves := HALVES[settings.split_view]:
        names = tuple(f"{name} {half}".strip() for name in names for half in halves)
    if settings.channel_names and len(settings.channel_names) != len(names):
        raise InputError(
            f"{stack.name} has {len(names)} channels, but {len(settings.channel_names)} names were"
            " given."
        )
    return names


def _or_numbers(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name or str(index) for index, name in enumerate(names))
