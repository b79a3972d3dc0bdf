"""The traces of the kept cells as lines: by condition, by shape of response, or by group."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.errors import InputError
from napari_te.plots import crowding
from napari_te.plots.colours import mix
from napari_te.plots.crowding import MAX_BANDS, MAX_LINES, are_few, condition_entry, plot_course
from napari_te.plots.drawing import Drawing, Entry, TracePanel, short
from napari_te.plots.heat_maps import draw_averages
from napari_te.plots.marks import found_periods, rung_entries, shade_periods
from napari_te.plots.shown import AVERAGE_COLUMNS, Shown, average, count_cells

MAX_CELLS = 150
"""Single traces in a panel; more are slow to draw, and show no more."""
NARROWEST_PANEL = 0.8
OUTLYING = 0.015
"""This share of the values at each end may run off the scale, or the averages would look flat."""
MAX_FACETS = 12
FEW_FRAMES = 15
POOLED = ""
"""In place of a condition's name: the cells of all."""
Style = Literal["cells", "band", "line"]


class Facet(NamedTuple):
    """A column of panels, and the positions of its cells by condition."""

    title: str
    groups: Mapping[str, np.ndarray]


def draw_traces(drawing: Drawing, shown: Shown, single_cells: bool = False) -> None:
    """Each condition's average, over its single cells or with a band.

    Many conditions get a panel each, or else lose their bands, or else become a heat map.
    """
    groups = shown.groups
    style: Style = "cells" if single_cells else "band"
    facets = [Facet("", groups)]
    if len(groups) > MAX_BANDS:
        if single_cells and len(groups) <= min(drawing.size[0] / NARROWEST_PANEL, MAX_FACETS):
            facets = [Facet(short(name), {name: rows}) for name, rows in groups.items()]
        elif len(groups) > MAX_LINES:
            return draw_averages(drawing, shown)
        else:
            style = "line"
    entries = _draw_facets(drawing, shown, dict.fromkeys(shown.reporters, facets), style, True)
    if len(facets) > 1:
        return drawing.legend(entries)
    if len(shown.traces.conditions) > 1:
        labels = {name: f"{short(name)} (n = {len(rows)})" for name, rows in groups.items()}
    else:
        ((name, rows),) = groups.items()
        labels = {name: f"{drawing.average} of " * (len(rows) > 1) + count_cells(len(rows))}
        entries = [own for own in entries if own != _bold_entry(drawing)]
    return drawing.legend([*(condition_entry(drawing, *own) for own in labels.items()), *entries])


def draw_clusters(drawing: Drawing, shown: Shown, cells: pd.DataFrame) -> None:
    """A panel for each shape of response that each reporter has."""
    facets, unsorted = {}, 0
    for reporter in shown.reporters:
        numbers = cells[f"{reporter}_cluster"].to_numpy(float, na_value=np.nan)
        masks = {f"Shape {n:g}": numbers == n for n in np.unique(numbers[np.isfinite(numbers)])}
        facets[reporter] = _facets(shown, masks)
        kept = np.concatenate(list(shown.groups.values()))
        unsorted = max(unsorted, int(np.isnan(numbers[kept]).sum()))
    if not (facets := {reporter: own for reporter, own in facets.items() if own}):
        raise InputError("These cells' traces are too short to be sorted by their shape.")
    remarks: list[Entry] = [(None, f"{count_cells(unsorted)} too short to sort")] * bool(unsorted)
    _draw_split(drawing, shown, facets, remarks)


def draw_groups(drawing: Drawing, shown: Shown, cells: pd.DataFrame) -> None:
    """A panel for each named group of cells, and one for the others."""
    names = cells["group"].to_numpy(str)
    masks = {name: names == name for name in sorted(set(names) - {""})}
    facets = _facets(shown, masks | {"In no group": names == ""})
    _draw_split(drawing, shown, dict.fromkeys(shown.reporters, facets), [])


def _facets(shown: Shown, masks: Mapping[str, np.ndarray]) -> list[Facet]:
    groups = shown.groups
    if len(groups) > MAX_BANDS:
        groups = {POOLED: np.concatenate(list(groups.values()))}
    facets = []
    for title, mask in masks.items():
        if own := {name: rows[mask[rows]] for name, rows in groups.items() if mask[rows].any()}:
            facets.append(Facet(f"{short(title)} (n\xa0=\xa0{sum(map(len, own.values()))})", own))
    return facets


def _draw_split(
    drawing: Drawing, shown: Shown, facets: Mapping[str, list[Facet]], remarks: list[Entry]
) -> None:
    most = max(map(len, facets.values()))
    cut = {reporter: own[:MAX_FACETS] for reporter, own in facets.items()}
    entries = _draw_facets(drawing, shown, cut, "cells", False) + remarks
    if len(shown.groups) > MAX_BANDS:
        entries.append((None, f"{len(shown.groups)} conditions pooled"))
    elif len(shown.traces.conditions) > 1:
        entries[:0] = [condition_entry(drawing, own, short(own)) for own in shown.groups]
    drawing.legend(entries + [(None, f"first {MAX_FACETS} of {most}")] * (most > MAX_FACETS))


def _draw_facets(
    drawing: Drawing, shown: Shown, facets: Mapping[str, list[Facet]], style: Style, shaded: bool
) -> list[Entry]:
    """A row of panels for each reporter. Returns what the legend has to explain."""
    columns = max(map(len, facets.values()))
    if columns == 1:
        grid = crowding.panels_for(drawing, len(facets), sharex=True)
    else:
        grid = drawing.panels(len(facets), columns, sharex=True, sharey="row")
    rows = dict(zip(facets, grid.reshape(-1, columns), strict=False))
    above: list[str] = []
    for reporter, panels in rows.items():
        titles = [facet.title for facet in facets[reporter]]
        for at, (axes, title) in enumerate(zip(panels, titles, strict=False)):
            name = shown.axis_label(reporter) * (at == 0)
            drawing.label(axes, y=name, title=title * (titles != above))
        for axes in panels[len(titles) :]:
            axes.set_visible(False)
        above = titles
    x = shown.use_time(drawing, grid)

    periods = found_periods(shown.result) if shaded and shown.result else None
    if periods is not None:
        periods = periods[periods["condition"].isin(shown.groups) & periods["target"].isin(facets)]
    has_few, is_worded = False, True
    for reporter, panels in rows.items():
        heights, lanes = [], 0.0
        for axes, facet in zip(panels, facets[reporter], strict=False):
            for name in facet.groups:
                height, few = _draw_cells(drawing, axes, x, shown, reporter, facet, name, style)
                heights.append(height)
                has_few |= few
            taken = 0.0
            if periods is not None:
                own = periods[
                    periods["target"].eq(reporter) & periods["condition"].isin(facet.groups)
                ]
                colours = [drawing.theme.condition(name) for name in own["condition"]]
                taken, worded = shade_periods(drawing, axes, own, colours, style != "line")
                lanes, is_worded = max(lanes, taken), is_worded and worded
            cells = np.concatenate(list(facet.groups.values()))
            drawing.trace_panels.append(TracePanel(axes, reporter, cells, taken))
            drawing.averaged.append(axes)
        if known := [height for height in heights if height is not None]:
            low, high = np.min(known), np.max(known)
            margin = 0.05 * (high - low)
            panels[0].set_ylim(low - margin, low + (high + margin - low) / (1 - lanes))
    return [
        *_style_entries(drawing, shown, style),
        *[crowding.few_entry(drawing)] * has_few,
        *(rung_entries(drawing, periods) if periods is not None and not is_worded else []),
        *shown.remarks,
    ]


def _draw_cells(
    drawing: Drawing,
    axes: Axes,
    x: np.ndarray,
    shown: Shown,
    reporter: str,
    facet: Facet,
    condition: str,
    style: Style,
) -> tuple[Sequence[float] | None, bool]:
    """Returns the values that the scale should hold, and whether some times have few cells."""
    theme, rows = drawing.theme, facet.groups[condition]
    values = shown.traces[reporter][rows]
    colour = theme.muted if condition == POOLED else theme.condition(condition)
    summed, counts = average(values, drawing.average), np.isfinite(values).sum(axis=0)
    few, line = are_few(counts), {"color": colour, "lw": 1.2 if style == "line" else 1.7}
    if style == "cells" and len(rows) > 1:
        budget = MAX_CELLS * min(drawing.room(axes)[0] / 2.5, 1) / len(facet.groups)
        step = int(np.ceil(len(rows) / budget))
        lines = np.stack(np.broadcast_arrays(x, values[::step]), axis=2)
        alpha = np.clip(1.6 / np.sqrt(len(lines) * len(facet.groups)), 0.2, 0.6)
        thin = LineCollection(list(lines), colors=colour, linewidths=0.5, alpha=alpha, zorder=1)
        axes.add_collection(thin, autolim=False)
        drawing.targets.append(
            (axes, "cell", lines.reshape(-1, 2), np.repeat(rows[::step], len(x)))
        )
        # Nearer to the ink than its cells, and set off from them by a rim of paper.
        axes.plot(x, np.where(few, np.nan, summed[1]), color=theme.background, lw=3.8, zorder=1.5)
        line = {"color": mix(colour, theme.text, 0.3 if condition == POOLED else 0.7), "lw": 2}
    elif style == "band":
        axes.fill_between(x, summed[0], summed[2], color=colour, alpha=0.25, lw=0)
    plot_course(axes, x, summed[1], few, **line)
    if len(x) <= FEW_FRAMES:
        axes.plot(x, summed[1], ".", color=line["color"])
    names = {"panel": facet.title, "condition": condition or "all", "reporter": reporter}
    drawing.record(partial(_numbers, drawing, names, x, counts, summed))
    if not counts.any():
        return None, False
    held = {"cells": values, "band": summed, "line": summed[1:2]}[style]
    return crowding.limits_of(held[:, ~few], OUTLYING * (style == "cells")), bool(few.any())


def _numbers(
    drawing: Drawing, names: dict[str, str], x: np.ndarray, counts: np.ndarray, summed: np.ndarray
) -> pd.DataFrame:
    columns: dict[str, Any] = {key: value for key, value in names.items() if value}
    columns |= {drawing.time_label: x, "cells": counts}
    return pd.DataFrame(columns | dict(zip(AVERAGE_COLUMNS[drawing.average], summed, strict=True)))


def _style_entries(drawing: Drawing, shown: Shown, style: Style) -> list[Entry]:
    most, ink = max(map(len, shown.groups.values())), drawing.theme.text
    if most == 1:
        return []
    if style == "band":
        words = "quartiles" if drawing.average == "median" else "± SEM"
        return [_bold_entry(drawing), (Patch(color=ink, alpha=0.25, lw=0), words)]
    if style == "line":
        return [(None, f"{drawing.average}s")]
    drawn = sum(len(np.unique(rows)) for _, kind, _, rows in drawing.targets if kind == "cell")
    is_all = drawn >= sum(len(panel.rows) for panel in drawing.trace_panels)
    thin = Line2D([], [], color=drawing.theme.muted, lw=0.5)
    return [_bold_entry(drawing), (thin, "single cells" + " (a sample)" * (not is_all))]


def _bold_entry(drawing: Drawing) -> Entry:
    return None, f"bold: {drawing.average}"
