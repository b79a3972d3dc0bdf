"""Following cells from frame to frame, by distance and overlap. A doubtful link is not made."""

from collections.abc import Sequence

import numpy as np

from napari_te.imaging import linking
from napari_te.imaging.habits import Habits
from napari_te.imaging.objects import Objects
from napari_te.imaging.touching import Mended, Overlaps, part_and_rejoin
from napari_te.model.settings.cells import CellSettings
from napari_te.model.tracking import TrackedFrame

SLOW = 0.15
"""Where the typical move is below this many diameters, position and overlap settle the links."""
ROUNDS_WHEN_FAST = 3
MEDIAN_STEP = 1.18
"""In SDs of each axis, for random steps in a plane."""
LEAST_SPREAD = 0.1
"""In diameters: an outline's centre wanders this much, however still the cell."""
REACH = 5
"""Links are looked for within this many SDs, and between one and this many diameters."""
COST_OF_A_GAP = 2.0
UNEVEN_SISTERS, FARTHEST_SISTERS = 2.2, 3.5
"""The largest ratio of their areas, and their distance in roots of the mother's area."""
HALVED, OFF_CENTRE = 0.75, 0.3
"""Sisters above this share of the mother's area must centre on her, to this share of their gap."""
TRACK = np.dtype(
    [
        ("id", int),
        ("centre", float, 2),
        ("area", float),
        ("brightness", float),
        ("area_alone", float),  # when it was last seen without a touching neighbour
        ("seen_alone", int),
        ("missed", int),
        ("merged", bool),
    ]
)


class Tracker:
    """Takes the objects of one frame after another, and names each cell for good.

    With `mend_masks`, masks may be parted or rejoined to agree with the last frame.
    """

    def __init__(self, settings: CellSettings, mend_masks: bool) -> None:
        self._settings, self._mend_masks = settings, mend_masks
        self._tracks = np.zeros(0, TRACK)  # the last frame's cells in order, then the missing
        self._before: Objects | None = None
        self._drift = np.zeros(2)
        self._next_id = 1

    def add(
        self,
        objects: Objects,
        ids: np.ndarray | None = None,
        image: np.ndarray | None = None,
        later: Sequence[Objects] = (),
    ) -> TrackedFrame:
        """Track the next frame. With `ids` for its objects, only the drift is worked out.

        Its `image` tells fast cells apart, and `later` frames a division from a broken mask.
        """
        if not len(objects):  # a dropped frame says nothing of the cells
            return TrackedFrame(np.zeros(objects.shape, np.int32), self._drift_so_far())
        if self._before is None or ids is not None:
            if self._before is not None:
                self._follow_stage(self._before, objects)
            cells = _describe(objects, image)
            cells["id"] = np.arange(1, len(objects) + 1) if ids is None else ids
            return self._remember(objects, cells, self._tracks[:0], {})

        shift, move = self._follow_stage(self._before, objects)
        found, overlaps = self._mended(self._before, objects, shift, later)
        objects, tracks = found.objects, self._tracks
        is_fast = move > SLOW * objects.diameter
        cells = _describe(objects, image if is_fast else None)
        cells["merged"], cells["seen_alone"] = found.merged, ~found.parted

        chosen, ended = self._link(cells, overlaps, Habits(move), objects.diameter, is_fast)
        mothers = _find_divisions(tracks, cells, chosen)
        ended[list(mothers.values())] = True
        # A track ends where it goes into a heap of cells, whether or not it was linked to it.
        ended |= (chosen >= 0) & cells["merged"][chosen] & ~tracks["merged"]
        ended[overlaps.before[cells["merged"][overlaps.now] & (chosen[overlaps.before] < 0)]] = True

        going_on = (chosen >= 0) & ~ended
        _continue(tracks[going_on], cells, chosen[going_on])
        new = np.flatnonzero(cells["id"] == 0)
        cells["id"][new] = self._next_id + np.arange(len(new))
        tracks["missed"] += 1
        missing = tracks[(chosen < 0) & ~ended & (tracks["missed"] <= self._settings.max_gap)]
        parents = {
            int(cells["id"][cell]): int(tracks["id"][mother])
            for cell, mother in mothers.items()
            if not tracks["merged"][mother]
        }
        return self._remember(objects, cells, missing, parents)

    def _mended(
        self, before: Objects, now: Objects, shift: np.ndarray, later: Sequence[Objects]
    ) -> tuple[Mended, Overlaps]:
        overlaps = Overlaps.of(before, now, shift)
        if not self._mend_masks:
            return Mended(now, np.zeros(len(now), bool), np.zeros(len(now), bool)), overlaps
        last = self._tracks[: len(before)]
        known = last["area_alone"], last["seen_alone"] > 1, ~last["merged"]
        found = part_and_rejoin(before, now, later, overlaps, *known)
        return found, overlaps if found.objects is now else Overlaps.of(
            before, found.objects, shift
        )

    def _link(
        self, cells: np.ndarray, overlaps: Overlaps, habits: Habits, diameter: float, is_fast: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each track's cell or -1, and whether that is in doubt. Fast cells' habits are learnt."""
        tracks = self._tracks
        for rounds_left in reversed(range(ROUNDS_WHEN_FAST if is_fast else 1)):
            links = self._candidates(cells, overlaps, habits, diameter)
            chosen = linking.assign(links, len(tracks), len(cells))
            if rounds_left:
                habits = Habits.of(tracks[chosen >= 0], cells[chosen[chosen >= 0]]) or habits
        doubtful = np.zeros(len(tracks), bool)
        doubtful[linking.doubtful(links, chosen, len(cells), habits.doubt)] = True
        return chosen, doubtful

    def _follow_stage(self, before: Objects, now: Objects) -> tuple[np.ndarray, float]:
        shift, move = linking.estimate_step(before.centres, now.centres, now.diameter)
        self._drift = self._drift + shift
        self._tracks["centre"] += shift
        return shift, move

    def _candidates(
        self, cells: np.ndarray, overlaps: Overlaps, habits: Habits, diameter: float
    ) -> linking.Links:
        tracks = self._tracks
        spread = np.sqrt(1 + tracks["missed"]) * max(
            habits.move / MEDIAN_STEP, LEAST_SPREAD * diameter
        )
        reach = np.clip(REACH * spread, diameter, REACH * diameter)
        if self._settings.max_move:
            reach = np.sqrt(1 + tracks["missed"]) * self._settings.max_move
        track, cell, distance = linking.nearby_pairs(tracks["centre"], cells["centre"], reach)

        shared = np.zeros(len(track))
        _, linked, overlapping = np.intersect1d(
            track * len(cells) + cell, overlaps.before * len(cells) + overlaps.now, True, True
        )
        shared[linked] = overlaps.pixels[overlapping]
        union = tracks["area"][track] + cells["area"][cell] - shared
        # Student's t with 6 degrees of freedom, in a plane: now and then a cell does leap.
        costs = 4 * np.log1p((distance / spread[track]) ** 2 / 6)
        costs += habits.cost_of_looks(tracks[track], cells[cell])
        costs += COST_OF_A_GAP * tracks["missed"][track] - habits.overlap_gain * shared / union
        return linking.Links(track, cell, costs)

    def _remember(
        self, objects: Objects, cells: np.ndarray, missing: np.ndarray, parents: dict[int, int]
    ) -> TrackedFrame:
        self._before, self._tracks = objects, np.concatenate([cells, missing])
        self._next_id = max(self._next_id, int(cells["id"].max()) + 1)
        merged = tuple(cells["id"][cells["merged"]].tolist())
        labels = objects.paint(cells["id"].astype(np.int32))
        return TrackedFrame(labels, self._drift_so_far(), merged, parents)

    def _drift_so_far(self) -> tuple[float, float]:
        return float(self._drift[0]), float(self._drift[1])


def _describe(objects: Objects, image: np.ndarray | None) -> np.ndarray:
    cells = np.zeros(len(objects), TRACK)
    cells["brightness"] = np.nan
    if image is not None:
        light = objects.mean(objects.take(image)) - image[::8, ::8].min()
        cells["brightness"] = np.maximum(light, 1e-30)
    cells["centre"], cells["seen_alone"] = objects.centres, 1
    cells["area"] = cells["area_alone"] = objects.areas
    return cells


def _continue(tracks: np.ndarray, cells: np.ndarray, at: np.ndarray) -> None:
    """Hand the tracks' ids and history on to their cells."""
    cells["id"][at] = tracks["id"]
    cells["area_alone"][at] = np.where(
        cells["seen_alone"][at], cells["area"][at], tracks["area_alone"]
    )
    cells["seen_alone"][at] += tracks["seen_alone"]
    cells["merged"][at] |= tracks["merged"]


def _find_divisions(tracks: np.ndarray, cells: np.ndarray, chosen: np.ndarray) -> dict[int, int]:
    """Each daughter cell's mother track: two like cells whose middle is where one cell was."""
    unclaimed = np.flatnonzero(np.bincount(chosen[chosen >= 0], minlength=len(cells)) == 0)
    mothers: dict[int, int] = {}
    if not len(unclaimed):
        return mothers
    nearest = linking.search_tree(tracks["centre"]).query(cells["centre"][unclaimed], 3)[1]
    for cell, near in zip(unclaimed.tolist(), nearest.tolist(), strict=True):
        for mother in (index for index in near if index < len(tracks)):
            others = [chosen[mother]] if chosen[mother] >= 0 else unclaimed[nearest[:, 0] == mother]
            sister = next((int(other) for other in others if other != cell), None)
            if sister is None or cell in mothers or sister in mothers or tracks["missed"][mother]:
                continue
            if _look_like_daughters(cells[[cell, sister]], tracks[mother]):
                mothers |= {cell: mother, sister: mother}
    return mothers


def _look_like_daughters(pair: np.ndarray, mother: np.ndarray) -> bool:
    size, areas = np.sqrt(mother["area"]), pair["area"]
    apart = np.linalg.norm(pair["centre"][0] - pair["centre"][1])
    off_centre = np.linalg.norm(pair["centre"].mean(axis=0) - mother["centre"])
    leeway = size if areas.max() < HALVED * mother["area"] else OFF_CENTRE * apart
    are_alike = areas.max() < UNEVEN_SISTERS * areas.min()
    return bool(are_alike and apart < FARTHEST_SISTERS * size and off_centre < leeway)
