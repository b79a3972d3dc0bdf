"""How pixels are corrected and summed."""

from pathlib import Path

from napari_te.model.settings.base import Channel, Settings, setting


class MeasureSettings(Settings):
    """Corrections to the pixels, and the regions that are summed."""

    grow_into: Channel | None = setting(
        None,
        "Grow cells into",
        "A channel that fills the cytoplasm: whole cells are grown into it from the nuclei.",
    )
    dark: Path | None = setting(None, "Dark image", "An image taken with the shutter closed.")
    flat: Path | None = setting(None, "Flat-field image", "An image of an evenly bright sample.")
