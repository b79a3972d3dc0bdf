"""What every format's reader returns: planes under named axes, and what the file says of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.model.errors import InputError

MAX_PIXELS = 200_000_000
MAX_PLANES = 2_000_000

Index = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stack:
    """One series of a file."""

    name: str
    axes: str
    """Without Y and X: T, C, Z, P (position), S (colour samples), or ? if unknown."""
    shape: tuple[int, ...]
    frame_shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[Index], np.ndarray | None]
    files: tuple[Path, ...] = ()
    stamps: np.ndarray | None = None
    """When each plane was taken, in seconds; has `shape`, with NaN where unknown."""
    interval: float | None = None
    delays: tuple[float, ...] = ()
    """Of each channel within a frame, in seconds, for where the stamps do not tell them."""
    delays_note: str = ""
    """How they were come by, if they are an estimate."""
    channel_names: tuple[str, ...] = ()
    position_names: tuple[str, ...] = ()
    pixel_size: float | None = None
    bits: int | None = None
    notes: tuple[str, ...] = ()
    refusal: str = ""
    """Why this series cannot be a movie, in whole sentences."""

    def __post_init__(self) -> None:
        check_size(self.name, self.shape, self.frame_shape)

    def size(self, axis: str) -> int:
        """The length of an axis; 1 if there is none."""
        return prod(size for name, size in zip(self.axes, self.shape, strict=True) if name == axis)

    @property
    def sizes_in_words(self) -> str:
        """Such as "30 × 2 × 512 × 512"."""
        return " × ".join(map(str, (*self.shape, *self.frame_shape)))

    def nth_plane(self, number: int) -> np.ndarray | None:
        """Counting through all planes, with the last axis changing fastest."""
        return self.read(tuple(map(int, np.unravel_index(number, self.shape))))

    def plane(self, at: Mapping[str, int]) -> np.ndarray | None:
        """The plane at a place that is given by the names of the axes."""
        return self.read(tuple(at[axis] for axis in self.axes))


def refused(name: str, why: str) -> Stack:
    """Stands for a series that cannot be read, so that the others of its file can."""
    return Stack(name, "", (), (0, 0), np.dtype(np.uint8), lambda _: None, refusal=why)


def check_size(name: str, shape: tuple[int, ...], frame_shape: tuple[int, ...] = ()) -> None:
    """Refuse what is past the limits, before anything of that size is made."""
    if prod(frame_shape) > MAX_PIXELS:
        raise InputError(
            f"{name} has frames of {prod(frame_shape):,} pixels, and the limit is {MAX_PIXELS:,}. "
            "Crop or bin it."
        )
    if prod(shape) > MAX_PLANES:
        raise InputError(
            f"{name} has {prod(shape):,} planes, and the limit is {MAX_PLANES:,}. Split it."
        )


def stack_of_array(
    name: str, axes: str, array: Any, load: Callable[[], Any] | None = None, **known: Any
) -> Stack:
    """A stack over anything that slices like an array; `axes` has Y and X wherever they lie.

    `load` gives the array anew for each plane, so that a memory map is not kept resident.
    """
    if "Y" not in axes or "X" not in axes:
        lacking = "Y" if "Y" not in axes else "X"
        return refused(
            name,
            f"{name} cannot be read: it has no {lacking} axis (its axes are {axes}), so it holds"
            " no image of cells.",
        )
    leading = [position for position, axis in enumerate(axes) if axis not in "YX"]

    def read(index: Index) -> np.ndarray:
        at = dict(zip(leading, index, strict=True))
        key = tuple(at.get(position, slice(None)) for position in range(len(axes)))
        plane = np.array((load() if load else array)[key])
        return plane if axes.index("Y") < axes.index("X") else np.ascontiguousarray(plane.T)

    return Stack(
        name,
        known_axes("".join(axes[position] for position in leading)),
        tuple(array.shape[position] for position in leading),
        (array.shape[axes.index("Y")], array.shape[axes.index("X")]),
        np.dtype(array.dtype),
        read,
        **known,
    )


def plane_number(index: Index, shape: Sequence[int]) -> int:
    """The place of a plane among all, as `Stack.nth_plane` counts."""
    return int(np.ravel_multi_index(index, shape)) if shape else 0


def known_axes(axes: str) -> str:
    """Other libraries' letters as ours: their R and M are positions."""
    return "".join(axis if axis in "TCZPS" else "P" if axis in "RM" else "?" for axis in axes)
