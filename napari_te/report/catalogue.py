"""Every plot of an analysis. One that is listed here appears in the dock and in the report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import pandas as pd

from napari_te.entropy.scatter import cells_behind
from napari_te.model.measurements import Calibration
from napari_te.model.result import Result
from napari_te.model.traces import Traces
from napari_te.plots.comparison import draw_comparison
from napari_te.plots.correlogram import MAX_PAIRS, draw_correlograms
from napari_te.plots.diagnostics import draw_calibrations, draw_scatter
from napari_te.plots.drawing import Draw
from napari_te.plots.entropy import (
    MAX_PANELS,
    clearest_lags,
    draw_entropy,
    draw_lag_grid,
    draw_timeline,
)
from napari_te.plots.traces import MAX_REPORTERS, draw_traces
from napari_te.report.verdicts import LEGEND


@dataclass(frozen=True)
class Subject:
    """What there is to plot, and what the reader has chosen."""

    traces: Traces | None = None
    result: Result | None = None
    calibrations: tuple[Calibration, ...] = ()
    ticked: Callable[..., pd.DataFrame] | None = None
    """The result's rows that are chosen by any of "direction", "condition" and "lags"."""
    paper_marks: bool = False
    point: int | None = None
    """The row of the result that was clicked."""


@dataclass(frozen=True)
class Figure:
    """How a plot appears in the report."""

    file: str
    caption: str
    size: tuple[float, float]
    """In inches."""


@dataclass(frozen=True)
class Plot:
    """One entry of the dock's lists."""

    title: str
    about: Literal["cells", "result"]
    draw: Callable[[Subject], Draw | str]
    """What draws it, or a sentence on why there is nothing to draw."""
    figure: Callable[[Any], Figure | None] = lambda subject: None
    """Asked only if there is something to draw. None leaves it out of the report."""


def _traces(style: Any, subject: Subject) -> Draw | str:
    if subject.traces is None:
        return "The traces appear here."
    chosen = subject.ticked("condition") if subject.result and subject.ticked else None
    conditions = () if chosen is None else list(chosen["condition"].unique())
    return partial(draw_traces, traces=subject.traces, style=style, conditions=conditions)


def _scatter(subject: Subject) -> Draw | str:
    if subject.traces is None or subject.result is None or subject.point is None:
        return "Click a point of the transfer entropy to see the cells behind it."
    return partial(
        draw_scatter, scatter=cells_behind(subject.traces, subject.result, subject.point)
    )


def _calibrations(subject: Subject) -> Draw | str:
    if not subject.calibrations:
        return "Give a reporter control movies to fit its bleed-through."
    return partial(draw_calibrations, fits=subject.calibrations)


def _of_result(
    draw: Callable[..., None],
    *,
    all_lags: bool = False,
    marks: bool = True,
    unticked: Callable[[Result], pd.DataFrame | None] = lambda result: None,
) -> Callable[[Subject], Draw | str]:
    """`unticked` gives the rows to show where nobody chooses."""

    def plot(subject: Subject) -> Draw | str:
        if subject.result is None:
            return "Transfer entropy appears here after the screen."
        parts = ("direction", "condition", *(() if all_lags else ("lags",)))
        rows = subject.ticked(*parts) if subject.ticked else unticked(subject.result)
        if rows is not None and not len(rows):
            return "Tick something under Show."
        options = {"paper_marks": subject.paper_marks} if marks else {}
        return partial(draw, result=subject.result, rows=rows, **options)

    return plot


def _first_two_conditions(result: Result) -> pd.DataFrame:
    return result.table[result.table["condition"].isin(result.table["condition"].unique()[:2])]


def _entropy_figure(subject: Any) -> Figure:
    conditions = subject.result.table["condition"].nunique()
    more = f" The first {MAX_PANELS} conditions are shown." * (conditions > MAX_PANELS)
    size = (9, 1.6 + 2 * min(conditions, MAX_PANELS))
    return Figure("te", f"Transfer entropy over time. {LEGEND}{more}", size)


def _timeline_figure(subject: Any) -> Figure | None:
    lanes = len(subject.result.table[["condition", "source", "target"]].drop_duplicates())
    size = (9, min(1.4 + 0.3 * lanes, 40))
    return Figure("timeline", "Who drives whom, at any lag.", size) if lanes > 2 else None


def _lags_figure(subject: Any) -> Figure | None:
    several = clearest_lags(subject.result) is not None
    return Figure("lags", "Each pair of (source, target) lags.", (11, 7)) if several else None


def _correlogram_figure(subject: Any) -> Figure | None:
    if (table := subject.result.correlograms) is None:
        return None
    pairs = min(len(table[["source", "target"]].drop_duplicates()), MAX_PAIRS)
    caption = (
        "The correlation across cells at each lag. A shared signal makes a symmetric peak; a link"
        " raises or lowers the side of its source."
    )
    return Figure("correlogram", caption, (9, 1 + 2.2 * pairs))


def _comparison_figure(subject: Any) -> Figure | None:
    caption = (
        "Each condition above, and the differences below. Diamonds mark the times that differ."
    )
    return None if subject.result.comparison is None else Figure("comparison", caption, (10, 5))


def _traces_figure(subject: Any) -> Figure | None:
    size = (9, 1.7 + 1.4 * min(len(subject.traces.reporters), MAX_REPORTERS))
    caption = "The median of the kept cells, and their quartiles."
    return Figure("traces", caption, size) if subject.traces.is_kept.any() else None


def _calibration_figure(subject: Any) -> Figure:
    size = (9, 3.5 * -(-len(subject.calibrations) // 4))
    return Figure("calibration", "Bleed-through in the control cells.", size)


SCATTER = Plot("Cells behind a point", "cells", _scatter)
TRACES = (
    Plot("Single cells", "cells", partial(_traces, "cells")),
    Plot("Median and band", "cells", partial(_traces, "band"), _traces_figure),
    Plot("Heat map", "cells", partial(_traces, "heat map")),
)
PLOTS = (
    Plot("Transfer entropy", "result", _of_result(partial(draw_entropy, overlay=True))),
    Plot("By condition", "result", _of_result(draw_entropy), _entropy_figure),
    Plot("Who drives whom", "result", _of_result(draw_timeline, all_lags=True), _timeline_figure),
    Plot(
        "Lag grid",
        "result",
        _of_result(draw_lag_grid, all_lags=True, unticked=_first_two_conditions),
        _lags_figure,
    ),
    Plot(
        "Correlogram",
        "result",
        _of_result(draw_correlograms, all_lags=True, marks=False),
        _correlogram_figure,
    ),
    Plot(
        "Compare conditions", "result", _of_result(draw_comparison, marks=False), _comparison_figure
    ),
    *TRACES,
    SCATTER,
    Plot("Bleed-through fit", "cells", _calibrations, _calibration_figure),
)
"""In the order of the report, and of the dock's lists."""
