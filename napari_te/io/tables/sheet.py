"""The columns of a table as people save it, with blanks, remarks and errors among the numbers."""

import io
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO, Any

import numpy as np
import pandas as pd

from napari_te.io.tables.header import Header, clean_name, read_header, split_rows
from napari_te.io.tables.names import SUMMARY, hint, numbered, plain
from napari_te.io.tables.numbers import has_number, parse_numbers
from napari_te.io.tables.writing import EXACT_FLOATS
from napari_te.model.errors import InputError

HEAD_ROWS = 4
FOOT_ROWS = 7


class Column:
    """Its entries as numbers or as text, each made when first asked for, and its role."""

    def __init__(
        self, at: int, title: str, top: Header, values: np.ndarray, written: Callable[[], pd.Series]
    ) -> None:
        self.at, self.name, self.values = at, top.names[at], values
        self.title = title
        """What the user calls it: its name, or its number if that is not its own."""
        self.hint, self.numbered = hint(self.name), numbered(self.name)
        self.role, self.is_given = "", False
        self.numbers, self.is_text = parse_numbers(values, top.decimal_comma)
        """With NaN for blanks, errors such as #DIV/0! and text; and which rows hold text."""
        self.is_numeric = bool(np.isfinite(self.numbers).sum() > self.is_text.sum())
        self.is_empty = not (self.is_numeric or self.is_text.any())
        self._written = written

    @cached_property
    def has_fractions(self) -> bool:
        """Ids and flags have none."""
        return bool((self.numbers > np.floor(self.numbers)).any())

    @cached_property
    def text(self) -> pd.Categorical:
        """As it is written, so that 01, 1.10 and NA stay names."""
        rows, written = pd.factorize(self._written())
        return relabelled(rows, [*(clean_name(str(entry)) for entry in written.tolist()), ""])

    @cached_property
    def codes(self) -> np.ndarray:
        """From 1, a number for each different entry; 0 for none. 01 and 1 are the same here."""
        return pd.factorize(self.values)[0] + 1

    def unify_spellings(self) -> dict[str, str]:
        """A stray "dmso" or "DMSO." is DMSO. Dd and dd differ if both are common."""
        usual: dict[str, tuple[str, int]] = {}
        spelled = {}
        for label, count in self.text.value_counts().sort_values(ascending=False).items():
            key = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
            common, most = usual.setdefault(key, (label, count))
            spelled[label] = common if 0 < count < max(most / 5, min(most, 2)) else label
        self.text = relabelled(self.text.codes, [spelled[name] for name in self.text.categories])
        self.codes = pd.factorize(np.where(self.codes, self.text.codes, np.nan))[0] + 1
        return {stray: common for stray, common in spelled.items() if stray != common}


class Sheet:
    """The rows below a table's header, without the empty ones and the footer."""

    def __init__(
        self, name: str, top: Header, values: pd.DataFrame, written: Callable[[int], pd.Series]
    ) -> None:
        self.name, self.top = name, top
        self.notes: list[str] = []
        self.layout = ""
        """Known beforehand only of a table that was made from arrays."""
        filled = values.notna().to_numpy()
        rows = np.flatnonzero(filled.any(axis=1))
        if not len(rows):
            raise InputError(f"{name} has no rows of numbers below its header. Export it again.")
        if footer := _footer(values.iloc[rows[-FOOT_ROWS - 1 :]]):
            self.notes.append(f"The rows {', '.join(footer)} at the foot were left out.")
        self._rows = rows = rows[: len(rows) - len(footer)]
        kept = rows if rows[-1] >= len(rows) else slice(len(rows))  # a slice copies nothing
        self.n_filled = filled.sum(axis=1)[kept]
        """How many cells of each row hold something."""
        counts = Counter(top.names)
        self.columns = [
            Column(
                at,
                label if label and counts[label] == 1 else f"column {at + 1}",
                top,
                column.to_numpy()[kept],
                partial(lambda at: written(at).iloc[kept], at),
            )
            for at, (label, (_, column)) in enumerate(zip(top.names, values.items(), strict=True))
            if label or filled[kept, at].any()
        ]

    @classmethod
    def of_text(cls, name: str, stream: IO[str], decimal: str) -> "Sheet":
        """From CSV with any usual separator."""
        top, body = read_header(stream, name, decimal)
        for last in split_rows([body[body.rfind("\n") + 1 :]], top.separator).values():
            if len(last) < top.row_length and any(map(has_number, last)):
                raise InputError(f"{name} is cut short in the middle of a row. Copy it again.")
        # Under a header of full width, a short first row cannot set the width.
        content = (top.separator.join(map(str, range(len(top.names)))) + "\n" + body).encode()
        del body

        def parse(**options: Any) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if top.separator == " " else top.separator,
                index_col=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **options,
            )

        def written(at: int) -> pd.Series:
            return parse(usecols=[at], dtype=object, na_filter=False).iloc[:, 0]

        values = parse(decimal="," if top.decimal_comma else ".", **EXACT_FLOATS)
        sheet = cls(name, top, values, written)
        # Where every row has one length and the header another, a name may sit over its neighbour.
        end = sheet.columns[-1]
        is_off = end.at == len(top.names) - 1 and (end.is_empty if end.name else end.is_numeric)
        if is_off and top.row_length not in (0, top.n_names):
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
        return cls(name, Header(names, decimal_comma=decimal == "comma"), values, values.get)

    def __len__(self) -> int:
        return len(self._rows)

    def row_text(self, row: int) -> list[str]:
        """A row's cells; "" for the empty ones."""
        return [_shown(column.values[row]) for column in self.columns]

    def where(self, row: int) -> str:
        """The file and line of a row, for messages."""
        return f"{self.name}, line {self._rows[row] + self.top.n_lines + 1}"


def relabelled(codes: np.ndarray, names: list[str]) -> pd.Categorical:
    """The name for each code. Several codes may have the same."""
    merged, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(merged[codes], pd.Index(distinct, object))


def _footer(last_rows: pd.DataFrame) -> list[str]:
    """How the totals and remarks at the foot begin. They are neither cells nor times."""
    rows = [[*filter(None, map(_shown, row))] or [""] for row in last_rows.to_numpy(object)]
    names: list[str] = []
    for first, *others in rows[:0:-1]:
        is_total = SUMMARY.fullmatch(plain(first)) and len(first) > 1 and first not in names
        if not is_total and (others or has_number(first)):
            break
        names.insert(0, first[:40])
    return names if names and names[0] != rows[-len(names) - 1][0] else []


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
