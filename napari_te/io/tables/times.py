"""Times as they are written: numbers, durations, clock times and dates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.io.tables.names import numbered, time_unit
from napari_te.io.tables.sheet import Column, Sheet
from napari_te.model.errors import InputError
from napari_te.model.reading import Question
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.timegrid import ordinary_steps, usual_interval

DAY = 86_400
DURATION = r"-?(?:\d+ days?,? )?\d+(?::\d\d){1,2}(?:[.,]\d+)?"
STAMP = r"(?i)(?:.*\d[T, ]+)?\d\d?:\d\d[\d:.,]* ?(?:[ap]\.?m\.?|Z|[-+]?\d\d:?\d\d)?|\d{4}-\d\d-\d\d"
"""A workbook gives midnight as the mere date."""
EXCEL_DAYS = (36_526, 73_051)
"""The years 2000 to 2099, as Excel counts them."""
EXCEL_STEPS = (2 / DAY, 0.1)
"""In days: frames from 2 s to a few hours apart."""
FIRST_LOOK = 50
"""Of a column's different entries. Times show a colon among so many."""
MOST_DECIMALS = 5
"""Times with this many are not rounded enough to look uneven."""
OFF_THE_LINE = 1.3
"""Even times that were rounded lie within one last digit, and a fitted line adds a little."""


@dataclass(frozen=True)
class Times:
    """The time of each row, NaN where it has none."""

    values: np.ndarray
    unit: str
    is_wall_clock: bool = False
    note: str = ""
    question: Question | None = None


def read_times(
    sheet: Sheet, column: Column, unit: str = "auto", cells: Callable[[], np.ndarray] | None = None
) -> Times:
    """`cells` gives a number for each row's cell, should the clock go round more than once."""
    below = [row[column.at] for row in sheet.top.below if column.at < len(row)]
    unit = time_unit(column.name, below) if unit == "auto" else unit
    if column.is_numeric:
        return (not unit and _excel_dates(column.numbers)) or Times(column.numbers, unit)
    form = column.name.lower()
    first = "h" if "hh:mm" in form else "min" if "mm:ss" in form else unit
    times = read_clock(column.text, first, sheet.name, cells)
    if not times.unit and column.hint.role in ("time", "frame"):
        return _labelled(column.text, unit)
    unit = unit if unit in SECONDS_IN else "s"
    return replace(times, values=times.values / SECONDS_IN[unit], unit=unit)


def read_clock(
    text: pd.Categorical, unit: str, table: str, cells: Callable[[], np.ndarray] | None = None
) -> Times:
    """Seconds. `unit` says whether 01:30 begins with hours."""
    entries = pd.Series(text.categories, dtype=object)
    # Most columns of text are no times, and a large one is slow to take apart.
    entries = entries[: None if entries[:FIRST_LOOK].str.contains(":").any() else 0]
    durations, stamps = (entries[entries.str.fullmatch(form)] for form in (DURATION, STAMP))
    if len(stamps) > len(durations):
        is_dated, is_of_day = not stamps.str.match(r"\d+:").all(), True
        seconds, note, question = _stamps(stamps, is_dated), "", None
    elif durations.empty:
        return Times(np.full(len(text), np.nan), "")
    else:
        in_minutes = unit != "h" and bool((durations.str.count(":") == 1).all())
        seconds = _durations(durations, in_minutes)
        # A stopwatch starts within its first hour; a clock on the wall hardly ever does.
        hours = seconds / (60 if in_minutes else 3600)
        could_be_of_day = hours.iloc[0] >= 1 and hours.between(0, 24, "left").all()
        is_dated, is_of_day = False, could_be_of_day and not in_minutes
        note = f"{durations.iloc[-1]} is taken for minutes and seconds." * in_minutes
        is_open = could_be_of_day and in_minutes and unit not in SECONDS_IN
        question = _ask_hours(durations.iloc[-1], table) if is_open else None
    values = seconds.reindex(range(len(text.categories))).to_numpy(float)[text.codes]
    if not is_of_day or np.isnan(values).all():
        return Times(values, "s", False, note, question)
    if not is_dated:
        values = _past_midnight(values, cells() if cells else np.zeros(len(values)), table)
    return Times(values - np.nanmin(values), "s", True, "The times count from the first.")


def _durations(texts: pd.Series, in_minutes: bool) -> pd.Series:
    """Seconds. Those of two parts are mm:ss if `in_minutes`, and else hh:mm."""
    full = texts.mask(texts.str.count(":") == 1, texts + ":00")
    full = full.str.replace(r",(?=\d)", ".", regex=True)
    if in_minutes:
        full = full.str.replace(r"^(-?)(.*):00$", r"\g<1>0:\2", regex=True)
    return pd.to_timedelta(full, errors="coerce").dt.total_seconds()


def _ask_hours(time: str, table: str) -> Question:
    answers = {"Hours and minutes": "h", "Minutes and seconds": "min"}
    return Question.of(f"What does the time {time} in {table} stand for?", "time_unit", answers)


def _stamps(stamps: pd.Series, is_dated: bool) -> pd.Series:
    """Seconds. Of day first and month first, the one that makes the movie shorter."""
    stamps = stamps if is_dated else "2000-01-01 " + stamps
    readings = []
    for dayfirst in (True, False):
        moments = pd.to_datetime(
            stamps, format="mixed", errors="coerce", utc=True, dayfirst=dayfirst
        )
        readings.append((moments - moments.min()).dt.total_seconds())
    return min(readings, key=pd.Series.max)


def _excel_dates(numbers: np.ndarray) -> Times | None:
    """Dates that lost their format are days since 1900, in steps of a small part of one."""
    if not EXCEL_DAYS[0] < np.nanmin(numbers) < np.nanmax(numbers) < EXCEL_DAYS[1]:
        return None
    step = usual_interval(np.unique(numbers[np.isfinite(numbers)]))
    if not EXCEL_STEPS[0] < step < EXCEL_STEPS[1]:
        return None
    seconds = np.rint((numbers - np.nanmin(numbers)) * DAY)
    return Times(seconds, "s", True, "The times are Excel's dates, and count from the first.")


def _labelled(text: pd.Categorical, unit: str) -> Times:
    """Times such as "5 min" or "T003", if all are written alike."""
    parts = [*map(numbered, text.categories)]
    forms = {(part.quantity, part.unit) for part in parts if part}
    values = np.array([part.number if part and len(forms) == 1 else np.nan for part in parts])
    return Times(values[text.codes], (forms and forms.pop()[1]) or unit)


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
    enough = (n for n in range(MOST_DECIMALS) if np.allclose(distinct.round(n), distinct, 0, 1e-9))
    digits = next(enough, MOST_DECIMALS)
    quantum = 10.0**-digits
    steps = np.rint(np.diff(distinct) / quantum)
    is_one = steps <= steps.min() + 1
    # Steps of 1 and 2 may be skipped frames: always in whole numbers, else unless both are common.
    if steps.min() == 1 and not (digits and 0.2 < np.mean(steps == 2) < 0.8):
        return times
    frames = np.append(0, np.where(is_one, 1, np.rint(steps / steps[is_one].mean())).cumsum())
    line = np.polyval(np.polyfit(frames, distinct, 1), frames)
    if np.ptp(line - distinct) > OFF_THE_LINE * quantum or not np.ptp(steps[is_one]):
        return times
    line -= line[distinct == 0].sum()  # zero stays where it is
    note = f"The times are rounded to {quantum:g}; they are taken as even steps."
    return replace(
        times, values=np.append(line, np.nan)[slots], note=f"{times.note} {note}".strip()
    )
