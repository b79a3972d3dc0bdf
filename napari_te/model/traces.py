"""Reporter values by cell and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.names import natural_key
from napari_te.model.timegrid import common_grid

DEFAULT_CONDITION = "all"
DEFAULT_FIELD = "0"
CELL_COLUMNS = ["condition", "replicate", "field", "cell", "excluded"]


@dataclass(frozen=True, eq=False)
class Traces:
    """Single-cell time courses of one or more reporters."""

    reporters: tuple[str, ...]
    values: np.ndarray
    """float64 (reporter, cell, time), NaN for gaps. Excluded cells keep their values."""
    times: np.ndarray
    """Increasing, in `time_unit`."""
    cells: pd.DataFrame
    """A row of text per cell: condition, replicate, field, cell, and the reason it is excluded.

    Condition, field and cell together name a cell. Replicate and excluded may be empty.
    """
    time_unit: str = "frame"
    """"s", "min", "h", "frame", or "" where a table does not say."""
    stimulus_time: float | None = None
    gaps: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each reason, the (cell, time) mask of frames that it turned into gaps."""
    measures: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other (cell, time) values: the movie's frame, y, x, area, background, drift."""
    delays: Mapping[str, float] = field(default_factory=dict)
    """When within a frame each reporter was taken, as a share of the interval, where known."""
    notes: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        arrays: Mapping[str, Any],
        times: Any = None,
        field: Any = None,
        condition: Any = None,
        *,
        replicate: Any = None,
        cell: Any = None,
        time_unit: str | None = None,
    ) -> "Traces":
        """Build traces from one (cell, time) array per reporter.

        `field`, `condition`, `replicate` and `cell` hold one name per cell, or one for all.
        """
        shapes = {name: np.shape(array) for name, array in arrays.items()}
        if len(set(shapes.values())) != 1 or len(next(iter(shapes.values()))) != 2:
            raise InputError(f"Give every reporter as one (cell, time) shape, not {shapes}.")
        values = np.array(list(arrays.values()), dtype=float)
        values[np.isinf(values)] = np.nan
        n_cells, n_times = values.shape[1:]

        def per_cell(given: Any, default: Any) -> np.ndarray:
            names = np.asarray(default if given is None else given).astype(str)
            return np.broadcast_to(names, n_cells)

        cells = pd.DataFrame(
            {
                "condition": per_cell(condition, DEFAULT_CONDITION),
                "replicate": per_cell(replicate, ""),
                "field": per_cell(field, DEFAULT_FIELD),
                "cell": per_cell(cell, np.arange(n_cells)),
                "excluded": "",
            }
        )
        if time_unit is None:
            time_unit = "frame" if times is None else ""
        times = np.arange(n_times) if times is None else times
        return cls(tuple(arrays), values, np.asarray(times, dtype=float), cells, time_unit)

    @classmethod
    def pool(cls, parts: Sequence["Traces"]) -> "Traces":
        """Join the cells of several fields or conditions on one time grid."""
        times, slots = common_grid([part.times for part in parts])

        def join(arrays: list[np.ndarray | None], fill: float | bool) -> np.ndarray:
            blocks = [np.full((len(part.cells), len(times)), fill) for part in parts]
            for block, own, array in zip(blocks, slots, arrays, strict=True):
                if array is not None:
                    block[:, own] = array
            return np.concatenate(blocks)

        reasons = dict.fromkeys(reason for part in parts for reason in part.gaps)
        measures = dict.fromkeys(name for part in parts for name in part.measures)
        return replace(
            parts[0],
            values=np.array(
                [join([p[name] for p in parts], np.nan) for name in parts[0].reporters]
            ),
            times=times,
            cells=pd.concat([part.cells for part in parts], ignore_index=True),
            gaps={name: join([p.gaps.get(name) for p in parts], False) for name in reasons},
            measures={
                name: join([p.measures.get(name) for p in parts], np.nan) for name in measures
            },
            notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        )

    def __getitem__(self, name: str) -> np.ndarray:
        """The (cell, time) values of a reporter or a measure."""
        if name in self.reporters:
            return self.values[self.reporters.index(name)]
        if name in self.measures:
            return self.measures[name]
        known = ", ".join([*self.reporters, *self.measures])
        raise InputError(f"There is no reporter or measure named {name}. Choose one of: {known}.")

    @property
    def conditions(self) -> tuple[str, ...]:
        """The conditions, in order of first appearance."""
        return tuple(self.cells["condition"].unique())

    def select(self, cells: np.ndarray) -> "Traces":
        """The cells picked by a mask or by positions."""
        return replace(
            self,
            values=self.values[:, cells],
            cells=self.cells.iloc[cells].reset_index(drop=True),
            gaps={reason: mask[cells] for reason, mask in self.gaps.items()},
            measures={name: array[cells] for name, array in self.measures.items()},
        )

    def kept(self) -> "Traces":
        """The cells that are not excluded."""
        keep = (self.cells["excluded"] == "").to_numpy()
        return self if keep.all() else self.select(keep)

    def cell_order(self) -> np.ndarray:
        """Positions that sort the cells by field and name, whatever order they came in."""
        keys = [
            (natural_key(field), condition, natural_key(cell))
            for condition, field, cell in self.cells[["condition", "field", "cell"]].to_numpy()
        ]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=int)
