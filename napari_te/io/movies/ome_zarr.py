"""OME-Zarr: one image, a plate, or the series that bioformats2raw writes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import zarr

from napari_te.io.errors import interpreting
from napari_te.io.movies.stack import Stack, stack_of_array
from napari_te.io.movies.units import micrometres_in, seconds_in
from napari_te.model.errors import InputError
from napari_te.model.names import natural_key

LETTERS = {"time": "T", "channel": "C"}


def open_zarr(path: Path) -> list[Stack]:
    """A stack for each image, at its full resolution."""
    root = zarr.open(store=path, mode="r")
    version = root.attrs.get("ome", {}).get("version", "")
    stacks = []
    if isinstance(root, zarr.Group):
        with interpreting(path.name, f"a layout of OME-Zarr {version}".strip()):
            stacks = list(_images(root, path.stem.removesuffix(".ome"), path))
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
    dataset = image["datasets"][0]
    if dataset["path"] not in group:
        raise InputError(f"{path.name} lacks its pixels, in {dataset['path']}. Copy it again.")
    array = group[dataset["path"]]
    axes, transforms = _coordinates(image, dataset)
    if len(axes) != array.ndim:
        raise ValueError(f"{len(axes)} axes are described, and the image has {array.ndim}")
    letters = "".join(LETTERS.get(axis.get("type", ""), axis["name"][0].upper()) for axis in axes)
    scales = dict.fromkeys(letters, 1.0)
    for transform in _steps(transforms):
        for letter, scale in zip(letters, transform.get("scale", ()), strict=False):
            scales[letter] *= scale
    units = {letter: axis.get("unit", "") for letter, axis in zip(letters, axes, strict=True)}
    channels = attributes.get("omero", {}).get("channels", ())
    yield stack_of_array(
        name,
        letters,
        array,
        files=(path,),
        interval=scales.get("T", 0) * seconds_in(units.get("T")),
        pixel_size=scales.get("X", 0) * micrometres_in(units.get("X")),
        channel_names=tuple(channel.get("label", "") for channel in channels),
    )


def _coordinates(image: Any, dataset: Any) -> tuple[list[Any], list[Any]]:
    """The axes of a level, and the transforms from its pixels to their units."""
    transforms = list(dataset.get("coordinateTransformations", ()))
    if "coordinateSystems" not in image:
        axes = [a if isinstance(a, dict) else {"name": a} for a in image.get("axes", "tczyx")]
        return axes, [*transforms, *image.get("coordinateTransformations", ())]
    # From 0.6 on a level maps to a named system, and the image's transforms lead on to others.
    systems = {system["name"]: system["axes"] for system in image["coordinateSystems"]}
    output = transforms[0]["output"]
    return systems[output["name"] if isinstance(output, dict) else output], transforms


def _steps(transforms: list[Any]) -> Iterator[Any]:
    for transform in transforms:
        if transform.get("type") == "sequence":
            yield from _steps(transform["transformations"])
        elif transform.get("type", "scale") in ("scale", "translation", "identity"):
            yield transform
        else:
            raise ValueError(f"a transform of the type {transform['type']}")
