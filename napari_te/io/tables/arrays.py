"""MATLAB and NumPy files, as a table: columns of one length, or (cell, time) arrays."""

import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_te.io.tables.evidence import is_clock, time_axis
from napari_te.io.tables.names import hint
from napari_te.io.tables.sheet import Sheet
from napari_te.model.errors import InputError
from napari_te.model.reading import Question, TableError
from napari_te.model.settings.tables import TableSettings
from napari_te.model.sparse import MAX_VALUES

ARRAY_SUFFIXES = (".mat", ".npz")


def read_arrays(path: Path, settings: TableSettings) -> Sheet:
    """Each variable becomes a column of a long table, and gets a role like any other."""
    variables = _load_mat(path) if path.suffix.lower() == ".mat" else _load_npz(path)
    arrays = _by_labels(dict(_flatten(variables)))
    planes = Counter(array.shape for array in arrays.values() if array.ndim == 2)
    lengths = Counter(array.shape for array in arrays.values() if array.ndim == 1)
    if not planes and (not lengths or any(array.ndim > 2 for array in arrays.values())):
        raise InputError(
            f"{path.name} holds neither columns nor (cell, time) arrays. Save one 2D array for each"
            " reporter."
        )
    shape = max(planes or lengths, key=np.prod)
    if planes:
        columns = _spread(arrays, shape, _time_axis(arrays, shape, path.name, settings.layout))
    else:
        columns = {name: array for name, array in arrays.items() if array.shape == shape}
    sheet = Sheet.of_frame(path.name, pd.DataFrame(columns), settings.decimal)
    sheet.layout = "long" if planes else ""
    if others := [name for name in arrays if name not in columns]:
        sheet.notes.append(f"Variables of another size were left out: {', '.join(others)}.")
    return sheet


def _load_npz(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        check_count(path, sum(entry.file_size for entry in archive.infolist()) // 8)
    with np.load(path, allow_pickle=False) as archive:
        try:
            return dict(archive)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                f"{path.name} holds pickled Python objects, which are not safe to open. Save"
                " numbers as floats and names with astype(str)."
            ) from None


def _load_mat(path: Path) -> dict[str, Any]:
    from scipy.io import matlab

    if matlab.matfile_version(path)[0] == 2:
        raise InputError(
            f"{path.name} is a MAT file of version 7.3. Save it with save(..., '-v7')."
        )
    check_count(path, sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path)))
    variables = matlab.loadmat(path, simplify_cells=True)
    # MATLAB stores tables, strings and categories in a form that only it can read.
    if "__function_workspace__" in variables:
        raise InputError(
            f"{path.name} holds a MATLAB table, string or other object. Export a table with"
            " writetable, and save names with cellstr."
        )
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def check_count(path: Path, n_values: int) -> None:
    """Refuse a compressed file before it fills the memory."""
    if n_values > MAX_VALUES:
        raise InputError(f"{path.name} has more than {MAX_VALUES:,} values, the limit for a table.")


def _flatten(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Structs and record arrays give their fields; only several structs need their own names."""
    nested = {name: fields for name, value in variables.items() if (fields := _fields(value))}
    shared = Counter(key for own in nested.values() for key in own if np.ndim(own[key]) == 2)
    if sum(count > 1 for count in shared.values()) > 1:
        raise InputError(
            f"{' and '.join(nested)} hold the same arrays, so they look like groups of cells. Save"
            " each in a file of its own."
        )
    for name, value in variables.items():
        if name in nested:
            is_alone = len(nested) == 1 and not nested[name].keys() & variables.keys()
            yield from _flatten(nested[name], prefix if is_alone else f"{prefix}{name}.")
        else:
            array = np.squeeze(value)
            yield prefix + name, np.char.decode(array) if array.dtype.kind == "S" else array


def _by_labels(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A lone array comes apart along a vector of names: into reporters, or a table's columns."""
    blocks = [name for name, array in arrays.items() if array.ndim > 1]
    if len(blocks) != 1 or (block := arrays[blocks[0]]).ndim > 3:
        return arrays
    parts = block.T if block.ndim == 2 else block
    for name, labels in arrays.items():
        is_text = labels.dtype.kind in "UO" and labels.shape == (len(parts),)
        if is_text and len({*map(str, labels)}) == len(parts) != parts.shape[1]:
            others = {key: array for key, array in arrays.items() if key not in (name, *blocks)}
            return others | dict(zip(map(str, labels), parts, strict=True))
    return arrays


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, list) and value and isinstance(value[0], dict):  # a struct for each cell
        if any(len({np.shape(row[name]) for row in value}) > 1 for name in value[0]):
            raise InputError("The structs differ in length. Pad them with NaN to the same times.")
        return {name: np.array([row[name] for row in value]) for name in value[0]}
    if isinstance(value, np.ndarray):
        return {name: value[name] for name in value.dtype.names or ()}
    return value if isinstance(value, dict) else {}


def _time_axis(arrays: Mapping[str, np.ndarray], shape: Any, file: str, layout: str) -> int:
    """The second, unless a vector of times or the data say otherwise."""
    if layout in ("cell-rows", "cell-columns"):
        return int(layout == "cell-rows")
    for name, array in arrays.items():
        is_time = array.ndim == 1 and hint(name).role in ("time", "frame")
        if is_time and shape.count(len(array)) == 1:
            return shape.index(len(array))
    planes = [a for a in arrays.values() if a.shape == shape and a.dtype.kind in "iuf"]
    if 0 not in [time_axis(plane.astype(float)) for plane in planes]:
        return 1
    text = (
        f"The arrays in {file} are {shape[0]} × {shape[1]}, and look like (time, cell). Are they?"
    )
    answers = {f"{shape[1]} cells at {shape[0]} times": "cell-columns"}
    answers[f"{shape[0]} cells at {shape[1]} times"] = "cell-rows"
    raise TableError(questions=[Question.of(text, "layout", answers)])


def _spread(arrays: Mapping[str, np.ndarray], shape: Any, axis: int) -> dict[str, np.ndarray]:
    """A row for each cell and time. Cells and times that no variable names are counted."""
    n_times, n_cells = shape[axis], shape[1 - axis]
    columns, roles = {}, set()
    for name, array in arrays.items():
        role = hint(name).role
        is_timed = role in ("time", "frame") or (
            array.shape == (n_times,) and not role and array.dtype.kind in "iuf" and is_clock(array)
        )
        if array.shape == shape:
            columns[name] = (array if axis else array.T).ravel()
        elif array.shape == (n_times,) and (is_timed or n_times != n_cells):
            columns[name] = np.tile(array, n_cells)
        elif array.shape == (n_cells,):
            columns[name] = np.repeat(array, n_times)
        else:
            continue
        roles.add("time" if is_timed else role)
    cell, frame = np.divmod(np.arange(n_cells * n_times), n_times)
    counted = {"cell": cell} if "cell" not in roles else {}
    return counted | ({"frame": frame} if "time" not in roles else {}) | columns
