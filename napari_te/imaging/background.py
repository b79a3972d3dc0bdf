"""The background of a frame: a smooth surface through the places where no cell is."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from napari_te.imaging.morphology import dilate, shrink

DEGREES = (4, 2, 1, 0)
MAX_BLOCKS = 3000
MIN_SHARE_FOR_SURFACE = 0.1
MIN_SHARE_EMPTY = 0.004
MAX_LEVERAGE = 0.5
"""The surface may be this uncertain where the cells are, in variances of one block."""


@dataclass(frozen=True)
class OpenSpace:
    """Small blocks of a frame, and which of them lie away from every cell."""

    block: int
    free: np.ndarray
    occupied: np.ndarray

    @classmethod
    def around(cls, cells: np.ndarray, diameter: float, clearance: float) -> "OpenSpace":
        """`cells` is a mask; `clearance` is the distance to keep from it, in pixels."""
        block = int(np.clip(diameter / 4, 2, 8))
        occupied = shrink(cells.view(np.uint8) * np.uint8(255), block) > 0
        return cls(block, ~dilate(occupied, max(clearance / block, 1)), occupied)

    def corners(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The y and the x of the first pixel of the blocks at these flat positions."""
        rows, columns = np.divmod(blocks, self.free.shape[1])
        return self.block * rows, self.block * columns

    def block_means(self, image: np.ndarray) -> np.ndarray:
        """NaN for the blank margins that registration leaves."""
        means = shrink(image, self.block).copy()
        for lines in (means, means.T):
            blank = np.count_nonzero(lines, axis=1) == 0
            if blank.any():
                lines[dilate(blank[:, None], 1)[:, 0]] = np.nan
        return means


def choose_degree(image: np.ndarray, space: OpenSpace, has_cytoplasm: bool) -> int | None:
    """The richest surface that the empty places can carry, or None where there are none.

    In a confluent field the darkest places are cells, and subtracting them would eat the signal.
    """
    means = space.block_means(image)
    rims = np.flatnonzero(dilate(space.occupied, 1) & ~space.occupied & np.isfinite(means))
    for degree in DEGREES:
        if (fit := _fit(image, means, space, degree)) is None:
            continue
        coefficients, design, share, spread = fit
        above = means.ravel()[rims] - _design(rims, means.shape, degree) @ coefficients
        level_rims = np.sum(above < 2.5 * spread) * has_cytoplasm
        if level_rims > 0.8 * len(rims):
            continue  # the plateau reaches up to the nuclei, so it is their cytoplasm
        if degree == 0:  # or it is the cytoplasm of the dimmest few
            return 0 if share >= max(MIN_SHARE_EMPTY, 3 * level_rims / means.size) else None
        at_cells = _design(np.flatnonzero(space.occupied)[::7], means.shape, degree)
        leverage = (at_cells @ np.linalg.pinv(design.T @ design) * at_cells).sum(axis=1)
        if share >= MIN_SHARE_FOR_SURFACE and leverage.max(initial=0) <= MAX_LEVERAGE:
            return degree
    return None


def is_subtracted(raw: np.ndarray, space: OpenSpace) -> bool:
    """Was a background taken off before, and what fell below 0 cut away?

    Then many empty pixels are exactly 0, and the others too large to be single photons.
    """
    blocks = np.flatnonzero(space.free & np.isfinite(space.block_means(raw.astype(np.float32))))
    y, x = space.corners(blocks)
    values = raw[y, x]
    if not len(values) or values.min() != 0 or np.mean(values == 0) < 0.03:
        return False
    return not values.any() or bool(
        np.mean((values > 0) & (values <= 2)) < 0.5 * np.mean(values == 0)
    )


def fit_background(image: np.ndarray, space: OpenSpace, degree: int) -> np.ndarray:
    """The background at each pixel; NaN if this frame has no empty place."""
    means = space.block_means(image)
    fit = _fit(image, means, space, degree)
    if fit is None or degree == 0:
        return np.full((1, 1), np.nan if fit is None else fit[0][0], np.float32)
    grid = np.zeros((degree + 1, degree + 1), np.float32)
    grid[_terms(degree)] = fit[0]
    rows, columns = (
        legvander((np.arange(size) + 0.5) / (blocks * space.block) * 2 - 1, degree).astype("f4")
        for size, blocks in zip(image.shape, means.shape, strict=True)
    )
    return rows @ grid @ columns.T


def background_noise(image: np.ndarray, space: OpenSpace) -> float:
    """The noise SD of one pixel, in the darker places outside the masks."""
    blocks = np.flatnonzero(~space.occupied)
    blocks = blocks[:: len(blocks) // MAX_BLOCKS + 1]
    y, x = space.corners(blocks)
    # Judged by another pixel than those whose difference is taken, which would shrink it.
    below = image[np.minimum(y + 1, len(image) - 1), x]
    return _pixel_noise(
        image, space, blocks[np.argsort(below, kind="stable")[: len(blocks) // 3 + 1]]
    )


def _pixel_noise(image: np.ndarray, space: OpenSpace, blocks: np.ndarray) -> float:
    """The noise SD of one pixel in these blocks, from differences between neighbours."""
    y, x = space.corners(blocks)
    steps = np.abs(image[y, x] - image[y, np.where(x > 0, x - 1, 1)])
    steps = np.sort(steps[np.isfinite(steps)])
    return float(1.07 * steps[: int(0.95 * len(steps)) + 1].mean()) if len(steps) else 0.0


def _fit(
    image: np.ndarray, means: np.ndarray, space: OpenSpace, degree: int
) -> tuple[np.ndarray, np.ndarray, float, float] | None:
    """Sink a surface onto the darkest plateau of the free blocks.

    Returns its coefficients, the plateau's design matrix, its share of the frame and its noise.
    """
    free = np.flatnonzero(space.free & np.isfinite(means))
    blocks = free[:: len(free) // MAX_BLOCKS + 1]
    design, values = _design(blocks, means.shape, degree), means.ravel()[blocks].astype(float)
    if len(blocks) < 5 * design.shape[1]:
        return None
    kept, spread = np.ones(len(blocks), bool), 0.0
    dark = values <= np.quantile(values, 0.3)
    noise = (
        _pixel_noise(image, space, blocks[dark]) / space.block + 1e-4 * abs(values.min()) + 1e-12
    )
    for _ in range(15):
        part = design[kept]
        coefficients = np.linalg.lstsq(part.T @ part, part.T @ values[kept], rcond=1e-10)[0]
        residuals = values - design @ coefficients
        # Cells only add light, so the lower side tells how rough the background itself is.
        below = np.sqrt(2 * np.mean(np.minimum(residuals[kept], 0) ** 2))
        spread = max(noise, 0.5 * below) if below > 1.5 * noise else max(noise, below)
        plateau = residuals < (2.5 if below <= 1.5 * noise else 1.0) * spread
        changed, kept = (plateau != kept).sum(), plateau
        if changed <= 0.002 * len(kept):
            break
    return coefficients, design[kept], kept.mean() * len(free) / means.size, spread


def _terms(degree: int) -> tuple[np.ndarray, ...]:
    return np.nonzero(np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree)


def _design(blocks: np.ndarray, shape: tuple[int, ...], degree: int) -> np.ndarray:
    y, x = np.divmod(blocks, shape[1])
    rows, columns = (legvander((np.arange(size) + 0.5) / size * 2 - 1, degree) for size in shape)
    across, along = _terms(degree)
    return rows[:, across][y] * columns[:, along][x]
