"""What all plots share: panels, text, the time axis, saving, and what a click can hit."""

import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from napari_te.model.figure_formats import check_formats
from napari_te.model.host import Borrowed
from napari_te.model.timegrid import display_unit, usual_interval
from napari_te.plots.colours import Theme
from napari_te.plots.panel import Panel
from napari_te.plots.raster import RasterCanvas, encode_png

FONT_SIZE = 9
LONGEST_NAME = 28
LETTER_WIDTH = 0.58
"""Of the font's size, on average. Measuring text would take a renderer, and time."""
EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "te"}

# A dock that is dragged small is crowded for all to see; napari would also pop up a warning.
warnings.filterwarnings("ignore", "constrained_layout not applied", module=r"napari_te\.")
_editable_text = Borrowed.setting(
    lambda: {name: matplotlib.rcParams[name] for name in EDITABLE_TEXT},
    matplotlib.rcParams.update,
    lambda found: EDITABLE_TEXT,
)
Entry = tuple[Any, str]
"""Of a legend: a handle, or None for a remark, and its words."""


class TracePanel(NamedTuple):
    """Axes that show a reporter over time, in the cells at these positions of the traces."""

    axes: Axes
    reporter: str
    rows: np.ndarray
    headroom: float = 0
    """The share of their height that bars take at the top."""


@dataclass
class Drawing:
    """A figure or a part of one, with what the dock needs to make it interactive."""

    figure: Any
    theme: Theme = field(default_factory=Theme)
    font_size: float = FONT_SIZE
    average: Literal["median", "mean"] = "median"
    """How cells are summed up: with their quartiles, or with the standard error."""
    averaged: list[Axes] = field(default_factory=list)
    time_axes: list[Axes] = field(default_factory=list)
    time_factor: float = 1.0
    """From the data's times to those on the axes."""
    time_label: str = "Time"
    targets: list[tuple[Axes, str, np.ndarray, np.ndarray]] = field(default_factory=list)
    """Axes, "cell", "row" or "link", (n, 2) points, and their positions in the traces, the
    result's table or its links. A point without an x spans the axes. "pooled" is for cells that
    share a point, and so can be marked but not picked."""
    trace_panels: list[TracePanel] = field(default_factory=list)
    colour_bars: list[Colorbar] = field(default_factory=list)
    numbers: list[Callable[[], pd.DataFrame]] = field(default_factory=list)
    whole: "Drawing | None" = None

    @classmethod
    def new(
        cls, size: tuple[float, float], theme: Theme | None = None, dpi: float = 150, **style: Any
    ) -> "Drawing":
        """An empty drawing; `size` is in inches."""
        theme = Theme() if theme is None else replace(theme, conditions=dict(theme.conditions))
        figure = Figure(size, dpi, facecolor=theme.background, layout="constrained")
        RasterCanvas(figure)
        return cls(figure, theme, **style)

    @property
    def size(self) -> np.ndarray:
        """Width and height in inches."""
        return self.figure.bbox.size / self.figure.dpi

    @property
    def small(self) -> Any:
        """The style of lesser text, which is taken literally."""
        return {"color": self.theme.text, "fontsize": self.font_size - 1, "parse_math": False}

    @property
    def line_height(self) -> float:
        """Of lesser text, in inches."""
        return 1.2 * (self.font_size - 1) / 72

    def width_of(self, text: str) -> float:
        """About how many inches lesser text takes."""
        return LETTER_WIDTH * (self.font_size - 1) / 72 * max(map(len, text.split("\n")))

    def room(self, axes: Axes) -> np.ndarray:
        """About how wide and high a panel will be, in inches."""
        return axes.bbox.size / self.figure.dpi

    def wrap(self, text: str, inches: float) -> str:
        """Text of the usual size, in lines that fit."""
        letters = max(int(inches * 72 / (LETTER_WIDTH * self.font_size)), 6)
        lines = (textwrap.fill(own, letters, break_long_words=False) for own in text.split("\n"))
        return "\n".join(lines)

    def parts(self, rows: int = 1, columns: int = 1, **options: Any) -> list["Drawing"]:
        """Drawings of their own, row by row. What they make clickable is so in the whole."""
        grid = self.figure.subfigures(rows, columns, squeeze=False, facecolor="none", **options)
        return [replace(self, figure=part, whole=self.whole or self) for part in grid.flat]

    def panels(self, rows: int = 1, columns: int = 1, **options: Any) -> np.ndarray:
        """A (rows, columns) grid of axes in the theme's colours."""
        grid = self.figure.subplots(
            rows, columns, squeeze=False, subplot_kw={"axes_class": Panel}, **options
        )
        for axes in grid.flat:
            axes.patch.set_visible(False)
            axes.spines[["top", "right"]].set_visible(False)
            axes.spines[:].set_color(self.theme.text)
            axes.tick_params(colors=self.theme.text, labelsize=self.font_size - 1, length=2.5)
            for axis, inches in zip((axes.xaxis, axes.yaxis), self.room(axes), strict=True):
                axis.get_offset_text().set_fontsize(self.font_size - 1)
                bins = inches / self.line_height / (3.2 if axis is axes.xaxis else 1.8)
                axis.get_major_locator().set_params(nbins=int(np.clip(bins, 2, 6)))
        return grid

    def label(self, axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
        """Name the axes; the text is taken literally, and broken where it would not fit."""
        style, (width, height) = self.small | {"fontsize": self.font_size}, self.room(axes)
        axes.set_xlabel(self.wrap(x, 0.95 * width), **style)
        axes.set_ylabel(self.wrap(y, 1.15 * height), **style)
        axes.set_title(self.wrap(title, 1.1 * width), loc="left", y=1, pad=3, **style)

    def legend(self, entries: Sequence[Entry]) -> None:
        """One legend beside or below all panels, where it covers no data."""
        if not entries:
            return
        widths = [0.92 * self.width_of(label) + 2.4 * self.line_height for _, label in entries]
        width, height = self.size
        columns = len(entries)
        while columns > 1 and sum(map(max, np.array_split(widths, columns))) > width:
            columns -= 1
        below = -(-len(entries) // columns) * self.line_height / height
        beside = (
            1.3 * len(entries) * self.line_height < height and max(widths) / width < 1.5 * below
        )
        legend = self.figure.legend(
            [Line2D([], [], ls="") if handle is None else handle for handle, _ in entries],
            [literal(label) for _, label in entries],
            loc="outside right upper" if beside else "outside lower center",
            ncols=1 if beside else columns,
            frameon=False,
            fontsize=self.font_size - 1,
            labelcolor=self.theme.text,
            borderpad=0,
            borderaxespad=0.2,
            labelspacing=0.3,
            columnspacing=1,
            handlelength=1.5,
            handletextpad=0.5,
        )
        legend.set_gid("legend")

    def colour_bar(self, image: Any, panels: Any, label: str) -> None:
        """The scale of a heat map, beside its panels."""
        panels = list(np.ravel(panels))
        height = self.room(panels[0])[1] * len({round(own.bbox.y0) for own in panels})
        bar = self.figure.colorbar(image, ax=panels, pad=0.02, aspect=max(height / 0.09, 6))
        bar.set_label(self.wrap(label, 1.15 * height), **self.small | {"fontsize": self.font_size})
        bar.ax.tick_params(colors=self.theme.text, labelsize=self.font_size - 1, length=2)
        bar.ax.locator_params(nbins=4)
        bar.outline.set_visible(False)
        self.colour_bars.append(bar)

    def use_time(
        self, grid: np.ndarray, times: np.ndarray, unit: str, moments: Mapping[str, float]
    ) -> float:
        """Make time the x axis, after `label`, and mark the events. Returns the times' factor."""
        self.time_factor, unit = display_unit(times, unit)
        (self.whole or self).time_factor = self.time_factor
        margin = max(0.02 * np.ptp(times), 0.6 * usual_interval(times))
        limits = np.array([times.min() - margin, times.max() + margin]) * self.time_factor
        events = {short(name): time * self.time_factor for name, time in moments.items()}
        events = {name: x for name, x in events.items() if limits[0] <= x <= limits[1]}
        for axes in filter(Axes.get_visible, grid.flat):
            axes.set_xlim(limits)
            for x in events.values():
                axes.axvline(x, color=self.theme.muted, lw=0.8, ls="--", zorder=2.5)
            self.time_axes.append(axes)
        for axes in grid[0] if events else ():
            self._name_events(axes, events)
        self.time_label = "Frame" if unit == "frame" else f"Time ({unit})" if unit else "Time"
        lowest = [axes for axes in grid[-1] if axes.get_visible()]
        for axes in lowest if len(lowest) < 3 else [lowest[len(lowest) // 2]]:
            axes.set_xlabel(self.time_label, color=self.theme.text, fontsize=self.font_size)
        return self.time_factor

    def _name_events(self, axes: Axes, events: Mapping[str, float]) -> None:
        """Above their lines and below the title; upright, if they would run into each other."""
        places = np.array(list(events.values())) / np.ptp(axes.get_xlim()) * self.room(axes)[0]
        widths = np.array([self.width_of(name) for name in events])
        upright = bool((np.diff(places) < 0.55 * (widths[1:] + widths[:-1])).any())
        for name, x in events.items():
            style = self.small | {"ha": "center", "va": "bottom", "rotation": 90 * upright}
            place: Any = {"xycoords": axes.get_xaxis_transform(), "textcoords": "offset points"}
            axes.annotate(name, (x, 0.999), (0, 1), annotation_clip=True, **place, **style)
        pad = 72 * (widths.max() if upright else self.line_height) + 4
        style = self.small | {"fontsize": self.font_size}
        axes.set_title(axes.get_title("left"), loc="left", y=1, pad=pad, **style)

    def record(self, numbers: Callable[[], pd.DataFrame]) -> None:
        """Offer the numbers behind what was drawn. They are worked out only if asked for."""
        self.numbers.append(numbers)

    def table(self) -> pd.DataFrame:
        """All the numbers that were recorded."""
        return pd.concat([numbers() for numbers in self.numbers], ignore_index=True)

    def save(self, target: Path | IO[bytes], format: str) -> None:
        """As PNG, or as SVG or PDF with editable text. One drawing gives the same bytes."""
        check_formats([format])
        if format == "png":
            png = encode_png(self.pixels(), self.figure.dpi)
            target.write_bytes(png) if isinstance(target, Path) else target.write(png)
            return
        self.lay_out()
        undated = {"Date" if format == "svg" else "CreationDate": None}
        with _editable_text:
            self.figure.savefig(target, format=format, metadata=undated)

    def pixels(self) -> np.ndarray:
        """As (y, x, RGBA) bytes."""
        self.lay_out()
        self.figure.canvas.draw()
        return np.asarray(self.figure.canvas.buffer_rgba())

    def lay_out(self) -> None:
        """Place the panels once and for all. Saving would draw everything to do so, each time."""
        if (engine := self.figure.get_layout_engine()) is not None:
            engine.execute(self.figure)
            self.figure.set_layout_engine(None)


Draw = Callable[[Drawing], None]


def literal(text: str) -> str:
    """Users' text, safe from being read as mathematics."""
    return text.replace("$", r"\$")


def short(name: object) -> str:
    """A name cut to what a legend or an axis has room for."""
    text = " ".join(str(name).split())
    return (
        text
        if len(text) <= LONGEST_NAME
        else f"{text[: LONGEST_NAME // 2]}…{text[-LONGEST_NAME // 2 + 1 :]}"
    )
