"""An analysis of one reporter in words, and what could be screened against it."""

from dataclasses import dataclass

from napari_te.entropy.notes import FEW_CELLS
from napari_te.model.settings.reporters import MEASURE_UNITS, Reporter
from napari_te.model.timegrid import display_unit, with_unit
from napari_te.pipeline.analysis import Analysis


@dataclass(frozen=True)
class Offer:
    """Reporters to screen in place of the one."""

    title: str
    reporters: tuple[Reporter, ...]


def offers(analysis: Analysis) -> list[Offer]:
    """Its compartments against each other, and it against what the cells do."""
    traces, own = analysis.traces, analysis.experiment.traces.reporters
    if traces is None or len(traces.reporters) != 1:
        return []
    name, found = traces.reporters[0], []
    if not analysis.of_tables:
        regions = _compartments(analysis, own[0])
        # A KTR compares two compartments already: here each has its own brightness.
        sensor = own[0].changed(kind="intensity") if own[0].kind == "ktr" else own[0]
        parts = tuple(sensor.changed(name=f"{name}_{part}", region=part) for part in regions)
        found.append(Offer(f"{name} in the {' against the '.join(regions)}", parts))
    for measure in (m for m in MEASURE_UNITS if m in traces.measures and m != name):
        added = Reporter(name=measure, kind="measure", channels=[measure])
        found.append(Offer(f"{name} against the cells' {measure}", (*own, added)))
    return found


def describe_one_reporter(analysis: Analysis, flags: bool = False) -> str:
    """How the cells responded, in lines like those of a screen's summary."""
    traces, cells = analysis.traces, analysis.cells
    assert traces is not None and cells is not None
    name, (factor, unit) = traces.reporters[0], display_unit(traces.times, traces.time_unit)
    lines = [f"{name}:"]
    for condition in traces.conditions:
        own = cells[(cells["condition"] == condition) & traces.is_kept]
        responded = own[f"{name}_responded"].dropna()
        line = f"{responded.sum()} of {len(responded)} cells responded"
        if len(rose := own[own[f"{name}_duration"].notna()]):
            time = f"{rose[f'{name}_peak_time'].median() * factor:.3g}"
            line += (
                f". The {len(rose)} that rose did so by {rose[f'{name}_amplitude'].median():.3g},"
                f" with the peak at {with_unit(time, unit)} (medians)"
            )
        lines.append(f"- {f'{condition}: ' * (len(traces.conditions) > 1)}{line}.")
    found = offers(analysis)
    cells_too = f", and {FEW_CELLS} cells or more" * bool(traces.is_kept.sum() < FEW_CELLS)
    lines.append(
        f"Transfer entropy needs two traces from each cell{cells_too}{':' if found else '.'}"
    )
    for offer in found:
        how = " ".join(f"--reporter {_quoted(_as_text(own))}" for own in offer.reporters)
        lines.append(f"- {offer.title}{f': {how}' * flags}")
    notes = [f"- {note}" for note in traces.notes]
    return "\n".join([*lines, *["Notes:"] * bool(notes), *notes])


def _compartments(analysis: Analysis, sensor: Reporter) -> tuple[str, ...]:
    experiment, movie = analysis.experiment, analysis.fields[0].movie
    if experiment.measure.grow_into is not None:
        return ("nucleus", "cytoplasm", "edge")
    outlined, measured = (
        set(map(movie.channel, own)) for own in (experiment.cells.segment, sensor.channels)
    )
    # What is outlined in a channel of its own is taken for a nuclear marker.
    has_nuclei = sensor.kind == "ktr" or (outlined and not outlined & measured)
    return ("nucleus", "cytoplasm") if has_nuclei else ("centre", "edge")


def _as_text(reporter: Reporter) -> str:
    options = reporter.model_dump(exclude_defaults=True, exclude={"name", "kind", "channels"})
    formula = f"{reporter.name}={reporter.kind}:{'/'.join(reporter.channels)}"
    return formula + "".join(f",{key}={value}" for key, value in options.items())


def _quoted(text: str) -> str:
    """Double quotes, which every shell takes."""
    return f'"{text}"' if " " in text else text
