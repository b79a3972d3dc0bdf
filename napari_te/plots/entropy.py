"""Transfer entropy over time: overlaid, as the paper's grid of lags, and as a timeline."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from napari_te.model.result import LINK, Result
from napari_te.plots.drawing import Drawing, literal, short
from napari_te.plots.marks import RUNGS, draw_periods, lane_height, mark_rows, marks_legend

COURSE = ["condition", *LINK]
MAX_PANELS = 12
MAX_BANDS = 4
LINE_STYLES = ("-", "--", "-.")


def clearest_lags(result: Result) -> tuple[int, int] | None:
    """Of several screened lag pairs, the one with most calls; None if each direction has one."""
    table = result.table
    if (
        table.groupby(["source", "target"])[["source_lag", "target_lag"]].nunique().max(axis=None)
        == 1
    ):
        return None
    return table.groupby(["source_lag", "target_lag"])[RUNGS].sum().sum(axis=1).idxmax()


def default_rows(result: Result) -> pd.DataFrame:
    """The rows that a plot shows unless others are chosen."""
    table, lags = result.table, clearest_lags(result)
    return (
        table
        if lags is None
        else table[(table["source_lag"] == lags[0]) & (table["target_lag"] == lags[1])]
    )


def draw_entropy(
    drawing: Drawing,
    result: Result,
    rows: pd.DataFrame | None = None,
    *,
    overlay: bool = False,
    paper_marks: bool = False,
) -> None:
    """The estimate that was tested and its threshold, with the calls and periods marked.

    `paper_marks` shows the paper's estimate, interval, threshold and rule in their place.
    Each condition has a panel, unless `overlay` puts them all in one.
    """
    rows = default_rows(result) if rows is None else rows
    panels = [("", rows)] if overlay else list(rows.groupby("condition", sort=False))[:MAX_PANELS]
    grid = drawing.panels(len(panels), sharex=True, sharey=True)
    series = _series(rows, COURSE if overlay else LINK)
    several = result.table["condition"].nunique() > 1
    for axes, (condition, _) in zip(grid[:, 0], panels, strict=True):
        title = condition_name(condition, result) if several else ""
        drawing.label(
            axes,
            y=(
                f"TE ({result.settings.unit})"
                if len(panels) > 1
                else f"Transfer entropy ({result.settings.unit})"
            ),
            title=title,
        )
    _time(drawing, grid, result)
    lanes = [
        _draw_courses(drawing, axes, result, own, series, paper_marks)
        for axes, (_, own) in zip(grid[:, 0], panels, strict=True)
    ]
    _set_scale(grid[0, 0], result, rows, paper_marks, max(lanes))
    drawing.legend(
        _series_legend(drawing, series, result) + marks_legend(drawing, result, paper_marks)
    )


def draw_lag_grid(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """A panel for each pair of lags: source lags across, target lags down."""
    rows = result.table if rows is None else rows
    across, down = (sorted(rows[name].unique())[:5] for name in ("source_lag", "target_lag"))
    grid = drawing.panels(len(down), len(across), sharex=True, sharey=True)
    series = _series(rows, ["condition", "source", "target"])
    for (j, i), axes in np.ndenumerate(grid):
        drawing.label(
            axes,
            y=f"TE ({result.settings.unit})" * (i == 0 and j == len(down) // 2),
            title=f"lags ({across[i]}, {down[j]})",
        )
    _time(drawing, grid, result)
    lanes = []
    for (j, i), axes in np.ndenumerate(grid):
        own = rows[(rows["source_lag"] == across[i]) & (rows["target_lag"] == down[j])]
        lanes.append(_draw_courses(drawing, axes, result, own, series, paper_marks))
    _set_scale(grid[0, 0], result, rows, paper_marks, max(lanes))
    drawing.legend(
        _series_legend(drawing, series, result) + marks_legend(drawing, result, paper_marks)
    )


def draw_timeline(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """Who leads whom, and when: a lane for each condition and direction, over all its lags."""
    rows = result.table if rows is None else rows
    grid = drawing.panels()
    axes = grid[0, 0]
    factor = _time(drawing, grid, result)
    lanes = _series(rows, ["condition", "source", "target"])
    directions = _series(rows, ["source", "target"])
    for lane, (key, own) in enumerate(rows.groupby(list(lanes.columns), sort=False)):
        # At each time the lags with the strongest verdict speak.
        best = own.sort_values(["paper_rule", *RUNGS], kind="stable").groupby("time").tail(1)
        colour = drawing.theme.colour(
            _position(directions, dict(zip(lanes.columns, key, strict=True)))
        )
        x, y = best["time"].to_numpy() * factor, np.full(len(best), lane)
        known = best["te"].notna().to_numpy()
        axes.plot(x[known], y[known], ".", ms=2, color=drawing.theme.text, alpha=0.4)
        draw_periods(drawing, axes, result, key, (lane - 0.3, 0.6), colour, axes.transData)
        mark_rows(drawing, axes, best, x, y, colour, paper_marks, ours=False)
        drawing.targets.append(
            (axes, "row", np.stack([x, y], axis=1)[known], best.index.to_numpy()[known])
        )
    axes.set_yticks(
        range(len(lanes)), [literal(_name(lane, lanes, result)) for _, lane in lanes.iterrows()]
    )
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    drawing.legend(marks_legend(drawing, result, paper_marks, curves=False))


def condition_name(condition: object, result: Result) -> str:
    """With a word on the negative control."""
    return short(condition) + " (control)" * (condition == result.settings.control)


def _time(drawing: Drawing, grid: np.ndarray, result: Result) -> float:
    return drawing.use_time(
        grid, result.table["time"].unique(), result.time_unit, result.stimulus_time
    )


def _series(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return rows[keys].drop_duplicates().reset_index(drop=True)


def _position(series: pd.DataFrame, row: Any) -> int:
    return int(
        np.all([series[name].to_numpy() == row[name] for name in series.columns], axis=0).argmax()
    )


def _name(row: pd.Series, series: pd.DataFrame, result: Result) -> str:
    name = f"{short(row['source'])} → {short(row['target'])}"
    if "condition" in series and result.table["condition"].nunique() > 1:
        name += f", {condition_name(row['condition'], result)}"
    return name + (
        f", lags ({row['source_lag']}, {row['target_lag']})" if "source_lag" in series else ""
    )


def _line(drawing: Drawing, index: int) -> dict[str, Any]:
    style = LINE_STYLES[index // len(drawing.theme.colours) % len(LINE_STYLES)]
    return {"color": drawing.theme.colour(index), "ls": style, "lw": 1.3}


def _draw_courses(
    drawing: Drawing,
    axes: Axes,
    result: Result,
    rows: pd.DataFrame,
    series: pd.DataFrame,
    paper_marks: bool,
) -> float:
    """Returns the share of the height that the periods take, above the curves."""
    courses, lanes = rows.groupby(COURSE, sort=False), set[tuple]()
    height = lane_height(len({key[:3] for key in courses.groups}))
    estimate, threshold = _drawn_columns(result, paper_marks)
    for key, course in courses:
        line = _line(drawing, _position(series, course.iloc[0]))
        x, te = course["time"].to_numpy() * drawing.time_factor, course[estimate].to_numpy()
        colour = line["color"]
        if estimate == "te":
            alpha = 0.18 if len(courses) <= MAX_BANDS else 0.07
            low, high = course["ci_low"].to_numpy(), course["ci_high"].to_numpy()
            axes.fill_between(x, low, high, color=colour, alpha=alpha, lw=0)
        faint = 1 if len(courses) <= MAX_BANDS else 0.25
        axes.plot(x, course[threshold].to_numpy(), ls=":", color=colour, lw=1, alpha=faint)
        axes.plot(x, te, marker=".", ms=2.5, **line)
        # Our verdicts are not about the paper's estimate, so they are not marked on it.
        ours = not paper_marks or result.longest_delay is None
        mark_rows(drawing, axes, course, x, te, colour, paper_marks, ours)
        if key[:3] not in lanes:
            lane = (1 - height * (len(lanes) + 0.9), 0.8 * height)
            if draw_periods(
                drawing, axes, result, key[:3], lane, colour, axes.get_xaxis_transform()
            ):
                lanes.add(key[:3])
        known = np.isfinite(te)
        drawing.targets.append(
            (axes, "row", np.stack([x, te], axis=1)[known], course.index.to_numpy()[known])
        )
    cover = Rectangle((0, 1), 1, -height * len(lanes), transform=axes.transAxes, lw=0, zorder=2.4)
    cover.set_facecolor(drawing.theme.background)  # curves that leave the scale pass behind it
    axes.add_artist(cover)
    return height * len(lanes)


def _drawn_columns(result: Result, paper_marks: bool) -> tuple[str, str]:
    """A result that was saved without periods has only the paper's columns."""
    if paper_marks or result.longest_delay is None:
        return "te", "threshold"
    return "te_adjusted", "threshold_adjusted"


def _set_scale(
    axes: Axes, result: Result, rows: pd.DataFrame, paper_marks: bool, lanes: float
) -> None:
    """Where few cells are left, estimates and thresholds soar; those must not set the scale."""
    estimate, threshold = _drawn_columns(result, paper_marks)
    usual = rows["n_cells"] >= rows["n_cells"][rows[estimate].notna()].median() / 2
    heights = rows["ci_high" if estimate == "te" else estimate][usual | rows["significant"]]
    top = np.fmax(heights.max(), 1.3 * rows[threshold].median())
    if 0 < top < np.inf:
        axes.set_ylim(-0.03 * top, 1.08 * top / (1 - lanes))


def _series_legend(drawing: Drawing, series: pd.DataFrame, result: Result) -> list[tuple[Any, str]]:
    shared = []
    lags = series.filter(like="_lag").drop_duplicates()
    if lags.shape == (1, 2):  # said once, not for every line
        shared = [(Line2D([], [], ls=""), "lags ({}, {})".format(*lags.iloc[0]))]
        series = series.drop(columns=lags.columns)
    lines = [Line2D([], [], **_line(drawing, at)) for at in range(len(series))]
    names = [_name(row, series, result) for _, row in series.iterrows()]
    return [*zip(lines, names, strict=True), *shared]
