"""A reading while it is worked out. What the user has set goes in first, and is never changed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.io.tables.evidence import Grid
from napari_te.io.tables.names import axis, hint, region_column, timed_column
from napari_te.io.tables.sheet import Sheet
from napari_te.io.tables.times import Times
from napari_te.model.errors import InputError
from napari_te.model.reading import (
    GROUPINGS,
    LAYOUTS,
    ROLES,
    TRACE_ROLES,
    Choice,
    Question,
    Reading,
)
from napari_te.model.settings.tables import TableSettings

MOST_NAMES_TOLD = 30


class Draft:
    """The roles so far, what the names suggest for the other columns, and the open questions."""

    def __init__(self, sheet: Sheet, settings: TableSettings) -> None:
        self.sheet, self.settings = sheet, settings
        self.layout = sheet.layout or settings.layout.replace("auto", "")
        self.hints = {at: hint(sheet.header[at]) for at in sheet.columns}
        self.roles: dict[int, str] = {}
        self.closed: set[str] = set()
        """The roles whose columns the user has listed in full."""
        self.questions: list[Question] = []
        self.times = Times(np.arange(len(sheet), dtype=float), "frame")
        self.labels: dict[str, pd.Categorical] = {}
        """By role: what no column holds, but follows from the order of the rows."""
        self.clock: int | None = None
        """The column that the times come from. Without one, they count the rows."""
        self.given: dict[int, str] = {}
        self.unmatched: set[str] = set()
        """The names of columns that have a role set, but are not in this table."""

    def take_settings(self) -> None:
        """Give the columns the roles that the user has set."""
        sheet, settings = self.sheet, self.settings
        listed = {"reporter": settings.columns}
        for role in ("time", "cell", *GROUPINGS):
            listed[role] = (name,) if (name := getattr(settings, f"{role}_column")) else ()
        for role, names in listed.items():
            for name in names:
                if not (found := self.find(name)):
                    known = listing([sheet.titles[at] for at in sheet.columns])
                    raise InputError(f"{sheet.name} has no column {name}. It has: {known}.")
                self.assign(found, role)
                self.closed.add(role)
        for name, _, role in (entry.rpartition("=") for entry in settings.roles):
            self.unmatched |= set() if (found := self.find(name)) else {name}
            for at in found:
                named = axis(sheet.header[at]) or ("y" if self.of("x") else "x",)
                self.roles[at] = named[0] if role == "position" else role
        self.given = dict(self.roles)

    def find(self, name: str) -> list[int]:
        """The columns of this name in any letter case, or of this number, quantity or pattern."""
        header, name = self.sheet.header, name.strip()
        pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", name))), re.IGNORECASE)
        for fits in (
            lambda at: name in (header[at], f"column {at + 1}"),
            lambda at: pattern.fullmatch(header[at]),
            lambda at: pattern.fullmatch(self.quantities.get(at, "\n")),
        ):
            if found := [at for at in self.sheet.columns if fits(at)]:
                return found
        return []

    @cached_property
    def regions(self) -> dict[int, tuple[str, str]]:
        """The quantity and region of the columns that are named as Fiji or MetaFluor do."""
        sheet = self.sheet
        found = {at: region_column(sheet.header[at], sheet.top.title) for at in sheet.columns}
        regions = {at: parts for at, parts in found.items() if parts}
        return regions if len(regions) > len(found) / 3 else {}

    @cached_property
    def timed(self) -> dict[int, tuple[str, float, str]]:
        """The quantity, number and unit of the columns whose names end in a number."""
        found = {at: timed_column(self.sheet.header[at]) for at in self.sheet.columns}
        return {at: parts for at, parts in found.items() if parts}

    @cached_property
    def quantities(self) -> dict[int, str]:
        """What each column of a series holds."""
        return {at: parts[0] for at, parts in (self.regions or self.timed).items()}

    @property
    def free(self) -> list[int]:
        """The columns that have no role yet."""
        return [at for at in self.sheet.columns if at not in self.roles]

    def of(self, *roles: str) -> list[int]:
        """The columns that have one of these roles."""
        return sorted(at for at, role in self.roles.items() if role in roles)

    def hinted(self, *roles: str) -> list[int]:
        """The free columns whose names suggest one of these roles, the likeliest first."""
        wanted = {*roles} - self.closed
        found = [at for at in self.free if self.hints[at][0] in wanted]
        return sorted(found, key=lambda at: self.hints[at][1])

    def assign(self, columns: Iterable[int], role: str) -> None:
        """Give columns a role."""
        self.roles |= dict.fromkeys(columns, role)

    def ask(self, column: int, doubt: str, *roles: str) -> None:
        """Ask which of these roles a column has. Until then it has the first."""
        title = self.sheet.titles[column]
        choices = tuple(Choice(role.capitalize(), "roles", f"{title}={role}") for role in roles)
        text = f"In {self.sheet.name}, {title} {doubt}. What is it?"
        text += " Conditions are screened apart; fields are pooled." * ("field" in roles)
        self.questions.append(Question(text, choices, title))
        self.roles[column] = roles[0]

    def ask_layout(self, doubt: str, *layouts: str) -> str:
        """Ask which of these layouts the table has. Until then it has the first."""
        choices = tuple(Choice(LAYOUTS[layout], "layout", layout) for layout in layouts)
        self.questions.append(Question(f"In {self.sheet.name}, {doubt}. Which is it?", choices))
        return layouts[0]

    def codes(self, column: int) -> np.ndarray:
        """A number for each different text in a column."""
        return self.sheet.text(column).codes.astype(np.int64)

    def label(self, role: str) -> pd.Categorical | None:
        """A role's text in each row, or None. Several columns may share it, as well and site do."""
        parts = [self.sheet.text(at) for at in self.of(role)]
        if role in self.labels:
            parts = [self.labels[role]] if role == "cell" else [*parts, self.labels[role]]
        if len(parts) < 2:
            return next(iter(parts), None)
        codes, names = pd.MultiIndex.from_arrays(parts).factorize()
        merged, joined = pd.factorize(np.array([" ".join(name) for name in names], object))
        return pd.Categorical.from_codes(merged[codes], joined)

    def grid(self, *roles: str) -> Grid:
        """The rows by their times, and by the labels of these roles."""
        slots = pd.factorize(self.times.values, sort=True)[0]
        labels = [label.codes for role in roles if (label := self.label(role)) is not None]
        return Grid(np.zeros(len(slots), np.int64), slots).split(*labels)

    def drop_rows(self, mask: np.ndarray) -> None:
        """Leave these rows out from now on."""
        self.sheet.drop_rows(mask)
        self.times = replace(self.times, values=self.times.values[~mask])
        self.labels = {role: label[~mask] for role, label in self.labels.items()}

    def describe(self) -> str:
        """The reading in words."""
        reading = self.reading()
        parts = [LAYOUTS[self.layout]]
        if self.clock is None and self.layout != "cell-rows":
            parts.append("time from the order of the rows")
        for role in ROLES:
            names = [
                n for n, own in zip(reading.columns, reading.roles, strict=True) if own == role
            ]
            if len(names) > 4 and role == TRACE_ROLES.get(self.layout):
                parts.append(f"{role}: {len(names)} columns, {names[0]} to {names[-1]}")
            elif names:
                parts.append(
                    f"{role}: {listing(names, 6 if role == 'measure' else MOST_NAMES_TOLD)}"
                )
        return "; ".join(parts) + "."

    def reading(self) -> Reading:
        """As it stands."""
        sheet = self.sheet
        titles = [sheet.titles[at] for at in sheet.columns]
        roles = [self.roles.get(at, "?") for at in sheet.columns]
        return Reading(sheet.name, self.layout or "long", titles, roles, sheet.head())


def listing(names: Sequence[str], most: int = MOST_NAMES_TOLD) -> str:
    """Names for a message."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
