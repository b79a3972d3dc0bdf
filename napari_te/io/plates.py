"""A plate's layout: what each well holds, from the plate's grid or from a list of wells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from napari_te.io.errors import reading, require_file
from napari_te.io.tables.sources import EXCEL_SUFFIXES, as_typed, open_text
from napari_te.model.errors import InputError

Plate = dict[str, tuple[str, str]]
"""By well, as B3: the condition and the replicate, which may be ""."""
Rows = list[list[str]]
MAX_BYTES, MAX_ROWS = 10_000_000, 10_000
_WELL = r"([a-p])[ _-]{0,3}0?([1-9]|1\d|2[0-4])"
_REPLICATE = re.compile(r"rep(licate)?s?|day|dish|experiment", re.IGNORECASE)


def wells_in(name: str) -> list[str]:
    """The wells that a name such as plate1_B03_s2 or WellB3 could mean."""
    name = re.sub("(?i)well", " ", name)
    found = re.findall(rf"(?<![^\W_]){_WELL}(?!\d)", name, re.IGNORECASE)
    return list(dict.fromkeys(f"{row.upper()}{column}" for row, column in found))


def read_plate(path: Path) -> Plate:
    """In a list, all columns but the well and the replicate make up the condition."""
    require_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is too large for a plate layout. Check that it is one.")
    with reading(path.name, "a plate layout"):
        rows = [[cell.strip() for cell in row] for row in _read_rows(path)]
    width = max(map(len, rows), default=0)
    rows = [row + [""] * (width - len(row)) for row in rows if any(row)]
    plate: Plate = {}
    for well, holds in list(_from_grid(rows)) or _from_list(rows):
        if holds[0] and plate.setdefault(well, holds) != holds:
            raise InputError(f"{path.name} gives well {well} two conditions. Keep one of them.")
    if not plate:
        raise InputError(
            f"{path.name} is no plate layout. Save the plate's grid, with 1, 2, 3 above it and"
            " A, B, C beside it; or the columns well and condition."
        )
    return plate


def _read_rows(path: Path) -> Rows:
    if path.suffix.lower() in EXCEL_SUFFIXES:
        from python_calamine import CalamineWorkbook

        with CalamineWorkbook.from_path(path) as book:
            grid = book.get_sheet_by_index(0).to_python()
        return [[str(as_typed(cell)) for cell in row] for row in grid]
    with open_text(path) as stream:
        lines = list(islice(stream, MAX_ROWS))
    # A decimal comma is in some rows, and the separator in all.
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    return list(csv.reader(lines, delimiter=separator))


def _from_grid(rows: Rows) -> Iterator[tuple[str, tuple[str, str]]]:
    columns: dict[int, int] = {}
    for row in rows:
        first = next(at for at, cell in enumerate(row) if cell)
        if columns and first < min(columns) and re.fullmatch("[A-Pa-p]", row[first]):
            yield from ((f"{row[first].upper()}{n}", (row[at], "")) for at, n in columns.items())
        elif all(cell.isdecimal() for cell in row[first + 1 :] if cell):
            columns = {at: int(cell) for at, cell in enumerate(row) if cell.isdecimal()}


def _from_list(rows: Rows) -> Iterator[tuple[str, tuple[str, str]]]:
    counts = [sum(map(_is_well, column)) for column in zip(*rows, strict=True)]
    if not any(counts):
        return
    at = counts.index(max(counts))
    start = next(number for number, row in enumerate(rows) if _is_well(row[at]))
    names = rows[start - 1] if start else [""] * len(counts)
    replicate = next((own for own, name in enumerate(names) if _REPLICATE.fullmatch(name)), None)
    for row in (row for row in rows[start:] if _is_well(row[at])):
        parts = [cell for own, cell in enumerate(row) if own not in (at, replicate) and cell]
        yield wells_in(row[at])[0], (" ".join(parts), "" if replicate is None else row[replicate])


def _is_well(text: str) -> bool:
    return bool(re.fullmatch(_WELL, text, re.IGNORECASE))
