"""What keeps plots readable with many conditions, and with few cells at some times."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.timegrid import usual_interval
from napari_te.plots.drawing import Drawing, Entry, short

MAX_BANDS = 3
"""More conditions than this hide each other, if they have bands or are noisy."""
MAX_LINES = 8
"""More smooth lines than this cannot be told apart by colour."""
FEW_SHARE, ENOUGH_CELLS = 0.4, 50
FAINT, BAND = 0.3, 0.18
"""The opacity of a line where there are few cells, and of an interval."""
SMALLEST_FONT = 5.5
ROWS_FOR_LIMITS = 2000
"""Of more rows, an even sample sets the scale, which is quicker."""


def are_few(counts: np.ndarray) -> np.ndarray:
    """The times with so much fewer cells than usual that they must not set a scale."""
    usual = np.quantile(counts[counts > 0], 0.75) if counts.any() else 0
    return (counts > 0) & (counts < min(FEW_SHARE * usual, ENOUGH_CELLS))


def plot_course(axes: Axes, x: np.ndarray, y: np.ndarray, few: np.ndarray, **style: Any) -> None:
    """A line that is faint where there are few cells. A value between two gaps is a dot."""
    sound = np.where(few, np.nan, y)
    known = np.pad(np.isfinite(sound), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    axes.plot(x, sound, marker="." if alone.any() else "", markevery=alone, **style)
    if few.any():
        near = few | np.roll(few, 1) | np.roll(few, -1)
        axes.plot(x, np.where(near, y, np.nan), alpha=FAINT, **style)


def few_entry(drawing: Drawing) -> Entry:
    """The legend's word on faint lines."""
    return Line2D([], [], color=drawing.theme.text, alpha=FAINT), "times with few cells"


def condition_entry(drawing: Drawing, condition: str, label: str) -> Entry:
    """A line in a condition's colour."""
    return Line2D([], [], color=drawing.theme.condition(condition), lw=2), label


def interval_entry(drawing: Drawing, confidence: float) -> Entry:
    """The legend's word on the band around an estimate."""
    return Patch(color=drawing.theme.text, alpha=BAND, lw=0), f"{100 * confidence:g}% interval"


def panels_for(drawing: Drawing, count: int, rows_each: int = 0, **options: Any) -> np.ndarray:
    """Above each other, so that times line up, unless that leaves too little height.

    `rows_each` is the number of named rows that each panel has to hold.
    """
    width, height = drawing.size
    needed = max(0.75, rows_each * drawing.line_height * 0.9 + 0.3)
    fitting = max(int((height - 0.5) / needed), 1)
    columns = min(-(-count // fitting), max(int(width / 1.5), 1))
    rows = -(-count // columns)
    grid = drawing.panels(rows, -(-count // rows), **options)
    for spare, above in zip(grid.flat[count:], grid.flat[count - grid.shape[1] :], strict=False):
        spare.set_visible(False)
        above.tick_params(labelbottom=True)
    return grid


def edges_of(x: np.ndarray) -> np.ndarray:
    """Of the boxes around some times."""
    half = usual_interval(x) / 2
    return np.concatenate([[x[0] - half], (x[1:] + x[:-1]) / 2, [x[-1] + half]])


def draw_heat(axes: Axes, x: np.ndarray, values: np.ndarray, **style: Any) -> Any:
    """(row, time) values as colours; row n is at height n, from the top. Gaps stay blank."""
    limits, rows = axes.get_xlim(), np.arange(len(values) + 1) - 0.5
    image = axes.pcolorfast(edges_of(x), rows, np.ma.masked_invalid(values), **style)
    axes.set(xlim=limits, ylim=(len(values) - 0.5, -0.5))
    return image


def name_rows(
    drawing: Drawing, grid: np.ndarray, names: Sequence[str], places: np.ndarray | None = None
) -> None:
    """Names down the left. They shrink to fit, and then some are left out rather than overprint."""
    places = np.arange(len(names)) if places is None else places
    axes = grid[0, 0]
    points_per_row = 72 * drawing.room(axes)[1] / np.ptp(axes.get_ylim())
    spacing = np.median(np.diff(places)) * points_per_row if len(places) > 1 else np.inf
    size = min(max(0.9 * spacing, SMALLEST_FONT), drawing.font_size - 1)
    shown = [0]
    for at in range(1, len(names)):
        if (places[at] - places[shown[-1]]) * points_per_row >= 0.95 * size:
            shown.append(at)
    for (_, column), axes in np.ndenumerate(grid):
        labels = [short(names[at]) for at in shown] * (column == 0)
        axes.set_yticks(places[shown][: len(labels)], labels, parse_math=False)
        axes.tick_params(axis="y", length=0, labelsize=size)


def limits_of(values: np.ndarray, outside: float) -> tuple[float, float]:
    """What holds all but a share of the known values at each end."""
    sample = values[:: len(values) // ROWS_FOR_LIMITS + 1]
    if not len(known := sample[np.isfinite(sample)]):
        return 0, 1
    low, high = np.quantile(known, [outside, 1 - outside])
    spread = 0 if high > low else 0.05 * abs(low) or 1
    return low - spread, high + spread
