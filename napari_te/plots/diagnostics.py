"""Plots that help to check a result or to plan the next one."""

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D

from napari_te.model.measurements import Calibration
from napari_te.model.result import LagScan, Plan, Scatter
from napari_te.plots.drawing import Drawing, short


def draw_scatter(drawing: Drawing, scatter: Scatter) -> None:
    """The cells behind one estimate: the transfer entropy grows with the trend in this cloud."""
    drawing.figure.set_layout_engine(None)  # it must answer a click at once
    width, height = drawing.figure.get_size_inches()
    margins = {
        "left": 0.75 / width,
        "bottom": 0.5 / height,
        "right": 1 - 0.15 / width,
        "top": 1 - 0.3 / height,
    }
    axes = drawing.panels(gridspec_kw=margins)[0, 0]
    x, y = scatter.points.T
    axes.plot(x, y, "o", ms=3.5, mew=0, alpha=0.6, color=drawing.theme.colour(0))
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, ends * (x @ y) / (x @ x), color=drawing.theme.colour(1))
    axes.locator_params(nbins=5)
    earlier = f"{scatter.lag} frame{'s' * (scatter.lag > 1)} earlier"
    drawing.label(
        axes,
        f"{short(scatter.source)} {earlier}, beyond what was known",
        f"Surprise in {short(scatter.target)}",
        scatter.title,
    )
    drawing.targets.append((axes, "cell", scatter.points, scatter.cells))


def draw_lag_scan(drawing: Drawing, scan: LagScan) -> None:
    """Mean transfer entropy against the source lag, with the point of saturation."""
    axes = drawing.panels()[0, 0]
    entries = []
    several = scan.table["condition"].nunique() > 1
    for at, ((condition, source, target), own) in enumerate(
        scan.table.groupby(["condition", "source", "target"], sort=False)
    ):
        (line,) = axes.plot(own["source_lag"], own["te"], ".-", color=drawing.theme.colour(at))
        axes.plot(
            *own.loc[own["saturated"], ["source_lag", "te"]].to_numpy().T,
            "o",
            ms=11,
            mfc="none",
            color=drawing.theme.colour(at),
        )
        entries.append(
            (line, f"{short(source)} → {short(target)}" + f", {short(condition)}" * several)
        )
    axes.set_xticks(scan.table["source_lag"].unique())
    drawing.label(axes, "Source lag (frames)", f"TE in the clearest period ({scan.unit})")
    drawing.legend(
        [
            *entries,
            (
                Line2D([], [], ls="", marker="o", ms=9, mfc="none", color=drawing.theme.text),
                "saturates",
            ),
        ]
    )


def draw_power(drawing: Drawing, plan: Plan) -> None:
    """The chance of a call against the number of cells."""
    axes = drawing.panels()[0, 0]
    entries = []
    for at, (verdict, cells) in enumerate(
        {"significant": plan.cells, "directed": plan.cells_directed}.items()
    ):
        if cells is not None:
            (line,) = axes.plot(
                plan.curve["cells"],
                100 * plan.curve[verdict],
                ("-", "--")[at],
                color=drawing.theme.colour(at),
            )
            axes.plot(cells, 100 * plan.power, "o", color=drawing.theme.colour(at))
            entries.append((line, f"{verdict}: {cells:,} cells"))
    axes.axhline(100 * plan.power, color=drawing.theme.text, lw=0.8, ls=":")
    axes.set(xlim=(0, plan.curve["cells"].max()), ylim=(0, 102))
    drawing.label(axes, "Cells in each condition", "Chance of a call (%)")
    drawing.legend(entries)


def draw_calibrations(drawing: Drawing, fits: Sequence[Calibration]) -> None:
    """Each control cell's mean in the two channels, and the fitted line through 0."""
    columns = min(len(fits), 4)
    grid = drawing.panels(-(-len(fits) // columns), columns)
    for axes, fit in zip(grid.flat, fits, strict=False):
        axes.plot(
            fit.own[fit.used],
            fit.other[fit.used],
            "o",
            ms=4,
            mew=0,
            alpha=0.7,
            color=drawing.theme.colour(0),
        )
        axes.plot(fit.own[~fit.used], fit.other[~fit.used], "x", ms=5, color=drawing.theme.text)
        axes.plot([0, fit.own.max()], [0, fit.slope * fit.own.max()], color=drawing.theme.colour(1))
        outliers = f", × {(~fit.used).sum()} left out" * (not fit.used.all())
        title = f"{short(fit.name)} = {fit.slope:.3f} ({fit.used.sum()} cells{outliers})"
        drawing.label(
            axes, f"Channel {short(fit.own_channel)}", f"Channel {short(fit.other_channel)}", title
        )
    for axes in grid.ravel()[len(fits) :]:
        axes.set_visible(False)
