"""The parts of each cell over which channels are summed."""

from functools import cached_property

import cv2
import numpy as np

from napari_te.imaging.morphology import Objects, blur, dilate, erode

_THIRDS = np.full(3, 1 / 3, np.float32)
MAX_GROWTH = 2.0  # nuclear diameters
CYTOPLASM_LEVEL = 0.4
"""A pixel below this share of its own cell's cytoplasm is background."""


class Regions:
    """The regions of one frame's cells. All list their pixels under the same owners.

    With a `cytoplasm` image the objects are nuclei, and whole cells are grown from them.
    """

    def __init__(
        self, objects: Objects, diameter: float, width: int, cytoplasm: np.ndarray | None = None
    ) -> None:
        self.nucleus = objects
        self._diameter, self._width, self._cytoplasm = diameter, width, cytoplasm
        self._gap = max(round(diameter / 12), 1)

    @cached_property
    def cell(self) -> Objects:
        """The segmented object, or the cell grown from it."""
        if self._cytoplasm is None:
            return self.nucleus
        return self._part(self._grow(self._cytoplasm))

    @cached_property
    def core(self) -> Objects:
        """The nucleus without its blurred rim."""
        inner = self._interior(self.nucleus, self._gap)
        too_thin = self.nucleus.sum(inner) < 0.25 * self.nucleus.areas
        return _select(self.nucleus, inner | too_thin[self.nucleus.owners])

    @cached_property
    def ring(self) -> Objects:
        """A band around the nucleus, apart from it, without what is as near to a neighbour."""
        numbered, reach = self.nucleus.numbered, self._gap + self._width
        highest = dilate(numbered, reach)
        alone = (highest == _lowest_nearby(numbered, reach)) & (highest > 0)
        alone &= ~dilate(numbered > 0, self._gap)
        if self._cytoplasm is not None:
            alone &= self.cell.numbered == highest
        return self._part(highest, alone)

    @cached_property
    def cytoplasm(self) -> Objects:
        """The grown cell without its nucleus, or else the ring."""
        if self._cytoplasm is None:
            return self.ring
        near_nucleus = dilate(self.nucleus.numbered > 0, self._gap)
        return _select(self.cell, ~near_nucleus.ravel()[self.cell.pixels])

    @cached_property
    def edge(self) -> Objects:
        """The outermost band of the cell."""
        return _select(self.cell, ~self._interior(self.cell, self._width))

    def _part(self, numbered: np.ndarray, mask: np.ndarray | None = None) -> Objects:
        pixels = np.flatnonzero(numbered > 0 if mask is None else mask)
        owners = numbered.ravel()[pixels].astype(np.intp) - 1
        return Objects(numbered.shape, self.nucleus.ids, pixels, owners)

    @staticmethod
    def _interior(objects: Objects, depth: int) -> np.ndarray:
        """Which pixels lie at least `depth` inside their object."""
        same = erode(objects.numbered, depth) == dilate(objects.numbered, depth)
        return same.ravel()[objects.pixels]

    def _grow(self, image: np.ndarray) -> np.ndarray:
        """Spread each nucleus, a pixel at a time, through what is as bright as its cytoplasm."""
        smooth = blur(
            np.nan_to_num(image, nan=float(np.nanmax(image))), max(self._diameter / 15, 1)
        )
        numbered = self.nucleus.numbered.copy()
        near = self._part(
            dilate(numbered, self._gap + 2), dilate(numbered > 0, self._gap + 2) & (numbered == 0)
        )
        level = near.sum(smooth.ravel()[near.pixels]) / np.maximum(near.areas, 1)
        floors = np.append(np.inf, np.where(level > 0, CYTOPLASM_LEVEL * level, np.inf))
        kernels = [
            cv2.getStructuringElement(shape, (3, 3)) for shape in (cv2.MORPH_CROSS, cv2.MORPH_RECT)
        ]
        for step in range(round(MAX_GROWTH * self._diameter)):
            reached = cv2.dilate(numbered, kernels[step % 2])
            front = np.flatnonzero((numbered == 0) & (reached > 0))
            owners = reached.ravel()[front]
            lit = smooth.ravel()[front] > floors[owners.astype(np.intp)]
            if not lit.any():
                break
            numbered.ravel()[front[lit]] = owners[lit]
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
    roomy = (ring.sum(inner) >= 0.2 * ring.areas)[ring.owners]
    return _select(
        ring, np.where(roomy, inner, ~(lit < floors)) | np.isnan(image.ravel()[ring.pixels])
    )


def _select(objects: Objects, keep: np.ndarray) -> Objects:
    at = np.flatnonzero(keep)
    return Objects(objects.shape, objects.ids, objects.pixels[at], objects.owners[at])


def _lowest_nearby(numbered: np.ndarray, reach: int) -> np.ndarray:
    """The lowest label within reach; no label where there is none."""
    if numbered.dtype == np.uint16:
        return erode(numbered - np.uint16(1), reach) + np.uint16(1)  # 0 wraps around to the top
    return erode(np.where(numbered, numbered, np.float32(np.inf)), reach)
