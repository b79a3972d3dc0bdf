"""Transfer entropy against the source lag, and where it saturates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from napari_te.entropy.checks import check_traces
from napari_te.entropy.lag_choice import base_links, longest_delay
from napari_te.entropy.least_squares import divide
from napari_te.entropy.periods import Scan, Tests
from napari_te.entropy.prediction import Prediction
from napari_te.entropy.regression import Fit, gather, in_nats, robust_weights
from napari_te.entropy.sample import Sample, split_conditions
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.tampering import without_held_values
from napari_te.entropy.wild_bootstrap import Family, random_signs
from napari_te.model.errors import InputError
from napari_te.model.result import UNITS_PER_NAT, LagScan, Link
from napari_te.model.settings.screening import MAX_LAG, ScreenSettings
from napari_te.model.traces import Traces

SATURATED_SHARE = 0.7
"""In the cascade model the main rise, at lag d - 1, takes TE from under 50% to over 75%."""


def scan_lags(traces: Traces, longest: int | None, settings: ScreenSettings) -> LagScan:
    """For each direction, over its clearest period, with source lags from 1 to `longest`.

    In a cascade of d steps it saturates at about d - 1. As in the screen, a link is pooled over
    frames, and a cell counts at the lags that it has.
    """
    traces = without_held_values(traces)
    timeline, settings = Timeline.of(traces), settings.changed(lags=(), window=1)
    check_traces(traces, len(timeline), settings)
    samples = split_conditions(traces, settings.given, timeline)
    longest = _checked_longest(longest, samples, settings)
    tests = Tests(len(timeline), longest)
    links, scans = base_links(traces.reporters, samples, settings), {}
    for stream, sample in enumerate(samples):
        signs = random_signs(sample, settings.replicates, settings.seed, stream)
        for link in links:
            scores = Prediction.of(sample, link, tests.bands).scores()
            scans[sample, link] = Scan.of(tests, scores, signs)
    critical = Family((scan.largest for scan in scans.values()), settings.alpha).critical

    tables, lines, lags = [], [], np.arange(1, longest + 1)
    for (sample, link), scan in scans.items():
        period = next(scan.periods(critical, np.ones(len(timeline), bool)), None)
        span = period or tests.whole
        te = _cumulative_entropy(sample, link, longest, span)
        rises = period is not None and te.max() > 0
        saturated = int(np.argmax(te >= SATURATED_SHARE * te.max())) + 1 if rises else 0
        names = {"condition": sample.condition, "source": link.source, "target": link.target}
        columns = {"source_lag": lags, "te": te * UNITS_PER_NAT[settings.unit]}
        ends = {"start": timeline.times[span[0]], "end": timeline.times[span[-1]]}
        tables.append(pd.DataFrame(names | columns | {"saturated": lags == saturated} | ends))
        where = f" ({sample.condition})" if len(samples) > 1 else ""
        lines.append(f"{link.source} → {link.target}{where}: {_describe(saturated, longest)}")
    table = pd.concat(tables, ignore_index=True)
    if table["saturated"].any():
        lines.append("This is prediction only. The screen tells which reporter comes first.")
    return LagScan(table, settings.unit, "\n".join(lines))


def _checked_longest(
    longest: int | None, samples: Sequence[Sample], settings: ScreenSettings
) -> int:
    """By default as far as the screen looks, while that takes no more than a third of the cells."""
    n_frames = len(samples[0].timeline)
    if longest is None:
        cells = max(sample.n_cells for sample in samples)
        return max(min(longest_delay(n_frames, settings), MAX_LAG, cells // 3), 1)
    if not 1 <= longest <= (most := min(MAX_LAG, n_frames - 1)):
        raise InputError(f"The longest lag must be from 1 to {most} frames, not {longest}.")
    return longest


def _cumulative_entropy(sample: Sample, link: Link, longest: int, span: range) -> np.ndarray:
    """In nats, from the mean partial correlation that each further lag adds, less its bias."""
    source, terms = sample.weights[link.source], [*link.known, (link.target, 0)]
    values = source.deviations * source.trust
    sums, counts = np.zeros((2, longest))
    lags = np.arange(1, longest + 1)
    for frames in sample.blocks(span=span):
        within = lags <= sample.timeline.history[frames, None]
        past = values[(frames[:, None] - lags).clip(0)] * within[:, :, None]
        known, target = np.split(gather(sample, terms, frames)[0], [-1], axis=1)
        level = [sample.earlier_means[link.target][frames, None]] if link.own_level else []
        columns = np.concatenate([*level, known, past, target], axis=1)
        fit = Fit(columns, robust_weights(sample, terms, frames), sample.group_starts, longest)
        weights = (fit.dof * fit.valid)[:, None] * within
        sums += (weights * fit.correlations).sum(axis=0)
        counts += weights.sum(axis=0)
    return in_nats(np.cumsum(divide(sums, counts) ** 2 - divide(1.0, counts)))


def _describe(saturated: int, longest: int) -> str:
    if not saturated:
        return "no transfer entropy beyond chance."
    if saturated == longest:
        return f"still growing at lag {longest}; scan further."
    return f"saturates at lag {saturated}, as a cascade of about {saturated + 1} steps would."
