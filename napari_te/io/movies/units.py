"""Units of time and length as files spell them. In ImageJ they are whatever was typed."""

import re
import unicodedata
from typing import Any

import numpy as np

SECONDS = {
    "ns|nsec|nanosec|nanosecond": 1e-9,
    "us|usec|microsec|microsecond": 1e-6,
    "ms|msec|millisec|millisecond": 1e-3,
    "s|sec|second": 1.0,
    "m|mn|min|minute": 60.0,
    "h|hr|hour": 3600.0,
    "d|day": 86400.0,
}
MICROMETRES = {
    "nm|nanometer|nanometre": 1e-3,
    "um|micron|micrometer|micrometre": 1.0,
    "mm|millimeter|millimetre": 1e3,
    "cm|centimeter|centimetre": 1e4,
    "m|meter|metre": 1e6,
}


def seconds_in(unit: object) -> float:
    """How many seconds the unit is; 0 if it is not known."""
    return _factor(unit, SECONDS)


def micrometres_in(unit: object) -> float:
    """How many micrometres the unit is; 0 if it is not known."""
    return _factor(unit, MICROMETRES)


def stamps_of(dates: Any) -> np.ndarray:
    """Dates and times in seconds, from an origin that all files share."""
    return (np.array(dates, "datetime64[ms]") - np.datetime64("2000")) / np.timedelta64(1, "s")


def _factor(unit: object, table: dict[str, float]) -> float:
    text = str(unit).lower().replace("\\u00b5", "u").replace("\\u03bc", "u")  # ImageJ's escapes
    text = unicodedata.normalize("NFKC", text).replace("μ", "u").strip(" .")
    for spellings, factor in table.items():
        if re.fullmatch(rf"(?:{spellings})(?:(?<=..)s)?", text):
            return factor
    return 0.0
