"""What the numbers themselves say of a reading, whatever the columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.model.timegrid import ordinary_steps

Pairs = tuple[np.ndarray, np.ndarray]
"""Rows, and for each a later row of the same cell."""
FAR = 4
"""Frames: far enough for a trace to move on, and near enough to stay within one group of cells."""
MOST_PAIRS = 50_000
FEWEST_PAIRS = 10


@dataclass(frozen=True)
class Grid:
    """A trial of which cell and which time each row belongs to."""

    cells: np.ndarray
    slots: np.ndarray
    """The rank of each row's time; -1 for a row that takes no part."""

    def split(self, *labels: np.ndarray) -> "Grid":
        """With the cells told apart by the codes of more columns."""
        cells = self.cells
        for codes in labels:
            cells = pd.factorize(cells * (int(codes.max()) + 1) + codes)[0]
        return Grid(cells, self.slots)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, by cell and time."""
        order = np.argsort(self.cells * (self.slots.max() + 1) + self.slots, kind="stable")
        return order[self.slots[order] >= 0]

    @cached_property
    def is_first(self) -> np.ndarray:
        """In that order: does a row begin a cell?"""
        return np.diff(self.cells[self.order], prepend=-1) != 0

    @cached_property
    def advances(self) -> np.ndarray:
        """In that order: by how many times a row follows its cell's last; -1 for the first."""
        return np.where(self.is_first, -1, np.diff(self.slots[self.order], prepend=0))

    @property
    def firsts(self) -> np.ndarray:
        """A row of each cell."""
        return self.order[self.is_first]

    @property
    def repeats(self) -> float:
        """The share of rows that have the cell and time of another."""
        return np.count_nonzero(self.advances == 0) / max(len(self.order), 1)

    @property
    def n_steps(self) -> int:
        """How often a cell goes on to a later time."""
        return int(np.count_nonzero(self.advances > 0))

    @cached_property
    def steps(self) -> Pairs:
        """The rows between which it does so."""
        later = np.flatnonzero(self.advances > 0)
        return self.order[later - 1], self.order[later]

    def is_constant(self, codes: np.ndarray) -> bool:
        """Does a column stay the same within every cell?"""
        return bool((codes[self.steps[0]] == codes[self.steps[1]]).all())


def thinned(pairs: Pairs) -> Pairs:
    """Enough of them for any of these judgements."""
    every = len(pairs[0]) // MOST_PAIRS + 1
    return pairs[0][::every], pairs[1][::every]


def continuity(values: np.ndarray, pairs: Pairs, together: np.ndarray) -> float:
    """The correlation within pairs, once the mean of the rows that are `together` is taken out.

    Near 1 for one cell in two frames, near 0 for two cells, and NaN if there is too little to say.
    """
    before, after = thinned(pairs)
    known = np.isfinite(values[before] + values[after])
    if known.sum() < FEWEST_PAIRS:
        return np.nan
    sides = []
    for rows in (before[known], after[known]):
        groups = pd.factorize(together[rows])[0]
        means = np.bincount(groups, values[rows]) / np.bincount(groups)
        sides.append(values[rows] - means[groups])
    scale = np.linalg.norm(sides[0]) * np.linalg.norm(sides[1])
    return float(sides[0] @ sides[1] / scale) if scale > 1e-12 else np.nan


def roughness(series: np.ndarray) -> float:
    """The change over one step of (series, step) values, relative to that over several."""
    far = min(FAR, series.shape[1] - 1)
    changes = [np.abs(series[:, lag:] - series[:, :-lag]) for lag in (1, far) if far > 1]
    means = [_mean(change) for change in changes]
    return float(means[0] / means[1]) if means and np.min(means) > 0 else 1.0


def smoothest(roughnesses: Sequence[float], n_values: int) -> int | None:
    """Which of several directions is time: the one that is smoother beyond chance, if any is."""
    best, second = np.sort(roughnesses)[:2]
    margin = 0.05 + 4 / np.sqrt(max(n_values, 1))
    return int(np.argmin(roughnesses)) if best < min(second, 1) - margin else None


def time_axis(values: np.ndarray) -> int | None:
    """The axis along which a matrix holds traces, if it shows."""
    # Neighbouring cells' levels are few numbers, and could look smooth by chance.
    scores = [roughness(series - _mean(series, 0)) for series in (values.T, values)]
    return smoothest(scores, int(np.isfinite(values).sum()))


def is_clock(values: np.ndarray) -> bool:
    """Do the values rise, mostly in even steps?"""
    values = values[np.isfinite(values)]
    rises = len(values) > 1 and bool((values[1:] > values[:-1]).all())
    return rises and ordinary_steps(values).mean() > 0.5


def summaries(cells: np.ndarray) -> dict[str, np.ndarray]:
    """What a spreadsheet's user adds beside (time, cell) values."""
    counts, mean = np.isfinite(cells).sum(axis=1), _mean(cells, 1)
    deviation = np.sqrt(np.nansum((cells - mean[:, None]) ** 2, axis=1) / (counts - 1).clip(1))
    middle = np.stack([(counts - 1) // 2, counts // 2], axis=1)
    return {
        "mean": mean,
        "median": np.take_along_axis(np.sort(cells), middle, axis=1).mean(axis=1),
        "sum": mean * counts,
        "standard deviation": deviation,
        "standard error": deviation / np.sqrt(counts.clip(1)),
    }


def distances(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """How far each of the (time, column) values is from a trace: in level, and in its steps.

    A cell may lie near the mean, but it does not share the mean's noise.
    """
    off = columns - target[:, None]
    return np.array([_mean(np.abs(off), 0), _mean(np.abs(np.diff(off, axis=0)), 0)])


def _mean(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    """Without the gaps, and without a warning where there is nothing else."""
    counts = np.isfinite(values).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts, counts, np.nan)
