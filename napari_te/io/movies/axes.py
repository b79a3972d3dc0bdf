"""Settling which axis is which: as the user says, as the file says, or by a stated rule."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from napari_te.io.movies.stack import Index, Stack, plane_number
from napari_te.model.errors import InputError

MOST_LIKELY_CHANNELS = 7
MAX_INTERLEAVED = 12
FIRST_LOOK = 4
"""Planes. In a flat stack, three channels of one position may look alike before the next."""
PATTERN_SIDE = 128
"""Pixels. Scenes are compared at about this size, which shows the cells and is quick."""
ALIKE = 0.8
"""Planes that correlate this well show one scene, so no more need be read."""
CLEARLY_BETTER, AS_GOOD = 0.3, 0.05
"""In correlation: how far a rhythm must beat neighbouring frames, and may trail the best one."""
AXIS_NAMES = {"T": "time", "C": "channels", "Z": "depth"}


def settle_axes(stack: Stack, wanted: str | None) -> Stack:
    """A stack whose axes are T, C, Z or P, each at most once."""
    if wanted:
        return _unfold(_without_single_axes(_without_grey_samples(stack), keep=wanted), wanted)
    stack = name_axes(stack)
    if "P" not in stack.axes and (stack.stamps is None or np.isnan(stack.stamps).all()):
        _refuse_interleaved(stack)
    return stack


def name_axes(stack: Stack) -> Stack:
    """As the file says, or by rule."""
    stack = _without_single_axes(_without_grey_samples(stack), keep=None)
    if (named := _by_rule(stack)) is None:
        raise InputError(
            f"{stack.name} does not say clearly which axis is which; their sizes are"
            f" {stack.sizes_in_words}. Name them in order (--axes), such as TCYX or PTYX: T time,"
            " C channel, Z depth, P position."
        )
    return named


def _by_rule(stack: Stack) -> Stack | None:
    axes = stack.axes if "C" in stack.axes else stack.axes.replace("S", "C")
    axes = axes.replace("S", "?")
    if axes == "C" and stack.shape[0] > MOST_LIKELY_CHANNELS and not stack.channel_names:
        axes = "?"  # what some programs call any third axis
    unknown = [position for position, axis in enumerate(axes) if axis == "?"]
    guesses = _guess([stack.shape[position] for position in unknown], axes)
    if guesses is None or len(set(axes) - {"?"}) < len(axes) - len(unknown):
        return None
    for guess in guesses:
        axes = axes.replace("?", guess, 1)
    notes = [f"{stack.shape[at]} as {AXIS_NAMES[axes[at]]}" for at in unknown]
    if notes:
        note = f"{stack.name} does not name all its axes: read {' and '.join(notes)}."
        stack = replace(stack, notes=(*stack.notes, note))
    return replace(stack, axes=axes)


def _guess(sizes: list[int], axes: str) -> str | None:
    if not sizes:
        return ""
    if len(sizes) == 1 and "T" not in axes:
        return "T"
    if len(sizes) == 2 and not {"T", "C"} & set(axes):
        short = [size <= MOST_LIKELY_CHANNELS for size in sizes]
        return {(False, True): "TC", (True, False): "CT"}.get((short[0], short[1]))
    return None


def _without_grey_samples(stack: Stack) -> Stack:
    """Grey that was stored as RGB is one channel, and transparency is none."""
    if "S" not in stack.axes or stack.size("S") not in (2, 3, 4):
        return stack
    at, size = stack.axes.index("S"), stack.size("S")
    for others in (
        [0] * len(stack.shape),
        [n // 2 for n in stack.shape],
        [n - 1 for n in stack.shape],
    ):
        planes = [stack.read((*others[:at], sample, *others[at + 1 :])) for sample in range(size)]
        if planes[-1] is None:
            continue
        colours = size - bool(size != 3 and np.ptp(planes[-1]) == 0)
        if not all(np.array_equal(planes[0], plane) for plane in planes[1:colours]):  # type: ignore[arg-type]
            return stack
    return _fix(stack, {at})


def _without_single_axes(stack: Stack, keep: str | None) -> Stack:
    if keep and len(re.findall("[TCZP]", keep.upper())) == len(stack.axes):
        return stack
    return _fix(stack, {at for at, size in enumerate(stack.shape) if size == 1})


def _fix(stack: Stack, dropped: set[int]) -> Stack:
    """Drop axes by staying at their first plane."""
    left = [at for at in range(len(stack.axes)) if at not in dropped]

    def read(index: Index) -> np.ndarray | None:
        given = dict(zip(left, index, strict=True))
        return stack.read(tuple(given.get(at, 0) for at in range(len(stack.axes))))

    key = tuple(0 if at in dropped else slice(None) for at in range(len(stack.axes)))
    return replace(
        stack,
        axes="".join(stack.axes[at] for at in left),
        shape=tuple(stack.shape[at] for at in left),
        read=read,
        stamps=None if stack.stamps is None else np.asarray(stack.stamps[key]),
    )


def _unfold(stack: Stack, wanted: str) -> Stack:
    """Rename the axes, or deal the planes out anew where sizes are given."""
    text = _keeping_other_axes(stack, re.sub(r"[\s,]|YX", "", wanted.upper()))
    parts = re.findall(r"([TCZP])([1-9]\d{0,6})?", text)
    axes, shape = "".join(axis for axis, _ in parts), stack.shape
    fits = "".join(map("".join, parts)) == text and len(set(axes)) == len(axes)
    if any(size for _, size in parts):
        given = prod(int(size or 1) for _, size in parts)
        shape = tuple(int(size or prod(stack.shape) // given) for _, size in parts)
    if not fits or len(shape) != len(axes) or prod(shape) != prod(stack.shape):
        raise InputError(
            f"The axes {wanted} do not fit {stack.name}, whose sizes are {stack.sizes_in_words}."
            " Give one of T, C, Z or P for each, then YX; or sizes that divide the planes, as in"
            " TP3C2YX."
        )

    def read(index: Index) -> np.ndarray | None:
        return stack.nth_plane(plane_number(index, shape))

    stamps = None if stack.stamps is None else stack.stamps.reshape(shape)
    unfolded = replace(stack, axes=axes, shape=shape, read=read, stamps=stamps)
    return (
        unfolded if unfolded.size("C") == stack.size("C") else replace(unfolded, channel_names=())
    )


def _keeping_other_axes(stack: Stack, text: str) -> str:
    """TP2 on a movie with channels takes the positions out of time, and leaves the channels."""
    inner, named = re.fullmatch(r"T(P([1-9]\d{0,6}))", text), _by_rule(stack)
    if not inner or named is None or "T" not in named.axes or "P" in named.axes:
        return text
    only_renames = named.axes[0] == "T" and prod(named.shape[1:]) == int(inner[2])
    return text if only_renames else _spelled(named, inner[1])


def _spelled(stack: Stack, within_time: str) -> str:
    """The stack's axes with their sizes, and more axes that alternate along its time."""
    return "".join(
        f"T{within_time}" if axis == "T" else f"{axis}{size}"
        for axis, size in zip(stack.axes, stack.shape, strict=True)
    )


def _refuse_interleaved(stack: Stack) -> None:
    """Ask, if frames look like the k-th next one and not like their neighbours."""
    count = min(stack.size("T"), 2 * MAX_INTERLEAVED + 1)
    if count < 4:
        return
    step = max(min(stack.frame_shape) // PATTERN_SIDE, 1)

    def pattern(frame: int) -> np.ndarray:
        plane = stack.read(tuple(frame if axis == "T" else 0 for axis in stack.axes))
        small = np.zeros(1) if plane is None else np.nan_to_num(plane[::step, ::step].astype(float))
        small = small - small.mean()
        return small / (np.linalg.norm(small) or 1)

    patterns = [pattern(frame) for frame in range(min(FIRST_LOOK, count))]

    def likeness(lag: int) -> list[float]:
        return [(a * b).sum() for a, b in zip(patterns, patterns[lag:], strict=False)]

    if min(likeness(1)) > ALIKE:
        return
    patterns += [pattern(frame) for frame in range(len(patterns), count)]
    if not all(pattern.any() for pattern in patterns):
        return  # blank frames: a channel that was not taken every time
    # Quartiles: channels make most neighbours alike, and one bad frame must not pass for a rhythm.
    lags = range(2, count // 2 + 1)
    again = np.array([np.quantile(likeness(lag), 0.25, method="lower") for lag in lags])
    period = lags[int(np.argmax(again > again.max() - AS_GOOD))]  # its multiples fit as well
    if again.max() > np.quantile(likeness(1), 0.25, method="higher") + CLEARLY_BETTER:
        raise InputError(_interleaving_advice(stack, period))


def _interleaving_advice(stack: Stack, period: int) -> str:
    ways = {f"P{period}": f"{period} positions"}
    if "C" not in stack.axes:
        ways[f"C{period}"] = f"{period} channels"
        for positions in (n for n in range(2, period) if period % n == 0):
            channels = period // positions
            ways[f"P{positions}C{channels}"] = f"{positions} positions of {channels} channels"
    choices = ", ".join(f"{_spelled(stack, way)}YX for {what}" for way, what in ways.items())
    odd = stack.size("T") % period
    first = f"The last round is incomplete: remove the last {odd} frames. " * bool(odd)
    return (
        f"In {stack.name} every {period} frames show the same scene again, so something is"
        f" interleaved. {first}Give the axes (--axes): {choices}, or {stack.axes}YX if all frames"
        " are times."
    )
