"""(cell, time) arrays that take no room where a cell is absent, as most are in a long movie."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from napari_te.model.errors import InputError

MAX_VALUES = 500_000_000


def check_size(n_series: int, n_cells: int, n_times: int) -> None:
    """Refuse traces past the limit, before their arrays are spread out."""
    if n_series * int(n_cells) * n_times > MAX_VALUES:
        raise InputError(
            f"{n_cells:,} cells at {n_times:,} times make more than {MAX_VALUES:,} values, the"
            " limit. Check the cell and time columns, or split the experiment."
        )


@dataclass(frozen=True, eq=False)
class Sparse(Mapping[str, np.ndarray]):
    """Named arrays that are spread out when asked for: False or NaN where nothing is stored."""

    shape: tuple[int, int]
    cells: np.ndarray
    """Each entry's cell, ascending."""
    slots: np.ndarray
    columns: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray], shape: Any) -> "Sparse":
        """From full arrays."""
        if isinstance(arrays, Sparse):
            return arrays
        stored = np.zeros(shape if arrays else (0, 0), bool)
        for array in arrays.values():
            stored |= array if array.dtype == bool else np.isfinite(array)
        at = np.nonzero(stored)
        columns = {name: array[at] for name, array in arrays.items()}
        return cls(shape, at[0].astype(np.int32), at[1].astype(np.int32), columns)

    @classmethod
    def stack(cls, parts: Sequence["Sparse"]) -> "Sparse":
        """The cells of several parts, which share their times."""
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum([0, *(part.shape[0] for part in parts)]).tolist()
        blanks = {name: _blank(column) for part in parts for name, column in part.columns.items()}
        columns = {
            name: np.concatenate(
                [
                    part.columns[name] if name in part else np.full(len(part.cells), blank)
                    for part in parts
                ]
            )
            for name, blank in blanks.items()
        }
        cells = np.concatenate(
            [part.cells + start for part, start in zip(parts, starts, strict=False)]
        )
        return cls(
            (starts[-1], parts[0].shape[1]),
            cells,
            np.concatenate([part.slots for part in parts]),
            columns,
        )

    def __getitem__(self, name: str) -> np.ndarray:
        column = self.columns[name]
        array = np.full(self.shape, _blank(column))
        array[self.cells, self.slots] = column
        return array

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def at(self, cells: np.ndarray, slots: np.ndarray) -> dict[str, np.ndarray]:
        """Each array's values at these places, without spreading the arrays out."""
        entries = np.full(self.shape, -1, np.int32)
        entries[self.cells, self.slots] = np.arange(len(self.cells))
        wanted = entries[cells, slots]
        return {name: np.append(own, _blank(own))[wanted] for name, own in self.columns.items()}

    def select(self, positions: np.ndarray) -> "Sparse":
        """The cells at these positions."""
        positions = positions.astype(self.cells.dtype)
        starts = np.searchsorted(self.cells, positions)
        counts = np.searchsorted(self.cells, positions + 1) - starts
        entries = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        cells = np.repeat(np.arange(len(positions), dtype=np.int32), counts)
        return replace(self._take(entries), shape=(len(positions), self.shape[1]), cells=cells)

    def retimed(self, slots: np.ndarray, n_times: int) -> "Sparse":
        """With each time moved to its new slot, or dropped where that is negative."""
        moved = replace(
            self, shape=(self.shape[0], n_times), slots=slots.astype(np.int32)[self.slots]
        )
        return moved if slots.min(initial=0) >= 0 else moved._take(np.flatnonzero(moved.slots >= 0))

    def _take(self, entries: np.ndarray) -> "Sparse":
        columns = {name: column[entries] for name, column in self.columns.items()}
        return Sparse(self.shape, self.cells[entries], self.slots[entries], columns)


def _blank(column: np.ndarray) -> float:
    return False if column.dtype == bool else np.nan
