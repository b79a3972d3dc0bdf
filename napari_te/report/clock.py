"""Times as a person would write them."""

from dataclasses import dataclass

import numpy as np

from napari_te.model.timegrid import display_unit, with_unit

LARGEST_ERROR = 0.02
"""Of the shortest step: far less than a frame, and more than a microscope's clock usually slips."""
MOST_DECIMALS = 12


@dataclass(frozen=True)
class Clock:
    """The unit and the decimals in which a series of times is read."""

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
