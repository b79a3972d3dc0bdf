"""The statistics, for the methods text. It states only what was done for this result."""

from collections.abc import Iterator

import numpy as np

from napari_te.entropy.ladder import SMALLEST_EFFECT
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.tampering import without_held_values
from napari_te.model.result import Result
from napari_te.model.settings.screening import BETWEEN_EVENTS, period_ends
from napari_te.model.timegrid import display_unit, with_unit
from napari_te.model.traces import Traces
from napari_te.report.phrases import counted, listed, spanned


def describe_screen(result: Result, traces: Traces) -> Iterator[str]:
    """A sentence or two for each step. `traces` are those that were screened."""
    settings = result.settings
    if result.longest_delay is not None:  # results without periods are older than these steps
        yield from _preparation(traces)
    given = [*dict.fromkeys(name for link in result.tested for name, _ in link.given)]
    chosen = ", the former" if settings.target_lags else ","
    lags = ", ".join(
        dict.fromkeys(f"({own.source_lag}, {own.target_lag})" for own in result.tested)
    )
    yield (
        f"Gaussian transfer entropy ({settings.unit}) was estimated across cells at each time point"
        f" (Imaizumi et al. 2022), at source and target lags of {lags} frames"
        + f"{chosen} chosen from the data" * (not settings.lags)
        + f", pooled over windows of {settings.window} frames" * (settings.window > 1)
        + f", conditional on the past of {listed(given)}" * bool(given)
        + f", with {100 * settings.confidence:g}% bootstrap intervals."
    )
    if settings.as_in_paper:
        yield (
            "As in that paper, a time point was marked if its interval lay above what unrelated"
            f" reporters exceed in {100 * settings.threshold_level:g}% of replicates."
        )
    yield (
        "Prediction was tested on scores that were centred within fields and weighted against noisy"
        " cells and outliers"
        + ", allowing for each cell's earlier mean of the target"
        * result.tested[0].own_level
        + f", by a sign-flip bootstrap of the largest statistic ({settings.replicates} replicates,"
        f" seed {settings.seed})."
    )
    if result.longest_delay is None:
        yield (
            "A source was said to precede its target if the lagged cross-covariance was also"
            f" asymmetric in its favour. Each test had a family-wise error rate of"
            f" {100 * settings.alpha:g}%. The cells' own responses were not allowed for."
        )
    else:
        yield from _ladder(result, traces)
    if result.comparison is not None:
        yield _comparison(result)
    if result.swapped is not None:
        yield (
            "As a control, the screen was repeated after exchanging reporters between cells of a"
            " field that responded about equally."
        )


def _preparation(traces: Traces) -> Iterator[str]:
    screened = without_held_values(traces)
    lost = (np.isnan(screened.values) & ~np.isnan(traces.values)).sum(axis=(1, 2))
    for name, count in zip(traces.reporters, lost.tolist(), strict=True):
        if count:
            yield f"{count:,} values of {name} that only repeated the one before counted as gaps."
    if (np.diff(Timeline.of(screened).history) != 1).any():
        yield "Lags stayed within stretches of evenly spaced frames."


def _period(text: str, traces: Traces) -> str:
    if text == BETWEEN_EVENTS:
        return "from each event to the next"
    start, end = (part.strip() for part in text.split(":"))
    ends = period_ends(text)
    unit = ends[2] or display_unit(traces.times, traces.time_unit)[1]

    def moment(part: str, value: float | str, otherwise: str) -> str:
        if isinstance(value, str) or not part:
            return part or otherwise
        return with_unit(f"{value:g}", unit)

    return f"from {moment(start, ends[0], 'the start')} to {moment(end, ends[1], 'the end')}"


def _ladder(result: Result, traces: Traces) -> Iterator[str]:
    settings, shapes = result.settings, result.evidence["shapes"]
    chosen = listed(_period(text, traces) for text in settings.period)
    periods = (
        f"the periods chosen beforehand ({chosen}) and the whole course"
        if settings.period
        else "periods from one frame to the whole course, with a penalty for short periods"
    )
    yield (
        f"Scores were also summed over {periods}, at delays of up to"
        f" {counted(result.longest_delay or 0, 'frame')}, allowing for each cell's earlier means of"
        " both reporters."
    )
    counts = spanned(shapes)
    removed = (
        "each cell's mean, as no response stood out"
        if shapes.max() == 1
        else f"{counts} time courses common to both reporters (a constant and, where they stood"
        " out, the mean responses and leading principal components)"
    )
    yield (
        "A source was said to precede its target if the lagged cross-covariance was also asymmetric"
        f" in its favour, and to drive it if an asymmetry of at least {SMALLEST_EFFECT} SD among"
        f" cells remained after removing from each cell {removed}. Direction and sign were read"
        " from the two sides of the cross-correlogram."
    )
    delays = dict(zip(traces.reporters, settings.delays, strict=False)) or traces.delays
    if len({delays.get(name, 0) for name in traces.reporters}) > 1:
        when = listed(f"{name} at {delays.get(name, 0):.2g}" for name in traces.reporters)
        yield f"The asymmetry was corrected for when in a frame each reporter was taken ({when})."
    yield (
        f"Prediction and asymmetry were each tested at a family-wise error rate of"
        f" {100 * settings.alpha:g}% over all times, periods, delays, directions and conditions."
    )


def _comparison(result: Result) -> str:
    if result.longest_delay is None:
        return (
            "Conditions were compared at each time by a linearised jackknife over the highest"
            " level available (replicates, fields or cells), with the p values multiplied by an"
            " effective number of tests in which times without a link counted little."
        )
    pairs, who = result.comparison, "Conditions were compared"
    if pairs is not None and pairs["reference"].nunique() == 1 < pairs["condition"].nunique():
        who = f"Each condition was compared with {pairs['reference'].iloc[0]}"
    return (
        f"{who} by the same bootstrap of the difference in partial correlation"
        " over periods. A period that differed also had to pass a t test among the highest level"
        " available (replicates, fields or cells), Bonferroni-corrected for the number of such"
        " periods."
    )
