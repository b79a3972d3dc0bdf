"""Whole cells from a small U-Net: it tells the foreground, and the way to each cell's middle."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from napari_te.imaging.greys import without_uneven_light
from napari_te.imaging.morphology import blur, dilate, shrink, twin_images
from napari_te.imaging.net_input import NET_DIAMETER, STRIDE, compressed, normalised
from napari_te.imaging.objects import Objects

WEIGHTS = Path(__file__).with_name("cell_net.onnx")
TILE, MARGIN = 768, 48
"""Larger images pass in tiles, which bounds the memory. The margin is about what the net sees."""
DOUBLINGS = 7
"""Pixels take 2⁷ steps along the flow, which is five cell widths."""
ARRIVALS = 4
"""A pixel at which this many end belongs to a cell's middle."""
SMALLEST_AREA = 0.12
"""Of a typical cell's. The simulated cells are never smaller."""
NOISE, BLUR = (0.025, 0.1), (0.5, 1.1)
"""The blur in pixels, for noise that is these shares of the brightness range."""
BEYOND_NOISE = 5  # standard errors
HOPELESS, DOUBTFUL = 0.35, 0.52
"""Levels of an object's certainty: below the first it is dropped, below the second marked."""


@dataclass(frozen=True)
class Prediction:
    """The net's cells, at its own scale."""

    logits: np.ndarray
    """(y, x): above 0 in cells."""
    objects: Objects
    certainty: np.ndarray
    """(object,): the mean of probability times flow length. Where the net hedges, both shrink."""
    misfit: np.ndarray
    """(object,): the logarithm of how much wider than its scale the net takes that cell to be."""

    @classmethod
    def of(cls, levels: np.ndarray, nuclei: np.ndarray | None = None) -> "Prediction":
        """From `normalised` images at the net's scale."""
        second = np.zeros_like(levels) if nuclei is None else compressed(nuclei)
        logits, flow_y, flow_x, widths = _run_net(np.stack([compressed(_denoised(levels)), second]))
        objects = _follow(logits > 0, flow_y, flow_x)
        length = np.hypot(objects.take(flow_y), objects.take(flow_x))
        certainty = objects.mean(length / (1 + np.exp(-objects.take(logits))))
        large = objects.areas > SMALLEST_AREA * np.pi * NET_DIAMETER**2 / 4
        keep = large & (certainty > HOPELESS)
        misfit = objects.mean(objects.take(widths))
        return cls(logits, objects.only(keep), certainty[keep], misfit[keep])

    @property
    def sureness(self) -> np.ndarray:
        """(object,): a weight, by which a doubtful object counts for a quarter of a clear one."""
        return self.certainty**4

    def enlarged(self, shape: tuple[int, ...]) -> Objects:
        """The objects in a frame of this shape, with outlines interpolated from the logits."""
        numbered, size = self.objects.numbered, shape[::-1]
        nearest = np.where(numbered > 0, numbered, dilate(numbered, 1) * (self.logits <= 0))
        labels = cv2.resize(nearest, size, interpolation=cv2.INTER_NEAREST_EXACT)
        objects = Objects.of(labels * (cv2.resize(self.logits, size) > 0))
        return replace(objects, doubtful=(self.certainty < DOUBTFUL)[objects.ids - 1])


def at_net_scale(image: np.ndarray, diameter: float) -> np.ndarray:
    """Resized so that objects of this diameter have the net's."""
    zoom = NET_DIAMETER / diameter
    size = [max(round(length * zoom), 1) for length in image.shape[::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def find_whole_cells(
    image: np.ndarray, diameter: float, nuclei: np.ndarray | None = None
) -> Objects:
    """The cells of about this diameter in a float32 frame. An image of their `nuclei` helps."""
    if is_only_noise(image, diameter):
        return Objects.of(np.zeros(image.shape, np.uint8))
    levels = normalised(without_uneven_light(at_net_scale(image, diameter)))
    marks = None if nuclei is None else normalised(at_net_scale(nuclei, diameter))
    return Prediction.of(levels, marks).enlarged(image.shape)


def is_only_noise(image: np.ndarray, diameter: float) -> bool:
    """Do a frame's even and odd rows have nothing in common? Stretched, noise looks like cells."""
    factor = int(np.clip(diameter / 4, 1, max(min(image.shape) // 16, 1)))
    halves = [shrink(half, factor).ravel() for half in twin_images(image)]
    shared, noise = (
        np.cov(halves)[0, 1] if len(halves[0]) > 1 else 0,
        np.var(halves[0] - halves[1]) / 2,
    )
    return bool(shared <= BEYOND_NOISE * noise / np.sqrt(len(halves[0])))


def _denoised(levels: np.ndarray) -> np.ndarray:
    """The net takes very noisy cells for haze. Blur them, and undo what noise did to the scale."""
    steps = np.abs(np.diff(levels[:: len(levels) // 64 + 1]))
    noise = float(np.median(steps)) if steps.size else 0
    smooth = blur(levels, float(np.interp(noise, NOISE, BLUR)))
    floor = float(np.clip(np.quantile(smooth[::4, ::4], 0.2), 0, 2.5 * max(noise - NOISE[0], 0)))
    return (smooth - floor) / max(1 - floor - noise, 0.3)


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # frames fill the cores, and the result stays the same
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(WEIGHTS, options, ["CPUExecutionProvider"])


def _run_net(channels: np.ndarray) -> np.ndarray:
    """From (2, y, x) to (4, y, x)."""
    height, width = channels.shape[1:]
    maps = np.empty((4, height, width), np.float32)
    for y, x in product(range(0, height, TILE), range(0, width, TILE)):
        top, left = max(y - MARGIN, 0), max(x - MARGIN, 0)
        tile = channels[:, top : y + TILE + MARGIN, left : x + TILE + MARGIN]
        spare = [(0, 0), *((0, -length % STRIDE) for length in tile.shape[1:])]
        (found,) = _session().run(None, {"image": np.pad(tile, spare, "symmetric")[None]})[0]
        own = maps[:, y : y + TILE, x : x + TILE]
        own[:] = found[:, y - top :, x - left :][:, : own.shape[1], : own.shape[2]]
    return maps


def _follow(foreground: np.ndarray, flow_y: np.ndarray, flow_x: np.ndarray) -> Objects:
    """Pixels that the flow takes to one place are one object."""
    height, width = foreground.shape
    y, x = np.indices(foreground.shape, np.float32)
    ends = np.dstack([(x + flow_x).clip(0, width - 1), (y + flow_y).clip(0, height - 1)])
    for _ in range(DOUBLINGS):  # where a pixel gets to from where it got to
        ends = cv2.remap(ends, ends, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    pixels = np.flatnonzero(foreground)
    arrived = np.rint(ends.reshape(-1, 2)[pixels]).astype(np.intp) @ [1, width]
    middles = np.bincount(arrived, minlength=foreground.size).reshape(height, width) >= ARRIVALS
    labels = cv2.connectedComponents(dilate(middles, 1).view(np.uint8))[1].ravel()[arrived]
    return Objects.from_pixels(foreground.shape, pixels[labels > 0], labels[labels > 0])
