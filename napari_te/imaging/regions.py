"""The parts of each cell over which channels are summed."""

from functools import cached_property

import cv2
import numpy as np

from napari_te.imaging.morphology import dilate, erode
from napari_te.imaging.objects import Objects
from napari_te.imaging.touching import Overlaps

_THIRDS = np.full(3, 1 / 3, np.float32)
CYTOPLASM_LEVEL = 0.4
"""A pixel below this share of its own cell's cytoplasm is background."""
CRAMPED = 0.8
"""With more of its ring next to the background, a cell has too few pixels to be choosy."""
LEAST_CORE = 0.25
"""Of a nucleus. One that is too thin to leave this much is measured whole."""


def gap_for(diameter: float) -> int:
    """The pixels on each side of a nucleus's outline in which it blends with the cytoplasm."""
    return max(round(diameter / 12), 1)


class Regions:
    """The regions of one frame's cells. All list the same objects, some without a pixel.

    With `bodies`, the outlines of whole cells, the objects are their nuclei.
    """

    def __init__(
        self, objects: Objects, diameter: float, width: int, bodies: Objects | None = None
    ) -> None:
        self.nucleus = objects
        self._gap, self._width, self._bodies = gap_for(diameter), width, bodies

    @cached_property
    def cell(self) -> Objects:
        """The segmented object, or the cell around it: no pixel where none was found."""
        if self._bodies is None:
            return self.nucleus
        return self._of_nuclei(self._claim(self._bodies))

    @cached_property
    def core(self) -> Objects:
        """The nucleus without its blurred rim."""
        inner = _interior(self.nucleus, self._gap)
        too_thin = self.nucleus.mean(inner) < LEAST_CORE
        return self.nucleus.part(inner | self.nucleus.spread(too_thin))

    @cached_property
    def ring(self) -> Objects:
        """A band around the nucleus, apart from it, without what is as near to a neighbour."""
        numbered, reach = self.nucleus.numbered, self._gap + self._width
        highest = dilate(numbered, reach)
        alone = (highest == _lowest_nearby(numbered, reach)) & ~self._near_nucleus
        if self._bodies is not None:
            alone &= (self.cell.numbered == highest) | (self.cell.numbered == 0)
        return self._of_nuclei(highest * alone)

    @cached_property
    def cytoplasm(self) -> Objects:
        """The grown cell without its nucleus, or else the ring."""
        if self._bodies is None:
            return self.ring
        return self.cell.part(~self.cell.take(self._near_nucleus))

    @cached_property
    def edge(self) -> Objects:
        """The outermost band of the cell."""
        return self.cell.part(~_interior(self.cell, self._width))

    @cached_property
    def centre(self) -> Objects:
        """The cell without its edge."""
        return self.cell.part(_interior(self.cell, self._width))

    @cached_property
    def _near_nucleus(self) -> np.ndarray:
        return dilate(self.nucleus.numbered > 0, self._gap)

    def _of_nuclei(self, numbered: np.ndarray) -> Objects:
        """From an image that is numbered as the nuclei are."""
        found, areas = Objects.of(numbered), np.zeros(len(self.nucleus), int)
        areas[found.ids - 1] = found.areas
        return Objects(found.shape, self.nucleus.ids, areas, found.pixels)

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
        numbered.ravel()[nuclei.pixels] = nuclei.spread(housed * np.arange(1, len(nuclei) + 1))
        return numbered


def on_its_cell(ring: Objects, image: np.ndarray) -> np.ndarray:
    """(pixel,): those of a ring that do not lie beyond its cell. `image` is free of background."""
    # Smoothing keeps noise from deciding, which would bias the sum of a dim cell.
    smooth = cv2.sepFilter2D(image, -1, _THIRDS, _THIRDS)
    # Weighted by brightness, the mean is the cytoplasm's however much background there is.
    lit = np.fmax(ring.take(smooth), 0)
    floors = CYTOPLASM_LEVEL * ring.sum(lit * lit) / np.maximum(ring.sum(lit), 1e-30)
    floors = ring.spread(floors.astype(np.float32))
    # A pixel next to the background is partly background, unless the cell has no others.
    at_background = ring.take(erode(smooth, 1)) < floors
    cramped = ring.mean(at_background) > CRAMPED
    return ~at_background | (ring.spread(cramped) & (lit >= floors))


def _interior(objects: Objects, depth: int) -> np.ndarray:
    """Which pixels lie at least `depth` inside their object."""
    return objects.take(erode(objects.numbered, depth) == dilate(objects.numbered, depth))


def _lowest_nearby(numbered: np.ndarray, reach: int) -> np.ndarray:
    """The lowest label within reach; no label where there is none."""
    if numbered.dtype == np.uint16:
        return erode(numbered - np.uint16(1), reach) + np.uint16(1)  # 0 wraps around to the top
    return erode(np.where(numbered, numbered, np.float32(np.inf)), reach)
