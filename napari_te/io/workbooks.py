"""Tables as the sheets of an Excel workbook, within Excel's limits and with text kept as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from io import BytesIO
from itertools import product
from math import isinf
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from napari_te.io.whole_files import whole_file
from napari_te.model.errors import InputError
from napari_te.model.progress import Progress, no_progress

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, LONGEST_NAME = 1_048_576, 16_384, 32_767, 31
FORBIDDEN_IN_NAMES = re.compile(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]")
CONTENTS, SIGNATURE = "Contents", "Written by napari-te"
"""The first sheet, and how its first cell begins."""
CREATED = datetime(2000, 1, 1)
"""In place of today, so that one analysis always gives the same bytes."""
COLUMN_WIDTHS = 10, 40


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table under a header row."""

    name: str
    about: str
    """For the list of contents, as a name may have to be cut."""
    table: pd.DataFrame
    key_columns: int = 1
    """They stay in view, and are repeated where the table goes on in another sheet."""


def write_workbook(
    path: Path, sheets: Sequence[Sheet], remark: str, progress: Progress = no_progress
) -> None:
    """With a list of contents first. A table that is too large goes on in further sheets."""
    parts = [part for sheet in sheets for part in _within_limits(sheet)]
    names = sheet_names([CONTENTS, *(part.name for part in parts)])
    listed = [(name, part.about) for name, part in zip(names[1:], parts, strict=True)]
    contents = pd.DataFrame(listed, columns=[SIGNATURE, remark])
    parts = [Sheet(CONTENTS, "", contents, 0), *parts]
    numbers = {
        f"xl/worksheets/sheet{number}.xml": part.table.to_numpy()
        for number, part in enumerate(parts, start=1)
        if _is_plain(part.table)
    }
    with (
        whole_file(path) as unfinished,
        ZipFile(_without_plain_numbers(names, parts)) as begun,
        ZipFile(unfinished, "w") as book,
    ):
        for done, entry in enumerate(begun.infolist()):
            progress("Writing the workbook", done, len(begun.infolist()))
            content = begun.read(entry)
            if entry.filename in numbers:
                content = _with_rows(content, numbers[entry.filename])
            book.writestr(entry, content, ZIP_DEFLATED, compresslevel=1)


def refuse_own_workbook(name: str, book: Any) -> None:
    """Raise an `InputError` if an open calamine workbook is one of `write_workbook`'s."""
    if CONTENTS in book.sheet_names:
        corner = book.get_sheet_by_name(CONTENTS).to_python(nrows=1)
        if corner and corner[0][:1] == [SIGNATURE]:
            raise InputError(
                f"{name} was exported by napari-te for Excel and Prism. It has rounded times, and"
                " lacks what the verdicts need to know of the fields, delays and gates. Use the"
                " traces.csv of its results folder, or name one of its sheets (--sheet)."
            )


def sheet_names(wanted: Iterable[str]) -> list[str]:
    """Distinct names that Excel takes, which ignores case and keeps "History" to itself."""
    names, taken = [], {"history"}
    for name in wanted:
        base, count = " ".join(FORBIDDEN_IN_NAMES.sub(" ", name).split()), 1
        name = _cut(base, LONGEST_NAME)
        while name.casefold() in taken:
            count += 1
            name = _cut(base, LONGEST_NAME - len(f" ({count})")) + f" ({count})"
        taken.add(name.casefold())
        names.append(name)
    return names


def _cut(name: str, room: int) -> str:
    """Conditions often differ only in their ends, so the middle goes. Excel counts in UTF-16."""
    name, keep = name.strip("' ") or "Sheet", room
    short = name
    while len(short.encode("utf-16-le", "replace")) > 2 * room:
        keep -= 1
        short = f"{name[: keep - keep // 2]}…{name[-(keep // 2) :]}"
    return short


def _within_limits(sheet: Sheet) -> Iterator[Sheet]:
    table, keys = sheet.table, sheet.key_columns
    height, width = MOST_ROWS - 1, MOST_COLUMNS - keys
    rows = range(0, max(len(table), 1), height)
    corners = list(product(rows, range(keys, max(table.shape[1], keys + 1), width)))
    for number, (top, left) in enumerate(corners, start=1):
        columns = [*range(keys), *range(left, min(left + width, table.shape[1]))]
        part = f" Part {number} of {len(corners)}, as one sheet cannot hold it all."
        about = sheet.about + part * (len(corners) > 1)
        yield replace(sheet, about=about, table=table.iloc[top : top + height, columns])


def _is_plain(table: pd.DataFrame) -> bool:
    """Does it hold only floats and gaps, as the sheets of traces do?"""
    are_floats = table.size > 0 and all(kind == np.float64 for kind in table.dtypes)
    return are_floats and not np.isinf(table.to_numpy()).any()


def _without_plain_numbers(names: Sequence[str], sheets: Sequence[Sheet]) -> BytesIO:
    """The workbook, in which plain tables have only their header."""
    from xlsxwriter import Workbook

    book = Workbook(packed := BytesIO(), {"in_memory": True, "use_zip64": True})
    book.set_properties({"created": CREATED})
    # With the prefix, text does not turn into a formula even when it is edited.
    styles = [book.add_format({"quote_prefix": True, "bold": bold}) for bold in (True, False)]
    for name, sheet in zip(names, sheets, strict=True):
        left = replace(sheet, table=sheet.table[:0]) if _is_plain(sheet.table) else sheet
        _fill(book.add_worksheet(name), left, *styles)
    book.close()
    return packed


def _with_rows(sheet: bytes, values: np.ndarray) -> bytes:
    """Add numbers below a sheet's header, as xlsxwriter would in four times the time."""
    from xlsxwriter.utility import xl_col_to_name

    columns = [*map(xl_col_to_name, range(values.shape[1]))]
    head, end, tail = sheet.partition(b"</sheetData>")
    size = f'<dimension ref="A1:{columns[-1]}{len(values) + 1}"/>'.encode()
    parts = [re.sub(b"<dimension [^>]*>", size, head, count=1)]
    for row, own in enumerate(values, start=2):
        pairs = zip(columns, own.tolist(), strict=True)
        cells = [f'<c r="{name}{row}"><v>{x:.16G}</v></c>' for name, x in pairs if x == x]
        parts += [f'<row r="{row}">{"".join(cells)}</row>'.encode()] * bool(cells)
    return b"".join([*parts, end, tail])


def _fill(page: Any, sheet: Sheet, heading: Any, plain: Any) -> None:
    table = sheet.table
    page.freeze_panes(1, sheet.key_columns)
    page.ignore_errors({"number_stored_as_text": f"A1:XFD{MOST_ROWS}"})
    for column, (title, kind) in enumerate(table.dtypes.items()):
        texts = [title, *(() if kind.kind in "iufb" else table.iloc[:100, column])]
        needed = max(len(str(text)) for text in texts) + 2
        page.set_column(column, column, sorted([needed, *COLUMN_WIDTHS])[1])
        _write_text(page, 0, column, str(title), heading)
    write_number = page.write_number
    for row, values in enumerate(table.to_numpy(object, na_value=None).tolist(), start=1):
        for column, value in enumerate(values):
            if type(value) is float and not isinf(value):
                write_number(row, column, value)
            elif isinstance(value, bool):
                page.write_boolean(row, column, value)
            elif isinstance(value, int):
                write_number(row, column, value)
            elif value:
                _write_text(page, row, column, str(value), plain)


def _write_text(page: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > LONGEST_TEXT:
        raise InputError(f"{text[:30]}… is too long for Excel. Give it a shorter name.")
    if text.startswith("<r>") and text.endswith("</r>"):  # the library would take it for its markup
        page.write_rich_string(row, column, text[0], text[1], text[2:], style)
    else:
        page.write_string(row, column, text, style)
