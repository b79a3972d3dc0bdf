"""Regions drawn by hand, as text in place of an input's labels.

So they are part of the experiment: whatever saves, reopens or recovers that has them too.
"""

import base64
import zlib
from urllib.parse import quote, unquote

import numpy as np

from napari_te.io.experiments import LAYER
from napari_te.model.errors import InputError

DRAWN = LAYER + "drawn in {name}:"
"""FIELD=DRAWING;FIELD=DRAWING follows."""


def is_drawn(labels: str | None) -> bool:
    """Whether an input's labels are drawings."""
    return (labels or "").startswith(DRAWN)


def drawings(labels: str | None) -> dict[str, str]:
    """By the name of their field."""
    parts = (labels or "").removeprefix(DRAWN).split(";") if is_drawn(labels) else []
    return {unquote(part.partition("=")[0]): part.partition("=")[2] for part in parts if part}


def with_drawing(labels: str | None, field: str, image: np.ndarray) -> str:
    """An input's labels, with this (y, x) label image for one of its fields."""
    known = drawings(labels) | {field: _encode(image) if image.any() else ""}
    return DRAWN + ";".join(f"{quote(name)}={text}" for name, text in known.items() if text)


def decode(drawing: str, field: str, shape: tuple[int, ...]) -> np.ndarray:
    """int32 (y, x), for a field whose frames have this shape. No drawing gives zeros."""
    if not drawing:
        return np.zeros(shape, np.int32)
    size, _, text = drawing.partition(":")
    try:
        if size != _size(shape):
            raise ValueError(size)
        n_pixels = int(np.prod(shape))
        raw = zlib.decompressobj().decompress(base64.b64decode(text), 8 * n_pixels)
        labels, lengths = np.frombuffer(raw, "<i4").reshape(2, -1)
        if lengths.sum(dtype=np.int64) != n_pixels:
            raise ValueError(size)
        return np.repeat(labels, lengths).reshape(shape).astype(np.int32)
    except (ValueError, zlib.error):
        raise InputError(
            f"The regions drawn in {field} are damaged, or were drawn on frames of another size."
            " Draw them again."
        ) from None


def _encode(image: np.ndarray) -> str:
    pixels = image.ravel()
    starts = np.append(0, 1 + np.flatnonzero(pixels[1:] != pixels[:-1]))
    runs = np.array([pixels[starts], np.diff(starts, append=len(pixels))]).astype("<i4")
    return f"{_size(image.shape)}:{base64.b64encode(zlib.compress(runs.tobytes())).decode()}"


def _size(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))
