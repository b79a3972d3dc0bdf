"""Conditions against each other."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.errors import InputError
from napari_te.model.result import LINK, Result
from napari_te.plots.drawing import Drawing, short
from napari_te.plots.entropy import condition_name, default_rows
from napari_te.plots.marks import lane_height

MAX_LINKS = 4


def draw_comparison(drawing: Drawing, result: Result, rows: pd.DataFrame | None = None) -> None:
    """For each link: every condition and its replicates above, their differences below.

    Differences are drawn from the negative control, or else from the first condition.
    """
    rows = default_rows(result) if rows is None else rows
    conditions = list(rows["condition"].unique())
    if result.comparison is None or len(conditions) < 2:
        raise InputError("A comparison needs two conditions. Name them in the table of inputs.")
    pairs = result.comparison[
        result.comparison[["condition", "reference"]].isin(conditions).all(axis=1)
    ]
    reference = pairs["reference"].iloc[0] if len(pairs) else conditions[0]
    colours = {name: drawing.theme.colour(at) for at, name in enumerate(conditions)}
    links = list(rows.groupby(LINK, sort=False))[:MAX_LINKS]
    grid = drawing.panels(2, len(links), sharex=True, sharey="row")
    unit, text = result.settings.unit, drawing.theme.text
    for column, ((source, target, p, q), _) in enumerate(links):
        drawing.label(
            grid[0, column],
            y=f"TE ({unit})" * (column == 0),
            title=f"{short(source)} → {short(target)}, lags ({p}, {q})",
        )
        drawing.label(grid[1, column], y=f"Minus {short(reference)}" * (column == 0))
    factor = drawing.use_time(grid, rows["time"].unique(), result.time_unit, result.stimulus_time)

    for (above, below), (link, own) in zip(grid.T, links, strict=True):
        for condition, course in own.groupby("condition", sort=False):
            points = course[["time", "te"]].to_numpy() * [factor, 1]
            above.plot(*points.T, color=colours[condition], lw=1.4)
            known = np.isfinite(points[:, 1])
            drawing.targets.append((above, "row", points[known], course.index.to_numpy()[known]))
        if result.replicates is not None:
            for (condition, _), course in _of_link(result.replicates, link).groupby(
                ["condition", "replicate"]
            ):
                if condition in colours:
                    above.plot(
                        course["time"] * factor,
                        course["te"],
                        color=colours[condition],
                        lw=0.5,
                        alpha=0.6,
                    )
        below.axhline(0, color=text, lw=0.6)
        for condition, course in _of_link(pairs[pairs["reference"] == reference], link).groupby(
            "condition"
        ):
            x, colour = course["time"] * factor, colours[condition]
            below.fill_between(
                x, course["ci_low"], course["ci_high"], color=colour, alpha=0.18, lw=0
            )
            below.plot(x, course["difference"], color=colour, lw=1.2)
            # A bar above the curves, in a lane for each condition, marks the periods that differ.
            lane = 1 - lane_height(len(conditions)) * (conditions.index(condition) + 0.5)
            bar = np.where(course["different"], lane, np.nan)
            transform = below.get_xaxis_transform()
            below.add_artist(
                Line2D(x, bar, marker="s", ms=3, lw=3, color=colour, transform=transform)
            )

    grid[1, 0].margins(y=lane_height(len(conditions)) * len(conditions))
    entries: list = [
        (Line2D([], [], color=colour), condition_name(name, result))
        for name, colour in colours.items()
    ]
    entries += [(Line2D([], [], color=text, lw=0.5), "one replicate")] * (
        result.replicates is not None
    )
    entries.append((Line2D([], [], lw=3, color=text), "a period that differs"))
    entries.append(
        (Patch(color=text, alpha=0.18, lw=0), f"{100 * result.settings.confidence:g}% interval")
    )
    drawing.legend(entries)


def _of_link(table: pd.DataFrame, link: tuple) -> pd.DataFrame:
    return table[
        np.all([table[name] == value for name, value in zip(LINK, link, strict=True)], axis=0)
    ]
