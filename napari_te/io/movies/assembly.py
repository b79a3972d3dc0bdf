"""From a stack with settled axes to one movie for each position."""

from functools import lru_cache, reduce

import numpy as np

from napari_te.io.errors import reading
from napari_te.io.movies.stack import Stack
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.timegrid import ordinary_steps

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

    @lru_cache(2 if averaged else 0)
    def project(frame: int, channel: int) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The image, and each pixel's highest count among the planes."""
        at = {"T": frame, "C": channel // parts, "P": position}
        with reading(f"Frame {frame} of {stack.name}", "an image"):
            read = [stack.read(tuple((at | {"Z": z})[a] for a in stack.axes)) for z in depths]
        if not (planes := [plane for plane in read if plane is not None]):
            return None, None
        if halves:
            start = channel % 2 * (stack.frame_shape[cut] - frame_shape[cut])
            planes = [
                plane.take(range(start, start + frame_shape[cut]), axis=cut) for plane in planes
            ]
        peak = reduce(np.fmax, planes)
        return np.asarray(np.mean(planes, 0, np.float32)) if averaged else peak, peak

    times, delays = _timing(stack, position, depths, settings, notes)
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
        channel_names=_channel_names(stack, settings),
        times=times,
        channel_delays=None if delays is None else np.repeat(delays, parts),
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
    return tuple(name or str(index) for index, name in enumerate(settings.channel_names or names))


def _timing(
    stack: Stack, position: int, depths: list[int], settings: MovieSettings, notes: list[str]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each frame's time since the first, and each channel's delay within a frame."""
    frames = np.arange(stack.size("T"))
    times = delays = None
    if stack.stamps is not None and np.isfinite(stack.stamps).any():
        missing = [axis for axis in "PTCZ" if axis not in stack.axes]
        order = [[*stack.axes, *missing].index(axis) for axis in "PTCZ"]
        stamps = stack.stamps.reshape(*stack.shape, *[1] * len(missing)).transpose(order)
        stamps = np.ma.masked_invalid(stamps[position][:, :, depths])
        starts = stamps.min(axis=(1, 2)).filled(np.nan)
        delays = np.ma.median(stamps.mean(axis=2) - starts[:, None], axis=0).filled(0)
        known = np.isfinite(starts)
        if (
            known.sum() >= min(2, len(frames))
            and (steps := np.diff(starts[known])).min(initial=1) > 0
        ):
            # A frame that was never stored has no stamp: it sits between its neighbours.
            pace = np.median(steps / np.diff(frames[known])) if len(steps) else 0
            times = (
                np.interp(frames, frames[known], starts[known] - pace * frames[known])
                + pace * frames
            )
            times[known] = starts[known]
            times -= times[0]
        else:
            delays = None
            notes.append(f"The timestamps in {stack.name} do not increase, so they are not used.")
    uneven = times is not None and not ordinary_steps(times).all()
    if uneven:
        outcome = (
            "the given interval overrides that" if settings.interval else "no lag spans those steps"
        )
        notes.append(f"{stack.name} has pauses or uneven intervals; {outcome}.")
    if settings.interval:
        return frames * settings.interval, delays
    if times is None and stack.interval and 0 < stack.interval < np.inf:
        return frames * float(stack.interval), delays
    return times, delays
