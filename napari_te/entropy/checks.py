"""What traces and settings must satisfy before a screen starts."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from napari_te.entropy.regression import SPARE_CELLS
from napari_te.model import reasons
from napari_te.model.errors import InputError
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.settings.screening import BETWEEN_EVENTS, ScreenSettings, period_ends
from napari_te.model.settings.workbench import STIMULUS
from napari_te.model.timegrid import JITTER, display_unit
from napari_te.model.traces import Traces

MAX_REPORTERS = 20
"""They make 380 directions, which share the error rate."""
MAX_ROWS = 5_000_000
MAX_FLIPS = 1_000_000_000


def check_traces(traces: Traces, n_times: int, settings: ScreenSettings) -> None:
    """Raise an `InputError` if nothing could be estimated, or the job is past the limits."""
    _check_reporters(traces.reporters)
    check_names(traces.reporters, list(traces.measures), traces.conditions, settings)
    kept = traces.is_kept
    n_cells = int(kept.sum())
    source_lag = max(settings.lags, default=1)
    target_lag = max(settings.target_lags or settings.lags, default=1)
    needed = max(source_lag, target_lag) + settings.window
    if n_times < needed:
        raise InputError(
            f"Too few frames: there are {n_times}, and these lags and window need {needed}. "
            "Use shorter lags, a smaller window or a longer movie."
        )
    needed = source_lag + target_lag + 1 + SPARE_CELLS
    if n_cells < needed:
        excluded = f" ({len(kept) - n_cells} more are excluded)" if len(kept) > n_cells else ""
        raise InputError(
            f"Too few cells: only {n_cells}{excluded}, and these lags need at least {needed}. "
            "Transfer entropy is estimated across cells and wants hundreds: add fields."
        )
    for name, values in zip(traces.reporters, traces.values, strict=True):
        spread = np.fmax.reduce(values[kept], axis=0) - np.fmin.reduce(values[kept], axis=0)
        if np.isnan(spread).all():
            raise InputError(f"Reporter {name} has no values. Check its channels or its column.")
        if not (spread > 0).any():
            raise InputError(
                f"Reporter {name} is constant: it is the same in every cell. "
                "Check its channels or its column."
            )
    n_pairs = len(traces.reporters) * (len(traces.reporters) - 1)
    n_lags = max(len(settings.lags), 1) * max(len(settings.target_lags or settings.lags), 1)
    if n_pairs * n_lags * n_times * len(traces.conditions) > MAX_ROWS:
        raise InputError(f"The result would pass {MAX_ROWS:,} rows. Use fewer lags or reporters.")
    if n_cells * settings.replicates > MAX_FLIPS:
        raise InputError(f"Cells times replicates pass {MAX_FLIPS:,}. Use fewer replicates.")


def check_names(
    reporters: Sequence[str],
    measures: Sequence[str],
    conditions: Sequence[str],
    settings: ScreenSettings,
) -> None:
    """Raise an `InputError` for settings that name what is not there. Needs no values."""
    known, problems = [*reporters, *measures], []
    for name in settings.given:
        if name not in known:
            problems.append(
                f"There is no reporter or measure named {name}. Choose one of: {', '.join(known)}."
            )
    if settings.delays and len(settings.delays) != len(reporters):
        problems.append(f"Give one delay for each reporter, in this order: {', '.join(reporters)}.")
    if settings.control is not None and settings.control not in conditions:
        problems.append(
            f"The negative control {settings.control} is not among the conditions: "
            f"{', '.join(conditions)}."
        )
    if problems:
        raise InputError(" ".join(problems))


def chosen_periods(times: np.ndarray, traces: Traces, settings: ScreenSettings) -> list[range]:
    """The frames of each period that was chosen beforehand, both ends included.

    The frame of an event belongs to the period that it opens.
    """
    unit, moments = traces.time_unit, traces.moments
    factor, shown = display_unit(times, unit)
    slack = JITTER * np.diff(times).min()
    spans = set()
    for text in _spelt_out(settings.period, list(moments)):
        start, end, named = period_ends(text)
        if named and unit not in SECONDS_IN:
            raise InputError(f"These times have no such unit. Write the period {text} without it.")
        scale = SECONDS_IN[named] / SECONDS_IN[unit] if named else 1 / factor
        if not (named or isinstance(start, str)) and float(start) * scale > times[-1]:
            scale = 1  # no time of the plots, so one of the tables
        first = _moment(start, traces) if isinstance(start, str) else start * scale
        last = _moment(end, traces) - 2 * slack if isinstance(end, str) else end * scale
        inside = np.flatnonzero((times >= first - slack) & (times <= last + slack))
        if not len(inside):
            raise InputError(
                f"No frame lies in the period {text}. The times run from {times[0] * factor:g} to"
                f" {times[-1] * factor:g}{f' ({shown})' * bool(shown)}."
            )
        spans.add(range(int(inside[0]), int(inside[-1]) + 1))
    return sorted(spans, key=lambda span: (span.start, span.stop))


def _spelt_out(periods: Sequence[str], events: Sequence[str]) -> Iterator[str]:
    for text in periods:
        if text != BETWEEN_EVENTS:
            yield text
        elif not events:
            raise InputError("There are no events to put periods between. Add them (--event).")
        else:
            yield from (f"{start}:{end}" for start, end in pairwise([*events, ""]))


def _moment(name: str, traces: Traces) -> float:
    moments = {STIMULUS: traces.stimulus_time, **traces.moments}
    for own, time in moments.items():
        if own.casefold() == name.casefold() and time is not None:
            return time
    known = f"The events are: {', '.join(traces.moments)}." if traces.moments else "There is none."
    raise InputError(f"A period's end, {name}, is neither a time nor an event. {known}")


def require_estimates(table: pd.DataFrame) -> None:
    """Raise an `InputError` with the commonest reason if no row has an estimate."""
    if table["te"].isna().all():
        causes = table["reason"][table["reason"] != reasons.NO_HISTORY]
        raise InputError(
            f"No time point has an estimate: {causes.mode().iloc[0]}. "
            "Each needs cells with both reporters in all frames of the lags and the window. "
            "Use shorter lags or a smaller window, or add cells."
        )


def _check_reporters(reporters: Sequence[str]) -> None:
    if len(reporters) < 2:
        raise InputError(
            f"Transfer entropy needs two reporters, and there is only one ({reporters[0]}). "
            "Add a second reporter or its table."
        )
    if len(reporters) > MAX_REPORTERS:
        raise InputError(
            f"There are {len(reporters)} reporters and the limit is {MAX_REPORTERS}. "
            "Name the ones to screen as Reporter columns (--columns)."
        )
