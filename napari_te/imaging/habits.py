"""How the cells of a movie move and change, which tells a likely link from an unlikely one."""

from dataclasses import dataclass

import numpy as np

LOOKS = ("area", "brightness")
FEWEST_LINKS = 5
LEAST_CHANGE = 0.03
"""Of a cell's area or brightness in a frame, however steady most cells are."""
MOST_FOR_LOOKS = 7.0
"""A change of area or brightness costs at most this: cells do round up, or light up."""
DOUBT_WHEN_FAST = 3.5
"""Fast cells meet many others, so each meeting must be clearer for a track to stay one cell's."""


@dataclass(frozen=True)
class Habits:
    """The defaults serve slow cells, whose masks overlap from frame to frame."""

    move: float
    """The median length of a step."""
    changes: tuple[tuple[float, float], ...] = ((0, 0.25), (0, np.inf))
    """For each of `LOOKS`, the median and the spread of the change in its logarithm."""
    overlap_gain: float = 2.0
    doubt: float = 1.5
    """A link is not made if another assignment costs less than this more."""

    @classmethod
    def of(cls, tracks: np.ndarray, cells: np.ndarray) -> "Habits | None":
        """Learnt from a first guess of each track's cell, which may be wrong for some."""
        if len(tracks) < FEWEST_LINKS:
            return None
        move = float(np.median(np.linalg.norm(cells["centre"] - tracks["centre"], axis=1)))
        changes = tuple(_usual_change(np.log(cells[name] / tracks[name])) for name in LOOKS)
        return cls(move, changes, 0, DOUBT_WHEN_FAST)

    def cost_of_looks(self, tracks: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """For pairs of a track and a cell, with heavy tails. A look that is NaN costs nothing."""
        costs = np.zeros(len(tracks))
        for name, (usual, spread) in zip(LOOKS, self.changes, strict=True):
            surprise = (np.log(cells[name] / tracks[name]) - usual) / spread
            costs += np.nan_to_num(np.minimum(1.5 * np.log1p(surprise**2), MOST_FOR_LOOKS))
        return costs


def _usual_change(changes: np.ndarray) -> tuple[float, float]:
    if not len(known := changes[np.isfinite(changes)]):
        return 0, np.inf
    usual = float(np.median(known))
    return usual, max(2.5 * float(np.median(np.abs(known - usual))), LEAST_CHANGE)
