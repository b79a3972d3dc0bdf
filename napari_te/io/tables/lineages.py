"""Trackers give both daughters their mother's id. Each becomes a cell of its own, never a mean."""

import numpy as np
import pandas as pd


def split_branches(table: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, int]:
    """Each row's new cell name, by following positions; and the number of tracks that branched."""
    names = table["cell"].to_numpy(object).copy()
    tracks = table.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
    branched = np.unique(tracks[table.duplicated([*keys, "time"]).to_numpy()])
    times, places = table["time"].to_numpy(), table[["y", "x"]].to_numpy()
    rows = np.flatnonzero(np.isin(tracks, branched))
    rows = rows[np.lexsort((places[rows, 1], places[rows, 0], times[rows], tracks[rows]))]
    for track in np.split(rows, np.flatnonzero(np.diff(tracks[rows])) + 1):
        root, born = names[track[0]], 0
        before = track[:0]
        for now in np.split(track, np.flatnonzero(np.diff(times[track])) + 1):
            heirs = _heirs(places[before], places[now])
            for row, heir in zip(now, heirs, strict=True):
                if heir >= 0:
                    names[row] = names[before[heir]]
                elif len(before) or len(now) > 1:
                    born += 1
                    names[row] = f"{root}.{born}"
            before = now
    return names, len(branched)


def _heirs(before: np.ndarray, now: np.ndarray) -> np.ndarray:
    """For each spot, the earlier spot that it alone continues; -1 after a division."""
    if not len(before):
        return np.full(len(now), -1)
    nearest = np.linalg.norm(now[:, None] - before, axis=2).argmin(axis=1)
    return np.where(np.bincount(nearest)[nearest] == 1, nearest, -1)
