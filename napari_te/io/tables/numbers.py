"""Numbers as they are written in tables."""

import re

import numpy as np
import pandas as pd

from napari_te.model.reading import Question, TableError

MISSING = (
    r"(?i)#.*[A-Z!?]|[-\d.,]+\*|[-–—.?∞]*|[-+<]?(?:n[./]?[ad]\.?|nan|none|null|inf(?:inity)?)>?"
)
"""A spreadsheet's errors, a value that Prism excludes, the usual words for none, and mere signs."""
_NUMBER = re.compile(r"\s*'?[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+(?:[{1}]\d*)?"
_SPACES = " \u00a0\u202f'’"


def has_number(cell: str) -> bool:
    """Is this cell a number, with either decimal mark?"""
    return bool(_NUMBER.fullmatch(cell))


def uses_decimal_comma(cells: list[str], separator: str, choice: str, name: str) -> bool:
    """Judge from sample cells. 1,234 alone could be either, and is asked about."""
    if choice != "auto":
        return choice == "comma"
    numbers = [cell for cell in cells if has_number(cell)]
    commas = [cell for cell in numbers if "," in cell]
    if not commas:
        return False
    if not all(re.fullmatch(_GROUPED.format(",", "."), cell) for cell in commas):
        return True
    if any("." in cell or cell.count(",") > 1 for cell in numbers):
        return False
    if separator == ";":
        return True
    raise TableError(questions=[ask_decimal(name, commas[0])])


def ask_decimal(table: str, number: str, beside: str = "") -> Question:
    """About a number whose mark could stand for decimals or thousands."""
    mark, other = ("comma", "point") if "," in number else ("point", "comma")
    text = f"In {table}, the {mark} in {number}{beside} could mark decimals or thousands. Which?"
    return Question.of(text, "decimal", {"Decimals": mark, "Thousands": other})


def lost_thousands(values: np.ndarray) -> tuple[float, float] | None:
    """A pair such as 1.031 and 999, if all values could be counts with marked thousands."""
    values = np.abs(values[np.isfinite(values)])
    is_whole = values == np.rint(values)
    large = values[is_whole & (values >= 100)]
    if not len(large) or is_whole.all() or large.max() > 999:
        return None
    small = values[~is_whole]
    # Counts that pass 1000 leave off at 999 and go on at 1.001. True decimals lie among the others.
    is_joined = large.max() >= 700 and 1 < small.min() < 2 and np.median(small) < 100
    return (small[0], large.max()) if is_joined and (small.round(3) == small).all() else None


def parse_numbers(column: np.ndarray, comma: bool) -> tuple[np.ndarray, np.ndarray]:
    """Floats, with NaN for what is missing or infinite; and which cells hold other text."""
    is_text = np.zeros(len(column), bool)
    if column.dtype.kind not in "iuf":
        codes, cells = pd.factorize(column)
        decimal, thousands = (",", _SPACES + ".") if comma else (".", _SPACES + ",")
        text = pd.Series([*map(str, cells), ""], dtype=object).str.strip("' \t\u00a0")
        text = text.str.replace("−", "-")
        is_grouped = text.str.fullmatch(_GROUPED.format(thousands, decimal))
        text = text.mask(is_grouped, text[is_grouped].str.replace(f"[{thousands}]", "", regex=True))
        text = text.str.replace(decimal, ".")
        is_number = text.str.fullmatch(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
        is_text = ~(is_number | text.str.fullmatch(MISSING)).to_numpy()[codes]
        column = text.where(is_number).to_numpy(float)[codes]
    values = column.astype(float, copy=False)
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values, is_text
