"""Writing CSV quickly, exactly, and so that a spreadsheet takes names for text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
"""Before 3.1, pandas by default reads the last digit of a float approximately."""
ROWS_AT_ONCE = 200_000
ROWS_TO_JUDGE = 2000
"""Enough to tell whether the values of a column recur."""
TEXT = pa.large_string()
LARGEST_PLAIN = 1e10
"""From here on Arrow writes an exponent."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\r\n]')


def protect(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(path: Path, table: pd.DataFrame, append: bool = False) -> None:
    """Arrow formats and joins the columns, ten times as fast as pandas and beside other threads."""
    with path.open("ab" if append else "wb") as stream:
        if not append:
            stream.write((",".join(_quote(str(name)) for name in table.columns) + "\n").encode())
        for start in range(0, len(table), ROWS_AT_ONCE):
            columns = [_format(own) for _, own in table.iloc[start : start + ROWS_AT_ONCE].items()]
            rows = pc.binary_join_element_wise(*columns, _text(","), null_handling="replace")
            whole = pa.LargeListArray.from_arrays([0, len(rows)], rows)
            stream.write(pc.binary_join(whole, _text("\n"))[0].as_buffer())
            stream.write(b"\n")


def read_own_csv(path: Path, text_columns: list[str], text_type: Any = "category") -> pd.DataFrame:
    """Read back what `write_csv` wrote."""
    header = pd.read_csv(path, nrows=0).columns
    options = {"keep_default_na": False, "skip_blank_lines": False, **EXACT_FLOATS}
    blanks = {name: [""] for name in header if name not in text_columns}
    table = pd.read_csv(
        path, dtype=dict.fromkeys(text_columns, object), na_values=blanks, **options
    )
    for name in table.columns.intersection(text_columns):
        codes, texts = pd.factorize(table[name])
        names = pd.Categorical.from_codes(codes, [unprotect(text) for text in texts])
        table[name] = names.astype(text_type)
    return table.rename(columns=unprotect)


def _format(column: pd.Series) -> pa.Array:
    """Values that recur, such as names and times, are formatted once each."""
    if column.dtype.kind != "f":
        codes, distinct = pd.factorize(column)
        words = map(repr if column.dtype.kind in "iub" else _quote, distinct.tolist())
        return pa.array(["", *words], TEXT).take(codes + 1)
    values = pa.array(column.to_numpy(float, na_value=np.nan), from_pandas=True)
    head = values[:ROWS_TO_JUDGE]
    if 2 * len(head.unique()) > len(head):
        return _format_floats(values)
    encoded = values.dictionary_encode()
    return _format_floats(encoded.dictionary).take(encoded.indices)


def _format_floats(values: pa.Array) -> pa.Array:
    """With the fewest digits that give each back. Whole numbers alone get ".0", to stay floats."""
    texts, numbers = values.cast(TEXT), values.drop_null().to_numpy()
    if ((np.rint(numbers) == numbers) & (np.abs(numbers) < LARGEST_PLAIN)).all():
        return pc.binary_join_element_wise(texts, _text(".0"), _text(""))
    return texts


def _text(text: str) -> pa.Scalar:
    return pa.scalar(text, TEXT)


def _quote(text: str) -> str:
    text = protect(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
