"""Values that were never measured: held from the frame before, interpolated or smoothed.

All three let the past of one reporter tell what the other's shows late, which reads as a direction.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from napari_te.entropy.least_squares import TINY
from napari_te.model.traces import Traces

MOST_VALUES = 50_000
"""Of a reporter, that are looked at to tell how it was made."""
BEYOND_CHANCE = 5
"""Exact ties must be this many times as common as the smallest steps that the rounding allows."""
SMALLEST_STEPS = 2.5
"""In units of the rounding: steps of one and of two, with room for floating point."""
BEND_BY_ROUNDING = 2.01
"""In the same units: the largest second difference of three rounded values on a line."""
SINGLE_PRECISION = 1e-7
FEWEST_TIES, FEWEST_BENDS, FEWEST_SEGMENTS = 10, 100, 30
"""Among fewer, chance alone can look like tampering."""
HARMLESS = 0.02
"""Fewer held or interpolated values than this share shift a trace by too little to matter."""
SHORTEST_SEGMENT, LONGEST_SEGMENT = 12, 32  # steps
SLOWEST_PERIOD = 5
"""In frames, of the top of the spectrum. Slower changes are mostly the cells' own."""
NOTCH = 0.15
"""Measured noise has a spectrum whose top is nearly level. Any smoothing cuts a notch into it."""


def without_held_values(traces: Traces) -> Traces:
    """Values that only repeat the one before become gaps, with a note."""
    for at, name in enumerate(traces.reporters):
        few = _some_cells(traces.values[at])
        steps = np.abs(np.diff(few))[_is_free(few)[:, 1:]]
        if _share_of_ties(steps) < HARMLESS:
            continue
        own = traces.values[at]
        ties, free = np.c_[np.zeros(len(own), bool), own[:, 1:] == own[:, :-1]], _is_free(own)
        skipped = (ties & free).sum(axis=0) > free.sum(axis=0) / 2
        held = ties & (free | skipped)
        values = traces.values.copy()
        values[at, held] = np.nan
        note = (
            f"{held.sum():,} of the {np.isfinite(own).sum():,} values of {name} only"
            " repeat the one before, as when a channel is not taken in every frame. They count as"
            " gaps."
        )
        traces = replace(traces, values=values, notes=(*traces.notes, note))
    return traces


def describe_smoothing(traces: Traces, frames: np.ndarray) -> Iterator[str]:
    """A warning for the reporters that look interpolated or smoothed in these frames."""
    kinds: dict[str, list[str]] = {}
    for name, values in zip(traces.reporters, traces.values, strict=True):
        few = _some_cells(values, traces.is_kept)[:, frames]
        if _is_interpolated(few):
            kinds.setdefault("interpolated", []).append(name)
        elif _is_smoothed(few):
            kinds.setdefault("smoothed", []).append(name)
    for kind, names in kinds.items():
        yield (
            f"The traces of {', '.join(names)} look {kind}, which mixes later values into earlier"
            " ones and can make a false link or direction. Use the values as they were measured."
        )


def _some_cells(values: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    cells = np.arange(len(values)) if kept is None else np.flatnonzero(kept)
    return values[cells[:: len(cells) * values.shape[1] // MOST_VALUES + 1]]


def _is_free(values: np.ndarray) -> np.ndarray:
    """Not at 0, a floor or a ceiling, where values truly stay."""
    low, high = (own.reduce(values, axis=None, initial=np.nan) for own in (np.fmin, np.fmax))
    return (values > low) & (values < high) & (values != 0)


def _share_of_ties(sizes: np.ndarray, within: float = 0) -> float:
    """The share of the sizes that are 0, or else 0 if rounding could explain that."""
    sizes = sizes[np.isfinite(sizes)]
    ties, others = np.sum(sizes <= within), sizes[sizes > within]
    if not len(others):
        return 0
    chance = np.sum(others <= SMALLEST_STEPS * max(others.min(), within))
    return float(ties / len(sizes)) if ties >= max(FEWEST_TIES, BEYOND_CHANCE * chance) else 0


def _is_interpolated(values: np.ndarray) -> bool:
    """Do many values lie on the line between their neighbours, to within the rounding?"""
    steps = np.diff(values)
    sloping = (steps[:, 1:] != 0) & np.isfinite(steps[:, 1:] + steps[:, :-1])
    if len(bends := np.abs(np.diff(steps))[sloping]) < FEWEST_BENDS:
        return False
    levels = np.unique(values[np.isfinite(values)])
    rounding = max(np.diff(levels).min(), SINGLE_PRECISION * np.abs(levels).max())
    return _share_of_ties(bends, BEND_BY_ROUNDING * rounding) >= HARMLESS


def _is_smoothed(values: np.ndarray) -> bool:
    if (length := min(values.shape[1] - 1, LONGEST_SEGMENT)) < SHORTEST_SEGMENT:
        return False
    segments = sliding_window_view(np.diff(values), length, axis=1)[:, :: length // 3]
    segments = segments[np.isfinite(segments).all(axis=2) & (np.ptp(segments, axis=2) > 0)]
    if len(segments) < FEWEST_SEGMENTS:
        return False
    top = math.ceil(length / SLOWEST_PERIOD)
    power = np.abs(np.fft.rfft(segments * np.hanning(length + 2)[1:-1])[:, top:]) ** 2
    spectrum = np.mean(power / (power.sum(axis=1, keepdims=True) + TINY), axis=0)
    return bool(spectrum.min() < NOTCH * spectrum.max())
