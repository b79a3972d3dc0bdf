"""The rows of a table as people save it, with blanks, remarks and errors among the numbers."""

import io
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import IO, Any

import numpy as np
import pandas as pd

from napari_te.io.tables.header import Header, clean_name, read_header, split_rows
from napari_te.io.tables.numbers import MISSING, has_number, parse_numbers
from napari_te.io.tables.writing import EXACT_FLOATS
from napari_te.model.errors import InputError

Opener = Callable[[], IO[str]]
HEAD_ROWS = 4


class Sheet:
    """The rows below a table's header. Columns are addressed by position."""

    def __init__(
        self, name: str, top: Header, values: pd.DataFrame, written: Callable[[int], pd.Series]
    ) -> None:
        self.name, self.top, self.header, self._written = name, top, top.names, written
        self.notes: list[str] = []
        self.layout = ""
        """Known beforehand only of a table that was made from arrays."""
        filled = values.notna().to_numpy()
        self.columns = [
            at for at, has in enumerate(filled.any(axis=0).tolist()) if has or top.names[at]
        ]
        """The positions that have a name or any value."""
        self._rows = np.arange(len(values))
        self._values = [column.to_numpy() for _, column in values.items()]
        self._numbers: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._texts: dict[int, pd.Categorical] = {}
        self.n_filled = filled.sum(axis=1)
        """How many cells of each row hold something."""
        self.drop_rows(self.n_filled == 0)
        if not len(self):
            raise InputError(f"{name} has no rows of numbers below its header. Export it again.")

    @classmethod
    def of_text(cls, name: str, open_text: Opener, decimal: str) -> "Sheet":
        """From CSV with any usual separator."""
        with open_text() as stream:
            top = read_header(stream, name, decimal)

        def written(at: int) -> pd.Series:
            return _parse(name, top, open_text, usecols=[at], dtype=object, na_filter=False)[at]

        mark = "," if top.decimal_comma else "."
        values = _parse(name, top, open_text, na_values=MISSING, decimal=mark, **EXACT_FLOATS)
        sheet = cls(name, top, values, written)
        # Where every row has one length and the header another, a name may sit over its neighbour.
        last = len(top.names) - 1
        if top.row_length not in (0, top.n_names) and (
            sheet.is_empty(last) if top.names[last] else sheet.is_numeric(last)
        ):
            raise InputError(
                f"{name} has {top.n_names} names in its header, but {top.row_length} values in each"
                " row, so no one can tell which column is which. Correct the header."
            )
        return sheet

    @classmethod
    def of_frame(cls, name: str, table: pd.DataFrame, decimal: str) -> "Sheet":
        """From a DataFrame. Its index is a column, unless it only numbers the rows."""
        if any(table.index.names) or table.index.dtype.kind not in "iu":
            table = table.reset_index(
                names=[level or "" for level in table.index.names], allow_duplicates=True
            )
        levels = [label if isinstance(label, tuple) else (label,) for label in table.columns]
        names = [clean_name("_".join(map(str, parts)).strip("_")) for parts in levels]
        values = pd.DataFrame({at: _plain(column) for at, (_, column) in enumerate(table.items())})
        top = Header(names, decimal_comma=decimal == "comma")
        return cls(name, top, values, lambda at: values[at])

    def __len__(self) -> int:
        return len(self._rows)

    @cached_property
    def titles(self) -> list[str]:
        """What the user calls each column: its name, or its number if that is not its own."""
        counts = Counter(self.header)
        return [
            n if n and counts[n] == 1 else f"column {at}" for at, n in enumerate(self.header, 1)
        ]

    def numbers(self, column: int) -> np.ndarray:
        """A column as floats, with NaN for blanks and errors such as #DIV/0!. Text is refused."""
        values, bad = self._as_numbers(column)
        if bad.any():
            raise InputError(
                f"{self.where(int(bad.argmax()))}: {self._values[column][bad][0]!r} in column"
                f" {self.header[column] or column + 1} is not a number. Correct it, or leave it"
                " empty."
            )
        return values

    def try_numbers(self, column: int) -> np.ndarray:
        """As `numbers`, with NaN for any text."""
        return self._as_numbers(column)[0]

    def matrix(self, columns: Sequence[int], rows: Any = slice(None)) -> np.ndarray:
        """(row, column) floats, with NaN for any text."""
        return np.array([self.try_numbers(at)[rows] for at in columns]).T

    def is_numeric(self, column: int) -> bool:
        """Does a column hold more numbers than text?"""
        values, bad = self._as_numbers(column)
        return bool(np.count_nonzero(np.isfinite(values)) > np.count_nonzero(bad))

    def is_empty(self, column: int) -> bool:
        """Does a column hold neither a number nor a word?"""
        values, bad = self._as_numbers(column)
        return bool(np.isnan(values).all() and not bad.any())

    def codes(self, column: int) -> np.ndarray:
        """A number for each different entry. Quicker than `text`, but 01 and 1 are the same."""
        return pd.factorize(self._values[column])[0] + 1

    def text(self, column: int) -> pd.Categorical:
        """A column as it is written, so that 01, 1.10 and NA stay names."""
        if column not in self._texts:
            rows, written = pd.factorize(self._written(column))
            cleaned = [clean_name(str(entry)) for entry in written.tolist()]
            codes, names = pd.factorize(np.array([*cleaned, ""], object))
            self._texts[column] = pd.Categorical.from_codes(codes[rows], pd.Index(names, object))
        return self._texts[column][self._rows]

    def respell(self, column: int, spellings: dict[str, str]) -> None:
        """Replace some of a column's texts by others."""
        self.text(column)
        written = self._texts[column]
        codes, names = pd.factorize(
            np.array([spellings.get(t, t) for t in written.categories], object)
        )
        self._texts[column] = pd.Categorical.from_codes(
            codes[written.codes], pd.Index(names, object)
        )
        self._values[column] = np.where(self.codes(column), np.asarray(self.text(column)), np.nan)

    def labels(self, column: int) -> pd.Series:
        """How often each entry occurs, the commonest first."""
        return pd.Series(self._values[column], dtype=object).value_counts()

    def row_text(self, row: int) -> list[str]:
        """The cells of a row that are not empty."""
        return [text for values in self._values if (text := _shown(values[row]))]

    def head(self) -> list[list[str]]:
        """The first rows."""
        rows = range(min(HEAD_ROWS, len(self)))
        return [[_shown(self._values[at][row]) for at in self.columns] for row in rows]

    def drop_rows(self, mask: np.ndarray) -> None:
        """Leave these rows out from now on."""
        if mask.any():
            keep = ~mask
            self._rows, self.n_filled, self._numbers = self._rows[keep], self.n_filled[keep], {}
            self._values = [values[keep] for values in self._values]

    def where(self, row: int) -> str:
        """The file and line of a row, for messages."""
        return f"{self.name}, line {self._rows[row] + self.top.n_lines + 1}"

    def _as_numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        if column not in self._numbers:
            self._numbers[column] = parse_numbers(self._values[column], self.top.decimal_comma)
        return self._numbers[column]


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    return str(value).strip()


def _plain(column: pd.Series) -> np.ndarray:
    """Numbers as they are; all else as text, with NaN for what is missing."""
    if column.dtype.kind in "iuf":
        return column.to_numpy(float) if column.hasnans else column.to_numpy()
    codes, entries = pd.factorize(column)
    return np.array([*(str(entry) or np.nan for entry in entries), np.nan], object)[codes]


def _parse(name: str, top: Header, open_text: Opener, **options: Any) -> pd.DataFrame:
    separator, width = top.separator, len(top.names)
    with open_text() as stream:
        for _ in range(top.n_lines):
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
        if len(last) < top.row_length and any(map(has_number, last)):
            raise InputError(f"{name} is cut short in the middle of a row. Copy it again.")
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
