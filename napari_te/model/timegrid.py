"""Putting measured times on one grid, so that a lag always spans one ordinary interval."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_te.model.errors import InputError

JITTER = 0.25
"""A step within this share of the usual interval is an ordinary one."""
OTHER_INTERVAL = 0.1
"""Series whose usual intervals differ by more than this share are not pooled."""
MAX_FRAMES = 200_000
SHOWN_IN_MINUTES = 600
"""Seconds. A run that lasts as long is read in minutes."""


def usual_interval(*series: np.ndarray) -> float:
    """The typical step between increasing times."""
    steps = np.concatenate([np.diff(times) for times in series])
    return float(np.quantile(steps, 0.5, method="lower")) if steps.size else 1.0


def ordinary_steps(times: np.ndarray, interval: float | None = None) -> np.ndarray:
    """For each time after the first: is the step that leads to it one ordinary lag?"""
    return np.abs(np.diff(times) / (interval or usual_interval(times)) - 1) <= JITTER


def common_grid(series: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """One grid for several series of increasing times, and each series' slots on it.

    The series are aligned where they are nearest to time 0, the stimulus. A skipped frame or a
    pause leaves empty slots. A slot's time is the mean of the times in it.
    """
    interval = usual_interval(*series)
    for times in series:
        if len(times) > 3 and abs(usual_interval(times) / interval - 1) > OTHER_INTERVAL:
            raise InputError(
                f"The frame intervals differ ({usual_interval(times):g} and {interval:g}), so a "
                "lag would not mean one thing. Analyse each interval on its own, or give the "
                "true interval (--interval)."
            )
    advances = [np.maximum(np.rint(np.diff(times) / interval), 1) for times in series]
    grid, slots = _place(series, advances, interval)
    # One series' uneven step must not pass for ordinary among the others.
    ordinary = np.append(ordinary_steps(grid, interval), False)
    for times, advance, own in zip(series, advances, slots, strict=True):
        advance += (advance == 1) & ordinary[own[:-1]] & ~ordinary_steps(times, interval)
    return _place(series, advances, interval)


def _place(
    series: Sequence[np.ndarray], advances: list[np.ndarray], interval: float
) -> tuple[np.ndarray, list[np.ndarray]]:
    anchors = [int(np.abs(times).argmin()) for times in series]
    placed = []
    for times, advance, anchor in zip(series, advances, anchors, strict=True):
        steps = np.concatenate([[0], np.cumsum(advance)])
        offset = np.rint((times[anchor] - series[0][anchors[0]]) / interval)
        placed.append(steps - steps[anchor] + offset)
    first, last = min(own[0] for own in placed), max(own[-1] for own in placed)
    if last - first >= MAX_FRAMES:
        raise InputError(
            f"The times span {last - first:,.0f} steps of {interval:g}, and the limit is "
            f"{MAX_FRAMES:,}. Check that they are the times of frames."
        )
    slots = [(own - first).astype(int) for own in placed]
    filled, where, inverse = np.unique(
        np.concatenate(slots), return_index=True, return_inverse=True
    )
    times = np.concatenate(series)
    # Averaging the differences keeps a time that all series share exact.
    firsts = times[where]
    means = firsts + np.bincount(inverse, times - firsts[inverse]) / np.bincount(inverse)
    grid = np.interp(np.arange(filled[-1] + 1), filled, means)
    if (np.diff(grid) <= 0).any():
        grid = grid[0] + interval * np.arange(len(grid))
    return grid, slots


def nearest_slots(grid: np.ndarray, times: np.ndarray | float) -> np.ndarray:
    """The position on the grid that is nearest to each time."""
    return np.asarray(np.searchsorted((grid[1:] + grid[:-1]) / 2, times))


def runs(mask: np.ndarray) -> Iterator[range]:
    """The runs of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return (range(start, stop) for start, stop in edges.tolist())


def with_unit(time: str, unit: str) -> str:
    """Such as "4.5 min" or "frame 3"."""
    return f"frame {time}" if unit == "frame" else f"{time} {unit}".rstrip()


def display_unit(times: np.ndarray, unit: str) -> tuple[float, str]:
    """The factor and unit in which people read these times: minutes for a long run in seconds."""
    if unit == "s" and len(times) and np.ptp(times) >= SHOWN_IN_MINUTES:
        return 1 / 60, "min"
    return 1.0, unit
