"""Choosing lags from the data, and scanning them."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from napari_te.entropy.checks import check_traces
from napari_te.entropy.course import Course
from napari_te.entropy.regression import SPARE_CELLS, Link, fit_plain, gather, past
from napari_te.entropy.sample import Sample, at_common_pace, split_conditions
from napari_te.model.errors import InputError
from napari_te.model.result import LagScan
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.traces import Traces

LONGEST_AUTOMATIC_LAG = 3
CELLS_PER_LAG = 10
COST_OF_A_SOURCE_LAG = 3.0
SATURATED_SHARE = 0.7
"""In the cascade model the main rise, at lag d - 1, takes TE from under 50% to over 75%."""
UNITS_PER_NAT = {"nats": 1.0, "bits": 1 / np.log(2)}


def affordable_lags(samples: Sequence[Sample], window: int) -> int:
    """The longest automatic lag that leaves each condition enough frames and cells."""
    affordable = LONGEST_AUTOMATIC_LAG
    for sample in samples:
        present = np.all([np.isfinite(values) for values in sample.series.values()], axis=0)
        counts = []
        complete = present
        for lag in range(1, LONGEST_AUTOMATIC_LAG + 1):
            complete = complete[1:] & present[:-lag]
            counts.append(complete.sum(axis=1) * (sample.history[lag:] >= lag))
        usable = [int(np.sum(n >= CELLS_PER_LAG * lag)) for lag, n in enumerate(counts, start=1)]
        needed = max(window, usable[0] / 2)
        if usable[0]:  # a condition that cannot be screened has no say
            affordable = min(affordable, max(1, sum(frames >= needed for frames in usable)))
        elif len(samples) == 1:
            return 1
    return affordable


def choose_target_lag(samples: Sequence[Sample], target: str, longest: int) -> int:
    """The lag of the target's own past with the best BIC, summed over times and conditions."""
    criterion = np.zeros(longest)
    for sample in samples:
        for frames in sample.blocks(1):
            fit = fit_plain(*gather(sample, [*past(target, longest), (target, 0)], frames), longest)
            n_cells = fit.n_cells[fit.valid, None]
            left = 1 - np.cumsum(fit.correlations[fit.valid] ** 2, axis=1)
            cost = np.arange(1, longest + 1) * np.log(n_cells)
            criterion += (n_cells * np.log(np.maximum(left, 1e-12)) + cost).sum(axis=0)
    return int(criterion.argmin()) + 1


def choose_source_lag(courses: Sequence[Course]) -> int:
    """The source lag with the best criterion, summed over times and conditions.

    A link may act at a few times only. So each time either goes without the source, or pays
    for being picked out and for each lag; otherwise idle times would outvote the link.
    """
    gain: dict[int, float] = {}
    for course in courses:
        lag = course.link.source_lag
        cost = 2 * np.log(len(course.chi2)) + COST_OF_A_SOURCE_LAG * lag
        gain[lag] = gain.get(lag, 0) + np.nansum(np.maximum(course.chi2 - cost, 0))
    return max(sorted(gain), key=gain.__getitem__)


def scan_lags(traces: Traces, longest: int = 6, **options: Any) -> LagScan:
    """Transfer entropy against the source lag, from 1 to `longest`, and where it saturates.

    In a cascade of d steps it saturates at about d - 1. All lags use the same cells and times.
    `options` are those of `screen`; the target lag (3 by default) and the unit apply.
    """
    settings = ScreenSettings(**options).changed(lags=[longest], window=1)
    traces = at_common_pace(traces)
    check_traces(traces, settings)
    target_lag = max(settings.target_lags, default=min(longest, LONGEST_AUTOMATIC_LAG))
    tables, lines = [], []
    for sample in split_conditions(traces, traces.reporters):
        for source, target in permutations(traces.reporters, 2):
            te, saturated = _scan(sample, Link(source, target, longest, target_lag))
            lags = np.arange(1, longest + 1)
            names = {"condition": sample.condition, "source": source, "target": target}
            te = te * UNITS_PER_NAT[settings.unit]
            columns = {"source_lag": lags, "te": te, "saturated": lags == saturated}
            tables.append(pd.DataFrame(names | columns))
            where = f" ({sample.condition})" if len(traces.conditions) > 1 else ""
            lines.append(f"{source} → {target}{where}: {_describe(saturated, longest)}")
    return LagScan(pd.concat(tables, ignore_index=True), settings.unit, "\n".join(lines))


def _scan(sample: Sample, link: Link) -> tuple[np.ndarray, int]:
    """Mean bias-free TE at each source lag, and the lag of saturation (0 without a link)."""
    lags = np.arange(1, link.source_lag + 1)
    excess, variance = [], []
    for frames in sample.blocks(1):
        fit = fit_plain(*gather(sample, link.terms, frames), link.source_lag)
        dof = fit.dof[fit.valid, None]
        te = -0.5 * np.log1p(-np.cumsum(fit.correlations[fit.valid] ** 2, axis=1))
        excess.append(te - (special.psi(dof / 2) - special.psi((dof - lags) / 2)) / 2)
        variance.append(link.source_lag / 2 / (dof - link.source_lag) ** 2)
    n_times = sum(map(len, excess))
    if not n_times:
        needed = link.source_lag + link.target_lag + 1 + SPARE_CELLS
        raise InputError(
            f"No time has {needed} cells with a full history of {link.depth} frames "
            f"in condition {sample.condition}. Scan fewer lags."
        )
    mean = np.concatenate(excess).mean(axis=0)
    if mean.max() < 4 * np.sqrt(np.concatenate(variance).sum()) / n_times:
        return mean, 0
    return mean, int(np.argmax(mean >= SATURATED_SHARE * mean.max())) + 1


def _describe(saturated: int, longest: int) -> str:
    if not saturated:
        return "no transfer entropy beyond chance."
    if saturated == longest:
        return f"still growing at lag {longest}; scan further."
    return f"saturates at lag {saturated}, as a cascade of about {saturated + 1} steps would."
