"""Putting measured times on one grid, so that a lag always spans one ordinary interval."""

from collections.abc import Sequence

import numpy as np

JITTER = 0.2
"""A step within this share of the usual interval is an ordinary one."""


def usual_interval(times: np.ndarray) -> float:
    """The typical step between increasing times."""
    steps = np.diff(times)
    return float(np.quantile(steps, 0.5, method="lower")) if steps.size else 1.0


def ordinary_steps(times: np.ndarray) -> np.ndarray:
    """For each time after the first: is the step that leads to it one ordinary lag?"""
    return np.abs(np.diff(times) / usual_interval(times) - 1) <= JITTER


def common_grid(series: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """One grid for several series of times, and each series' slots on it."""
    interval = usual_interval(max(series, key=len))
    start = min(times[0] for times in series)
    slots = [np.rint((times - start) / interval).astype(int) for times in series]
    return start + interval * np.arange(max(own[-1] for own in slots) + 1), slots


def display_unit(times: np.ndarray, unit: str) -> tuple[float, str]:
    """The factor and unit in which people read these times: minutes for a long run in seconds."""
    if unit == "s" and len(times) and np.ptp(times) >= 600:
        return 1 / 60, "min"
    return 1.0, unit
