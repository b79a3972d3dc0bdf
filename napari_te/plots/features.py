"""The cells' features: by condition with their replicates, as a histogram, or two as a scatter."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from napari_te.entropy.replicates import replicate_means
from napari_te.model.cell_table import find_feature, numbers_of
from napari_te.model.errors import InputError
from napari_te.model.gates import GATED
from napari_te.plots.crowding import MAX_LINES
from napari_te.plots.drawing import Drawing, Entry, short

MOST_FEATURES, MOST_COLUMNS = 12, 3
MOST_DOTS = 3000
"""In one panel of conditions. More only darken the same outline, and make an SVG slow."""
MOST_BINS = 50
WILD = 0.01
"""The share of each condition's cells, at either end, that does not set the scale."""
AXIS_INCHES, LOWEST_ROW = 0.7, 1.2
SKEW_FOR_LOG = 20
"""A feature whose largest value is this many times its median gets a logarithmic axis."""
MARKERS = "oDs^vP<>X*"
Clock = tuple[float, str]
"""The factor and the unit in which times are shown."""


def draw_features(
    drawing: Drawing,
    cells: pd.DataFrame,
    features: Sequence[str],
    conditions: Sequence[str],
    comparison: pd.DataFrame | None = None,
    clock: Clock = (1, ""),
) -> None:
    """A panel for each feature: small dots are cells, large ones the means of replicates."""
    kept = cells[cells["excluded"] == ""]
    if not (conditions := [name for name in conditions if name in set(kept["condition"])]):
        raise InputError("No cell is kept, so there is nothing to draw. See the exclusions.")
    across = min(len(features), MOST_COLUMNS if len(conditions) <= MAX_LINES else 1)
    most = min(across * max(int((drawing.size[1] - AXIS_INCHES) / LOWEST_ROW), 1), MOST_FEATURES)
    cut: Entry = (None, f"first {most} of {len(features)} features")
    remarks = [cut] * (len(features) > most)
    features = [find_feature(name, cells.columns) for name in features[:most]]
    grid = drawing.panels(-(-len(features) // across), across, sharex=True)
    panels, has_outliers = list(grid.flat[: len(features)]), False
    for axes, feature in zip(panels, features, strict=True):
        has_outliers |= _draw_feature(drawing, axes, cells, kept, feature, conditions, clock)
        if comparison is not None:
            _write_tests(drawing, axes, comparison[comparison["feature"] == feature], conditions)
    for axes in grid.flat[len(features) :]:
        axes.set_visible(False)
    _name_conditions(drawing, panels, across, conditions)
    drawing.legend(_entries(drawing, has_outliers, bool(_replicates(kept))) + remarks)
    drawing.record(lambda: _numbers(kept, features, conditions, clock))


def draw_distribution(
    drawing: Drawing,
    cells: pd.DataFrame,
    features: Sequence[str],
    conditions: Sequence[str],
    time_unit: str = "",
) -> None:
    """A histogram of one feature or a scatter of two, in their own units. Gated cells are grey."""
    axes, reasons = drawing.panels()[0, 0], cells["excluded"]
    values = np.array([numbers_of(cells, name) for name in features])
    known = np.isfinite(values).all(axis=0)
    gated = known & reasons.str.startswith(GATED).to_numpy()
    kept = known & (reasons == "").to_numpy()
    if not (shown := gated | kept).any():
        raise InputError(f"No kept cell has {' and '.join(features)}.")
    labels = [feature_axis(name, (1, time_unit))[1] for name in features]
    drawing.label(axes, *[*labels, "Cells"][:2])
    for own, set_scale in zip(values[:, shown], (axes.set_xscale, axes.set_yscale), strict=False):
        if own.min() > 0 and own.max() > SKEW_FOR_LOG * np.median(own):
            set_scale("log")
    names = cells["condition"].to_numpy()
    layers = [(gated, drawing.theme.muted)] + [
        (kept & (names == name), drawing.theme.condition(name)) for name in conditions
    ]
    drawing.record(lambda: _numbers(cells[shown], features, conditions, (1, time_unit)))
    if len(features) == 1:
        edges, top = _edges(values[0, shown], axes.get_xscale() == "log"), 0
        for mask, colour in (*layers[1:], layers[0]):
            bottom, top = top, top + np.histogram(values[0, mask], edges)[0]
            axes.stairs(top, edges, baseline=bottom, fill=True, color=colour, lw=0)
    else:
        for mask, colour in layers:
            size = 5 if shown.sum() < 500 else 3
            axes.plot(*values[:, mask], ".", color=colour, ms=size, mew=0, alpha=0.7)
        drawing.targets.append((axes, "cell", values[:, shown].T, np.flatnonzero(shown)))


def feature_axis(name: str, clock: Clock) -> tuple[float, str]:
    """The factor for a feature's values, and its label with the unit."""
    factor, unit = clock
    words = name.replace("_", " ").replace("peak time", "time to peak")
    if re.search("_(peak_time|duration)(_after_.*)?$", name):
        return factor, words + f" ({unit})" * bool(unit)
    if re.search("_auc(_after_.*)?$", name):
        return factor, words.replace(" auc", " AUC") + f" (× {unit})" * bool(unit)
    return 1, words


def _draw_feature(
    drawing: Drawing,
    axes: Axes,
    cells: pd.DataFrame,
    kept: pd.DataFrame,
    feature: str,
    conditions: Sequence[str],
    clock: Clock,
) -> bool:
    """Returns whether some cells are off the scale."""
    factor, label = feature_axis(feature, clock)
    drawing.label(axes, y=label)
    values = numbers_of(cells, feature) * factor
    means = replicate_means(cells, feature)["mean"] * factor
    shown = values.clip(*_usual_range(values[kept.index], kept["condition"], means))
    known, replicates = kept.index[np.isfinite(values[kept.index])].to_numpy(), _replicates(kept)
    names, has_outliers = cells["condition"].to_numpy()[known], False
    for at, name in enumerate(conditions):
        if not len(rows := known[names == name]):
            continue
        colour = drawing.theme.condition(name)
        _draw_cells(drawing, axes, at, rows, shown, colour, MOST_DOTS // len(conditions))
        for marker, side in (("v", values < shown), ("^", values > shown)):
            if len(beyond := rows[side[rows]]):
                axes.plot(at, shown[beyond[0]], marker, color=colour, ms=5)
                has_outliers = True
        _draw_replicates(drawing, axes, at, means.loc[name], replicates)
    if not len(known):
        axes.text(
            0.5, 0.5, "no cell has one", ha="center", transform=axes.transAxes, **drawing.small
        )
        axes.set_yticks([])
    elif not np.ptp(values[known]):  # one value has no scale of its own
        axes.set_ylim(*sorted((0, 1.2 * values[known[0]] or 1)))
    return has_outliers


def _replicates(kept: pd.DataFrame) -> list[str]:
    return [name for name in kept["replicate"].unique() if name]


def _name_conditions(
    drawing: Drawing, panels: list[Axes], across: int, conditions: Sequence[str]
) -> None:
    """Below the lowest panel of each column; slanted, if they would run into each other."""
    names = [short(name) for name in conditions]
    room = (drawing.size[0] / across - AXIS_INCHES) / len(names)
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    style: dict = slant if max(map(drawing.width_of, names)) > room else {}
    for axes in panels:
        axes.set_xticks(range(len(names)), names, parse_math=False, **style)
        axes.set_xlim(-0.6, len(names) - 0.4)
    for axes in panels[-across:]:
        axes.tick_params(labelbottom=len(names) > 1)


def _entries(drawing: Drawing, has_outliers: bool, has_replicates: bool) -> list[Entry]:
    sign = partial(Line2D, [], [], color=drawing.theme.text, lw=0)
    return [
        (sign(marker=".", alpha=0.5), "cell"),
        *[(sign(marker="^", ms=4), "cells off the scale")] * has_outliers,
        *[(sign(marker="o", mfc="none"), "replicate")] * has_replicates,
        (sign(lw=2), "mean of these" if has_replicates else "mean"),
    ]


def _numbers(
    cells: pd.DataFrame, features: Sequence[str], conditions: Sequence[str], clock: Clock
) -> pd.DataFrame:
    cells = cells[cells["condition"].isin(conditions)]
    axes = {name: feature_axis(name, clock) for name in features}
    columns = {label: factor * numbers_of(cells, name) for name, (factor, label) in axes.items()}
    return cells[["condition", "replicate", "field", "cell", "excluded"]].assign(**columns)


def _edges(values: np.ndarray, is_log: bool) -> np.ndarray:
    """Counts and frame times get a bin each, or some bins would hold two and some none."""
    distinct = np.unique(values)
    if is_log:
        return np.geomspace(distinct[0], distinct[-1], MOST_BINS + 1)
    step = np.diff(distinct).min() if len(distinct) > 1 else 1
    if np.allclose((places := (distinct - distinct[0]) / step), np.rint(places), rtol=0, atol=1e-3):
        width = step * np.ceil((places[-1] + 1) / MOST_BINS)
        return np.arange(distinct[0] - step / 2, distinct[-1] + width, width)
    return np.histogram_bin_edges(values, int(np.clip(2 * np.sqrt(len(values)), 8, MOST_BINS)))


def _usual_range(
    values: np.ndarray, conditions: pd.Series, means: pd.Series
) -> tuple[float, float]:
    """Without the few wild cells that would flatten all others, and with every mean."""
    ends = pd.Series(values).groupby(conditions.to_numpy()).quantile([WILD, 1 - WILD])
    low, high = min(ends.min(), means.min()), max(ends.max(), means.max())
    return (low - (high - low) / 2, high + (high - low) / 2) if high > low else (-np.inf, np.inf)


def _draw_cells(
    drawing: Drawing,
    axes: Axes,
    at: int,
    rows: np.ndarray,
    values: np.ndarray,
    colour: str,
    most: int,
) -> None:
    """Spread sideways by how crowded each height is. Of many, an even sample by rank is drawn."""
    rows = rows[np.argsort(values[rows], kind="stable")]
    counts, edges = np.histogram(values[rows], 20)
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))]
    crowding = np.interp(values[rows], (edges[1:] + edges[:-1]) / 2, counts / counts.max())
    x = at + 0.4 * crowding * np.random.default_rng(0).uniform(-1, 1, len(rows))
    size, alpha = (4, 0.45) if len(values) > 20 else (10, 0.9)
    axes.plot(x, values[rows], ".", color=colour, ms=size, mew=0, alpha=alpha)
    drawing.targets.append((axes, "cell", np.stack([x, values[rows]], axis=1), rows))


def _draw_replicates(
    drawing: Drawing, axes: Axes, at: int, means: pd.Series, replicates: Sequence[str]
) -> None:
    text = drawing.theme.text
    axes.plot([at - 0.3, at + 0.3], [means.mean()] * 2, color=text, lw=2, solid_capstyle="butt")
    offsets = np.linspace(-0.2, 0.2, len(means) + 2)[1:-1]
    for offset, (name, mean) in zip(offsets, means.items(), strict=True):
        if name:
            marker = MARKERS[replicates.index(name) % len(MARKERS)]
            axes.plot(at + offset, mean, marker, ms=6, mec=text, mfc=drawing.theme.background)


def _write_tests(
    drawing: Drawing, axes: Axes, tests: pd.DataFrame, conditions: Sequence[str]
) -> None:
    tests = tests[tests["p_adjusted"].notna()]
    texts = {name: f"p = {p:.2g}" for name, p in tests[["condition", "p_adjusted"]].to_numpy()}
    for name, text in (dict.fromkeys(tests["reference"], "ref.") | texts).items():
        axes.text(
            conditions.index(name),
            1.01,
            text if len(conditions) < 4 else text.removeprefix("p = "),
            transform=axes.get_xaxis_transform(),
            ha="center",
            va="bottom",
            rotation=90 * (len(conditions) > 4),
            color=drawing.theme.text,
            fontsize=drawing.font_size - 1,
        )
