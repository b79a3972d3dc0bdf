"""The seam for segmentation. Tracking, the preview and `segment` know only what is here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_te.imaging.cell_net import Prediction, find_whole_cells, is_only_noise
from napari_te.imaging.cell_size import busiest_window, estimate_cell_diameter, window_levels
from napari_te.imaging.cellpose_adapter import cellpose_finder
from napari_te.imaging.greys import without_uneven_light
from napari_te.imaging.nucleus_size import estimate_diameter
from napari_te.imaging.objects import Objects
from napari_te.imaging.segmentation import find_objects
from napari_te.imaging.touching import Overlaps
from napari_te.model.settings.cells import CellSettings

AGREEMENT, FOR_ELLIPSES = 0.95, 0.8
"""From which the threshold is as good. Where it finds plain ellipses, the net errs as often."""
ELLIPTIC = 0.975
GLARING = 2  # times the typical brightness
COMPARED_WIDTH = 10  # diameters


@dataclass(frozen=True)
class Segmenter:
    """Outlines the frames of one movie, from any thread."""

    method: str
    """As in the settings, but never "auto"."""
    diameter: float
    """The typical width of the objects that it looks for, in pixels."""
    find: Callable[[np.ndarray, float], Objects]

    def __call__(self, image: np.ndarray, margin: np.ndarray | None = None) -> Objects:
        """The objects in a float32 frame, outside its margin."""
        objects = self.find(image, self.diameter)
        return objects if margin is None else objects.outside(margin)


def choose_segmenter(samples: Sequence[np.ndarray], settings: CellSettings) -> Segmenter:
    """Settle, once for a movie, how it is segmented. The first sample is the most typical."""
    method = settings.segmenter
    method = "cellpose" if method == "auto" and settings.cellpose_model else method
    if method in ("auto", "threshold"):
        diameter = settings.diameter or _typical(_refined_diameters(samples))
        quick = Segmenter("threshold", diameter, find_objects)
        if method == "threshold" or _is_as_good_as_the_net(quick, samples[0]):
            return quick
    find = cellpose_finder(settings.cellpose_model) if method == "cellpose" else find_whole_cells
    diameter = settings.diameter or _typical(map(estimate_cell_diameter, samples))
    return Segmenter("cellpose" if method == "cellpose" else "net", diameter, find)


def outline(segmenter: Segmenter, image: np.ndarray, margin: np.ndarray | None) -> np.ndarray:
    """The objects of a float32 frame that are not doubtful, as int32 labels that count from 1."""
    objects = segmenter(image, margin)
    objects = objects if objects.doubtful is None else objects.only(~objects.doubtful)
    return objects.paint(np.arange(1, len(objects) + 1, dtype=np.int32))


def _is_as_good_as_the_net(segmenter: Segmenter, image: np.ndarray) -> bool:
    """Does it find the net's cells, and are its own objects cells to the net?

    They are compared where its objects are densest, because haze and fragments crowd together.
    """
    objects, diameter = segmenter(image), segmenter.diameter
    if is_only_noise(image, diameter):
        return True
    bounds = [(0, length) for length in image.shape]
    density = np.histogramdd(objects.centres, 32, bounds)[0]
    window = busiest_window(density, image.shape, COMPARED_WIDTH * diameter)
    own = Objects.of(objects.numbered[window])
    predicted = Prediction.of(window_levels(without_uneven_light(image), window, diameter))
    other = predicted.enlarged(own.shape)
    if not len(own) or not len(other):
        return len(own) == len(other)
    pairs = Overlaps.of(own, other, np.zeros(2))
    matched = 3 * pairs.pixels > own.areas[pairs.before] + other.areas[pairs.now]
    is_cell = np.isin(np.arange(len(own)), pairs.before[matched])
    # The net gives a glaring nucleus its halo, so those are not held against the threshold.
    light = own.mean(own.take(image[window])) - image[window].min()
    judged = is_cell | (light < GLARING * np.median(light))
    sureness = predicted.sureness[other.ids - 1]
    found = np.isin(np.arange(len(other)), pairs.now[matched])
    needed = FOR_ELLIPSES if np.median(own.fullness) > ELLIPTIC else AGREEMENT
    return min(_share(is_cell, judged, own), _share(found, sureness, other)) >= needed


def _share(chosen: np.ndarray, weights: np.ndarray, objects: Objects) -> float:
    """Objects that the window cuts are seen differently by the two, and count only if all are."""
    return float(np.average(chosen, weights=weights * np.where(objects.on_border, 1e-3, 1) + 1e-9))


def _refined_diameters(samples: Sequence[np.ndarray]) -> Iterator[float]:
    yield (first := estimate_diameter(samples[0]))
    yield from (estimate_diameter(image, first) for image in samples[1:])


def _typical(estimates: Iterable[float]) -> float:
    """The median; two that agree spare the third."""
    seen = []
    for estimate in estimates:
        seen.append(estimate)
        if len(seen) == 2 and max(seen) < 1.2 * min(seen):
            break
    return float(np.median(seen))
