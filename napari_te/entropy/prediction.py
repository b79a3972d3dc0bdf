"""The first rung over periods: does the source's past predict the target, beyond its own past?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from napari_te.entropy.least_squares import centre, divide, factorise
from napari_te.entropy.periods import Scores
from napari_te.entropy.regression import (
    NOTHING_LEFT,
    SPARE_CELLS,
    gather,
    robust_weights,
    transfer_entropy,
)
from napari_te.entropy.sample import Sample, running_sums
from napari_te.model.result import Link

LAGS_TRIED_IN_A_BAND = 5
"""This gives a delay to within a tenth of itself."""
LARGEST_CORRELATION = 1 - 1e-6
"""Single precision can still tell it from 1, whose interval would be undefined."""


@dataclass(frozen=True)
class Prediction:
    """For each band of lags and frame: the source against the target, given what is known.

    Both residuals have unit length, so their `products` add up to the partial correlation.
    """

    products: np.ndarray
    squares: np.ndarray
    """Both (band, time, unit). The mean of the two residuals' squares."""
    counts: np.ndarray
    """(band, time): the cells used; 0 where there is no estimate."""
    lost: np.ndarray
    """(band, time): the degrees of freedom that fitting took."""

    @classmethod
    def of(
        cls, sample: Sample, link: Link, bands: Sequence[range], span: range | None = None
    ) -> "Prediction":
        """Each band enters as the sum of the source over those of its lags that a cell has."""
        source = sample.weights[link.source]
        past = running_sums(source.deviations * source.trust)
        seen = running_sums(np.sign(source.trust))
        span = span or range(len(sample.timeline))
        counts, lost = np.empty((len(bands), len(span)), int), np.empty((len(bands), len(span)))
        products, squares = np.empty((2, *counts.shape, len(sample.unit_starts)), np.float32)
        fields: tuple[np.ndarray, ...] = products, squares, counts, lost
        for frames in sample.blocks(span=span):
            tested = np.stack([sample.past_sums(past, lags, frames) for lags in bands], axis=1)
            present = np.stack([sample.past_sums(seen, lags, frames) > 0 for lags in bands], axis=1)
            older = (frames[:, None] - [lags[-1] for lags in bands]).clip(0)
            levels = sample.earlier_means[link.source][older]
            block = _correlate(sample, link, frames, tested, levels, present)
            for whole, part in zip(fields, block, strict=True):
                whole[:, frames - span.start] = part.swapaxes(0, 1)
        return cls(*fields)

    @cached_property
    def correlations(self) -> np.ndarray:
        """(band, time)"""
        return self.products.sum(axis=2)

    def during(self, span: range) -> "Prediction":
        """Of some frames of the whole course."""
        fields = self.products, self.squares, self.counts, self.lost
        return Prediction(*(own[:, span.start : span.stop] for own in fields))

    def scores(self) -> Iterator[Scores]:
        """For the scan over periods."""
        for products, counts, lost in zip(self.products, self.counts, self.lost, strict=True):
            yield Scores.of([products], counts, lost)

    def pooled(self, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The mean correlation over time (band,), and how far each unit moves it (band, unit)."""
        weights = self.counts if weights is None else weights
        shares = divide(weights, weights.sum(axis=1, keepdims=True))
        influence = self.products - self.correlations[:, :, None] * self.squares
        inflation = np.sqrt(divide(self.counts, self.counts - self.lost))
        return np.vecdot(shares, self.correlations), np.einsum(
            "bt,btu->bu", shares * inflation, influence
        )


@dataclass(frozen=True)
class Effect:
    """The size of a link in a period, at its delay."""

    lag: int
    n_cells: int
    te: float
    ci_low: float
    ci_high: float


def some_lags(band: range) -> range:
    """The lags of a band that are looked at singly."""
    return band[:: -(-len(band) // LAGS_TRIED_IN_A_BAND)]


def measure_effect(
    sample: Sample, link: Link, band: range, span: range, confidence: float
) -> Effect:
    """Transfer entropy from the mean partial correlation, at the band's strongest lag."""
    lags = some_lags(band)
    found = Prediction.of(sample, link, [range(lag, lag + 1) for lag in lags], span)
    correlations, influence = found.pooled()
    at = int(np.abs(correlations).argmax())
    if not (counts := found.counts[at]).any():
        return Effect(lags[at], 0, np.nan, np.nan, np.nan)
    size = min(abs(correlations[at]), LARGEST_CORRELATION)
    quantile = special.stdtrit(max(np.count_nonzero(influence[at]) - 1, 1), (1 + confidence) / 2)
    reach = quantile * np.linalg.norm(influence[at]) / (1 - size**2)
    ends = np.tanh(np.arctanh(size) + np.array([0, -reach, reach])).clip(0)
    return Effect(lags[at], round(np.median(counts[counts > 0])), *transfer_entropy(ends[:, None]))


def _correlate(
    sample: Sample,
    link: Link,
    frames: np.ndarray,
    tested: np.ndarray,
    levels: np.ndarray,
    present: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The fields of `Prediction`, with time first. The last three arguments are (time, band, cell).

    A cell's own levels count as known, since in raw ratios they dwarf its changes. The source's
    is its mean *before* the band: one that took in the band would give short lags a false sign.
    """
    terms = [*link.known, (link.target, 0)]
    weights = robust_weights(sample, terms, frames)
    own_level = sample.earlier_means[link.target][frames, None]
    columns = np.concatenate([own_level, gather(sample, terms, frames)[0]], axis=1)
    share = centre(columns, weights, sample.group_starts)
    factors = factorise(columns)
    basis = (factors.inverse @ columns).astype(np.float32)
    known, target = basis[:, :-1], basis[:, -1:]

    present &= weights[:, None] > 0
    both = np.concatenate([tested, levels], axis=1)
    centre(both, weights.astype(np.float32), sample.group_starts)
    before = np.vecdot(both, both)[:, : tested.shape[1]]
    tested, levels = np.split(both - (both @ known.swapaxes(1, 2)) @ known, 2, axis=1)
    tested -= divide(np.vecdot(tested, levels), np.vecdot(levels, levels))[:, :, None] * levels
    tested *= present
    target = target * present
    lengths = [np.vecdot(own, own) for own in (tested, target)]

    counts, n_known = present.sum(axis=2), factors.kept[:, :-1].sum(axis=1, keepdims=True)
    lost = np.rint(share.sum(axis=1, keepdims=True)) + n_known + levels.any(axis=2)
    is_new = lengths[0] > NOTHING_LEFT * before  # or else the source repeats what is known
    valid = (counts - lost > SPARE_CELLS) & is_new & (lengths[1] > 0)
    for own, length in zip((tested, target), lengths, strict=True):
        own *= divide(valid, np.sqrt(length))[:, :, None]
    squares = (np.square(tested) + np.square(target)) / 2
    return (
        sample.sum_units(tested * target),
        sample.sum_units(squares),
        counts * valid,
        lost * valid,
    )
