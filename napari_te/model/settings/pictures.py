"""How a reporter's movie is exported."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from napari_te.model.settings.base import Commas, Settings, setting, split_commas

MOST_IN_A_MONTAGE = 60


def _parse_limits(value: Any) -> Any:
    return split_commas(value.replace(":", ",") if isinstance(value, str) else value)


def _check_limits(limits: tuple[float, ...]) -> tuple[float, ...]:
    if limits and (len(limits) != 2 or limits[0] >= limits[1]):
        raise ValueError("write the lower and then the higher value, such as 0.8,1.6")
    return limits


def _parse_corners(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else split_commas(value)


def _check_corners(corners: tuple[int, ...]) -> tuple[int, ...]:
    if corners and (len(corners) != 4 or corners[0] >= corners[2] or corners[1] >= corners[3]):
        raise ValueError("write the y,x of the top left and bottom right, such as 100,50 400,350")
    return corners


Counts = tuple[Annotated[int, Field(ge=0)], ...]


class PictureSettings(Settings):
    """What a ratio movie or montage shows."""

    reporter: str | None = setting(
        None, "Reporter", "The sensor to show. Empty: the first.", essential=True
    )
    field: str | None = setting(None, "Field", "The field to show. Empty: the first.")
    frames: Annotated[Counts, Commas] = setting(
        (),
        "Frames",
        "The frames to show, such as 0,8,12,20. Empty: all in a movie, and six in a montage.",
        essential=True,
    )
    limits: Annotated[
        tuple[float, ...], BeforeValidator(_parse_limits), AfterValidator(_check_limits)
    ] = setting(
        (),
        "Limits",
        "The values at the ends of the colour bar, such as 0.8,1.6. Give the same to pictures that"
        " will be compared. Empty: from the cells of this field.",
        essential=True,
    )
    crop: Annotated[Counts, BeforeValidator(_parse_corners), AfterValidator(_check_corners)] = (
        setting(
            (),
            "Crop (pixels)",
            "The y,x of the top left and the bottom right corner, such as 100,50 400,350."
            " Empty: the whole frame.",
            essential=True,
        )
    )
    colour_map: Literal["viridis", "inferno", "turbo"] = setting(
        "viridis", "Colours", "Viridis and inferno also read in grey and to colour-blind eyes."
    )
    pixel_size: float | None = setting(
        None,
        "Pixel size (µm)",
        "For the scale bar. Empty: as the file says; if it does not, the bar is in pixels.",
        gt=0,
    )
    fps: float = setting(5, "Frames a second", "How fast a movie plays.", ge=1, le=50)
    width: float = setting(
        180, "Montage width (mm)", "As it will be printed, with letters of 7 points.", ge=50, le=500
    )
