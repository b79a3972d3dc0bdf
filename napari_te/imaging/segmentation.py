"""Finding bright nuclei or cells in one frame, with nothing to tune.

Each object is cut at a share of its own brightness above its own surroundings. So dim cells are
found beside bright ones, and a mask does not grow or shrink with a sensor's response.
"""

import cv2
import numpy as np

from napari_te.imaging.basins import split_at_valleys
from napari_te.imaging.morphology import blur, dilate, enlarge, erode, shrink
from napari_te.imaging.objects import Objects
from napari_te.imaging.packing import packed
from napari_te.imaging.ranks import quantiles

# Lengths are in diameters, and areas in typical objects.
WORKING_DIAMETER = 24
"""In pixels. Larger objects are outlined in a binned image, which shows them as well."""
SMOOTHING, LEAST_SIGMA = 1 / 18, 0.7
"""Enough against noise, and too little to bridge a gap between neighbours. The least in pixels."""
BLUR_REACH = 2
"""In SDs. What lies beyond is a few percent of the weight, and a third of the time."""
SPECKLE, REACH = 0.11, 0.3
"""An object's brightness is the highest within reach, leaving out bright spots of this radius."""
BACKGROUND_REACH = 1.7
CUT_LEVEL = 0.5
"""A blurred edge lies where it has half of its height."""
NOISE_SDS, MEAN_SDS = 4, 5.2
"""Each pixel must pass the first. A blob of noise barely does, so its mean fails the second."""
SAMPLED_PIXELS = 20_000
LARGEST_HOLE = 0.35
"""In square diameters. Larger ones are gaps between objects."""
PLAIN_ELLIPSE, LARGEST_ELLIPSE, BRIGHT_MIDDLE = 0.975, 1.5, 0.9
"""The fullness, area and brightness of a blob that is one object: two leave a waist or a seam."""
DARKEST = 0.1
"""A dark seam lowers the landscape, but never to nothing."""
SMALLEST_AREA, FEWEST_PIXELS = 0.09, 5
DIM, FAINT = 0.35, 0.04
"""Shares of the typical brightness. The faint are haze, and the dim must look the part:"""
DIM_AREA, DIM_FULLNESS = 0.42, 0.87
RIM, DIM_DROP = 0.15, 0.15
"""An object loses this share of its light when this much is shaved off its rim; a halo does not."""


def find_objects(image: np.ndarray, diameter: float) -> Objects:
    """The objects of about this diameter in a float32 frame."""
    factor = int(np.clip(diameter / WORKING_DIAMETER + 0.25, 1, max(min(image.shape) // 128, 1)))
    small, diameter = shrink(image, factor), min(diameter, max(image.shape)) / factor
    sigma = max(min(SMOOTHING * diameter, 6 / factor), diameter / 60, LEAST_SIGMA)
    signal, noise = _above_background(small, sigma, diameter)

    # Speckles and nucleoli must not set the level at which their nucleus is cut.
    even = erode(signal, SPECKLE * diameter)
    cut = dilate(even, (SPECKLE + REACH) * diameter) * CUT_LEVEL
    mask = _fill_holes((signal > cut) & (signal > NOISE_SDS * noise), diameter)

    objects = Objects.of(cv2.connectedComponents(mask.view(np.uint8))[1])
    if not (is_single := _are_single(objects, signal, cut, diameter)).all():
        clumps = objects.only(~is_single)
        brightness = clumps.take(signal) / np.maximum(clumps.take(cut) / CUT_LEVEL, noise)
        objects = objects.only(is_single).joined(_parted(clumps, brightness, diameter))

    objects = objects.only(_plausible(objects, signal, even, noise, diameter))
    if factor == 1:
        return objects
    # Inside an object the margin may be negative, in a hole that was filled.
    margin = signal - np.maximum(cut, NOISE_SDS * noise)
    margin = np.where(mask, np.maximum(margin, noise), margin)
    nearest = np.where(mask, objects.numbered, dilate(objects.numbered, 1))
    inside = enlarge(margin, factor, image.shape) > 0
    return Objects.of(enlarge(nearest, factor, image.shape, smooth=False) * inside)


def _background(smooth: np.ndarray, diameter: float) -> np.ndarray:
    """What is left when everything up to a few objects wide is shaved off."""
    factor = 2 ** max(round(np.log2(diameter / 4)), 0)  # most frames divide by these
    coarse = shrink(smooth, factor)
    radius = BACKGROUND_REACH * diameter / factor
    # Without a margin, the top of a slope at the frame's edge would be shaved off as an object.
    pad = int(radius) + 1
    padded = cv2.copyMakeBorder(coarse, pad, pad, pad, pad, cv2.BORDER_REPLICATE)
    opened = dilate(erode(padded, radius), radius)[pad:-pad, pad:-pad]
    return enlarge(blur(opened, radius / 4), factor, smooth.shape)


def _above_background(image: np.ndarray, sigma: float, diameter: float) -> tuple[np.ndarray, float]:
    """The smoothed frame, with its background at 0; and the noise that is left there."""
    step = max(int(np.sqrt(image.size / SAMPLED_PIXELS)), 1)
    sample = np.s_[::step, ::step]
    signal = blur(image, sigma, BLUR_REACH)
    smooth = signal[sample].copy()
    signal -= _background(signal, diameter)
    levels = signal[sample].copy()
    lowest, dark, highest = quantiles(levels, [0.05, 0.3, 0.999]).tolist()
    # White noise keeps this share of its size when smoothed, relative to what is smoothed away.
    kept = 1 / (2 * np.sqrt(np.pi) * sigma)
    kept /= np.sqrt(1 - 3 * kept**2)
    rough = np.abs(image[sample] - smooth)[levels <= dark]
    # An image without noise still has rounding, and must not turn that into objects.
    least = max(1e-3 * highest, 1e-6 * np.abs(smooth).max(), 1e-30)
    noise = float(max(kept * quantiles(rough, 0.68), least))
    # An opening follows the troughs of the noise, a little below its middle.
    signal -= float(quantiles(levels[levels <= lowest + 5 * noise], 0.5))
    return signal, noise


def _fill_holes(mask: np.ndarray, diameter: float) -> np.ndarray:
    """Fill those well below an object's size."""
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        holes = [outlines[index] for index in np.flatnonzero(tree[0, :, 3] >= 0).tolist()]
        small = [hole for hole in holes if cv2.contourArea(hole) < LARGEST_HOLE * diameter**2]
        cv2.drawContours(mask.view(np.uint8), small, -1, (1,), cv2.FILLED)
    return mask


def _are_single(blobs: Objects, signal: np.ndarray, cut: np.ndarray, diameter: float) -> np.ndarray:
    """Which blobs are spared the search for valleys."""
    middles = tuple(np.rint(blobs.centres).astype(int).T)
    is_small = blobs.areas < LARGEST_ELLIPSE * _disc(diameter)
    has_no_seam = signal[middles] > BRIGHT_MIDDLE * cut[middles] / CUT_LEVEL
    return is_small & has_no_seam & (blobs.fullness > PLAIN_ELLIPSE)


def _parted(clumps: Objects, brightness: np.ndarray, diameter: float) -> Objects:
    """Touching objects part where the mask narrows, the more readily if it is darker there."""
    sigma = max(SMOOTHING * diameter, LEAST_SIGMA)
    sheet = packed(clumps, gap=int(np.ceil(BLUR_REACH * sigma)))
    mask = sheet.paint(np.ones(len(sheet), np.uint8))
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    root = np.sqrt(brightness.clip(DARKEST, 1))
    weights = root * np.sqrt(root)  # the power of 3/4, in a sixth of the time
    depth.ravel()[sheet.pixels] = np.minimum(sheet.take(depth), 2 * diameter) * weights
    height = blur(depth, sigma, BLUR_REACH) * mask
    labels = split_at_valleys(height, sheet.pixels, _disc(diameter))
    return Objects.from_pixels(clumps.shape, clumps.pixels, labels)


def _disc(diameter: float) -> float:
    return np.pi * diameter**2 / 4


def _plausible(
    objects: Objects, signal: np.ndarray, even: np.ndarray, noise: float, diameter: float
) -> np.ndarray:
    """Which objects are neither specks, nor haze, nor the halo of a brighter one."""
    level = objects.mean(objects.take(signal))
    size = objects.areas / _disc(diameter)
    keep = (size >= SMALLEST_AREA) & (objects.areas >= FEWEST_PIXELS) & (level > MEAN_SDS * noise)
    if not keep.any():
        return keep
    # The bright have a little more say, so that a crowd of specks does not become typical.
    typical = np.quantile(level[keep], 0.6, weights=level[keep] ** 0.3, method="inverted_cdf")
    brightness = level / typical
    keep &= brightness > FAINT
    dim = keep & (brightness < DIM)
    if dim.any():
        # A dim object must also look the part: full-sized, compact, and falling off at its rim.
        suspects = objects.only(dim)
        shaved = erode(even, round(max(RIM * diameter, 1)) - round(SPECKLE * diameter))
        drop = 1 - suspects.mean(suspects.take(shaved)) / level[dim]
        keep[dim] = (size[dim] > DIM_AREA) & (suspects.fullness > DIM_FULLNESS) & (drop > DIM_DROP)
    return keep
