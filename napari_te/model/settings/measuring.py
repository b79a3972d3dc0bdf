"""How pixels are corrected and summed."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from napari_te.model.drawn_regions import parse_regions, write_regions
from napari_te.model.settings.base import Channel, Settings, setting


def _check_background(value: Any) -> str:
    if regions := parse_regions(str(value)):
        return write_regions(regions)
    text = str(value).strip().lower()
    if text not in ("auto", "none") and not text.replace(".", "", 1).isdecimal():
        raise ValueError(
            "write auto, none, a number of counts, or the y,x corners of a region such as"
            f" '10,10 60,80', not {value!r}"
        )
    return text


class MeasureSettings(Settings):
    """Corrections to the pixels, and the regions that are summed."""

    background: Annotated[str, BeforeValidator(_check_background)] = setting(
        "auto",
        "Background",
        "auto: fitted to the empty parts of each frame. Or none, a fixed number of counts, or the"
        " y,x corners of a region without cells, such as 10,10 60,80.",
    )
    dark: Path | None = setting(
        None, "Dark image", "Taken with the shutter closed: one image, or one for each channel."
    )
    flat: Path | None = setting(
        None, "Flat-field image", "Of an evenly bright sample: one image, or one for each channel."
    )
    align: bool = setting(
        True, "Align channels", "Undo a shift, turn, scale or mirror between channels."
    )
    saturation: float | None = setting(
        None,
        "Saturation level",
        "The raw count at which the camera saturates. Empty: from the file or the pixels.",
        gt=0,
    )
    grow_into: Channel | None = setting(
        None,
        "Grow cells into",
        "A channel that fills the cytoplasm: whole cells are outlined in it, around the nuclei.",
    )
    band_width: int | None = setting(
        None,
        "Ring width (pixels)",
        "Width of the ring around a nucleus and of the edge band. Empty: a fifth of the diameter.",
        ge=1,
        le=200,
    )
    image_smoothing: float | None = setting(
        None,
        "Ratio image blur (pixels)",
        "The SD of the Gaussian that smooths each channel before a ratio image is made. Traces are"
        " never smoothed. Empty: as much as the noise needs.",
        ge=0,
        le=50,
    )
