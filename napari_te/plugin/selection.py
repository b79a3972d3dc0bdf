"""Which cells are selected. They are known by name, so the selection outlives an analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

NAMES = ["field", "cell", "condition", "replicate"]
NO_ROWS = np.empty(0, int)


@dataclass(frozen=True)
class Cell:
    """One cell, by the names that it has everywhere."""

    field: str
    cell: str
    condition: str = ""
    replicate: str = ""

    @classmethod
    def at(cls, cells: pd.DataFrame, row: int) -> "Cell":
        """The cell in a row of `Traces.cells`."""
        return cls(*(cells[name].iloc[row] for name in NAMES))


def find_rows(cells: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    """The sorted positions in `cells` of the cells that `wanted` names.

    Field and id are enough where they are unique: a condition may have been renamed meanwhile.
    """
    if wanted.empty:
        return NO_ROWS
    names = NAMES if cells.duplicated(NAMES[:2]).any() else NAMES[:2]
    known = pd.MultiIndex.from_frame(cells[names])
    return np.flatnonzero(known.isin(pd.MultiIndex.from_frame(wanted[names])))
