"""Which column is the time, the cell, the field and the condition."""

import re
from dataclasses import dataclass, field

import numpy as np

from napari_te.io.tables.numbers import has_number, parse_clock
from napari_te.io.tables.sheet import Sheet
from napari_te.model.errors import InputError
from napari_te.model.settings.tables import TableSettings

_ID = "(?:id|no|nr|num|number|index|name|label)?"
_UNITS = {"ms": "ms|msec", "s": "s|secs?|seconds?", "min": "m|mins?|minutes?", "h": "h|hrs?|hours?"}
_UNIT = "|".join(_UNITS.values())
_FIELDS = "field|fov|fieldofview|position|pos|site|series|scene|well|movie|file|image|xy|stage"
_CONDITIONS = "condition|treatment|genotype|class|group|drug|dose|ligand|inhibitor|cellline"
# Patterns for plain names, the likeliest first.
NAMES = {
    "cell": [
        f"(?:track|tracking){_ID}",
        r"trackobjectslabel\d*",
        f"(?:cell|particle){_ID}",
        f"(?:roi|region|nucleus){_ID}",
        "objectlabel|uniqueid",
        "id|label|object",
    ],
    "time": [
        f"(?:elapsed|real)?(?:time|t)(?:in)?(?:{_UNIT})",
        "(?:elapsed|real)?time(?:stamp)?|positiont|t",
        "sec|seconds|min|minutes|hours",
    ],
    "frame": [f"(?:frame|timepoint){_ID}", "slice|tp", "imagenumber"],
    "field": [f"(?:{_FIELDS}){_ID}"],
    "condition": [f"(?:{_CONDITIONS}){_ID}"],
    "replicate": [f"(?:replicate|rep|repeat|dish|day|experiment){_ID}"],
    "excluded": ["excluded"],
    "y": ["y|positiony|locationcentery|areashapecentery|centroidy|centroid0|ym|posy"],
    "x": ["x|positionx|locationcenterx|areashapecenterx|centroidx|centroid1|xm|posx"],
    "area": ["area|areashapearea"],
    "channel": ["ch|channel|reporter|sensor|variable|biosensor"],
}
COMBINED = ("field", "condition")
"""Several columns may share these roles, as a well and a site do."""
SUMMARY = re.compile(
    r"(?:mean|average|avg|median|sd|std|stdev|stddev|sem|err|sum|total|totals|min|max|n|count)"
)


def plain(name: str) -> str:
    """A column's name without case, punctuation or CellProfiler's prefix."""
    return re.sub(r"[\W_]+", "", name.casefold()).removeprefix("metadata")


@dataclass
class Roles:
    """The columns of each role; most have at most one."""

    sheet: Sheet
    found: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def recognise(cls, sheet: Sheet, settings: TableSettings) -> "Roles":
        """By the user's word, or else by name."""
        roles = cls(sheet)
        for role in ("time", "cell", "field", "condition", "replicate"):
            if name := getattr(settings, f"{role}_column"):
                roles.found[role] = [find_column(sheet, name)]
        reporters = {name.casefold() for name in settings.columns}
        names = {
            at: plain(sheet.header[at])
            for at in sheet.columns
            if sheet.header[at].casefold() not in reporters
        }
        for role, patterns in NAMES.items():
            if role in roles.found or (role == "frame" and settings.time_column):
                continue
            taken = roles.taken
            for pattern in map(re.compile, patterns):
                if hits := [
                    at for at, name in names.items() if pattern.fullmatch(name) and at not in taken
                ]:
                    roles.found[role] = (
                        [at for at in hits if names[at] != "imagenumber"]
                        if role in COMBINED
                        else hits[:1]
                    )
                    break
        return roles

    def __getitem__(self, role: str) -> int | None:
        return next(iter(self.found.get(role, ())), None)

    @property
    def clock(self) -> int | None:
        """The time column, or else the frame column."""
        return self["frame"] if self["time"] is None else self["time"]

    @property
    def taken(self) -> set[int]:
        """The columns that have a role."""
        return {at for columns in self.found.values() for at in columns}

    def labels(self, role: str) -> np.ndarray | None:
        """A role's text in each row, or None if no column has it."""
        parts = [self.sheet.text(at).to_numpy(object) for at in self.found.get(role, ())]
        return None if not parts else sum((" " + part for part in parts[1:]), start=parts[0])

    def describe(self, *roles: str) -> str:
        """For the user: which column was taken for what."""
        names = {
            role: [self.sheet.header[at] or f"column {at + 1}" for at in self.found.get(role, ())]
            for role in roles
        }
        return ", ".join(
            f"{role} from {' and '.join(columns)}" for role, columns in names.items() if columns
        )


def find_column(sheet: Sheet, name: str) -> int:
    """The column of this name, in any letter case."""
    for same in (str, str.casefold):
        if hits := [at for at in sheet.columns if same(sheet.header[at]) == same(name.strip())]:
            return hits[0]
    listing = ", ".join(sheet.header[at] for at in sheet.columns[:40])
    raise InputError(f"{sheet.name} has no column {name}. It has: {listing}.")


def drop_totals(sheet: Sheet) -> None:
    """Rows such as Total or Mean at the foot of a table are neither cells nor times."""
    totals, names = np.zeros(len(sheet), bool), []
    for row in range(len(sheet) - 1, max(len(sheet) - 8, 0), -1):
        first = sheet.row_text(row)[0]
        if plain(first) in ("n", "min") or not SUMMARY.fullmatch(plain(first)):
            break
        totals[row] = True
        names.append(first)
    if names and len(set(names)) == len(names):
        sheet.notes.append(f"The rows {', '.join(names[::-1])} at the foot were left out.")
        sheet.drop_rows(totals)


def read_times(sheet: Sheet, column: int) -> tuple[np.ndarray, str]:
    """The times and their unit. Rows that are remarks or totals are dropped, with a note."""
    times, unit = sheet.try_numbers(column), time_unit(sheet, column)
    if np.isnan(times).mean() > 0.5 and (clock := parse_clock(sheet.text(column))) is not None:
        times, unit = clock, "s"
    untimed = np.isnan(times)
    header = [name for name in sheet.header if name]
    remarks: list[str] = []
    for row in np.flatnonzero(untimed).tolist():
        cells = sheet.row_text(row)
        repeated = cells[:1] == header[:1]
        if len(remarks) > 100 or not (
            repeated
            or len(cells) == 1
            or SUMMARY.fullmatch(plain(cells[0]))
            or not any(map(has_number, cells))
        ):
            raise InputError(
                f"{sheet.where(row)} has values but no time in column"
                f" {sheet.header[column] or column + 1}. Correct the row, or name the time column"
                " (--time-column)."
            )
        remarks += [] if repeated else [cells[0][:40]]
    if remarks:
        sheet.notes.append(
            f"Rows without a time were left out: {', '.join(dict.fromkeys(remarks[:5]))}."
        )
    sheet.drop_rows(untimed)
    if untimed.all():
        raise InputError(
            f"{sheet.name} has no times in column {column + 1}. Name the time column"
            " (--time-column)."
        )
    return times[~untimed], unit


def time_unit(sheet: Sheet, column: int) -> str:
    """From the column's name, or from a row of units below it; "" if neither says."""
    name = plain(sheet.header[column])
    below = [plain(row[column]) for row in sheet.top.below if column < len(row)]
    for unit, spellings in _UNITS.items():
        in_name = re.fullmatch(f"(?:elapsed|real)?(?:time|t)?(?:in)?(?:{spellings})", name)
        if in_name or any(re.fullmatch(spellings, text) for text in below):
            return unit
    return (
        "frame"
        if not name or "frame" in below or re.fullmatch("|".join(NAMES["frame"]), name)
        else ""
    )
