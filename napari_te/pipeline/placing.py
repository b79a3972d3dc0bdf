"""Putting traces in their input's condition and replicate, with the stimulus at time 0."""

from collections.abc import Sequence
from dataclasses import replace

from napari_te.model.errors import InputError
from napari_te.model.experiment import Input
from napari_te.model.long_form import KEYS
from napari_te.model.traces import Traces
from napari_te.pipeline.opening import Opened


def place(traces: Traces, row: Input, name: str) -> Traces:
    """The traces of one field or table, as its input describes them."""
    labels = {"condition": row.condition, "replicate": row.replicate}
    traces = replace(
        traces, cells=traces.cells.assign(**{key: text for key, text in labels.items() if text})
    )
    if traces.cells.duplicated(list(KEYS)).any():
        raise InputError(f"{name} names conditions or replicates itself. Do not give it one.")
    if row.stimulus_frame is None:
        return traces
    if row.stimulus_frame >= len(traces.times):
        raise InputError(
            f"The stimulus frame is {row.stimulus_frame}, but {name} has frames 0 to"
            f" {len(traces.times) - 1}."
        )
    return replace(traces.rescaled(traces.times[row.stimulus_frame]), stimulus_time=0.0)


def check_stimuli(inputs: Sequence[Input]) -> None:
    """Inputs align on their stimulus frames, so all or none must have one."""
    if len({row.stimulus_frame is None for row in inputs}) > 1:
        raise InputError(
            "Some inputs have a stimulus frame and some have none. Give it for all, also for"
            " controls, so that they align."
        )


def check_copies(opened: Opened, inputs: Sequence[Input]) -> None:
    """A copy can be passed over only where it would have had the original's place."""
    rows = {field.name: field.row for field in opened.fields}
    for copy in opened.copies:
        one, other = (
            inputs[row].changed(files=(), positions=()) for row in (copy.row, rows[copy.field])
        )
        if one != other:
            raise InputError(
                f"{copy.field} is in two inputs that differ, as the same file or as an exact copy."
                " One movie cannot be in two conditions or replicates: check the files, and give"
                " it once, or name each input's positions."
            )
