"""Plots that help to check a result or to plan the next one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from napari_te.model.measurements import Calibration
from napari_te.model.result import LagScan, Plan, Scatter
from napari_te.model.rungs import WORDS
from napari_te.plots.courses import direction_name
from napari_te.plots.crowding import condition_entry, panels_for
from napari_te.plots.drawing import Drawing, short
from napari_te.plots.entropy import MAX_DIRECTIONS


def draw_scatter(drawing: Drawing, scatter: Scatter, condition: str) -> None:
    """The cells behind one estimate: the transfer entropy grows with the trend in this cloud."""
    axes = drawing.panels()[0, 0]
    plot_scatter(drawing, axes, scatter, drawing.theme.condition(condition), scatter.title)
    names = [f"{scatter.source} earlier, unexplained", f"{scatter.target}, unexplained"]
    drawing.record(lambda: pd.DataFrame(scatter.points, columns=names))


def plot_scatter(drawing: Drawing, axes: Axes, scatter: Scatter, colour: str, title: str) -> None:
    """Both axes show what the target's own past does not explain."""
    x, y = scatter.points.T
    axes.plot(x, y, "o", ms=3, mew=0, alpha=0.6, color=colour)
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, ends * (x @ y) / (x @ x or 1), color=drawing.theme.text, lw=1.2)
    earlier = f"{scatter.lag} frame{'s' * (scatter.lag > 1)} earlier"
    source, target = short(scatter.source), short(scatter.target)
    drawing.label(axes, f"Surprise in {source}\n{earlier}", f"Surprise in {target}", title)
    drawing.targets.append((axes, "cell", scatter.points, scatter.cells))


def draw_lag_scan(drawing: Drawing, scan: LagScan) -> None:
    """Mean transfer entropy against the source lag, with the point of saturation."""
    directions = list(scan.table.groupby(["source", "target"], sort=False))[:MAX_DIRECTIONS]
    grid = panels_for(drawing, len(directions), rows_each=12, sharex=True, sharey=True)
    ring: dict[str, Any] = {"ls": "", "marker": "o", "ms": 9, "mfc": "none"}
    for at, (axes, (direction, rows)) in enumerate(zip(grid.flat, directions, strict=False)):
        for condition, own in rows.groupby("condition", sort=False):
            colour, saturated = drawing.theme.condition(condition), own[own["saturated"]]
            axes.plot(own["source_lag"], own["te"], ".-", color=colour)
            axes.plot(saturated["source_lag"], saturated["te"], color=colour, **ring)
        axes.locator_params(axis="x", integer=True)
        y = f"TE in the clearest period ({scan.unit})" * (at % grid.shape[1] == 0)
        drawing.label(axes, "Frames looked back", y, direction_name(*direction))
    conditions = scan.table["condition"].unique()
    named = [condition_entry(drawing, own, short(own)) for own in conditions if len(conditions) > 1]
    drawing.legend([*named, (Line2D([], [], color=drawing.theme.text, **ring), "stops growing")])
    drawing.record(scan.table.copy)


def draw_power(drawing: Drawing, plan: Plan) -> None:
    """The chance of a call against the number of cells."""
    axes = drawing.panels()[0, 0]
    entries = []
    for verdict, cells, dashes in (
        ("significant", plan.cells, "-"),
        ("directed", plan.cells_directed, "--"),
    ):
        if cells is not None:
            curve = plan.curve["cells"], 100 * plan.curve[verdict]
            (line,) = axes.plot(*curve, dashes, color=drawing.theme.text)
            axes.plot(cells, 100 * plan.power, "o", color=drawing.theme.text)
            entries.append((line, f"{WORDS[verdict]}: {cells:,} cells"))
    axes.axhline(100 * plan.power, color=drawing.theme.text, lw=0.8, ls=":")
    axes.set(xlim=(0, plan.curve["cells"].max()), ylim=(0, 102))
    drawing.label(axes, "Cells in each condition", "Chance of a call (%)")
    drawing.legend(entries)
    drawing.record(plan.curve.copy)


def draw_calibrations(drawing: Drawing, fits: Sequence[Calibration]) -> None:
    """Each control cell's mean in the two channels, and the fitted line through 0."""
    columns = min(len(fits), 4)
    grid = drawing.panels(-(-len(fits) // columns), columns)
    for axes, fit in zip(grid.flat, fits, strict=False):
        used = fit.own[fit.used], fit.other[fit.used]
        axes.plot(*used, "o", ms=4, mew=0, alpha=0.7, color=drawing.theme.muted)
        axes.plot(fit.own[~fit.used], fit.other[~fit.used], "x", ms=5, color=drawing.theme.text)
        axes.plot([0, fit.own.max()], [0, fit.slope * fit.own.max()], color=drawing.theme.text)
        outliers = f", × {(~fit.used).sum()} left out" * (not fit.used.all())
        title = f"{short(fit.name)} = {fit.slope:.3f} ({fit.used.sum()} cells{outliers})"
        drawing.label(
            axes, f"Channel {short(fit.own_channel)}", f"Channel {short(fit.other_channel)}", title
        )
    for axes in grid.ravel()[len(fits) :]:
        axes.set_visible(False)
    columns_of = ({"fit": f.name, "x": f.own, "y": f.other, "used": f.used} for f in fits)
    tables = [pd.DataFrame(own) for own in columns_of]
    drawing.record(lambda: pd.concat(tables))
