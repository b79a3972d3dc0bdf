"""Several tables as one set of traces: a file for each reporter, or for each field."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.movies.filenames import distinct_parts
from napari_te.io.tables.draft import listing
from napari_te.io.tables.names import role_of_labels, stem
from napari_te.io.tables.sources import TABLE_SUFFIXES
from napari_te.model.errors import InputError
from napari_te.model.long_form import KEYS
from napari_te.model.reading import GROUPINGS, Question, TableError
from napari_te.model.settings.tables import TableSettings
from napari_te.model.timegrid import nearest_slots, usual_interval
from napari_te.model.traces import Traces

SUFFIXES = re.compile(rf"(?:{'|'.join(map(re.escape, TABLE_SUFFIXES))})+(?= \[|$)", re.IGNORECASE)
CURE = "Say which condition or replicate each file belongs to (--condition, --replicate)."


def merge_tables(
    tables: dict[str, Traces], settings: TableSettings, are_sheets: bool = False
) -> Traces:
    """Tables of different reporters are matched by cell name; those of the same are pooled."""
    files, parts = [*tables], [*tables.values()]
    stems = [SUFFIXES.sub("", file).replace("]", "").replace("[", "") for file in files]
    names, groups, role = _meanings(parts, stems, settings, are_sheets)
    joined = []
    for group in dict.fromkeys(groups):
        own = [at for at, its in enumerate(groups) if its == group]
        if len(every := [name for at in own for name in names[at]]) > len(set(every)):
            raise InputError(
                f"These tables hold the reporters {', '.join(every)}, some more than once. {CURE}"
            )
        named = [replace(parts[at], reporters=tuple(names[at])) for at in own]
        traces = _join_reporters(named, [files[at] for at in own])
        if role not in GROUPINGS:
            return traces
        joined.append(as_group(traces, group, role))
    pooled, note = (
        Traces.pool(joined),
        f"{listing([*dict.fromkeys(groups)])} are taken for {role}s.",
    )
    return replace(pooled, notes=(*pooled.notes, note))


def _meanings(
    parts: Sequence[Traces], stems: list[str], settings: TableSettings, are_sheets: bool
) -> tuple[list[list[str]], Sequence[str], str]:
    """From the tables' names: the reporters of each, its group, and the role of these groups."""
    labels = distinct_parts(stems) if len(parts) > 1 else stems
    kinds = {frozenset(part.reporters) for part in parts}
    is_single, is_same = all(len(kind) == 1 for kind in kinds), len(kinds) == 1 < len(parts)
    role: str = settings.file_role
    if is_single and len(settings.names) == len(parts) and role == "auto":
        role = "reporter"
    is_crossable = is_single and role != "reporter" and len(kinds) < len(parts)
    if is_crossable and (crossed := _crossed([part.reporters[0] for part in parts], stems)):
        names, groups = crossed
        if (role := role_of_labels(groups) if role == "auto" else role) not in GROUPINGS:
            shown = listing([*dict.fromkeys(groups)], 4)
            raise _doubt(f"The same reporters come in the tables of {shown}. What are these?")
        return [[name] for name in names], groups, role
    if is_same and role == "auto":
        # One reporter is nothing to screen, so the name that they share is a generic one.
        role = role_of_labels(labels) if is_single else "field"
        if are_sheets and not is_single and len({*map(stem, labels)}) > 1:
            raise _doubt(f"The sheets {listing(labels, 4)} hold the same reporters. What are they?")
    if is_same and role in GROUPINGS:
        return [[name or "value" for name in part.reporters] for part in parts], labels, role

    called = [
        [
            (label if is_single else f"{n} {label}") if is_same else n or label
            for n in part.reporters
        ]
        for part, label in zip(parts, labels, strict=True)
    ]
    return called, [""] * len(parts), ""


def _crossed(corners: list[str], stems: list[str]) -> tuple[list[str], list[str]] | None:
    """The reporter and the group of tables such as day1_ERK, day1_Akt, day2_ERK and day2_Akt."""
    words, splits = [re.split(r"[\W_]+", text) for text in stems], []
    for at in range(len(words[0]) if len({*map(len, words)}) == 1 else 0):
        names = [own[at] for own in words]
        groups = distinct_parts([" ".join(own[:at] + own[at + 1 :]) for own in words])
        counts = len({*names}), len({*groups})
        if min(counts) > 1 and np.prod(counts) == len(stems):
            if len({*zip(names, corners, strict=True)}) == len({*corners}) == counts[0]:
                return corners, groups
            splits += [(names, groups)] * (len({*corners}) == 1)
    # Of two parts of a name, the one that names a group, or is merely numbered, is no reporter.
    splits = (
        [split for split in splits if role_of_labels(split[1]) in GROUPINGS]
        or [s for s in splits if len({*map(stem, s[1])}) == 1 and not role_of_labels(s[1])]
        or splits
    )
    if len(splits) > 1:
        shown = listing(stems, 4)
        raise _doubt(f"{shown} look like the same reporters in several groups. {CURE}", ())
    return next(iter(splits), None)


def _doubt(text: str, roles: Sequence[str] = GROUPINGS) -> TableError:
    answers = {f"{role.capitalize()}s": role for role in roles}
    answers["All are reporters of the same cells"] = "reporter"
    return TableError(questions=[Question.of(text, "file_role", answers)])


def as_group(traces: Traces, name: str | pd.Series, role: str = "field") -> Traces:
    """Name the cells' group after their table or columns, so that ids stay apart."""
    own = traces.cells[role]
    named = name if (own == KEYS[role]).all() else name + " " + own
    return replace(traces, cells=traces.cells.assign(**{role: named}))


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
