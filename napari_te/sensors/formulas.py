"""The formulas that turn a region's channel means into a reporter. Sum first, divide last."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.measurements import Probe
from napari_te.model.names import find_channel
from napari_te.model.settings.reporters import Reporter, TraceSettings

WORST_CONDITION = 1e3
"""Of a mixing matrix: past it, a count's noise can grow a thousandfold."""
Means = Callable[[Probe], dict[int, np.ndarray]]
"""Gives a probe's mean in each of its channels, in any array shape."""


class Formula:
    """One reporter, bound to the channels of a movie or a table."""

    def __init__(
        self, reporter: Reporter, settings: TraceSettings, names: Sequence[str], where: str
    ) -> None:
        self.reporter = reporter
        self.channels = [find_channel(channel, names, where) for channel in reporter.channels]
        self._unmixed = _unmixed(self.channels, settings.unmix, names, where)
        self._mixing = np.array(settings.mixing)
        self.probes = probes_for(reporter.regions, reporter.channels, settings.unmix, names, where)

    def __call__(self, means: Means) -> np.ndarray:
        """The reporter's values; NaN where a denominator is not positive."""
        reporter = self.reporter
        signals = [
            found[channel]
            for found in (self._unmix(means(probe)) for probe in self.probes)
            for channel in self.channels
        ]
        if reporter.kind == "intensity":
            numerator, denominator = signals[0], np.ones_like(signals[0])
        elif not reporter.needs_calibration:
            numerator, denominator = signals
        else:
            fret, donor, acceptor = signals
            numerator = fret - (reporter.d or 0) * donor - (reporter.a or 0) * acceptor
            denominator = donor
            if reporter.kind == "nfret":
                denominator = np.sqrt(np.where((donor > 0) & (acceptor > 0), donor * acceptor, 0))
            elif reporter.kind == "efficiency":
                denominator = numerator + (reporter.g or 0) * donor
        if reporter.invert:
            numerator, denominator = denominator, numerator
        return numerator / np.where(denominator > 0, denominator, np.nan)

    def _unmix(self, means: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        if not self._unmixed:
            return means
        if np.linalg.cond(self._mixing) > WORST_CONDITION:
            raise InputError(
                "These channels cannot be unmixed: two dyes look alike in the mixing matrix. "
                "Check the matrix or the single-dye movies."
            )
        mixed = np.array([means[channel] for channel in self._unmixed])
        dyes = np.tensordot(np.linalg.inv(self._mixing), mixed, axes=1)
        return means | dict(zip(self._unmixed, dyes, strict=True))


def bind(settings: TraceSettings, names: Sequence[str], where: str) -> list[Formula]:
    """The formula of each sensor."""
    return [Formula(reporter, settings, names, where) for reporter in settings.sensors]


def probes_for(
    regions: Sequence[str],
    channels: Collection[str],
    unmix: Sequence[str],
    names: Sequence[str],
    where: str,
) -> list[Probe]:
    """What must be summed for a reporter: its channels, and those that are unmixed with them."""
    used = [find_channel(channel, names, where) for channel in channels]
    summed = tuple(sorted({*used, *_unmixed(used, unmix, names, where)}))
    return [Probe(region, summed) for region in regions]


def _unmixed(
    used: Sequence[int], unmix: Sequence[str], names: Sequence[str], where: str
) -> list[int]:
    unmixed = [find_channel(channel, names, where) for channel in unmix]
    return unmixed if set(unmixed) & set(used) else []
