"""Several tables as one set of traces: a file for each reporter, or for each field."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.movies.filenames import distinct_parts
from napari_te.io.tables.draft import listing
from napari_te.io.tables.names import role_of_labels, stem
from napari_te.model.errors import InputError
from napari_te.model.long_form import KEYS
from napari_te.model.reading import GROUPINGS, Choice, Question, TableError
from napari_te.model.settings.tables import TableSettings
from napari_te.model.timegrid import nearest_slots, usual_interval
from napari_te.model.traces import Traces

SUFFIXES = re.compile(
    r"(?:\.(?:csv|tsv|txt|log|dat|gz|xls.?|ods|parquet|pq|mat|npz))+(?= \[|$)", re.IGNORECASE
)
CURE = "Say which condition or replicate each file belongs to (--condition, --replicate)."


def merge_tables(
    parts: Sequence[Traces], files: Sequence[str], settings: TableSettings, are_sheets: bool = False
) -> Traces:
    """Tables of different reporters are matched by cell name; those of the same are pooled."""
    if len(set(files)) < len(files):
        raise InputError("A table is given twice. Give each once.")
    stems = [SUFFIXES.sub("", file).replace("]", "").replace("[", "") for file in files]
    labels = distinct_parts(stems) if len(parts) > 1 else stems
    role: str = settings.file_role
    kinds = {frozenset(part.reporters) for part in parts}
    is_single = all(len(kind) == 1 for kind in kinds)
    if is_single and len(settings.names) == len(parts) and role == "auto":
        role = "reporter"
    is_crossable = is_single and role != "reporter" and len(kinds) < len(parts)
    if is_crossable and (crossed := _crossed(parts, stems, files, role)):
        return crossed
    if len(kinds) == 1 < len(parts) and role == "auto":
        # One reporter is nothing to screen, so the name that they share is a generic one.
        told = role_of_labels(labels)
        role = "field" if not is_single else told if told in GROUPINGS else "reporter"
        if are_sheets and not is_single and len({stem(label) for label in labels}) > 1:
            raise _doubt(f"The sheets {listing(labels, 4)} hold the same reporters. What are they?")
    if len(kinds) == 1 < len(parts) and role in GROUPINGS:
        named = [replace(p, reporters=tuple(n or "value" for n in p.reporters)) for p in parts]
        return _pool(named, labels, role)
    names = [
        [name or label for name in part.reporters]
        if len(kinds) > 1 or len(parts) == 1
        else [label if is_single else f"{name} {label}" for name in part.reporters]
        for part, label in zip(parts, labels, strict=True)
    ]
    if len(every := [name for own in names for name in own]) > len(set(every)):
        raise InputError(
            f"These tables hold the reporters {', '.join(every)}, some more than once. {CURE}"
        )
    named = [replace(part, reporters=tuple(own)) for part, own in zip(parts, names, strict=True)]
    return _join_reporters(named, files)


def _crossed(
    parts: Sequence[Traces], stems: Sequence[str], files: Sequence[str], role: str
) -> Traces | None:
    """Tables such as day1_ERK, day1_Akt, day2_ERK and day2_Akt: each reporter in each group."""
    words, corners = [re.split(r"[\W_]+", text) for text in stems], [p.reporters[0] for p in parts]
    splits = []
    for at in range(len(words[0]) if len({*map(len, words)}) == 1 else 0):
        names = [own[at] for own in words]
        groups = distinct_parts([" ".join(own[:at] + own[at + 1 :]) for own in words])
        counts = len({*names}), len({*groups})
        if min(counts) > 1 and np.prod(counts) == len(parts):
            if len({*corners}) == 1:
                splits.append((names, groups))
            elif len({*zip(names, corners, strict=True)}) == len({*corners}) == counts[0]:
                splits = [(corners, groups)]
                break
    if not splits:
        return None
    # Of two parts of a name, the one that is merely numbered, or names a group, is no reporter.
    for tell in (
        lambda groups: role_of_labels(groups) in GROUPINGS,
        lambda groups: len({*map(stem, groups)}) == 1 and not role_of_labels(groups),
    ):
        splits = [split for split in splits if tell(split[1])] or splits
    names, groups = splits[0]
    role = role_of_labels(groups) if role == "auto" else role
    if len(splits) > 1:
        raise _doubt(
            f"{listing(files, 4)} look like the same reporters in several groups. {CURE}", ()
        )
    if role not in GROUPINGS:
        kinds = listing([*dict.fromkeys(groups)], 4)
        raise _doubt(f"The same reporters come in the tables of {kinds}. What are these?")
    members = {group: [at for at, own in enumerate(groups) if own == group] for group in groups}
    joined = [
        _join_reporters(
            [replace(parts[at], reporters=(names[at],)) for at in own], [files[at] for at in own]
        )
        for own in members.values()
    ]
    return _pool(joined, [*members], role)


def _doubt(text: str, roles: Sequence[str] = GROUPINGS) -> TableError:
    choices = [Choice(f"{role.capitalize()}s", "file_role", role) for role in roles]
    choices.append(Choice("All are reporters of the same cells", "file_role", "reporter"))
    return TableError(questions=[Question(text, tuple(choices))])


def _pool(parts: Sequence[Traces], labels: Sequence[str], role: str) -> Traces:
    pooled = Traces.pool([as_group(p, label, role) for p, label in zip(parts, labels, strict=True)])
    return replace(pooled, notes=(*pooled.notes, f"{listing(labels)} are taken for {role}s."))


def as_group(traces: Traces, name: str, role: str = "field") -> Traces:
    """Name the cells' group after their table, so that ids which restart there stay apart."""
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
