"""Movies in the formats that microscopes write, read lazily and by named axes."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.io.errors import decoding, reading, require_file
from napari_te.io.movies.assembly import assemble
from napari_te.io.movies.axes import settle_axes
from napari_te.io.movies.metamorph import Acquisition, open_nd
from napari_te.io.movies.series import images_in, join_files
from napari_te.io.movies.stack import Stack, refused, stack_of_array
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.names import natural_key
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
MOST_REFUSALS = 3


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
            return _open_folder(path)
        suffix = ".zarr"
    if suffix == ".nd":
        return [open_nd(_read_index(path), _open)]
    if suffix not in FORMATS and not suffix[1:].isdecimal():
        raise InputError(
            f"{path.name} is not a movie that can be read. Use TIFF, ND2, CZI, LIF, OME-Zarr, or a "
            "folder of TIFF, PNG or JPEG images."
        )
    kind, module, function = FORMATS.get(suffix, TIFF)
    opener = getattr(import_module(f"{__name__}.{module}"), function)
    with decoding(path.name, kind):
        return opener(path)


def _read_index(path: Path) -> Acquisition:
    with reading(path.name, "a MetaMorph index"):
        return Acquisition.read(path)


def _open_folder(folder: Path) -> list[Stack]:
    """By the MetaMorph indexes in it, or else by the names of its images."""
    name, images = folder.resolve().name, images_in(folder)
    listed: dict[Acquisition, set[Path]] = {}
    for path in sorted(folder.glob("[!.]*.[nN][dD]"), key=lambda path: natural_key(path.name)):
        with suppress(InputError):  # its images then belong to no index
            index = _read_index(path)
            listed[index] = set(index.files().values())
    stacks = [open_nd(index, _open) for index, files in listed.items() if files]
    if not stacks:
        return _open_parts(name, images)
    if others := sorted(set(images).difference(*listed.values())):
        note = (
            f"{len(others)} images in {name}, such as {others[0].name}, belong to no readable"
            " .nd file and are not used."
        )
        return [replace(stack, notes=(*stack.notes, note)) for stack in stacks]
    return stacks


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
        try:
            with decoding(stack.name, "a movie"):
                found += (
                    [stack]
                    if stack.refusal
                    else assemble(settle_axes(stack, settings.axes), settings)
                )
        except InputError as error:
            if len(stacks) == 1:
                raise
            found.append(refused(stack.name, str(error)))
    parts: Counter[tuple[Path, ...]] = Counter()
    for position, item in enumerate(found):
        if isinstance(item, Movie):
            found[position] = replace(item, position=position, part=parts[item.files])
        parts[item.files] += 1
    found = [_pick(found, wanted) for wanted in positions] or found
    refusals = [item.refusal for item in found if isinstance(item, Stack)]
    movies = [item for item in found if isinstance(item, Movie)]
    if not movies or (refusals and positions):
        raise InputError(" ".join(refusals[:MOST_REFUSALS]) or "The file holds no images.")
    notes = [f"A series is left out. {refusal}" for refusal in refusals]
    return [replace(movie, notes=(*movie.notes, *notes)) for movie in movies]


def _pick(found: Sequence[Movie | Stack], wanted: str) -> Movie | Stack:
    if wanted.isdecimal() and int(wanted) < len(found):
        return found[int(wanted)]
    for item in found:
        if f" {item.name}".casefold().endswith(f" {wanted}".casefold()):
            return item
    listing = ", ".join(f"{number} ({item.name})" for number, item in enumerate(found[:20]))
    raise InputError(f"There is no position or series {wanted}. Choose from: {listing}.")
