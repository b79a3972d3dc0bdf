"""Preparing a frame for any segmenter."""

import numpy as np

from napari_te.imaging.morphology import dilate, enlarge, erode, shrink
from napari_te.model.errors import InputError

FLOOR_SIZE = 48
"""The light is fitted on about this many blocks each way."""
MOST_UNEXPLAINED = 0.15
"""Of the floor's variance. With more, it is the cells that shape the floor, and not the lamp."""


def as_grey(image: np.ndarray) -> np.ndarray:
    """A float32 frame; pixels without a value count as its median, for outlining only."""
    image = np.asarray(image)
    if image.ndim == 3 and image.shape[2] in (3, 4):
        image = image[..., :3].mean(axis=2, dtype=np.float32)
    if image.ndim != 2 or min(image.shape) < 2:
        raise InputError(f"Segmentation takes one 2D frame, not an array of shape {image.shape}.")
    grey = np.ascontiguousarray(image, np.float32)
    if image.dtype.kind == "f" and not (known := np.isfinite(grey)).all():
        grey = np.where(known, grey, np.median(grey[known]) if known.any() else np.float32(0))
    return grey


def without_uneven_light(image: np.ndarray) -> np.ndarray:
    """A slope or a vignette would pass for one huge cell. Unlike a cell, a paraboloid fits it."""
    factor = max(min(image.shape) // FLOOR_SIZE, 1)
    floor = dilate(erode(shrink(image, factor), 3), 3)
    y, x = np.indices(floor.shape).reshape(2, -1) / max(floor.shape)
    design = np.stack([np.ones_like(y), y, x, y * y, y * x, x * x], axis=1)
    light = (design @ np.linalg.lstsq(design, floor.ravel())[0]).reshape(floor.shape)
    if np.var(floor - light) >= MOST_UNEXPLAINED * np.var(floor):
        return image
    return image - enlarge(light.astype(np.float32), factor, image.shape)
