"""The sheets in a text file, a workbook, a Parquet file, a file of arrays or a DataFrame."""

import csv
import gzip
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from napari_te.io.errors import reading, require_file
from napari_te.io.tables.arrays import ARRAY_SUFFIXES, check_count, read_arrays
from napari_te.io.tables.numbers import has_number
from napari_te.io.tables.sheet import Sheet
from napari_te.io.workbooks import refuse_own_workbook
from napari_te.model.errors import InputError
from napari_te.model.settings.tables import TableSettings

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat", ".gz")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *EXCEL_SUFFIXES, *PARQUET_SUFFIXES, *ARRAY_SUFFIXES)
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The likeliest first: any UTF-8 is also valid, as nonsense, in Excel's Windows encoding."""
MAX_BYTES = 4 * 2**30


def open_sheets(
    source: Path | pd.DataFrame, settings: TableSettings
) -> dict[str, Callable[[], Sheet]]:
    """By name, a way to get each sheet. Only a workbook has several."""
    if isinstance(source, pd.DataFrame):
        return {"table": partial(Sheet.of_frame, "table", source, settings.decimal)}
    require_file(source)
    name, suffix = source.name, source.suffix.lower()
    if suffix not in TABLE_SUFFIXES or source.is_dir():
        raise InputError(
            f"{name} is not a table that can be read. Use CSV, TSV, Excel, Parquet, MAT or NPZ."
        )
    _check_size(name, source.stat().st_size)
    if suffix in ARRAY_SUFFIXES:
        return {name: partial(read_arrays, source, settings)}
    if suffix in PARQUET_SUFFIXES:
        return {name: lambda: Sheet.of_frame(name, _read_parquet(source), settings.decimal)}
    if suffix not in EXCEL_SUFFIXES or not _is_workbook(source):
        return {name: lambda: Sheet.of_text(name, open_text(source), settings.decimal)}
    with reading(name, "a workbook"):
        texts = _workbook_texts(source, settings)
    titles = {f"{name} [{sheet}]" if len(texts) > 1 else name: t for sheet, t in texts.items()}
    return {
        title: partial(Sheet.of_text, title, io.StringIO(text), settings.decimal)
        for title, text in titles.items()
    }


def _check_size(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{name} is larger than {MAX_BYTES // 2**30} GiB, the limit for a table.")


def open_text(path: Path) -> IO[str]:
    """In UTF-8, UTF-16 or Excel's Windows encoding."""
    from charset_normalizer import from_bytes

    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as stream:
        content = bytearray()
        while chunk := stream.read(2**24):
            content += chunk
            _check_size(path.name, len(content))
    # A table is no prose, so no reading is refused for looking odd.
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    fitting = [name for name in ENCODINGS if any(name in m.could_be_from_charset for m in matches)]
    if not fitting:
        raise InputError(f"{path.name} is not a table in plain text. Save it as CSV (UTF-8).")
    return io.TextIOWrapper(io.BytesIO(content), fitting[0].replace("utf_8", "utf_8_sig"))


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    size = parquet.read_metadata(path)
    check_count(path, size.num_rows * size.num_columns)
    return pd.read_parquet(path, engine="pyarrow")


def _is_workbook(path: Path) -> bool:
    """Fiji saves tab-separated text as .xls."""
    with path.open("rb") as stream:
        return path.suffix.lower() != ".xls" or stream.read(2) == b"\xd0\xcf"


def _workbook_texts(path: Path, settings: TableSettings) -> dict[str, str]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        if settings.sheet is None:
            refuse_own_workbook(path.name, book)
        names = [
            sheet.name for sheet in book.sheets_metadata if str(sheet.visible).endswith(".Visible")
        ]
        if settings.sheet is not None and settings.sheet not in book.sheet_names:
            raise InputError(
                f"{path.name} has no sheet {settings.sheet}. It has: {', '.join(names)}."
            )
        grids = {
            name: book.get_sheet_by_name(name).to_python(False)
            for name in ([settings.sheet] if settings.sheet else names)
        }
    texts = {}
    for name, grid in grids.items():
        if sum(any(has_number(str(cell)) for cell in row) for row in grid[:1000]) > 2:
            stream = io.StringIO()
            csv.writer(stream, lineterminator="\n").writerows(
                [as_typed(cell) for cell in row] for row in grid
            )
            texts[name] = stream.getvalue()
    if not texts:
        raise InputError(f"{path.name} has no sheet with rows of numbers. Export it again.")
    return texts


def as_typed(cell: Any) -> Any:
    """A workbook stores 3 as 3.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
