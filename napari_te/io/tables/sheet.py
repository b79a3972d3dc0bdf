"""A table as people save it: any separator or decimal mark, a title above, notes and errors within."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from napari_te.io.errors import reading
from napari_te.io.tables.numbers import MISSING, has_number, parse_numbers, uses_decimal_comma
from napari_te.io.tables.writing import EXACT_FLOATS, unprotect
from napari_te.model.errors import InputError

MAX_COLUMNS = 200_000
SAMPLE_ROWS = 60
SEPARATORS = "\t;|, "

Opener = Callable[[], IO[str]]


class Sheet:
    """The rows below a table's header. Columns are addressed by position."""

    def __init__(self, name: str, open_text: Opener, decimal: str = "auto") -> None:
        self.name, self._open = name, open_text
        self.notes: list[str] = []
        with open_text() as stream:
            lines = list(
                islice(iter(lambda: stream.readline(MAX_COLUMNS * 40), ""), 20 * SAMPLE_ROWS)
            )
        if any("\0" in line for line in lines[:SAMPLE_ROWS]):
            raise InputError(
                f"{name} is not a table in plain text. Save it as CSV (UTF-8) or Excel."
            )
        numbered = [(n, line) for n, line in enumerate(lines) if line.strip(SEPARATORS + '\r\n"')][
            :SAMPLE_ROWS
        ]
        if not numbered:
            raise InputError(f"{name} holds no data. Export it again.")
        self._separator = max(
            SEPARATORS, key=lambda mark: _regularity([line for _, line in numbered], mark)
        )
        rows = _split([line for _, line in numbered], self._separator)
        header, first = _find_header(rows, name)
        self.preamble = "".join(line for _, line in numbered[:header])
        self.header = [unprotect(cell.strip()) for cell in rows[header]]
        self.subheaders = rows[header + 1 : first]
        self._skip = numbered[first][0]
        self._width = max(map(len, rows[header:]))
        self.header += [""] * (self._width - len(self.header))
        if self._width > MAX_COLUMNS:
            raise InputError(
                f"{name} has {self._width:,} columns, and the limit is {MAX_COLUMNS:,}."
            )
        sample = [cell.strip() for row in rows[first:] for cell in row]
        self._comma = uses_decimal_comma(sample, self._separator, decimal, name)
        self._values = self._parse(
            na_values=MISSING, decimal="," if self._comma else ".", **EXACT_FLOATS
        )
        self._values = self._values[self._values.notna().any(axis=1)]
        self._texts: dict[int, pd.Series] = {}

    def __len__(self) -> int:
        return len(self._values)

    @cached_property
    def columns(self) -> list[int]:
        """The positions that have a name or any value."""
        filled = self._values.notna().any().to_numpy()
        return [at for at, name in enumerate(self.header) if name or filled[at]]

    def numbers(self, column: int) -> np.ndarray:
        """A column as floats, with NaN for blanks and errors such as #DIV/0!; other text is refused."""
        values, bad = self._as_numbers(column)
        if bad.any():
            raise InputError(
                f"{self.where(int(bad.argmax()))}: {self._values[column][bad].iloc[0]!r} in column "
                f"{self.header[column] or column + 1} is not a number. Correct it, or leave it empty."
            )
        return values

    def try_numbers(self, column: int) -> np.ndarray:
        """As `numbers`, with NaN for any text."""
        return self._as_numbers(column)[0]

    def is_numeric(self, column: int) -> bool:
        """Does a column hold more numbers than text?"""
        values, bad = self._as_numbers(column)
        return bool(np.isfinite(values).sum() > bad.sum())

    def text(self, column: int) -> pd.Series:
        """A column as it is written, so that 01, 1.10 and NA stay names."""
        if column not in self._texts:
            raw = self._parse(usecols=[column], dtype=object, na_filter=False)[column]
            rows, written = pd.factorize(raw)
            codes, names = pd.factorize(
                np.array([*(unprotect(text.strip()) for text in written), ""], object)
            )
            self._texts[column] = pd.Series(
                pd.Categorical.from_codes(codes[rows], names), raw.index
            )
        return self._texts[column].loc[self._values.index].reset_index(drop=True)

    def row_text(self, row: int) -> list[str]:
        """The cells of a row that are not empty."""
        return [str(cell).strip() for cell in self._values.iloc[row].dropna()]

    def drop_rows(self, mask: np.ndarray) -> None:
        """Leave these rows out from now on."""
        self._values = self._values[~mask]

    def where(self, row: int) -> str:
        """The file and line of a row, for messages."""
        return f"{self.name}, line {self._values.index[row] + self._skip + 1}"

    def _as_numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        return parse_numbers(self._values[column], self._comma)

    def _parse(self, **options: Any) -> pd.DataFrame:
        with self._open() as stream, reading(self.name, "a table"):
            for _ in range(self._skip):
                stream.readline()
            separator = r"\s+" if self._separator == " " else self._separator
            return pd.read_csv(
                _Chained(self._separator.join(map(str, range(self._width))) + "\n", stream),
                sep=separator,
                header=0,
                names=range(self._width),
                index_col=False,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )


class _Chained(io.TextIOBase):
    """A header of full width before the rows, so that a short first row cannot set the width."""

    def __init__(self, head: str, rest: IO[str]) -> None:
        self._head, self._rest = head, rest

    def read(self, size: int | None = -1) -> str:
        head, self._head = self._head, ""
        return head + self._rest.read(-1 if size is None else size)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    cut = [line.strip() if separator == " " else line.rstrip("\r\n") for line in lines]
    return [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in cut
    ]


def _regularity(lines: list[str], separator: str) -> float:
    """The share of lines that a separator cuts into the usual number of cells, if that is several.

    Ties go to the earlier separator: a comma may be a decimal mark, and a space part of a name.
    """
    if not any(separator in line for line in lines):
        return 0
    width, count = Counter(map(len, _split(lines[-30:], separator))).most_common(1)[0]
    share = count / len(lines[-30:])
    return 0 if width < 2 else min(share, 0.3 if separator == " " else 0.6)


def _find_header(rows: list[list[str]], name: str) -> tuple[int, int]:
    """The header's row and the first row of data; titles are narrower than the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = int(np.quantile(filled, 0.75, method="higher"))
    header = next(
        at
        for at, count in enumerate(filled)
        if count >= max(0.6 * usual, min(usual - 1, 2), 1 + (len(rows[at]) < usual))
    )
    first = header + 1
    while first < len(rows) and not any(has_number(cell) for cell in rows[first]):
        first += 1
    if first == len(rows):
        raise InputError(f"{name} has no rows of numbers below its header. Export it again.")
    # Of several lines of text, the one that names most columns is the header.
    header = max(
        range(header, first), key=lambda at: (len({cell.strip() for cell in rows[at]} - {""}), -at)
    )
    measured = sum(bool(re.fullmatch(r"\s*-?\d*[.,]\d{3,}\s*", cell)) for cell in rows[header])
    if has_number(rows[header][0]) and (measured or all(map(has_number, rows[header]))):
        raise InputError(f"{name} has no header. Add a first row that names the columns.")
    return header, first
