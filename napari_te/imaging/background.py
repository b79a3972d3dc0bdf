"""The background of a frame: a smooth surface through its darkest plateau.

Labels only rule places out. A cell that has none is told by its light, as lying above the plateau.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.polynomial.legendre import legvander

from napari_te.imaging.morphology import dilate, shrink

Degrees = tuple[int, ...]
"""Of surfaces that are fitted in turn. A supple one alone would climb into a large cell."""
SURFACES: tuple[Degrees, ...] = ((1,), (1, 2), (2,), (1, 2, 4), (2, 4))
LEVEL: Degrees = (0,)
NEARLY_AS_GOOD = 0.9
ROUNDS = 15
PULL = 0.08
"""How much a block above the surface counts at first, against one below it."""
MOST_SHADOWS = 0.15
MAX_BLOCKS = 3000
MIN_SHARE_FOR_SURFACE = 0.1
MIN_SHARE_EMPTY = 0.004
MAX_LEVERAGE = 0.5
"""The surface may be this uncertain where the cells are, in variances of one block."""


@dataclass(frozen=True)
class OpenSpace:
    """Small blocks of a frame, and which of them lie away from every cell."""

    block: int
    occupied: np.ndarray
    clearance: float
    """In blocks."""

    @classmethod
    def around(cls, cells: np.ndarray, diameter: float, clearance: float) -> "OpenSpace":
        """`cells` is a mask; `clearance` is the distance to keep from it, in pixels."""
        block = int(np.clip(diameter / 4, 2, 8))
        reaching = cv2.dilate(cells.view(np.uint8), np.ones((block, block), np.uint8), None, (0, 0))
        return cls(block, reaching[::block, ::block] > 0, max(clearance / block, 1))

    @cached_property
    def free(self) -> np.ndarray:
        """A mask of the blocks."""
        return ~dilate(self.occupied, self.clearance)

    def is_free(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Which of these pixels lie away from every cell."""
        return self.free[y // self.block, x // self.block]

    def corners(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The y and the x of the first pixel of the blocks at these flat positions."""
        rows, columns = np.divmod(blocks, self.occupied.shape[1])
        return self.block * rows, self.block * columns


@dataclass(frozen=True)
class Plateau:
    """A fitted surface, and the blocks that it rests on."""

    coefficients: np.ndarray
    blocks: np.ndarray
    design: np.ndarray
    share: float
    """Of the frame."""
    spread: float
    """The SD of a block around the surface."""


def choose_surface(image: np.ndarray, space: OpenSpace, has_cytoplasm: bool) -> Degrees | None:
    """The richest surface that the empty places carry well, or None where there are none.

    In a confluent field the darkest places are cells, and subtracting them would eat the signal.
    """
    means = shrink(image, space.block)
    rims = np.flatnonzero(dilate(space.occupied, 1) & ~space.occupied & np.isfinite(means))
    cells = np.flatnonzero(space.occupied)[::7]
    closeness, hole = {}, 0.0
    for degrees in (*SURFACES, LEVEL):
        if (fit := _fit(image, means, space, degrees)) is None:
            continue
        above = means.ravel()[rims] - _design(rims, means.shape, degrees[-1]) @ fit.coefficients
        level_rims = np.sum(above < 2.5 * fit.spread) * has_cytoplasm
        if level_rims > 0.8 * len(rims):
            continue  # the plateau reaches up to the nuclei, so it is their cytoplasm
        if degrees == LEVEL:  # or it is the cytoplasm of the dimmest few
            holds = fit.share >= max(MIN_SHARE_EMPTY, 3 * level_rims / means.size)
        else:
            at_cells = _design(cells, means.shape, degrees[-1])
            leverage = (at_cells @ np.linalg.pinv(fit.design.T @ fit.design) * at_cells).sum(axis=1)
            holds = fit.share >= MIN_SHARE_FOR_SURFACE and leverage.max(initial=0) <= MAX_LEVERAGE
        if holds:
            closeness[degrees] = fit.share / fit.spread
            hole = max(hole, _widest_hole(fit.blocks, means) if degrees[-1] > 1 else 0)
    # Across a wide hole, a supple surface makes a dome of the glow around the cell.
    closeness = {own: value / (1 + (own[-1] * hole) ** 2) for own, value in closeness.items()}
    good = [own for own in closeness if closeness[own] >= NEARLY_AS_GOOD * max(closeness.values())]
    return max(good, key=lambda own: (own[-1], closeness[own]), default=None)


def _widest_hole(blocks: np.ndarray, means: np.ndarray) -> float:
    """How far one can get from these blocks, as a share of the frame's width."""
    elsewhere = np.isfinite(means).astype(np.uint8)  # a margin hides no cell
    elsewhere.ravel()[blocks] = 0
    return float(cv2.distanceTransform(elsewhere, cv2.DIST_L2, 3).max()) / max(means.shape)


def is_subtracted(counts: np.ndarray, space: OpenSpace) -> bool:
    """Was a background taken off before, and what fell below 0 cut away? Margins are NaN.

    Then many empty pixels are exactly 0, and the others too large to be single photons.
    """
    values = counts[space.corners(np.flatnonzero(space.free))]
    values = values[np.isfinite(values)]
    if not len(values) or values.min() != 0 or np.mean(values == 0) < 0.03:
        return False
    return not values.any() or bool(
        np.mean((values > 0) & (values <= 2)) < 0.5 * np.mean(values == 0)
    )


def fit_background(image: np.ndarray, space: OpenSpace, degrees: Degrees) -> np.ndarray:
    """The background at each pixel; NaN if this frame has no empty place."""
    means, degree = shrink(image, space.block), degrees[-1]
    fit = _fit(image, means, space, degrees)
    if fit is None or degree == 0:
        return np.full((1, 1), np.nan if fit is None else fit.coefficients[0], np.float32)
    grid = np.zeros((degree + 1, degree + 1), np.float32)
    grid[_terms(degree)] = fit.coefficients
    rows, columns = (
        legvander((np.arange(size) + 0.5) / (blocks * space.block) * 2 - 1, degree).astype("f4")
        for size, blocks in zip(image.shape, means.shape, strict=True)
    )
    return rows @ grid @ columns.T


def fitted_places(image: np.ndarray, space: OpenSpace, degrees: Degrees) -> np.ndarray:
    """A mask of the pixels on which `fit_background` rests."""
    blocks, places = np.zeros(space.free.shape, bool), np.zeros(image.shape, bool)
    if (fit := _fit(image, shrink(image, space.block), space, degrees)) is not None:
        blocks.ravel()[fit.blocks] = True
    pixels = blocks.repeat(space.block, 0).repeat(space.block, 1)[: len(image), : image.shape[1]]
    places[: len(pixels), : pixels.shape[1]] = pixels
    return places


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
    image: np.ndarray, means: np.ndarray, space: OpenSpace, degrees: Degrees
) -> Plateau | None:
    """Push a surface up against the free blocks, then settle it on those that it touches."""
    free = np.flatnonzero(space.free & np.isfinite(means))
    blocks = free[:: len(free) // MAX_BLOCKS + 1]
    design, values = _design(blocks, means.shape, degrees[-1]), means.ravel()[blocks].astype(float)
    if len(blocks) < 5 * design.shape[1]:
        return None
    dark = values <= np.quantile(values, 0.3)
    noise = (
        _pixel_noise(image, space, blocks[dark]) / space.block + 1e-4 * abs(values.min()) + 1e-12
    )
    orders = np.add(*_terms(degrees[-1]))
    kept = _lowest(design[:, orders <= degrees[0]], values, noise)
    for degree in degrees:
        coefficients, kept, spread = _settle(design[:, orders <= degree], values, kept, noise)
    return Plateau(
        coefficients, blocks[kept], design[kept], kept.mean() * len(free) / means.size, spread
    )


def _lowest(design: np.ndarray, values: np.ndarray, noise: float) -> np.ndarray:
    """The values that a surface rests against, when it is pushed up to them from below."""
    weights = np.ones(len(values))
    for _ in range(ROUNDS // 2):
        residuals = values - design @ _solve(design, values, weights)
        weights = np.where(residuals > 0, PULL, 1) / (np.abs(residuals) + noise)
    kept = residuals < max(2.5 * noise, np.quantile(residuals, PULL))
    return _without_shadows(residuals, kept, noise)


def _settle(
    design: np.ndarray, values: np.ndarray, kept: np.ndarray, noise: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Refit until the values that lie within noise of the surface stay the same."""
    for _ in range(ROUNDS):
        coefficients = _solve(design, values, kept)
        residuals = values - design @ coefficients
        # Cells only add light, so the lower side tells how rough the background itself is.
        below = np.sqrt(2 * np.mean(np.minimum(residuals[kept], 0) ** 2))
        # Where that is far more than noise, the surface is still among cells and must sink.
        spread = max(noise, 0.5 * below)
        plateau = residuals < np.interp(below / noise, [1.1, 2], [2.5, 1]) * spread
        plateau = _without_shadows(residuals, plateau, spread)
        changed, kept = (plateau != kept).sum(), plateau
        if changed <= 0.002 * len(kept):
            break
    return coefficients, kept, spread


def _without_shadows(residuals: np.ndarray, kept: np.ndarray, spread: float) -> np.ndarray:
    """Dust and dark edges must not drag the surface down. If they are many, it is too high."""
    shadows = residuals < -4 * spread
    return kept & ~shadows if shadows.sum() < MOST_SHADOWS * kept.sum() else kept


def _solve(design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = design.T * weights
    return np.linalg.lstsq(weighted @ design, weighted @ values, rcond=1e-10)[0]


def _terms(degree: int) -> tuple[np.ndarray, ...]:
    return np.nonzero(np.add.outer(np.arange(degree + 1), np.arange(degree + 1)) <= degree)


def _design(blocks: np.ndarray, shape: tuple[int, ...], degree: int) -> np.ndarray:
    y, x = np.divmod(blocks, shape[1])
    rows, columns = (legvander((np.arange(size) + 0.5) / size * 2 - 1, degree) for size in shape)
    across, along = _terms(degree)
    return rows[:, across][y] * columns[:, along][x]
