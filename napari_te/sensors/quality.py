"""Which frames and cells cannot be trusted, and why."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from napari_te.model.settings.reporters import QualitySettings
from napari_te.model.traces import Traces
from napari_te.sensors.formulas import Formula

Grid = Callable[[str], np.ndarray]
"""Gives a measured column as a (cell, frame) array, with NaN where the cell is absent."""


def bad_frames(
    grid: Grid,
    cells: np.ndarray,
    formulas: Sequence[Formula],
    values: np.ndarray,
    settings: QualitySettings,
) -> dict[str, np.ndarray]:
    """A (cell, frame) mask for each reason; a frame has the first reason that applies."""
    area = grid("area")
    saturated, empty, unexplained = np.zeros((3, *area.shape), bool)
    for formula, own in zip(formulas, values, strict=True):
        taken = np.all(
            [np.isfinite(grid(f"background {c}")) for c in formula.probes[0].channels], axis=0
        )
        unexplained |= taken & np.isnan(own)
        for probe in formula.probes:
            pixels, lost = grid(probe.column("pixels")), grid(probe.column("lost"))
            saturated |= taken & (lost > settings.max_saturated * (pixels + lost))
            empty |= taken & (pixels + lost == 0)
    found = {
        "border": (grid("border") > 0) & (not settings.keep_border),
        "merge": grid("merged") > 0,
        "division": _around_divisions(grid("mother"), cells, settings.division_frames),
        "area jump": _jumps(area, settings.max_area_jump),
        "saturated": saturated,
        "no room for the region": empty,
        "dim": unexplained,
    }
    open_ = np.isfinite(area)
    for reason, mask in found.items():
        found[reason] = mask & open_
        open_ = open_ & ~mask
    return {reason: mask for reason, mask in found.items() if mask.any()}


def bad_cells(
    grid: Grid,
    formulas: Sequence[Formula],
    values: np.ndarray,
    gaps: dict[str, np.ndarray],
    settings: QualitySettings,
) -> np.ndarray:
    """Each cell's reason for exclusion, or ""."""
    complete = np.isfinite(values).all(axis=0)
    present = np.isfinite(grid("area")).sum(axis=1)
    good = (complete & ~np.any([np.zeros_like(complete), *gaps.values()], axis=0)).sum(axis=1)
    needed = min(settings.min_track, complete.any(axis=0).sum() // 2 + 1)
    reasons = np.full(len(good), "", dtype=object)
    if gaps:
        commonest = np.argmax([mask.sum(axis=1) for mask in gaps.values()], axis=0)
        reasons[good < needed] = np.array(list(gaps), dtype=object)[commonest][good < needed]
    reasons[(good < needed) & ((present < needed) | (present == good) | (reasons == ""))] = (
        "short track"
    )
    reasons[(reasons == "") & _dim(grid, formulas, settings.min_signal)] = "dim"
    return reasons


def count_exclusions(traces: Traces) -> pd.DataFrame:
    """For each condition and reason: the cells excluded, and the gaps in the kept cells."""
    rows = []
    for condition in traces.conditions:
        own = (traces.cells["condition"] == condition).to_numpy()
        cells = traces.cells["excluded"][own].replace("", "kept").value_counts().to_dict()
        kept = own & (traces.cells["excluded"] == "").to_numpy()
        frames = {reason: int(mask[kept].sum()) for reason, mask in traces.gaps.items()}
        for reason in dict.fromkeys(["kept", *sorted({*cells, *filter(frames.get, frames)})]):
            rows.append((condition, reason, cells.get(reason, 0), frames.get(reason, 0)))
    return pd.DataFrame(rows, columns=["condition", "reason", "cells", "frames"])


def _dim(grid: Grid, formulas: Sequence[Formula], min_signal: float) -> np.ndarray:
    """Judged over a cell's whole track: judging frames would select on the response."""
    dim = np.zeros(len(grid("area")), bool)
    for formula in formulas:
        if formula.reporter.kind == "intensity":
            continue
        probe = formula.probes[-1]
        channel = formula.channels[min(1, len(formula.channels) - 1)]  # the denominator
        noise = grid(f"noise {channel}") * np.sqrt(grid(probe.column("pixels")))
        dim |= np.nansum(grid(probe.column(channel)), axis=1) < min_signal * np.nansum(
            noise, axis=1
        )
    return dim & (min_signal > 0)


def _jumps(area: np.ndarray, factor: float) -> np.ndarray:
    """Frames whose area is far from the median of the five frames around them."""
    around = sliding_window_view(np.pad(area, ((0, 0), (2, 2)), constant_values=np.nan), 5, axis=1)
    middle = np.isfinite(around).sum(axis=2, keepdims=True) // 2
    usual = np.take_along_axis(np.sort(around, axis=2), middle, axis=2)[:, :, 0]
    return (area > factor * usual) | (usual > factor * area)


def _around_divisions(mother: np.ndarray, cells: np.ndarray, frames: int) -> np.ndarray:
    near = np.zeros(mother.shape, bool)
    for daughter, birth in np.argwhere(mother > 0):
        near[daughter, birth : birth + frames] = True
        near[cells == mother[daughter, birth], max(birth - frames, 0) : birth] = True
    return near
