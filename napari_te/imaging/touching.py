"""Touching cells: the frames before and after settle whether they are one or two."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from napari_te.imaging.morphology import dilate
from napari_te.imaging.objects import Objects

MOSTLY = 0.55
"""Of an object's pixels: with this share on another, it lies on that one alone."""
SECOND_CELL = 0.4
"""Of the largest's area. What is smaller and disappears in it was a speck."""
PRESSED_TOGETHER = 0.75
"""Two cells whose union keeps this share of their areas touch; with less they overlap."""
LARGEST_SINGLE = 1.5  # typical areas
MOST_GROWTH = 1.3  # of a cell's area, in one frame
LOOK_AHEAD = 4
"""A cell that stays in two for more frames than this has divided."""


@dataclass(frozen=True)
class Overlaps:
    """The pairs of an earlier and a current object that share pixels."""

    before: np.ndarray
    now: np.ndarray
    pixels: np.ndarray

    @classmethod
    def of(cls, before: Objects, now: Objects, shift: np.ndarray) -> "Overlaps":
        """After moving the earlier objects by the stage's shift."""
        dy, dx = np.rint(shift).astype(int)
        numbered = now.numbered
        if dy or dx:
            move = np.array([[1, 0, -dx], [0, 1, -dy]], float)
            numbered = cv2.warpAffine(numbered, move, now.shape[::-1], flags=cv2.INTER_NEAREST)
        under, base = before.take(numbered), len(now) + 1
        # Most objects lie on one other. Only the pixels on a second one need to be sorted.
        first = np.maximum.reduceat(under, before.starts)
        on_first = under == before.spread(first)
        rest = np.flatnonzero(~on_first & (under > 0))
        owners = np.searchsorted(before.starts, rest, "right") - 1
        codes, counts = np.unique(owners * base + under[rest].astype(int), return_counts=True)
        codes = np.append(codes, np.arange(len(before)) * base + first.astype(int))
        order = np.argsort(codes)
        earlier, later = np.divmod(codes[order], base)
        counts = np.append(counts, before.count(on_first))[order]
        return cls(earlier[later > 0], later[later > 0] - 1, counts[later > 0])


@dataclass(frozen=True)
class Mended:
    """The objects of a frame, and what was done to each."""

    objects: Objects
    parted: np.ndarray
    merged: np.ndarray
    """Several cells on top of each other, which cannot be parted."""


def part_and_rejoin(
    before: Objects,
    now: Objects,
    later: Sequence[Objects],
    overlaps: Overlaps,
    areas_alone: np.ndarray,
    established: np.ndarray,
    may_join: np.ndarray,
) -> Mended:
    """Part the cells that have come to touch, and rejoin a cell that fell apart for a while.

    `later` are up to `LOOK_AHEAD` frames. The arrays describe the earlier objects: the area when
    last seen alone, whether seen alone more than once, and whether it is known to be one cell.
    """
    typical = np.pi * now.diameter**2 / 4
    renamed = np.arange(len(now))
    pieces = overlaps.pixels > MOSTLY * now.areas[overlaps.now]
    for whole, parts in _several(overlaps.before[pieces], overlaps.now[pieces]):
        area = now.areas[parts].sum()
        single = may_join[whole] and area < MOST_GROWTH * before.areas[whole]
        if single and (established[whole] or area < LARGEST_SINGLE * typical):
            places = [now.points(part) for part in parts]
            if _are_one_piece(places, now.diameter) and not _stay_apart(places, later):
                renamed[parts] = parts[0]
    owners = now.spread(renamed.astype(np.int32))

    swallowed = overlaps.pixels > MOSTLY * before.areas[overlaps.before]
    merged, next_name = [], len(now)
    for union, cells in _several(overlaps.now[swallowed], overlaps.before[swallowed]):
        area = now.areas[union]
        if not (established[cells].all() or area > LARGEST_SINGLE * typical):
            continue
        if area >= PRESSED_TOGETHER * areas_alone[cells].sum():
            earlier = [before.points(cell) for cell in cells]
            nearest = _nearest_cell(now.points(union), earlier, areas_alone[cells])
            owners[now.members(union)] = next_name + nearest
            next_name += len(cells)
        elif np.sort(areas_alone[cells])[-2] > SECOND_CELL * areas_alone[cells].max():
            merged.append(union)
    if next_name == len(now) and len(np.unique(renamed)) == len(now):
        return Mended(now, np.zeros(len(now), bool), np.isin(renamed, merged))
    objects = Objects.from_pixels(now.shape, now.pixels, owners)
    return Mended(objects, objects.ids >= len(now), np.isin(objects.ids, merged))


def _several(keys: np.ndarray, members: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The keys that occur more than once, each with its members."""
    return [(key, members[keys == key]) for key in np.flatnonzero(np.bincount(keys) > 1).tolist()]


def _are_one_piece(parts: Sequence[np.ndarray], diameter: float) -> bool:
    """Do these (y, x) points touch, but for cracks of up to a tenth of a diameter?"""
    points = np.concatenate(parts)
    mask = _mask(points - points.min(axis=0), np.ptp(points, axis=0) + 1)
    return cv2.connectedComponents(dilate(mask, max(diameter / 20, 1)))[0] == 2


def _stay_apart(parts: Sequence[np.ndarray], later: Sequence[Objects]) -> bool:
    """Follow each part to what covers most of it. A part that is lost, or the end, says no."""
    for objects in later:
        covers = (np.bincount(objects.numbered[*own.T].astype(int))[1:] for own in parts)
        found = {int(cover.argmax()) for cover in covers if len(cover)}
        if len(found) < 2:
            return False
        parts = [objects.points(own) for own in found]
    return len(later) == LOOK_AHEAD


def _nearest_cell(
    points: np.ndarray, earlier: Sequence[np.ndarray], areas: np.ndarray
) -> np.ndarray:
    """Divide points among earlier masks, moved together to where the points now are.

    Each mask is widened to its share of `areas`, or the border would wander from frame to frame.
    """
    step = np.rint(points.mean(axis=0) - np.concatenate(earlier).mean(axis=0)).astype(int)
    everything = np.concatenate([points - step, *earlier])
    corner, shape = everything.min(axis=0) - 1, np.ptp(everything, axis=0) + 3
    distances = []
    for own, area in zip(earlier, areas * len(points) / areas.sum(), strict=True):
        mask = _mask(own - corner, shape)
        outside, inside = (cv2.distanceTransform(side, cv2.DIST_L2, 5) for side in (1 - mask, mask))
        widening = np.sqrt(area / np.pi) - np.sqrt(len(own) / np.pi)
        distances.append((outside - inside)[*(points - step - corner).T] - widening)
    return np.argmin(distances, axis=0)


def _mask(points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    mask = np.zeros(shape, np.uint8)
    mask[*points.T] = 1
    return mask
