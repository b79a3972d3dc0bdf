"""The methods' sentences on events, conditions, features and gates."""

from collections.abc import Iterator

from napari_te.entropy.confirmation import speeds_among
from napari_te.entropy.replicates import PAIRED, WELCH
from napari_te.model.experiment import picks_among
from napari_te.model.gates import GATED_BY_RESPONSE
from napari_te.model.settings.reporters import SPEED
from napari_te.model.settings.workbench import STIMULUS
from napari_te.model.timegrid import display_unit, with_unit
from napari_te.model.traces import Traces
from napari_te.pipeline.analysis import Analysis
from napari_te.sensors.baseline import baseline_mask
from napari_te.sensors.behaviour import CELLS_FOR_DRIFT
from napari_te.sensors.responses import RESPONSE_IN_SDS


def describe_workbench(analysis: Analysis) -> list[str]:
    """Each is said only if it was done."""
    if (traces := analysis.traces) is None:
        return []
    return [
        *_events(traces),
        *_speed(analysis, traces),
        *_features(analysis, traces),
        *_gates(analysis, traces),
        *_comparison(analysis),
    ]


def _events(traces: Traces) -> Iterator[str]:
    factor, unit = display_unit(traces.times, traces.time_unit)
    times = {name: with_unit(f"{t * factor:.4g}", unit) for name, t in traces.events.items()}
    if listed := [f"{name} at {time}" for name, time in times.items()]:
        counted = ", counted from the stimulus" * (traces.stimulus_time == 0)
        yield f"Events{counted}: {', '.join(listed)}."


def _speed(analysis: Analysis, traces: Traces) -> Iterator[str]:
    if SPEED in traces.from_measures.values() and not analysis.of_tables:
        yield (
            "Speed was the step of a cell's centre from the frame before, less the drift that the"
            f" cells of a field shared if there were {CELLS_FOR_DRIFT} or more."
        )
    if analysis.result is not None and speeds_among(traces):
        yield (
            "A direction between speed and another reporter was accepted only if it also held in"
            " separate pairs of frames, each step against the reporter's mean over its pair."
        )


def _features(analysis: Analysis, traces: Traces) -> Iterator[str]:
    frames, sizes = analysis.experiment.traces.baseline, analysis.experiment.features.response_size
    if baseline_mask(traces, frames) is None:
        baseline = "the level between its pulses"
    elif frames:
        baseline = f"its mean over frames {frames[0]} to {frames[1]}"
    else:
        names = [name for name, time in traces.moments.items() if time == traces.onset]
        baseline = f"its mean before {[*names, 'time 0'][0].replace(STIMULUS, 'the stimulus')}"
    least = " or ".join(f"{size:g}" for size in sizes) or f"{RESPONSE_IN_SDS:g} SDs of its noise"
    yield (
        f"Each cell's amplitude and area under the curve were taken above {baseline}; it responded"
        f" if two frames in a row lay more than {least} from that."
    )


def _gates(analysis: Analysis, traces: Traces) -> Iterator[str]:
    gates = analysis.experiment.gates
    for name, gate in gates.group_gates:
        yield f"Cells with {gate.describe()} formed the group {name}."
    if gates.keep:
        listed = " and ".join(gate.describe() for gate in gates.keep_gates)
        yield f"Only cells with {listed} were kept."
    if gates.exclude:
        listed = " or ".join(gate.describe() for gate in gates.exclude_gates)
        yield f"Cells with {listed} were excluded."
    if picks_among(analysis.experiment.edits):
        yield "Only cells that were picked by hand were kept."
    if analysis.result and traces.cells["excluded"].str.startswith(GATED_BY_RESPONSE).any():
        yield (
            "Because selecting on a response can create links, a direction was accepted only if it"
            " also held without that selection."
        )


def _comparison(analysis: Analysis) -> Iterator[str]:
    table = analysis.cell_comparison
    tests = [] if table is None else [t for t in (PAIRED, WELCH) if (table["test"] == t).any()]
    if tests:
        yield (
            f"Features were compared between conditions on the means of the replicates, by"
            f" {' or '.join(tests).replace('paired', 'a paired')} with Holm's correction."
        )
