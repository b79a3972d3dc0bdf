"""Tables with a row for each cell and time: ours, TrackMate's, CellProfiler's, Fiji's, anyone's."""

import re

import numpy as np
import pandas as pd

from napari_te.io.tables.lineages import split_branches
from napari_te.io.tables.roles import Roles, find_column, plain, read_times
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.wide import subtract_background
from napari_te.model.errors import InputError
from napari_te.model.long_form import KEYS, from_long, reporter_column
from napari_te.model.settings.tables import TableSettings
from napari_te.model.traces import Traces

TOOL_REPORTERS = re.compile(
    r"meanintensitych\d+|meanintensity\d*|intensitymeanintensity(?!edge).*|math.*|mean"
)
"""Trackers export dozens of columns; where these occur, they alone are the reporters."""
NO_REPORTER = re.compile(
    r"|index|unnamed\d*|id|spotid|label|z|positionz|quality|radius|perimeter|objectnumber|.*parent.*"
)
UNTRACKED = ("", "none", "nan", "na", "-1")
MAX_MEASURES = 20
FIJI_STACK_LABEL = re.compile(r"^[^:]*:([^:]+).*")


def read_long(sheet: Sheet, roles: Roles, settings: TableSettings) -> Traces:
    """A reporter without a name of its own is called ""."""
    table, unit = _identify(sheet, roles)
    _find_groups(sheet, roles, table)
    reporters, measures = _value_columns(sheet, roles, table, settings)
    for name, at in reporters.items():
        table[name] = sheet.numbers(at)
    for name, at in measures.items():
        table[name] = sheet.try_numbers(at)
    if (excluded := roles.labels("excluded")) is not None:
        kept = pd.Series(excluded).str.lower().isin(["false", "0", "no"])
        table["excluded"] = np.where(kept, "", excluded)
    described = roles.describe("time", "frame", "cell", "field", "condition", "replicate", "y", "x")
    sheet.notes.insert(0, f"A row for each cell and time; {described}.")

    untracked = table["cell"].astype(str).str.lower().isin(UNTRACKED).to_numpy()
    if untracked.any():
        sheet.notes.append(f"{untracked.sum()} rows belong to no track and were left out.")
    keys = [key for key in KEYS if key in table]
    if (
        (channels := roles.labels("channel")) is not None
        and len(reporters) == 1
        and table.duplicated([*keys, "time"]).any()
    ):
        table = _spread_channels(
            table[~untracked], next(iter(reporters)), channels[~untracked], keys
        )
    else:
        table = table[~untracked]
    tracker = roles["cell"] is not None and plain(sheet.header[roles["cell"] or 0]).startswith(
        "track"
    )
    if tracker and {"y", "x"} <= set(table) and _has_branches(table, keys):
        names, count = split_branches(table, keys)
        table = table.assign(cell=names)
        sheet.notes.append(f"{count} tracks branch: each daughter is a cell of its own.")
    try:
        return subtract_background(Traces(**from_long(table, measures), time_unit=unit), sheet)
    except InputError as error:
        raise InputError(f"{sheet.name}: {error}") from None


def _identify(sheet: Sheet, roles: Roles) -> tuple[pd.DataFrame, str]:
    """The time and the cell of each row."""
    clock = roles.clock
    values = [at for at in sheet.columns if TOOL_REPORTERS.fullmatch(plain(sheet.header[at]))]
    if clock is not None and values and sheet.is_numeric(clock):
        numbers = np.array([sheet.try_numbers(at) for at in (clock, *values)])
        blank = np.isfinite(numbers).sum(axis=0) == 0
        if blank.any():
            sheet.notes.append(
                f"{blank.sum():,} rows have neither a time nor an intensity and were left out."
            )
            sheet.drop_rows(blank)
    times, unit = (None, "frame") if clock is None else read_times(sheet, clock)
    if roles["time"] is not None and roles["frame"] is not None and not unit:
        frames = sheet.try_numbers(roles["frame"])
        unit = "frame" if np.array_equal(frames, times) else ""  # type: ignore[arg-type]
    cells = roles.labels("cell")
    if cells is not None and plain(sheet.header[roles["cell"] or 0]) == "label" and ":" in cells[0]:
        # Fiji writes image:ROI:slice.
        cells = pd.Series(cells).str.replace(FIJI_STACK_LABEL, r"\1", regex=True).to_numpy(object)
        if times is not None and len(set(cells)) > len(cells) / 2:
            cells = None
    if times is None:
        if not sheet.header[0] and cells is not None:  # Fiji's rows come in the order of the slices
            times = pd.Series(cells).groupby(cells).cumcount().to_numpy(float)
        else:
            times = sheet.numbers(_partner(sheet, roles, cells, "time"))
    if cells is None and not sheet.header[0] and "mean" in map(plain, sheet.header):
        channel = roles.labels("channel")
        order = (
            pd.Series(times).groupby([times] if channel is None else [times, channel]).cumcount()
        )
        if order.value_counts().nunique() > 1:
            raise InputError(
                f"{sheet.name} names no ROI, and its slices differ in rows. Measure with 'Display"
                " label' on."
            )
        cells = (order + 1).astype(str).to_numpy(object)
    if cells is None:
        cells = sheet.text(_partner(sheet, roles, times, "cell")).to_numpy(object)
    return pd.DataFrame({"time": times, "cell": cells}), unit


def _partner(sheet: Sheet, roles: Roles, known: np.ndarray | None, role: str) -> int:
    """The one unrecognised column that tells the rows of each `known` value apart."""
    if "objectnumber" in map(plain, sheet.header):
        raise InputError(
            f"The objects in {sheet.name} are not tracked. Add TrackObjects to the CellProfiler"
            " pipeline."
        )
    groups = [roles.labels(name) for name in ("condition", "replicate", "field")]
    keys = pd.DataFrame({n: key for n, key in enumerate([known, *groups]) if key is not None})
    fitting = [
        at
        for at in _few_valued(sheet, roles, len(sheet) / 2)
        if not keys.assign(candidate=sheet.text(at)).duplicated().any()
    ]
    if len(fitting) != 1:
        raise InputError(
            f"The {role} column of {sheet.name} was not recognised. Name it (--{role}-column)."
        )
    roles.found[role] = fitting
    return fitting[0]


def _few_valued(sheet: Sheet, roles: Roles, most: float) -> list[int]:
    """The columns without a role that hold text or whole numbers, at most `most` different ones."""
    found = []
    for at in (at for at in sheet.columns if at not in roles.taken):
        values = sheet.try_numbers(at)
        if not sheet.is_numeric(at):
            found += [at] * (1 < sheet.text(at).nunique() <= most)
        elif (values == np.rint(values)).all() and 1 < sheet.text(at).nunique() <= most:
            found.append(at)
    return found


def _find_groups(sheet: Sheet, roles: Roles, table: pd.DataFrame) -> None:
    """Add the field, condition and replicate: by name, or by what the rows call for."""
    for role in ("field", "condition", "replicate"):
        # A column of that name may vary within a cell, as an image's name or a dose in time does.
        for at in list(roles.found.get(role, ())):
            trial = table.assign(candidate=sheet.text(at))
            follows_time = (
                len(trial.drop_duplicates(["time", "candidate"])) == table["time"].nunique()
            )
            spans = (
                trial.groupby("candidate", observed=True)["time"]
                .agg(["min", "max"])
                .sort_values("min")
            )
            if (
                follows_time
                and len(spans) > 1
                and (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all()
            ):
                roles.found[role].remove(at)
        if (labels := roles.labels(role)) is not None:
            table[role] = labels
    if table.duplicated().mean() > 0.2 and roles["channel"] is None:
        fitting = [
            at
            for at in _few_valued(sheet, roles, len(sheet) / 2)
            if not table.assign(candidate=sheet.text(at)).duplicated().any()
        ]
        if fitting:
            roles.found.setdefault("field", []).append(
                min(fitting, key=lambda at: sheet.text(at).nunique())
            )
            table["field"] = roles.labels("field")


def _value_columns(
    sheet: Sheet, roles: Roles, table: pd.DataFrame, settings: TableSettings
) -> tuple[dict[str, int], dict[str, int]]:
    """The reporters, and the measures that are kept beside them."""
    taken = roles.taken
    numeric = [at for at in sheet.columns if at not in taken and sheet.is_numeric(at)]
    numeric = [at for at in numeric if not NO_REPORTER.fullmatch(plain(sheet.header[at]))]
    chosen = [find_column(sheet, name) for name in settings.columns]
    chosen = chosen or [at for at in numeric if TOOL_REPORTERS.fullmatch(plain(sheet.header[at]))]
    if not chosen:
        cells = table.groupby([key for key in KEYS if key in table], sort=False).ngroup()
        for at in (at for at in numeric if not re.match("time|frame", plain(sheet.header[at]))):
            within = pd.Series(sheet.try_numbers(at)).groupby(cells)
            if (within.max() > within.min()).any():
                chosen.append(at)
            else:
                sheet.notes.append(
                    f"Column {sheet.header[at]} is constant within each cell, so it is no reporter."
                )
    places = {
        role: roles.found[role][0] for role in ("frame", "y", "x", "area") if role in roles.found
    }
    if not chosen and {"x", "y"} <= set(places):  # they are all that was measured
        third = [at for at in sheet.columns if plain(sheet.header[at]) == "z"]
        chosen = sorted([places.pop("x"), places.pop("y"), *third])
        del roles.found["x"], roles.found["y"]
    if not chosen:
        raise InputError(
            f"{sheet.name} has no column that varies within cells. Name the reporters (--columns)."
        )
    names = [sheet.header[at] for at in chosen]
    if len(set(names)) < len(names):
        raise InputError(
            f"{sheet.name} has reporter columns of one name: {', '.join(names)}. Rename one."
        )
    if len(chosen) == 1 and plain(names[0]) in ("mean", "value"):
        names = [""]
    spare = [at for at in numeric if at not in chosen]
    spare = spare if len(spare) <= MAX_MEASURES else []
    measures = places | {sheet.header[at]: at for at in spare if sheet.header[at] not in table}
    return dict(zip(map(reporter_column, names), chosen, strict=True)), measures


def _has_branches(table: pd.DataFrame, keys: list[str]) -> bool:
    """Daughters share an id later on. Ids that are shared from the start belong to other fields."""
    twice = table.duplicated([*keys, "time"], keep=False)
    at_start = table["time"] == table.groupby(keys, observed=True)["time"].transform("min")
    return bool(twice.any() and twice[at_start].mean() < 0.5)


def _spread_channels(
    table: pd.DataFrame, value: str, channels: np.ndarray, keys: list[str]
) -> pd.DataFrame:
    """From a row for each channel to a column for each."""
    index = [*keys, "time"]
    if table.assign(channel=channels).duplicated([*index, "channel"]).any():
        return table
    spread = table.drop_duplicates(index).drop(columns=value)
    for name in pd.unique(channels):
        one_channel = table[channels == name][[*index, value]].rename(
            columns={value: reporter_column(name)}
        )
        spread = spread.merge(one_channel, on=index, how="left")
    return spread
