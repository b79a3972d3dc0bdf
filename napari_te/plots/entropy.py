"""Transfer entropy over time: by direction, by condition, by lags, and as a timeline."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize

from napari_te.model.result import LANE, LINK, Result
from napari_te.plots import marks
from napari_te.plots.courses import (
    DIRECTION,
    LAGS,
    MAX_DOTS,
    Courses,
    condition_name,
    default_rows,
    direction_name,
    distinct,
    drawn_columns,
    entropy_label,
    lags_name,
    main_directions,
    main_rows,
    record_rows,
    rows_with,
    use_time,
    with_few_cells,
)
from napari_te.plots.crowding import MAX_BANDS, draw_heat, limits_of, name_rows, panels_for
from napari_te.plots.drawing import Drawing, Entry

MAX_DIRECTIONS, MAX_OVERLAID = 6, 4
MAX_LAGS, MAX_LANES = 5, 30
POINTS_OF_A_BAR = 40
"""So many points along a bar take a click."""
SMALLEST_PANEL = 3
"""In square inches; a long movie needs more."""


def draw_entropy(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """A panel for each direction, with the estimate that was tested, its threshold and the periods.

    `paper_marks` shows the paper's estimate, interval, threshold and rule in their place.
    Many conditions become the rows of a heat map.
    """
    rows = default_rows(result) if rows is None else rows
    directions, remarks = main_directions(result, rows, MAX_DIRECTIONS)
    if rows["condition"].nunique() > MAX_BANDS:
        return _draw_heat_maps(drawing, result, rows, directions, paper_marks, remarks)
    grid = panels_for(drawing, len(directions), sharex=True, sharey=True)
    names, unit = [direction_name(*own) for own in directions], entropy_label(result)
    fit = max(map(drawing.width_of, names)) < 0.9 * drawing.room(grid[0, 0])[1]
    for at, (axes, name) in enumerate(zip(grid.flat, names, strict=False)):
        if grid.shape[1] == 1 and fit:
            drawing.label(axes, y=f"{name}\n{unit}")  # which saves a line of the height
        else:
            drawing.label(axes, y=unit * (at % grid.shape[1] == 0), title=name)
    use_time(drawing, grid, result)
    panels = [rows_with(rows, DIRECTION, direction) for direction in directions]
    lags_differ = any(len(distinct(own, LAGS)) > 1 for own in panels)
    courses = Courses(drawing, result, pd.concat(panels), paper_marks, LAGS * lags_differ)
    for axes, own in zip(grid.flat, panels, strict=False):
        courses.draw(axes, own)
    return drawing.legend(courses.entries() + remarks)


def draw_by_condition(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """A panel for each condition, with its directions overlaid; without room, the heat map."""
    rows = default_rows(result) if rows is None else rows
    conditions = list(rows["condition"].unique())
    needed = SMALLEST_PANEL * max(rows["time"].nunique() / MAX_DOTS, 1)
    if len(conditions) > max(drawing.size.prod() / needed, MAX_BANDS):
        return draw_entropy(drawing, result, rows, paper_marks=paper_marks)
    grid = panels_for(drawing, len(conditions), rows_each=7, sharex=True, sharey=True)
    several = result.table["condition"].nunique() > 1
    for at, (axes, condition) in enumerate(zip(grid.flat, conditions, strict=False)):
        title = condition_name(condition, result) * several
        drawing.label(axes, y=entropy_label(result) * (at % grid.shape[1] == 0), title=title)
    use_time(drawing, grid, result)
    rows, remarks = main_rows(result, rows, MAX_OVERLAID)
    courses = Courses(drawing, result, rows, paper_marks, LINK)
    for axes, condition in zip(grid.flat, conditions, strict=False):
        courses.draw(axes, rows[rows["condition"] == condition])
    return drawing.legend(courses.entries() + remarks)


def draw_lag_grid(
    drawing: Drawing, result: Result, rows: pd.DataFrame | None = None, *, paper_marks: bool = False
) -> None:
    """A panel for each pair of lags: source lags across, target lags down."""
    rows = result.table if rows is None else rows
    conditions = list(rows["condition"].unique())
    across, down = (sorted(rows[name].unique())[:MAX_LAGS] for name in LAGS)
    rows = rows[rows["condition"].isin(conditions[:MAX_BANDS])]
    grid = drawing.panels(len(down), len(across), sharex=True, sharey=True)
    for (j, i), axes in np.ndenumerate(grid):
        name = f"target lag {down[j]}" + f"\n{entropy_label(result)}" * (j == len(down) // 2)
        drawing.label(axes, y=name * (i == 0), title=f"source lag {across[i]}" * (j == 0))
    use_time(drawing, grid, result)
    rows, remarks = main_rows(result, rows, MAX_OVERLAID)
    courses = Courses(drawing, result, rows, paper_marks, DIRECTION)
    for (j, i), axes in np.ndenumerate(grid):
        courses.draw(axes, rows_with(rows, LAGS, (across[i], down[j])), only=())
    cut = (None, f"first {MAX_BANDS} of {len(conditions)} conditions")
    drawing.legend(courses.entries() + remarks + [cut] * (len(conditions) > MAX_BANDS))


def draw_timeline(drawing: Drawing, result: Result, rows: pd.DataFrame | None = None) -> None:
    """Who leads whom, and when: a lane for each condition and direction, over all its lags."""
    rows = result.table if rows is None else rows
    conditions, periods = list(rows["condition"].unique()), marks.found_periods(result)
    periods = marks.periods_in(periods, rows)
    in_one = len(conditions) == 1 or len(distinct(rows, LANE)) <= MAX_DIRECTIONS
    directions, remarks = main_directions(result, rows, MAX_LANES if in_one else MAX_DIRECTIONS)
    if in_one:
        grid = drawing.panels()
        lanes = [[(name, *own) for name in conditions for own in directions]]
        several = len(conditions) > 1
        names = [f"{own[0]}: " * several + direction_name(*own[1:]) for own in lanes[0]]
    else:
        grid = _grid_of_directions(drawing, directions, len(conditions))
        names = [condition_name(own, result) for own in conditions]
        lanes = [[(name, *own) for name in conditions] for own in directions]
    use_time(drawing, grid, result)
    for axes, own in zip(grid.flat, lanes, strict=False):
        axes.hlines(range(len(own)), *axes.get_xlim(), color=drawing.theme.muted, lw=0.3, zorder=1)
        axes.set_ylim(len(own) - 0.5, -0.5)
        half = min(0.35, drawing.line_height * len(own) / drawing.room(axes)[1])
        _draw_lanes(drawing, axes, periods, own, (-half, half))
    name_rows(drawing, grid, names)
    nothing: list[Entry] = [(None, "No link was found")] * periods.empty
    drawing.legend(marks.rung_entries(drawing, periods) + nothing + remarks)
    drawing.record(lambda: result.links.loc[periods.index])


def _grid_of_directions(drawing: Drawing, directions: list[tuple], rows: int) -> np.ndarray:
    grid = panels_for(drawing, len(directions), rows * 2, sharex=True)
    for axes, direction in zip(grid.flat, directions, strict=False):
        drawing.label(axes, title=direction_name(*direction))
    return grid


def _draw_lanes(
    drawing: Drawing,
    axes: Axes,
    periods: pd.DataFrame,
    lanes: list[tuple],
    offsets: tuple[float, float],
) -> None:
    """Bars in the rows of a panel; `lanes` has each row's condition, source and target."""
    keys = marks.keys_of(periods, LANE)
    own = periods.loc[[key in lanes for key in keys]]
    y = np.array([lanes.index(key) for key in keys if key in lanes], float)
    colours = [drawing.theme.condition(name) for name in own["condition"]]
    inches = np.ptp(offsets) * drawing.room(axes)[1] / len(lanes)
    heights, worded = (y + offsets[0], y + offsets[1]), inches > 0.75 * drawing.line_height
    marks.draw_bars(drawing, axes, own, colours, heights, axes.transData, worded)
    along = np.linspace(own["left"], own["right"], POINTS_OF_A_BAR, axis=1) * drawing.time_factor
    points = np.stack([along.ravel(), np.repeat(y + np.mean(offsets), POINTS_OF_A_BAR)], axis=1)
    drawing.targets.append((axes, "link", points, np.repeat(own.index.to_numpy(), POINTS_OF_A_BAR)))


def _draw_heat_maps(
    drawing: Drawing,
    result: Result,
    rows: pd.DataFrame,
    directions: list[tuple],
    paper_marks: bool,
    remarks: list[Entry],
) -> None:
    """A row for each condition: the estimate in grey, and below it the periods in colour."""
    conditions, times = list(rows["condition"].unique()), np.unique(rows["time"])
    grid = _grid_of_directions(drawing, directions, len(conditions))
    x, estimate = times * use_time(drawing, grid, result), drawn_columns(result, paper_marks)[0]
    values = np.full((len(directions), len(conditions), len(times)), np.nan)
    has_few, periods = False, marks.periods_in(marks.found_periods(result), rows)
    for at, (axes, direction) in enumerate(zip(grid.flat, directions, strict=False)):
        own = rows_with(rows, DIRECTION, direction)
        if len(lags := distinct(own, LAGS)) > 1:
            remarks = [*remarks, (None, lags_name(*lags[0]))]
        record_rows(drawing, own := rows_with(own, LAGS, lags[0]))
        for condition, course in own.groupby("condition", sort=False):
            row, few = conditions.index(condition), with_few_cells(course)
            slots = np.searchsorted(times, course["time"])
            values[at, row, slots] = np.where(few, np.nan, course[estimate])
            has_few, known = has_few or bool(few.any()), course["te"].notna().to_numpy()
            points = np.stack([x[slots], np.full(len(slots), row - 0.2)], axis=1)
            drawing.targets.append((axes, "row", points[known], course.index.to_numpy()[known]))
    theme, top = drawing.theme, limits_of(values.reshape(-1, len(times)), 0.005)[1]
    greys = LinearSegmentedColormap.from_list("", [theme.pale(theme.text, 0.06), theme.text])
    scale = Normalize(0, top)
    for axes, direction, own in zip(grid.flat, directions, values, strict=False):
        image = draw_heat(axes, x, own, cmap=greys, norm=scale)
        for row in range(len(conditions)):
            axes.axhspan(row + 0.05, row + 0.52, color=theme.background, lw=0, zorder=2)
        _draw_lanes(drawing, axes, periods, [(c, *direction) for c in conditions], (0.09, 0.38))
    drawing.colour_bar(image, grid, entropy_label(result))
    name_rows(drawing, grid, [condition_name(own, result) for own in conditions])
    blank: list[Entry] = [(None, "blank: few cells")] * bool(has_few)
    drawing.legend([*marks.rung_entries(drawing, periods), *blank, *dict.fromkeys(remarks)])
