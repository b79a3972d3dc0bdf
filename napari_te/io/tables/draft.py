"""A reading while it is worked out. What the user has set goes in first, and is never changed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_te.io.tables import names
from napari_te.io.tables.evidence import Grid
from napari_te.io.tables.sheet import HEAD_ROWS, Column, Sheet, relabelled
from napari_te.io.tables.times import Times
from napari_te.model.errors import InputError
from napari_te.model.reading import GROUPINGS, LAYOUTS, ROLES, TRACE_ROLES, Question, Reading
from napari_te.model.settings.tables import TableSettings

MOST_NAMES_TOLD = 30


class Draft:
    """The layout and the roles so far, what follows from them, and the open questions."""

    def __init__(self, sheet: Sheet, settings: TableSettings) -> None:
        self.sheet, self.columns, self.settings = sheet, sheet.columns, settings
        self.layout = sheet.layout or settings.layout.replace("auto", "")
        header = [column.name for column in self.columns]
        found = names.regions(header, sheet.top.title) or names.replicates(header, sheet.top.below)
        self.regions = {self.columns[at]: region for at, region in found.items()}
        self.closed: set[str] = set()
        """The roles whose columns the user has listed in full."""
        self.questions: list[Question] = []
        self.clock: Column | None = None
        """The column that the times come from. Without one, they count the rows."""
        self.times = Times(np.arange(len(sheet), dtype=float), "frame")
        self.labels: dict[str, pd.Categorical] = {}
        """By role: what no column holds, but follows from the order of the rows."""
        self.is_used = np.ones(len(sheet), bool)

    def take_settings(self) -> set[str]:
        """Give the columns the roles that the user has set. Returns the names that are not here."""
        listed = {"reporter": self.settings.columns}
        for role in ("time", "cell", *GROUPINGS):
            listed[role] = (name,) if (name := getattr(self.settings, f"{role}_column")) else ()
        self.closed = {role for role in listed if listed[role]}
        entries = [(name, role) for role in listed for name in listed[role]]
        if missing := [name for name, _ in entries if not self._find(name)]:
            known = listing([column.title for column in self.columns])
            raise InputError(f"{self.sheet.name} has no column {missing[0]}. It has: {known}.")
        entries += [entry.rpartition("=")[::2] for entry in self.settings.roles]
        for name, role in entries:
            for column in self._find(name):
                column.role, column.is_given = role, True
                if role == "position":
                    column.role = (names.axis(column.name) or ("y" if self.of("x") else "x",))[0]
        return {name for name, _ in entries if not self._find(name)}

    def _find(self, name: str) -> list[Column]:
        """The columns of this name in any letter case, or of this number, quantity or pattern."""
        name = name.strip()
        pattern = re.compile(".*".join(map(re.escape, re.split(r"\*+", name))), re.IGNORECASE)
        parts = {c: part for c in self.columns if (part := self.regions.get(c, c.numbered))}
        return (
            [c for c in self.columns if name in (c.name, f"column {c.at + 1}")]
            or [c for c in self.columns if pattern.fullmatch(c.name)]
            or [c for c, part in parts.items() if pattern.fullmatch(part.quantity)]
        )

    @property
    def free(self) -> list[Column]:
        """The columns that have no role yet."""
        return self.of("")

    def of(self, *roles: str) -> list[Column]:
        """The columns that have one of these roles."""
        return [column for column in self.columns if column.role in roles]

    def hinted(self, *roles: str) -> list[Column]:
        """The free columns whose names suggest one of these roles, the likeliest first."""
        wanted = {*roles} - self.closed
        return sorted((c for c in self.free if c.hint.role in wanted), key=lambda c: c.hint)

    def with_trait(self, trait: str) -> list[Column]:
        """The columns whose names suggest a trait, whatever their role."""
        return [column for column in self.columns if column.hint.trait == trait]

    def series(self) -> dict[str, list[Column]]:
        """For each name that comes with several numbers, as ERK_0, ERK_1... do, its columns."""
        series: dict[str, list[Column]] = {}
        for column in self.of("", "reporter", "measure"):
            if column.numbered:
                series.setdefault(column.numbered.quantity, []).append(column)
        least = min(5, max(map(len, series.values()), default=0) / 2)
        return {name: columns for name, columns in series.items() if len(columns) > max(least, 2)}

    def ask(self, column: Column, doubt: str, *roles: str) -> None:
        """Ask which of these roles a column has. Until then it has the first."""
        answers = {role.capitalize(): f"{column.title}={role}" for role in roles}
        text = f"In {self.sheet.name}, {column.title} {doubt}. What is it?"
        text += " Conditions are screened apart; fields are pooled." * ("field" in roles)
        self.questions.append(Question.of(text, "roles", answers, column.title))
        column.role = roles[0]

    def label(self, role: str) -> pd.Categorical | None:
        """A role's text in each row, or None. Several columns may share it, as well and site do."""
        if role == "cell" and (role in self.labels or self.layout == "cell-columns"):
            return self.labels.get(role)
        return joined([*(column.text for column in self.of(role)), self.labels.get(role)])

    def grid(self, *roles: str) -> Grid:
        """The rows by their times, and by the labels of these roles."""
        labels = [label.codes for role in roles if (label := self.label(role)) is not None]
        return Grid.at(self.times.values).split(*labels)

    def leave_out(self, rows: np.ndarray, note: str) -> None:
        """These rows take no further part."""
        if rows.any():
            self.sheet.notes.append(note)
            self.is_used = self.is_used & ~rows
            self.times = replace(self.times, values=np.where(rows, np.nan, self.times.values))

    def describe(self) -> str:
        """The reading in words."""
        parts = [LAYOUTS[self.layout]]
        if self.clock is None and self.layout != "cell-rows":
            parts.append("time from the order of the rows")
        for role in ROLES:
            own = [column.title for column in self.of(role)]
            if len(own) > 4 and role == TRACE_ROLES.get(self.layout):
                parts.append(f"{role}: {len(own)} columns, {own[0]} to {own[-1]}")
            elif own:
                parts.append(f"{role}: {listing(own, 6 if role == 'measure' else MOST_NAMES_TOLD)}")
        return "; ".join(parts) + "."

    def reading(self) -> Reading:
        """As it stands."""
        titles, roles = [c.title for c in self.columns], [c.role or "?" for c in self.columns]
        head = [self.sheet.row_text(row) for row in range(min(HEAD_ROWS, len(self.sheet)))]
        return Reading(self.sheet.name, self.layout or "long", titles, roles, head)


def assign(columns: Iterable[Column], role: str) -> None:
    """Give a role to those of the columns that have none."""
    for column in columns:
        column.role = column.role or role


def joined(labels: Sequence[pd.Categorical | None]) -> pd.Categorical | None:
    """In each row, the texts of those labels that there are."""
    parts = [label for label in labels if label is not None]
    if len(parts) < 2:
        return next(iter(parts), None)
    codes, combinations = pd.MultiIndex.from_arrays(parts).factorize()
    return relabelled(codes, [" ".join(texts) for texts in combinations])


def listing(names: Sequence[str], most: int = MOST_NAMES_TOLD) -> str:
    """Names for a message."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
