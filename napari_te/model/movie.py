"""One field of view over time, read a plane at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from napari_te.model.names import find_channel, order_like

if TYPE_CHECKING:
    import dask.array


@dataclass(frozen=True, eq=False)
class Movie:
    """A lazy movie with axes (time, channel, y, x)."""

    name: str
    shape: tuple[int, int, int, int]
    dtype: np.dtype
    read_plane: Callable[[int, int], np.ndarray | None]
    """Raw counts of (frame, channel), or None where none was stored. Safe to call from threads."""
    channel_names: tuple[str, ...]
    times: np.ndarray | None = None
    """Seconds since the first frame, or None where the file does not say."""
    channel_delays: np.ndarray | None = None
    """Seconds by which each channel follows the start of its frame; None if they are unknown."""
    pixel_size: float | None = None
    """In micrometres."""
    saturation: float | None = None
    """The raw count at which the camera saturates, where the file says."""
    read_peak: Callable[[int, int], np.ndarray | None] | None = None
    """Where a plane is the mean of a stack: each pixel's highest count, to see saturation."""
    axes: str = "TCYX"
    """The axes that were found in the file, in its order."""
    files: tuple[Path, ...] = ()
    """Everything that the pixels are read from. Empty for a movie in memory."""
    token: str = ""
    """For lazy pixels without files: a name that changes when they do, such as a dask array's."""
    position: int = 0
    """Its number among the positions and series that were opened with it."""
    part: int = 0
    """Its number among those in its `files`. A folder of whole movies holds part 0 of each."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was read."""
    names_in_file: tuple[str, ...] = ()
    """What the file calls the channels, if `channel_names` were given in their place."""
    channel_order: tuple[int, ...] = ()
    """Each channel's number in the file, if they are not in its order."""

    def plane(self, frame: int, channel: int) -> np.ndarray | None:
        """One raw image, or None for a dropped one, be it absent or stored as zeros."""
        image = self.read_plane(frame, channel)
        # The middle row spares most planes the look at all their pixels.
        is_there = image is not None and (image[len(image) // 2].any() or image.any())
        return image if is_there else None

    def planes(self, frame: int, channels: Sequence[int]) -> dict[int, np.ndarray] | None:
        """The raw images of several channels, or None if any was dropped."""
        found = {c: image for c in channels if (image := self.plane(frame, c)) is not None}
        return found if len(found) == len(channels) else None

    def channel(self, channel: int | str) -> int:
        """The index of a channel given by number or name."""
        return find_channel(channel, self.channel_names, self.name)

    def ordered_like(self, names: Sequence[str]) -> "Movie":
        """With its channels in the order of these names, if they are the same names."""
        order = order_like(self.channel_names, names)
        if order is None or order == sorted(order):
            return self
        read_plane, read_peak, delays = self.read_plane, self.read_peak, self.channel_delays
        note = (
            f"{self.name} has its channels in the order {', '.join(self.channel_names)}. They are"
            f" read as {', '.join(names)}, so that a number means one channel in all fields."
        )
        return replace(
            self,
            read_plane=lambda frame, channel: read_plane(frame, order[channel]),
            read_peak=(lambda frame, c: read_peak(frame, order[c])) if read_peak else None,
            channel_names=tuple(self.channel_names[at] for at in order),
            channel_delays=None if delays is None else delays[order],
            channel_order=tuple(
                self.channel_order[at] if self.channel_order else at for at in order
            ),
            notes=(*self.notes, note),
        )

    @cached_property
    def data(self) -> "dask.array.Array":
        """All pixels as a lazy array; absent planes are zeros."""
        import dask.array

        def block(block_id: tuple[int, ...]) -> np.ndarray:
            image = self.read_plane(*block_id[:2])
            image = np.zeros(self.shape[2:], self.dtype) if image is None else image
            return image.astype(self.dtype, copy=False)[None, None]

        frames, channels, height, width = self.shape
        return dask.array.map_blocks(
            block,
            name=f"planes-{uuid4().hex}",  # a given name spares dask hashing the reader
            chunks=((1,) * frames, (1,) * channels, (height,), (width,)),
            dtype=self.dtype,
            meta=np.empty((0, 0, 0, 0), self.dtype),
        )
