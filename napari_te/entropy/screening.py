"""The screen: every direction, period and condition, up the ladder of verdicts."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.entropy.checks import check_traces, chosen_periods, require_estimates
from napari_te.entropy.comparison import compare_frames, differing_periods, estimate_replicates
from napari_te.entropy.confirmation import confirmed, other_views
from napari_te.entropy.evidence import gather_evidence
from napari_te.entropy.lag_choice import longest_delay
from napari_te.entropy.notes import collect_notes
from napari_te.entropy.periods import Tests
from napari_te.entropy.sample import split_conditions
from napari_te.entropy.sharing import Crew
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.swapping import swap_partners
from napari_te.entropy.tampering import without_held_values
from napari_te.entropy.verdicts import judge
from napari_te.model.errors import InputError
from napari_te.model.host import one_blas_thread
from napari_te.model.measurements import Columns
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import PERIOD_COLUMNS, UNITS_PER_NAT, Result
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces

IN_NATS = [
    "te",
    "ci_low",
    "ci_high",
    "threshold",
    "te_adjusted",
    "threshold_adjusted",
    "difference",
]


def screen(traces: Traces, settings: ScreenSettings, progress: Progress = no_progress) -> Result:
    """Screen every ordered pair of reporters in each condition, and compare the conditions.

    Each rung holds the error rate `alpha` over the whole result.
    """
    traces, settings = without_held_values(traces), settings.with_paper_lags()
    # One thread keeps the order of sums, and so the result, the same on every machine.
    with one_blas_thread:
        result = _screen(traces, settings, progress, compare=True)
        for view, reporters, doubt in other_views(traces):
            if result.links["precedes"].any():
                try:
                    links = _screen(view, settings, progress, compare=False).links
                except InputError:  # such as too few frames, so nothing is confirmed
                    links = result.links[:0]
                result = confirmed(result, links, reporters, doubt)
        if settings.swap_control:
            swapped = _screen(swap_partners(traces, settings.seed), settings, progress, False)
            result = replace(result, swapped=swapped.links[swapped.evidence["found"]])
    return result


def _screen(traces: Traces, settings: ScreenSettings, progress: Progress, compare: bool) -> Result:
    timeline = Timeline.of(traces)
    check_traces(traces, len(timeline), settings)
    samples = split_conditions(traces, settings.given, timeline)
    chosen = chosen_periods(timeline.times, traces, settings)
    tests = Tests(len(timeline), longest_delay(len(timeline), settings), chosen)
    delays = _delays(traces, timeline, settings)
    crew = Crew.of(samples, progress)
    evidence = gather_evidence(samples, delays, tests, settings, crew, compare)

    reach = longest_delay(len(timeline), settings.changed(lags=()))
    rows = crew.map(
        "Judging",
        lambda own: judge(own, evidence, traces.reporters, reach, settings),
        evidence.conditions,
    )
    table = _joined([block for own in rows for block in own.frames])
    require_estimates(table)
    periods = pd.DataFrame([row for own in rows for row in own.periods])
    tables = {
        "table": table,
        "links": periods[PERIOD_COLUMNS],
        "evidence": periods.drop(columns=PERIOD_COLUMNS),
        "correlograms": _joined([block for own in rows for block in own.correlograms]),
        "replicates": estimate_replicates(samples, evidence.table_links, settings.window),
    }
    if evidence.contrasts:
        tables["differences"] = differences = differing_periods(evidence.contrasts, settings, crew)
        tables["comparison"] = compare_frames(samples, evidence.table_links, differences, settings)
    result = Result(
        **{name: _in_unit(own, settings.unit) for name, own in tables.items()},  # type: ignore[arg-type]
        tested=tuple(evidence.table_links),
        longest_delay=tests.bands[-1][-1],
        settings=settings,
        time_unit=traces.time_unit,
        stimulus_time=traces.stimulus_time,
        moments=traces.moments,
    )
    return replace(result, notes=collect_notes(result, traces, samples))


def _delays(traces: Traces, timeline: Timeline, settings: ScreenSettings) -> dict[str, np.ndarray]:
    """A delay is a share of the movie's usual interval; here, of each frame's own step."""
    shares = dict(zip(traces.reporters, settings.delays, strict=False)) or traces.delays
    scale = usual_interval(traces.times) / timeline.steps
    return {name: shares.get(name, 0.0) * scale for name in traces.reporters}


def _joined(blocks: Sequence[Columns]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]})


def _in_unit(table: pd.DataFrame | None, unit: str) -> pd.DataFrame | None:
    if table is None or unit == "nats":
        return table
    return table.assign(
        **{name: table[name] * UNITS_PER_NAT[unit] for name in IN_NATS if name in table}
    )
