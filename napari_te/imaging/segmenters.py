"""The seam for segmentation. Tracking, the preview and `segment` know only what is here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from napari_te.imaging.morphology import Objects
from napari_te.imaging.segmentation import estimate_diameter, find_objects
from napari_te.model.settings.cells import CellSettings


class Segmenter(Protocol):
    """Outlines the frames of one movie, from any thread."""

    @property
    def diameter(self) -> float:
        """The typical width of the objects that it looks for, in pixels."""

    def __call__(self, image: np.ndarray) -> Objects:
        """The objects in a float32 frame."""


@dataclass(frozen=True)
class BrightObjects:
    """Cuts each bright object at half of its brightness."""

    diameter: float

    def __call__(self, image: np.ndarray) -> Objects:
        return find_objects(image, self.diameter)


def choose_segmenter(samples: Iterable[np.ndarray], settings: CellSettings) -> Segmenter:
    """Settle, once for a movie, how it is segmented. Only the samples that are needed are read."""
    return BrightObjects(settings.diameter or _diameter(samples))


def outline(segmenter: Segmenter, image: np.ndarray) -> np.ndarray:
    """The objects of a float32 frame as int32 labels that count from 1."""
    objects = segmenter(image)
    return objects.paint(np.arange(1, len(objects) + 1, dtype=np.int32))


def _diameter(samples: Iterable[np.ndarray]) -> float:
    estimates = []
    for image in samples:
        estimates.append(estimate_diameter(image))
        if len(estimates) == 2 and max(estimates) < 1.2 * min(estimates):
            break
    return float(np.median(estimates))
