"""Times as a person would write them."""

from dataclasses import dataclass

import numpy as np

from napari_te.model.result import Result
from napari_te.model.timegrid import display_unit, usual_interval, with_unit
from napari_te.report.phrases import counted

LARGEST_ERROR = 0.02
"""Of the shortest step: far less than a frame, and more than a microscope's clock usually slips."""
MOST_DECIMALS = 12
MOST_SPANS = 5
"""In one sentence."""


@dataclass(frozen=True)
class Clock:
    """The unit and the decimals in which a series of times is shown, in sheets and pictures."""

    factor: float
    unit: str
    decimals: int

    @classmethod
    def of(cls, times: np.ndarray, unit: str) -> "Clock":
        """With the fewest decimals that tell the times truly: 4.5 min, and not 4.50021."""
        factor, unit = display_unit(times, unit)
        shown = times * factor
        allowed = LARGEST_ERROR * (np.diff(shown).min() if len(times) > 1 else 1)
        enough = (
            decimals
            for decimals in range(MOST_DECIMALS)
            if np.abs(shown.round(decimals) - shown).max() <= allowed
        )
        return cls(factor, unit, next(enough, MOST_DECIMALS))

    def rounded(self, times: np.ndarray | float) -> np.ndarray:
        """In its unit."""
        return np.round(np.multiply(times, self.factor), self.decimals) + 0.0  # never -0

    def stamp(self, time: float) -> str:
        """Such as "4.5 min" or "frame 3"."""
        number = f"{self.rounded(time):.{self.decimals}f}".replace("-", "−")
        return with_unit(number, self.unit)


class ResultClock:
    """Writes a result's times in sentences, to two digits of the interval."""

    def __init__(self, result: Result) -> None:
        self.grid = np.unique(result.table["time"].to_numpy())
        self.factor, self.unit = display_unit(self.grid, result.time_unit)
        self._digits = max(1, 1 - int(np.floor(np.log10(usual_interval(self.grid) * self.factor))))

    def span(self, start: float, end: float) -> str:
        """Such as "2 to 9 min" or "frames 8 to 11"."""
        return self._with_unit(self.ends(start, end), end > start)

    def spans(self, times: np.ndarray) -> str:
        """Rows' times, with runs of neighbours joined: "1 to 3, 8 min"."""
        slots = np.searchsorted(self.grid, np.unique(times))
        runs = np.split(self.grid[slots], np.flatnonzero(np.diff(slots) > 1) + 1)
        text = ", ".join(self.ends(run[0], run[-1]) for run in runs[:MOST_SPANS])
        more = f" and {len(runs) - MOST_SPANS} later spans" * (len(runs) > MOST_SPANS)
        return self._with_unit(text, len(slots) > 1) + more

    def delay(self, lag: int, delay: float) -> str:
        """In the unit of time where there is one, and else in frames."""
        if self.unit in ("", "frame"):
            return counted(lag, "frame")
        return f"{self.ends(delay, delay)} {self.unit}"

    def ends(self, *times: float) -> str:
        """Such as "2 to 9", without the unit."""
        texts = (f"{time * self.factor + 0:.{self._digits}f}" for time in times)
        return " to ".join(dict.fromkeys(text.rstrip("0").rstrip(".") for text in texts))

    def _with_unit(self, text: str, several: bool) -> str:
        if self.unit in ("frame", ""):
            return f"{self.unit or 'time'}{'s' * bool(several)} {text}"
        return f"{text} {self.unit}"
