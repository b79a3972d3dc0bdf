"""Frames of a reporter in colour, with time stamps, a scale bar and a colour bar."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from napari_te.plots.drawing import Drawing, short
from napari_te.plots.field import round_bar
from napari_te.plots.raster import RasterCanvas

PRINT_DPI, PRINT_POINTS = 450, 7
SLIDE_DPI, SLIDE_LETTERS = 100, 0.032
"""Of a movie's larger side, the height of its letters: legible from the back of a room."""
ROOM_FOR_BAR = 6.5
"""For the colour bar with its numbers and its name, in heights of a letter."""
LETTER_WIDTH = 0.6
"""Of its height, on average."""
MOST_IN_A_ROW = 6
LONGEST_BAR = 0.3
"""Of the picture's width."""
VIDEO_BLOCK = 8
"""Encoders crop a movie whose sides are no multiples of their blocks."""

Shot = tuple[np.ndarray, str]
"""A frame as (y, x, RGB) bytes, and its time stamp."""


@dataclass(frozen=True)
class Key:
    """What is needed to read the frames."""

    label: str
    limits: tuple[float, float]
    colour_map: str
    shape: tuple[int, int]
    pixel_size: float | None

    def colour(self, values: np.ndarray, brightness: np.ndarray) -> np.ndarray:
        """RGB bytes: the value gives the hue, and a brightness from 0 to 1 darkens it."""
        low, high = self.limits
        hues = colormaps[self.colour_map]((values - low) / (high - low), bytes=True)[..., :3]
        return (hues * brightness.clip(0, 1)[..., None] + 0.5).astype(np.uint8)  # NaN is black

    def scale_bar(self) -> tuple[float, str]:
        """The length in pixels and the name of the longest round bar that fits."""
        return round_bar(LONGEST_BAR * self.shape[1], self.pixel_size)


def draw_montage(shots: Sequence[Shot], key: Key, width: float) -> Drawing:
    """For print, on white, `width` inches wide."""
    gap, bar = 0.02, ROOM_FOR_BAR * PRINT_POINTS / 72
    aspect = key.shape[0] / key.shape[1]
    # A picture narrower than this has no room for its stamp, and a row of wide ones is a thread.
    most = int(np.clip((width - bar) // max(0.9, 0.7 / aspect), 1, MOST_IN_A_ROW))
    rows = -(-len(shots) // most)
    columns = -(-len(shots) // rows)
    side = min((width - bar + gap) / columns - gap, width / aspect)
    letters = max(int(side * 72 / PRINT_POINTS / LETTER_WIDTH), 10)
    shots = [
        (image, "\n".join(fill(line, letters) for line in stamp.splitlines()))
        for image, stamp in shots
    ]
    lines = max(stamp.count("\n") + 1 for _, stamp in shots)
    step = side * aspect + (1.2 * lines + 0.6) * PRINT_POINTS / 72
    size = columns * (side + gap) - gap + bar, rows * step
    sheet = _Sheet(size, PRINT_DPI, PRINT_POINTS, "white", "black")
    for at, (image, stamp) in enumerate(shots):
        row, column = divmod(at, columns)
        corner = column * (side + gap), (rows - 1 - row) * step
        axes = sheet.add_picture((*corner, side, side * aspect), image, key if at == 0 else None)
        # Above the picture, where it hides no cell.
        axes.set_title(
            stamp, loc="left", pad=2, fontsize=PRINT_POINTS, color="black", parse_math=False
        )
    sheet.add_colour_bar(size[0] - bar, key, max(size[1] - step + side * aspect, 0.8 * size[1]))
    return Drawing(sheet.figure)


def movie_frames(shots: Iterable[Shot], key: Key, longest: int) -> Iterator[np.ndarray]:
    """For a slide, on black: RGB bytes whose picture is `longest` pixels on its longer side."""
    height, width = np.array(key.shape) * longest / max(key.shape) / SLIDE_DPI
    points = SLIDE_LETTERS * longest / SLIDE_DPI * 72
    least = 12 * points / 72  # for the stamp above a narrow picture, and the bar beside a flat one
    wanted = np.array([max(width, least) + ROOM_FOR_BAR * points / 72, max(height, least)])
    size = (np.ceil(wanted * SLIDE_DPI / VIDEO_BLOCK) * VIDEO_BLOCK + 0.01) / SLIDE_DPI
    sheet = _Sheet((size[0], size[1]), SLIDE_DPI, points, "black", "white")
    sheet.add_colour_bar(max(width, least), key, size[1])
    place = max(least - width, 0), (size[1] - height) / 2, width, height
    for image, stamp in shots:
        axes = sheet.add_picture(place, image, key)
        corner = points / 2, -points / 2
        sheet.write(axes, stamp, (0, 1), corner, ha="left", va="top", xycoords="figure fraction")
        yield Drawing(sheet.figure).pixels()[..., :3].copy()
        axes.remove()


class _Sheet:
    """A figure on which all is placed by hand, in inches, so that no frame differs in layout."""

    def __init__(
        self, size: tuple[float, float], dpi: float, points: float, paper: str, ink: str
    ) -> None:
        self.figure = Figure(size, dpi, facecolor=paper)
        RasterCanvas(self.figure)
        self._size, self._points, self._ink = size, points, ink

    def add_picture(self, place: Sequence[float], image: np.ndarray, key: Key | None) -> Any:
        """With a `key`, it gets the scale bar."""
        axes = self._axes(place)
        axes.imshow(image, aspect="auto", interpolation="antialiased")
        axes.set_axis_off()
        if key is not None:
            pad, (length, name) = self._points / 2, key.scale_bar()
            across, up = (1 / 72 / side for side in place[2:])  # a point, as a share of the axes
            share, thickness = length / key.shape[1], 0.3 * self._points
            corner = 1 - pad * across - share, pad * up
            style: dict[str, Any] = {"color": "white", "lw": 0, "transform": axes.transAxes}
            axes.add_patch(Rectangle(corner, share, thickness * up, gid="scale-bar", **style))
            self.write(axes, name, (1, 0), (-pad, pad + 1.5 * thickness), ha="right", va="bottom")
        return axes

    def add_colour_bar(self, left: float, key: Key, height: float) -> None:
        """In the middle of what lies below `height`."""
        letter = self._points / 72
        length = min(height - 1.5 * letter, 22 * letter)
        axes = self._axes((left + 0.6 * letter, (height - length) / 2, 0.8 * letter, length))
        scale = ScalarMappable(Normalize(*key.limits), key.colour_map)
        bar = self.figure.colorbar(scale, axes, ticks=MaxNLocator(5, steps=[1, 2, 5, 10]))
        bar.outline.set_visible(False)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(colors=self._ink, labelsize=self._points, length=0.3 * self._points, pad=2)
        label = short(key.label)
        points = min(self._points, 72 * height / len(label) / LETTER_WIDTH)
        bar.set_label(label, color=self._ink, fontsize=points, parse_math=False, labelpad=3)

    def _axes(self, place: Sequence[float]) -> Any:
        return self.figure.add_axes(tuple(np.divide(place, [*self._size, *self._size])))

    def write(self, axes: Any, text: str, corner: Any, offset: Any, **style: Any) -> None:
        """White on a dark patch, which shows on any cell."""
        style = {"xycoords": "axes fraction", "textcoords": "offset points"} | style
        patch = {"color": "black", "alpha": 0.7, "lw": 0, "boxstyle": "square,pad=0.15"}
        axes.annotate(
            text,
            corner,
            offset,
            fontsize=self._points,
            c="white",
            bbox=patch,
            parse_math=False,
            **style,
        )
