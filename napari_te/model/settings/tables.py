"""How a table of traces is read."""

from typing import Annotated

from napari_te.model.settings.base import Commas, Settings, setting


class TableSettings(Settings):
    """Overrides of the columns that were recognised."""

    time_column: str | None = setting(None, "Time column", "Empty: recognised from the table.")
    cell_column: str | None = setting(None, "Cell column", "Empty: recognised from the table.")
    field_column: str | None = setting(None, "Field column", "Empty: recognised from the table.")
    condition_column: str | None = setting(
        None, "Condition column", "Empty: recognised from the table."
    )
    columns: Annotated[tuple[str, ...], Commas] = setting(
        (), "Reporter columns", "The columns to screen. Empty: recognised from the table."
    )
