"""The reporters, with an arrow for each link, drawn by the highest rung that it reaches."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import ArrowStyle, FancyArrowPatch

from napari_te.model.result import Result
from napari_te.model.rungs import RUNGS, WORDS
from napari_te.plots.courses import DIRECTION, condition_name
from napari_te.plots.crowding import MAX_BANDS
from napari_te.plots.drawing import Drawing, Entry, short
from napari_te.plots.marks import SIGNS, found_periods

STROKES: dict[str, dict[str, Any]] = {
    "directed": {"lw": 2.6, "ls": "-"},
    "precedes": {"lw": 1.5, "ls": (0, (3.5, 1.8))},
    "significant": {"lw": 1.1, "ls": (0, (1, 2))},
}
# All lengths are in inches.
APART = 0.06
"""From the line between two reporters to each of their two arrows."""
PAIR_HEIGHT, RING_HEIGHT, TITLE_HEIGHT, WIDEST = 0.6, 1.5, 0.17, 3.6


def diagram_height(result: Result) -> float:
    """The inches that `draw_diagram` needs in a narrow column."""
    count = result.links["condition"].nunique()
    title = TITLE_HEIGHT * (count > 1)
    if result.links["source"].nunique() > 2:
        return RING_HEIGHT + title + TITLE_HEIGHT
    # Two fit side by side. The one that counts many conditions has more lines of words.
    rows = 1 if count <= 2 else count if count <= MAX_BANDS else 1.5
    return (PAIR_HEIGHT + title) * rows


def draw_diagram(
    drawing: Drawing, result: Result, details: Mapping[int, str] | None = None
) -> None:
    """One for each of a few conditions; for many, one that counts them.

    `details` has words to add to an arrow, by the row of the links that it stands for.
    """
    conditions, periods = list(result.links["condition"].unique()), found_periods(result)
    reporters = list(result.links["source"].unique())
    sets = [[own] for own in conditions] if len(conditions) <= MAX_BANDS else [conditions]
    is_pair, titled, (width, height) = len(reporters) == 2, len(conditions) > 1, drawing.size
    stacked = height / len(sets) > (PAIR_HEIGHT if is_pair else width / len(sets))
    grid = drawing.panels(*((len(sets), 1) if stacked else (1, len(sets))))
    room = (drawing.size - [0, TITLE_HEIGHT * (not is_pair)]) / grid.shape[::-1] - 0.1
    for axes, own in zip(grid.flat, sets, strict=True):
        axes.set_axis_off()
        axes.set(xlim=(-room[0] / 2, room[0] / 2), ylim=(-room[1] / 2, room[1] / 2))
        half = _extent(room[0], room[1] - TITLE_HEIGHT * titled, is_pair) / 2
        colour = drawing.theme.condition(own[0]) if len(own) == 1 else drawing.theme.text
        if titled:
            name = condition_name(own[0], result) if len(own) == 1 else f"{len(own)} conditions"
            axes.set_ylim(np.array(axes.get_ylim()) + TITLE_HEIGHT / 2)
            _write(drawing, axes, (0, half[1]), name, color=colour, weight="bold", va="bottom")
        places, boxes = _draw_reporters(drawing, axes, reporters, half)
        found = periods[periods["condition"].isin(own)]
        for direction, rows in found.groupby(DIRECTION, sort=False):
            pair = [reporters.index(name) for name in direction]
            ends = _between(places[pair], boxes[pair])
            _draw_link(drawing, axes, rows, ends, colour, len(own) > 1, is_pair, details or {})
        if is_pair and found.empty:
            p = result.links["p_adjusted"][result.links["condition"].isin(own)]
            words = "no link found" if p.notna().any() else "not tested"
            _write(drawing, axes, (0, 0), words, color=drawing.theme.muted)
    if not is_pair:
        ink, reached = drawing.theme.text, [own for own in RUNGS if own in set(periods["rung"])]
        entries: list[Entry] = [
            (Line2D([], [], color=ink, **STROKES[rung]), WORDS[rung]) for rung in reached
        ]
        drawing.legend(entries or [(None, "no link found")])
    drawing.record(lambda: result.links.loc[periods.index])


def _extent(width: float, height: float, is_pair: bool) -> np.ndarray:
    """What a diagram takes of this room. In a large one, its arrows would be too long to follow."""
    width = min(width, WIDEST)
    return np.array([width, min(height, 1.44 * PAIR_HEIGHT if is_pair else 0.65 * width)])


def _write(drawing: Drawing, axes: Axes, place: Any, text: str, **style: Any) -> None:
    style = drawing.small | {"ha": "center", "va": "center"} | style
    axes.text(place[0], place[1], text, in_layout=False, **style)


def _draw_reporters(
    drawing: Drawing, axes: Axes, reporters: list[str], half: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In a ring. Returns their places, and half the width and height of their boxes."""
    theme, count = drawing.theme, len(reporters)
    names = [drawing.wrap(short(name), half[0] / 2) for name in reporters]
    sizes = [(drawing.width_of(own), drawing.line_height * (1 + own.count("\n"))) for own in names]
    boxes = np.array(sizes) * [0.72, 0.6] + 0.05
    turns = np.pi * (0.5 + (1 - 2 * np.arange(count)) / count)
    ring = np.stack([np.cos(turns), np.sin(turns)], axis=1).round(9)
    ring = (2 * ring - ring.max(axis=0) - ring.min(axis=0)) / np.maximum(np.ptp(ring, axis=0), 1e-9)
    places = ring * np.maximum(half - boxes.max(axis=0) - [0, APART], 0.1)
    box = {"boxstyle": "round,pad=0.35", "fc": theme.pale(theme.text, 0.1), "ec": theme.muted}
    for name, place in zip(names, places, strict=True):
        _write(drawing, axes, place, name, fontsize=drawing.font_size, weight="bold", bbox=box)
    return places, boxes


def _between(places: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An arrow's ends, clear of two boxes and left of the line between them; and that side."""
    step = places[1] - places[0]
    ahead = step / np.linalg.norm(step)
    side = np.array([-ahead[1], ahead[0]])
    clear = (boxes / np.maximum(np.abs(ahead), 1e-9)).min(axis=1) + 0.04
    clear = np.minimum(clear, 0.45 * np.linalg.norm(step))
    start, end = places + np.outer(clear * [1, -1], ahead) + APART * side
    return start, end, side


def _draw_link(
    drawing: Drawing,
    axes: Axes,
    periods: pd.DataFrame,
    ends: tuple[np.ndarray, np.ndarray, np.ndarray],
    colour: str,
    counted: bool,
    in_words: bool,
    details: Mapping[int, str],
) -> None:
    """Of several conditions, it has the rung that most of those with a link reach."""
    (start, end, side), ranks = ends, periods["rung"].map(RUNGS.index)
    best = ranks.groupby(periods["condition"])
    rung = RUNGS[sorted(best.min())[best.ngroups // 2]]
    highest = periods[ranks == best.transform("min")]
    drawn = highest[highest["rung"] == rung]
    longest = (drawn["end"] - drawn["start"]).idxmax()
    _draw_arrow(axes, start, end, rung, set(drawn["sign"]), colour)
    if in_words:
        lines = [
            WORDS[name] + _signs(own) + f" in {own['condition'].nunique()}" * counted
            for name in RUNGS
            if len(own := highest[highest["rung"] == name])
        ]
        lines = lines if len(lines) < 3 else [lines[0], ", ".join(lines[1:])]
        if longest in details and not counted:
            lines.append(details[longest] + f" and {len(drawn) - 1} more" * (len(drawn) > 1))
        place, above = (start + end) / 2 + side * 0.05, side[1] > 0
        _write(drawing, axes, place, "\n".join(lines), va="bottom" if above else "top")
    else:
        mark = (f"{best.ngroups}" * counted + _signs(drawn)).strip()
        _write(drawing, axes, 0.35 * start + 0.65 * end + side * 0.09, mark)
    drawing.targets.append((axes, "link", np.linspace(start, end, 30), np.full(30, longest)))


def _draw_arrow(
    axes: Axes, start: np.ndarray, end: np.ndarray, rung: str, signs: set, colour: str
) -> None:
    """Only the top rung may speak of a cause, so only it gets the bar of an inhibition."""
    ahead, stroke = (end - start) / np.linalg.norm(end - start), STROKES[rung]
    style: dict[str, Any] = {"color": colour, "clip_on": False}
    inhibits = rung == "directed" and signs == {-1}
    neck = end - ahead * (0 if inhibits else 0.06)
    shaft = Line2D(
        (start[0], neck[0]), (start[1], neck[1]), solid_capstyle="butt", **stroke, **style
    )
    style |= {"mutation_scale": 9 + 1.5 * stroke["lw"], "shrinkA": 0, "shrinkB": 0}
    style["arrowstyle"] = ArrowStyle("|-|", widthA=0, widthB=0.3) if inhibits else "-|>"
    style["lw"] = stroke["lw"] if inhibits else 0.5
    for part in (shaft, FancyArrowPatch(tuple(end - ahead * 0.08), tuple(end), **style)):
        axes.add_artist(part).set_in_layout(False)


def _signs(periods: pd.DataFrame) -> str:
    signs = set(periods["sign"]) - {0}
    return " ±" if len(signs) > 1 else SIGNS[signs.pop() if signs else 0]
