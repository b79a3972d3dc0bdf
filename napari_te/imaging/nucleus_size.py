"""The width of the objects that the threshold finds: guessed by scale, then measured."""

import numpy as np

from napari_te.imaging.greys import without_uneven_light
from napari_te.imaging.morphology import blur, shrink
from napari_te.imaging.ranks import quantiles
from napari_te.imaging.segmentation import find_objects

ROUNDS, SETTLED = 4, 0.1
"""The size is measured anew with the last one, until it changes by less than this share."""
WINDOW, ENOUGH = 40, 30
"""Diameters across the part of a frame that is measured, unless it holds fewer objects."""
SMALLEST = 4.0  # pixels
LARGEST_FRAME = 1500
"""Larger frames are binned for the guess."""
SIGMAS, SURROUND, WIDTH = (1.5, 2.1), 1.6, 3.4
"""Two filters for each halving. One with this wider blur taken off fits blobs of this many SDs."""


def estimate_diameter(image: np.ndarray, guess: float | None = None) -> float:
    """The typical width of the objects in a float32 frame."""
    diameter = guess or _strongest_scale(image)
    for _ in range(ROUNDS):
        half = int(WINDOW * diameter / 2)
        y, x = (max(size // 2 - half, 0) for size in image.shape)
        found = find_objects(image[y : y + 2 * half, x : x + 2 * half].copy(), diameter)
        if len(found) < ENOUGH and found.shape != image.shape:
            found = find_objects(image, diameter)
        previous, diameter = diameter, max(found.diameter or diameter, SMALLEST)
        if abs(np.log(diameter / previous)) < SETTLED:
            break
    return diameter


def _strongest_scale(image: np.ndarray) -> float:
    """The diameter at which bright blobs stand out most, in a pyramid of band-pass filters."""
    start = max(round(np.sqrt(image.size) / LARGEST_FRAME), 1)
    level = without_uneven_light(blur(shrink(image, start), 1.0))
    low, high = quantiles(level[::3, ::3], [0.05, 0.995]).tolist()
    # The root lets dim objects count beside bright ones.
    level = np.sqrt(np.maximum(level - low, 0) + 0.05 * (high - low))
    best, strongest, factor = 10.0, 0.0, start
    while min(level.shape) >= 8:
        for sigma in SIGMAS:
            blobs = blur(level, sigma) - blur(level, SURROUND * sigma)
            bright = np.maximum(blobs[::2, ::2], 0)
            strength = np.mean(bright * bright * bright)
            if strength > strongest:
                best, strongest = WIDTH * sigma * factor, strength
        level, factor = shrink(level, 2), 2 * factor
    return best
