"""The scan over periods and delays, from one frame to the whole course.

Most links last, so each cell's scores are added over periods of 1, 3, 7, 15... frames. A penalty
on each z keeps the many short periods from using up the level (Dümbgen and Spokoiny, 2001).
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from napari_te.entropy.least_squares import divide
from napari_te.entropy.sample import running_sums
from napari_te.entropy.wild_bootstrap import MOST_FLIPPED, bundled


def lag_bands(longest: int) -> list[range]:
    """1, 2, 3, 4 to 5, 6 to 8, 9 to 13...: every delay is in one, and there are few."""
    ends = [0, 1, 2]
    while ends[-1] < longest:
        ends.append(ends[-1] + ends[-2])
    return [
        range(last + 1, min(end, longest) + 1) for last, end in pairwise(ends) if last < longest
    ]


def period_lengths(n_frames: int) -> list[int]:
    """1, 3, 7, 15..., short of the whole course."""
    return [2**power - 1 for power in range(1, n_frames.bit_length())]


def penalty(length: np.ndarray | float, n_frames: int) -> np.ndarray:
    """What a period of this length must add to its z."""
    return np.sqrt(2 * (1 + np.log(n_frames / length)))


class Tests:
    """Every combination of a band of lags and a period that is tested."""

    def __init__(self, n_frames: int, longest_lag: int, chosen: Sequence[range] = ()) -> None:
        self.bands, self.whole, self.chosen = lag_bands(longest_lag), range(n_frames), chosen
        spans = dict.fromkeys([self.whole, *(chosen or _overlapping_periods(n_frames))])
        start, stop = np.array([(span.start, span.stop) for span in spans]).T
        # A period shorter than its band is wide says no more than the longer ones around it.
        wanted = [(stop - start >= len(lags)) | bool(chosen) for lags in self.bands]
        self.band, period = np.nonzero(wanted)
        self.start, self.stop = start[period], stop[period]
        self.penalty = penalty(n_frames if chosen else self.stop - self.start, n_frames)
        self.penalty = np.broadcast_to(self.penalty, self.band.shape).astype(np.float32)

    def totals(self, values: np.ndarray, within: range | None = None) -> np.ndarray:
        """For each test, the sum of (band, time) values over its period, or a part of it."""
        within, running = within or self.whole, running_sums(values.T).T
        start, stop = (ends.clip(within.start, within.stop) for ends in (self.start, self.stop))
        return running[self.band, stop] - running[self.band, start]


@dataclass(frozen=True)
class Scores:
    """One band's scores. Each frame's have a variance of its number of cells."""

    parts: np.ndarray
    """(time, unit)"""
    bundles: np.ndarray | None
    """(time, bundle): what is flipped, unless that is the parts themselves."""
    sums: np.ndarray
    """(time,): their sum, shrunk for the degrees of freedom that fitting took from the parts."""
    counts: np.ndarray
    """(time,): the cells behind it."""

    @classmethod
    def of(cls, samples: Sequence[np.ndarray], counts: np.ndarray, lost: np.ndarray) -> "Scores":
        """From the (time, unit) scores of one sample or of two, on any scale.

        They are of `counts` cells, from which `lost` numbers were fitted.
        """
        parts = np.hstack(samples)
        length = np.sqrt(np.vecdot(parts, parts))
        scale = divide(np.sqrt(counts), length).astype(np.float32)[:, None]
        parts *= scale
        bundles = None
        if any(own.shape[1] > MOST_FLIPPED for own in samples):
            bundles = np.hstack([bundled(own) for own in samples]) * scale
        kept = np.sqrt(divide(counts - lost, counts).clip(0))
        return cls(parts, bundles, parts.sum(axis=1) * kept, counts * (length > 0))


@dataclass(frozen=True)
class Best:
    """The test that speaks most for something in a period."""

    statistic: float
    """|z| less the penalty."""
    z: float
    lags: range
    span: range


@dataclass(frozen=True)
class Scan:
    """The outcome of all `Tests` on one kind of score."""

    tests: Tests
    z: np.ndarray
    """(test,)"""
    sums: np.ndarray
    counts: np.ndarray
    """Both (band, time), as in `Scores`."""
    largest: np.ndarray
    """(replicate,): the largest statistic when signs are flipped."""

    @classmethod
    def of(cls, tests: Tests, scores: Iterable[Scores], signs: np.ndarray) -> "Scan":
        """Test the scores of each band."""
        z, sums, counts = [], [], []
        largest = np.full(signs.shape[1], -np.inf, np.float32)
        for band, own in enumerate(scores):
            at = tests.band == band
            start, stop = tests.start[at], tests.stop[at]
            parts = _period_sums(own.parts, start, stop)
            scale = _inverse_lengths(parts)
            z.append(_period_sums(own.sums, start, stop) * scale)
            sums.append(own.sums)
            counts.append(own.counts)
            if own.bundles is not None:
                parts = _period_sums(own.bundles, start, stop)
                scale = _inverse_lengths(parts)
            parts *= scale[:, None]
            flipped = parts @ signs
            np.abs(flipped, out=flipped)
            flipped -= tests.penalty[at, None]
            largest = np.maximum(largest, flipped.max(axis=0))
        return cls(tests, np.concatenate(z), np.array(sums), np.array(counts), largest)

    @cached_property
    def statistics(self) -> np.ndarray:
        """(test,)"""
        return np.abs(self.z) - self.tests.penalty

    @property
    def effects(self) -> np.ndarray:
        """(test,): a cell's mean score in the period, in SDs among cells."""
        cells = divide(self.tests.totals(self.counts), self.tests.totals(np.sign(self.counts)))
        return divide(np.abs(self.z), np.sqrt(cells))

    def best(self, span: range, exactly: bool = False, merits: np.ndarray | None = None) -> Best:
        """Of the tests of `exactly` this span, or else of those with most of their sum in it.

        The best has the largest statistic, or the largest of the `merits`; -inf rules a test out.
        """
        tests = self.tests
        if exactly:
            own = (tests.start == span.start) & (tests.stop == span.stop)
        else:
            total = tests.totals(self.sums)
            own = 2 * tests.totals(self.sums, span) * total > total**2
        merits = np.where(own, self.statistics if merits is None else merits, -np.inf)
        at = int(merits.argmax())
        statistic, z = (self.statistics[at], self.z[at]) if merits[at] > -np.inf else (-np.inf, 0)
        return Best(
            statistic, z, tests.bands[tests.band[at]], range(tests.start[at], tests.stop[at])
        )

    def periods(self, critical: float, free: np.ndarray) -> Iterator[range]:
        """Separate periods that pass, among the `free` frames, the clearest first."""
        free, statistics = free.copy(), self.statistics
        for at in np.argsort(-statistics, kind="stable")[: np.sum(statistics > critical)]:
            seed = range(self.tests.start[at], self.tests.stop[at])
            if free[seed.start : seed.stop].all():
                span = self._delimit(self.tests.band[at], seed, free)
                free[span.start : span.stop] = False
                yield span

    def _delimit(self, band: int, seed: range, free: np.ndarray) -> range:
        """Move the ends of a tested period to where its effect is likeliest to start and stop."""
        sums, counts = self.sums[band], self.counts[band]
        effect = sums[seed].sum() / counts[seed].sum()
        gain = running_sums(sums / effect - counts / 2)  # a frame counts from half the effect
        taken = np.flatnonzero(~free)
        first = taken[taken < seed.start].max(initial=-1) + 1
        last = taken[taken >= seed.stop].min(initial=len(free))
        # For each stop, the best start; the period must keep a frame of its seed.
        lowest = np.minimum.accumulate(gain[first : seed.stop])
        stops = np.arange(seed.start + 1, last + 1)
        stop = stops[np.argmax(gain[stops] - lowest[np.minimum(stops, seed.stop) - first - 1])]
        starts = np.arange(first, min(stop, seed.stop))[::-1]
        return range(int(starts[gain[starts].argmin()]), int(stop))


def _period_sums(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    running = running_sums(values)
    sums = running[stop]
    sums -= running[start]
    return sums


def _inverse_lengths(rows: np.ndarray) -> np.ndarray:
    return divide(np.float32(1), np.sqrt(np.vecdot(rows, rows)))


def _overlapping_periods(n_frames: int) -> Iterator[range]:
    """Those of one length overlap by half."""
    for length in period_lengths(n_frames):
        starts = [*range(0, n_frames - length, (length + 1) // 2), n_frames - length]
        yield from (range(start, start + length) for start in starts)
