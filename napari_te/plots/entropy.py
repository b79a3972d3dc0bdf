"""Transfer entropy over time: overlaid, as the paper's grid of lags, and as a timeline."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.result import LINK, Result
from napari_te.plots.drawing import Drawing, literal, short

COURSE = ["condition", *LINK]
MAX_PANELS = 12
MAX_BANDS = 4
MARKERS = {1: "^", -1: "v", 0: "o"}
LINE_STYLES = ("-", "--", "-.")


def clearest_lags(result: Result) -> tuple[int, int] | None:
    """Of several screened lag pairs, the one with most calls; None if each direction has one."""
    table = result.table
    if (
        table.groupby(["source", "target"])[["source_lag", "target_lag"]].nunique().max(axis=None)
        == 1
    ):
        return None
    calls = (
        table.groupby(["source_lag", "target_lag"])[["directed", "significant"]].sum().sum(axis=1)
    )
    return calls.idxmax()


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
    """TE with its interval as a band, the threshold dotted, and the calls marked.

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
    for axes, (_, own) in zip(grid[:, 0], panels, strict=True):
        _draw_courses(drawing, axes, own, series, paper_marks)
    drawing.legend(
        _series_legend(drawing, series, result) + _marks_legend(drawing, rows, result, paper_marks)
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
    for (j, i), axes in np.ndenumerate(grid):
        own = rows[(rows["source_lag"] == across[i]) & (rows["target_lag"] == down[j])]
        _draw_courses(drawing, axes, own, series, paper_marks)
    drawing.legend(
        _series_legend(drawing, series, result) + _marks_legend(drawing, rows, result, paper_marks)
    )


def draw_timeline(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """Who drives whom, and when: a lane for each condition and direction, over all its lags."""
    rows = result.table if rows is None else rows
    grid = drawing.panels()
    axes = grid[0, 0]
    factor = _time(drawing, grid, result)
    lanes = _series(rows, ["condition", "source", "target"])
    directions = _series(rows, ["source", "target"])
    for lane, (key, own) in enumerate(rows.groupby(list(lanes.columns), sort=False)):
        # At each time the lags with the strongest verdict speak.
        best = (
            own.sort_values(["directed", "significant", "paper_rule"], kind="stable")
            .groupby("time")
            .tail(1)
        )
        colour = drawing.theme.colour(
            _position(directions, dict(zip(lanes.columns, key, strict=True)))
        )
        x, y = best["time"].to_numpy() * factor, np.full(len(best), lane)
        known = best["te"].notna().to_numpy()
        axes.plot(x[known], y[known], ".", ms=2, color=drawing.theme.text, alpha=0.4)
        _mark(drawing, axes, best, x, y, colour, paper_marks)
        drawing.targets.append(
            (axes, "row", np.stack([x, y], axis=1)[known], best.index.to_numpy()[known])
        )
    axes.set_yticks(
        range(len(lanes)), [literal(_name(lane, lanes, result)) for _, lane in lanes.iterrows()]
    )
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    drawing.legend(_marks_legend(drawing, rows, result, paper_marks, curves=False))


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
    drawing: Drawing, axes: Axes, rows: pd.DataFrame, series: pd.DataFrame, paper_marks: bool
) -> None:
    courses = rows.groupby(COURSE, sort=False)
    for _, course in courses:
        line = _line(drawing, _position(series, course.iloc[0]))
        x, te = course["time"].to_numpy() * drawing.time_factor, course["te"].to_numpy()
        alpha = 0.18 if len(courses) <= MAX_BANDS else 0.07
        axes.fill_between(
            x,
            course["ci_low"].to_numpy(),
            course["ci_high"].to_numpy(),
            color=line["color"],
            alpha=alpha,
            lw=0,
        )
        # Where few cells are left the threshold soars; only its usual height may set the scale.
        axes.add_artist(
            Line2D(x, course["threshold"].to_numpy(), ls=":", color=line["color"], lw=1)
        )
        axes.update_datalim([(x[0], course["threshold"].median())])
        axes.plot(x, te, marker=".", ms=2.5, **line)
        _mark(drawing, axes, course, x, te, line["color"], paper_marks)
        known = np.isfinite(te)
        drawing.targets.append(
            (axes, "row", np.stack([x, te], axis=1)[known], course.index.to_numpy()[known])
        )


def _mark(
    drawing: Drawing,
    axes: Axes,
    rows: pd.DataFrame,
    x: np.ndarray,
    y: np.ndarray,
    colour: str,
    paper_marks: bool,
) -> None:
    directed, significant, signs = (
        rows[name].to_numpy() for name in ("directed", "significant", "sign")
    )
    size = 0.6 if drawing.figure.get_figwidth() / len(drawing.figure.axes) < 1 else 1
    for sign, marker in MARKERS.items():
        if (own := directed & (signs == sign)).any():
            axes.plot(
                x[own],
                y[own],
                marker,
                ms=8 * size,
                color=colour,
                mec=drawing.theme.background,
                mew=0.6,
                zorder=4,
            )
        if (own := significant & ~directed & (signs == sign)).any():
            axes.plot(
                x[own],
                y[own],
                marker,
                ms=6 * size,
                mfc=drawing.theme.background,
                mec=colour,
                alpha=0.75,
                zorder=3,
            )
    if paper_marks and (own := rows["paper_rule"].to_numpy()).any():
        axes.plot(
            x[own], y[own], "o", ms=13 * size, mfc="none", mec=drawing.theme.text, mew=0.9, zorder=5
        )


def _series_legend(drawing: Drawing, series: pd.DataFrame, result: Result) -> list[tuple[Any, str]]:
    shared = []
    lags = series.filter(like="_lag").drop_duplicates()
    if lags.shape == (1, 2):  # said once, not for every line
        shared = [(Line2D([], [], ls=""), "lags ({}, {})".format(*lags.iloc[0]))]
        series = series.drop(columns=lags.columns)
    lines = [Line2D([], [], **_line(drawing, at)) for at in range(len(series))]
    names = [_name(row, series, result) for _, row in series.iterrows()]
    return [*zip(lines, names, strict=True), *shared]


def _marks_legend(
    drawing: Drawing, rows: pd.DataFrame, result: Result, paper_marks: bool, curves: bool = True
) -> list[tuple[Any, str]]:
    text = drawing.theme.text

    def marker(shape: str, **style: Any) -> Line2D:
        return Line2D([], [], ls="", marker=shape, color=text, **style)

    entries: Sequence[tuple[bool, Any, str]] = [
        (True, marker("^"), "directed, activating"),
        ((rows["directed"] & (rows["sign"] < 0)).any(), marker("v"), "directed, inhibiting"),
        (True, marker("^", mfc="none", alpha=0.75), "significant only"),
        (
            (rows["significant"] & ~rows["directed"] & (rows["sign"] < 0)).any(),
            marker("v", mfc="none", alpha=0.75),
            "significant only, inhibiting",
        ),
        (paper_marks, marker("o", mfc="none", ms=10), "paper's rule"),
        (
            curves,
            Patch(color=text, alpha=0.18, lw=0),
            f"{100 * result.settings.confidence:g}% interval",
        ),
        (curves, Line2D([], [], ls=":", color=text), "paper's threshold"),
        (result.stimulus_time is not None, Line2D([], [], ls="--", lw=0.8, color=text), "stimulus"),
    ]
    return [(handle, label) for shown, handle, label in entries if shown]
