"""Undoing what the camera and the optics did: saturation, dark counts, uneven light, shifts."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_te.imaging.morphology import blur
from napari_te.imaging.segmentation import as_grey
from napari_te.model.errors import InputError

SIGNED_OFFSET = 32768
FULL_SCALES = {
    offset + 2**bits - 1 for bits in (8, 10, 12, 14, 15) for offset in (0, SIGNED_OFFSET)
}
ALIGNMENT_CROP = 512
MIN_LIKENESS = 0.5


@dataclass(frozen=True)
class Camera:
    """The corrections of one channel."""

    dark: np.ndarray | float = 0.0
    flat: np.ndarray | None = None
    saturation: float | None = None

    def correct(self, raw: np.ndarray, peak: np.ndarray | None = None) -> np.ndarray:
        """(raw - dark) / flat as float32, with NaN for saturated pixels. Nothing is clipped.

        Where `raw` is the mean of a stack, its `peak` tells which pixels are saturated.
        """
        image, peak = raw.astype(np.float32), raw if peak is None else peak
        if raw.dtype.kind == "f":
            image[np.isinf(image)] = np.nan
        top = float(np.fmax.reduce(peak, axis=None))
        if self.saturation is not None and top >= self.saturation:
            image[peak >= self.saturation] = np.nan
        elif self.saturation is None and top in FULL_SCALES:
            at_top = peak == top
            if np.count_nonzero(at_top) > 1:  # one pixel may be there by chance
                image[at_top] = np.nan
        if np.any(self.dark):
            image -= self.dark
        if self.flat is not None:
            image /= self.flat
        return image


def stored_offset(raw: np.ndarray) -> float:
    """32768 for signed counts that were shifted to fit an unsigned file, else 0."""
    shifted = 0 <= float(raw.min()) - SIGNED_OFFSET < 4096 and float(raw.max()) < 2**16
    return float(SIGNED_OFFSET * shifted)


def relative_light(flat: np.ndarray, dark: np.ndarray | float) -> np.ndarray:
    """A flat-field image scaled to a mean of 1; NaN where it saw next to no light."""
    light = flat.astype(np.float32) - dark
    if not (mean := np.nanmean(light)) > 0:
        raise InputError("The flat-field image is no brighter than the dark one: are they swapped?")
    return np.where(light > 0.02 * mean, light / mean, np.nan).astype(np.float32)


def find_shift(reference: np.ndarray, image: np.ndarray) -> np.ndarray | None:
    """How far (y, x) `image` lies from `reference`; None unless both show the same things."""
    middle = tuple(
        slice(max((size - ALIGNMENT_CROP) // 2, 0), (size + ALIGNMENT_CROP) // 2)
        for size in image.shape
    )
    first, second = (blur(as_grey(frame[middle]), 1.5) for frame in (reference, image))
    first, second = first - blur(first, 4), second - blur(second, 4)
    reach = min(min(first.shape) // 6, 32)
    if reach < 3 or not (first.any() and second.any()):
        return None
    likeness = cv2.matchTemplate(second, first[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED)
    y, x = np.unravel_index(likeness.argmax(), likeness.shape)
    if likeness[y, x] < MIN_LIKENESS or not (0 < y < 2 * reach and 0 < x < 2 * reach):
        return None
    lines = np.array([likeness[y - 1 : y + 2, x], likeness[y, x - 1 : x + 2]])
    curvature = np.minimum(lines @ [1, -2, 1], -1e-9)
    return np.array([y, x]) - reach + (lines @ [1, 0, -1]) / (2 * curvature)


def move_back(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Undo a (y, x) shift by linear interpolation, which keeps sums."""
    matrix = np.array([[1, 0, -shift[1]], [0, 1, -shift[0]]], float)
    return cv2.warpAffine(image, matrix, image.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
