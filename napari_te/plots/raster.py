"""Figures as pixels. matplotlib's own way spends most of its time on letters and on the PNG."""

import struct
import zlib
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg, get_hinting_flag
from matplotlib.font_manager import FontProperties, findfont, get_font

SUBPIXELS = 64
"""FreeType's unit of length."""
METRES_PER_INCH = 0.0254
END_OF_PNG_HEADER = 33


class RasterCanvas(FigureCanvasAgg):
    """Agg, which sets each line of text once for all figures."""

    _made_for: tuple[int, int, float] | None = None

    def get_renderer(self) -> RendererAgg:
        wanted = (*self.get_width_height(physical=True), self.figure.dpi)
        if wanted != self._made_for:
            self.renderer, self._made_for = _Renderer(*wanted), wanted
        return self.renderer


def encode_png(pixels: np.ndarray, dpi: float) -> bytes:
    """Of opaque (y, x, RGBA) bytes. Plots are flat colour, which packs best without a filter."""
    import imagecodecs

    colours = np.dstack([pixels[..., channel] for channel in range(3)])  # quicker than a slice
    png = bytes(imagecodecs.png_encode(colours, level=1, filter=imagecodecs.PNG.FILTER.NONE))
    per_metre = round(dpi / METRES_PER_INCH)
    size = b"pHYs" + struct.pack(">IIB", per_metre, per_metre, 1)  # by which it is printed
    chunk = struct.pack(">I13sI", len(size) - 4, size, zlib.crc32(size))
    return png[:END_OF_PNG_HEADER] + chunk + png[END_OF_PNG_HEADER:]


class _Line(NamedTuple):
    """A line of text. Lengths are in pixels."""

    opacity: np.ndarray
    width: float
    height: float
    descent: float
    indent: float


@lru_cache(maxsize=2000)
def _set_line(text: str, font_file: Any, points: float, dpi: float) -> _Line:
    font = get_font(font_file)
    font.clear()
    font.set_size(points, dpi)
    font.set_text(text, 0, flags=get_hinting_flag())
    font.draw_glyphs_to_bitmap()
    lengths = (*font.get_width_height(), font.get_descent(), font.get_bitmap_offset()[0])
    return _Line(np.array(font.get_image()), *(length / SUBPIXELS for length in lengths))


class _Renderer(RendererAgg):
    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        if (line := self._line(s, prop, ismath)) is None:
            return super().get_text_width_height_descent(s, prop, ismath)
        return line.width, line.height, line.descent

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if angle not in (0, 90) or (line := self._line(s, prop, ismath)) is None:
            return super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
        above_baseline = line.height - line.descent + 1  # the bitmap has a blank row on top
        if angle:
            opacity = np.rot90(line.opacity)
            left, bottom = x - above_baseline, y - line.indent
        else:
            opacity = line.opacity
            left, bottom = x + line.indent, y - above_baseline + len(opacity)
        *colour, alpha = gc.get_rgb()
        image = np.empty((*opacity.shape, 4), np.uint8)
        image[..., :3], image[..., 3] = np.rint(np.multiply(colour, 255)), opacity[::-1] * alpha
        return self.draw_image(gc, round(left), round(self.height - bottom), image)

    def _line(self, text: str, font: FontProperties, is_math: Any) -> _Line | None:
        """None for mathematics, and for a list of fonts that stand in for each other."""
        if is_math or len(font.get_family()) > 1:
            return None
        return _set_line(text, findfont(font), font.get_size_in_points(), self.dpi)
