"""How a table is read: its layout, a role for every column, and what is left to ask."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from napari_te.model.errors import InputError

LAYOUTS = {
    "long": "A row for each cell and time",
    "cell-columns": "A column for each cell",
    "cell-rows": "A row for each cell",
}
TRACE_ROLES = {"cell-columns": "cell", "cell-rows": "reporter"}
"""In these layouts, the role of the many columns that hold the traces."""
GROUPINGS = ("field", "condition", "replicate")
ROLES = {
    "cell": "Names the cell; in a table with a column for each cell, holds a cell's trace.",
    "time": "The time of each row.",
    "frame": "The frame number. It serves as the time where no column has that role.",
    "field": "The field of view. Fields are pooled.",
    "condition": "The treatment. Conditions are screened apart, and compared.",
    "replicate": "The dish or day.",
    "reporter": "Values to screen.",
    "measure": "Values that are kept beside the reporters, such as the area.",
    "x": "The cell's position.",
    "y": "The cell's position.",
    "channel": "Names the reporter that the row's value belongs to.",
    "background": "A region without cells. It is subtracted from them.",
    "excluded": "Anything but empty, 0, no or false excludes the row.",
    "ignored": "Not used.",
}
MEANINGLESS = {
    "long": ("background",),
    "cell-columns": ("x", "y", "excluded"),
    "cell-rows": ("time", "frame", "background"),
}
"""The roles that no column can have in a layout."""
MOST_QUESTIONS_TOLD = 5


@dataclass(frozen=True)
class Choice:
    """One answer to a question: a value for one of the table settings."""

    label: str
    setting: str
    value: str

    @property
    def flag(self) -> str:
        """As it is typed in a terminal. Double quotes serve on Windows too."""
        name = "role" if self.setting == "roles" else self.setting.replace("_", "-")
        quoted = shlex.quote(self.value)
        if quoted != self.value and not re.search(r'["$`!\\]', self.value):
            quoted = f'"{self.value}"'
        return f"--{name} {quoted}"


@dataclass(frozen=True)
class Question:
    """A doubt that the data cannot settle, and that changes the result."""

    text: str
    choices: tuple[Choice, ...]
    column: str = ""
    """The column that it is about, if it is one."""

    @classmethod
    def of(
        cls, text: str, setting: str, answers: Mapping[str, str], column: str = ""
    ) -> "Question":
        """With the values of one setting as its answers, each under its label."""
        return cls(text, tuple(Choice(label, setting, v) for label, v in answers.items()), column)

    def __str__(self) -> str:
        return self.text + "".join(f"\n  {one.label}: {one.flag}" for one in self.choices)


@dataclass(frozen=True)
class Reading:
    """All that decides how the rows of one table become traces."""

    table: str
    layout: str
    columns: Sequence[str]
    """Their names; "column 3" for one that has none of its own."""
    roles: Sequence[str]
    """Of `ROLES`; "?" for a column that was not reached, because the table was refused."""
    head: Sequence[Sequence[str]]
    """The first rows, to show the roles above."""


class TableError(InputError):
    """A table gives no traces yet. `readings` tell how far it was understood."""

    def __init__(
        self, cause: str = "", questions: Sequence[Question] = (), readings: Sequence[Reading] = ()
    ) -> None:
        super().__init__(cause or "\n".join(map(str, questions[:MOST_QUESTIONS_TOLD])))
        self.questions, self.readings = tuple(questions), tuple(readings)
