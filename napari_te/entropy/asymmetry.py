"""Does one reporter come before the other?

Any constant mixture of independent signals has Cov(x[t-k], y[t]) = Cov(y[t-k], x[t]). The
difference of the two is the *asymmetry*, which a signal shared at one instant cannot make.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_te.entropy.periods import Scan, Scores, Tests
from napari_te.entropy.projection import Projection
from napari_te.entropy.sample import running_sums

DELAY_MARGIN = 1.5
"""Linear interpolation undoes too little of a delay when fluctuations are smooth."""


@dataclass(frozen=True)
class Asymmetry:
    """Positive where the first reporter leads and activates, or the second leads and inhibits."""

    as_taken: Scan
    aligned: Scan
    """What is left of it, whether or not the delay between the channels is undone."""

    @classmethod
    def of(
        cls, traces: Projection, tests: Tests, delays: np.ndarray, signs: np.ndarray
    ) -> "Asymmetry":
        """`delays` is, for each frame, the share of a step by which the second is taken later."""
        scan = Scan.of(tests, _scores(traces, tests.bands, 0 * delays), signs)
        if not delays.any():
            return cls(scan, scan)
        shifts = np.clip(DELAY_MARGIN * delays, -1, 1).astype(np.float32)
        z = Scan.of(tests, _scores(traces, tests.bands, shifts), signs[:, :1]).z
        return cls(scan, replace(scan, z=np.clip(z, np.minimum(scan.z, 0), np.maximum(scan.z, 0))))


def _scores(traces: Projection, bands: Sequence[range], shifts: np.ndarray) -> Iterator[Scores]:
    """The first reporter's past times the second's present, less the same the other way round."""
    sample, x, y, present = traces.sample, traces.x, traces.y, traces.trust > 0
    if shifts.any():  # the earlier channel moves to the moment of the later, for this test alone
        present = present & np.roll(present & (sample.timeline.history > 0)[:, None], -1, axis=0)
        x, y = (
            (own + share.clip(0, None)[:, None] * (np.roll(own, -1, axis=0) - own)) * present
            for own, share in ((x, shifts), (y, -shifts))
        )
    past_x, past_y = running_sums(x), running_sums(y)
    x, y = x * traces.cell_weights, y * traces.cell_weights
    groups = np.logical_or.reduceat(present, sample.group_starts, axis=1).sum(axis=1)
    lost_share = groups / np.maximum(present.sum(axis=1), 1)
    for lags in bands:
        scores = sample.past_sums(past_x, lags) * y - sample.past_sums(past_y, lags) * x
        counts = np.count_nonzero(scores, axis=1)
        yield Scores.of([sample.sum_units(scores)], counts, lost_share * counts)
