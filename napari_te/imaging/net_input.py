"""What the cell net expects of an image. Training and use share this."""

import numpy as np

NET_DIAMETER = 26
"""Images are resized so that cells are about this many pixels wide."""
LEVELS = (-1, 8)
"""`normalised` levels beyond these are hot or dead pixels."""
STRIDE = 16
"""Its height and width are multiples of this."""


def brightness_range(image: np.ndarray) -> tuple[np.float32, np.float32]:
    """The level of the background, and how far the brightest cells lie above it."""
    step = max(int(np.sqrt(image.size / 60_000)), 1)
    low, high, highest = np.quantile(image[::step, ::step], [0.02, 0.995, 0.9999])
    # Where cells are very sparse, the second of these is still background.
    return np.float32(low), np.float32(max(high - low, (highest - low) / 4) or 1)


def normalised(image: np.ndarray) -> np.ndarray:
    """0 for the background and 1 for the brightest cells, whatever the unit and the offset."""
    low, width = brightness_range(image)
    return (image - low) / width


def compressed(levels: np.ndarray) -> np.ndarray:
    """Nearly the logarithm of `normalised` levels, so that dim cells look like bright ones."""
    return np.arcsinh(np.float32(10) * levels.clip(*LEVELS)) / np.float32(1.5) - np.float32(0.8)
