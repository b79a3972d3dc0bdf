"""How a movie file is read."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from napari_te.model.settings.base import Commas, Seconds, Settings, setting


def _check_z(value: Any) -> str:
    text = str(value).strip().lower()
    if text not in ("max", "mean") and not text.isdecimal():
        raise ValueError(f"write max, mean or the number of a plane, not {value!r}")
    return text


class MovieSettings(Settings):
    """Overrides of what a movie file says about itself."""

    interval: Seconds | None = setting(
        None,
        "Frame interval",
        "Time between frames, such as 270s or 2min. Empty: the times in the file.",
        essential=True,
        gt=0,
    )
    axes: str | None = setting(
        None,
        "Axes",
        "The file's axes in order, such as TCYX: T time, C channel, Z depth, P position. "
        "Sizes unfold a flat stack: TP3C2YX. Empty: as the file says.",
    )
    z: Annotated[str, BeforeValidator(_check_z)] = setting(
        "mean",
        "Z planes",
        "mean or max to project a stack, or the number of one plane. Only the mean keeps ratios"
        " true.",
    )
    channel_names: Annotated[tuple[str, ...], Commas] = setting(
        (), "Channel names", "Names for the channels, in order. Empty: as the file says."
    )
    split_view: Literal["no", "left-right", "top-bottom"] = setting(
        "no", "Split view", "Each frame holds two channels side by side."
    )
