"""Finding bright nuclei or cells in one frame, with nothing to tune.

Each object is cut at a share of its own brightness above its own surroundings. So dim cells are
found beside bright ones, and a mask does not grow or shrink with a sensor's response.
"""

import cv2
import numpy as np

from napari_te.imaging.basins import split_at_valleys
from napari_te.imaging.morphology import Objects, blur, dilate, enlarge, erode, shrink
from napari_te.model.errors import InputError

# Lengths are in diameters, and areas in typical objects.
WORKING_DIAMETER = 24  # pixels; larger objects are outlined in a binned image
SMOOTHING = 1 / 18
SPECKLE = 0.11
REACH = 0.3
BACKGROUND_REACH = 1.7
CUT_LEVEL = 0.5
NOISE_SDS = 4
SMALLEST_AREA = 0.09
SMALLEST_DIM_AREA = 0.42
DIM, FAINT = 0.35, 0.04  # shares of the typical brightness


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


def estimate_diameter(image: np.ndarray, guess: float | None = None) -> float:
    """The typical width of the objects in a float32 frame."""
    diameter = guess or _strongest_scale(image)
    for _ in range(4):
        # Small objects are plentiful: a part of the frame tells their size.
        half = int(20 * diameter)
        y, x = (max(size // 2 - half, 0) for size in image.shape)
        found = find_objects(image[y : y + 2 * half, x : x + 2 * half].copy(), diameter)
        if len(found) < 30 and found.shape != image.shape:
            found = find_objects(image, diameter)
        previous, diameter = diameter, max(found.diameter or diameter, 4.0)
        if abs(np.log(diameter / previous)) < 0.1:
            break
    return diameter


def find_objects(image: np.ndarray, diameter: float) -> Objects:
    """The objects of about this diameter in a float32 frame."""
    factor = int(np.clip(diameter / WORKING_DIAMETER + 0.25, 1, max(min(image.shape) // 128, 1)))
    small, diameter = shrink(image, factor), min(diameter, max(image.shape)) / factor
    sigma = max(min(SMOOTHING * diameter, 6 / factor), diameter / 60, 0.7)
    smooth = blur(small, sigma)
    signal = smooth - _background(smooth, diameter)
    noise = _noise(small, smooth, signal, sigma)

    # Speckles and nucleoli must not set the level at which their nucleus is cut.
    body = dilate(erode(signal, SPECKLE * diameter), (SPECKLE + REACH) * diameter)
    cut = np.maximum(CUT_LEVEL * body, NOISE_SDS * noise)
    mask = _fill_holes(signal > cut, diameter)

    # Touching objects part where the mask narrows, the more readily if it is darker there.
    pixels = np.flatnonzero(mask)
    depth = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
    brightness = np.clip(signal.ravel()[pixels] / np.maximum(body.ravel()[pixels], noise), 0.1, 1)
    depth.ravel()[pixels] = np.minimum(depth.ravel()[pixels], 2 * diameter) * brightness**0.75
    height = blur(depth, max(SMOOTHING * diameter, 0.7))
    height *= mask
    area = np.pi * diameter**2 / 4
    labels = split_at_valleys(height, pixels, area)
    objects = Objects.from_pixels(small.shape, pixels, labels)

    objects = objects.only(_plausible(objects, signal, noise, diameter))
    if factor == 1:
        return objects
    # Inside an object the margin may be negative, in a hole that was filled.
    margin = np.where(mask, np.maximum(signal - cut, noise), signal - cut)
    nearest = np.where(mask, objects.numbered, dilate(objects.numbered, 1))
    inside = enlarge(margin, factor, image.shape) > 0
    return Objects.of(enlarge(nearest, factor, image.shape, smooth=False) * inside)


def _background(smooth: np.ndarray, diameter: float) -> np.ndarray:
    """What is left when everything up to a few objects wide is shaved off."""
    factor = max(int(diameter / 4), 1)
    coarse = shrink(smooth, factor)
    radius = BACKGROUND_REACH * diameter / factor
    # Without a margin, the top of a slope at the frame's edge would be shaved off as an object.
    pad = int(radius) + 1
    padded = cv2.copyMakeBorder(coarse, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    opened = dilate(erode(padded, radius), radius)[pad:-pad, pad:-pad]
    return enlarge(blur(opened, radius / 4), factor, smooth.shape)


def _noise(image: np.ndarray, smooth: np.ndarray, signal: np.ndarray, sigma: float) -> float:
    """The noise of the smoothed background. `signal` is shifted to be 0 there."""
    step = max(int(np.sqrt(image.size / 20_000)), 1)
    levels, rough = signal[::step, ::step], image[::step, ::step] - smooth[::step, ::step]
    # White noise keeps this share of its size when smoothed, relative to what is smoothed away.
    kept = 1 / (2 * np.sqrt(np.pi) * sigma)
    kept /= np.sqrt(1 - 3 * kept**2)
    dark = levels <= np.quantile(levels, 0.3)
    noise = kept * np.quantile(np.abs(rough[dark]), 0.68)
    noise = max(
        noise, 1e-3 * np.quantile(levels, 0.999), 1e-6 * np.abs(smooth[::step, ::step]).max(), 1e-30
    )
    # An opening follows the troughs of the noise, a little below its middle.
    signal -= np.median(levels[levels <= np.quantile(levels, 0.05) + 5 * noise])
    return float(noise)


def _fill_holes(mask: np.ndarray, diameter: float) -> np.ndarray:
    """Fill holes well below an object's size; larger ones are gaps between objects."""
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        holes = [outlines[index] for index in np.flatnonzero(tree[0, :, 3] >= 0).tolist()]
        small = [hole for hole in holes if cv2.contourArea(hole) < 0.35 * diameter**2]
        cv2.drawContours(mask.view(np.uint8), small, -1, (1,), cv2.FILLED)
    return mask


def _plausible(objects: Objects, signal: np.ndarray, noise: float, diameter: float) -> np.ndarray:
    """Which objects are neither specks, nor haze, nor the halo of a brighter one."""
    level = objects.sum(signal.ravel()[objects.pixels]) / objects.areas
    size = objects.areas / (np.pi * diameter**2 / 4)
    keep = (size >= SMALLEST_AREA) & (objects.areas >= 5) & (level > 1.3 * NOISE_SDS * noise)
    if not keep.any():
        return keep
    brightness = level / np.quantile(
        level[keep], 0.6, weights=level[keep] ** 0.3, method="inverted_cdf"
    )
    keep &= brightness > FAINT
    dim = keep & (brightness < DIM)
    if dim.any():
        # A dim object must also look the part: full-sized, compact, and falling off at its rim.
        suspects = objects.only(dim)
        nearby = erode(signal, max(0.15 * diameter, 1)).ravel()[suspects.pixels]
        drop = 1 - suspects.sum(nearby) / suspects.areas / level[dim]
        keep[dim] = (size[dim] > SMALLEST_DIM_AREA) & (suspects.fullness > 0.87) & (drop > 0.15)
    return keep


def _strongest_scale(image: np.ndarray) -> float:
    """The diameter at which bright blobs stand out most, in a pyramid of band-pass filters."""
    start = max(round(np.sqrt(image.size) / 1500), 1)
    level = without_uneven_light(blur(shrink(image, start), 1.0))
    low, high = np.quantile(level[::3, ::3], [0.05, 0.995])
    # The root lets dim objects count beside bright ones.
    level = np.sqrt(np.maximum(level - low, 0) + 0.05 * (high - low))
    best, strongest, factor = 10.0, 0.0, start
    while min(level.shape) >= 8:
        for sigma in (1.5, 2.1):
            blobs = blur(level, sigma) - blur(level, 1.6 * sigma)
            bright = np.maximum(blobs[::2, ::2], 0)
            strength = np.mean(bright * bright * bright)
            if strength > strongest:
                best, strongest = 3.4 * sigma * factor, strength
        level, factor = shrink(level, 2), 2 * factor
    return best


def without_uneven_light(image: np.ndarray) -> np.ndarray:
    """A slope or a vignette would pass for one huge cell. Unlike a cell, a paraboloid fits it."""
    factor = max(min(image.shape) // 48, 1)
    floor = dilate(erode(shrink(image, factor), 3), 3)
    y, x = np.indices(floor.shape).reshape(2, -1) / max(floor.shape)
    design = np.stack([np.ones_like(y), y, x, y * y, y * x, x * x], axis=1)
    light = (design @ np.linalg.lstsq(design, floor.ravel())[0]).reshape(floor.shape)
    if np.var(floor - light) >= 0.15 * np.var(floor):
        return image
    return image - enlarge(light.astype(np.float32), factor, image.shape)
