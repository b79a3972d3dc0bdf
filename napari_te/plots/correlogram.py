"""The cross-correlogram, before and after removing each cell's own response."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.plots.drawing import Drawing, short
from napari_te.plots.entropy import condition_name

MAX_PAIRS = 3
STAGES = {"before": "Each cell's level removed", "after": "Its whole response removed"}


def draw_correlograms(drawing: Drawing, result: Result, rows: pd.DataFrame | None = None) -> None:
    """A row for each pair of reporters in `rows`, and a line for each condition.

    A shared signal makes a symmetric peak. A link raises or lowers the side of its source.
    """
    if (table := result.correlograms) is None:
        raise InputError("This result was saved without correlograms. Screen the traces again.")
    rows = result.table if rows is None else rows
    conditions = rows["condition"].unique()
    wanted = {frozenset(pair) for pair in rows[["source", "target"]].drop_duplicates().to_numpy()}
    groups = table[table["condition"].isin(conditions)].groupby(["source", "target"], sort=False)
    pairs = [(pair, own) for pair, own in groups if frozenset(pair) in wanted][:MAX_PAIRS]
    colours = {name: drawing.theme.colour(at) for at, name in enumerate(conditions)}
    grid, text = drawing.panels(len(pairs), len(STAGES), sharex=True), drawing.theme.text
    for row, ((source, target), own) in enumerate(pairs):
        for column, (stage, title) in enumerate(STAGES.items()):
            axes = grid[row, column]
            axes.axhline(0, color=text, lw=0.6)
            axes.axvline(0, color=text, lw=0.6)
            for condition, course in own.groupby("condition", sort=False):
                lag, low, high = (course[name] for name in ("lag", f"{stage}_low", f"{stage}_high"))
                axes.fill_between(lag, low, high, color=colours[condition], alpha=0.18, lw=0)
                axes.plot(lag, course[stage], marker=".", ms=3, lw=1.3, color=colours[condition])
            axes.set_xlim(np.array([-1, 1]) * own["lag"].max())
            axes.locator_params(axis="x", integer=True, nbins=7)
            drawing.label(
                axes,
                f"← {short(target)} first   Lag (frames)   {short(source)} first →",
                "Correlation" * (column == 0),
                title * (row == 0),
            )
    lines = [
        (Line2D([], [], color=own), condition_name(name, result)) for name, own in colours.items()
    ]
    band = Patch(color=text, alpha=0.18, lw=0), f"{100 * result.settings.confidence:g}% interval"
    drawing.legend([*lines * (result.links["condition"].nunique() > 1), band])
