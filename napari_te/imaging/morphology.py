"""Quick filters and binning."""

from functools import cache

import cv2
import numpy as np

_SQUARE = np.ones((3, 3), np.uint8)
SQUARE_SHARE = 0.41
"""A square of this share of the radius, and a diamond of the rest, make a regular octagon."""


def dilate(image: np.ndarray, radius: float) -> np.ndarray:
    """The maximum within an octagon, which is near a disc and far quicker."""
    return _by_octagon(cv2.MORPH_DILATE, image, radius)


def erode(image: np.ndarray, radius: float) -> np.ndarray:
    """The minimum within an octagon."""
    return _by_octagon(cv2.MORPH_ERODE, image, radius)


def _by_octagon(operation: int, image: np.ndarray, radius: float) -> np.ndarray:
    if image.dtype == bool:
        return _by_octagon(operation, image.view(np.uint8), radius).view(bool)
    squares = round(SQUARE_SHARE * radius)
    if squares > 0:
        image = cv2.morphologyEx(image, operation, _SQUARE, iterations=squares)
    done = 0
    while (left := round(radius) - squares - done) > 0:
        # A diamond grows by up to its own radius and one, when it is laid on four tips.
        step = min(left, done + 1)
        image, done = cv2.morphologyEx(image, operation, _tips(step)), done + step
    return image


@cache
def _tips(radius: int) -> np.ndarray:
    kernel = np.zeros((2 * radius + 1,) * 2, np.uint8)
    kernel[::radius, radius] = kernel[radius, ::radius] = 1
    return kernel


def blur(image: np.ndarray, sigma: float, reach: float = 3) -> np.ndarray:
    """A Gaussian blur, cut off at `reach` standard deviations."""
    size = 2 * int(np.ceil(reach * sigma)) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each `factor` × `factor` block; a partial block is padded with its edge."""
    if factor == 1:
        return image
    rows, columns = -image.shape[0] % factor, -image.shape[1] % factor
    if rows or columns:
        image = cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
    size = (image.shape[1] // factor, image.shape[0] // factor)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def enlarge(
    image: np.ndarray, factor: int, shape: tuple[int, ...], smooth: bool = True
) -> np.ndarray:
    """Undo `shrink`, to the original shape."""
    if factor == 1:
        return image
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)[
        : shape[0], : shape[1]
    ]


def twin_images(image: np.ndarray) -> list[np.ndarray]:
    """Its even and its odd rows, at half size: the same scene, with noise of their own."""
    return [image[row::2, ::2][: len(image) // 2] for row in (0, 1)]
