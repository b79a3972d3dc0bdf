"""A movie for a layer to show, made one frame at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np


class Frames:
    """A read-only (frame, y, x) array.

    Not a dask array: napari's cache for those is global and breaks when two threads compute.
    """

    ndim = 3

    def __init__(
        self, read: Callable[[int], np.ndarray | None], shape: tuple[int, ...], dtype: Any
    ) -> None:
        self._read, self.shape, self.dtype = read, shape, np.dtype(dtype)
        self.size = int(np.prod(shape))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        if not key or key[0] is Ellipsis or key[0] is None:
            return np.asarray(self)[key]
        frames = np.arange(len(self))[key[0]]
        if frames.ndim == 0:
            return self._frame(int(frames))[key[1:]]
        wanted, places = np.unique(frames, return_inverse=True)
        stack = np.array([self._frame(frame) for frame in wanted.tolist()], self.dtype).reshape(
            -1, *self.shape[1:]
        )
        if isinstance(key[0], slice):
            return stack[places][(slice(None), *key[1:])]
        return stack[(places, *key[1:])]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def _frame(self, frame: int) -> np.ndarray:
        plane = self._read(frame)
        return (
            np.zeros(self.shape[1:], self.dtype)
            if plane is None
            else plane.astype(self.dtype, copy=False)
        )
