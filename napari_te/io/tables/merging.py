"""Several tables as one set of traces: a file for each reporter, or for each field."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.movies.filenames import distinct_parts
from napari_te.model.errors import InputError
from napari_te.model.long_form import DEFAULT_FIELD, KEYS
from napari_te.model.timegrid import nearest_slots, usual_interval
from napari_te.model.traces import Traces

SUFFIXES = re.compile(r"(?:\.(?:csv|tsv|txt|log|dat|gz|xls.?|ods))+(?= \[|$)", re.IGNORECASE)


def merge_tables(parts: Sequence[Traces], files: Sequence[str]) -> Traces:
    """Tables of different reporters are matched by cell name; those of the same are pooled."""
    if len(set(files)) < len(files):
        raise InputError("A table is given twice. Give each once.")
    stems = [SUFFIXES.sub("", file).replace("]", "").replace("[", "") for file in files]
    labels = distinct_parts(stems) if len(parts) > 1 else stems
    parts = [
        replace(part, reporters=tuple(name or label for name in part.reporters))
        for part, label in zip(parts, labels, strict=True)
    ]
    names = [name for part in parts for name in part.reporters]
    if len(set(names)) == len(names):
        return _join_reporters(parts, files)
    if len({frozenset(part.reporters) for part in parts}) == 1:
        if len(parts[0].reporters) > 1:
            return Traces.pool(
                [as_field(part, label) for part, label in zip(parts, labels, strict=True)]
            )
        # One reporter is nothing to screen, so the name that they share is a generic one.
        return _join_reporters(
            [replace(p, reporters=(n,)) for p, n in zip(parts, labels, strict=True)], files
        )
    raise InputError(
        f"These tables hold the reporters {', '.join(names)}, some more than once. "
        "Say which condition or replicate each file belongs to (--condition, --replicate)."
    )


def as_field(traces: Traces, name: str) -> Traces:
    """Name the fields after their table, so that ids which restart there stay apart."""
    fields = traces.cells["field"]
    return replace(
        traces,
        cells=traces.cells.assign(
            field=name if (fields == DEFAULT_FIELD).all() else name + " " + fields
        ),
    )


def _join_reporters(parts: Sequence[Traces], files: Sequence[str]) -> Traces:
    if len(parts) == 1:
        return parts[0]
    first, longest = parts[0], max(range(len(parts)), key=lambda at: len(parts[at].times))
    times = parts[longest].times
    names = pd.MultiIndex.from_frame(first.cells[list(KEYS)])
    aligned, notes = [], []
    for part, file in zip(parts, files, strict=True):
        part_names = pd.MultiIndex.from_frame(part.cells[list(KEYS)])
        if len(unshared := names.symmetric_difference(part_names)):
            examples = ", ".join(unshared.get_level_values("cell")[:5])
            raise InputError(
                f"The cells of {files[0]} and {file} disagree: {len(unshared)} are in only one of"
                f" them ({examples}). Cells are matched by name, so give both tables the same"
                " cells."
            )
        slots = nearest_slots(times, part.times)
        off = np.abs(times[slots] - part.times) > 0.01 * usual_interval(times)
        if off.any() or (part.time_unit != first.time_unit and part.time_unit and first.time_unit):
            raise InputError(
                f"The times of {files[longest]} and {file} disagree: {part.times[off.argmax()]:g} "
                f"{part.time_unit} is only in the second. Give both tables the same times."
            )
        if len(slots) < len(times):
            notes.append(
                f"{file} has {len(slots)} of the {len(times)} times in {files[longest]}; the rest"
                " are gaps."
            )
        aligned.append(part.select(part_names.get_indexer(names)).on_times(times))
    excluded = np.max([part.cells["excluded"].to_numpy(object) for part in aligned], axis=0)
    return replace(
        first,
        reporters=tuple(name for part in parts for name in part.reporters),
        values=np.concatenate([part.values for part in aligned]),
        times=times,
        cells=first.cells.assign(excluded=excluded),
        gaps={name: mask for part in aligned for name, mask in part.gaps.items()},
        measures={name: array for part in aligned[::-1] for name, array in part.measures.items()},
        notes=(*(note for part in parts for note in part.notes), *notes),
    )
