"""Leica's LIF."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from napari_te.io.movies.stack import Stack, stack_of_array
from napari_te.model.errors import InputError


def open_lif(path: Path) -> list[Stack]:
    """A stack for each series."""
    with liffile.LifFile(path) as file:
        return [_stack(path, image) for image in file.images if not image.is_flim]


def _stack(path: Path, image: Any) -> Stack:
    block = image.memory_block
    if block.offset + image.nbytes > path.stat().st_size:
        raise InputError(
            f"{path.name} is cut short: some of its images are missing. Copy it again."
        )
    axes = "".join(axis if len(axis) == 1 else "?" for axis in image.dims)
    known: dict[str, Any] = {"files": (path,)}
    descriptions = image.xml_element.findall(
        "./Data/Image/ImageDescription/Channels/ChannelDescription"
    )
    if descriptions:
        known["channel_names"] = tuple(channel.get("LUTName", "") for channel in descriptions)
        known["bits"] = int(descriptions[0].get("Resolution", 0))
    if len(x := image.coords.get("X", ())) > 1:
        known["pixel_size"] = 1e6 * abs(x[1] - x[0])
    if len(times := image.coords.get("T", ())) > 1:
        known["interval"] = times[1] - times[0]
    leading = [size for axis, size in zip(axes, image.shape, strict=True) if axis not in "YX"]
    if axes.endswith("YX") and len(image.timestamps) == prod(leading):
        elapsed = (image.timestamps - image.timestamps[0]) / np.timedelta64(1, "s")
        known["stamps"] = elapsed.reshape(leading)
    load: Any = partial(np.memmap, path, image.dtype, "r", block.offset, image.shape)
    if block.size != image.nbytes:  # padded rows, which only the library can lay out
        load = partial(_load_padded, path, image.path)
    return stack_of_array(f"{path.stem} {image.name}", axes, image, load, **known)


def _load_padded(path: Path, series: str) -> np.ndarray:
    with liffile.LifFile(path) as file:
        return next(image for image in file.images if image.path == series).asarray()
