"""What all plots share: colours, text, the time axis, export, and what a click can hit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from napari_te.model.figure_formats import check_formats
from napari_te.model.host import Borrowed
from napari_te.model.timegrid import display_unit

FONT_SIZE = 9
LONGEST_NAME = 28
EDITABLE_TEXT: dict[Any, Any] = {"svg.fonttype": "none", "pdf.fonttype": 42, "svg.hashsalt": "te"}

_editable_text = Borrowed.setting(
    lambda: {name: matplotlib.rcParams[name] for name in EDITABLE_TEXT},
    matplotlib.rcParams.update,
    lambda found: EDITABLE_TEXT,
)


@dataclass(frozen=True)
class Theme:
    """Okabe and Ito's colours, which readers with any kind of colour blindness tell apart."""

    background: str = "#ffffff"
    text: str = "#222222"
    colours: tuple[str, ...] = (
        "#0072b2",
        "#d55e00",
        "#009e73",
        "#cc79a7",
        "#e69f00",
        "#56b4e9",
        "#777777",
    )

    @classmethod
    def dark(cls, background: str, text: str) -> "Theme":
        """The brighter colours first."""
        return cls(
            background,
            text,
            ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#bbbbbb"),
        )

    def colour(self, index: int) -> str:
        """The colour of the nth series."""
        return self.colours[index % len(self.colours)]


@dataclass
class Drawing:
    """A figure, with what the dock needs to make it interactive."""

    figure: Figure
    theme: Theme = Theme()
    time_axes: list[Axes] = field(default_factory=list)
    time_factor: float = 1.0
    """From the data's times to those on the axes."""
    targets: list[tuple[Axes, str, np.ndarray, np.ndarray]] = field(default_factory=list)
    """Axes, "cell" or "row", (n, 2) points, and their positions in the traces or the table."""
    trace_axes: dict[str, Axes] = field(default_factory=dict)
    """Where each reporter's values are drawn, for marking one cell."""

    @classmethod
    def new(cls, size: tuple[float, float], theme: Theme = Theme(), dpi: float = 150) -> "Drawing":
        """An empty drawing; `size` is in inches."""
        return cls(Figure(size, dpi, facecolor=theme.background, layout="constrained"), theme)

    def panels(self, rows: int = 1, columns: int = 1, **options: Any) -> np.ndarray:
        """A (rows, columns) grid of axes in the theme's colours."""
        grid = self.figure.subplots(rows, columns, squeeze=False, **options)
        for axes in grid.flat:
            axes.set_facecolor(self.theme.background)
            axes.spines[["top", "right"]].set_visible(False)
            axes.spines[:].set_color(self.theme.text)
            axes.tick_params(colors=self.theme.text, labelsize=FONT_SIZE - 1)
            axes.locator_params(axis="y", nbins=5)
        return grid

    def label(self, axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
        """Name the axes; the text is taken literally."""
        style: dict[str, Any] = {
            "color": self.theme.text,
            "fontsize": FONT_SIZE,
            "parse_math": False,
        }
        axes.set_xlabel(x, **style)
        axes.set_ylabel(y, **style)
        axes.set_title(title, loc="left", y=1, **style)

    def legend(self, entries: Sequence[tuple[Any, str]]) -> None:
        """One legend beside all panels, where it covers no data."""
        handles, labels = zip(*entries, strict=True)
        wide = self.figure.get_figwidth() >= 6
        legend = self.figure.legend(
            handles,
            [literal(label) for label in labels],
            loc="outside right upper" if wide else "outside lower center",
            ncols=1 if wide else 2,
            frameon=False,
            fontsize=FONT_SIZE - 1,
            labelcolor=self.theme.text,
        )
        legend.set_gid("legend")

    def use_time(
        self, grid: np.ndarray, times: np.ndarray, unit: str, stimulus: float | None
    ) -> float:
        """Make time the x axis and mark the stimulus. Returns the factor for times."""
        self.time_factor, unit = display_unit(times, unit)
        margin = 0.02 * np.ptp(times) or 1
        for axes in grid.flat:
            axes.set_xlim(
                (times.min() - margin) * self.time_factor, (times.max() + margin) * self.time_factor
            )
            if stimulus is not None:
                axes.axvline(
                    stimulus * self.time_factor, color=self.theme.text, lw=0.8, ls="--", alpha=0.6
                )
            self.time_axes.append(axes)
        name = "Frame" if unit == "frame" else "Time"
        name += " from stimulus" * (stimulus == 0) + (
            f" ({unit})" if unit not in ("", "frame") else ""
        )
        for axes in grid[-1] if grid.shape[1] < 3 else [grid[-1, grid.shape[1] // 2]]:
            axes.set_xlabel(name, color=self.theme.text, fontsize=FONT_SIZE)
        return self.time_factor

    def save(self, target: Path | IO[bytes], format: str) -> None:
        """As PNG, or as SVG or PDF with editable text. One drawing gives the same bytes."""
        check_formats([format])
        options: dict[str, dict[str, Any]] = {
            "png": {"pil_kwargs": {"compress_level": 2}},
            "svg": {"metadata": {"Date": None}},
            "pdf": {"metadata": {"CreationDate": None}},
        }
        with _editable_text:
            self.figure.savefig(target, format=format, **options[format])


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
