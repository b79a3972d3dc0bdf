"""How many cells does an experiment need?"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from napari_te.entropy.ladder import SMALLEST_EFFECT
from napari_te.entropy.lag_choice import longest_delay
from napari_te.entropy.periods import Tests, penalty, period_lengths
from napari_te.model.errors import InputError
from napari_te.model.result import LANE, Plan, Result
from napari_te.model.settings.screening import PlanSettings, ScreenSettings

USUAL_FRAMES = 60
CELL_COUNTS = np.unique(np.geomspace(8, 10_000_000, 1500).astype(int))
FITTED = 4
"""The mean, two levels and a lag of the target are fitted at each time, and cost as many cells."""
ENOUGH_REPLICATES = 100_000
"""None is drawn for a plan, but the settings refuse a small alpha with few."""


@dataclass(frozen=True)
class Design:
    """A link, and the screen that must find it."""

    effects: np.ndarray
    """A cell's mean score in SDs among cells: for prediction, asymmetry and the sides' sum."""
    duration: int
    frames: int
    directions: int
    settings: ScreenSettings

    def lasting(self, duration: int) -> "Design":
        """The same link for a longer or shorter time."""
        duration = min(duration, self.frames)
        effects = self.effects * np.sqrt(duration / self.duration)
        return replace(self, effects=effects, duration=duration)

    def power(self) -> tuple[np.ndarray, np.ndarray]:
        """At each of `CELL_COUNTS`: the chance of a significant, and of a directed, period."""
        alpha, window, critical = self.settings.alpha, self.settings.window, self._critical()
        # No tested period fits exactly: a shorter one misses some, a longer one dilutes the link.
        lengths = np.array([*period_lengths(self.frames), self.frames])
        shares = np.sqrt(np.minimum(lengths / self.duration, self.duration / lengths))
        bars = critical + penalty(lengths, self.frames)
        best = int(np.argmax(shares / bars))
        level = float(2 * special.ndtr(-bars[best]))
        predicts, ordered = (
            _power(effect * shares[best], level, self.duration) for effect in self.effects[:2]
        )
        if self.duration <= window:  # the table's rows have the other half of the level
            rows = self.directions * self.frames / window * max(len(self.settings.lags), 1)
            effect = self.effects[0] * np.sqrt(self.duration / window)
            predicts = np.maximum(predicts, _power(effect, alpha / 2 / rows, window))
        signed = _power(self.effects[2], 2 * alpha, self.duration)
        is_read = self.effects[1] > SMALLEST_EFFECT
        return predicts, np.minimum(predicts, ordered) * signed * is_read

    def _critical(self) -> float:
        """The scan's, by Bonferroni: its overlap makes up for the half of the level that it has."""
        tests = Tests(self.frames, longest_delay(self.frames, self.settings))
        penalties, counts = np.unique(tests.penalty, return_counts=True)
        values = np.linspace(6, -2, 200)
        levels = 2 * self.directions * special.ndtr(-values[:, None] - penalties) @ counts
        return float(np.interp(self.settings.alpha, levels, values))


def plan(pilot: Result | None, wanted: PlanSettings, settings: ScreenSettings) -> Plan:
    """The cells needed to find a link of the expected size, or the clearest one of a pilot."""
    if wanted.te is not None:
        r2 = float(-np.expm1(-2 * wanted.te))
        # The asymmetry and the sides' sum each have two lagged products, so twice the noise.
        effects = np.sqrt(r2 / (np.array([1, 2, 2]) + r2))
        design = Design(effects, 1, wanted.frames or USUAL_FRAMES, 2, settings)
        design, name = design.lasting(settings.window), f"a link of {wanted.te:g} nats"
    elif pilot is not None:
        design, name = _clearest_link(pilot, settings.alpha)
        design = replace(design, frames=wanted.frames or design.frames)
    else:
        raise InputError("Give a pilot result or the expected transfer entropy (--te).")
    design = design.lasting(wanted.duration or design.duration)

    significant, directed = design.power()
    cells, cells_directed = (_first(curve, wanted.power) for curve in (significant, directed))
    if cells is None:
        raise InputError(f"Even {CELL_COUNTS[-1]:,} cells would not find so weak a link.")
    summary = (
        f"For a chance of {wanted.power:.0%} to find {name} that lasts {design.duration} of"
        f" {design.frames} frames, plan on {cells:,} cells with complete traces in each condition"
    )
    if cells_directed is not None:
        summary += f", and on {cells_directed:,} to call it directed."
    elif wanted.te is None:
        summary += ". The pilot gives no sign that more cells would make it directed."
    else:
        summary += ". A link so weak and brief is never called directed."
    if wanted.te is not None and wanted.duration is None and design.duration < design.frames // 2:
        half = design.lasting(design.frames // 2)
        longer = [_first(curve, wanted.power) for curve in half.power()]
        summary += f" If it lasts {half.duration} frames, {longer[0]:,} will do"
        summary += f", or {longer[1]:,} for directed." if longer[1] else "."
    shown = 2 * max(cells, min(cells_directed or 0, 5 * cells)) >= CELL_COUNTS
    curve = pd.DataFrame({"cells": CELL_COUNTS, "significant": significant, "directed": directed})
    return Plan(cells, cells_directed, wanted.power, curve[shown], summary)


def _power(effect: float, level: float, n_frames: int) -> np.ndarray:
    """Of a two-sided t test among the cells, by the normal approximation to the noncentral t."""
    dof = CELL_COUNTS - FITTED
    student, normal = -special.stdtrit(dof, level / 2), -special.ndtri(level / 2)
    # A sum of few products has heavy tails, which make those of its t statistic light (Edgeworth).
    critical = normal * (student / normal) ** (1 - 2 / n_frames)
    shortfall = critical * (1 - 1 / (4 * dof)) - effect * np.sqrt(dof)
    power = special.ndtr(-shortfall / np.sqrt(1 + critical**2 / (2 * dof)))
    return np.minimum.accumulate(power[::-1])[::-1]


def _first(power: np.ndarray, wanted: float) -> int | None:
    enough = CELL_COUNTS[power >= wanted]
    return int(enough[0]) if len(enough) else None


def _clearest_link(pilot: Result, alpha: float) -> tuple[Design, str]:
    rows = pilot.periods
    rows = rows[rows["significant"] & (rows["condition"] != pilot.settings.control)]
    if rows.empty:
        raise InputError(
            "The pilot shows no significant link to plan from. "
            "Give the transfer entropy that you hope to find (--te) instead."
        )
    best = rows.sort_values(["directed", "precedes", "prediction"]).iloc[-1]
    # An asymmetry that did not pass is the largest of many by chance, and tells nothing.
    z = best[["prediction", "asymmetry", "sides"]].to_numpy(float, na_value=0)
    z = z * [1, best["directed"], best["directed"]]
    # Such a z is scaled by the scores' squares, which hold the effect too.
    effects = z / np.sqrt(np.maximum(best["n_cells"] - FITTED - z**2, 1))
    directions = len(pilot.links[LANE].drop_duplicates())
    settings = pilot.settings.changed(alpha=alpha, replicates=ENOUGH_REPLICATES)
    design = Design(
        effects, max(best["frames"], 1), pilot.table["time"].nunique(), directions, settings
    )
    return design, f"the pilot's link {best['source']} → {best['target']}"
