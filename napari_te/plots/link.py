"""One link close up: its time course, its correlogram and the cells behind it."""

import pandas as pd
from matplotlib.lines import Line2D

from napari_te.entropy.scatter import cells_behind
from napari_te.model.result import LANE, Result
from napari_te.model.timegrid import display_unit, with_unit
from napari_te.model.traces import Traces
from napari_te.plots.correlogram import correlograms_of, frame_correlogram, plot_correlogram
from napari_te.plots.courses import (
    LAGS,
    Courses,
    condition_name,
    default_rows,
    direction_name,
    entropy_label,
    rows_with,
    use_time,
    with_few_cells,
)
from napari_te.plots.diagnostics import plot_scatter
from napari_te.plots.drawing import Drawing


def clearest_frame(course: pd.DataFrame, link: pd.Series) -> int | None:
    """The row within a period that passes its threshold by most, or comes nearest to it."""
    inside = course[course["time"].between(link["start"], link["end"]) & ~with_few_cells(course)]
    ratios = (inside["te_adjusted"] / inside["threshold_adjusted"]).fillna(-1 + 0 * inside["te"])
    return int(ratios.idxmax()) if ratios.notna().any() else None


def draw_link(
    drawing: Drawing, traces: Traces, result: Result, position: int, *, paper_marks: bool = False
) -> None:
    """`position` is the link's row in `result.links`."""
    link = result.links.loc[position]
    rows = rows_with(default_rows(result), LANE, link[LANE])
    rows = rows_with(rows, LAGS, rows.iloc[0][LAGS])
    if drawing.size[0] > 1.8 * drawing.size[1]:
        over_time, by_delay, by_cell = drawing.parts(1, 3, width_ratios=[1.35, 1, 1])
    else:
        over_time, below = drawing.parts(2, 1)
        by_delay, by_cell = below.parts(1, 2)

    grid, title = over_time.panels(), direction_name(link["source"], link["target"])
    if result.links["condition"].nunique() > 1:
        title += f", {condition_name(link['condition'], result)}"
    over_time.label(grid[0, 0], y=entropy_label(result), title=title)
    use_time(over_time, grid, result)
    courses = Courses(over_time, result, rows, paper_marks, [])
    courses.draw(grid[0, 0], rows, only=[position])
    explained = ("threshold", "paper's rule", "times with few cells")
    over_time.legend([entry for entry in courses.entries() if entry[1] in explained])

    colour = drawing.theme.condition(link["condition"])
    if result.correlograms is not None:
        _draw_correlogram(by_delay, result, rows, link["source"], colour)
    if (frame := clearest_frame(rows, link)) is not None:
        scatter = cells_behind(traces, result, frame)
        factor, unit = display_unit(traces.times, traces.time_unit)
        time = f"{round(result.table.loc[frame, 'time'] * factor, 2):g}"
        when = with_unit(time, unit)
        plot_scatter(by_cell, by_cell.panels()[0, 0], scatter, colour, f"Cells at {when}")


def _draw_correlogram(
    drawing: Drawing, result: Result, rows: pd.DataFrame, source: str, colour: str
) -> None:
    """Both stages in one panel, with the source on the right."""
    (pair, own), axes = correlograms_of(result, rows)[0], drawing.panels()[0, 0]
    if pair[0] != source:
        pair, own = pair[::-1], own.assign(lag=-own["lag"])
    frame_correlogram(drawing, axes, pair, own["lag"].max(), y="Correlation")
    axes.axhline(0, color=drawing.theme.muted, lw=0.6)
    plot_correlogram(axes, own, "before", False, color=drawing.theme.muted)
    plot_correlogram(axes, own, "after", True, color=colour)
    drawing.legend(
        [
            (Line2D([], [], color=drawing.theme.muted), "as measured"),
            (Line2D([], [], color=colour), "responses removed"),
        ]
    )
