"""The rows of a table as people save it, with blanks, remarks and errors among the numbers."""

import io
from collections.abc import Callable
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from napari_te.io.tables.header import clean_name, read_header, split_rows
from napari_te.io.tables.numbers import MISSING, has_number, parse_numbers
from napari_te.io.tables.writing import EXACT_FLOATS
from napari_te.model.errors import InputError

Opener = Callable[[], IO[str]]


class Sheet:
    """The rows below a table's header. Columns are addressed by position."""

    def __init__(self, name: str, open_text: Opener, decimal: str = "auto") -> None:
        self.name, self._open = name, open_text
        self.notes: list[str] = []
        with open_text() as stream:
            self.top = read_header(stream, name, decimal)
        self.header = self.top.names
        mark = "," if self.top.decimal_comma else "."
        values = self._parse(na_values=MISSING, decimal=mark, **EXACT_FLOATS)
        self._values = values[values.notna().any(axis=1)]
        self._texts: dict[int, pd.Series] = {}

    def __len__(self) -> int:
        return len(self._values)

    @cached_property
    def columns(self) -> list[int]:
        """The positions that have a name or any value."""
        filled = self._values.notna().any().to_numpy()
        return [at for at, name in enumerate(self.header) if name or filled[at]]

    def numbers(self, column: int) -> np.ndarray:
        """A column as floats, with NaN for blanks and errors such as #DIV/0!. Text is refused."""
        values, bad = self._as_numbers(column)
        if bad.any():
            text, name = self._values[column][bad].iloc[0], self.header[column] or column + 1
            raise InputError(
                f"{self.where(int(bad.argmax()))}: {text!r} in column {name} is not a number. "
                "Correct it, or leave it empty."
            )
        return values

    def try_numbers(self, column: int) -> np.ndarray:
        """As `numbers`, with NaN for any text."""
        return self._as_numbers(column)[0]

    def is_numeric(self, column: int) -> bool:
        """Does a column hold more numbers than text?"""
        values, bad = self._as_numbers(column)
        return bool(np.isfinite(values).sum() > bad.sum())

    def is_text(self, column: int) -> bool:
        """Does a column hold words, and not a single number?"""
        values, bad = self._as_numbers(column)
        words = self._values[column][bad].astype(str).str.match(r"\s*[^\W\d]")
        return bool(bad.any() and words.all() and np.isnan(values).all())

    def text(self, column: int) -> pd.Series:
        """A column as it is written, so that 01, 1.10 and NA stay names."""
        if column not in self._texts:
            raw = self._parse(usecols=[column], dtype=object, na_filter=False)[column]
            rows, written = pd.factorize(raw)
            codes, names = pd.factorize(np.array([*map(clean_name, written), ""], object))
            self._texts[column] = pd.Series(pd.Categorical.from_codes(codes[rows], names))
        return self._texts[column].take(self._values.index).reset_index(drop=True)

    def row_text(self, row: int) -> list[str]:
        """The cells of a row that are not empty."""
        return [str(cell).strip() for cell in self._values.iloc[row].dropna()]

    def drop_rows(self, mask: np.ndarray) -> None:
        """Leave these rows out from now on."""
        if mask.any():
            self._values = self._values[~mask]

    def where(self, row: int) -> str:
        """The file and line of a row, for messages."""
        return f"{self.name}, line {self._values.index[row] + self.top.n_lines + 1}"

    def _as_numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        return parse_numbers(self._values[column], self.top.decimal_comma)

    def _parse(self, **options: Any) -> pd.DataFrame:
        separator, width = self.top.separator, len(self.header)
        with self._open() as stream:
            for _ in range(self.top.n_lines):
                stream.readline()
            body = _Body(separator.join(map(str, range(width))) + "\n", stream)
            table = pd.read_csv(
                body,
                sep=r"\s+" if separator == " " else separator,
                header=0,
                names=range(width),
                index_col=False,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )
        for last in split_rows([body.open_line], separator).values():
            if self.top.is_rectangular and len(last) < width and any(map(has_number, last)):
                raise InputError(f"{self.name} is cut short in the middle of a row. Copy it again.")
        return table


class _Body(io.TextIOBase):
    """The rows under a header of full width, so that a short first row cannot set the width."""

    def __init__(self, head: str, rest: IO[str]) -> None:
        self._head, self._rest = head, rest
        self.open_line = ""
        """What follows the last line break."""

    def read(self, size: int | None = -1) -> str:
        text, self._head = self._head + self._rest.read(-1 if size is None else size), ""
        self.open_line = (self.open_line + text).rpartition("\n")[2]
        return text
