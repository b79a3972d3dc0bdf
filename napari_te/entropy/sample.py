"""One condition's cells, arranged for estimates across cells."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isqrt

import numpy as np
import pandas as pd

from napari_te.entropy.baselines import closes_a_baseline
from napari_te.entropy.least_squares import divide
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.weights import Weights, weigh
from napari_te.model.result import Term
from napari_te.model.traces import Traces

MIN_CELLS_TO_CENTRE = 3
"""Centring a field of one or two cells would cost all or half of them."""
BLOCK_VALUES = 100_000
"""Frames are fitted in blocks of about this many observations, to bound the memory."""
CELLS_FOR_A_BASELINE = 200
"""Normalisation treats all cells alike, so these are enough to tell it."""
FEW_VALUES = 10_000
"""Fewer are added up sooner by one call of numpy than by several."""


class Sample:
    """Series as (time, cell) arrays, with the cells of a field side by side.

    Cells are centred in *groups*: a field, or the pool of fields that are too small for that.
    The independent *units* are each field of that pool as a whole, and every other cell.
    """

    def __init__(
        self, traces: Traces, rows: np.ndarray, names: Sequence[str], timeline: Timeline
    ) -> None:
        cells = traces.cells.iloc[rows]
        field = pd.factorize(cells["replicate"] + "\n" + cells["field"])[0]
        size = np.bincount(field)[field]
        group = np.where(size >= MIN_CELLS_TO_CENTRE, field, -1)
        order = np.lexsort((field, group))
        apart = np.where(group[order] < 0, -1, np.arange(len(rows)))

        self.condition: str = cells["condition"].iloc[0]
        self.rows = rows[order]
        """The cells' positions in the traces."""
        self.fields = field[order]
        self.replicates = cells["replicate"].to_numpy()[order]
        self.n_cells = len(rows)
        self.timeline = timeline
        self.series = {name: traces[name].T[np.ix_(timeline.frames, self.rows)] for name in names}
        self.has_gaps = any(np.isnan(values).any() for values in self.series.values())
        self.group_starts = _run_starts(group[order])
        self.unit_starts = np.union1d(_run_starts(self.fields), _run_starts(apart))

    @cached_property
    def weights(self) -> dict[str, Weights]:
        """How far to trust each cell and each observation, by series."""
        return {name: weigh(values, self.group_starts) for name, values in self.series.items()}

    @cached_property
    def is_missing(self) -> dict[str, np.ndarray]:
        """(time,): the frames in which no cell has a value, by series."""
        return {name: np.isnan(values).all(axis=1) for name, values in self.series.items()}

    @cached_property
    def ends_baseline(self) -> np.ndarray:
        """(time,): the frames whose values follow from the earlier ones, by normalisation."""
        some = slice(None, None, -(-self.n_cells // CELLS_FOR_A_BASELINE))
        return np.any([closes_a_baseline(own[:, some]) for own in self.series.values()], axis=0)

    @cached_property
    def earlier_means(self) -> dict[str, np.ndarray]:
        """(time, cell): each cell's mean distance from its group before each frame."""
        means = {}
        for name, own in self.weights.items():
            totals, counts = running_sums(own.deviations * own.trust), running_sums(own.trust)
            means[name] = divide(totals, counts)[:-1]
        return means

    def can_fit(self, terms: Sequence[Term], frames: np.ndarray) -> np.ndarray:
        """Which of the frames have the history for these terms, and something new to predict."""
        depth = max(lag for _, lag in terms)
        return (self.timeline.history[frames] >= depth) & ~self.ends_baseline[frames]

    def past_sums(
        self, running: np.ndarray, lags: range, frames: np.ndarray | None = None
    ) -> np.ndarray:
        """(time, cell): from `running_sums`, the sum over these lags, within each stretch."""
        frames = np.arange(len(self.timeline)) if frames is None else frames
        oldest = frames - np.minimum(lags[-1], self.timeline.history[frames])
        return running[np.maximum(frames - lags[0] + 1, oldest)] - running[oldest]

    def blocks(self, window: int = 1, span: range | None = None) -> Iterator[np.ndarray]:
        """Runs of frames of bounded size that overlap so as to hold each window once."""
        span = span or range(len(self.timeline))
        stop = span.stop - window + 1
        step = max(BLOCK_VALUES // self.n_cells, 4 * window)
        for start in range(span.start, stop, step):
            yield np.arange(start, min(start + step, stop) + window - 1)

    def sum_units(self, scores: np.ndarray) -> np.ndarray:
        """Add up the cells (last axis) of each unit."""
        if len(self.unit_starts) == self.n_cells:
            return scores
        return np.add.reduceat(scores, self.unit_starts, axis=-1)


def split_conditions(traces: Traces, given: Sequence[str], timeline: Timeline) -> list[Sample]:
    """The kept cells of each condition, with the reporters and any measures that are `given`."""
    names = list(dict.fromkeys([*traces.reporters, *given]))
    order = traces.kept_order()
    conditions = traces.cells["condition"].to_numpy()[order]
    groups = [order[conditions == condition] for condition in traces.conditions]
    return [Sample(traces, rows, names, timeline) for rows in groups if len(rows)]


def running_sums(values: np.ndarray) -> np.ndarray:
    """Along the first axis: row t is the sum of the rows before t."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]), values.dtype)
    if values.size < FEW_VALUES:
        np.cumsum(values, axis=0, out=sums[1:])
        return sums
    # numpy's cumsum adds one number at a time. Adding whole rows, first within blocks and then
    # from block to block, is several times as fast.
    rows, block = sums[1:], isqrt(len(values))
    rows[:] = values
    for at in range(1, block):
        rows[at::block] += rows[at - 1 : -1 : block]
    for start in range(block, len(rows), block):
        rows[start : start + block] += rows[start - 1]
    return sums


def sum_windows(values: np.ndarray, window: int) -> np.ndarray:
    """The sum over each run of `window` frames (first axis)."""
    n_windows = len(values) - window + 1
    return sum((values[i : i + n_windows] for i in range(1, window)), start=values[:n_windows])


def mean_windows(values: np.ndarray, window: int) -> np.ndarray:
    """The mean over each run of `window` frames (first axis)."""
    return sum_windows(values, window) / window


def _run_starts(codes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
