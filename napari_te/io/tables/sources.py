"""The text of a table, from a file, a workbook or a DataFrame."""

import csv
import gzip
import io
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from napari_te.io.errors import reading, require_file
from napari_te.io.tables.numbers import has_number
from napari_te.io.tables.sheet import Opener
from napari_te.model.errors import InputError
from napari_te.model.settings.tables import TableSettings

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".log", ".dat", ".gz")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_BYTES = 4 * 2**30


def open_texts(source: Path | pd.DataFrame, settings: TableSettings) -> dict[str, Opener]:
    """By name: the text of a file or a DataFrame, or of each sheet in a workbook."""
    if isinstance(source, pd.DataFrame):
        text = source.to_csv(
            index=not isinstance(source.index, pd.RangeIndex) and bool(source.index.names[0])
        )
        return {"table": partial(io.StringIO, text)}
    require_file(source)
    suffix = source.suffix.lower()
    if suffix not in TEXT_SUFFIXES + EXCEL_SUFFIXES or source.is_dir():
        raise InputError(
            f"{source.name} is not a table that can be read. Use CSV, TSV, gzip or Excel."
        )
    if source.stat().st_size > MAX_BYTES:
        raise InputError(
            f"{source.name} is larger than {MAX_BYTES // 2**30} GiB, the limit for a table."
        )
    if suffix in EXCEL_SUFFIXES and _is_workbook(source):
        with reading(source.name, "a workbook"):
            return _workbook_texts(source, settings)
    opener: Any = gzip.open if suffix == ".gz" else open
    return {source.name: partial(opener, source, "rt", encoding="utf-8-sig", errors="replace")}


def _is_workbook(path: Path) -> bool:
    """Fiji saves tab-separated text as .xls."""
    with path.open("rb") as stream:
        return path.suffix.lower() != ".xls" or stream.read(2) == b"\xd0\xcf"


def _workbook_texts(path: Path, settings: TableSettings) -> dict[str, Opener]:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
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
                [_plain(cell) for cell in row] for row in grid
            )
            texts[name] = stream.getvalue()
    if not texts:
        raise InputError(f"{path.name} has no sheet with rows of numbers. Export it again.")
    return {
        f"{path.name} [{name}]" if len(texts) > 1 else path.name: partial(io.StringIO, text)
        for name, text in texts.items()
    }


def _plain(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
