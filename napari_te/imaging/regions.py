"""The parts of each cell over which channels are summed."""

from functools import cached_property

import cv2
import numpy as np

from napari_te.imaging.morphology import Objects, dilate, erode
from napari_te.imaging.touching import Overlaps

_THIRDS = np.full(3, 1 / 3, np.float32)
CYTOPLASM_LEVEL = 0.4
"""A pixel below this share of its own cell's cytoplasm is background."""


class Regions:
    """The regions of one frame's cells. All list their pixels under the same owners.

    With `bodies`, the outlines of whole cells, the objects are their nuclei.
    """

    def __init__(
        self, objects: Objects, diameter: float, width: int, bodies: Objects | None = None
    ) -> None:
        self.nucleus = objects
        self._diameter, self._width, self._bodies = diameter, width, bodies
        self.gap = max(round(diameter / 12), 1)

    @cached_property
    def cell(self) -> Objects:
        """The segmented object, or the cell around it: no pixel where none was found."""
        if self._bodies is None:
            return self.nucleus
        return self._part(self._claim(self._bodies))

    @cached_property
    def core(self) -> Objects:
        """The nucleus without its blurred rim."""
        inner = self._interior(self.nucleus, self.gap)
        too_thin = self.nucleus.sum(inner) < 0.25 * self.nucleus.areas
        return _select(self.nucleus, inner | too_thin[self.nucleus.owners])

    @cached_property
    def ring(self) -> Objects:
        """A band around the nucleus, apart from it, without what is as near to a neighbour."""
        numbered, reach = self.nucleus.numbered, self.gap + self._width
        highest = dilate(numbered, reach)
        alone = (highest == _lowest_nearby(numbered, reach)) & (highest > 0)
        alone &= ~dilate(numbered > 0, self.gap)
        if self._bodies is not None:
            alone &= (self.cell.numbered == highest) | (self.cell.numbered == 0)
        return self._part(highest, alone)

    @cached_property
    def cytoplasm(self) -> Objects:
        """The grown cell without its nucleus, or else the ring."""
        if self._bodies is None:
            return self.ring
        near_nucleus = dilate(self.nucleus.numbered > 0, self.gap)
        return _select(self.cell, ~near_nucleus.ravel()[self.cell.pixels])

    @cached_property
    def edge(self) -> Objects:
        """The outermost band of the cell."""
        return _select(self.cell, ~self._interior(self.cell, self._width))

    @cached_property
    def centre(self) -> Objects:
        """The cell without its edge."""
        return _select(self.cell, self._interior(self.cell, self._width))

    def _part(self, numbered: np.ndarray, mask: np.ndarray | None = None) -> Objects:
        pixels = np.flatnonzero(numbered > 0 if mask is None else mask)
        owners = numbered.ravel()[pixels].astype(np.intp) - 1
        return Objects(numbered.shape, self.nucleus.ids, pixels, owners)

    @staticmethod
    def _interior(objects: Objects, depth: int) -> np.ndarray:
        """Which pixels lie at least `depth` inside their object."""
        same = erode(objects.numbered, depth) == dilate(objects.numbered, depth)
        return same.ravel()[objects.pixels]

    def _claim(self, bodies: Objects) -> np.ndarray:
        """Give each body to the nucleus in it; several share it by distance."""
        nuclei, overlaps = self.nucleus, Overlaps.of(self.nucleus, bodies, np.zeros(2))
        inside = overlaps.pixels > nuclei.areas[overlaps.before] / 2
        tenants, homes = overlaps.before[inside], overlaps.now[inside]
        names = np.zeros(len(bodies), nuclei.numbered.dtype)
        names[homes] = tenants + 1
        numbered = bodies.paint(names)
        for body in np.flatnonzero(np.bincount(homes) > 1).tolist():
            sharing, points = tenants[homes == body], bodies.points(body)
            distances = np.linalg.norm(points[:, None] - nuclei.centres[sharing], axis=2)
            numbered[*points.T] = sharing[distances.argmin(axis=1)] + 1
        housed = np.isin(np.arange(len(nuclei)), tenants)
        numbered.ravel()[nuclei.pixels] = (nuclei.owners + 1) * housed[nuclei.owners]
        return numbered


def without_background(ring: Objects, image: np.ndarray) -> Objects:
    """A ring without the pixels that lie beyond its cell. `image` is free of background."""
    # Smoothing keeps noise from deciding, which would bias the sum of a dim cell.
    smooth = cv2.sepFilter2D(image, -1, _THIRDS, _THIRDS)
    # Weighted by brightness, the mean is the cytoplasm's however much background there is.
    lit = np.fmax(smooth.ravel()[ring.pixels], 0)
    floors = CYTOPLASM_LEVEL * ring.sum(lit * lit) / np.maximum(ring.sum(lit), 1e-30)
    floors = floors.astype(np.float32)[ring.owners]
    # A pixel next to the background is partly background, unless the cell has no others.
    inner = ~(erode(smooth, 1).ravel()[ring.pixels] < floors)
    cramped = np.bincount(ring.owners[~inner], minlength=len(ring)) > 0.8 * ring.areas
    inner |= cramped[ring.owners] & ~(lit < floors)
    return _select(ring, inner | np.isnan(image.ravel()[ring.pixels]))


def _select(objects: Objects, keep: np.ndarray) -> Objects:
    at = np.flatnonzero(keep)
    return Objects(objects.shape, objects.ids, objects.pixels[at], objects.owners[at])


def _lowest_nearby(numbered: np.ndarray, reach: int) -> np.ndarray:
    """The lowest label within reach; no label where there is none."""
    if numbered.dtype == np.uint16:
        return erode(numbered - np.uint16(1), reach) + np.uint16(1)  # 0 wraps around to the top
    return erode(np.where(numbered, numbered, np.float32(np.inf)), reach)
