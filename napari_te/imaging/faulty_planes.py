"""What becomes of planes that cannot be trusted. `faults` is text by (frame, channel)."""

from collections.abc import Iterator, Sequence

import numpy as np

from napari_te.model.measurements import Columns, Probe
from napari_te.model.movie import Movie

MOST_LISTED = 6


def blank_faulty_planes(
    columns: Columns, faults: np.ndarray, probes: Sequence[Probe]
) -> dict[str, np.ndarray]:
    """Make their values NaN, as if they had not been taken. Returns the frames of each fault."""
    for channel in np.flatnonzero((faults != "").any(axis=0)).tolist():
        rows = faults[columns["frame"], channel] != ""
        sums = [probe.column(channel) for probe in probes if channel in probe.channels]
        for name in (*sums, f"background {channel}", f"noise {channel}"):
            columns[name] = np.where(rows, np.nan, columns[name])
    kinds = np.unique(faults[faults != ""]).tolist()
    return {kind: np.flatnonzero((faults == kind).any(axis=1)) for kind in kinds}


def describe_faults(faults: np.ndarray, movie: Movie) -> Iterator[str]:
    """A note for each channel and kind."""
    for name, own in zip(movie.channel_names, faults.T, strict=False):
        for kind in np.unique(own[own != ""]):
            frames = np.flatnonzero(own == kind)
            listed = ", ".join(map(str, frames[:MOST_LISTED])) + "…" * (len(frames) > MOST_LISTED)
            count = "a gap in frame" if len(frames) == 1 else f"{len(frames)} gaps, in frames"
            yield f"{movie.name}: channel {name} has {count} {listed}: {kind}."
