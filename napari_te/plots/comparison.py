"""Conditions against each other."""

import numpy as np
import pandas as pd
from matplotlib.colors import CenteredNorm
from matplotlib.lines import Line2D

from napari_te.model.errors import InputError
from napari_te.model.result import LINK, Result
from napari_te.plots import crowding
from napari_te.plots.courses import (
    COURSE,
    condition_name,
    default_rows,
    direction_name,
    distinct,
    entropy_label,
    lags_name,
    main_rows,
    record_rows,
    rows_with,
    use_time,
    usual_lags,
    with_few_cells,
)
from napari_te.plots.drawing import Drawing, Entry, short
from napari_te.plots.marks import keys_of

MAX_LINKS = 4
BAR_HEIGHT = 0.07
"""Of a panel, for each condition's periods that differ."""


def draw_comparison(drawing: Drawing, result: Result, rows: pd.DataFrame | None = None) -> None:
    """For each link: every condition and its replicates above, their differences below.

    Differences are drawn from the negative control, or else from the first condition. Those of
    many conditions are the rows of a heat map.
    """
    rows = default_rows(result) if rows is None else rows
    conditions = list(rows["condition"].unique())
    if result.comparison is None or len(conditions) < 2:
        raise InputError("A comparison needs two conditions. Name them in the table of inputs.")
    pairs = result.comparison
    pairs = pairs[pairs[["condition", "reference"]].isin(conditions).all(axis=1)]
    if pairs.empty:
        raise InputError(f"Also tick {result.comparison['reference'].iloc[0]}, the reference.")
    rows, remarks = main_rows(result, rows, MAX_LINKS)
    reference, links = pairs["reference"].iloc[0], distinct(rows, LINK)
    rows = rows.assign(few=False)
    for _, course in rows.groupby(COURSE, sort=False):
        rows.loc[course.index, "few"] = with_few_cells(course)
    differences = [
        _differences(rows_with(pairs, ["reference", *LINK], (reference, *link)), rows)
        for link in links[:MAX_LINKS]
    ]
    titles = [
        direction_name(*link[:2]) + f", {lags_name(*link[2:])}" * bool(usual_lags(result))
        for link in links[:MAX_LINKS]
    ]
    label = f"TE less that of “{short(reference)}”"
    if len(conditions) > crowding.MAX_BANDS:
        entries = _draw_heat_maps(drawing, result, differences, titles, label)
    else:
        grid = drawing.panels(2, len(titles), sharex=True, sharey="row")
        for column, (above, below) in enumerate(grid.T):
            drawing.label(above, y=entropy_label(result) * (not column), title=titles[column])
            drawing.label(below, y=label * (not column))
        use_time(drawing, grid, result)
        _draw_courses(drawing, grid[0], result, rows, links)
        _draw_differences(drawing, grid[1], differences, conditions)
        entries = _entries(drawing, result, conditions, rows["few"].any())
    record_rows(drawing, pd.concat(differences).drop(columns="few"))
    differs = Line2D([], [], lw=3, color=drawing.theme.text), "a period that differs"
    cut = (None, f"first {MAX_LINKS} of {len(links)} links")
    found = any(own["different"].any() for own in differences)
    outcome = differs if found else (None, "no period differs")
    drawing.legend([*entries, outcome, *remarks, *[cut] * (len(links) > MAX_LINKS)])


def _differences(pairs: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """With `few`, where either side has few cells."""
    few = set(distinct(rows[rows["few"]], [*COURSE, "time"]))
    own, other = (
        [key in few for key in keys_of(pairs, [side, *LINK, "time"])]
        for side in ("condition", "reference")
    )
    return pairs.assign(few=np.logical_or(own, other))


def _draw_courses(
    drawing: Drawing, panels: np.ndarray, result: Result, rows: pd.DataFrame, links: list[tuple]
) -> None:
    factor, tops = drawing.time_factor, [0.0]
    for axes, link in zip(panels, links, strict=False):
        for condition, course in rows_with(rows, LINK, link).groupby("condition", sort=False):
            colour, few = drawing.theme.condition(condition), course["few"].to_numpy()
            points = course[["time", "te"]].to_numpy() * [factor, 1]
            crowding.plot_course(axes, points[:, 0], points[:, 1], few, color=colour, lw=1.3)
            known = np.isfinite(points[:, 1])
            drawing.targets.append((axes, "row", points[known], course.index.to_numpy()[known]))
            tops += list(points[known & ~few, 1])
            if result.replicates is not None:
                own = rows_with(result.replicates, COURSE, (condition, *link))
                for _, one in own.groupby("replicate"):
                    axes.plot(one["time"] * factor, one["te"], color=colour, lw=0.5, alpha=0.6)
    if top := max(tops) * (1.05 if result.replicates is None else 1.5):
        panels[0].set_ylim(-0.03 * top, top)


def _draw_differences(
    drawing: Drawing, panels: np.ndarray, differences: list[pd.DataFrame], conditions: list[str]
) -> None:
    for axes, own in zip(panels, differences, strict=True):
        axes.axhline(0, color=drawing.theme.text, lw=0.6)
        for lane, (condition, course) in enumerate(own.groupby("condition", sort=False)):
            x = course["time"].to_numpy() * drawing.time_factor
            colour = drawing.theme.condition(condition)
            few, band = course["few"].to_numpy(), (course["ci_low"], course["ci_high"])
            axes.fill_between(x, *band, where=~few, color=colour, alpha=crowding.BAND, lw=0)
            crowding.plot_course(
                axes, x, course["difference"].to_numpy(), few, color=colour, lw=1.2
            )
            bar = np.where(course["different"], 1 - BAR_HEIGHT * (lane + 0.5), np.nan)
            style = {"marker": "s", "ms": 2, "lw": 3, "transform": axes.get_xaxis_transform()}
            axes.add_artist(Line2D(x, bar, color=colour, **style))
    sound = pd.concat(differences).query("~few")
    low, high = crowding.limits_of(sound[["ci_low", "ci_high"]].to_numpy(), 0)
    panels[0].set_ylim(low, low + (high - low) / (1 - BAR_HEIGHT * len(conditions)))


def _entries(drawing: Drawing, result: Result, conditions: list[str], has_few: bool) -> list[Entry]:
    entries = [crowding.condition_entry(drawing, c, condition_name(c, result)) for c in conditions]
    if result.replicates is not None:
        entries.append((Line2D([], [], color=drawing.theme.text, lw=0.5), "one replicate"))
    entries.append(crowding.interval_entry(drawing, result.settings.confidence))
    return [*entries, crowding.few_entry(drawing)] if has_few else entries


def _draw_heat_maps(
    drawing: Drawing, result: Result, differences: list[pd.DataFrame], titles: list[str], label: str
) -> list[Entry]:
    names = list(differences[0]["condition"].unique())
    grid = crowding.panels_for(drawing, len(titles), 2 * len(names), sharex=True)
    for axes, title in zip(grid.flat, titles, strict=False):
        drawing.label(axes, title=title)
    factor, sound = use_time(drawing, grid, result), pd.concat(differences).query("~few")
    scale = CenteredNorm(0, crowding.limits_of(sound[["difference"]].abs().to_numpy(), 0.01)[1])
    for axes, own in zip(grid.flat, differences, strict=False):
        shown = own.assign(difference=own["difference"].mask(own["few"]))
        values, differs = (
            shown.pivot(index="condition", columns="time", values=name).reindex(names)
            for name in ("difference", "different")
        )
        x = values.columns.to_numpy(float) * factor
        image = crowding.draw_heat(
            axes, x, values.to_numpy(float), cmap=drawing.theme.diverging, norm=scale
        )
        for row, found in enumerate(differs.eq(True).to_numpy()):
            axes.axhspan(row + 0.15, row + 0.52, color=drawing.theme.background, lw=0, zorder=2)
            changes = np.flatnonzero(np.diff(found, prepend=False, append=False))
            edges = crowding.edges_of(x)[changes]
            spans = [(left, right - left) for left, right in edges.reshape(-1, 2)]
            axes.broken_barh(spans, (row + 0.2, 0.2), color=drawing.theme.text, lw=0, zorder=3)
    drawing.colour_bar(image, grid, f"{label} ({result.settings.unit})")
    crowding.name_rows(drawing, grid, [condition_name(name, result) for name in names])
    return [(None, "blank: few cells")] * any(own["few"].any() for own in differences)
