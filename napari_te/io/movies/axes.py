"""Settling which axis is which: as the user says, as the file says, or by a stated rule."""

import re
from dataclasses import replace
from math import prod

import numpy as np

from napari_te.io.movies.stack import Index, Stack
from napari_te.model.errors import InputError

MOST_LIKELY_CHANNELS = 7
MAX_INTERLEAVED = 12
AXIS_NAMES = {"T": "time", "C": "channels", "Z": "depth"}


def settle_axes(stack: Stack, wanted: str | None) -> Stack:
    """A stack whose axes are T, C, Z or P, each at most once."""
    stack = _without_single_axes(_without_grey_samples(stack), keep=wanted)
    if wanted:
        return _unfold(stack, wanted)
    axes = stack.axes if "C" in stack.axes else stack.axes.replace("S", "C")
    axes = axes.replace("S", "?")
    if axes == "C" and stack.shape[0] > MOST_LIKELY_CHANNELS and not stack.channel_names:
        axes = "?"  # what some programs call any third axis
    unknown = [position for position, axis in enumerate(axes) if axis == "?"]
    guesses = _guess([stack.shape[position] for position in unknown], axes)
    if guesses is None or len(set(axes) - {"?"}) < len(axes) - len(unknown):
        raise InputError(
            f"{stack.name} does not say clearly which axis is which; their sizes are"
            f" {_sizes(stack)}. Name them in order (--axes), such as TCYX or PTYX: T time, C"
            " channel, Z depth, P position."
        )
    for guess in guesses:
        axes = axes.replace("?", guess, 1)
    notes = [f"{stack.shape[at]} as {AXIS_NAMES[axes[at]]}" for at in unknown]
    if notes:
        note = f"{stack.name} does not name all its axes: read {' and '.join(notes)}."
        stack = replace(stack, notes=(*stack.notes, note))
    stack = replace(stack, axes=axes)
    if "P" not in axes and (stack.stamps is None or np.isnan(stack.stamps).all()):
        _refuse_interleaved(stack)
    return stack


def _guess(sizes: list[int], axes: str) -> str | None:
    if not sizes:
        return ""
    if len(sizes) == 1 and "T" not in axes:
        return "T"
    if len(sizes) == 2 and not {"T", "C"} & set(axes):
        short = [size <= MOST_LIKELY_CHANNELS for size in sizes]
        return {(False, True): "TC", (True, False): "CT"}.get((short[0], short[1]))
    return None


def _sizes(stack: Stack) -> str:
    return " × ".join(map(str, (*stack.shape, *stack.frame_shape)))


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
    text = re.sub(r"[\s,]|YX", "", wanted.upper())
    parts = re.findall(r"([TCZP])([1-9]\d{0,6})?", text)
    axes, shape = "".join(axis for axis, _ in parts), stack.shape
    fits = "".join(map("".join, parts)) == text and len(set(axes)) == len(axes)
    if any(size for _, size in parts):
        given = prod(int(size or 1) for _, size in parts)
        shape = tuple(int(size or prod(stack.shape) // given) for _, size in parts)
    if not fits or len(shape) != len(axes) or prod(shape) != prod(stack.shape):
        raise InputError(
            f"The axes {wanted} do not fit {stack.name}, whose sizes are {_sizes(stack)}. Give one "
            "of T, C, Z or P for each, then YX; or sizes that divide the planes, as in TP3C2YX."
        )

    def read(index: Index) -> np.ndarray | None:
        flat = np.ravel_multi_index(index, shape) if shape else 0
        return stack.read(tuple(map(int, np.unravel_index(flat, stack.shape))))

    stamps = None if stack.stamps is None else stack.stamps.reshape(shape)
    unfolded = replace(stack, axes=axes, shape=shape, read=read, stamps=stamps)
    return (
        unfolded if unfolded.size("C") == stack.size("C") else replace(unfolded, channel_names=())
    )


def _refuse_interleaved(stack: Stack) -> None:
    """Ask, if frames look like the k-th next one and not like their neighbours."""
    count = min(stack.size("T"), 2 * MAX_INTERLEAVED + 1)
    if count < 4:
        return
    step = max(min(stack.frame_shape) // 128, 1)

    def pattern(frame: int) -> np.ndarray:
        plane = stack.read(tuple(frame if axis == "T" else 0 for axis in stack.axes))
        small = np.zeros(1) if plane is None else np.nan_to_num(plane[::step, ::step].astype(float))
        small = small - small.mean()
        return small / (np.linalg.norm(small) or 1)

    patterns = [pattern(frame) for frame in range(3)]
    if max((patterns[0] * patterns[1]).sum(), (patterns[1] * patterns[2]).sum()) > 0.8:
        return
    patterns += [pattern(frame) for frame in range(3, count)]
    if not all(pattern.any() for pattern in patterns):
        return  # blank frames: a channel that was not taken every time
    likeness = [
        np.median([(a * b).sum() for a, b in zip(patterns, patterns[k:], strict=False)])
        for k in range(1, count // 2 + 1)
    ]
    period = int(np.argmax(likeness)) + 1
    if period > 1 and likeness[period - 1] > likeness[0] + 0.3:
        raise InputError(
            f"In {stack.name} every {period} planes show the same scene again, so positions or "
            f"channels are interleaved. Give the axes (--axes): TP{period}YX or TC{period}YX, or "
            "TYX if all planes are times."
        )
