"""The ids of cells."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

MAX_ID = 2**31 - 1
"""Labels are stored as int32."""


def pair_keys(first: "np.ndarray", second: "np.ndarray") -> "np.ndarray":
    """One number for each pair of ids or frames, which sorts by the first and then the second."""
    return first.astype("int64") * (MAX_ID + 1) + second
