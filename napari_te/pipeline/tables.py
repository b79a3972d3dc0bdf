"""The stages that stand in for the pixel work when the inputs are tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_te.io.identity import Files, originals
from napari_te.io.tables import TableReader
from napari_te.io.tables.merging import as_group
from napari_te.model.errors import InputError
from napari_te.model.experiment import Input
from napari_te.model.reading import Reading
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.settings.tables import TableSettings
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces
from napari_te.pipeline.opening import expand, files_by_input, require_all
from napari_te.pipeline.placing import check_stimuli, place
from napari_te.pipeline.stage import Work
from napari_te.pipeline.traces import Extracted
from napari_te.sensors.extraction import apply_formulas


@dataclass(frozen=True)
class Table:
    """What was read from the files of inputs that agree in all but their files."""

    row: Input
    first_file: Path
    traces: Traces
    readings: tuple[Reading, ...]


@dataclass(frozen=True, eq=False)
class SavedReadings:
    """How a saved analysis read its tables. It rests on these until they are read again."""

    readings: tuple[Reading, ...]

    def has_changed(self) -> bool:
        return False


def open_tables(work: Work, *, inputs: Sequence[Input], settings: TableSettings) -> list[Table]:
    """Inputs that agree in all but their files are read together, as one file for each reporter."""
    work.progress("Opening", 0, 1)
    check_stimuli(inputs)
    groups = {row: expand(files) for row, files in files_by_input(inputs).items()}
    rows = [row for row, paths in groups.items() for _ in paths]
    require_all(everything := [path for paths in groups.values() for path in paths])
    files = [work.watch(Files([path])) for path in everything]
    reader = TableReader(settings)
    tables: list[Table] = []
    for row, paths in groups.items():
        work.progress("Opening", len(tables), len(groups))
        start, traces = len(reader.readings), reader.read(paths)
        tables.append(Table(row, Path(paths[0]), traces, tuple(reader.readings[start:])))
    reader.check_roles()
    for at, original in enumerate(originals(files)):
        files[at].identity()  # while it is what was read
        if rows[at] != rows[original]:
            raise InputError(
                f"{files[at].name} holds exactly the same as {files[original].name}, which is in"
                " another condition or replicate. Check the files, and give each table once."
            )
    return tables


def extract(
    work: Work, tables: Sequence[Table], *, formulas: TraceSettings, interval: float | None
) -> Extracted:
    """The reporters are the columns, or formulas over them."""
    if any(r.needs_calibration and None in (r.d, r.a) for r in formulas.reporters):
        raise InputError(
            "Tables need the bleed-through as numbers. Calibrate first, then give d and a."
        )
    dishes = [(table.row.condition, table.row.replicate) for table in tables]
    parts = []
    for table, dish in zip(tables, dishes, strict=True):
        traces = apply_formulas(table.traces, formulas) if formulas.reporters else table.traces
        if interval:
            traces = _at_interval(traces, interval)
        if dishes.count(dish) > 1:
            traces = as_group(traces, table.first_file.stem)
        parts.append(place(traces, table.row, table.first_file.name))
    if len({part.time_unit for part in parts}) > 1:
        parts = [_in_seconds(part) for part in parts]
    plainest = min(parts, key=lambda part: len("".join(part.reporters)))
    return Extracted(Traces.pool([_named_like(part, plainest) for part in parts]))


def _at_interval(traces: Traces, interval: float) -> Traces:
    """Times keep their zero, which is often the stimulus. Frames count from the first."""
    start = max(traces.times[0], 0) if traces.time_unit == "frame" else 0
    return traces.rescaled(start, interval / usual_interval(traces.times), "s")


def _in_seconds(traces: Traces) -> Traces:
    if traces.time_unit not in SECONDS_IN:
        return traces
    return traces.rescaled(0, SECONDS_IN[traces.time_unit], "s")


def _named_like(traces: Traces, wild: Traces) -> Traces:
    """A mutant's reporter often extends the wild type's name, as SOS1131K does SOS."""
    names, notes = [], []
    for name in traces.reporters:
        spare = [other for other in wild.reporters if other not in traces.reporters]
        kin = [other for other in spare if name.startswith(other) or other.startswith(name)]
        names.append(kin[0] if len(kin) == 1 and name not in wild.reporters else name)
        if names[-1] != name:
            notes.append(f"{name} is compared as {names[-1]}.")
    return replace(traces, reporters=tuple(names), notes=(*traces.notes, *notes))
