"""The cross-correlogram, before and after removing each cell's own response."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.plots.courses import DIRECTION, condition_name, distinct, main_rows
from napari_te.plots.crowding import (
    BAND,
    MAX_BANDS,
    MAX_LINES,
    condition_entry,
    draw_heat,
    interval_entry,
    name_rows,
)
from napari_te.plots.drawing import Drawing, Entry, short

MAX_PAIRS = 3
LOWEST_ROW = 1.2
"""In inches."""
STAGES = {"before": "Each cell's level removed", "after": "Its whole response removed"}


def correlograms_of(result: Result, rows: pd.DataFrame) -> list[tuple[tuple, pd.DataFrame]]:
    """For each pair of reporters in `rows`, the correlograms of their conditions."""
    if (table := result.correlograms) is None:
        raise InputError("This result was saved without correlograms. Find the links again.")
    wanted = set(map(frozenset, distinct(rows, DIRECTION)))
    table = table[table["condition"].isin(rows["condition"].unique())]
    pairs = table.groupby(DIRECTION, sort=False)
    return [(pair, own) for pair, own in pairs if frozenset(pair) in wanted]


def plot_correlogram(
    axes: Axes, course: pd.DataFrame, stage: str, band: bool, **style: Any
) -> None:
    """One condition's line, with its interval."""
    lag, low, high = (course[name] for name in ("lag", f"{stage}_low", f"{stage}_high"))
    if band:
        axes.fill_between(lag, low, high, color=style["color"], alpha=BAND, lw=0)
    axes.plot(lag, course[stage], marker=".", ms=3 * band, lw=1.2, **style)


def frame_correlogram(drawing: Drawing, axes: Axes, pair: tuple, reach: int, **names: str) -> None:
    """The axes through 0, and which reporter comes first on which side."""
    axes.axvline(0, color=drawing.theme.muted, lw=0.6)
    axes.set_xlim(-reach - 0.5, reach + 0.5)
    axes.locator_params(axis="x", integer=True)
    source, target = map(short, pair)
    drawing.label(axes, **names)
    words = f"← {target} first      {source} first →\nDelay (frames)"
    axes.set_xlabel(words, **drawing.small)


def draw_correlograms(drawing: Drawing, result: Result, rows: pd.DataFrame | None = None) -> None:
    """A row for each pair of reporters in `rows`, and a line for each condition.

    A shared signal makes a symmetric peak. A link raises or lowers the side of its source.
    """
    rows = result.table if rows is None else rows
    conditions, count = list(rows["condition"].unique()), len(correlograms_of(result, rows))
    most = int(np.clip(drawing.size[1] // LOWEST_ROW, 1, MAX_PAIRS))
    pairs = correlograms_of(result, main_rows(result, rows, most)[0] if count > most else rows)
    grid, theme = drawing.panels(len(pairs), len(STAGES)), drawing.theme
    names = [condition_name(own, result) for own in conditions]
    as_rows = len(conditions) > MAX_LINES
    for row, (pair, own) in enumerate(pairs):
        drawing.record(own.copy)
        for column, (stage, title) in enumerate(STAGES.items()):
            axes, y = grid[row, column], "Correlation" * (column == 0 and not as_rows)
            frame_correlogram(drawing, axes, pair, own["lag"].max(), y=y, title=title * (row == 0))
            if as_rows:
                values = own.pivot(index="condition", columns="lag", values=stage).loc[conditions]
                style = {"cmap": theme.diverging, "norm": CenteredNorm()}
                image = draw_heat(axes, values.columns.to_numpy(float), values.to_numpy(), **style)
                drawing.colour_bar(image, axes, "Correlation" * (column == 1))
                continue
            axes.axhline(0, color=theme.muted, lw=0.6)
            for condition, course in own.groupby("condition", sort=False):
                band = len(conditions) <= MAX_BANDS
                plot_correlogram(axes, course, stage, band, color=theme.condition(condition))
    entries: list[Entry] = []
    if as_rows:
        name_rows(drawing, grid, names)
    elif result.links["condition"].nunique() > 1:
        entries += [condition_entry(drawing, *own) for own in zip(conditions, names, strict=True)]
    if len(conditions) <= MAX_BANDS:
        entries.append(interval_entry(drawing, result.settings.confidence))
    cut = (None, f"the clearest {len(pairs)} of {count} pairs")
    drawing.legend(entries + [cut] * (len(pairs) < count))
