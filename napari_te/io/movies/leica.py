"""Leica's LIF."""

from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import liffile
import numpy as np

from napari_te.io.errors import cut_short, interpreting, unsupported
from napari_te.io.movies.stack import Stack, refused, stack_of_array
from napari_te.io.movies.units import micrometres_in
from napari_te.model.errors import InputError

SPECTRAL = ("λ", "Λ")
"""The steps of an emission or an excitation scan are channels."""


def open_lif(path: Path) -> list[Stack]:
    """A stack for each series."""
    with liffile.LifFile(path) as file:
        # Lifetime data come last, so that they take no number from an image.
        images = sorted(file.images, key=lambda image: image.is_flim)
        return [_series(path, image) for image in images]


def _series(path: Path, image: Any) -> Stack:
    """A series that cannot be read stands in the way of no other; a file cut short does."""
    name = f"{path.stem} {image.name}"
    if image.is_flim:
        return refused(name, str(unsupported(name, "Leica's lifetime (FLIM) format")))
    if image.memory_block.offset + image.memory_block.size > path.stat().st_size:
        raise cut_short(path.name)
    try:
        with interpreting(name, "a layout of LIF"):
            return _stack(path, name, image)
    except InputError as error:
        return refused(name, str(error))


def _stack(path: Path, name: str, image: Any) -> Stack:
    block = image.memory_block
    if block.size < image.nbytes:
        raise InputError(f"{name} holds fewer images than it lists: its acquisition was stopped.")
    axes = "".join("C" if a in SPECTRAL else a if len(a) == 1 else "?" for a in image.dims)
    known: dict[str, Any] = {"files": (path,)}
    descriptions = image.xml_element.findall(
        "./Data/Image/ImageDescription/Channels/ChannelDescription"
    )
    if descriptions:
        known["channel_names"] = tuple(channel.get("LUTName", "") for channel in descriptions)
        known["bits"] = int(descriptions[0].get("Resolution", 0))
    if len(x := image.coords.get("X", ())) > 1:
        known["pixel_size"] = micrometres_in("m") * abs(x[1] - x[0])
    if len(times := image.coords.get("T", ())) > 1:
        known["interval"] = times[1] - times[0]
    leading = [size for axis, size in zip(axes, image.shape, strict=True) if axis not in "YX"]
    if (
        axes.endswith("YX")
        and image.timestamps is not None
        and len(image.timestamps) == prod(leading)
    ):
        elapsed = (image.timestamps - image.timestamps[0]) / np.timedelta64(1, "s")
        known["stamps"] = elapsed.reshape(leading)
    load: Any = partial(np.memmap, path, image.dtype, "r", block.offset, image.shape)
    if block.size != image.nbytes:  # padded rows, which only the library can lay out
        load = partial(_load_padded, path, image.path)
    return stack_of_array(name, axes, image, load, **known)


def _load_padded(path: Path, series: str) -> np.ndarray:
    with liffile.LifFile(path) as file:
        return next(image for image in file.images if image.path == series).asarray()
