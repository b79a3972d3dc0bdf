"""What a reader should know before trusting the calls."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from napari_te.entropy.comparison import highest_level
from napari_te.entropy.sample import Sample
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.tampering import describe_smoothing
from napari_te.model.result import Result
from napari_te.model.timegrid import display_unit, ordinary_steps, usual_interval
from napari_te.model.traces import Traces

FEW_CELLS = 50
"""With fewer, even a strong link that lasts is often missed."""


def collect_notes(result: Result, traces: Traces, samples: Sequence[Sample]) -> tuple[str, ...]:
    """The screen's notes, then those of the traces."""
    settings, timeline = result.settings, samples[0].timeline
    notes = [*describe_smoothing(traces, timeline.frames), *_describe_paces(timeline, traces)]
    if result.links["precedes"].any() and not (traces.delays or settings.delays):
        notes.append(
            "The delay between the reporters' exposures is unknown, and one that is taken later"
            " can seem to lead. If it is more than a few percent of the interval, give it as"
            " Reporter delays."
        )
    if not settings.lags:
        listing = "; ".join(
            f"{link.source} → {link.target} ({link.source_lag}, {link.target_lag})"
            for link in result.tested
        )
        notes.append(f"Lags (source, target) of single frames, chosen from the data: {listing}.")
    if settings.window > 1:
        notes.append(f"Each time is the centre of a window of {settings.window} frames.")
    if settings.given:
        notes.append(f"The past of {', '.join(settings.given)} is allowed for.")
    notes += _describe_few_cells(result.table, len(samples) > 1)
    screened = [sample.condition for sample in samples]
    notes += [f"{name} has no kept cells." for name in traces.conditions if name not in screened]
    if result.links["directed"][result.links["condition"] == settings.control].any():
        notes.append(
            "The negative control has directed calls: suspect an artefact in the other conditions."
        )
    if result.comparison is not None:
        notes.append(_describe_levels(samples))
    return (*notes, *traces.notes)


def _describe_few_cells(table: pd.DataFrame, by_name: bool) -> Iterator[str]:
    estimated, conditions = table["te"].notna().to_numpy(), table["condition"].to_numpy()
    counts = table["n_cells"].to_numpy()
    usual = {
        name: np.median(counts[estimated & (conditions == name)])
        for name in dict.fromkeys(conditions[estimated])
    }
    places = [
        f"in {name} " * by_name + f"(about {count:.0f} at a time)"
        for name, count in usual.items()
        if count < FEW_CELLS
    ]
    if places:
        where = ", ".join(places)
        yield f"There are few cells {where}, so only strong links that last can be found."


def _describe_paces(timeline: Timeline, traces: Traces) -> Iterator[str]:
    steps = np.sort(timeline.steps[timeline.history > 0])
    if not len(steps):
        return
    if not ordinary_steps(np.array([0, steps[0]]), steps[-1])[0]:
        factor, unit = display_unit(traces.times, traces.time_unit)
        yield (
            f"The interval changes, from {steps[0] * factor:.3g} to {steps[-1] * factor:.3g}"
            f"{f' {unit}' * bool(unit)}. Each stretch of even frames is screened at its own pace,"
            " so a lag is one of its steps."
        )
    elif (stride := round(steps[0] / usual_interval(traces.times))) > 1:
        yield f"All reporters are there only every {stride} frames, so one lag is {stride} frames."


def _describe_levels(samples: Sequence[Sample]) -> str:
    levels = [(sample, *highest_level(sample)) for sample in samples]
    listing = ", ".join(
        f"{own.n_cells if level == 'cells' else units.max() + 1} {level} of {own.condition}"
        for own, level, units in levels
    )
    note = f"The comparison resamples {listing}."
    if all(level == "replicates" for _, level, _ in levels):
        return note
    if len(samples) == 2 and not any(level == "replicates" for _, level, _ in levels):
        note += " Without named replicates only two dishes were compared:"
    else:
        note += " A condition without named replicates counts as one dish:"
    return note + " a difference may lie in the dishes and not in the conditions."
