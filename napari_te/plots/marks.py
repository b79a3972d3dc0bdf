"""How the rungs of the ladder look: marks on single frames, and bars over periods."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.transforms import Transform

from napari_te.model.result import Result
from napari_te.model.timegrid import usual_interval
from napari_te.plots.drawing import Drawing

RUNGS = ["directed", "precedes", "significant"]
WORDS = {"directed": "drives", "precedes": "precedes", "significant": "predicts"}
FILLS = {"directed": 1.0, "precedes": 0.4, "significant": 0.0}
MARKERS = {1: "^", -1: "v", 0: "o"}


def lane_height(n_lanes: int) -> float:
    """The share of a panel that each lane of bars takes; together, less than half of it."""
    return min(0.055, 0.45 / max(n_lanes, 1))


def mark_rows(
    drawing: Drawing,
    axes: Axes,
    rows: pd.DataFrame,
    x: np.ndarray,
    y: np.ndarray,
    colour: str,
    paper_marks: bool,
    ours: bool = True,
) -> None:
    """A triangle on each call, filled by its rung; a circle where the paper's rule accepts."""
    size = 0.6 if drawing.figure.get_figwidth() / len(drawing.figure.axes) < 1 else 1
    left, signs = np.full(len(rows), ours), rows["sign"].to_numpy()
    for rung in RUNGS:
        for sign, marker in MARKERS.items():
            if (own := left & rows[rung].to_numpy() & (signs == sign)).any():
                style: dict[str, Any] = {
                    "mfc": _fill(drawing, colour, rung),
                    "mec": colour,
                    "mew": 0.9,
                }
                axes.plot(x[own], y[own], marker, ms=7 * size, zorder=4, **style)
        left &= ~rows[rung].to_numpy()
    if paper_marks and (own := rows["paper_rule"].to_numpy()).any():
        style = {"mfc": "none", "mec": drawing.theme.text, "mew": 0.9}
        axes.plot(x[own], y[own], "o", ms=13 * size, zorder=5, **style)


def draw_periods(
    drawing: Drawing,
    axes: Axes,
    result: Result,
    direction: tuple,
    lane: tuple[float, float],
    colour: str,
    transform: Transform,
) -> bool:
    """Bars, with their sign, for one (condition, source, target). Returns whether there are any.

    `lane` is their bottom and height under `transform`.
    """
    links, shown = result.links, result.evidence["found"] & result.links["significant"]
    for name, value in zip(("condition", "source", "target"), direction, strict=True):
        shown &= links[name] == value
    if not shown.any():
        return False
    margin = usual_interval(np.unique(result.table["time"])) / 2
    for row in links[shown].itertuples():
        rung = next(name for name in RUNGS if getattr(row, name))
        left, right = np.array([row.start - margin, row.end + margin]) * drawing.time_factor
        style: dict[str, Any] = {
            "fc": _fill(drawing, colour, rung),
            "ec": colour,
            "lw": 0.9,
            "zorder": 3,
        }
        axes.add_artist(
            Rectangle((left, lane[0]), right - left, lane[1], transform=transform, **style)
        )
        ink = drawing.theme.background if rung == "directed" else colour
        point = [(left + right) / 2], [lane[0] + lane[1] / 2]
        style = {"marker": MARKERS[row.sign], "ms": 4, "color": ink, "zorder": 4}
        axes.add_artist(Line2D(*point, transform=transform, **style))
    return True


def marks_legend(
    drawing: Drawing, result: Result, paper_marks: bool, curves: bool = True
) -> list[tuple[Any, str]]:
    """The rungs, and whatever else the plot shows."""
    text = drawing.theme.text
    plain = curves and (paper_marks or result.longest_delay is None)

    def marker(shape: str, **style: Any) -> Line2D:
        return Line2D([], [], ls="", marker=shape, color=text, **style)

    signs = result.links["sign"][result.links["significant"]]
    interval = f"{100 * result.settings.confidence:g}% interval"
    entries: list[tuple[bool, Any, str]] = [
        *((True, Patch(fc=_fill(drawing, text, rung), ec=text), WORDS[rung]) for rung in RUNGS),
        ((signs > 0).any(), marker("^", mfc="none"), "positive"),
        ((signs < 0).any(), marker("v", mfc="none"), "negative"),
        (paper_marks, marker("o", mfc="none", ms=10), "paper's rule"),
        (plain, Patch(color=text, alpha=0.18, lw=0), interval),
        (curves, Line2D([], [], ls=":", color=text), "paper's threshold" if plain else "threshold"),
        (result.stimulus_time is not None, Line2D([], [], ls="--", lw=0.8, color=text), "stimulus"),
    ]
    return [(handle, label) for shown, handle, label in entries if shown]


def _fill(drawing: Drawing, colour: str, rung: str) -> tuple[float, ...]:
    share = FILLS[rung]
    return tuple(
        share * np.array(to_rgb(colour)) + (1 - share) * np.array(to_rgb(drawing.theme.background))
    )
