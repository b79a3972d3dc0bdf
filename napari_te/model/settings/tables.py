"""How a table of traces is read."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from napari_te.model.reading import ROLES, Choice
from napari_te.model.settings.base import Commas, Settings, setting

RECOGNISED = "Empty: recognised from the table."
Part = Literal["auto", "reporter", "condition", "replicate", "field"]
_ROLE = "|".join([*ROLES, "position"])


def _parse_roles(value: Any) -> tuple[str, ...]:
    """As COLUMN=ROLE, each column once and the latest last. A name may hold commas and =."""
    if isinstance(value, Mapping):
        value = [f"{column}={role}" for column, role in value.items()]
    roles: dict[str, str] = {}
    for text in [value] if isinstance(value, str) else value or ():
        entry = re.compile(rf"(.+?)=\s*({_ROLE})\s*(?:,|$)", re.IGNORECASE | re.DOTALL)
        if entry.sub("", str(text)).strip():
            raise ValueError(f"write COLUMN=ROLE with one of {', '.join(ROLES)}; not {text!r}")
        for column, role in entry.findall(text):
            roles.pop(column.strip(), None)
            roles[column.strip()] = role.lower()
    return tuple(f"{column}={role}" for column, role in roles.items())


class TableSettings(Settings):
    """What the user says of the reading. It wins over what is recognised."""

    layout: Literal["auto", "long", "cell-columns", "cell-rows"] = setting(
        "auto",
        "Layout",
        "A row for each cell and time (long), a column for each cell, or a row for each cell.",
    )
    roles: Annotated[tuple[str, ...], BeforeValidator(_parse_roles)] = setting(
        (),
        "Roles",
        f"A column's role, as COLUMN=ROLE; * stands for any text. The roles: {', '.join(ROLES)}.",
        each=("role", "COLUMN=ROLE"),
    )
    columns: Annotated[tuple[str, ...], Commas] = setting(
        (), "Reporter columns", f"The columns to screen. {RECOGNISED}"
    )
    names: Annotated[tuple[str, ...], Commas] = setting(
        (), "Reporter names", "New names for the reporters, in order, such as SOS,RAF."
    )
    time_column: str | None = setting(None, "Time column", RECOGNISED)
    cell_column: str | None = setting(None, "Cell column", RECOGNISED)
    field_column: str | None = setting(None, "Field column", RECOGNISED)
    condition_column: str | None = setting(None, "Condition column", RECOGNISED)
    replicate_column: str | None = setting(None, "Replicate column", RECOGNISED)
    prefix_role: Part = setting(
        "auto", "Column prefixes", "What WT and KO stand for in cells' columns such as WT_1, KO_1."
    )
    file_role: Part = setting(
        "auto", "Files or sheets", "What each of several files, or a workbook's sheets, stands for."
    )
    time_unit: Literal["auto", "ms", "s", "min", "h", "frame"] = setting(
        "auto",
        "Time unit",
        "The unit of the time column, where its name does not say. 01:30 is minutes and seconds"
        " with min, hours and minutes with h.",
    )
    sheet: str | None = setting(None, "Excel sheet", "Empty: every sheet that holds data.")
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "Decimal mark", "Needed only where 1,234 could be read either way."
    )

    def answered(self, choice: Choice) -> "TableSettings":
        """With a question's answer. A role joins those that are set."""
        value = (*self.roles, choice.value) if choice.setting == "roles" else choice.value
        return self.changed(**{choice.setting: value})
