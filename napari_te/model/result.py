"""What the statistics return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.model.settings.screening import ScreenSettings

LINK = ["source", "target", "source_lag", "target_lag"]
"""The columns that, with the condition, name one time course of transfer entropy."""
LANE = ["condition", "source", "target"]
"""The columns that name one direction in one condition."""
PERIOD_COLUMNS = [
    *("condition", "source", "target", "start", "end", "lag", "n_cells", "te", "ci_low", "ci_high"),
    *("p_adjusted", "significant", "precedes", "directed", "sign", "reason"),
]
DIFFERENCE_COLUMNS = [
    *("condition", "reference", "source", "target", "start", "end", "lag", "difference", "ci_low"),
    *("ci_high", "p_adjusted", "different", "sign", "reference_sign", "reason"),
]
UNITS_PER_NAT = {"nats": 1.0, "bits": 1 / np.log(2)}

Term = tuple[str, int]
"""A series and how many frames back it is taken."""


def past(name: str, lags: int) -> list[Term]:
    """The last `lags` frames of a series."""
    return [(name, lag) for lag in range(1, lags + 1)]


@dataclass(frozen=True)
class Link:
    """A direction and its lags: one regression, fitted at each time."""

    source: str
    target: str
    source_lag: int
    target_lag: int
    given: tuple[Term, ...] = ()
    own_level: bool = False
    """Whether verdicts also allow for the target's mean over all earlier frames of the cell."""

    @property
    def known(self) -> list[Term]:
        """What predicts the target before the source is asked."""
        return [*past(self.target, self.target_lag), *self.given]

    @property
    def terms(self) -> list[Term]:
        """All columns of the regression, the predicted one last."""
        return [*self.known, *past(self.source, self.source_lag), (self.target, 0)]

    @property
    def depth(self) -> int:
        """The frames of history that an estimate needs."""
        return max(lag for _, lag in self.terms)

    def names(self) -> dict[str, str | int]:
        """The link's columns in a result table."""
        return {name: getattr(self, name) for name in LINK}


@dataclass(frozen=True, eq=False)
class Result:
    """Estimates and verdicts, with the settings that gave them."""

    table: pd.DataFrame
    """As te.csv, a row for each time: condition, source, target, source_lag, target_lag, time,
    n_cells, te, ci_low, ci_high, threshold, paper_rule, p_adjusted, significant, directed, sign,
    reason, precedes, te_adjusted, threshold_adjusted."""
    links: pd.DataFrame
    """As links.csv, a row for each period and for each whole course: `PERIOD_COLUMNS`."""
    evidence: pd.DataFrame
    """Row for row with `links`: found (not just the whole course), frames with an estimate, delay
    in `time_unit`, shapes removed, and the z of prediction, asymmetry and sides."""
    tested: tuple[Link, ...]
    """The regressions behind `table`."""
    settings: ScreenSettings
    longest_delay: int | None
    """How many frames the periods looked back. None in a result that was saved without periods."""
    time_unit: str = "frame"
    stimulus_time: float | None = None
    summary: str = ""
    """Who predicts, precedes or drives whom, in plain words."""
    notes: tuple[str, ...] = ()
    correlograms: pd.DataFrame | None = None
    """condition, source, target, lag (the source is earlier above 0), and the correlation before
    and after removing each cell's own response, each with its _low and _high."""
    swapped: pd.DataFrame | None = None
    """With `swap_control`: the periods that swapped partners give, with the columns of `links`."""
    differences: pd.DataFrame | None = None
    """With several conditions, a row for each period that differs and for each whole course:
    `DIFFERENCE_COLUMNS`, and found."""
    comparison: pd.DataFrame | None = None
    """The same for each time: condition, reference, source, target, source_lag, target_lag, time,
    difference, ci_low, ci_high, and of the period that covers it p_adjusted, different, reason."""
    replicates: pd.DataFrame | None = None
    """With replicates: condition, replicate, source, target, source_lag, target_lag, time,
    n_cells, te."""
    moments: Mapping[str, float] = field(default_factory=dict)
    """The stimulus and the events, as in `Traces`."""

    @cached_property
    def periods(self) -> pd.DataFrame:
        """The periods that were found or chosen: their rows of `links` and of `evidence`."""
        return self.links.join(self.evidence)[self.evidence["found"]]


@dataclass(frozen=True, eq=False)
class LagScan:
    """Transfer entropy against the source lag."""

    table: pd.DataFrame
    """condition, source, target, start and end of the clearest period, source_lag, te (over that
    period, less its bias), saturated."""
    unit: str
    summary: str


@dataclass(frozen=True, eq=False)
class Plan:
    """How many cells an experiment needs."""

    cells: int
    """For a `significant` call."""
    cells_directed: int | None
    """For a `directed` call; None where more cells are not known to give one."""
    power: float
    curve: pd.DataFrame
    """cells, and the power of significant and directed."""
    summary: str


@dataclass(frozen=True, eq=False)
class Scatter:
    """The cells behind one estimate."""

    cells: np.ndarray
    """Their positions in the traces."""
    points: np.ndarray
    """(cell, 2): the source at `lag` and the target, each less what the rest predicts."""
    source: str
    target: str
    lag: int
    title: str
