"""The stage that names and orders the conditions, and puts the events in time."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.identity import Files
from napari_te.io.plates import Plate, read_plate, wells_in
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.gates import Gate, OneOf
from napari_te.model.long_form import KEYS
from napari_te.model.settings.base import SECONDS_IN
from napari_te.model.settings.workbench import LayoutSettings, parse_event, parse_pair
from napari_te.model.timegrid import JITTER, display_unit, usual_interval
from napari_te.model.traces import Traces
from napari_te.pipeline.stage import Work
from napari_te.pipeline.traces import Extracted


def arrange(
    work: Work, edited: Extracted, *, settings: LayoutSettings, stimuli: Collection[int | None]
) -> Extracted:
    """`stimuli` are the inputs' stimulus frames. The cells keep their rows."""
    if settings.plate is not None:
        work.watch(Files([settings.plate])).identity()
    traces = edited.traces
    if settings.plate or settings.rename:
        traces = replace(traces, cells=arranged_cells(traces.cells, settings))
    if settings.order:
        check_conditions(settings.order, traces.conditions)
        traces = replace(traces, order=settings.order)
    if settings.events:
        events = {parse_event(text)[0]: _time_of(text, traces, stimuli) for text in settings.events}
        traces = replace(traces, events=events)
    return replace(edited, traces=traces)


def arranged_cells(cells: pd.DataFrame, settings: LayoutSettings) -> pd.DataFrame:
    """With the conditions and replicates of the plate, and then the new names."""
    if settings.plate is not None:
        cells = _on_plate(cells, read_plate(settings.plate), settings.plate)
    names = dict(map(parse_pair, settings.rename))
    cure = ' Put a new name that has an = in double quotes, as in all="dose=5".'
    has_equals = any("=" in name for name in names)
    check_conditions(list(names), list(cells["condition"].unique()), cure if has_equals else "")
    cells = cells.assign(condition=cells["condition"].replace(names))
    if (twice := cells.duplicated(list(KEYS))).any():
        raise InputError(
            f"Two conditions would become {cells['condition'][twice].iloc[0]}, and their cells have"
            " the same names. Give their inputs that condition instead, or other replicates."
        )
    return cells


def renamed(experiment: Experiment, old: str, new: str) -> Experiment:
    """With a condition under another name, in all the settings that name it."""
    layout, control = experiment.layout, experiment.screen.control
    names = dict(map(parse_pair, layout.rename))
    sources = [source for source, name in names.items() if name == old] or [old]
    names |= dict.fromkeys(sources, new)
    colours = {new if own == old else own: c for own, c in map(parse_pair, layout.colours)}
    gates = experiment.gates
    return experiment.with_options(
        {
            "rename": {source: name for source, name in names.items() if source != name},
            "order": [new if name == old else name for name in layout.order],
            "colours": colours,
            "control": new if control == old else control,
            "keep": [str(_renamed_in(gate, old, new)) for gate in gates.keep_gates],
            "exclude": [str(_renamed_in(gate, old, new)) for gate in gates.exclude_gates],
            "groups": [f"{name}:{_renamed_in(gate, old, new)}" for name, gate in gates.group_gates],
        }
    )


def _renamed_in(gate: Gate, old: str, new: str) -> Gate:
    """Gates name conditions in any letter case. A comma is in one name, or between several."""
    if not isinstance(gate, OneOf) or gate.feature.casefold() != "condition":
        return gate
    names = [gate.values] if gate.values.casefold() == old.casefold() else gate.values.split(",")
    names = [new if name.strip().casefold() == old.casefold() else name for name in names]
    return replace(gate, values=",".join(names))


def check_conditions(names: Sequence[str], conditions: Sequence[str], cure: str = "") -> None:
    """Raise an `InputError` for a name that is no condition's."""
    if unknown := [name for name in names if name not in conditions]:
        raise InputError(
            f"There is no condition named {unknown[0]}. The conditions are:"
            f" {', '.join(conditions)}.{cure}"
        )


def _on_plate(cells: pd.DataFrame, plate: Plate, path: Path) -> pd.DataFrame:
    """A cell's well is in the name of its field, or else in that of its condition."""
    cells = cells.copy()
    n_conditions = cells.groupby("field")["condition"].nunique()
    for (field, condition), rows in cells.groupby(["field", "condition"]).groups.items():
        own = [[well for well in wells_in(name) if well in plate] for name in (field, condition)]
        wells = own[0] or own[1]
        if len({plate[well] for well in wells}) != 1:
            cause = f"could be in {' or '.join(wells)}" if wells else "names none of the wells"
            raise InputError(
                f"The field {field} {cause} of {path.name}. Its name must hold its well, as in"
                " plate_B03_s1, and the layout must list that well."
            )
        new_condition, replicate = plate[wells[0]]
        if not own[0] and n_conditions[field] > 1:  # wells of one condition must stay apart
            cells.loc[rows, "field"] = f"{condition} {field}"
        cells.loc[rows, "condition"] = new_condition
        if replicate:
            cells.loc[rows, "replicate"] = replicate
    return cells


def _time_of(event: str, traces: Traces, stimuli: Collection[int | None]) -> float:
    name, number, unit = parse_event(event)
    times = traces.times
    if unit:
        if traces.time_unit not in SECONDS_IN:
            raise InputError(f"These times have no unit. Give {name} as a frame, as in {name}@18.")
        time = number * SECONDS_IN[unit] / SECONDS_IN[traces.time_unit]
        slack = JITTER * usual_interval(times)
        if not times[0] - slack <= time <= times[-1] + slack:
            factor, shown = display_unit(times, traces.time_unit)
            raise InputError(
                f"{event} is outside the times, which run from {times[0] * factor:g} to"
                f" {times[-1] * factor:g} {shown}."
            )
        return time
    if len(set(stimuli)) > 1:
        raise InputError(
            f"The inputs have different stimulus frames, so {event} is no one moment. Give its"
            f" time after the stimulus, as in {name}@50min."
        )
    measures = traces.sparse("measures")
    frames = measures.columns.get("frame", np.arange(len(times)))
    slots = measures.slots if "frame" in measures else np.arange(len(times))
    if not np.nanmin(frames) <= number <= np.nanmax(frames):
        raise InputError(
            f"{event} is outside the frames, which run from {np.nanmin(frames):g} to"
            f" {np.nanmax(frames):g}. For a time, add its unit, as in {name}@{number:g}min."
        )
    # A frame without cells has no entry: the next that has one tells where it lies.
    following = np.nanmin(frames[frames >= number])
    slot = int(np.bincount(slots[frames == following]).argmax() - following + number)
    return float(times[max(slot, 0)])
