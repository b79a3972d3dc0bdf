"""A methods text that states what was done, and nothing else."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from napari_te.model.corrections import Facts
from napari_te.model.experiment import BY_HAND, Edit
from napari_te.model.gates import GATED
from napari_te.model.settings.reporters import Reporter
from napari_te.model.settings.workbench import parse_pair
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces
from napari_te.model.version import __version__
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.saving import readings_of
from napari_te.report.imaging_methods import Imaging, channel_name, describe_quality
from napari_te.report.phrases import counted, counted_span, listed
from napari_te.report.screen_methods import describe_screen
from napari_te.report.workbench_methods import describe_workbench

CITATION = (
    'Imaizumi et al., "Assessing transfer entropy from biochemical data", Phys. Rev. E 105, 034403'
    " (2022), arXiv:2111.04931."
)
CORRECTED = {"corrected": "Fc/DD", "nfret": "Fc/√(DD·AA)", "efficiency": "Fc/(Fc + G·DD)"}
MOST_NAMED = 8
"""Of tables or conditions. More would drown the paragraph."""


def describe_methods(analysis: Analysis) -> str:
    """Text that a paper's methods section can start from, with a line for each paragraph."""
    traces, imaging = analysis.traces, Imaging(analysis)
    measuring = [f"Data were analysed with napari-te {__version__}."]
    measuring += _tables(analysis) if analysis.of_tables else imaging.sentences()
    if traces is None:
        return " ".join(measuring)
    measuring += _reporters(analysis, imaging.facts.values())
    preparing = [
        *(describe_quality(analysis) if analysis.tracked else ()),
        *_by_hand(analysis.experiment.edits, traces),
        *_arrangement(analysis, traces),
        *_baseline(analysis, traces),
        *describe_workbench(analysis),
        _kept(traces),
    ]
    screening = [*describe_screen(analysis.result, traces)] if analysis.result else []
    return "\n".join(" ".join(own) for own in (measuring, preparing, screening) if own)


def _tables(analysis: Analysis) -> Iterator[str]:
    readings = readings_of(analysis)
    names = [*dict.fromkeys(reading.table for reading in readings)]
    source = listed(names) if len(names) <= MOST_NAMED else counted(len(names), "table")
    yield f"Traces were read from {source or 'tables'}."
    backgrounds = {
        column: None
        for reading in readings
        for column, role in zip(reading.columns, reading.roles, strict=True)
        if role == "background"
    }
    if backgrounds:
        yield f"The background ({listed(backgrounds)}) was subtracted from the cells at each time."


def _reporters(analysis: Analysis, facts: Collection[Facts]) -> Iterator[str]:
    settings = analysis.calibrated
    if analysis.tracked:
        yield "Channels were summed over each region before any division."
    used = {channel_name(analysis, c) for own in settings.sensors for c in own.channels}
    if used & {*(unmixed := [channel_name(analysis, own) for own in settings.unmix])}:
        matrix = "; ".join(", ".join(f"{share:.3g}" for share in row) for row in settings.mixing)
        fitted = ", fitted on single-dye cells" * (not analysis.experiment.traces.mixing)
        yield f"Channels {listed(unmixed)} were linearly unmixed (matrix {matrix}{fitted})."
    for reporter in settings.reporters:
        yield f"{reporter.name} was {_formula(analysis, reporter)}."
    regions = {region for own in settings.sensors for region in own.regions}
    if analysis.tracked:
        yield from _regions(regions, facts, analysis.experiment.measure.grow_into is not None)


def _formula(analysis: Analysis, reporter: Reporter) -> str:
    if reporter.kind == "measure":
        return f"the cell's {reporter.channels[0]}"
    word = "column" if analysis.of_tables else "channel"
    names = [f"{word} {channel_name(analysis, own)}" for own in reporter.channels]
    if reporter.kind == "ktr":
        text = f"the mean of {names[0]} in the ring over that in the nucleus"
    elif reporter.kind == "ratio":
        text = " over ".join(names)
    elif reporter.kind == "intensity":
        text = "the mean of " * (not analysis.of_tables) + names[0]
    else:
        text = CORRECTED[reporter.kind]
    if reporter.region != "cell" and reporter.kind != "ktr" and not analysis.of_tables:
        text += f" in the {reporter.region}"
    if reporter.needs_calibration:
        text += f", with Fc = DA − {reporter.d:.3g}·DD − {reporter.a:.3g}·AA"
        text += f" and G = {reporter.g:g}" if reporter.kind == "efficiency" else ""
        details = [f"DA, DD and AA being {listed(names)}"]
        for fit in analysis.calibrations:
            for number, dye in (("d", "donor"), ("a", "acceptor")):
                if fit.name == f"{reporter.name}: {number}":
                    cells = counted(int(fit.used.sum()), f"{dye}-only cell")
                    details.append(f"the {dye}'s share was fitted on {cells}")
        text += f" ({'; '.join(details)})"
    return "the inverse of " * reporter.invert + text


def _regions(regions: Collection[str], facts: Collection[Facts], are_grown: bool) -> Iterator[str]:
    def pixels(name: str) -> str:
        return counted_span((getattr(own, name) for own in facts), "pixel")

    wide = f" {pixels('band_width')} wide" if facts else ""
    apart = f", {pixels('gap')} from the nucleus" if facts else " around the nucleus"
    ring = f"a band{wide}{apart}, without what was background or near another nucleus"
    if "ring" in regions:
        rim = f"a rim of {pixels('gap')}" if facts else "its rim"
        yield f"The ring was {ring}; the nucleus was taken without {rim}."
    if "cytoplasm" in regions:
        yield f"The cytoplasm was {'the whole cell without its nucleus' if are_grown else ring}."
    if "edge" in regions or "centre" in regions:
        centre = ", and the centre all within that" * ("centre" in regions)
        yield f"The edge was the cell's outermost band{f',{wide}' * bool(wide)}{centre}."


def _by_hand(edits: Collection[Edit], traces: Traces) -> Iterator[str]:
    """What came of the edits: an exclusion that was taken back is none."""
    actions: dict[tuple[str, ...], list[str]] = {}
    groups = {}
    for edit in edits:
        cell = edit.condition, edit.replicate, edit.field, edit.cell
        if edit.action == "group":
            groups[cell] = edit.group
        elif edit.action in ("exclude", "restore"):
            actions.setdefault(cell, []).append(edit.action)
    outlines = Counter(edit.action for edit in edits)
    done = [
        (int((traces.cells["excluded"] == BY_HAND).sum()), "cell", "excluded"),
        (sum(own[0] == own[-1] == "restore" for own in actions.values()), "cell", "restored"),
        (sum(map(bool, groups.values())), "cell", "grouped"),
        (outlines["cut"], "track", "cut"),
        (outlines["join"], "track", "joined to another"),
        (len({(e.field, e.frame) for e in edits if e.action == "repaint"}), "frame", "repainted"),
    ]
    if parts := [
        f"{counted(n, noun)} {'were' if n > 1 else 'was'} {verb}" for n, noun, verb in done if n
    ]:
        yield f"By hand, {listed(parts)}."


def _arrangement(analysis: Analysis, traces: Traces) -> Iterator[str]:
    experiment = analysis.experiment
    if len(traces.times) > 1 and traces.time_unit not in ("", "frame"):
        steps, usual = np.diff(traces.times), usual_interval(traces.times)
        mostly = "mostly " * (not np.allclose(steps, usual, rtol=0.05))
        yield f"Frames were {mostly}{usual:.3g} {traces.time_unit} apart."
    if frames := [
        row.stimulus_frame for row in experiment.inputs if row.stimulus_frame is not None
    ]:
        yield f"Time 0 was the stimulus, after {counted_span(frames, 'frame')}."
    if experiment.layout.plate is not None:
        yield f"Conditions were assigned by well, from {experiment.layout.plate.name}."
    if pairs := [*map(parse_pair, experiment.layout.rename)]:
        yield f"Conditions were renamed: {listed(f'{old} as {new}' for old, new in pairs)}."


def _baseline(analysis: Analysis, traces: Traces) -> Iterator[str]:
    settings = analysis.experiment.traces
    if settings.baseline:
        baseline = "frames {} to {}, counted from 0".format(*settings.baseline)
    else:
        baseline = f"the frames before {'time 0' if not traces.onset else 'the first event'}"
    whose = "each sensor's traces" if traces.from_measures else "the traces"
    if settings.bleaching != "none":
        control = f"the cells of {analysis.experiment.screen.control}"
        steady = baseline if settings.bleaching == "baseline" else control
        yield f"For bleaching, {whose} were divided by an exponential that was fitted to {steady}."
    if settings.normalise:
        own = "Each trace of a sensor" if traces.from_measures else "Each trace"
        yield f"{own} was divided by its mean over {baseline}."


def _kept(traces: Traces) -> str:
    cells, is_kept, kept = traces.cells, traces.is_kept, traces.is_kept.sum()
    text = f"Of {counted(len(cells), 'cell')}, {kept:,} {'was' if kept == 1 else 'were'} kept"
    if 1 < len(traces.conditions) <= MOST_NAMED:
        counts = cells["condition"][is_kept].value_counts()
        each = ", ".join(f"{name}: {counts.get(name, 0):,}" for name in traces.conditions)
        text += f" (by condition, {each})"
    reasons = cells["excluded"][~is_kept]
    reasons = reasons.mask(reasons.str.startswith(GATED), GATED).value_counts()
    if 0 < len(reasons) <= MOST_NAMED:
        why = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
        text += f" and {len(cells) - kept:,} excluded ({why})"
    return text + ". napari-te neither smoothed nor interpolated the traces."
