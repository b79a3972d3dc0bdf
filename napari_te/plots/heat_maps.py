"""Traces as heat maps: a row for each cell, or for each condition."""

import numpy as np
import pandas as pd

from napari_te.model.gappy import mean_of
from napari_te.model.names import natural_key
from napari_te.plots.crowding import are_few, draw_heat, limits_of, name_rows, panels_for
from napari_te.plots.drawing import Drawing, short
from napari_te.plots.shown import Shown, average


def sorted_rows(shown: Shown, by: pd.Series | None) -> np.ndarray:
    """By condition, and then numbers from high to low, or names in order. Unknowns come last.

    Without a column, and among equals, the first reporter's mean decides.
    """
    means = -mean_of(shown.traces.values[0])
    if by is None:
        keys = means
    elif by.dtype.kind in "fiub":
        keys = by.to_numpy(float, na_value=np.nan) * (1 if "_cluster" in str(by.name) else -1)
    else:
        ranks = {name: at for at, name in enumerate(sorted(set(by) - {""}, key=natural_key))}
        keys = np.array([ranks.get(name, np.nan) for name in by])
    return np.concatenate(
        [own[np.lexsort((means[own], keys[own]))] for own in shown.groups.values()]
    )


def draw_heat_map(drawing: Drawing, shown: Shown, by: pd.Series | None = None) -> None:
    """Every kept cell, in one order for all reporters. `by` is a column of the table of cells."""
    order, groups = sorted_rows(shown, by), shown.groups
    grid = panels_for(drawing, len(shown.reporters), len(groups), sharex=True)
    named = len(shown.traces.conditions) > 1
    for axes in grid[:, 0] if not named else ():
        drawing.label(axes, y="Cells")
    x, sizes = shown.use_time(drawing, grid), np.array([len(rows) for rows in groups.values()])
    for axes, reporter in zip(grid.flat, shown.reporters, strict=False):
        values = shown.traces[reporter][order]
        low, high = limits_of(values, 0.02)
        image = draw_heat(axes, x, values, cmap="viridis", vmin=low, vmax=high)
        drawing.colour_bar(image, axes, shown.axis_label(reporter))
        axes.locator_params(axis="y", integer=True, min_n_ticks=1)
        for end in np.cumsum(sizes)[:-1]:
            axes.axhline(end - 0.5, color=drawing.theme.text, lw=0.7)
        places = np.stack([np.full(len(order), np.nan), np.arange(len(order))], axis=1)
        drawing.targets.append((axes, "cell", places, order))
    if named:
        name_rows(drawing, grid, list(groups), np.cumsum(sizes) - sizes / 2 - 0.5)
    key = f"mean {shown.reporters[0]}" if by is None else str(by.name)
    drawing.legend([(None, f"Cells sorted by {short(key)}")] * (len(order) > 1) + shown.remarks)

    def numbers() -> pd.DataFrame:
        cells = shown.traces.cells.iloc[order].drop(columns="excluded").reset_index(drop=True)
        times = [f"{time:.10g}" for time in x]
        blocks = [
            cells.assign(reporter=name).join(pd.DataFrame(shown.traces[name][order], columns=times))
            for name in shown.reporters
        ]
        return pd.concat(blocks)

    drawing.record(numbers)


def draw_averages(drawing: Drawing, shown: Shown) -> None:
    """Each condition's average as a row of colours, for when lines would be too many."""
    groups = shown.groups
    grid = panels_for(drawing, len(shown.reporters), len(groups), sharex=True)
    x, tables = shown.use_time(drawing, grid), []
    for axes, reporter in zip(grid.flat, shown.reporters, strict=False):
        values = [shown.traces[reporter][rows] for rows in groups.values()]
        middles = np.array([average(own, drawing.average)[1] for own in values])
        counts = np.array([np.isfinite(own).sum(axis=0) for own in values])
        low, high = limits_of(middles[~np.array([are_few(own) for own in counts])], 0)
        image = draw_heat(axes, x, middles, cmap="viridis", vmin=low, vmax=high)
        drawing.colour_bar(image, axes, f"{drawing.average.title()} {shown.axis_label(reporter)}")
        drawing.averaged.append(axes)
        heights = np.repeat(np.arange(len(groups)), list(map(len, values)))
        places = np.stack([np.full(len(heights), np.nan), heights], axis=1)
        drawing.targets.append((axes, "pooled", places, np.concatenate(list(groups.values()))))
        names = {"condition": np.repeat(list(groups), len(x)), "reporter": reporter}
        times = {drawing.time_label: np.tile(x, len(groups)), "cells": counts.ravel()}
        tables.append(names | times | {drawing.average: middles.ravel()})
    name_rows(drawing, grid, list(groups))
    drawing.legend(shown.remarks)
    drawing.record(lambda: pd.concat(map(pd.DataFrame, tables)))
