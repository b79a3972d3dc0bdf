"""What traces and settings must satisfy before a screen starts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_te.entropy.regression import SPARE_CELLS
from napari_te.model import reasons
from napari_te.model.errors import InputError
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.settings.screening import ScreenSettings, period_ends
from napari_te.model.timegrid import JITTER, display_unit
from napari_te.model.traces import Traces

MAX_REPORTERS = 20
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


def chosen_periods(times: np.ndarray, unit: str, settings: ScreenSettings) -> list[range]:
    """The frames of each period that was chosen beforehand, both ends included."""
    factor, shown = display_unit(times, unit)
    slack = JITTER * np.diff(times).min()
    spans = set()
    for text in settings.period:
        start, end, named = period_ends(text)
        if named and unit not in SECONDS_IN:
            raise InputError(f"These times have no such unit. Write the period {text} without it.")
        scale = SECONDS_IN[named] / SECONDS_IN[unit] if named else 1 / factor
        if not named and start * scale > times[-1]:  # no time of the plots, so one of the tables
            scale = 1
        inside = np.flatnonzero((times >= start * scale - slack) & (times <= end * scale + slack))
        if not len(inside):
            raise InputError(
                f"No frame lies in the period {text}. The times run from {times[0] * factor:g} to"
                f" {times[-1] * factor:g}{f' ({shown})' * bool(shown)}."
            )
        spans.add(range(int(inside[0]), int(inside[-1]) + 1))
    return sorted(spans, key=lambda span: (span.start, span.stop))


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
