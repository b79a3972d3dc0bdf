"""Reading the table of cells: a feature's values, and the cells inside a gate."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.gates import Gate, OneOf, Range

WORDS = {"yes": "true", "no": "false"}


def find_feature(name: str, columns: Sequence[str] | pd.Index) -> str:
    """The column of that name, in any letter case."""
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if name in columns or len(matches) == 1:
        return name if name in columns else matches[0]
    likely = get_close_matches(name, list(columns), 4, 0.5)
    hint = f"Did you mean {' or '.join(likely)}?" if likely else f"There are: {', '.join(columns)}."
    raise InputError(f"The cells have no feature named {name}. {hint}")


def numbers_of(cells: pd.DataFrame, feature: str) -> np.ndarray:
    """(cell,): a feature's values, with NaN where a cell lacks it."""
    column = cells[find_feature(feature, cells.columns)]
    if column.dtype.kind not in "fiub":
        raise InputError(f"{feature} holds names, and here numbers are needed.")
    return column.to_numpy(float, na_value=np.nan)


def inside(gate: Gate, cells: pd.DataFrame) -> np.ndarray:
    """(cell,). A cell that lacks a feature of the gate is outside."""
    if isinstance(gate, OneOf):
        return _has_one_of(gate, cells[find_feature(gate.feature, cells.columns)])
    points = np.stack([numbers_of(cells, name) for name in gate.features], axis=1)
    if isinstance(gate, Range):
        return (points[:, 0] >= gate.low) & (points[:, 0] <= gate.high)
    from skimage.measure import points_in_poly  # which takes a while

    return points_in_poly(np.nan_to_num(points), gate.corners) & np.isfinite(points).all(axis=1)


def _has_one_of(gate: OneOf, column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "f":
        raise InputError(f"{gate.feature} needs a range, as in {gate.feature}=1.2:3.5.")
    codes, found = pd.factorize(column)
    names, whole = [str(name).casefold() for name in found], gate.values.casefold()
    wanted = [whole] if whole in names else [part.strip() for part in whole.split(",")]
    if column.dtype.kind == "b":
        wanted = [WORDS.get(word, word) for word in wanted]
        is_known = set(wanted) <= set(WORDS.values())
    else:
        is_count = column.dtype.kind in "iu"
        is_known = all(map(str.isdecimal if is_count else names.__contains__, wanted))
    if not is_known:
        choices = ", ".join(str(name) for name in found[:12] if name != "") or "none yet"
        raise InputError(f"No cell has {gate.describe()}. Its values are: {choices}.")
    return np.append(np.isin(names, wanted), False)[codes]
