"""Which regressions are fitted: the lags that were given, or those that the data ask for."""

from collections.abc import Iterable, Sequence
from itertools import permutations, product

import numpy as np

from napari_te.entropy.least_squares import divide
from napari_te.entropy.periods import Scan
from napari_te.entropy.regression import LEAST_UNEXPLAINED, fit_plain, gather
from napari_te.entropy.sample import Sample
from napari_te.model.result import Link, past
from napari_te.model.settings.screening import MAX_LAG, ScreenSettings

SHORT_LAGS = 3
"""The paper's longest lag. Delays always reach this far, and a target's own past no further."""
SHORT_SHARE = 2 / 3
"""Responses make every lag predict a little; one lag short of a true delay shows about half."""
SHARE_OF_THE_MOVIE = 0.2
"""The longest delay that is sought unasked. It leaves most frames to be tested at every lag."""
CELLS_PER_LAG = 10
"""The usual rule for a regression: ten observations for each coefficient."""


def longest_delay(n_frames: int, settings: ScreenSettings) -> int:
    """How far back the scan over periods looks."""
    reach = max(round(SHARE_OF_THE_MOVIE * n_frames), SHORT_LAGS)
    return max(settings.lags, default=max(min(reach, n_frames - 2), 1))


def base_links(
    reporters: Sequence[str], samples: Sequence[Sample], settings: ScreenSettings
) -> list[Link]:
    """For each direction, what is known of the target before the source is asked."""
    given_lags = settings.target_lags or settings.lags
    longest = (
        max(given_lags) if given_lags else affordable_lag(samples, SHORT_LAGS, settings.window)
    )
    own = {
        name: longest if given_lags else _target_lag(samples, name, longest) for name in reporters
    }
    links = []
    for source, target in permutations(reporters, 2):
        others = [name for name in settings.given if name not in (source, target)]
        depth = max(longest, *settings.lags, 1)
        given = tuple(term for name in others for term in past(name, depth))
        links.append(Link(source, target, 1, own[target], given, own_level=not given_lags))
    return links


def table_links(base: Link, source_lags: Iterable[int], settings: ScreenSettings) -> list[Link]:
    """The regressions that get a row at each time."""
    target_lags = settings.target_lags or settings.lags or [base.target_lag]
    return [
        Link(base.source, base.target, p, q, base.given, base.own_level)
        for p, q in product(source_lags, target_lags)
    ]


def source_lag(
    scans: Sequence[Scan], critical: float, samples: Sequence[Sample], window: int
) -> int:
    """Far enough to reach the delay of the clearest period in any condition; 1 without one.

    A long lag costs as many frames at the start, so it is taken only where the short ones show
    less than `SHORT_SHARE` as much.
    """
    tests = scans[0].tests
    lags = np.array([band[-1] for band in tests.bands])[tests.band]
    # Frames are taken as independent here, because the z of a strong link saturates.
    strengths = [
        divide(np.abs(tests.totals(scan.sums)), np.sqrt(tests.totals(scan.counts)))
        * (scan.statistics > critical)
        for scan in scans
    ]
    strength = np.max(strengths, axis=0) * np.where(lags > SHORT_LAGS, SHORT_SHARE, 1)
    wanted = lags[strength.argmax()] if strength.any() else 1
    return affordable_lag(samples, min(wanted, MAX_LAG), window)


def affordable_lag(samples: Sequence[Sample], longest: int, window: int = 1) -> int:
    """The longest lag that leaves each condition half of its frames with enough complete cells."""
    affordable = []
    for sample in samples:
        present = np.all([np.isfinite(values) for values in sample.series.values()], axis=0)
        complete, usable = present, []
        for lag in range(1, longest + 1):
            complete = complete[1:] & present[:-lag]
            counts = complete.sum(axis=1) * (sample.timeline.history[lag:] >= lag)
            usable.append(np.sum(counts >= CELLS_PER_LAG * lag))
        if usable[0]:  # a condition that cannot be screened has no say
            affordable.append(max(1, sum(n >= max(window, usable[0] / 2) for n in usable)))
    return int(min(affordable, default=1))


def _target_lag(samples: Sequence[Sample], target: str, longest: int) -> int:
    """The lag of the target's own past with the best BIC, summed over times and conditions."""
    criterion = np.zeros(longest)
    for sample in samples:
        for frames in sample.blocks():
            fit = fit_plain(*gather(sample, [*past(target, longest), (target, 0)], frames), longest)
            n_cells = fit.n_cells[fit.valid, None]
            left = 1 - np.cumsum(fit.correlations[fit.valid] ** 2, axis=1)
            cost = np.arange(1, longest + 1) * np.log(n_cells)
            criterion += (n_cells * np.log(np.maximum(left, LEAST_UNEXPLAINED)) + cost).sum(axis=0)
    return int(criterion.argmin()) + 1
