"""Planes that cannot be trusted: missed, flashed, out of focus, or a copy of the one before.

Each is told from its neighbours in time, and by what no response of cells would do.
"""

import zlib
from collections.abc import Callable

import numpy as np

from napari_te.imaging.morphology import shrink
from napari_te.imaging.ranks import quantiles
from napari_te.model.timegrid import runs

MISSED, FLASH, BLURRED, REPEATED = "missed exposure", "flash", "out of focus", "repeated plane"
LOOK = np.dtype(
    [
        ("level", float),  # of the darkest places; NaN for a plane that was not taken
        ("contrast", float),
        ("sharpness", float),  # the power of fine detail, relative to coarse
        ("sharpness_error", float),
        ("checksum", np.uint32),  # 0 without noise, since such planes may truly be equal
    ]
)
BANDS = 28
AROUND = 3
"""Frames on each side that say what is usual. A fault that lasts longer passes for a change."""
UNUSUAL = 10
"""A fault is this many times the typical difference from the neighbours."""
DARK = 0.1
"""Contrast that falls to this share from one frame to the next is a closed shutter."""
BLURRY = 0.35
"""Of the usual sharpness."""
LEAST_SHARPNESS = 4.0**-4
"""That of an image without any fine detail, whose curvature grows with the square of the lag."""
JUMP = 0.15
"""Of the contrast: the least change that is a flash. A background that is subtracted may wander by
the whole contrast, as the offset of some cameras does."""
FEWEST_CELLS, ALIKE = 8, 0.12
"""A lamp changes all cells alike, to within this share of the change. Responses differ more."""


def look_at(
    plane: np.ndarray | None, diameter: float, margin: np.ndarray | None = None
) -> np.ndarray:
    """The `LOOK` of a plane, from pairs of narrow bands. Their products leave the noise out."""
    look = np.zeros((), LOOK)
    if plane is None:
        look["level"] = np.nan
        return look
    width = int(np.clip(round(diameter / 8), 2, max(min(plane.shape) // 32, 1)))
    step = max(len(plane) // BANDS, 2 * width)
    at = np.arange(0, len(plane) - 2 * width + 1, step)[:, None] + np.arange(2 * width)
    lines = plane[at.ravel()].astype(np.float32)
    first, second = lines[:: 2 * width], lines[1 :: 2 * width]
    noisy = 2 * np.count_nonzero(first != second) > np.count_nonzero(first)
    look["checksum"] = zlib.crc32(first.tobytes()) if noisy else 0
    if margin is not None:
        lines[margin[at.ravel()]] = np.nan
    bands = shrink(lines, width)
    bands = np.stack([bands[0::2], bands[1::2]])
    if not len(known := (middle := (bands[0] + bands[1]) / 2)[np.isfinite(middle)]):
        return look
    look["level"] = np.partition(known, len(known) // 20)[len(known) // 20]
    variance, error = _shared(bands - known.mean())
    shows_something = variance > 4 * error
    look["contrast"] = np.sqrt(max(variance, 4 * error))  # or an empty channel's would flicker
    (fine, error), (coarse, _) = (_shared(_curvature(bands, lag)) for lag in (1, 4))
    if coarse and shows_something:
        look["sharpness"], look["sharpness_error"] = fine / coarse, error / coarse
    return look


def find_faults(
    looks: np.ndarray,
    cell_levels: Callable[[int], np.ndarray] | None = None,
    keeps_background: bool = False,
) -> np.ndarray:
    """What is wrong with each plane of one channel, or "".

    `cell_levels` gives a frame's raw mean of each cell of the movie, NaN for the absent.
    """
    faults = np.full(len(looks), "", object)
    left = np.flatnonzero(np.isfinite(looks["level"]))
    faults[left[_shuttered(looks["contrast"][left])]] = MISSED
    checksums = looks["checksum"][left]
    if len(np.unique(checksums)) > 1:  # or it is a still, such as one image of the nuclei
        faults[left[1:][(np.diff(checksums) == 0) & (checksums[1:] > 0)]] = REPEATED
    left = left[faults[left] == ""]
    if len(left) <= AROUND:
        return faults

    own = looks[left]
    rise, level, unusual_level = _against_neighbours(own["level"])
    gain, contrast, unusual_contrast = _against_neighbours(own["contrast"])
    unusual_level |= own["level"] == 0  # where it was cut away, it cannot show a flash
    scaled = unusual_contrast & (rise * gain >= 0) & (np.abs(gain) > JUMP * contrast)
    offset = np.abs(rise) > contrast
    if keeps_background:
        offset |= np.abs(rise) > JUMP * (np.abs(level) + contrast)
    for at in np.flatnonzero(unusual_level & (scaled | offset)):
        nearby = left[max(at - AROUND, 0) : at + AROUND + 1]
        # Cells that light up add little to the darkest places.
        if abs(rise[at]) > abs(gain[at]) or (
            cell_levels and _changed_alike(cell_levels, left[at], nearby)
        ):
            faults[left[at]] = FLASH if rise[at] + gain[at] > 0 else MISSED
    sharpness = np.maximum(own["sharpness"], LEAST_SHARPNESS)
    loss, usual, unusual = _against_neighbours(np.log(sharpness))
    beyond_noise = np.exp(usual) - sharpness > UNUSUAL / 2 * own["sharpness_error"]
    shows_cells = own["contrast"] > DARK * quantiles(own["contrast"], 0.9)
    faults[left[unusual & beyond_noise & shows_cells & (loss < np.log(BLURRY))]] = BLURRED
    return faults


def _curvature(rows: np.ndarray, lag: int) -> np.ndarray:
    steps = rows[..., lag:] - rows[..., :-lag]
    return steps[..., lag:] - steps[..., :-lag]


def _shared(pairs: np.ndarray) -> tuple[float, float]:
    """The mean product and its standard error."""
    products = (pairs[0] * pairs[1]).ravel()
    products = products if np.isfinite(products.sum()) else products[np.isfinite(products)]
    count = max(len(products), 1)
    return max(float(products.sum()), 0) / count, float(
        np.linalg.norm(products.astype(float))
    ) / count


def _against_neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The difference from what is usual nearby, that usual value, and where it stands out."""
    last = len(values) - 1
    nearby = np.abs(np.arange(len(values))[:, None] + np.arange(-AROUND, AROUND + 1))
    usual = np.sort(values[last - np.abs(last - nearby)])[:, AROUND]  # mirrored at both ends
    typical = quantiles(np.abs(np.diff(values)), 0.3)
    return values - usual, usual, np.abs(values - usual) > UNUSUAL * typical


def _shuttered(contrast: np.ndarray) -> np.ndarray:
    """Runs of dark planes that begin and end at once. A sensor may start dark, but fades slowly."""
    dark = contrast < DARK * quantiles(contrast, 0.9) if len(contrast) else np.zeros(0, bool)
    for run in runs(dark):
        sides = contrast[[at for at in (run.start - 1, run.stop) if 0 <= at < len(contrast)]]
        abrupt = contrast[run].max() < DARK * sides.min()
        dark[run] = abrupt and (run.start > 0 or run.stop <= AROUND)
    return dark


def _changed_alike(
    cell_levels: Callable[[int], np.ndarray], frame: int, nearby: np.ndarray
) -> bool:
    """Is each cell's level one straight function of its usual one?"""
    levels = np.array([cell_levels(own) for own in (frame, *nearby[nearby != frame])])
    now, *others = levels[:, np.isfinite(levels).all(axis=0)]
    if len(now) < FEWEST_CELLS:
        return False
    usual = np.median(others, axis=0)
    design = np.stack([usual, np.ones_like(usual)], axis=1)
    slope, _ = fit = np.linalg.lstsq(design, now)[0]
    expected = slope * np.median(np.abs(np.diff(others, axis=0)))
    return np.median(np.abs(now - design @ fit)) < expected + ALIKE * np.median(np.abs(now - usual))
