"""Nikon's ND2."""

from pathlib import Path
from threading import Lock

import nd2
import numpy as np

from napari_te.io.movies.stack import Index, Stack, check_size, known_axes

REOPEN_AFTER_BYTES = 200_000_000


def open_nd2(path: Path) -> list[Stack]:
    """The file's one stack."""
    with nd2.ND2File(path) as file:
        sizes = {axis: size for axis, size in file.sizes.items() if axis not in "YX"}
        check_size(path.name, tuple(sizes.values()))
        loops = [size for axis, size in sizes.items() if axis not in "CS"]
        frames = _Frames(path, file.attributes.sequenceCount)
        stamps = np.full(int(np.prod(loops)), np.nan)
        if not file.is_legacy:
            for frame in range(min(frames.count, len(stamps))):
                stamps[frame] = file.frame_metadata(frame).channels[0].time.relativeTimeMs / 1000  # type: ignore[union-attr]
        within = [size for axis, size in sizes.items() if axis in "CS"]
        points = [
            p
            for loop in file.experiment
            if loop.type == "XYPosLoop"
            for p in loop.parameters.points
        ]
        periods = [loop.parameters.periodMs for loop in file.experiment if loop.type == "TimeLoop"]
        frame_shape = (file.sizes["Y"], file.sizes["X"])

        def read(index: Index) -> np.ndarray | None:
            at = dict(zip(sizes, index, strict=True))
            frame = frames.read(
                int(np.ravel_multi_index(index[: len(loops)], loops)) if loops else 0
            )
            if frame is None:
                return None
            planes = frame.reshape(sizes.get("C", 1), *frame_shape, sizes.get("S", 1))
            return np.ascontiguousarray(planes[at.get("C", 0), :, :, at.get("S", 0)])

        stack = Stack(
            path.stem,
            known_axes("".join(sizes)),
            tuple(sizes.values()),
            frame_shape,
            file.dtype,
            read,
            files=(path,),
            stamps=np.repeat(stamps, int(np.prod(within))).reshape(tuple(sizes.values())),
            interval=periods[0] / 1000 if periods else None,
            channel_names=tuple(channel.channel.name for channel in file.metadata.channels or ()),
            position_names=tuple(point.name or "" for point in points),
            pixel_size=file.voxel_size().x,
            bits=file.attributes.bitsPerComponentSignificant,
        )
    return [stack]


class _Frames:
    """Reads frames, and reopens the file now and then so that its memory map does not pile up."""

    def __init__(self, path: Path, count: int) -> None:
        self._path, self.count = path, count
        self._file: nd2.ND2File | None = None
        self._lock, self._bytes = Lock(), 0

    def read(self, frame: int) -> np.ndarray | None:
        if frame >= self.count:  # the acquisition was stopped early
            return None
        with self._lock:
            if self._file is None or self._bytes > REOPEN_AFTER_BYTES:
                self.__del__()
                self._file, self._bytes = nd2.ND2File(self._path), 0
            pixels = np.array(self._file.read_frame(frame))
            self._bytes += pixels.nbytes
        return pixels

    def __del__(self) -> None:
        if self._file is not None:
            self._file.close()
