"""Axes that are quick to lay out and to draw, and look like matplotlib's own.

Those make five artists for each tick, and measure them all a dozen times for one picture.
"""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.transforms import Bbox

Ticks = list[tuple[float, str]]
ROUNDING = 1e-10
"""Of an axis's length: a tick so far beyond its end is on it."""


class _QuickAxis(Axis):
    """One tick takes each place in turn. Only the labels that stick out furthest are measured."""

    axis_name: str
    _known: tuple[Any, Ticks | None] = (None, None)

    def get_tightbbox(self, renderer: Any = None, *, for_layout_only: bool = False) -> Bbox | None:
        if not for_layout_only or (ticks := self._plain_ticks()) is None:
            return super().get_tightbbox(renderer, for_layout_only=for_layout_only)
        box, across = self._place_label(ticks, renderer), self.axis_name == "x"
        if self.label.get_text():  # no layout can make room for its length
            reach = self.label.get_window_extent(renderer).min
            box.p0 = (box.x0, reach[1]) if across else (reach[0], box.y0)
        return box

    def draw(self, renderer: Any) -> None:
        if not self.get_visible() or (ticks := self._plain_ticks()) is None:
            return super().draw(renderer)
        for place, text in ticks:
            self._tick_at(place, text).draw(renderer)
        if self.label.get_text():
            self._place_label(ticks, renderer)
            self.label.draw(renderer)
        return None

    def set_clip_path(self, path: Any, transform: Any = None) -> None:
        """Its ticks need none: only those in sight are drawn."""
        Artist.set_clip_path(self, path, transform)

    def _plain_ticks(self) -> Ticks | None:
        """Those in sight. None for a logarithmic axis, or one with an offset such as 1e6."""
        low, high = sorted(self.get_view_interval())
        locator, formatter = self.get_major_locator(), self.get_major_formatter()
        if self.get_scale() != "linear":
            return None
        if (state := (low, high, locator, formatter)) != self._known[0]:
            places, slack = list(locator()), ROUNDING * (high - low)
            ticks = zip(places, formatter.format_ticks(places), strict=True)
            in_sight = [tick for tick in ticks if low - slack <= tick[0] <= high + slack]
            self._known = state, None if formatter.get_offset() else in_sight
        return self._known[1]

    def _tick_at(self, place: float, text: str) -> Any:
        tick = self.majorTicks[0]
        tick.update_position(place)
        tick.label1.set_text(text)
        return tick

    def _place_label(self, ticks: Ticks, renderer: Any) -> Bbox:
        """Beyond the ticks and their labels. Returns the box around these and the panel."""
        tick, pixels_per_point = self.majorTicks[0], renderer.points_to_pixels(1)
        side = int(self.axis_name == "x")
        corners = [self.axes.bbox.get_points().copy()]
        corners[0][0, side] -= tick.get_tick_padding() * pixels_per_point * bool(ticks)
        if ticks and tick.label1.get_visible():
            font = tick.label1.get_fontproperties()
            widths = [renderer.get_text_width_height_descent(t, font, False)[0] for _, t in ticks]
            for at in {0, int(np.argmax(widths)), len(ticks) - 1}:
                label = self._tick_at(*ticks[at]).label1
                corners.append(label.get_window_extent(renderer).get_points())
        box = Bbox([np.min(corners, axis=(0, 1)), np.max(corners, axis=(0, 1))])
        place = list(self.label.get_position())
        place[side] = box.p0[side] - self.labelpad * pixels_per_point
        self.label.set_position((place[0], place[1]))
        return box


class _QuickXAxis(_QuickAxis, XAxis):
    pass


class _QuickYAxis(_QuickAxis, YAxis):
    pass


class Panel(Axes):
    """With ticks below and on the left. All but text is expected to stay inside it."""

    def _init_axis(self) -> None:
        """As in matplotlib's example of a custom projection."""
        self.xaxis, self.yaxis = _QuickXAxis(self, clear=False), _QuickYAxis(self, clear=False)
        self.spines["bottom"].register_axis(self.xaxis)
        self.spines["left"].register_axis(self.yaxis)

    def get_default_bbox_extra_artists(self) -> list[Artist]:
        return [text for text in self.texts if text.get_in_layout()]
