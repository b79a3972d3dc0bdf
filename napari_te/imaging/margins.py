"""The blank margins that registration leaves in a frame. They are no part of the image."""

import cv2
import numpy as np

from napari_te.imaging.greys import as_grey
from napari_te.imaging.morphology import dilate, erode

SHORTEST_SIDE = 16  # pixels along the frame's edge
MOST_CORNERS = 12
"""A moved frame has straight sides. A background that was cut to zero follows the cells."""
STRAIGHT = 2.0  # pixels
BLENDED = 2
"""Interpolation mixes the margin into this many pixels beside it."""


def find_margin(plane: np.ndarray) -> np.ndarray | None:
    """A mask of the zeros or NaN between the frame's edge and a polygon that is most of it."""
    rim = _is_blank(np.concatenate([plane[0], plane[:, -1], plane[-1, ::-1], plane[::-1, 0]]))
    longest = np.diff(np.flatnonzero(np.r_[True, ~rim, True])).max() - 1
    if longest < SHORTEST_SIDE:
        return None
    sketch = ~_is_blank(plane[::4, ::4])  # which spares most frames the work at full size
    if sketch.mean() < 0.5 or _polygon(sketch, 1) is None:
        return None
    if (outline := _polygon(lit := ~_is_blank(plane), 2)) is None:
        return None
    margin = np.ones(plane.shape, np.uint8)
    cv2.drawContours(margin, [outline], 0, (0,), cv2.FILLED)
    blank_lines = ~lit.any(axis=0) | ~lit.any(axis=1, keepdims=True)  # which closing fills, if thin
    margin = margin.view(bool) | blank_lines
    if not margin.any() or (margin & lit).any():
        return None
    margin = dilate(margin, BLENDED)
    margin[[0, -1]] = margin[:, [0, -1]] = True  # where it tapers out, it is blended in
    return margin


def filled(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """For outlining and aligning: float32, with a mirror image in the margin; and the margin."""
    image = as_grey(plane)
    margin = find_margin(plane if plane.ndim == 2 else image)
    if margin is None or margin.all():
        return image, margin
    border = ~margin & dilate(margin, 1)
    nearest = cv2.distanceTransformWithLabels(
        (~border).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    edge = np.argwhere(border)[nearest[margin] - 1]
    across = np.clip(2 * edge - np.argwhere(margin), 0, np.array(image.shape) - 1)
    image = image.copy()
    image[margin] = np.where(margin[*across.T], image[*edge.T], image[*across.T])
    return image, margin


def _polygon(lit: np.ndarray, speckle: int) -> np.ndarray | None:
    """The outline of the lit part, if it has few corners. A clipped background is a speckle."""
    closed = (lit | erode(dilate(lit, speckle), speckle)).view(np.uint8)
    outlines = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outline = max(outlines, key=cv2.contourArea)
    return outline if len(cv2.approxPolyDP(outline, STRAIGHT, True)) <= MOST_CORNERS else None


def _is_blank(values: np.ndarray) -> np.ndarray:
    return (values == 0) | np.isnan(values) if values.dtype.kind == "f" else values == 0
