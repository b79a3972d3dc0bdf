"""The cells that a plot of traces shows, and how they are summed up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.gappy import mean_of, quantile_of
from napari_te.model.result import Result
from napari_te.model.traces import Traces
from napari_te.plots.drawing import Drawing, Entry, short

MAX_REPORTERS = 6
AVERAGE_COLUMNS = {
    "median": ("lower quartile", "median", "upper quartile"),
    "mean": ("mean - SEM", "mean", "mean + SEM"),
}


@dataclass(frozen=True, eq=False)
class Shown:
    """The kept cells of some conditions, or of all."""

    traces: Traces
    conditions: Sequence[str] = ()
    quantities: Mapping[str, str] = field(default_factory=dict)
    """What each reporter's values are, where that is known."""
    result: Result | None = None
    """Its periods are shaded."""

    @cached_property
    def groups(self) -> dict[str, np.ndarray]:
        """Each condition's positions in the traces."""
        kept, names = self.traces.is_kept, self.traces.cells["condition"].to_numpy()
        wanted = self.conditions or self.traces.conditions
        groups = {name: np.flatnonzero(kept & (names == name)) for name in wanted}
        if not (groups := {name: rows for name, rows in groups.items() if len(rows)}):
            raise InputError("No cell is kept, so there are no traces to draw. See the exclusions.")
        return groups

    @property
    def reporters(self) -> tuple[str, ...]:
        """As many as there is room for."""
        return self.traces.reporters[:MAX_REPORTERS]

    @property
    def remarks(self) -> list[Entry]:
        """For a legend: what is left out."""
        count = len(self.traces.reporters)
        return [(None, f"first {MAX_REPORTERS} of {count} reporters")] * (count > MAX_REPORTERS)

    def axis_label(self, reporter: str) -> str:
        """Such as "ERK (C/N ratio)". A narrow axis breaks it before the bracket."""
        quantity = self.quantities.get(reporter, "").replace(" ratio", "\N{NO-BREAK SPACE}ratio")
        return short(reporter) + f" ({quantity})" * bool(quantity)

    def use_time(self, drawing: Drawing, grid: np.ndarray) -> np.ndarray:
        """Make time the x axis, and give the times on it."""
        traces = self.traces
        return traces.times * drawing.use_time(grid, traces.times, traces.time_unit, traces.moments)


def average(values: np.ndarray, how: str) -> np.ndarray:
    """(3, time) of (cell, time) values with gaps, as in `AVERAGE_COLUMNS`."""
    if how == "median":
        return np.array([quantile_of(values.T, share) for share in (0.25, 0.5, 0.75)])
    mean, counts = mean_of(values.T), np.isfinite(values).sum(axis=0)
    error = np.sqrt(mean_of((values - mean).T ** 2) / np.where(counts > 1, counts - 1, np.nan))
    return np.array([mean - error, mean, mean + error])


def count_cells(count: int) -> str:
    """Such as "1 cell" or "1,200 cells"."""
    return f"{count:,} cell{'s' * (count != 1)}"
