"""Many files as one movie: single images in a folder, or one file for each channel."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_te.io.movies.axes import settle_axes
from napari_te.io.movies.filenames import add_positions, distinct_parts, parse_names
from napari_te.io.movies.stack import Index, Stack, check_size
from napari_te.model.errors import InputError
from napari_te.model.names import natural_key

IMAGE_SUFFIX = re.compile(r"(\.ome)?\.(tiff?|stk|png|jpe?g)$", re.IGNORECASE)
MAX_FILES = 500_000


def images_in(folder: Path, prefix: str = "") -> list[Path]:
    """The image files of a folder, or else of its subfolders, in natural order."""

    def listed(directory: Path) -> list[Path]:
        return [
            path
            for path in directory.iterdir()
            if (IMAGE_SUFFIX.search(path.name) or re.fullmatch(r"\.\d{3,}", path.suffix))
            and path.name.startswith(prefix)
            and not path.name.startswith(".")
            and "_thumb" not in path.name.lower()
        ]

    paths = listed(folder) or [p for sub in folder.iterdir() if sub.is_dir() for p in listed(sub)]
    if not paths:
        raise InputError(
            f"{folder.name} holds no TIFF, PNG or JPEG images. Name the movie files themselves."
        )
    if len(paths) > MAX_FILES:
        raise InputError(
            f"{folder.name} holds {len(paths):,} images, and the limit is {MAX_FILES:,}."
        )
    return sorted(paths, key=lambda path: natural_key(path.as_posix()))


def join_files(name: str, paths: Sequence[Path], stacks: Sequence[Stack]) -> Stack:
    """Lay the stack of each file out by what its name says."""
    stacks = [settle_axes(stack, None) for stack in stacks]
    first = stacks[0]
    for path, stack in zip(paths, stacks, strict=True):
        if (stack.shape, stack.frame_shape) != (first.shape, first.frame_shape):
            sizes = [" × ".join(map(str, s.shape + s.frame_shape)) for s in (first, stack)]
            raise InputError(
                f"{paths[0].name} is {sizes[0]} but {path.name} is {sizes[1]}, so they are not "
                "parts of one movie. Keep each movie's images in a folder of their own."
            )
    apart = len({path.parent for path in paths}) > 1
    names = [IMAGE_SUFFIX.sub("", f"{path.parent.name}/" * apart + path.name) for path in paths]
    places = parse_names(names, hold_time="T" in first.axes)
    _name_the_rest(places, stacks)
    inner = first.axes.replace("T", "Z") if "T" in places and "Z" not in first.axes else first.axes

    axes = sorted(places, key="PT?CZ".index)
    labels = {axis: _labels(axis, places[axis], name) for axis in axes}
    lookup = {axis: {label: at for at, label in enumerate(labels[axis])} for axis in axes}
    shape = tuple(len(labels[axis]) for axis in axes)
    check_size(name, shape + first.shape)
    stamps = np.full(shape + first.shape, np.nan)
    files: dict[Index, int] = {}
    for number, stack in enumerate(stacks):
        key = tuple(
            lookup[a][str(int(places[a][number])) if a in "TZ" else places[a][number]] for a in axes
        )
        if files.setdefault(key, number) != number:
            raise InputError(
                f"{paths[files[key]].name} and {paths[number].name} have the same place in the "
                "movie. Remove or rename one."
            )
        stamps[key] = np.nan if stack.stamps is None else stack.stamps

    def read(index: Index) -> np.ndarray | None:
        number = files.get(index[: len(axes)])
        return None if number is None else stacks[number].read(index[len(axes) :])

    notes = [] if inner != first.axes else [note for stack in stacks for note in stack.notes]
    if absent := int(np.prod(shape)) - len(files):
        notes.append(
            f"{absent} of the {absent + len(files)} images of {name} are absent; they are gaps."
        )
    return replace(
        first,
        name=name,
        axes="".join(axes) + inner,
        shape=shape + first.shape,
        dtype=np.result_type(*{stack.dtype for stack in stacks}),
        read=read,
        files=tuple(paths),
        stamps=stamps,
        channel_names=_channel_names(places["C"], stacks) if "C" in places else first.channel_names,
        position_names=tuple(labels.get("P", ())),
        notes=tuple(dict.fromkeys(notes)),
    )


def _name_the_rest(places: dict[str, list[str]], stacks: Sequence[Stack]) -> None:
    """Decide what the unlabelled part of the names stands for; "?" stays if numbers alone vary."""
    if (rest := places.get("?")) is None:
        return
    has_channels = "C" in places or "C" in stacks[0].axes
    named_in_files = len({stack.channel_names for stack in stacks}) > 1
    numbered = len({re.sub(r"\d+", "", part) for part in rest}) == 1
    if has_channels:
        add_positions(places, places.pop("?"))
    elif named_in_files or not numbered:
        places["C"] = places.pop("?")


def _labels(axis: str, places: list[str], name: str) -> list[str]:
    if axis not in "TZ":
        return list(dict.fromkeys(places))
    numbers = np.array(sorted({int(place[-18:]) for place in places}))
    step = int(np.gcd.reduce(np.diff(numbers))) or 1
    if (numbers[-1] - numbers[0]) / step > 20 * len(numbers):
        raise InputError(
            f"The numbers in the file names of {name} ({numbers[0]}, {numbers[1]}...) do not count "
            "frames. Rename the files with t0, t1, t2..."
        )
    return [str(number) for number in range(numbers[0], numbers[-1] + 1, step)]


def _channel_names(places: list[str], stacks: Sequence[Stack]) -> tuple[str, ...]:
    stated = {
        place: "".join(stack.channel_names) for place, stack in zip(places, stacks, strict=True)
    }
    if len(set(stated.values()) - {""}) == len(stated):
        return tuple(stated.values())
    return tuple(re.sub(r"^w\d(?=\D)", "", part) for part in distinct_parts(list(stated)))
