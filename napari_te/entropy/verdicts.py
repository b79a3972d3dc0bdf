"""From the evidence to the rows of a result: periods first, then the frames that they cover."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from napari_te.entropy.correlogram import correlogram
from napari_te.entropy.evidence import Condition, Evidence, Pair
from napari_te.entropy.frames import Course
from napari_te.entropy.ladder import (
    DRIVES,
    NONE,
    PRECEDES,
    SMALLEST_EFFECT,
    Ladder,
    Timing,
    Verdict,
)
from napari_te.entropy.least_squares import divide
from napari_te.entropy.periods import lag_bands
from napari_te.entropy.prediction import Effect, measure_effect, some_lags
from napari_te.entropy.projection import Projection
from napari_te.entropy.sample import mean_windows
from napari_te.entropy.wild_bootstrap import as_chi2, as_z
from napari_te.model import reasons
from napari_te.model.measurements import Columns
from napari_te.model.result import Link
from napari_te.model.settings.screening import ScreenSettings


@dataclass
class Rows:
    """One condition's part of each table."""

    frames: list[Columns] = field(default_factory=list)
    periods: list[dict] = field(default_factory=list)
    correlograms: list[Columns] = field(default_factory=list)


def judge(
    own: Condition,
    evidence: Evidence,
    reporters: Sequence[str],
    reach: int,
    settings: ScreenSettings,
) -> Rows:
    """All verdicts of one condition. `reach` is the longest lag of the correlograms."""
    rows, verdicts, periods = Rows(), {}, {}
    bases = {(link.source, link.target): link for link in evidence.base_links}
    for first, second in combinations(reporters, 2):
        pair = min(first, second), max(first, second)
        traces = [Projection(own.sample, pair, courses) for courses in ([], own.responses[pair])]
        predictions = own.predictions[pair], own.predictions[pair[::-1]]
        critical = evidence.asymmetry.critical
        levelled, projected = (
            Timing(found[pair], projection, predictions, critical, settings.alpha, floor)
            for found, projection, floor in (
                (own.levelled, traces[0], 0),
                (own.projected, traces[1], SMALLEST_EFFECT),
            )
        )
        for direction in (pair, pair[::-1]):
            ladder = Ladder(
                own.predictions[direction],
                *_frame_statistics(own, direction, evidence.frame_offset, settings.window),
                evidence.prediction.critical,
                levelled,
                projected,
                direction == pair,
            )
            verdicts[direction] = ladder.periods()
            periods[direction] = list(
                _period_rows(own, bases[direction], ladder, verdicts[direction], evidence, settings)
            )
        names = {"condition": own.sample.condition, "source": first, "target": second}
        columns = _correlograms(traces, reach, 1 if first == pair[0] else -1, settings.confidence)
        rows.correlograms.append(_repeated(names, len(columns["lag"])) | columns)
    rows.periods = [row for direction in bases for row in periods[direction]]
    for link, course in own.courses.items():
        covering = verdicts[link.source, link.target]
        rows.frames.append(_frame_rows(own, course, covering, evidence, settings))
    return rows


def _frame_statistics(
    own: Condition, direction: Pair, offset: float, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """At each frame: the statistic and the sign of the clearest row that is centred on it."""
    courses = own.courses_of(direction)
    z = _z_of(courses)
    signs = np.array([course.signs for course in courses])[z.argmax(axis=0), np.arange(z.shape[1])]
    margins = (window - 1) // 2, window // 2
    return np.pad(z.max(axis=0) - offset, margins, constant_values=-np.inf), np.pad(signs, margins)


def _period_rows(
    own: Condition,
    link: Link,
    ladder: Ladder,
    found: list[Verdict],
    evidence: Evidence,
    settings: ScreenSettings,
) -> Iterator[dict]:
    sample, whole = own.sample, ladder.prediction.tests.whole
    times, steps = sample.timeline.times, sample.timeline.steps
    responses = own.responses[min(link.source, link.target), max(link.source, link.target)]
    is_found = any(verdict.span == whole for verdict in found)
    for verdict in found if is_found else [*found, ladder.judge(whole, exactly=True)]:
        span = verdict.span
        effect = _effect(own, link, ladder, verdict, settings)
        tested = effect.n_cells > 0 or verdict.rung > NONE
        yield {
            "condition": sample.condition,
            "source": link.source,
            "target": link.target,
            "start": times[span[0]],
            "end": times[span[-1]],
            **vars(effect),
            "p_adjusted": float(evidence.prediction.adjusted_p(verdict.statistic))
            if tested
            else np.nan,
            "significant": verdict.rung > NONE,
            "precedes": verdict.rung >= PRECEDES,
            "directed": verdict.rung == DRIVES,
            "sign": verdict.sign,
            "reason": verdict.reason if tested else reasons.FEW_CELLS,
            "found": verdict in found,
            "frames": int(np.count_nonzero(ladder.prediction.counts[0, span])),
            "delay": effect.lag * float(np.median(steps[span])),
            "shapes": 1 + len(responses),
            **dict(zip(("prediction", "asymmetry", "sides"), map(abs, verdict.z), strict=True)),
        }


def _effect(
    own: Condition, link: Link, ladder: Ladder, verdict: Verdict, settings: ScreenSettings
) -> Effect:
    """A period's delay, and its size at the lags where the prediction shows."""
    sample, span = own.sample, verdict.span
    effect = measure_effect(sample, link, verdict.lags, span, settings.confidence)
    if (lags := ladder.predicting_lags(verdict)) != verdict.lags:
        size = measure_effect(sample, link, lags, span, settings.confidence)
        effect = replace(size, lag=effect.lag)
    if effect.n_cells or verdict.rung == NONE:
        return effect
    # Only rows with a shorter target lag than the scan's reach these frames: the clearest speaks.
    frame = span[int(ladder.frames[span].argmax())]
    row = frame - (settings.window - 1) // 2
    courses = own.courses_of((link.source, link.target))
    course = courses[int(_z_of(courses)[:, row].argmax())]
    sizes = (course.columns[name][row] for name in ("n_cells", "te", "ci_low", "ci_high"))
    return Effect(course.link.source_lag, *sizes)


def _z_of(courses: Sequence[Course]) -> np.ndarray:
    """(course, row): -inf where there is no test."""
    z = np.array([as_z(course.chi2, course.link.source_lag) for course in courses])
    return np.nan_to_num(z, nan=-np.inf)


def _frame_rows(
    own: Condition,
    course: Course,
    covering: list[Verdict],
    evidence: Evidence,
    settings: ScreenSettings,
) -> Columns:
    window, lag, family = settings.window, course.link.source_lag, evidence.prediction
    times = mean_windows(own.sample.timeline.times, window)
    statistics = as_z(course.chi2, lag) - evidence.frame_offset
    # The estimate at which this row would just pass, given its own standard error.
    passing = as_chi2(family.critical + evidence.frame_offset, lag)
    threshold = np.where(
        course.chi2 == 0, np.inf, divide(course.te_adjusted * passing, course.chi2)
    )
    significant = course.te_adjusted > threshold

    rung, sign = np.zeros(len(times), int), course.signs * significant
    reason = np.full(len(times), reasons.OUTSIDE, object)
    for verdict in sorted(covering, key=lambda verdict: verdict.rung):
        if verdict.rung > NONE:
            touched = slice(max(verdict.span.start - window + 1, 0), verdict.span.stop)
            rung[touched], sign[touched] = verdict.rung, verdict.sign
            reason[touched] = verdict.reason
    columns = dict(course.columns)
    reason = np.where(significant, reason, columns.pop("reason"))
    return _repeated({"condition": own.sample.condition} | course.link.names(), len(times)) | {
        "time": times,
        **columns,
        "p_adjusted": np.where(np.isnan(statistics), np.nan, family.adjusted_p(statistics)),
        "significant": significant,
        "directed": significant & (rung == DRIVES),
        "sign": sign * np.isfinite(statistics),
        "reason": reason,
        "precedes": significant & (rung >= PRECEDES),
        "te_adjusted": course.te_adjusted,
        "threshold_adjusted": threshold,
    }


def _correlograms(
    traces: Sequence[Projection], reach: int, orientation: int, confidence: float
) -> Columns:
    side = np.array([lag for band in lag_bands(reach) for lag in some_lags(band)])
    columns = {"lag": np.concatenate([-side[::-1], [0], side])}
    for name, projection in zip(("before", "after"), traces, strict=True):
        values = correlogram(projection, (orientation * columns["lag"]).tolist(), confidence)
        columns |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    return columns


def _repeated(names: dict, count: int) -> Columns:
    return {name: np.full(count, value) for name, value in names.items()}
