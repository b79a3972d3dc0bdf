"""Writing CSV quickly, exactly, and so that a spreadsheet takes names for text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
"""Before 3.1, pandas by default reads the last digit of a float approximately."""
ROWS_AT_ONCE = 200_000
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(text: str) -> str:
    """Undo `protect`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(path: Path, table: pd.DataFrame, append: bool = False) -> None:
    """Each distinct value is formatted once, which is several times quicker than pandas."""
    with path.open("a" if append else "w", encoding="utf-8", newline="") as stream:
        if not append:
            stream.write(",".join(_quote(str(name)) for name in table.columns) + "\n")
        for start in range(0, len(table), ROWS_AT_ONCE):
            columns = [
                _format(column) for _, column in table.iloc[start : start + ROWS_AT_ONCE].items()
            ]
            stream.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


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
        table[name] = pd.Categorical.from_codes(codes, [unprotect(text) for text in texts]).astype(
            text_type
        )
    return table.rename(columns=unprotect)


def _format(column: pd.Series) -> list[str]:
    codes, values = pd.factorize(column)
    texts = map(repr if column.dtype.kind in "fiub" else _quote, values.tolist())
    return np.array([*texts, ""], object)[codes].tolist()


def _quote(text: str) -> str:
    text = protect(text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\r\n]', text) else text
