"""One condition's cells, arranged for estimates across cells."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.entropy.algebra import centre, divide
from napari_te.entropy.weights import Weights, weigh
from napari_te.model.timegrid import ordinary_steps
from napari_te.model.traces import Traces

MIN_CELLS_TO_CENTRE = 3
MANY_FIELDS = 30
BLOCK_VALUES = 100_000


class Sample:
    """Series as (time, cell) arrays, with the cells of a field side by side.

    Cells are centred in *groups*: a field, or the pool of fields that are too small for that.
    Signs are flipped in *units*: a small field as a whole, or else one cell.
    """

    def __init__(self, traces: Traces, rows: np.ndarray, names: Sequence[str]) -> None:
        cells = traces.cells.iloc[rows]
        field = pd.factorize(cells["replicate"] + "\n" + cells["field"])[0]
        size = np.bincount(field)[field]
        group = np.where(size >= MIN_CELLS_TO_CENTRE, field, -1)
        order = np.lexsort((field, group))
        whole = size[order] <= max(MIN_CELLS_TO_CENTRE + 1, len(rows) / MANY_FIELDS)

        self.condition: str = cells["condition"].iloc[0]
        self.fields = field[order]
        self.replicates = cells["replicate"].to_numpy()[order]
        self.n_cells = len(rows)
        self.times = traces.times
        self.series = {name: np.ascontiguousarray(traces[name][rows[order]].T) for name in names}
        self._earlier: dict[tuple[str, ...], np.ndarray] = {}
        self.group_starts = _run_starts(group[order])
        self.unit_starts = _run_starts(np.where(whole, self.fields, -1 - np.arange(len(rows))))
        self.flipped_alone = ~whole | (group[order] == -1)
        """Cells whose centring group reaches beyond their own unit."""

    @cached_property
    def weights(self) -> dict[str, Weights]:
        """How far to trust each cell and each observation, by series."""
        return {name: weigh(values, self.group_starts) for name, values in self.series.items()}

    @cached_property
    def history(self) -> np.ndarray:
        """For each frame, how many ordinary steps lead up to it."""
        frames = np.arange(len(self.times))
        starts_anew = np.concatenate([[True], ~ordinary_steps(self.times)])
        return frames - np.maximum.accumulate(np.where(starts_anew, frames, 0))

    def earlier_means(self, *names: str) -> np.ndarray:
        """(time, name, cell): each cell's mean distance from its group before each frame."""
        if names not in self._earlier:
            means = np.zeros((len(self.times) + 1, len(names), self.n_cells))
            total, count = np.zeros(means.shape[1:]), np.zeros(self.n_cells)
            for frames in self.blocks(1):
                trust = np.min([self.weights[name].trust[frames] for name in names], axis=0).astype(
                    float
                )
                values = np.nan_to_num(
                    np.stack([self.series[name][frames] for name in names], axis=1)
                )
                centre(values, trust, self.group_starts)
                values *= np.sqrt(trust)[:, None]
                totals, counts = total + np.cumsum(values, axis=0), count + np.cumsum(trust, axis=0)
                means[frames + 1] = totals * divide(1.0, counts)[:, None]
                total, count = totals[-1], counts[-1]
            self._earlier = {key: kept for key, kept in self._earlier.items() if len(key) == 1}
            self._earlier[names] = means
        return self._earlier[names]

    def blocks(self, window: int) -> Iterator[np.ndarray]:
        """Runs of frames of bounded size that overlap so as to hold each window once."""
        n_windows = len(self.times) - window + 1
        step = max(BLOCK_VALUES // self.n_cells, 4 * window, 12)
        for start in range(0, n_windows, step):
            yield np.arange(start, min(start + step, n_windows) + window - 1)

    def sum_units(self, scores: np.ndarray) -> np.ndarray:
        """Add up the cells (last axis) that are flipped together."""
        if len(self.unit_starts) == self.n_cells:
            return scores
        return np.add.reduceat(scores, self.unit_starts, axis=-1)


def at_common_pace(traces: Traces) -> Traces:
    """If a reporter was taken only every nth frame: those frames alone, one lag apart."""
    taken = np.flatnonzero(
        np.all([np.isfinite(values).any(axis=0) for values in traces.values], axis=0)
    )
    step = int(np.gcd.reduce(np.diff(taken))) if len(taken) > 2 else 1
    if step == 1:
        return traces
    return replace(
        traces.on_times(traces.times[taken[0] % step :: step]),
        delays={name: delay / step for name, delay in traces.delays.items()},
        notes=(
            *traces.notes,
            f"All reporters are there only every {step} frames, so one lag is {step} frames.",
        ),
    )


def split_conditions(traces: Traces, names: Sequence[str]) -> list[Sample]:
    """A sample of the kept cells of each condition. The order of the cells does not matter."""
    order = traces.cell_order()
    order = order[traces.cells["excluded"].to_numpy()[order] == ""]
    conditions = traces.cells["condition"].to_numpy()[order]
    groups = [order[conditions == condition] for condition in traces.conditions]
    return [Sample(traces, rows, names) for rows in groups if len(rows)]


def sum_windows(values: np.ndarray, window: int) -> np.ndarray:
    """The sum over each run of `window` frames (first axis)."""
    n_windows = len(values) - window + 1
    return sum((values[i : i + n_windows] for i in range(1, window)), start=values[:n_windows])


def _run_starts(codes: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate([[True], codes[1:] != codes[:-1]]))
