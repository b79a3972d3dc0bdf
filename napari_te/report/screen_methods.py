"""The statistics, for the methods paragraph. It states only what was done for this result."""

from collections.abc import Iterator

from napari_te.entropy.ladder import SMALLEST_EFFECT
from napari_te.model.result import Result


def describe_screen(result: Result) -> Iterator[str]:
    """A sentence or two for each step."""
    settings = result.settings
    lags = ", ".join(
        dict.fromkeys(f"({own.source_lag}, {own.target_lag})" for own in result.tested)
    )
    yield (
        f"Gaussian transfer entropy ({settings.unit}) was estimated across cells at each time point"
        f" (Imaizumi et al. 2022), at source and target lags of {lags} frames"
        + ", chosen from the data" * (not settings.lags)
        + f", pooled over windows of {settings.window} frames" * (settings.window > 1)
        + f", conditional on the past of {', '.join(settings.given)}" * bool(settings.given)
        + f", with {100 * settings.confidence:g}% bootstrap intervals."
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
        yield from _ladder(result)
    if result.comparison is not None:
        yield _comparison(result)
    if result.swapped is not None:
        yield (
            "As a control, the screen was repeated after exchanging reporters between cells of a"
            " field that responded about equally."
        )


def _ladder(result: Result) -> Iterator[str]:
    settings, shapes = result.settings, result.evidence["shapes"]
    periods = (
        f"the periods chosen beforehand ({', '.join(settings.period)}) and the whole course"
        if settings.period
        else "periods from one frame to the whole course, with a penalty for short periods"
    )
    yield (
        f"Scores were also summed over {periods}, at delays of up to {result.longest_delay}"
        f" frame{'s' * (result.longest_delay != 1)}, allowing for each cell's earlier means of both"
        " reporters."
    )
    counts = " to ".join(map(str, sorted({shapes.min(), shapes.max()})))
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
    return (
        "Conditions were compared by the same bootstrap of the difference in partial correlation"
        " over periods. A period that differed also had to pass a t test among the highest level"
        " available (replicates, fields or cells), Bonferroni-corrected for the number of such"
        " periods."
    )
