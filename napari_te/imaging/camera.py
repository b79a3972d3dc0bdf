"""Undoing what the camera and the optics did: saturation, dark counts, uneven light."""

from dataclasses import dataclass

import numpy as np

from napari_te.model.errors import InputError

SIGNED_OFFSET = 32768
FULL_SCALES = {
    offset + 2**bits - 1 for bits in (8, 10, 12, 14, 15) for offset in (0, SIGNED_OFFSET)
}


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
