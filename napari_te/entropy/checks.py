"""What traces and settings must satisfy before a screen starts."""

import numpy as np

from napari_te.entropy.regression import SPARE_CELLS
from napari_te.model.errors import InputError
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.traces import Traces

MAX_REPORTERS = 20
MAX_ROWS = 5_000_000
MAX_FLIPS = 1_000_000_000


def check_traces(traces: Traces, settings: ScreenSettings) -> None:
    """Raise an `InputError` if nothing could be estimated, or the job is past the limits."""
    _check_names(traces, settings)
    kept = traces.is_kept
    n_cells, n_times = int(kept.sum()), len(traces.times)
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


def _check_names(traces: Traces, settings: ScreenSettings) -> None:
    reporters = ", ".join(traces.reporters)
    if len(traces.reporters) < 2:
        raise InputError(
            f"Transfer entropy needs two reporters, and there is only one ({reporters}). "
            "Add a second reporter or its table."
        )
    if len(traces.reporters) > MAX_REPORTERS:
        raise InputError(
            f"There are {len(traces.reporters)} reporters and the limit is {MAX_REPORTERS}. "
            "Name the ones to screen as Reporter columns (--columns)."
        )
    for name in settings.given:
        traces[name]
    if settings.delays and len(settings.delays) != len(traces.reporters):
        raise InputError(f"Give one delay for each reporter, in this order: {reporters}.")
    if settings.control is not None and settings.control not in traces.conditions:
        raise InputError(
            f"The negative control {settings.control} is not among the conditions: "
            f"{', '.join(traces.conditions)}."
        )
