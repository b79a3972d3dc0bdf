"""What the statistics return."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from napari_te.model.settings.screening import ScreenSettings

LINK = ["source", "target", "source_lag", "target_lag"]
"""The columns that, with the condition, name one time course of transfer entropy."""


@dataclass(frozen=True, eq=False)
class Result:
    """Estimates and verdicts, with the settings that gave them."""

    table: pd.DataFrame
    """As te.csv: condition, source, target, source_lag, target_lag, time, n_cells, te, ci_low,
    ci_high, threshold, paper_rule, p_adjusted, significant, directed, sign, reason."""
    evidence: pd.DataFrame
    """Row for row with `table`, the statistics behind the verdicts: score (χ²), asymmetry (z)."""
    settings: ScreenSettings
    time_unit: str = "frame"
    stimulus_time: float | None = None
    summary: str = ""
    """Who leads whom, in plain words."""
    notes: tuple[str, ...] = ()
    comparison: pd.DataFrame | None = None
    """With several conditions: condition, reference, source, target, source_lag, target_lag,
    time, difference, ci_low, ci_high, p_adjusted, different, reason."""
    replicates: pd.DataFrame | None = None
    """With replicates: condition, replicate, source, target, source_lag, target_lag, time,
    n_cells, te."""


@dataclass(frozen=True, eq=False)
class LagScan:
    """Transfer entropy against the source lag."""

    table: pd.DataFrame
    """condition, source, target, source_lag, te (mean over time, less its bias), saturated."""
    unit: str
    summary: str


@dataclass(frozen=True, eq=False)
class Plan:
    """How many cells an experiment needs."""

    cells: int
    """For a `significant` call."""
    cells_directed: int | None
    """For a `directed` call; None where the pilot shows no asymmetry."""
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
