"""How many cells does an experiment need?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from napari_te.model.errors import InputError
from napari_te.model.result import LINK, Plan, Result
from napari_te.model.settings.screening import PlanSettings, ScreenSettings

USUAL_FRAMES = 60
CELL_COUNTS = np.unique(np.geomspace(10, 10_000_000, 4000).astype(int))
LINKED_CHI2 = 3.5
"""A stretch of a pilot counts as linked while its score beats chance by this, on average."""


def plan(pilot: Result | None = None, **options: Any) -> Plan:
    """The cells needed to find a link at a time when it acts, with a power curve.

    Give a `pilot` result, whose strongest link is taken, or the expected `te` in nats.
    `options` are the fields of `PlanSettings`, and `lags`, `window` and `alpha` as in `screen`;
    a pilot's link keeps the lags and window that it was screened with.

    >>> 250 < plan(te=0.03, lags=[1]).cells < 400
    True
    """
    own = {name: options.pop(name) for name in list(options) if name in PlanSettings.model_fields}
    wanted = PlanSettings(**own)
    if wanted.te is not None:
        settings = ScreenSettings(**options)
        lag = max(settings.lags, default=1)
        r2 = float(-np.expm1(-2 * wanted.te))
        signal = settings.window * r2 / (1 + r2 + settings.window * r2)
        # The asymmetry is the difference of two lagged covariances, so it has twice the noise.
        asymmetry = settings.window * r2 / (2 + r2 + settings.window * r2)
        n_times, n_pairs = wanted.frames or USUAL_FRAMES, 2
        basis = f"a link of {wanted.te:g} nats"
    elif pilot is not None:
        settings = pilot.settings.changed(**{k: v for k, v in options.items() if k == "alpha"})
        signal, asymmetry, lag, basis = _strongest_link(pilot)
        n_times = wanted.frames or pilot.table["time"].nunique()
        n_pairs = len(pilot.table[["condition", "source", "target"]].drop_duplicates())
    else:
        raise InputError("Give a pilot result or the expected transfer entropy (--te).")

    # Neighbouring windows, and the lags of one direction, are far from independent tests.
    n_tests = n_pairs * n_times * max(1.0, 0.7 * (len(settings.lags) or 3))
    level = settings.alpha / (n_tests / settings.window**0.2)
    significant = _power(signal, lag, level, settings.window)
    directed = np.minimum(significant, _power(asymmetry, 1, 2 * level, settings.window))
    cells, cells_directed = _first(significant, wanted.power), _first(directed, wanted.power)
    if cells is None:
        raise InputError(f"Even {CELL_COUNTS[-1]:,} cells would not find so weak a link.")
    shown = 2 * max(cells, min(cells_directed or 0, 5 * cells)) >= CELL_COUNTS
    curve = pd.DataFrame({"cells": CELL_COUNTS, "significant": significant, "directed": directed})
    summary = (
        f"To find {basis} at {wanted.power:.0%} of the times when it acts, "
        f"plan on {cells:,} cells with complete traces in each condition"
    )
    if cells_directed is None:
        summary += ". The pilot gives no sign that more cells would tell its direction."
    elif cells_directed == cells:
        summary += ". That is enough to tell its direction too."
    else:
        summary += f", or up to {cells_directed:,} to tell its direction too."
    return Plan(cells, cells_directed, wanted.power, curve[shown & (significant > 0)], summary)


def _power(signal: float, dof: int, level: float, window: int) -> np.ndarray:
    """Power at each of `CELL_COUNTS` for a score that gains `signal` in χ² with each cell."""
    # A sum that is scaled by its own terms has lighter tails than a normal one, and varies less.
    kurtosis = 3 + 6 / window
    critical = special.chdtri(dof, level)
    possible = 1.3 * critical < CELL_COUNTS  # such a sum cannot pass the number of its terms
    critical = critical / (1 + kurtosis * critical / (7 * CELL_COUNTS))
    spread = 1 / np.sqrt(1 + (0.25 + 0.75 * kurtosis) * signal)
    power = special.ndtr(
        (np.sqrt(CELL_COUNTS * max(signal, 0) + dof - 1) - np.sqrt(critical)) / spread
    )
    return np.minimum.accumulate(power[::-1])[::-1] * possible


def _first(power: np.ndarray, wanted: float) -> int | None:
    enough = CELL_COUNTS[power >= wanted]
    return int(enough[0]) if len(enough) else None


def _strongest_link(pilot: Result) -> tuple[float, float, int, str]:
    """Per-cell χ² of score and asymmetry in the pilot's best stretch, its lag, and its name.

    A whole stretch is averaged because the times that happened to pass overstate the link.
    """
    rows = pd.concat([pilot.table, pilot.evidence], axis=1)
    rows = rows[rows["score"].notna() & (rows["condition"] != pilot.settings.control)]
    stretches = []
    for _, course in rows.groupby(["condition", *LINK], sort=False):
        excess = (course["score"] - course["source_lag"]).to_numpy()
        gain = excess - max(LINKED_CHI2, 0.3 * excess.max())
        total = np.concatenate([[0], np.cumsum(gain)])
        rise = total - np.minimum.accumulate(total)
        end = int(rise.argmax())
        stretch = course.iloc[int(total[: end + 1].argmin()) : end]
        if stretch["significant"].any():
            stretches.append((rise[end], stretch))
    if not stretches:
        raise InputError(
            "The pilot shows no significant link to plan from. "
            "Give the transfer entropy that you hope to find (--te) instead."
        )
    best = max(stretches, key=lambda entry: entry[0])[1]
    first = best.iloc[0]
    n_cells = best["n_cells"].mean()
    signal = (best["score"].mean() - first["source_lag"]) / n_cells
    asymmetry = max(best["asymmetry"].mean(), 0) ** 2 / n_cells
    name = f"the pilot's link {first['source']} → {first['target']}"
    return signal, asymmetry, int(first["source_lag"]), name
