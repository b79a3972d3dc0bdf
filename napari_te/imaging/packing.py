"""Moving scattered objects close together, so that filters have few pixels to go over."""

from dataclasses import replace
from math import isqrt, prod

import numpy as np

from napari_te.imaging.objects import Objects


def packed(objects: Objects, gap: int) -> Objects:
    """The same objects in another frame, at least `gap` pixels from its edges.

    They are laid on shelves, the tallest first and `gap` pixels apart. If their boxes overlap so
    much that they would take more room than before, they stay as they lie.
    """
    y, x = objects.coordinates
    top, left = (np.minimum.reduceat(axis, objects.starts).astype(int) for axis in (y, x))
    heights = np.maximum.reduceat(y, objects.starts) - top + 1 + gap
    widths = np.maximum.reduceat(x, objects.starts) - left + 1 + gap
    if heights @ widths > prod(objects.shape):
        rows, columns, shape = top, left, np.add(objects.shape, 2 * gap)
    else:
        rows, columns = _shelved(heights, widths)
        shape = np.array([(rows + heights).max(), (columns + widths).max()]) + gap
    moves = (rows + gap - top) * shape[1] + columns + gap - left
    pixels = y * shape[1] + x + objects.spread(moves)
    return replace(objects, shape=tuple(shape.tolist()), pixels=pixels)


def _shelved(heights: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The top row and the left column of each box. The last on a shelf may stick out."""
    order, length = np.argsort(-heights, kind="stable"), isqrt(heights @ widths)
    shelf, columns = np.empty((2, len(order)), int)
    shelf[order], columns[order] = np.divmod(np.cumsum(widths[order]) - widths[order], length)
    shelf_heights = np.zeros(shelf.max() + 1, int)
    np.maximum.at(shelf_heights, shelf, heights)
    return (np.cumsum(shelf_heights) - shelf_heights)[shelf], columns
