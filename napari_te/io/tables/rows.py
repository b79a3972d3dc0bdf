"""Tables with a row for each cell, and columns such as ERK_0, ERK_1... or 0, 1..."""

import re
from dataclasses import replace

import numpy as np

from napari_te.io.tables.roles import Roles, plain
from napari_te.io.tables.sheet import Sheet
from napari_te.model.errors import InputError
from napari_te.model.traces import Traces

TIMED = re.compile(
    r"(.*?)[ _]?(?:(?<![a-z])t[ _=]?)?((?:(?<![^ _])-)?\d+(?:[.,]\d+)?) ?(ms|s|min|h|)",
    re.IGNORECASE,
)


def timed_columns(sheet: Sheet, roles: Roles) -> dict[str, dict[float, int]]:
    """For each name that comes with several times, the column of each time."""
    layout: dict[str, dict[float, int]] = {}
    taken = roles.taken
    for at in sheet.columns:
        if at not in taken and (match := TIMED.fullmatch(sheet.header[at])):
            name = "" if plain(match[1]) in ("time", "frame") else match[1].rstrip("-.")
            layout.setdefault(name, {})[float(match[2].replace(",", "."))] = at
    return {
        name: by_time
        for name, by_time in layout.items()
        if len(by_time) > 2 and plain(name) not in ("cell", "roi")
    }


def read_rows(sheet: Sheet, roles: Roles) -> Traces:
    """A reporter without a name of its own is called ""."""
    layout = timed_columns(sheet, roles)
    used = {at for by_time in layout.values() for at in by_time.values()} | roles.taken
    spare = [at for at in sheet.columns if at not in used]
    if roles["cell"] is None and spare:
        roles.found["cell"] = [spare.pop(0)]
    times = sorted({time for by_time in layout.values() for time in by_time})
    blank = np.full(len(sheet), np.nan)
    arrays = {
        name: np.array(
            [sheet.numbers(by_time[time]) if time in by_time else blank for time in times]
        ).T
        for name, by_time in layout.items()
    }
    first = TIMED.fullmatch(sheet.header[min(next(iter(layout.values())).values())])
    counted = np.array_equal(np.diff(times), np.ones(len(times) - 1))
    unit = first[3].lower() if first and first[3] else "frame" if counted else ""
    labels = {role: roles.labels(role) for role in ("field", "condition", "replicate", "cell")}
    traces = Traces.from_arrays(arrays, times, time_unit=unit, **labels)
    if (twice := traces.cells.duplicated()).any():
        raise InputError(
            f"{sheet.name} has several rows for cell {traces.cells['cell'][twice].iloc[0]}. "
            "If ids restart in each field, name that column (--field-column)."
        )
    sheet.notes.insert(
        0, f"A row for each cell; {roles.describe(*labels) or 'cells numbered in order'}."
    )
    constants = {sheet.header[at]: sheet.try_numbers(at) for at in spare if sheet.is_numeric(at)}
    shape = traces.values.shape[1:]
    return replace(
        traces, measures={name: np.broadcast_to(v[:, None], shape) for name, v in constants.items()}
    )
