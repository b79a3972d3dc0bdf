"""What a screen finds."""

from dataclasses import dataclass

import pandas as pd

from napari_te.model.settings.screening import ScreenSettings


@dataclass(frozen=True, eq=False)
class Result:
    """Estimates and verdicts, with the settings that gave them."""

    table: pd.DataFrame
    """As te.csv: condition, source, target, source_lag, target_lag, time, n_cells, te, ci_low,
    ci_high, threshold, paper_rule, p_adjusted, significant, directed, sign, reason."""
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
