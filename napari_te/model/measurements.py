"""Per-cell channel sums: what `imaging` hands to `sensors`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, order=True)
class Probe:
    """Channels that are summed over the same pixels of one region of each cell."""

    region: str
    channels: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Measurements:
    """Everything measured in one field."""

    table: pd.DataFrame
    """A row per frame and cell.

    From `Meter.measure`, all numeric: frame, cell, y, x, area, border, and each probe's sums.
    From tracking: event ("", "merge" or "division"), drift_y, drift_x.
    """
    field: str
    condition: str
    replicate: str
    n_frames: int
    channel_names: tuple[str, ...]
    times: np.ndarray | None
    """Seconds since the first frame."""
    channel_delays: np.ndarray | None
    stimulus_frame: int | None
    """The first frame that is not baseline. It becomes time 0."""
