"""From a movie, or from labels made elsewhere, to tracked cells, one frame after another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from napari_te.imaging.exposures import BLURRED, LOOK, MISSED, find_faults, look_at
from napari_te.imaging.objects import Objects
from napari_te.imaging.outlining import FramesToOutline
from napari_te.imaging.touching import LOOK_AHEAD, Overlaps
from napari_te.imaging.tracking import Tracker
from napari_te.model.errors import InputError
from napari_te.model.ids import MAX_ID
from napari_te.model.movie import Movie
from napari_te.model.parallel import map_ahead, with_next
from napari_te.model.settings.cells import CellSettings
from napari_te.model.tracking import Masks, TrackedFrame

CLEAR_OVERLAP = 0.6
"""Objects of two frames that share this much of the larger are the same cell."""
MOST_CHANGES, ENOUGH_CHANGES = 0.05, 50
"""Another tracker may rename this share of such cells. This many more than it keeps settle it."""


def find_cells(
    frames: FramesToOutline, settings: CellSettings, threads: int = 1
) -> Iterator[TrackedFrame]:
    """Segment and track. Where only the segmented channel is skipped or spoilt, the masks stay."""
    movie, looks = frames.movie, np.zeros(frames.movie.shape[0], LOOK)

    def outline(frame: int) -> tuple[Objects, np.ndarray] | None:
        image, margin = frames.read(frame) or (None, None)
        looks[frame] = look_at(image, frames.segmenter.diameter, margin)
        return None if image is None else (frames.segmenter(image, margin), image)

    tracker = Tracker(settings, mend_masks=True)
    nothing = last = tracker.add(Objects.of(np.zeros(movie.shape[2:], np.int32)))
    outlined = map_ahead(outline, range(movie.shape[0]), threads)
    for frame, (found, *coming) in enumerate(with_next(outlined, LOOK_AHEAD)):
        first = max(frame - LOOK_AHEAD, 0)
        fault = find_faults(looks[first : frame + len(coming) + 1])[frame - first]
        if found is not None and fault not in (MISSED, BLURRED):
            objects, image = found
            later = [own[0] for own in coming if own is not None]
            yield (last := _with_doubts(tracker.add(objects, None, image, later), objects))
        elif any(movie.plane(frame, channel) is not None for channel in range(movie.shape[1])):
            yield replace(last, parents={}, held=True)
        else:
            yield replace(nothing, drift=last.drift)


def _with_doubts(tracked: TrackedFrame, found: Objects) -> TrackedFrame:
    """Tracking may have parted or rejoined the objects; most of a cell's pixels decide."""
    if found.doubtful is None or not found.doubtful.any():
        return tracked
    cells = Objects.of(tracked.labels)
    doubtful = cells.mean(cells.take(found.paint(found.doubtful))) > 0.5
    return replace(tracked, doubtful=tuple(cells.ids[doubtful].tolist()))


def adopt_masks(movie: Movie, masks: Masks, settings: CellSettings) -> Iterator[TrackedFrame]:
    """Track labels from another tool, unless they already are; their outlines stay as given."""
    check_masks(movie, masks)
    still = still_regions(map(masks.read, range(masks.shape[0])), masks.shape)
    if still is not None:
        labels = _as_labels(replace(masks, read=lambda _: still), 0)
        yield from (TrackedFrame(labels) for _ in range(movie.shape[0]))
        return
    choice = settings.labels_tracked
    tracked = choice == "yes" or (choice == "auto" and _are_tracked(masks))
    tracker = Tracker(settings, mend_masks=False)
    for frame in range(movie.shape[0]):
        objects = Objects.of(_as_labels(masks, frame))
        yield tracker.add(objects, objects.ids if tracked or frame == 0 else None)


def still_regions(planes: Iterable[np.ndarray], shape: tuple[int, ...]) -> np.ndarray | None:
    """The regions for all frames of a (frame, y, x) stack; None if it is a time course.

    Regions are drawn once each, on whichever frame shows the cell best. A time course fills most
    frames, and has its labels, or its places, again and again.
    """
    merged, n_drawn = None, 0
    for plane in (plane for plane in planes if plane.any()):
        n_drawn += 1
        if merged is None:
            merged = plane
            continue
        is_again = merged[plane != 0].any() or np.isin(plane[plane != 0], merged[merged != 0]).any()
        if is_again or 2 * n_drawn > shape[0]:
            return None
        merged = merged + plane
    return np.zeros(shape[1:], np.int32) if merged is None else merged


def check_masks(movie: Movie, masks: Masks) -> None:
    """Raise an `InputError` unless the labels fit the movie."""
    frames, _, height, width = movie.shape
    if masks.shape not in ((frames, height, width), (1, height, width)):
        raise InputError(
            "The labels {} have {} frames of {} × {} pixels".format(masks.name, *masks.shape)
            + f", but {movie.name} has {frames} of {height} × {width}. "
            "Give labels of that size, for one frame or for all."
        )


def _as_labels(masks: Masks, frame: int) -> np.ndarray:
    image = masks.read(frame)
    whole = image.dtype.kind != "f" or bool((image == np.rint(image)).all())
    if not whole or image.min() < 0 or image.max() > MAX_ID:
        raise InputError(f"{masks.name} is no label image: labels are whole numbers from 0 up.")
    labels = image.astype(np.int32)
    top = labels.max()
    if top in (1, 255, 65535) and ((labels == 0) | (labels == top)).all():
        return cv2.connectedComponents((labels > 0).view(np.uint8), connectivity=4)[1]  # a mask
    return labels


def _are_tracked(masks: Masks) -> bool:
    """Do the objects that clearly continue from frame to frame keep their ids?"""
    kept = changed = 0
    counted_from_one = True
    frames = (Objects.of(_as_labels(masks, frame)) for frame in range(masks.shape[0]))
    for before, now in pairwise(objects for objects in frames if len(objects)):
        overlaps = Overlaps.of(before, now, np.zeros(2))
        larger = np.maximum(before.areas[overlaps.before], now.areas[overlaps.now])
        clear = overlaps.pixels > CLEAR_OVERLAP * larger
        same = before.ids[overlaps.before[clear]] == now.ids[overlaps.now[clear]]
        kept, changed = kept + same.sum(), changed + (~same).sum()
        counted_from_one &= now.ids[-1] == len(now)
        if changed > ENOUGH_CHANGES + kept:
            break
    # Untracked labels count 1, 2, 3... in each frame, and slow cells may keep most by chance.
    return kept > 0 and changed <= (0 if counted_from_one else MOST_CHANGES * kept)
