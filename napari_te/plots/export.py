"""Any plot at the size, and with the limits and words, that a paper wants."""

from typing import Any, Literal, Self

from matplotlib.axes import Axes
from pydantic import model_validator

from napari_te.model.errors import InputError
from napari_te.model.settings.base import Settings, setting
from napari_te.plots.colours import Theme
from napari_te.plots.drawing import Draw, Drawing

MM_PER_INCH = 25.4
AVERAGES: dict[str, Any] = {"median and quartiles": "median", "mean ± SEM": "mean"}


class Scale(Settings):
    """An axis or a colour bar. What is empty stays as it was drawn."""

    label: str = setting("", "Label", "Empty: as it is.")
    low: float | None = setting(None, "From", "Empty: as it is.")
    high: float | None = setting(None, "To", "Empty: as it is.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("the lower limit must be below the upper one")
        return self


class FigureSettings(Settings):
    """The size and the style of an exported plot."""

    width: int = setting(
        180, "Width (mm)", "A journal's column is about 89 mm, its page 180.", ge=40, le=600
    )
    height: int = setting(90, "Height (mm)", "Of the whole figure.", ge=25, le=600)
    font_size: int = setting(
        8, "Font size (pt)", "Of the labels. Numbers and the legend are a point less.", ge=5, le=24
    )
    dpi: int = setting(300, "Pixels per inch", "Of a PNG, and of heat maps.", ge=72, le=600)
    average: Literal["median and quartiles", "mean ± SEM"] = setting(
        "median and quartiles", "Cells as", "The SEM is that of cells, not of replicates."
    )
    legend: bool = setting(True, "Legend", "Without it the panels take its room.")
    title: str = setting("", "Title", "Above the figure.")
    scales: dict[str, Scale] = setting({}, "Axes", "By the labels that they were drawn with.")


def draw_figure(
    draw: Draw, settings: FigureSettings, colours: dict[str, str], dpi: float | None = None
) -> tuple[Drawing, dict[str, tuple[float, float]]]:
    """On white. Also gives the limits that each scale had by itself."""
    drawing = Drawing.new(
        (settings.width / MM_PER_INCH, settings.height / MM_PER_INCH),
        Theme(conditions=colours),
        dpi or settings.dpi,
        font_size=settings.font_size,
        average=AVERAGES[settings.average],
    )
    draw(drawing)
    found = {}
    for name, axis_list in scales_of(drawing).items():
        found[name] = tuple(sorted(axis_list[0].get_view_interval()))
        if name in settings.scales:
            _set_scale(drawing, name, axis_list, settings.scales[name], found[name])
    if settings.title:
        drawing.figure.suptitle(settings.title, **drawing.small | {"fontsize": settings.font_size})
    for legend in () if settings.legend else drawing.figure.findobj(_is_legend):
        legend.remove()
    return drawing, found  # type: ignore[return-value]


def scales_of(drawing: Drawing) -> dict[str, list[Any]]:
    """The axes of numbers, and the colour bars, by their label. Those that share one go along."""
    scales: dict[str, list[Any]] = {}
    panels: list[Axes] = [own for own in drawing.figure.axes if own.axison and own.get_visible()]
    for side in "xy":
        for axes in panels:
            axis = getattr(axes, f"{side}axis")
            if name := " ".join(axis.get_label_text().split()):
                scales.setdefault(name, []).append(axis)
    return scales


def _set_scale(
    drawing: Drawing, name: str, axis_list: list[Any], scale: Scale, own: tuple[float, ...]
) -> None:
    low, high = own[0] if scale.low is None else scale.low, own[1]
    high = high if scale.high is None else scale.high
    if low >= high:
        raise InputError(f"{name} cannot run from {low:g} to {high:g}. Give both limits.")
    bars = {bar.ax: bar for bar in drawing.colour_bars}
    for axis in axis_list:
        if scale.label:
            axis.set_label_text(scale.label, parse_math=False)
        if scale.low is None and scale.high is None:
            continue
        if axis.axes in bars:
            bars[axis.axes].mappable.set_clim(low, high)
        else:
            limits = (high, low) if axis.get_inverted() else (low, high)
            axis.axes.set(**{f"{axis.axis_name}lim": limits})


def _is_legend(artist: Any) -> bool:
    return bool(artist.get_gid() == "legend")
