"""Many files as one movie: single images in a folder, or one file for each channel."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from napari_te.io.movies.axes import name_axes
from napari_te.io.movies.filenames import add_positions, distinct_parts, parse_names
from napari_te.io.movies.stack import Index, Stack, check_size
from napari_te.model.errors import InputError
from napari_te.model.names import natural_key, order_like

IMAGE_SUFFIX = re.compile(r"(\.ome)?\.(tiff?|stk|png|jpe?g)$", re.IGNORECASE)
MAX_FILES = 500_000
MOST_DIGITS = 18
"""Of a number in a name: what a 64-bit integer holds."""
MOST_FRAMES_PER_FILE = 20
"""Numbers that leave more gaps than this are dates or clock times, and do not count frames."""


def images_in(folder: Path) -> list[Path]:
    """The image files of a folder, or else of its subfolders, in natural order."""

    def listed(directory: Path) -> list[Path]:
        return [
            path
            for path in directory.iterdir()
            if (IMAGE_SUFFIX.search(path.name) or re.fullmatch(r"\.\d{3,}", path.suffix))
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
    stacks = [name_axes(stack) for stack in stacks]
    first = stacks[0]
    _require_alike(paths, stacks)
    apart = len({path.parent for path in paths}) > 1
    names = [IMAGE_SUFFIX.sub("", f"{path.parent.name}/" * apart + path.name) for path in paths]
    places = parse_names(names, hold_time="T" in first.axes)
    _name_the_rest(places, stacks)
    if "T" in places and "T" in first.axes and "Z" not in first.axes:
        stacks = [replace(s, axes=s.axes.replace("T", "Z"), notes=()) for s in stacks]
    if "C" in first.axes:
        stacks = [_in_order_of(first, stack) for stack in stacks]
    notes = _follow_stated_channels(places, stacks, name)

    for axis in {"T", "Z"} & places.keys():
        places[axis] = [str(int(place[-MOST_DIGITS:])) for place in places[axis]]
    axes = "".join(sorted(places, key="PT?CZ".index))
    labels = {axis: _labels(axis, places[axis], name) for axis in axes}
    lookup = {axis: {label: at for at, label in enumerate(labels[axis])} for axis in axes}
    shape = tuple(len(labels[axis]) for axis in axes)
    keys = [tuple(lookup[axis][places[axis][n]] for axis in axes) for n in range(len(paths))]
    joined = lay_out(name, axes, shape, keys, paths, stacks)
    return replace(
        joined,
        channel_names=_channel_names(places["C"], stacks) if "C" in places else first.channel_names,
        position_names=tuple(labels.get("P", ())),
        notes=(*joined.notes, *notes, *absence_note(name, len(paths), prod(shape))),
    )


def lay_out(
    name: str,
    axes: str,
    shape: Index,
    places: Sequence[Index],
    paths: Sequence[Path],
    stacks: Sequence[Stack],
) -> Stack:
    """One stack, with each file's own at its place on new outer axes."""
    _require_alike(paths, stacks)
    first = stacks[0]
    check_size(name, shape + first.shape)
    stamps = np.full(shape + first.shape, np.nan)
    files: dict[Index, int] = {}
    for number, (place, stack) in enumerate(zip(places, stacks, strict=True)):
        if files.setdefault(place, number) != number:
            raise InputError(
                f"{paths[files[place]].name} and {paths[number].name} have the same place in the "
                "movie. Remove or rename one."
            )
        stamps[place] = np.nan if stack.stamps is None else stack.stamps

    def read(index: Index) -> np.ndarray | None:
        number = files.get(index[: len(axes)])
        return None if number is None else stacks[number].read(index[len(axes) :])

    return replace(
        first,
        name=name,
        axes=axes + first.axes,
        shape=shape + first.shape,
        dtype=np.result_type(*{stack.dtype for stack in stacks}),
        read=read,
        files=tuple(paths),
        stamps=stamps,
        notes=tuple(dict.fromkeys(note for stack in stacks for note in stack.notes)),
    )


def absence_note(name: str, there: int, due: int) -> list[str]:
    """A note if images are lacking."""
    note = f"{due - there} of the {due} images of {name} are absent; they are gaps."
    return [note] if there < due else []


def _require_alike(paths: Sequence[Path], stacks: Sequence[Stack]) -> None:
    first = stacks[0]
    for path, stack in zip(paths, stacks, strict=True):
        if (stack.shape, stack.frame_shape) != (first.shape, first.frame_shape):
            raise InputError(
                f"{paths[0].name} is {first.sizes_in_words} but {path.name} is"
                f" {stack.sizes_in_words}, so they are not parts of one movie. Keep each movie's"
                " images in a folder of their own."
            )


def _in_order_of(first: Stack, stack: Stack) -> Stack:
    """Files that hold all channels of a frame or a position need not hold them in one order."""
    names, wanted = stack.channel_names, first.channel_names
    if names == wanted or not len(names) == len(wanted) == stack.size("C"):
        return stack
    listing = f"{stack.name} has the channels {', '.join(names)}"
    if (order := order_like(names, wanted)) is None:
        note = f"{listing}, unlike {first.name} ({', '.join(wanted)}); they are joined by number."
        return replace(stack, notes=(*stack.notes, note))
    if order == sorted(order):
        return stack
    at = stack.axes.index("C")
    return replace(
        stack,
        read=lambda index: stack.read((*index[:at], order[index[at]], *index[at + 1 :])),
        stamps=None if stack.stamps is None else stack.stamps.take(order, axis=at),
        notes=(*stack.notes, f"{listing}; they are read in the order {', '.join(wanted)}."),
    )


def _follow_stated_channels(
    places: dict[str, list[str]], stacks: Sequence[Stack], name: str
) -> list[str]:
    """Where the files' numbers do not keep to the channels that they state, the latter count."""
    stated, numbers = ["".join(stack.channel_names) for stack in stacks], places.get("C", [])
    pairings = set(zip(stated, numbers, strict=False))
    if all(stated) and len(set(stated)) == len(set(numbers)) < len(pairings):
        places["C"] = stated
        return [
            f"The file names of {name} do not always give a channel the same number; the images are"
            " sorted by the channel that each states."
        ]
    return []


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
    numbers = np.array(sorted(set(map(int, places))))
    step = int(np.gcd.reduce(np.diff(numbers))) or 1
    if (numbers[-1] - numbers[0]) / step > MOST_FRAMES_PER_FILE * len(numbers):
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
