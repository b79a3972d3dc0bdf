"""Which frames and cells cannot be trusted, and why.

`rows` are one field's measurements, sorted by cell and frame; `owners` counts their cells from 0.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from napari_te.model.ids import pair_keys
from napari_te.model.measurements import Columns
from napari_te.model.settings.reporters import QualitySettings
from napari_te.model.traces import Traces
from napari_te.sensors.formulas import Formula

MOST_TRACKS_ENDING = 0.1
"""A frame. Beyond this the typical track is shorter than seven frames."""
DOUBTFUL = "doubtful outline"
MOST_DOUBTFUL = 1 / 3
"""Of a field's outlines. With more, the net has not understood the image."""
FRAMES_FOR_USUAL_AREA = 5
"""Their median is not moved by an outline that is wrong in two of them."""


def bad_frames(
    rows: Columns, formulas: Sequence[Formula], values: np.ndarray, settings: QualitySettings
) -> Columns:
    """A mask of the rows for each reason; a row has the first reason that applies."""
    saturated, empty, undefined = np.zeros((3, len(rows["cell"])), bool)
    for formula, reporter in zip(formulas, values, strict=True):
        backgrounds = [rows[f"background {channel}"] for channel in formula.probes[0].channels]
        taken = np.isfinite(np.array(backgrounds)).all(axis=0)
        undefined |= taken & np.isnan(reporter)
        for probe in formula.probes:
            pixels, lost = rows[probe.column("pixels")], rows[probe.column("lost")]
            saturated |= taken & (lost > settings.max_saturated * (pixels + lost))
            empty |= taken & (pixels + lost == 0)
    found = {
        "border": (rows["border"] > 0) & (not settings.keep_border),
        "merge": rows["merged"] > 0,
        "division": _around_divisions(rows, settings.division_frames),
        "area jump": _jumps(rows, settings.max_area_jump),
        "saturated": saturated,
        "no room for the region": empty,
        "dim": undefined,
    }
    explained = np.zeros(len(saturated), bool)
    for reason, mask in found.items():
        found[reason] = mask & ~explained
        explained |= mask
    return {reason: mask for reason, mask in found.items() if mask.any()}


def bad_cells(
    rows: Columns,
    owners: np.ndarray,
    formulas: Sequence[Formula],
    values: np.ndarray,
    gaps: Columns,
    settings: QualitySettings,
) -> np.ndarray:
    """Each cell's reason for exclusion, or ""."""
    complete = np.isfinite(values).all(axis=0)
    is_good = complete.copy()
    for mask in gaps.values():
        is_good &= ~mask
    good = np.bincount(owners, is_good)
    needed = min(settings.min_track, len(pd.unique(rows["frame"][complete])) // 2 + 1)
    reasons = np.where(good < needed, "short track", "").astype(object)
    if gaps:  # a track that would be long enough but for its gaps is excluded for their reason
        counts = np.array([np.bincount(owners, mask) for mask in gaps.values()])
        spoilt = (good < needed) & (good + counts.sum(axis=0) >= needed)
        reasons[spoilt] = np.array(list(gaps), object)[counts.argmax(axis=0)][spoilt]
    reasons[(reasons == "") & _dim(rows, owners, formulas, settings.min_signal)] = "dim"
    if "doubtful" in rows:  # over the whole track, so that no frame is picked by its response
        doubtful = 2 * np.bincount(owners, rows["doubtful"]) > np.bincount(owners)
        reasons[(reasons == "") & doubtful] = DOUBTFUL
    return reasons


def fragmentation_notes(rows: Columns, owners: np.ndarray, field: str) -> list[str]:
    """Says so if the outlines are not those of whole cells that last."""
    inner = (rows["border"] == 0) & (rows["frame"] < rows["frame"].max())
    ends = np.append(np.diff(owners) > 0, True) & ~np.isin(rows["cell"], rows["mother"])
    lost = ends[inner].sum() / max(inner.sum(), 1)
    doubtful = np.mean(rows.get("doubtful", 0))
    if lost <= MOST_TRACKS_ENDING and doubtful <= MOST_DOUBTFUL:
        return []
    sign = (
        f"{lost:.0%} of its tracks end in each frame"
        if lost > MOST_TRACKS_ENDING
        else f"{doubtful:.0%} of its outlines are doubtful"
    )
    return [
        f"{field} came out in fragments: {sign}. Do not rely on its traces. Look at the outlines,"
        " and give the cells' diameter, another channel or labels of your own."
    ]


def count_exclusions(traces: Traces) -> pd.DataFrame:
    """For each condition and reason: the cells excluded, and the gaps in the kept cells."""
    rows, gaps = [], traces.sparse("gaps")
    for condition in traces.conditions:
        in_condition = (traces.cells["condition"] == condition).to_numpy()
        cells = traces.cells["excluded"][in_condition].replace("", "kept").value_counts().to_dict()
        kept = (in_condition & traces.is_kept)[gaps.cells]
        frames = {reason: int(mask[kept].sum()) for reason, mask in gaps.columns.items()}
        for reason in dict.fromkeys(["kept", *sorted({*cells, *filter(frames.get, frames)})]):
            rows.append((condition, reason, cells.get(reason, 0), frames.get(reason, 0)))
    return pd.DataFrame(rows, columns=["condition", "reason", "cells", "frames"])


def _dim(
    rows: Columns, owners: np.ndarray, formulas: Sequence[Formula], min_signal: float
) -> np.ndarray:
    """Judged over a cell's whole track: judging frames would select on the response."""
    dim = np.zeros(owners[-1] + 1, bool)
    for formula in (formula for formula in formulas if formula.reporter.kind != "intensity"):
        probe = formula.probes[-1]
        channel = formula.channels[min(1, len(formula.channels) - 1)]  # the denominator
        noise = rows[f"noise {channel}"] * np.sqrt(rows[probe.column("pixels")])
        excess = np.nan_to_num(rows[probe.column(channel)] - min_signal * noise)
        dim |= np.bincount(owners, excess) < 0
    return dim & (min_signal > 0)


def _jumps(rows: Columns, factor: float) -> np.ndarray:
    """Rows whose area is far from the median of those around them in their track."""
    area, reach = rows["area"].astype(np.float32), FRAMES_FOR_USUAL_AREA // 2
    # The tracks are laid end to end, with so much room between them that no window holds two.
    tracks = np.cumsum(np.diff(rows["cell"], prepend=-1) != 0)
    places = np.arange(len(area)) + reach * tracks
    spaced = np.full(places[-1] + reach + 1, np.nan, np.float32)
    spaced[places] = area
    around = np.sort(sliding_window_view(spaced, FRAMES_FOR_USUAL_AREA)[places - reach], axis=1)
    counts = sum(np.isfinite(column) for column in around.T)
    usual = around[np.arange(len(area)), counts // 2]
    return (area > factor * usual) | (usual > factor * area)


def _around_divisions(rows: Columns, frames: int) -> np.ndarray:
    """The first rows of each daughter, and the last ones of her mother."""
    keys, in_mother = (pair_keys(rows[name], rows["frame"]) for name in ("cell", "mother"))
    near = np.zeros(len(keys), bool)
    for row in np.flatnonzero(rows["mother"] > 0):
        for first in (keys[row], in_mother[row] - frames):
            near[slice(*np.searchsorted(keys, [first, first + frames]))] = True
    return near
