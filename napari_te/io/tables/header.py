"""From the first lines of a table: its separator, its decimal mark, and where its header is."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from napari_te.io.tables.numbers import has_number, uses_decimal_comma
from napari_te.io.tables.writing import unprotect
from napari_te.model.errors import InputError

MAX_COLUMNS = 200_000
SAMPLE_ROWS = 60
SAMPLE_CELLS = 50_000
SEPARATORS = "\t;|, "
REGULAR, REGULAR_BY_SPACES = 0.6, 0.3
"""A separator that cuts this share of the rows alike is as good as any. Spaces come last."""
NARROWEST_HEADER = 0.6
"""Of the usual number of filled cells in a row."""


@dataclass(frozen=True)
class Header:
    """What lies above the data."""

    names: list[str]
    """One for each column; "" where there is none."""
    separator: str = ","
    decimal_comma: bool = False
    title: str = ""
    """The text above the names."""
    below: Sequence[list[str]] = ()
    """Further rows of text below the names, such as units."""
    n_lines: int = 1
    """The lines before the first row of data."""
    n_names: int = 0
    row_length: int = 0
    """That of the first rows of data, if they all have the same."""


def read_header(stream: IO[str], name: str, decimal: str) -> tuple[Header, str]:
    """The header and the text below it. Raises an `InputError` for what is no table of numbers."""
    lines: list[str] = []
    filled: list[str] = []
    while len(filled) < SAMPLE_ROWS and (line := stream.readline(40 * MAX_COLUMNS)):
        if "\0" in line:
            raise InputError(
                f"{name} is not a table in plain text. Save it as CSV (UTF-8) or Excel."
            )
        lines.append(line)
        filled += [line] * bool(line.strip(SEPARATORS + '\r\n"'))
    if not filled:
        raise InputError(f"{name} holds no data. Export it again.")
    separator = max(SEPARATORS, key=lambda mark: _regularity(filled[-SAMPLE_ROWS // 2 :], mark))
    starts, rows = zip(*split_rows(lines, separator).items(), strict=True)
    names, first = _find_names(rows, name)
    if (width := max(map(len, rows[names:]))) > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    sample = [cell.strip() for row in rows[first:] for cell in row[: SAMPLE_CELLS // len(rows)]]
    lengths = {len(row) for row in rows[first:-1]}
    header = Header(
        names=[*map(clean_name, rows[names]), *[""] * (width - len(rows[names]))],
        separator=separator,
        decimal_comma=uses_decimal_comma(sample, separator, decimal, name),
        title="".join(lines[: starts[names]]),
        below=list(rows[names + 1 : first]),
        n_lines=starts[first],
        n_names=len(rows[names]),
        row_length=lengths.pop() if len(lengths) == 1 else 0,
    )
    return header, "".join(lines[header.n_lines :]) + stream.read()


def clean_name(text: str) -> str:
    """A name without padding, and without the ".0" of a whole number saved as a float."""
    text = unprotect(unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip())
    return text.removesuffix(".0") if text[:-2].isdecimal() else text


def split_rows(lines: Iterable[str], separator: str) -> dict[int, list[str]]:
    """The rows that are not blank, by the line at which each starts."""
    lines = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, start = {}, 0
    for row in reader:
        if any(map(str.strip, row)):
            rows[start] = row
        start = reader.line_num
    return rows


def _regularity(lines: list[str], separator: str) -> float:
    """The share of rows that a separator cuts into the usual number of cells, if that is several.

    Ties go to the earlier separator: a comma may be a decimal mark, and a space part of a name.
    """
    if not any(separator in line for line in lines):
        return 0
    widths = Counter(map(len, split_rows(lines, separator).values()))
    width, count = widths.most_common(1)[0]
    enough = REGULAR_BY_SPACES if separator == " " else REGULAR
    return 0 if width < 2 else min(count / widths.total(), enough)


def _find_names(rows: tuple[list[str], ...], name: str) -> tuple[int, int]:
    """The row of names and the first row of data."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = int(np.quantile(filled, 0.75, method="higher"))
    # A title is narrower than the table, whose header lacks at most its corner.
    least = max(NARROWEST_HEADER * usual, min(usual - 1, 2))
    top = next(
        at for at, row in enumerate(rows) if filled[at] >= least and len(row) >= min(usual, 2)
    )
    is_data = all(map(has_number, filter(None, rows[top]))) and not _is_counted(rows[top])
    if is_data and top and rows[top][0] and len(above := rows[top - 1]) >= usual > 1 and above[1]:
        top -= 1  # one name for each group of columns
    first = next((at for at in range(top + 1, len(rows)) if any(map(has_number, rows[at]))), None)
    if first is None:
        raise InputError(f"{name} has no rows of numbers below its header. Export it again.")
    # Of several lines of text, the first that names most columns is the header.
    top = max(range(top, first), key=lambda at: len({cell.strip() for cell in rows[at]} - {""}))
    measured = any(re.fullmatch(r"\s*-?\d*[.,]\d{3,}\s*", cell) for cell in rows[top])
    is_data = has_number(rows[top][0]) and (measured or all(map(has_number, rows[top])))
    if is_data and not _is_counted(rows[top]):
        raise InputError(f"{name} has no header. Add a first row that names the columns.")
    return top, first


def _is_counted(row: list[str]) -> bool:
    """As pandas names the columns of an array."""
    counts = [cell.strip() for cell in row]
    return len(row) > 3 and any(counts == [*map(str, range(n, n + len(row)))] for n in (0, 1))
