"""OME-Zarr: one image, a plate, or the series that bioformats2raw writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zarr

from napari_te.io.movies.stack import Stack, stack_of_array
from napari_te.model.errors import InputError
from napari_te.model.names import natural_key

SECONDS_IN = {"millisecond": 1e-3, "second": 1, "minute": 60, "hour": 3600}
MICROMETRES_IN = {"nanometer": 1e-3, "micrometer": 1, "millimeter": 1e3}
LETTERS = {"time": "T", "channel": "C"}


def open_zarr(path: Path) -> list[Stack]:
    """A stack for each image, at its full resolution."""
    stacks = list(_images(zarr.open_group(path, mode="r"), path.stem.removesuffix(".ome"), path))
    if not stacks:
        raise InputError(
            f"{path.name} is a Zarr folder without an OME image. Export it as OME-Zarr."
        )
    return stacks


def _images(group: Any, name: str, path: Path) -> Iterator[Stack]:
    attributes = group.attrs.get("ome", group.attrs)
    if "multiscales" not in attributes:
        for key in sorted(group.group_keys(), key=natural_key):
            yield from _images(group[key], f"{name} {key}", path)
        return
    image = attributes["multiscales"][0]
    array = group[image["datasets"][0]["path"]]
    axes = [
        axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", "tczyx")
    ]
    letters = "".join(LETTERS.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    scales = dict.fromkeys(letters, 1.0)
    for owner in (image, image["datasets"][0]):
        for transform in owner.get("coordinateTransformations", ()):
            for letter, scale in zip(letters, transform.get("scale", ()), strict=False):
                scales[letter] *= scale
    units = {letter: axis.get("unit", "") for letter, axis in zip(letters, axes, strict=True)}
    channels = attributes.get("omero", {}).get("channels", ())
    yield stack_of_array(
        name,
        letters,
        array,
        files=(path,),
        interval=scales.get("T", 0) * SECONDS_IN.get(units.get("T", ""), 0),
        pixel_size=scales.get("X", 0) * MICROMETRES_IN.get(units.get("X", ""), 0),
        channel_names=tuple(channel.get("label", "") for channel in channels),
    )
