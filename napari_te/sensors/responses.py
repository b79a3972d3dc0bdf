"""One reporter's response in each cell, as a few numbers. Arrays are (cell, time), with gaps."""

from dataclasses import dataclass

import numpy as np

from napari_te.model.gappy import mean_of, quantile_of
from napari_te.model.measurements import Columns

RESPONSE_IN_SDS = 3.0
"""Two frames in a row must pass it, which white noise does in under 1% of 100-frame traces."""
PULSE_IN_SDS = 4.5
"""Of the rise and of the fall. White noise makes such a pulse in about 2% of 100-frame traces."""
PULSE_SHARE = 0.2
"""Of the cell's whole range: the wobbles on a strong response are no pulses."""
RESTING_SHARE = 0.1
"""Even a cell that pulses all the time is taken to rest in this share of its frames."""
SPAN_FOR_AREA = 0.8
"""Of the time. Otherwise a condition with shorter tracks would seem to respond less."""
ROUNDING = 1e-9
"""Of its level: all that a flat trace without noise varies by."""
RESPONSE_FEATURES = {
    **dict.fromkeys(
        ("mean", "peak", "trough", "amplitude", "peak_time", "duration", "auc"), "float"
    ),
    "pulses": "Int64",
    "responded": "boolean",
}
"""What `describe_responses` gives, and the type of each column."""
_MAD_OF_BENDS = 0.6745 * np.sqrt(6)
"""The median size of white noise's second differences, in SDs."""


@dataclass(frozen=True)
class Rest:
    """Each cell's level before anything is done to it, and how far it strays from that."""

    level: np.ndarray
    noise: np.ndarray
    """The SD from frame to frame."""
    spread: np.ndarray
    """The SD of a later frame about `level` if nothing happened."""

    @classmethod
    def of(cls, values: np.ndarray, baseline: np.ndarray | None) -> "Rest":
        """Without a mask of the `baseline`, the level is that between the pulses."""
        noise = frame_noise(values)
        if baseline is None:
            # The median of all that lies within noise of the lowest values.
            ceiling = quantile_of(values, RESTING_SHARE) + RESPONSE_IN_SDS * np.nan_to_num(noise)
            resting = np.where(values <= ceiling[:, None], values, np.nan)
            level = quantile_of(resting, 0.5)
        else:
            resting = np.where(baseline, values, np.nan)
            level = mean_of(resting)
        count = np.isfinite(resting).sum(axis=1)
        squares = np.nansum(np.square(resting - level[:, None]), axis=1)
        spread = np.fmax(np.sqrt(squares / np.maximum(count - 1, 1)), noise)
        return cls(level, noise, spread * np.sqrt(1 + 1 / np.maximum(count, 1)))


def frame_noise(values: np.ndarray) -> np.ndarray:
    """(cell,): the SD of what changes from frame to frame. A smooth response hardly adds to it."""
    return quantile_of(np.abs(np.diff(values, 2)), 0.5) / _MAD_OF_BENDS


def describe_responses(
    values: np.ndarray, times: np.ndarray, rest: Rest, least: float | None = None
) -> Columns:
    """The features of the frames that are given. `least` is the smallest change that counts."""
    above, known = values - rest.level[:, None], np.isfinite(values)
    at_peak = np.where(known, values, -np.inf).argmax(axis=1)
    peak, trough = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    rounding = ROUNDING * np.abs(rest.level)
    threshold = np.reshape(least or np.fmax(RESPONSE_IN_SDS * rest.spread, rounding), (-1, 1))
    rose, fell = (_twice_in_a_row(side > threshold) for side in (above, -above))
    is_judged = np.isfinite(above).sum(axis=1) > 1
    amplitude = peak - rest.level
    smallest_pulse = least or np.fmax(
        np.fmax(PULSE_IN_SDS * rest.noise, rounding), PULSE_SHARE * (peak - trough)
    )
    return {
        "mean": mean_of(values),
        "peak": peak,
        "trough": trough,
        "amplitude": amplitude,
        "peak_time": np.where(known.any(axis=1), times[at_peak], np.nan),
        "duration": np.where(rose, _width(above - amplitude[:, None] / 2, times, at_peak), np.nan),
        "auc": np.where(is_judged & _spans_most(known, times), _area(above, times), np.nan),
        "pulses": np.where(known.any(axis=1), _pulses(values, rest.level, smallest_pulse), np.nan),
        "responded": np.where(is_judged, rose | fell, np.nan),
    }


def _twice_in_a_row(passes: np.ndarray) -> np.ndarray:
    return (passes[:, 1:] & passes[:, :-1]).any(axis=1)


def _last_known(values: np.ndarray) -> np.ndarray:
    """At each frame, the latest one up to it that has a value; 0 before the first."""
    return np.maximum.accumulate(np.isfinite(values) * np.arange(values.shape[1]), axis=1)


def _spans_most(known: np.ndarray, times: np.ndarray) -> np.ndarray:
    first, last = times[known.argmax(axis=1)], times[::-1][known[:, ::-1].argmax(axis=1)]
    return last - first >= SPAN_FOR_AREA * (times[-1] - times[0])


def _area(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """By trapezoids between the frames that have values."""
    before = _last_known(values)[:, :-1]
    heights = values[:, 1:] + np.take_along_axis(values, before, axis=1)
    return np.nansum(heights * (times[1:] - times[before]), axis=1) / 2


def _width(values: np.ndarray, times: np.ndarray, at_peak: np.ndarray) -> np.ndarray:
    """How long the values stay above 0 around the peak, or until the track ends."""
    forward = _crossing(values, times, at_peak)
    return forward - _crossing(values[:, ::-1], times[::-1], len(times) - 1 - at_peak)


def _crossing(values: np.ndarray, times: np.ndarray, start: np.ndarray) -> np.ndarray:
    cells, last = np.arange(len(values)), _last_known(values)
    is_below = (values < 0) & (np.arange(len(times)) > start[:, None])
    crosses, after = is_below.any(axis=1), is_below.argmax(axis=1)
    before = np.where(crosses, last[cells, after - 1], last[:, -1])
    high, low = values[cells, before], values[cells, after]
    share = np.divide(high, high - low, out=np.zeros(len(cells)), where=crosses & (high > low))
    return times[before] + share * (times[after] - times[before])


def _pulses(values: np.ndarray, level: np.ndarray, size: np.ndarray | float) -> np.ndarray:
    """How often a trace rises by `size` and then falls by it. A lasting step is no pulse."""
    # Each frame counts with its neighbours, so that noise needs more than one odd frame.
    series = np.ascontiguousarray(values.T)
    padded = np.pad(series, ((1, 1), (0, 0)), constant_values=np.nan)
    earlier, later = (np.where(np.isnan(own), series, own) for own in (padded[:-2], padded[2:]))
    count, sign = np.zeros(len(values)), -np.ones(len(values))
    extreme = level  # the lowest value since the last fall, or the highest since the last rise
    for value in (earlier + 2 * series + later) / 4:
        turns = sign * (extreme - value) > size
        count += turns & (sign > 0)
        extreme = np.where(turns, value, sign * np.fmax(sign * extreme, sign * value))
        sign = np.where(turns, -sign, sign)
    return count
