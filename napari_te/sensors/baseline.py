"""Bleaching and normalisation. Both rest on the baseline or a control, never on the response."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.traces import Traces

MIN_FRAMES_FOR_BLEACHING = 4
MOST_WITHOUT_A_LEVEL = 0.2
"""Of the cells. Traces whose baseline was subtracted before have about half at 0 or below."""


def correct_baseline(traces: Traces, settings: TraceSettings, control: str | None = None) -> Traces:
    """Correct bleaching, then normalise, as far as the settings ask for it."""
    if settings.bleaching == "control":
        if control not in traces.conditions:
            raise InputError("To fit bleaching on control cells, name the negative control.")
        traces = _unbleach(traces, (traces.cells["condition"] == control).to_numpy()[:, None])
    elif settings.bleaching == "baseline":
        traces = _unbleach(traces, _baseline(traces, settings))
    return _normalise(traces, _baseline(traces, settings)) if settings.normalise else traces


def baseline_mask(traces: Traces, frames: Sequence[int] = ()) -> np.ndarray | None:
    """Broadcasts to (cell, time); None without a baseline. `frames` are its first and last."""
    if frames:
        own = traces.measures.get("frame", np.arange(len(traces.times)))
        mask = (own >= frames[0]) & (own <= frames[1])
    else:
        mask = traces.times < (traces.onset or 0)
    return mask if mask.any() else None


def _baseline(traces: Traces, settings: TraceSettings) -> np.ndarray:
    if (mask := baseline_mask(traces, settings.baseline)) is None:
        raise InputError(
            "There is no baseline: give the stimulus frame (--stimulus-frame) with frames before "
            "it, or the baseline frames (--baseline)."
        )
    return mask


def _unbleach(traces: Traces, steady: np.ndarray) -> Traces:
    """Fit one exponential to each reporter, within cells, where nothing else should change."""
    steady = steady & traces.is_kept[:, None]
    values, notes = [], []
    for name, reporter in zip(traces.reporters, traces.values, strict=True):
        used = steady & (reporter > 0)
        if used.any(axis=0).sum() < MIN_FRAMES_FOR_BLEACHING:
            raise InputError(
                f"Bleaching of {name} cannot be fitted on fewer than {MIN_FRAMES_FOR_BLEACHING} "
                "frames. Use a longer baseline or a control, or turn the correction off."
            )
        middle = (used @ traces.times) / np.maximum(used.sum(axis=1), 1)
        elapsed = (traces.times - middle[:, None]) * used
        rate = (elapsed * np.log(np.where(used, reporter, 1))).sum() / np.square(elapsed).sum()
        decay = np.exp(rate * (traces.times - traces.times[0]))
        values.append(reporter / decay)
        notes.append(f"{name} was corrected for bleaching of {1 - decay[-1]:.1%} over the movie.")
    return replace(traces, values=np.array(values), notes=(*traces.notes, *notes))


def _normalise(traces: Traces, baseline: np.ndarray) -> Traces:
    used = baseline & np.isfinite(traces.values)
    level = np.where(used, traces.values, 0).sum(axis=2) / np.maximum(used.sum(axis=2), 1)
    kept = traces.is_kept
    for name, reporter, any_ in zip(traces.reporters, level, used.any(axis=2), strict=True):
        if (reporter[kept & any_] <= 0).sum() > MOST_WITHOUT_A_LEVEL * (kept & any_).sum():
            raise InputError(
                f"{name} cannot be divided by its baseline, which is 0 or below in many cells. "
                "It may be normalised already: turn normalisation off."
            )
    usable = (level > 0).all(axis=0)
    cells = traces.cells.copy()
    cells.loc[kept & ~usable, "excluded"] = "no baseline"
    values = traces.values / np.where(usable, level, np.nan)[:, :, None]
    return replace(traces, values=values, cells=cells)
