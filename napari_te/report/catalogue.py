"""Every plot of an analysis. One that is listed here appears in the dock, and may in the report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from napari_te.entropy.scatter import cells_behind
from napari_te.plots.comparison import draw_comparison
from napari_te.plots.correlogram import MAX_PAIRS, draw_correlograms
from napari_te.plots.courses import usual_lags
from napari_te.plots.crowding import MAX_BANDS, MAX_LINES
from napari_te.plots.diagnostics import draw_calibrations, draw_scatter
from napari_te.plots.drawing import Draw, Drawing
from napari_te.plots.entropy import draw_by_condition, draw_entropy, draw_lag_grid, draw_timeline
from napari_te.plots.heat_maps import draw_heat_map
from napari_te.plots.link import draw_link
from napari_te.plots.traces import draw_clusters, draw_groups, draw_traces
from napari_te.report import overview
from napari_te.report.overview import ROW_HEIGHT, WIDTH
from napari_te.report.subject import Subject

NOTHING_TICKED = "Tick something under Show."
CELLS_FOR_CLUSTERS = 20
"""The shapes of fewer cells are not worth a figure in the report."""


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
    about: Literal["cells", "result", "both"]
    """The dock's left list, its right one, or neither."""
    draw: Callable[[Subject], Draw | str]
    """What draws it, or a sentence on why there is nothing to draw."""
    figure: Callable[[Any], Figure | None] = lambda subject: None
    """Asked only if there is something to draw. None leaves it out of the report."""
    applies: Callable[[Any], object] = lambda analysis: True
    """Whether the dock lists it for an analysis that has traces."""


def _of_cells(make: Callable[[Any], Draw]) -> Callable[[Subject], Draw | str]:
    def plot(subject: Subject) -> Draw | str:
        if subject.traces is None:
            return "The traces appear here."
        if not subject.traces.is_kept.any():
            return "No cell is kept, so there are no traces to draw. See the exclusions."
        return NOTHING_TICKED if subject.conditions == [] else make(subject)

    return plot


def _of_result(
    draw: Callable[..., None], *, all_lags: bool = False, marks: bool = True
) -> Callable[[Subject], Draw | str]:
    def plot(subject: Subject) -> Draw | str:
        if subject.result is None:
            return "Transfer entropy appears here once the links are found."
        parts = ("direction", "condition", *(() if all_lags else ("lags",)))
        rows = subject.ticked(*parts) if subject.ticked else None
        if rows is not None and not len(rows):
            return NOTHING_TICKED
        options = {"paper_marks": subject.paper_marks} if marks else {}
        return partial(draw, result=subject.result, rows=rows, **options)

    return plot


def _heat_map(subject: Any) -> Draw:
    return partial(
        draw_heat_map, shown=subject.shown, by=subject.analysis.cells.get(subject.sort_by)
    )


def _split(draw: Callable[..., None]) -> Callable[[Subject], Draw | str]:
    return _of_cells(lambda own: partial(draw, shown=own.shown, cells=own.analysis.cells))


def _scatter(subject: Subject) -> Draw | str:
    traces, result, point = subject.traces, subject.result, subject.point
    if traces is None or result is None or point is None:
        return "Click a point of the transfer entropy to see the cells behind it."

    def draw(drawing: Drawing) -> None:
        condition = result.table["condition"].iloc[point]
        draw_scatter(drawing, cells_behind(traces, result, point), condition)

    return draw


def _link(subject: Subject) -> Draw | str:
    if subject.traces is None or subject.result is None or subject.link is None:
        return "Click a link in the table under Results."
    chosen: Any = {"position": subject.link, "paper_marks": subject.paper_marks}
    return partial(draw_link, traces=subject.traces, result=subject.result, **chosen)


def _calibrations(subject: Subject) -> Draw | str:
    if subject.analysis is None or not subject.analysis.calibrations:
        return "Give a reporter control movies to fit its bleed-through."
    return partial(draw_calibrations, fits=subject.analysis.calibrations)


def _overview_figure(subject: Subject) -> Figure:
    return Figure("overview", *overview.describe_overview(subject))


def _lags_figure(subject: Any) -> Figure | None:
    caption = "Transfer entropy at each pair of lags, drawn as in the first figure."
    return Figure("lags", caption, (WIDTH, 5)) if usual_lags(subject.result) else None


def _correlogram_figure(subject: Any) -> Figure | None:
    if (table := subject.result.correlograms) is None:
        return None
    pairs = min(len(table[["source", "target"]].drop_duplicates()), MAX_PAIRS)
    conditions = table["condition"].nunique()
    height = 0.8 + min(ROW_HEIGHT * conditions, 6) if conditions > MAX_LINES else 2
    caption = (
        "The correlation across cells at each delay. A shared signal makes a symmetric peak; a link"
        " raises or lowers the side of its source, and stays when the responses are removed."
    )
    return Figure("correlogram", caption, (WIDTH, 0.5 + height * pairs))


def _comparison_figure(subject: Any) -> Figure | None:
    if subject.result.comparison is None:
        return None
    conditions = subject.result.links["condition"].nunique()
    caption = "The differences in transfer entropy. Bars mark the periods that differ."
    height = 1.3 + min(max(ROW_HEIGHT * conditions, 1.5), 8) if conditions > MAX_BANDS else 3.8
    return Figure("comparison", caption, (WIDTH, height))


def _features_figure(subject: Any) -> Figure | None:
    conditions = len(subject.shown.groups)
    if subject.result is None or conditions < 2:
        return None  # without a result they are in the overview
    caption = "Each cell's features by condition. Tests compare the replicates, never the cells."
    size = WIDTH, overview.features_height(subject.analysis, conditions)
    return Figure("features", caption, size)


def _clusters_figure(subject: Any) -> Figure | None:
    if subject.traces.is_kept.sum() < CELLS_FOR_CLUSTERS or not _has_clusters(subject.analysis):
        return None
    caption = (
        "The cells sorted by the shape of their response, for each reporter on its own. Any cells"
        " can be sorted so: it does not show that there are distinct kinds."
    )
    return Figure("clusters", caption, (WIDTH, 0.7 + 1.5 * len(subject.shown.reporters)))


def _calibration_figure(subject: Any) -> Figure:
    size = (WIDTH, 2.8 * -(-len(subject.analysis.calibrations) // 4))
    return Figure("calibration", "Bleed-through in the control cells.", size)


def _has_clusters(analysis: Any) -> bool:
    return any(
        analysis.cells[f"{name}_cluster"].nunique() > 1 for name in analysis.traces.reporters
    )


def _has_pairs(analysis: Any) -> bool:
    return len(analysis.traces.reporters) > 1


def _has_lags(analysis: Any) -> bool:
    return analysis.result is not None and usual_lags(analysis.result) is not None


def _has_conditions(analysis: Any) -> bool:
    return _has_pairs(analysis) and len(analysis.traces.conditions) > 1


OVERVIEW = Plot(
    "Overview",
    "both",
    _of_cells(lambda own: partial(overview.draw_overview, subject=own)),
    _overview_figure,
)
HEAT_MAP = Plot("Heat map", "cells", _of_cells(_heat_map))
TRACES = (
    Plot(
        "Single cells",
        "cells",
        _of_cells(lambda own: partial(draw_traces, shown=own.shown, single_cells=True)),
    ),
    Plot("Median and band", "cells", _of_cells(lambda own: partial(draw_traces, shown=own.shown))),
    HEAT_MAP,
    Plot("By shape of response", "cells", _split(draw_clusters), _clusters_figure, _has_clusters),
    Plot("By group", "cells", _split(draw_groups), applies=lambda own: own.cells["group"].any()),
)
SCATTER = Plot("Cells behind a point", "cells", _scatter, applies=_has_pairs)
LINK = Plot("One link close up", "result", _link, applies=_has_pairs)
PLOTS = (
    OVERVIEW,
    Plot("Transfer entropy", "result", _of_result(draw_entropy), applies=_has_pairs),
    Plot("By condition", "result", _of_result(draw_by_condition), applies=_has_pairs),
    Plot(
        "Who drives whom",
        "result",
        _of_result(draw_timeline, all_lags=True, marks=False),
        applies=_has_pairs,
    ),
    LINK,
    Plot("Lag grid", "result", _of_result(draw_lag_grid, all_lags=True), _lags_figure, _has_lags),
    Plot(
        "Correlogram",
        "result",
        _of_result(draw_correlograms, all_lags=True, marks=False),
        _correlogram_figure,
        _has_pairs,
    ),
    Plot(
        "Compare conditions",
        "result",
        _of_result(draw_comparison, marks=False),
        _comparison_figure,
        _has_conditions,
    ),
    Plot(
        "Features of the responses",
        "result",
        _of_cells(lambda own: overview.features_plot(own.analysis, own.conditions)),
        _features_figure,
    ),
    *TRACES,
    SCATTER,
    Plot(
        "Bleed-through fit",
        "cells",
        _calibrations,
        _calibration_figure,
        lambda own: own.calibrations,
    ),
)
"""In the order of the report, and of the dock's lists."""
