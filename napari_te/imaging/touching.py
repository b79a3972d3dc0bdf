"""Touching cells: the last frame settles whether touching cells are one or two."""

from dataclasses import dataclass

import numpy as np

from napari_te.imaging.morphology import Objects

MOSTLY = 0.55
PRESSED_TOGETHER = 0.75
"""Two cells whose union keeps this share of their areas touch; with less they overlap."""
LARGEST_SINGLE = 1.5  # typical areas


@dataclass(frozen=True)
class Overlaps:
    """The pairs of an earlier and a current object that share pixels."""

    before: np.ndarray
    now: np.ndarray
    pixels: np.ndarray

    @classmethod
    def of(cls, before: Objects, now: Objects, shift: np.ndarray) -> "Overlaps":
        """After moving the earlier objects by the stage's shift."""
        height, width = now.shape
        dy, dx = np.rint(shift).astype(int)
        y, x = before.coordinates
        inside = (y >= -dy) & (y < height - dy) & (x >= -dx) & (x < width - dx)
        under = now.numbered.ravel().take(before.pixels + (dy * width + dx), mode="clip") * inside
        pairs = before.owners * (len(now) + 1) + under.astype(np.intp)
        # Neighbouring pixels mostly repeat a pair: count runs, then add the runs up.
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        codes, runs = np.unique(pairs[starts], return_inverse=True)
        counts = np.bincount(runs, np.diff(starts, append=len(pairs)))
        earlier, later = np.divmod(codes, len(now) + 1)
        return cls(earlier[later > 0], later[later > 0] - 1, counts[later > 0])


@dataclass(frozen=True)
class Mended:
    """The objects of a frame, and what was done to each."""

    objects: Objects
    parted: np.ndarray
    joined: np.ndarray
    merged: np.ndarray
    """Several cells on top of each other, which cannot be parted."""


def part_and_rejoin(
    before: Objects,
    now: Objects,
    overlaps: Overlaps,
    areas_alone: np.ndarray,
    established: np.ndarray,
    may_join: np.ndarray,
) -> Mended:
    """Part the cells that have come to touch, and rejoin a cell that fell in two.

    The arrays describe the earlier objects: the area when last seen alone, whether seen alone
    more than once, and whether it may be rejoined again.
    """
    typical = np.pi * now.diameter**2 / 4
    renamed = np.arange(len(now))
    joined: list[int] = []
    parted: list[int] = []
    merged: list[int] = []

    pieces = overlaps.pixels > MOSTLY * now.areas[overlaps.now]
    for whole, parts in _several(overlaps.before[pieces], overlaps.now[pieces]):
        area, radii = now.areas[parts].sum(), np.sqrt(now.areas[parts] / np.pi)
        apart = np.linalg.norm(now.centres[parts] - now.centres[parts[0]], axis=1)
        single = area < min(LARGEST_SINGLE * typical, 1.3 * before.areas[whole])
        if may_join[whole] and single and (apart < 1.15 * (radii + radii[0])).all():
            renamed[parts] = parts[0]
            joined.append(parts[0])
    owners = renamed[now.owners] if joined else now.owners.copy()

    swallowed = overlaps.pixels > MOSTLY * before.areas[overlaps.before]
    unions = _several(overlaps.now[swallowed], overlaps.before[swallowed])
    inside = np.flatnonzero(np.isin(np.arange(len(now)), [u for u, _ in unions])[now.owners])
    inside_owners, next_name = now.owners[inside], len(now)
    for union, cells in unions:
        area = now.areas[union]
        if not (established[cells].all() or area > LARGEST_SINGLE * typical):
            continue
        if area >= PRESSED_TOGETHER * areas_alone[cells].sum():
            in_union = inside[inside_owners == union]
            points = np.stack([axis[in_union] for axis in now.coordinates], axis=1)
            owners[in_union] = next_name + _nearest_cell(
                points, before.centres[cells], areas_alone[cells]
            )
            parted += range(next_name, next_name + len(cells))
            next_name += len(cells)
        elif np.sort(areas_alone[cells])[-2] > 0.4 * areas_alone[cells].max():
            merged.append(union)
    if not (joined or parted):
        return Mended(now, *(np.isin(renamed, names) for names in (parted, joined, merged)))
    objects = Objects.from_pixels(now.shape, now.pixels, owners)
    return Mended(objects, *(np.isin(objects.ids, names) for names in (parted, joined, merged)))


def _several(keys: np.ndarray, members: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """The keys that occur more than once, each with its members."""
    return [(key, members[keys == key]) for key in np.flatnonzero(np.bincount(keys) > 1).tolist()]


def _nearest_cell(points: np.ndarray, centres: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Divide points among discs of these areas, moved together to where the points now are."""
    centres = centres + points.mean(axis=0) - np.average(centres, axis=0, weights=areas)
    return (np.square(points[:, None] - centres).sum(axis=2) - areas / np.pi).argmin(axis=1)
