"""Numbers and times as they are written in tables."""

import re

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError

MISSING = [
    *("", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "-nan", "None", "null", "NULL"),
    *("#VALUE!", "#DIV/0!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#WERT!", "#NV", "#ZAHL!"),
    *("-", "–", "—", ".", "?", "<NA>", "∞", "-∞", "n.d.", "nd", "ND"),
]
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
    raise InputError(
        f"In {name}, the comma in {commas[0]} could mark decimals or thousands. "
        "Say which is the decimal mark (--decimal comma or --decimal point)."
    )


def parse_numbers(column: pd.Series, comma: bool) -> tuple[np.ndarray, np.ndarray]:
    """Floats, with NaN for what is missing or infinite; and which cells hold other text."""
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, copy=True)
        values[np.isinf(values)] = np.nan
        return values, np.zeros(len(values), bool)
    codes, cells = pd.factorize(column)
    grouped = re.compile(_GROUPED.format(_SPACES + ("." if comma else ","), "," if comma else "."))
    parsed = np.array([_parse(cell, comma, grouped) for cell in cells] + [np.nan])[codes]
    bad = np.isinf(parsed)
    return np.where(bad, np.nan, parsed), bad


def parse_clock(text: pd.Series) -> np.ndarray | None:
    """Seconds, if a column holds h:mm:ss or ISO dates; None otherwise."""
    text = text.astype(str)
    if text.str.fullmatch(r"-?\d+:\d\d:\d\d(?:\.\d+)?").mean() > 0.5:
        return pd.to_timedelta(text, errors="coerce").dt.total_seconds().to_numpy()
    if text.str.match(r"\d{4}-\d\d-\d\d[T ]\d").mean() > 0.5:
        stamps = pd.to_datetime(text, errors="coerce", format="ISO8601", utc=True)
        return (stamps - stamps.min()).dt.total_seconds().to_numpy()
    return None


def _parse(cell: object, comma: bool, grouped: re.Pattern[str]) -> float:
    """The number; NaN if it is missing; infinity if it is text."""
    if isinstance(cell, float):
        return cell if np.isfinite(cell) else np.nan
    text = str(cell).strip().lstrip("'").replace("−", "-")
    if text in MISSING or text.upper() in MISSING:
        return np.nan
    if grouped.fullmatch(text):
        text = re.sub(f"[{_SPACES}{'.' if comma else ','}]", "", text)
    try:
        value = float(text.replace(",", ".") if comma else text)
    except ValueError:
        return np.inf
    return np.inf if "_" in text else value if np.isfinite(value) else np.nan
