"""How a table of traces is read."""

from typing import Annotated, Literal

from napari_te.model.settings.base import Commas, Settings, setting

RECOGNISED = "Empty: recognised from the table."


class TableSettings(Settings):
    """Overrides of what was recognised in a table."""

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
    time_unit: Literal["auto", "s", "min", "h"] = setting(
        "auto", "Time unit", "The unit of the time column, where its name does not say."
    )
    sheet: str | None = setting(None, "Excel sheet", "Empty: every sheet that holds data.")
    decimal: Literal["auto", "point", "comma"] = setting(
        "auto", "Decimal mark", "Needed only where 1,234 could be read either way."
    )
