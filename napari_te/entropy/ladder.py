"""The ladder of verdicts on periods: predicts, precedes, drives. Each needs the one below."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from napari_te.entropy.asymmetry import Asymmetry
from napari_te.entropy.correlogram import Reading, read_sides
from napari_te.entropy.periods import Best, Scan
from napari_te.entropy.projection import Projection
from napari_te.model import reasons
from napari_te.model.timegrid import runs

NONE, PREDICTS, PRECEDES, DRIVES = range(4)
SMALLEST_EFFECT = 0.14
"""In SDs among cells. With many hundreds of cells, smaller asymmetries pass the test that are
only what the shapes missed of the responses."""


@dataclass(frozen=True)
class Verdict:
    """How far a direction gets in a period, and why no further."""

    span: range
    rung: int
    sign: int
    reason: str
    lags: range
    """Where its delay lies."""
    statistic: float
    """Of the first rung."""
    z: tuple[float, float, float]
    """Of the prediction, and without the responses of the asymmetry and of the sides' sum."""


@dataclass(frozen=True)
class Order:
    """What one kind of asymmetry says of a period."""

    best: Best
    sides: Reading
    doubt: str
    """The hurdle that the asymmetry did not clear; empty if it cleared all."""


class Timing:
    """A pair's asymmetry, ready to be read in any period."""

    def __init__(
        self,
        asymmetry: Asymmetry,
        traces: Projection,
        predictions: tuple[Scan, Scan],
        critical: float,
        alpha: float,
        floor: float,
    ) -> None:
        """`predictions` are from and to the first reporter. An effect below `floor` is not read."""
        aligned = asymmetry.aligned
        # Removing shapes gives a strong, smooth link lobes of the other sign at nearby lags. Of
        # the tests that pass, the true one is that which a prediction bears out.
        forward, backward = (scan.z * np.sign(aligned.z) for scan in predictions)
        self._borne_out = np.maximum(forward, -backward).clip(0)
        self._critical = critical
        self._hurdles = {
            reasons.SHARED: asymmetry.as_taken,
            reasons.DELAY: aligned,
            reasons.TOO_SMALL: replace(aligned, z=aligned.z * (aligned.effects >= floor)),
        }
        self._sides: Callable[..., Reading] = cache(partial(read_sides, traces, alpha=alpha))

    def periods(self, free: np.ndarray) -> Iterator[range]:
        """Where the asymmetry clears all hurdles."""
        return self._hurdles[reasons.TOO_SMALL].periods(self._critical, free)

    def read(self, span: range, exactly: bool) -> Order:
        """Which reporter comes first in a period, or why that cannot be told."""
        for doubt, scan in self._hurdles.items():
            merits = scan.statistics + self._borne_out * (scan.statistics > self._critical)
            if (best := scan.best(span, exactly, merits)).statistic <= self._critical:
                return Order(best, Reading(0, 0.0), doubt)
        # All of the test that passed speaks on the sign, also where the period ends short of it.
        tested = range(min(span.start, best.span.start), max(span.stop, best.span.stop))
        return Order(best, self._sides(best.lags, tested), "")


@dataclass(frozen=True)
class Ladder:
    """All the evidence on one direction in one condition."""

    prediction: Scan
    frames: np.ndarray
    """(time,): the first rung's statistic from the rows of the table, on the scale of the scan."""
    frame_signs: np.ndarray
    critical: float
    levelled: Timing
    projected: Timing
    """Without each cell's level, and without its whole response."""
    source_is_first: bool

    def periods(self) -> list[Verdict]:
        """The periods in which anything is found. A higher rung has the first claim on a frame."""
        if chosen := self.prediction.tests.chosen:
            return [self.judge(span, exactly=True) for span in chosen]
        free = np.ones(len(self.frames), bool)
        searches: list[tuple[Callable[[np.ndarray], Iterator[range]], int]] = [
            (self.projected.periods, PRECEDES),
            (self.levelled.periods, PRECEDES),
            (partial(self.prediction.periods, self.critical), PREDICTS),
            (lambda free: runs(free & (self.frames > self.critical)), PREDICTS),
        ]
        found = []
        for search, lowest_rung in searches:
            for span in search(free):
                if (verdict := self.judge(span)).rung >= lowest_rung:
                    found.append(replace(verdict, span=self._trimmed(span)))
                    free[found[-1].span] = False
        return _joined(sorted(found, key=lambda verdict: verdict.span.start))

    def judge(self, span: range, exactly: bool = False) -> Verdict:
        """The verdict on a period: on `exactly` its own test, or on those that lie mostly in it."""
        predicted = self._predicted(span, exactly)
        own, whole = self.projected.read(span, exactly), self.levelled.read(span, exactly)
        z = (predicted.z, own.best.z, own.sides.z)
        if predicted.statistic <= self.critical:
            return Verdict(span, NONE, 0, "", predicted.lags, predicted.statistic, z)

        own_is_clear = not own.doubt and own.sides.sign != 0
        order = own if own_is_clear or (whole.doubt and not own.doubt) else whole
        sign, doubt = order.sides.sign, order.doubt
        # Responses correlate and so lend the sides their sign, which the fluctuations may deny.
        if not doubt and (not sign or own.sides.z * sign < 0):
            doubt = self._two_readings(order)
        elif not doubt and self._sign_if_leading(order) != sign:
            doubt = reasons.FOLLOWS
        elif not doubt and not self._is_borne_out(order, span, exactly):
            doubt = self._two_readings(order)
        if doubt:
            sign = int(np.sign(predicted.z))
            return Verdict(span, PREDICTS, sign, doubt, predicted.lags, predicted.statistic, z)

        if own_is_clear:
            rung, reason = DRIVES, ""
        elif own.doubt == reasons.SHARED:
            rung, reason = PRECEDES, reasons.RESPONSE
        else:
            rung, reason = PRECEDES, own.doubt or self._two_readings(own)
        return Verdict(span, rung, sign, reason, order.best.lags, predicted.statistic, z)

    def predicting_lags(self, verdict: Verdict) -> range:
        """Those of its delay, unless shared noise hides the link there and others show it."""
        scan = self.prediction
        merits = np.where(scan.z * verdict.sign > 0, scan.statistics, -np.inf)
        at_delay = np.where(
            scan.tests.band == scan.tests.bands.index(verdict.lags), merits, -np.inf
        )
        there, anywhere = (scan.best(verdict.span, merits=own) for own in (at_delay, merits))
        hidden = there.statistic <= self.critical < anywhere.statistic
        return anywhere.lags if hidden else verdict.lags

    def _is_borne_out(self, order: Order, span: range, exactly: bool) -> bool:
        """Does the source predict the target with the sign that was read?

        Shared noise can fake the other sign at short lags. But a clearer prediction of that sign
        at a longer lag is the link itself, of which the asymmetry saw only a side lobe.
        """
        scan, sign = self.prediction, order.sides.sign
        later = scan.tests.band > scan.tests.bands.index(order.best.lags)
        merits = np.where(later & (scan.z * sign < 0), scan.statistics, -np.inf)
        rival = scan.best(order.best.span, exactly=True, merits=merits).statistic
        return self._predicted(span, exactly, sign).statistic > max(self.critical, rival)

    def _sign_if_leading(self, order: Order) -> int:
        """The sign of the link from source to target that would give this asymmetry."""
        return 1 if (order.best.z > 0) == self.source_is_first else -1

    def _two_readings(self, order: Order) -> str:
        return reasons.TWO_READINGS[self._sign_if_leading(order)]

    def _predicted(self, span: range, exactly: bool, sign: int = 0) -> Best:
        """The first rung's best test, of either or of one `sign`; a single row may stand in."""
        scan = self.prediction
        best = scan.best(span, exactly, np.where(scan.z * sign >= 0, scan.statistics, -np.inf))
        rows = np.where(self.frame_signs[span] * sign >= 0, self.frames[span], -np.inf)
        if exactly or not best.statistic <= self.critical < rows.max():
            return best
        z = self.frame_signs[span][rows.argmax()] * max(abs(best.z), rows.max())
        return replace(best, statistic=rows.max(), z=z)

    def _trimmed(self, span: range) -> range:
        """Where most frames are significant on their own, they tell the ends best."""
        marked = span.start + np.flatnonzero(self.frames[span] > self.critical)
        return range(int(marked[0]), int(marked[-1]) + 1) if 2 * len(marked) > len(span) else span


def _joined(verdicts: list[Verdict]) -> list[Verdict]:
    """Neighbours that say the same are one period, for which the clearer speaks."""
    joined: list[Verdict] = []
    for verdict in verdicts:
        last = joined[-1] if joined else None
        said = (verdict.span.start, verdict.rung, verdict.sign, verdict.reason)
        if last and (last.span.stop, last.rung, last.sign, last.reason) == said:
            clearer = max(joined.pop(), verdict, key=lambda own: own.statistic)
            verdict = replace(clearer, span=range(last.span.start, verdict.span.stop))
        joined.append(verdict)
    return joined
