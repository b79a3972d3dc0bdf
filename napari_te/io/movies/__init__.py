"""Movies in the formats that microscopes write, read lazily and by named axes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.io.errors import reading, require_file
from napari_te.io.movies.assembly import assemble
from napari_te.io.movies.axes import settle_axes
from napari_te.io.movies.series import images_in, join_files
from napari_te.io.movies.stack import Stack, stack_of_array
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.base import split_commas
from napari_te.model.settings.movies import MovieSettings

TIFF = ("a TIFF", "tiff", "open_tiff")
PICTURE = ("a picture", "pictures", "open_picture")
ZARR = ("OME-Zarr", "ome_zarr", "open_zarr")
FORMATS = {
    **dict.fromkeys([".tif", ".tiff", ".stk", ".btf", ".tf8", ".lsm"], TIFF),
    **dict.fromkeys([".png", ".jpg", ".jpeg"], PICTURE),
    ".nd2": ("ND2", "nikon", "open_nd2"),
    ".czi": ("CZI", "zeiss", "open_czi"),
    ".lif": ("LIF", "leica", "open_lif"),
    ".zarr": ZARR,
}
"""By suffix: the format's name, and its reader, which is imported only when it is needed."""


def read_movies(
    paths: Sequence[str | Path], settings: MovieSettings | None = None, positions: Any = ()
) -> list[Movie]:
    """A lazy movie for each position or series in a file or a folder.

    Several paths are the parts of one acquisition, such as one file for each channel.
    `positions` picks some by name or number.
    """
    first, *others = parts = [Path(path) for path in paths]
    stacks = _open_parts(first.absolute().parent.name, parts) if others else _open(first)
    return _movies(stacks, settings or MovieSettings(), [str(p) for p in split_commas(positions)])


def movies_from_array(
    array: Any,
    name: str,
    named_axes: str | None,
    pixel_size: float | None,
    settings: MovieSettings,
) -> list[Movie]:
    """Movies over pixels that are open already, in anything that slices like an array.

    A list of arrays is one for each channel. `named_axes` has "?" for an axis that is unknown.
    """
    arrays = array if isinstance(array, list) else [array]
    axes = named_axes or "?" * (arrays[0].ndim - 2) + "YX"
    first, *others = stacks = [
        stack_of_array(name, axes, pixels, pixel_size=pixel_size) for pixels in arrays
    ]
    if others:
        dtype = np.result_type(*(stack.dtype for stack in stacks))
        first = replace(
            first,
            axes="C" + first.axes,
            shape=(len(stacks), *first.shape),
            dtype=dtype,
            read=lambda at: stacks[at[0]].read(at[1:]),
        )
    return _movies([first], settings)


def _open(path: Path) -> list[Stack]:
    require_file(path)
    suffix = path.suffix.lower()
    if path.is_dir():
        if not any((path / marker).exists() for marker in (".zattrs", ".zgroup", "zarr.json")):
            return _open_parts(path.resolve().name, images_in(path))
        suffix = ".zarr"
    if suffix == ".nd":  # MetaMorph's index to the images beside it
        return _open_parts(path.stem, images_in(path.parent, f"{path.stem}_"))
    if suffix not in FORMATS and not suffix[1:].isdecimal():
        raise InputError(
            f"{path.name} is not a movie that can be read. Use TIFF, ND2, CZI, LIF, OME-Zarr, or a "
            "folder of TIFF, PNG or JPEG images."
        )
    kind, module, function = FORMATS.get(suffix, TIFF)
    opener = getattr(import_module(f"{__name__}.{module}"), function)
    with reading(path.name, kind):
        return opener(path)


def _open_parts(name: str, paths: Sequence[Path]) -> list[Stack]:
    opened: dict[Path, list[Stack]] = {}
    covered: set[Path] = set()
    for path in paths:
        if path.resolve() not in covered:  # one file of a multi-file TIFF opens them all
            opened[path] = _open(path)
            covered |= {file.resolve() for stack in opened[path] for file in stack.files}
    whole = [
        len(in_file) > 1
        or in_file[0].size("P") > 1
        or min(in_file[0].size("T"), in_file[0].size("C")) > 1
        for in_file in opened.values()
    ]
    if len(opened) == 1 or all(whole):
        return [stack for in_file in opened.values() for stack in in_file]
    return [join_files(name, list(opened), [in_file[0] for in_file in opened.values()])]


def _movies(
    stacks: Sequence[Stack], settings: MovieSettings, positions: Sequence[str] = ()
) -> list[Movie]:
    found: list[Movie | Stack] = []
    for stack in stacks:
        with reading(stack.name, "a movie"):
            found += (
                [stack] if stack.refusal else assemble(settle_axes(stack, settings.axes), settings)
            )
    parts: Counter[tuple[Path, ...]] = Counter()
    for position, item in enumerate(found):
        if isinstance(item, Movie):
            found[position] = replace(item, position=position, part=parts[item.files])
        parts[item.files] += 1
    found = [_pick(found, wanted) for wanted in positions] or found
    refusals = [
        f"{item.name} cannot be read: {item.refusal}." for item in found if isinstance(item, Stack)
    ]
    movies = [item for item in found if isinstance(item, Movie)]
    if not movies or (refusals and positions):
        raise InputError(" ".join(refusals) or "The file holds no images.")
    return [replace(movie, notes=(*movie.notes, *refusals)) for movie in movies]


def _pick(found: Sequence[Movie | Stack], wanted: str) -> Movie | Stack:
    if wanted.isdecimal() and int(wanted) < len(found):
        return found[int(wanted)]
    for item in found:
        if f" {item.name}".casefold().endswith(f" {wanted}".casefold()):
            return item
    listing = ", ".join(f"{number} ({item.name})" for number, item in enumerate(found[:20]))
    raise InputError(f"There is no position or series {wanted}. Choose from: {listing}.")
