"""How cells are found and followed."""

from typing import Annotated, Literal

from napari_te.model.settings.base import Channel, Commas, Settings, setting


class CellSettings(Settings):
    """Segmentation and tracking."""

    segment: Annotated[tuple[Channel, ...], Commas] = setting(
        (),
        "Find cells in",
        "The channel that shows the nuclei, the cells or their membranes. Several, such as 0,1,"
        " are added up.",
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
    segmenter: Literal["auto", "threshold", "net", "cellpose"] = setting(
        "auto",
        "Method",
        "A threshold is quick and suits nuclei; the built-in net finds whole cells and membranes."
        " Auto takes the threshold where the two agree. Cellpose must be installed.",
    )
    cellpose_model: str | None = setting(
        None, "Cellpose model", "The name of a Cellpose model, or its file. Empty: its default."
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
