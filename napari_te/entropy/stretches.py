"""Stretches of evenly spaced frames. A lag is one step of its own stretch, and never leaves it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_te.model.timegrid import ordinary_steps, runs, usual_interval
from napari_te.model.traces import Traces

FEWEST_STEPS = 3
"""Fewer equal steps of an unusual length are pauses or dropped frames, not a pace."""


@dataclass(frozen=True)
class Timeline:
    """The frames that are screened."""

    frames: np.ndarray
    """Their positions in the traces."""
    times: np.ndarray
    history: np.ndarray
    """How many equal steps lead up to each."""
    steps: np.ndarray
    """The interval of each one's stretch."""

    @classmethod
    def of(cls, traces: Traces) -> "Timeline":
        """All frames, but for the empty ones between those of a slower stretch.

        A reporter that is taken every nth frame makes such a stretch too.
        """
        has_values = [np.isfinite(values).any(axis=0) for values in traces.values]
        taken = np.flatnonzero(np.all(has_values, axis=0))
        kept = np.ones(len(traces.times), bool)
        for first, last in _even_runs(traces.times[taken]):
            strides = np.diff(taken[first : last + 1])
            if strides.min() > 1:
                kept[taken[first] : taken[last]] = False
                kept[: taken[0]] &= first > 0
                kept[taken[-1] :] &= last < len(taken) - 1
        kept[taken] = True
        frames = np.flatnonzero(kept)
        times = traces.times[frames]
        history, steps = np.zeros(len(frames), int), np.full(len(frames), usual_interval(times))
        for first, last in _even_runs(times):
            history[first + 1 : last + 1] = np.arange(1, last - first + 1)
            steps[first + (first > 0) : last + 1] = usual_interval(times[first : last + 1])
        return cls(frames, times, history, steps)

    def __len__(self) -> int:
        return len(self.frames)


def _even_runs(times: np.ndarray) -> Iterator[tuple[int, int]]:
    """The first and the last frame of each run of equal steps."""
    steps = np.diff(times)
    left = np.ones(len(steps), bool)
    while left.any():
        interval = float(np.quantile(steps[left], 0.5, method="lower"))
        alike = left & ordinary_steps(times, interval)
        fewest = 1 if left.all() else FEWEST_STEPS
        yield from ((run.start, run.stop) for run in runs(alike) if len(run) >= fewest)
        left &= ~alike
