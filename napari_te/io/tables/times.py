"""Times as they are written: numbers, durations, clock times and dates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.io.tables.names import hint, time_unit, timed_column
from napari_te.io.tables.sheet import Sheet
from napari_te.model.errors import InputError
from napari_te.model.reading import Choice, Question
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.timegrid import ordinary_steps, usual_interval

DAY = 86_400
CLOCK = (
    r"(?i)^(?:(?P<days>\d+) days?,? |(?P<date>\w{1,9}[-/. ]+\w{1,9}[-/., ]+\d{1,4})[T, ]+)?"
    r"(?P<sign>-)?(?P<a>\d+):(?P<b>\d\d(?:[.,]\d+)?)(?::(?P<c>\d\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?|Z|(?P<zone>[-+]\d\d):?\d\d)?$"
)
DATE_ORDERS = ("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y")
DATE_ORDERS_IN_WORDS = ("%d-%b-%Y", "%d-%b-%y", "%b-%d-%Y")
EXCEL_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as Excel counts them."""


@dataclass(frozen=True)
class Times:
    """The time of each row, NaN where it has none."""

    values: np.ndarray
    unit: str
    is_wall_clock: bool = False
    note: str = ""
    question: Question | None = None


def read_times(
    sheet: Sheet, column: int, unit: str = "auto", cells: Callable[[], np.ndarray] | None = None
) -> Times:
    """`cells` gives a number for each row's cell, should the clock go round more than once."""
    name = sheet.header[column]
    named = time_unit(name, [row[column] for row in sheet.top.below if column < len(row)])
    if sheet.is_numeric(column):
        numbers, unit = sheet.try_numbers(column), named if unit == "auto" else unit
        return (not unit and _excel_dates(numbers)) or Times(numbers, unit)
    if hint(name)[0] in ("time", "frame") and (labelled := _labelled(sheet.text(column))):
        return replace(labelled, unit=labelled.unit or named if unit == "auto" else unit)
    said = "h" if "hh:mm" in name.lower() else "min" if "mm:ss" in name.lower() else named
    times = read_clock(sheet.text(column), said if unit == "auto" else unit, sheet.name)
    values = times.values
    if times.is_wall_clock:
        if np.nanmax(values) < DAY:
            values = _past_midnight(values, cells() if cells else np.zeros(len(values)), sheet.name)
        values = values - np.nanmin(values)
    unit = unit if unit in SECONDS_IN else "s"
    return replace(times, values=values / SECONDS_IN[unit], unit=unit)


def read_clock(text: pd.Categorical, unit: str = "", table: str = "") -> Times:
    """Seconds. `unit` says whether 01:30 begins with hours."""
    entries = pd.Series(text.categories, dtype=object)
    # Most columns of text are no times, and a large one is slow to take apart.
    parts = entries[: None if entries[:50].str.contains(":").any() else 1].str.extract(CLOCK)
    if parts["a"].isna().all():
        return Times(np.full(len(text), np.nan), "")
    a, b, c, days, zone = (
        np.array([float(str(part).replace(",", ".")) for part in parts[name].fillna("nan")])
        for name in ("a", "b", "c", "days", "zone")
    )
    half = parts["half"].fillna("").astype(str).str.lower().to_numpy()
    is_of_day = bool((half != "").any() or parts["date"].notna().any())
    a = np.where(half == "", a, a % 12 + 12 * (half == "p"))
    seconds = 3600 * (a - np.nan_to_num(zone) + 24 * np.nan_to_num(days)) + 60 * b
    seconds = np.where(parts["sign"].isna(), 1, -1) * (seconds + np.nan_to_num(c))
    note, question, start = "", None, seconds[np.isfinite(seconds)][0]
    if np.isnan(c).all() and not is_of_day and unit != "h":
        example = entries[np.nanargmax(seconds)]
        seconds, note = seconds / 60, f"{example} is taken for minutes and seconds."
        if unit not in SECONDS_IN and start >= 3600 and np.nanmax(a) < 24:
            choices = (
                Choice("Hours and minutes", "time_unit", "h"),
                Choice("Minutes and seconds", "time_unit", "min"),
            )
            question = Question(f"What does the time {example} in {table} stand for?", choices)
    else:
        # A stopwatch starts within its first hour; a clock on the wall hardly ever does.
        is_of_day |= bool(start >= 3600 and np.nanmin(seconds) >= 0 and np.nanmax(seconds) < DAY)
    if parts["date"].notna().any():
        seconds = _with_dates(seconds, parts["date"])
    note += "The times count from the first." * is_of_day
    return Times(seconds[text.codes], "s", is_of_day, note, question)


def _excel_dates(numbers: np.ndarray) -> Times | None:
    """Dates that lost their format are days since 1900, in steps of a small part of one."""
    if not EXCEL_DAYS[0] < np.nanmin(numbers) < np.nanmax(numbers) < EXCEL_DAYS[1]:
        return None
    if not 2 / DAY < usual_interval(np.unique(numbers[np.isfinite(numbers)])) < 0.1:
        return None
    seconds = np.rint((numbers - np.nanmin(numbers)) * DAY)
    return Times(seconds, "s", True, "The times are Excel's dates, and count from the first.")


def _labelled(text: pd.Categorical) -> Times | None:
    """Times such as "5 min" or "T003", if all are written alike."""
    parts = [timed_column(entry) if ":" not in entry else None for entry in text.categories]
    if len(forms := {(part[0], part[2]) for part in parts if part}) != 1:
        return None
    values = np.array([part[1] if part else np.nan for part in parts])
    return Times(values[text.codes], forms.pop()[1])


def _with_dates(seconds: np.ndarray, dates: pd.Series) -> np.ndarray:
    """Of day first and month first, the one that fits and makes the movie shorter."""
    dates = dates.str.replace(r"(?i)(?<=[a-z]{3})[a-z]+", "", regex=True)
    dates, readings = dates.str.replace(r"\W+", "-", regex=True), []
    for order in DATE_ORDERS + DATE_ORDERS_IN_WORDS:
        days = pd.to_datetime(dates, format=order, errors="coerce")
        if days.notna().equals(dates.notna()):
            # Counting from day 1 tells dated times from those that may have passed midnight.
            readings.append((days - days.min()).dt.days.to_numpy(float) * DAY + DAY + seconds)
    return min(readings, key=np.nanmax, default=np.nan * seconds)


def _past_midnight(values: np.ndarray, cells: np.ndarray, table: str) -> np.ndarray:
    """Times of day, with a day added at each midnight."""
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    gaps = np.diff(distinct, append=distinct[0] + DAY)
    pause = 3 * usual_interval(distinct)
    if gaps.max() > pause or len(distinct) < 4:
        end = distinct[gaps.argmax()]
        crosses = gaps[-1] <= pause or known[-1] <= end < known[0]
        return values + DAY * ((values <= end) & (crosses and end < distinct[-1]))
    # A movie of a day or more: only the order of each cell's rows tells the days apart.
    by_cell = pd.Series(values).groupby(cells)
    if by_cell.first().nunique() > 1:
        raise InputError(
            f"The clock in {table} goes round a whole day, and the cells start at different times."
            " Add the dates, or use the frame numbers (--time-column)."
        )
    return values + DAY * (by_cell.diff() < -DAY / 2).groupby(cells).cumsum().to_numpy()


def unrounded(times: Times) -> Times:
    """Even frames whose times were rounded so coarsely that some steps would pass for pauses."""
    slots, distinct = pd.factorize(times.values, sort=True)
    if len(distinct) < 6 or ordinary_steps(distinct).all():
        return times
    digits = next((n for n in range(5) if np.allclose(distinct.round(n), distinct, 0, 1e-9)), 5)
    quantum = 10.0**-digits
    steps = np.rint(np.diff(distinct) / quantum)
    is_one = steps <= steps.min() + 1
    # Steps of 1 and 2 may be skipped frames: always in whole numbers, else unless both are common.
    if steps.min() == 1 and not (digits and 0.2 < np.mean(steps == 2) < 0.8):
        return times
    frames = np.append(0, np.where(is_one, 1, np.rint(steps / steps[is_one].mean())).cumsum())
    line = np.polyval(np.polyfit(frames, distinct, 1), frames)
    if np.ptp(line - distinct) > 1.3 * quantum or not np.ptp(steps[is_one]):
        return times
    line -= line[distinct == 0].sum()  # zero stays where it is
    note = f"The times are rounded to {quantum:g}; they are taken as even steps."
    return replace(
        times, values=np.append(line, np.nan)[slots], note=f"{times.note} {note}".strip()
    )
