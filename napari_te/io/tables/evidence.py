"""What the numbers themselves say of a reading, whatever the columns are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.model.gappy import mean_of
from napari_te.model.timegrid import ordinary_steps

Pairs = tuple[np.ndarray, np.ndarray]
"""Rows, and for each a later row of the same cell."""
FAR = 4
"""Frames: far enough for a trace to move on, and near enough to stay within one group of cells."""
SAMPLE = 300
"""So many cells and times are enough for any of these judgements."""
FEWEST_PAIRS = 10
LEVELS_APART = 2
"""Noise without levels is about as rough across the columns as down them."""
MOSTLY = 0.8
"""The share of a clock's steps that go on as usual, between pauses or blocks of rows."""
CHANCE = 1
"""In noise, that ratio of moves scatters by 0.4 over the root of the number of frames."""
DEALS = 5
"""Of the values anew, whose mean stands for noise."""
LEAST_MARGIN, MARGIN_OF_CHANCE = 0.05, 4
"""By which the smoothest direction must win. The second goes over the root of the values' count."""
NOTHING = 1e-12
"""A size that is only rounding."""


@dataclass(frozen=True)
class Grid:
    """A trial of which cell and which time each row belongs to."""

    cells: np.ndarray
    slots: np.ndarray
    """The rank of each row's time; -1 for a row that takes no part."""

    @classmethod
    def at(cls, times: np.ndarray) -> "Grid":
        """With all rows in one cell."""
        return cls(np.zeros(len(times), np.int64), pd.factorize(times, sort=True)[0])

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
    def advances(self) -> np.ndarray:
        """In that order: by how many times a row follows its cell's last; -1 for the first."""
        is_first = np.diff(self.cells[self.order], prepend=-1) != 0
        return np.where(is_first, -1, np.diff(self.slots[self.order], prepend=0))

    @property
    def firsts(self) -> np.ndarray:
        """A row of each cell."""
        return self.order[self.advances < 0]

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

    def changes(self, values: np.ndarray) -> np.ndarray:
        """Of a column, in each of those steps."""
        return values[self.steps[1]] - values[self.steps[0]]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """A sample of a column as (cell, time)."""
        rows = self.order[np.maximum(self.cells, self.slots)[self.order] < SAMPLE]
        matrix = np.full([min(part.max() + 1, SAMPLE) for part in (self.cells, self.slots)], np.nan)
        matrix[self.cells[rows], self.slots[rows]] = values[rows]
        return matrix


def determines(known: np.ndarray, other: np.ndarray) -> bool:
    """Do the rows that share a code in `known` all have the same entry in `other`?"""
    by_known = np.zeros(int(known.max(initial=0)) + 1, other.dtype)
    by_known[known] = other
    return np.array_equal(by_known[known], other, equal_nan=True)


def continuity(values: np.ndarray, pairs: Pairs, together: np.ndarray) -> float:
    """The correlation within pairs, once the mean of the rows that are `together` is taken out.

    Near 1 for one cell in two frames, near 0 for two cells, and NaN if there is too little to say.
    """
    rows = np.array(pairs)[:, :: len(pairs[0]) // SAMPLE**2 + 1]
    rows = rows[:, np.isfinite(values[rows]).all(axis=0)]
    before, after = (centred(values[side], together[side]) for side in rows)
    scale = np.linalg.norm(before) * np.linalg.norm(after)
    return (
        float(before @ after / scale) if len(after) >= FEWEST_PAIRS and scale > NOTHING else np.nan
    )


def is_mere_noise(columns: Sequence[np.ndarray], frames: Grid) -> bool:
    """Do the deciles move from frame to frame as they would if all values were dealt out anew?

    Those of cells move less, however the cells are numbered; or more, if they respond.
    """
    rows, rng = frames.order[: SAMPLE**2], np.random.default_rng(0)
    images, ratios = frames.split(frames.slots + 1).cells[rows], []
    for values in (centred(column[rows], images) for column in columns):
        deals = pd.DataFrame(np.array([values, *(rng.permutation(values) for _ in range(DEALS))]).T)
        deals = (deals - deals.groupby(images).transform("mean")).groupby(images, sort=False)
        moves = deals.quantile(np.arange(0.05, 1, 0.1)).groupby(level=1).diff().abs().sum()
        ratios.append((moves[0] + NOTHING) / (moves[1:].mean() + NOTHING))
    return bool(np.mean(np.abs(np.log(ratios))) < CHANCE / np.sqrt(deals.ngroups))


def roughness(traces: np.ndarray) -> float:
    """The change over one step of (cell, time) values, relative to that over several."""
    # Without what the cells share: the levels of a few neighbours could look smooth by chance.
    traces, far = traces - mean_of(traces.T), min(FAR, traces.shape[1] - 1)
    if far <= 1:
        return 1.0
    short, long = (_mean_size(traces[:, lag:] - traces[:, :-lag]) for lag in (1, far))
    return short / long if short > 0 and long > 0 else 1.0


def smoothest(roughnesses: Sequence[float], n_values: int) -> int | None:
    """Which of several directions is time: the one that is smoother beyond chance, if any is."""
    best, second = np.sort(roughnesses)[:2]
    margin = LEAST_MARGIN + MARGIN_OF_CHANCE / np.sqrt(max(n_values, 1))
    return int(np.argmin(roughnesses)) if best < min(second, 1) - margin else None


def time_axis(values: np.ndarray) -> int | None:
    """The axis along which a matrix holds traces, if it shows."""
    values = values[:SAMPLE, :SAMPLE]
    return smoothest([roughness(values.T), roughness(values)], int(np.isfinite(values).sum()))


def have_levels(columns: np.ndarray) -> bool:
    """Do columns lie far apart for how much they jitter? Cells do, and successive frames not."""
    down, across = (_mean_size(np.diff(columns, 2, axis)) for axis in (0, 1))
    return bool(LEVELS_APART * down < across)


def is_clock(values: np.ndarray) -> bool:
    """Do the values rise, mostly in even steps?"""
    values = values[np.isfinite(values)]
    rises = len(values) > 1 and bool((values[1:] > values[:-1]).all())
    return rises and ordinary_steps(values).mean() > 0.5


def could_be_ids(values: np.ndarray) -> bool:
    """Ids count by ones, but for those that were dropped. Times may have any step and sign."""
    values = np.unique(values[np.isfinite(values)])
    steps = np.diff(values)
    is_paced = len(steps) > 1 and steps.min() > 1 and is_clock(values)
    return not (is_paced or (values < 0).any() or (values % 1).any())


def centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Less the mean of their group."""
    return values - pd.Series(values).groupby(groups).transform("mean").to_numpy()


def _mean_size(values: np.ndarray) -> float:
    return float(mean_of(np.abs(values).ravel()))
