"""A result in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from napari_te.entropy.compare import highest_level
from napari_te.entropy.course import NO_HISTORY
from napari_te.entropy.sample import Sample
from napari_te.model.result import LINK, Result
from napari_te.model.timegrid import display_unit, usual_interval
from napari_te.model.traces import Traces

FEW_CELLS = 100
CELLS_PER_COVARIANCE = 5
MAX_SPANS = 8
SIGNS = {1: "activating", -1: "inhibiting"}

Rows = dict[str, np.ndarray]


def summarise(result: Result) -> str:
    """Which reporter leads which, when, with what sign, and what could not be told."""
    table = _arrays(result.table)
    conditions = pd.unique(table["condition"])
    lines = []
    for condition in conditions:
        rows = _where(table, table["condition"] == condition)
        counts = rows["n_cells"][np.isfinite(rows["te"])]
        name = condition + " (negative control)" * (condition == result.settings.control)
        if not len(counts):
            lines += [f"{name}: nothing could be estimated ({rows['reason'][-1]})."]
            continue
        cells = f"{counts.min()} to {counts.max()}" if np.ptp(counts) else f"{counts[0]}"
        lines += [f"{name}, on {cells} cells:" if len(conditions) > 1 else f"On {cells} cells:"]
        lines += [f"- {line}" for line in _describe_condition(rows, result)]
    if result.comparison is not None:
        lines += ["Comparison:", *(f"- {line}" for line in _describe_comparison(result))]
    if result.notes:
        lines += ["Notes:", *(f"- {note}" for note in result.notes)]
    return "\n".join(lines)


def collect_notes(result: Result, traces: Traces, samples: Sequence[Sample]) -> tuple[str, ...]:
    """What a reader should know before trusting the calls."""
    table, settings = _arrays(result.table), result.settings
    notes = []
    if not settings.lags:
        chosen = result.table[LINK].drop_duplicates().to_numpy()
        listing = "; ".join(f"{x} → {y} ({p}, {q})" for x, y, p, q in chosen)
        notes.append(f"Lags (source, target) chosen from the data: {listing}.")
    if settings.window > 1:
        notes.append(f"Each time is the centre of a window of {settings.window} frames.")
    if settings.given:
        notes.append(f"The past of {', '.join(settings.given)} is allowed for.")
    size = table["source_lag"].max() + table["target_lag"].max()
    wanted = max(FEW_CELLS, CELLS_PER_COVARIANCE * (size + 2) * (size + 1) // 2)
    for sample in samples:
        counts = table["n_cells"][(table["condition"] == sample.condition) & (table["te"] >= 0)]
        if len(counts) and np.median(counts) < wanted:
            where = f" in {sample.condition}" if len(samples) > 1 else ""
            notes.append(
                f"There are few cells for these lags{where} (about {np.median(counts):.0f} at a "
                f"time; {wanted} or more are advisable), so weak links will be missed."
            )
    screened = [sample.condition for sample in samples]
    notes += [f"{name} has no kept cells." for name in traces.conditions if name not in screened]
    if table["directed"][table["condition"] == settings.control].any():
        notes.append(
            "The negative control has directed calls: suspect an artefact in the other conditions."
        )
    if len(samples) > 1:
        notes.append(_describe_levels(samples))
    return (*notes, *traces.notes)


def _arrays(table: pd.DataFrame) -> Rows:
    return {name: table[name].to_numpy() for name in table}


def _where(rows: Rows, mask: np.ndarray) -> Rows:
    return {name: values[mask] for name, values in rows.items()}


def _groups(rows: Rows, *names: str) -> Iterator[tuple[tuple, Rows]]:
    for key in dict.fromkeys(zip(*(rows[name] for name in names), strict=True)):
        matches = [rows[name] == value for name, value in zip(names, key, strict=True)]
        yield key, _where(rows, np.all(matches, axis=0))


def _describe_condition(rows: Rows, result: Result) -> Iterator[str]:
    for (source, target), own in _groups(rows, "source", "target"):
        directed = _where(own, own["directed"])
        for (sign,), calls in _groups(directed, "sign"):
            yield f"{source} leads {target} ({SIGNS[sign]}) at {_spans(calls['time'], result)}."
        unclear = _where(own, own["significant"] & ~np.isin(own["time"], directed["time"]))
        for (reason, sign), calls in _groups(unclear, "reason", "sign"):
            yield (
                f"{source} helps to predict {target} ({SIGNS[sign]}) at "
                f"{_spans(calls['time'], result)}, but the direction cannot be told ({reason})."
            )
        if not own["significant"].any():
            yield f"No link from {source} to {target} was found."
    untold = _where(rows, np.isnan(rows["p_adjusted"]) & (rows["reason"] != NO_HISTORY))
    for (reason,), missing in _groups(untold, "reason"):
        yield f"No verdict at {_spans(missing['time'], result)}: {reason}."


def _describe_comparison(result: Result) -> Iterator[str]:
    assert result.comparison is not None
    found = _arrays(result.comparison[result.comparison["different"]])
    found["higher"] = found["difference"] > 0
    keys = ("condition", "reference", "source", "target", "higher")
    for (condition, reference, source, target, higher), rows in _groups(found, *keys):
        yield (
            f"{source} → {target} is {'stronger' if higher else 'weaker'} in {condition} "
            f"than in {reference} at {_spans(rows['time'], result)}."
        )
    if not len(found["time"]):
        yield "No difference was found. A call in one condition and not in another is not one."


def _describe_levels(samples: Sequence[Sample]) -> str:
    levels = [(sample.condition, *highest_level(sample)) for sample in samples]
    listing = ", ".join(f"{units.max() + 1} {level} of {name}" for name, level, units in levels)
    note = f"The comparison resamples {listing}."
    if all(level == "replicates" for _, level, _ in levels):
        return note
    if len(samples) == 2 and not any(level == "replicates" for _, level, _ in levels):
        note += " Without named replicates only two dishes were compared:"
    else:
        note += " A condition without named replicates counts as one dish:"
    return note + " a difference may lie in the dishes and not in the conditions."


def _spans(times: np.ndarray, result: Result) -> str:
    """Times as text, with runs of neighbours joined: "1 to 3, 8 min"."""
    grid = np.unique(result.table["time"].to_numpy())
    factor, unit = display_unit(grid, result.time_unit)
    digits = max(1, 1 - int(np.floor(np.log10(usual_interval(grid) * factor))))
    slots = np.searchsorted(grid, np.unique(times))
    runs = np.split(grid[slots] * factor, np.flatnonzero(np.diff(slots) > 1) + 1)
    parts = [
        " to ".join(
            f"{time:.{digits}f}".removesuffix("." + "0" * digits)
            for time in np.unique(run[[0, -1]])
        )
        for run in runs
    ]
    text = ", ".join(parts[:MAX_SPANS])
    if unit in ("frame", ""):
        text = f"{unit or 'time'}{'s' if len(slots) > 1 else ''} {text}"
    else:
        text = f"{text} {unit}"
    return text + (f" and {len(parts) - MAX_SPANS} later spans" if len(parts) > MAX_SPANS else "")
