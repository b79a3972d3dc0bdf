"""The screen: every direction, lag and condition, with its three verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from napari_te.entropy import lags as lag_choice
from napari_te.entropy.checks import check_traces
from napari_te.entropy.compare import compare_conditions, estimate_replicates
from napari_te.entropy.course import NO_HISTORY, Course, follow_link
from napari_te.entropy.direction import Asymmetry, doubts, measure_asymmetry
from napari_te.entropy.flips import Flips, adjusted_p, surprise
from napari_te.entropy.paper import GaussianBootstrap
from napari_te.entropy.regression import Link, past
from napari_te.entropy.sample import Sample, at_common_pace, split_conditions, sum_windows
from napari_te.entropy.summary import collect_notes, summarise
from napari_te.model.errors import InputError
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import Result
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.traces import Traces

ENTROPY_COLUMNS = ["te", "ci_low", "ci_high", "threshold", "difference"]

Pair = tuple[str, str]
Evidence = tuple[dict[Link, Course], dict[Pair, Asymmetry]]
_blas = cache(ThreadpoolController)


def screen(traces: Traces, *, progress: Progress = no_progress, **options: Any) -> Result:
    """Screen every ordered pair of reporters for transfer entropy, at each time, across cells.

    `options` are the fields of `ScreenSettings`. Each condition is screened on its own, and
    several are compared. The error rate `alpha` holds over all rows of the table together.

    >>> from napari_te.simulate.cascade import Cascade
    >>> table = screen(Cascade().sample(300, seed=1), lags=[1]).table
    >>> sorted(table[table.directed].source.unique())
    ['x']
    """
    settings = ScreenSettings(**options)
    traces = at_common_pace(traces)
    check_traces(traces, settings)
    samples = split_conditions(traces, list(dict.fromkeys(traces.reporters + settings.given)))
    # One thread keeps the order of sums, and so the result, the same on every machine.
    with _blas().limit(limits=1, user_api="blas"):
        links = _candidate_links(traces.reporters, samples, settings)
        evidence = list(_gather_evidence(traces, samples, links, settings, progress))
        if not settings.lags:
            links = _with_best_source_lags(links, evidence)
        times = sum_windows(traces.times, settings.window) / settings.window
        table = _judge(samples, evidence, links, times, settings)
        _require_estimates(table)
        compared = len(samples) > 1
        comparison = compare_conditions(samples, links, times, settings) if compared else None
        replicates = estimate_replicates(samples, links, times, settings.window)
    for frame in (table, comparison, replicates):
        if frame is not None and settings.unit != "nats":
            frame[frame.columns.intersection(ENTROPY_COLUMNS)] *= lag_choice.UNITS_PER_NAT["bits"]
    statistics = pd.DataFrame({name: table.pop(name) for name in ("score", "asymmetry")})
    result = Result(table, statistics, settings, traces.time_unit, traces.stimulus_time)
    result = replace(result, comparison=comparison, replicates=replicates)
    result = replace(result, notes=collect_notes(result, traces, samples))
    return replace(result, summary=summarise(result))


def _candidate_links(
    reporters: Sequence[str], samples: Sequence[Sample], settings: ScreenSettings
) -> list[Link]:
    source_lags: Sequence[int] = settings.lags
    target_lags = dict.fromkeys(reporters, settings.target_lags or settings.lags)
    if not settings.lags:
        longest = lag_choice.affordable_lags(samples, settings.window)
        source_lags = range(1, longest + 1)
        for name in () if settings.target_lags else reporters:
            target_lags[name] = (lag_choice.choose_target_lag(samples, name, longest),)
    # A few lags stand in badly for a cell's own level, which in raw ratios dwarfs its changes.
    own_level = not settings.lags and not settings.target_lags
    links = []
    for source, target in permutations(reporters, 2):
        depth = max(*source_lags, *target_lags[target])
        others = [name for name in settings.given if name not in (source, target)]
        given = tuple(term for name in others for term in past(name, depth))
        links += [
            Link(source, target, p, q, given, own_level)
            for p, q in product(source_lags, target_lags[target])
        ]
    return links


def _gather_evidence(
    traces: Traces,
    samples: Sequence[Sample],
    links: Sequence[Link],
    settings: ScreenSettings,
    progress: Progress,
) -> Iterator[Evidence]:
    delays = dict(zip(traces.reporters, settings.delays, strict=False)) or traces.delays
    bootstrap = GaussianBootstrap(settings.replicates, settings.seed)
    longest = max(link.source_lag for link in links)
    streams = sorted(sample.condition for sample in samples)
    for index, sample in enumerate(samples):
        flips = Flips(sample, settings.replicates, settings.seed, streams.index(sample.condition))
        courses: dict[Link, Course] = {}
        asymmetries: dict[Pair, Asymmetry] = {}
        for done, link in enumerate(links, start=index * len(links)):
            progress("Screening", done, len(samples) * len(links))
            courses[link] = follow_link(sample, link, settings, flips, bootstrap)
        for first, second in combinations(sorted(traces.reporters), 2):
            delay = delays.get(second, 0.0) - delays.get(first, 0.0)
            found = measure_asymmetry(
                sample, (first, second), longest, settings.window, delay, flips
            )
            asymmetries |= {(first, second): found, (second, first): found.reversed()}
        yield courses, asymmetries


def _with_best_source_lags(links: Sequence[Link], evidence: Sequence[Evidence]) -> list[Link]:
    chosen = []
    for pair in dict.fromkeys((link.source, link.target) for link in links):
        rivals = [link for link in links if (link.source, link.target) == pair]
        best = lag_choice.choose_source_lag(
            [found[link] for found, _ in evidence for link in rivals]
        )
        chosen += [link for link in rivals if link.source_lag == best]
    return chosen


def _judge(
    samples: Sequence[Sample],
    evidence: Sequence[Evidence],
    links: Sequence[Link],
    times: np.ndarray,
    settings: ScreenSettings,
) -> pd.DataFrame:
    # Lags that were tried and not chosen stay in the family: the choice saw the same data.
    tried = [course for courses, _ in evidence for course in courses.values()]
    by_lag: dict[int, np.ndarray] = {}
    for course in tried:
        lag = course.link.source_lag
        by_lag[lag] = np.maximum(by_lag.get(lag, 0), course.largest)
    null = np.max([surprise(largest, lag) for lag, largest in by_lag.items()], axis=0)
    null_asymmetry = np.max([a.largest for _, found in evidence for a in found.values()], axis=0)

    blocks = []
    for (sample, (courses, asymmetries)), link in product(
        zip(samples, evidence, strict=True), links
    ):
        course = courses[link]
        tested = np.isfinite(course.chi2)
        p = np.where(tested, adjusted_p(surprise(course.chi2, link.source_lag), null), np.nan)
        significant = p <= settings.alpha
        doubt, asymmetry = doubts(
            asymmetries[link.source, link.target],
            course.coefficients,
            _reverse_of(link, courses).coefficients,
            course.columns["n_cells"] * settings.window,
            null_asymmetry,
            settings.alpha,
        )
        strongest = np.abs(course.coefficients).argmax(axis=1)
        names = {"condition": sample.condition} | link.names()
        block = {name: np.full(len(times), value) for name, value in names.items()}
        block |= {"time": times} | course.columns
        reason = block.pop("reason")
        block |= {
            "p_adjusted": p,
            "significant": significant,
            "directed": significant & (doubt == ""),
            "sign": (
                np.sign(course.coefficients[np.arange(len(times)), strongest]).astype(int) * tested
            ),
            "reason": np.where(significant, doubt, reason),
            "score": course.chi2,
            "asymmetry": np.where(tested, asymmetry, np.nan),
        }
        blocks.append(block)
    return pd.DataFrame({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})


def _reverse_of(link: Link, courses: dict[Link, Course]) -> Course:
    """The opposite direction at the same source lag and the nearest target lag."""
    wanted = (link.target, link.source, link.source_lag)
    rivals = [
        other for other in courses if (other.source, other.target, other.source_lag) == wanted
    ]
    return courses[min(rivals, key=lambda other: abs(other.target_lag - link.target_lag))]


def _require_estimates(table: pd.DataFrame) -> None:
    if table["te"].isna().all():
        reasons = table["reason"][table["reason"] != NO_HISTORY]
        raise InputError(
            f"No time point has an estimate: {reasons.mode().iloc[0]}. "
            "Each needs cells with both reporters in all frames of the lags and the window. "
            "Use shorter lags or a smaller window, or add cells."
        )
