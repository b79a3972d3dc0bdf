"""How the rungs of the ladder look: marks on single frames, and bars and shade over periods."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Transform

from napari_te.model.result import LANE, Result
from napari_te.model.rungs import RUNGS, WORDS
from napari_te.model.timegrid import usual_interval
from napari_te.plots.colours import legible_on
from napari_te.plots.drawing import Drawing, Entry, short

FILLS = {"directed": 1.0, "precedes": 0.4, "significant": 0.0}
SHADES = {"directed": 0.18, "precedes": 0.12, "significant": 0.06}
MARKERS = {1: "^", -1: "v", 0: "o"}
SIGNS = {1: " +", -1: " −", 0: ""}
MOST_OF_A_PANEL = 0.36
"""What the lanes of bars may take of its height."""


def keys_of(rows: pd.DataFrame, columns: Sequence[str]) -> list[tuple]:
    """Each row's values in these columns. On tables as small as ours pandas takes far longer."""
    return list(zip(*(rows[name].tolist() for name in columns), strict=True))


def found_periods(result: Result) -> pd.DataFrame:
    """The periods with a link, with their `rung`, and the `left` and `right` of their bars."""
    periods = result.periods
    periods = periods[periods["significant"]]
    margin = usual_interval(np.unique(result.table["time"])) / 2
    rungs = [RUNGS[reached.index(True)] for reached in keys_of(periods, RUNGS)]
    start, end = periods["start"].to_numpy(), periods["end"].to_numpy()
    return periods.assign(rung=rungs, left=start - margin, right=end + margin)


def periods_in(periods: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Those of the conditions and directions that some rows of a result have."""
    wanted = set(keys_of(rows, LANE))
    return periods.loc[[own in wanted for own in keys_of(periods, LANE)]]


def mark_frames(
    drawing: Drawing, axes: Axes, rows: pd.DataFrame, x: np.ndarray, y: np.ndarray, colour: str
) -> None:
    """A triangle on each frame that is a call by itself, filled by its rung."""
    left, signs = np.ones(len(rows), bool), rows["sign"].to_numpy()
    size = _mark_size(drawing, axes)
    for rung in RUNGS:
        reached = rows[rung].to_numpy()
        for sign, marker in MARKERS.items():
            if (own := left & reached & (signs == sign)).any():
                fill = drawing.theme.pale(colour, FILLS[rung])
                axes.plot(
                    x[own], y[own], marker, color=colour, mfc=fill, mew=0.9, ms=size, zorder=4
                )
        left &= ~reached


def mark_papers_rule(
    drawing: Drawing, axes: Axes, rows: pd.DataFrame, x: np.ndarray, y: np.ndarray, colour: str
) -> None:
    """A circle on each frame that the paper's rule accepts."""
    if (own := rows["paper_rule"].to_numpy()).any():
        style: dict[str, Any] = {"mfc": "none", "color": colour, "mew": 0.9}
        axes.plot(x[own], y[own], "o", ms=1.4 * _mark_size(drawing, axes), zorder=5, **style)


def shade_periods(
    drawing: Drawing, axes: Axes, periods: pd.DataFrame, colours: Sequence[str], shade: bool = True
) -> tuple[float, bool]:
    """Bars along the top, in a lane for each condition and direction, and shade below them.

    `colours` has one for each period. Returns the share of the panel's height that the lanes take,
    and whether the bars have words that spare them a legend.
    """
    if periods.empty:
        return 0, True
    keys = keys_of(periods, LANE)
    order = list(dict.fromkeys(keys))
    lanes = np.array([order.index(key) for key in keys])
    for_text = drawing.line_height / drawing.room(axes)[1]
    height = min(1.1 * for_text, MOST_OF_A_PANEL / len(order))
    is_worded = shade and height > 0.85 * for_text
    height = height if is_worded else min(height, 0.45 * for_text)
    taken, transform = height * len(order), axes.get_xaxis_transform()
    # Curves that leave the scale pass behind the lanes.
    cover = [[(0, 1), (1, 1), (1, 1 - taken), (0, 1 - taken)]]
    style: dict[str, Any] = {"fc": drawing.theme.background, "lw": 0, "zorder": 2.4}
    axes.add_collection(PolyCollection(cover, transform=axes.transAxes, **style), autolim=False)
    tops = 1 - height * (lanes + 0.08)
    if shade:
        boxes = _boxes(drawing, periods, np.zeros(len(tops)), tops)
        share = 1 / np.sqrt(len(order))  # shades add up
        tints = [
            (own, share * SHADES[rung]) for own, rung in zip(colours, periods["rung"], strict=True)
        ]
        shades = PolyCollection(boxes, fc=tints, lw=0, zorder=0.5, transform=transform)
        axes.add_collection(shades, autolim=False)
    draw_bars(drawing, axes, periods, colours, (tops - 0.84 * height, tops), transform, is_worded)
    return taken, is_worded


def draw_bars(
    drawing: Drawing,
    axes: Axes,
    periods: pd.DataFrame,
    colours: Sequence[str],
    heights: tuple[np.ndarray, np.ndarray],
    transform: Transform,
    worded: bool,
) -> None:
    """A bar for each period, filled by its rung, with as much of its claim as there is room for."""
    theme, middles = drawing.theme, np.mean(heights, axis=0)
    fills = [theme.pale(c, FILLS[rung]) for c, rung in zip(colours, periods["rung"], strict=True)]
    style: dict[str, Any] = {"fc": fills, "ec": list(colours), "lw": 0.8, "zorder": 3}
    bars = PolyCollection(_boxes(drawing, periods, *heights), transform=transform, **style)
    axes.add_collection(bars, autolim=False)
    if worded:
        for row, y, fill in zip(keys_of(periods, _Bar._fields), middles, fills, strict=True):
            _write_claim(drawing, axes, _Bar(*row), y, transform, legible_on(fill))


class _Bar(NamedTuple):
    source: str
    target: str
    rung: str
    sign: int
    left: float
    right: float


def _write_claim(
    drawing: Drawing, axes: Axes, row: _Bar, y: float, transform: Transform, ink: str
) -> None:
    """In the middle of what is in sight of its bar, also after zooming."""
    word, sign = WORDS[row.rung], SIGNS[row.sign]
    claims = (f"{short(row.source)} {word} {short(row.target)}{sign}", word + sign, word, sign[1:])
    style = drawing.small | {"color": ink, "fontsize": drawing.font_size - 2, "zorder": 4}
    style |= {"ha": "center", "va": "center_baseline", "transform": transform}
    text = axes.text(0, y, "", clip_on=True, in_layout=False, **style)
    ends, inches = np.array([row.left, row.right]) * drawing.time_factor, drawing.room(axes)[0]

    def place(axes: Axes) -> None:
        left, right = ends.clip(*axes.get_xlim())
        room = inches * (right - left) / np.ptp(axes.get_xlim())
        claim = next((own for own in claims if 0.85 * drawing.width_of(own) < room), "")
        text.set(x=(left + right) / 2, text=claim)

    place(axes)
    axes.callbacks.connect("xlim_changed", place)


def rung_entries(drawing: Drawing, periods: pd.DataFrame) -> list[Entry]:
    """For a legend: the rungs that these periods reach."""
    theme, reached = drawing.theme, set(periods["rung"])
    return [
        (Patch(fc=theme.pale(theme.text, FILLS[rung]), ec=theme.text, lw=0.8), WORDS[rung])
        for rung in RUNGS
        if rung in reached
    ]


def frame_entries(drawing: Drawing, rows: pd.DataFrame, ours: bool, papers: bool) -> list[Entry]:
    """For a legend: the marks that these rows get."""
    signs = set(rows["sign"][rows["significant"]]) if ours else set()
    marks = [("^", "frame passes, +")] * (1 in signs) + [("v", "frame passes, −")] * (-1 in signs)
    style: dict[str, Any] = {"ls": "", "mfc": "none", "color": drawing.theme.text}
    marks += [("o", "paper's rule")] * papers
    return [(Line2D([], [], marker=shape, **style), label) for shape, label in marks]


def _mark_size(drawing: Drawing, axes: Axes) -> float:
    return drawing.font_size * (0.45 if drawing.room(axes).min() < 0.7 else 0.65)


def _boxes(
    drawing: Drawing, periods: pd.DataFrame, bottoms: np.ndarray, tops: np.ndarray
) -> list[list[tuple[float, float]]]:
    ends = np.array(keys_of(periods, ["left", "right"])) * drawing.time_factor
    return [
        [(left, bottom), (right, bottom), (right, top), (left, top)]
        for (left, right), bottom, top in zip(ends, bottoms, tops, strict=True)
    ]
