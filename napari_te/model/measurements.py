"""Per-cell channel sums: what `imaging` hands to `sensors`."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, order=True)
class Probe:
    """Channels that are summed over the same pixels of one region of each cell."""

    region: str
    """cell, nucleus, cytoplasm, edge, centre, or the core and ring of a KTR."""
    channels: tuple[int, ...]

    def column(self, part: int | str) -> str:
        """The name of a channel's sum, of the "pixels" summed, or of those "lost" to saturation."""
        return f"{self.region} {'+'.join(map(str, self.channels))} {part}"

    def raw_means(self, columns: Columns, channel: int) -> np.ndarray:
        """Each row's mean with its background, or NaN."""
        pixels = columns[self.column("pixels")]
        means = columns[self.column(channel)] / np.where(pixels > 0, pixels, np.nan)
        return means + columns[f"background {channel}"]


@dataclass(frozen=True, eq=False)
class Measurements:
    """Everything measured in one field."""

    columns: Columns
    """A row per frame and cell: frame, cell, y, x, border, merged, mother, the `measures`,
    background C and noise C for each channel C, and the columns of each probe."""
    measures: tuple[str, ...]
    """The columns that go into the traces beside the reporters, such as area."""
    field: str
    n_frames: int
    channel_names: tuple[str, ...]
    times: np.ndarray | None
    """Seconds since the first frame."""
    channel_delays: np.ndarray | None
    notes: tuple[str, ...] = ()
    spoilt: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    """For each fault of a plane, the frames in which it made that channel's values NaN."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """How much of one dye's own channel shows in another, fitted on control cells."""

    name: str
    own_channel: str
    other_channel: str
    slope: float
    own: np.ndarray
    other: np.ndarray
    used: np.ndarray
    """Which cells the fit rests on; the others are outliers."""
