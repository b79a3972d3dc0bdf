"""The traces of the kept cells."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.errors import InputError
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces
from napari_te.plots.drawing import FONT_SIZE, Drawing, short

MAX_LINES = 200
MAX_REPORTERS = 6


def draw_traces(
    drawing: Drawing,
    traces: Traces,
    style: Literal["band", "cells", "heat map"] = "band",
    conditions: Sequence[str] = (),
) -> None:
    """The median with a band of quartiles or with single cells; or all cells as a heat map."""
    kept = traces.is_kept
    names = traces.cells["condition"].to_numpy()
    groups = {
        name: np.flatnonzero(kept & (names == name)) for name in conditions or traces.conditions
    }
    groups = {name: rows for name, rows in groups.items() if len(rows)}
    if not groups:
        raise InputError("No cell is kept, so there are no traces to draw. See the exclusions.")
    reporters = traces.reporters[:MAX_REPORTERS]
    side_by_side = drawing.figure.get_figwidth() > 2.5 * drawing.figure.get_figheight()
    grid = drawing.panels(
        *((1, len(reporters)) if side_by_side else (len(reporters), 1)), sharex=True
    )
    for axes, reporter in zip(grid.flat, reporters, strict=True):
        drawing.label(axes, y="Cells" if style == "heat map" else short(reporter))
    x = traces.times * drawing.use_time(grid, traces.times, traces.time_unit, traces.stimulus_time)
    if style == "heat map":
        return _draw_heat_maps(drawing, grid.ravel(), traces, groups, x)

    for axes, reporter in zip(grid.flat, reporters, strict=True):
        drawing.trace_axes[reporter] = axes
        for at, rows in enumerate(groups.values()):
            colour = drawing.theme.colour(at)
            low, median, high = quartiles(traces[reporter][rows])
            if style == "cells":
                shown = rows[:: -(-len(rows) * len(groups) // MAX_LINES)]
                lines = np.stack(np.broadcast_arrays(x, traces[reporter][shown]), axis=2)
                axes.add_collection(
                    LineCollection(list(lines), colors=colour, linewidths=0.5, alpha=0.3)
                )
                drawing.targets.append(
                    (axes, "cell", lines.reshape(-1, 2), np.repeat(shown, len(x)))
                )
            else:
                axes.fill_between(x, low, high, color=colour, alpha=0.22, lw=0)
            axes.plot(x, median, color=colour, lw=2, marker=".", ms=3)
        if np.isfinite(values := traces[reporter][np.concatenate(list(groups.values()))]).any():
            # Room for nearly any single cell, which the dock draws on top.
            bottom, top = np.nanquantile(values[:: len(values) // 2000 + 1], [0.005, 0.995])
            axes.set_ylim(
                bottom - 0.05 * (top - bottom) - 1e-12, top + 0.05 * (top - bottom) + 1e-12
            )
    entries: list = [
        (
            Line2D([], [], color=drawing.theme.colour(at), lw=2),
            f"{short(name) if len(traces.conditions) > 1 else 'median'} ({len(rows)} cells)",
        )
        for at, (name, rows) in enumerate(groups.items())
    ]
    if style == "band":
        entries.append((Patch(color=drawing.theme.text, alpha=0.22, lw=0), "middle half of cells"))
    else:
        entries.append(
            (Line2D([], [], color=drawing.theme.text, lw=0.5), f"up to {MAX_LINES} single cells")
        )
    return drawing.legend(entries)


def quartiles(values: np.ndarray) -> np.ndarray:
    """(3, time) of (cell, time) values with gaps; far quicker than numpy's nanquantile."""
    ordered = np.sort(values, axis=0)
    ranks = np.outer([0.25, 0.5, 0.75], np.maximum(np.isfinite(values).sum(axis=0) - 1, 0))
    return np.mean(
        [
            np.take_along_axis(ordered, whole(ranks).astype(int), axis=0)
            for whole in (np.floor, np.ceil)
        ],
        axis=0,
    )


def _draw_heat_maps(
    drawing: Drawing,
    panels: Sequence[Axes] | np.ndarray,
    traces: Traces,
    groups: dict[str, np.ndarray],
    x: np.ndarray,
) -> None:
    """Cells have one order in all panels: by condition, then by their first reporter."""
    first = traces.values[0]
    means = np.nansum(first, axis=1) / np.maximum(np.isfinite(first).sum(axis=1), 1)
    order = np.concatenate(
        [rows[np.argsort(-means[rows], kind="stable")] for rows in groups.values()]
    )
    half = usual_interval(x) / 2
    edges = np.concatenate([[x[0] - half], (x[1:] + x[:-1]) / 2, [x[-1] + half]])
    ends = np.cumsum([len(rows) for rows in groups.values()])
    for axes, reporter in zip(panels, traces.reporters, strict=False):
        values = traces[reporter][order]
        limits = (
            np.nanquantile(values[:: len(order) // 2000 + 1], [0.02, 0.98])
            if np.isfinite(values).any()
            else (0, 1)
        )
        image = axes.pcolorfast(
            edges,
            np.arange(len(order) + 1) - 0.5,
            np.ma.masked_invalid(values),
            cmap="viridis",
            vmin=limits[0],
            vmax=limits[1],
        )
        axes.set_ylim(len(order) - 0.5, -0.5)
        bar = drawing.figure.colorbar(image, ax=axes, pad=0.01, aspect=12)
        bar.set_label(
            short(reporter), color=drawing.theme.text, fontsize=FONT_SIZE, parse_math=False
        )
        bar.ax.tick_params(colors=drawing.theme.text, labelsize=FONT_SIZE - 1)
        if len(groups) > 1:
            axes.set_yticks(
                ends - np.diff(ends, prepend=0) / 2, map(short, groups), parse_math=False
            )
            axes.hlines(
                ends[:-1] - 0.5, edges[0], edges[-1], color=drawing.theme.background, lw=1.5
            )
        drawing.targets.append(
            (
                axes,
                "cell",
                np.stack([np.full(len(order), np.nan), np.arange(len(order))], axis=1),
                order,
            )
        )
