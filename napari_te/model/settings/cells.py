"""How cells are found and followed."""

from typing import Annotated, Literal

from napari_te.model.settings.base import Channel, Commas, Settings, setting


class CellSettings(Settings):
    """Segmentation and tracking."""

    segment: Annotated[tuple[Channel, ...], Commas] = setting(
        (),
        "Find cells in",
        "The channel that shows the nuclei or cells. Several, such as 0,1, are added up.",
        essential=True,
    )
    diameter: float | None = setting(
        None,
        "Diameter (pixels)",
        "Typical width of one nucleus or cell. Empty: estimated from the movie.",
        essential=True,
        ge=3,
        le=2000,
    )
    max_move: float | None = setting(
        None,
        "Largest step (pixels)",
        "How far a cell may move between frames, beside stage drift. Empty: estimated.",
        gt=0,
        le=2000,
    )
    max_gap: int = setting(
        2, "Longest gap (frames)", "A cell may be missing this long and keep its id.", ge=0, le=20
    )
    labels_tracked: Literal["auto", "yes", "no"] = setting(
        "auto", "Own labels are tracked", "Whether your own labels keep one id for each cell."
    )
