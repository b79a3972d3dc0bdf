"""Label movies and other movies out, a frame at a time."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from napari_te.io.movies.tiff_metadata import SIMULTANEOUS
from napari_te.io.whole_files import whole_file
from napari_te.model.movie import Movie

CLASSIC_TIFF_BYTES = 2**32 - 2**26


def write_labels(path: Path, frames: Iterable[np.ndarray], shape: tuple[int, int, int]) -> None:
    """Stream int32 label frames into a compressed TIFF."""
    # Labels shrink at least twentyfold, and Fiji opens classic TIFF without a plugin.
    with tifffile.TiffWriter(path, bigtiff=np.prod(shape) / 5 > CLASSIC_TIFF_BYTES) as writer:
        writer.write(
            # zlib-ng packs long runs five times faster than tifffile's own choice.
            (imagecodecs.zlibng_encode(frame, 2) for frame in frames),
            shape=shape,
            dtype=np.uint32,
            photometric="minisblack",
            metadata={"axes": "TYX"},
            rowsperstrip=shape[1],
            compression="zlib",
        )


def write_movie(path: Path, movie: Movie) -> None:
    """Stream a movie into an OME-TIFF, with its channel names, times and pixel size."""
    planes = list(np.ndindex(movie.shape[:2]))
    metadata: dict[str, Any] = {"axes": "TCYX", "Channel": {"Name": list(movie.channel_names)}}
    if movie.times is not None:
        delays = np.zeros(movie.shape[1]) if movie.channel_delays is None else movie.channel_delays
        metadata["Plane"] = {"DeltaT": [float(movie.times[t] + delays[c]) for t, c in planes]}
    if movie.channel_delays is not None and movie.shape[1] > 1 and not np.ptp(movie.channel_delays):
        metadata["Description"] = SIMULTANEOUS  # equal stamps alone read as unknown delays
    if movie.pixel_size:
        metadata |= {"PhysicalSizeX": movie.pixel_size, "PhysicalSizeY": movie.pixel_size}
    images = (movie.read_plane(*at) for at in planes)
    with whole_file(path) as unfinished:
        tifffile.imwrite(
            unfinished,
            (
                np.zeros(movie.shape[2:], movie.dtype) if image is None else image
                for image in images
            ),
            shape=movie.shape,
            dtype=movie.dtype,
            ome=True,
            bigtiff=np.prod(movie.shape) * movie.dtype.itemsize > CLASSIC_TIFF_BYTES,
            photometric="minisblack",
            metadata=metadata,
        )
