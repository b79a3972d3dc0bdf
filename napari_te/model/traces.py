"""Reporter values by cell and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.long_form import DEFAULT_CONDITION, DEFAULT_FIELD, from_long, to_long
from napari_te.model.names import natural_key
from napari_te.model.settings.workbench import STIMULUS
from napari_te.model.sparse import Sparse, check_size
from napari_te.model.timegrid import JITTER, common_grid, nearest_slots, usual_interval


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

    The first four together name a cell. Replicate and excluded may be empty.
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
    events: Mapping[str, float] = field(default_factory=dict)
    """The time of each named event. One at `stimulus_time` names the stimulus."""
    order: tuple[str, ...] = ()
    """The conditions that come first."""
    from_measures: Mapping[str, str] = field(default_factory=dict)
    """For each reporter that is no sensor, its measure."""

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.reporters), len(self.cells), self.times.size):
            raise InputError(
                f"The values are (reporter, cell, time) {self.values.shape}, but there are"
                f" {len(self.reporters)} reporters, {len(self.cells)} cells and {self.times.size}"
                " times."
            )
        if not (np.isfinite(self.times).all() and (np.diff(self.times) > 0).all()):
            raise InputError("The times must be numbers that increase.")
        for name in ("gaps", "measures"):
            object.__setattr__(self, name, self.sparse(name))

    @property
    def is_kept(self) -> np.ndarray:
        """(cell,): which cells are not excluded."""
        return (self.cells["excluded"] == "").to_numpy()

    def equals(self, other: "Traces") -> bool:
        """Whether both hold the same in every respect, with gaps in the same places."""
        return _is_same(vars(self), vars(other))

    def sparse(self, name: str) -> Sparse:
        """The "gaps" or the "measures" as they are stored."""
        return Sparse.of(getattr(self, name), self.values.shape[1:])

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
        values = np.empty((len(shapes), *next(iter(shapes.values()))))
        for reporter, array in zip(values, arrays.values(), strict=True):
            reporter[:] = np.ma.filled(np.ma.asarray(array, float), np.nan)
        values[np.isinf(values)] = np.nan
        n_cells, n_times = values.shape[1:]

        def per_cell(given: Any, default: Any) -> np.ndarray:
            names = np.asarray(default if given is None else given).astype(str)
            if names.shape not in ((), (n_cells,)):
                raise InputError(
                    f"Give one name for each of the {n_cells} cells, not {names.size}."
                )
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
    def from_dataframe(cls, table: pd.DataFrame, time_unit: str = "") -> "Traces":
        """From a row per cell and time, with the columns of `to_dataframe`.

        `cell` and `time` are required. `read_traces` takes DataFrames in other layouts too.
        """
        return cls(**from_long(table), time_unit=time_unit)

    def to_dataframe(self) -> pd.DataFrame:
        """A row per cell and time, as in traces.csv."""
        table = to_long(self, bool((self.cells["replicate"] != "").any()))
        return table.astype(dict.fromkeys(table.select_dtypes("category"), str))

    @classmethod
    def pool(cls, parts: Sequence["Traces"]) -> "Traces":
        """Join the cells of several fields or conditions on one time grid."""
        if len({frozenset(part.reporters) for part in parts}) > 1:
            found = " and ".join(dict.fromkeys(", ".join(part.reporters) for part in parts))
            raise InputError(f"The reporters differ ({found}). Give them the same names (--names).")
        unit = parts[0].time_unit
        if any(part.time_unit != unit for part in parts):
            raise InputError(
                "Some inputs have times in another unit than others, or none. "
                "Give the frame interval (--interval)."
            )
        times, slots = common_grid([part.times for part in parts])
        reporters, ends = parts[0].reporters, np.cumsum([len(part.cells) for part in parts])
        check_size(len(reporters), ends[-1], len(times))
        if len(parts) == 1 and len(times) == len(parts[0].times):
            return parts[0]
        values = np.full((len(reporters), ends[-1], len(times)), np.nan)
        for block, part, placed in zip(
            np.split(values, ends[:-1], axis=1), parts, slots, strict=True
        ):
            block[:, :, placed] = [part[name] for name in reporters]

        def join(name: str) -> Sparse:
            return Sparse.stack(
                [
                    p.sparse(name).retimed(placed, len(times))
                    for p, placed in zip(parts, slots, strict=True)
                ]
            )

        return replace(
            parts[0],
            values=values,
            times=times,
            cells=pd.concat([part.cells for part in parts], ignore_index=True),
            gaps=join("gaps"),
            measures=join("measures"),
            delays=max(
                (part.delays for part in parts),
                key=lambda delays: np.ptp([*delays.values()]) if delays else -1,
            ),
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
        """Those of `order`, then the others as they first appear."""
        present = list(self.cells["condition"].unique())
        return tuple(dict.fromkeys([*(name for name in self.order if name in present), *present]))

    @property
    def moments(self) -> dict[str, float]:
        """The stimulus and the events by name, in the order of their times."""
        moments = dict(self.events)
        if self.stimulus_time is not None and self.stimulus_time not in moments.values():
            moments.setdefault(STIMULUS, self.stimulus_time)
        return dict(sorted(moments.items(), key=lambda moment: moment[1]))

    @property
    def onset(self) -> float | None:
        """When the baseline ends: at the stimulus, or time 0 of a table, or the first event."""
        if self.stimulus_time is not None or self.times[0] < 0:
            return self.stimulus_time or 0.0
        return min(self.events.values(), default=None)

    def select(self, cells: Any) -> "Traces":
        """The cells picked by a mask or by positions."""
        positions = np.arange(len(self.cells))[np.asarray(cells)]
        return replace(
            self,
            values=self.values[:, positions],
            cells=self.cells.iloc[positions].reset_index(drop=True),
            gaps=self.sparse("gaps").select(positions),
            measures=self.sparse("measures").select(positions),
        )

    def on_times(self, times: np.ndarray) -> "Traces":
        """The traces at other times: with gaps at new ones, and without those that are left out."""
        if np.array_equal(times, self.times):
            return self
        slots = nearest_slots(times, self.times)
        slots[np.abs(times[slots] - self.times) > JITTER * usual_interval(self.times)] = -1
        values = np.full((*self.values.shape[:2], len(times)), np.nan)
        values[:, :, slots[slots >= 0]] = self.values[:, :, slots >= 0]
        gaps, measures = (
            self.sparse(name).retimed(slots, len(times)) for name in ("gaps", "measures")
        )
        return replace(self, values=values, times=times, gaps=gaps, measures=measures)

    def rescaled(self, zero: float = 0, factor: float = 1, unit: str | None = None) -> "Traces":
        """With all times, the events' too, counted from `zero` and then multiplied."""
        stimulus = self.stimulus_time
        return replace(
            self,
            times=(self.times - zero) * factor,
            time_unit=self.time_unit if unit is None else unit,
            stimulus_time=None if stimulus is None else (stimulus - zero) * factor,
            events={name: (time - zero) * factor for name, time in self.events.items()},
        )

    def kept(self) -> "Traces":
        """The cells that are not excluded."""
        keep = self.is_kept
        return self if keep.all() else self.select(keep)

    def cell_order(self) -> np.ndarray:
        """Positions that sort the cells by field and name, whatever order they came in."""
        ranks = []
        for column in ("cell", "replicate", "condition", "field"):
            codes, names = pd.factorize(self.cells[column])
            keys = [natural_key(name) for name in names.tolist()]
            ranks.append(np.argsort(sorted(range(len(keys)), key=keys.__getitem__))[codes])
        return np.lexsort(ranks)

    def kept_order(self) -> np.ndarray:
        """The same for the kept cells alone."""
        order = self.cell_order()
        return order[self.is_kept[order]]


def _is_same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, Sparse):
        return _is_same(vars(one), vars(other))
    if isinstance(one, Mapping):
        return list(one) == list(other) and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, np.ndarray):
        return np.array_equal(one, other, equal_nan=True)
    if isinstance(one, pd.DataFrame):
        return one.astype(str).equals(other.astype(str))
    return bool(one == other)
