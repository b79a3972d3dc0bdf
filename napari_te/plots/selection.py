"""The selected cells, as a layer of ink over a finished plot. It takes no redrawing."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_te.model.gappy import quantile_of
from napari_te.model.traces import Traces
from napari_te.plots.drawing import Drawing, TracePanel

THIN_LINES, FOR_A_MEDIAN = 20, 500
"""Of many marked cells; more would hide the plot, and take longer than a few milliseconds."""
FEW = 12
"""So many cells get bold lines and rings, and a scale that holds them whole."""
VERY_FEW = 3
"""So many get thicker lines still, and an outline in a heat map."""
BOLD, THIN, VEIL = 255, 120, 40
SUBPIXEL_BITS = 3


@dataclass(frozen=True, eq=False)
class Mark:
    """Cells by their positions in some traces."""

    traces: Traces
    rows: np.ndarray

    def among(self, rows: np.ndarray) -> np.ndarray:
        """Which of these positions are marked."""
        return np.isin(rows, self.rows, kind="table")

    def values_in(self, panel: TracePanel) -> np.ndarray:
        """(cell, time) of the marked cells that belong to a panel."""
        if panel.reporter not in self.traces.reporters:
            return np.empty((0, len(self.traces.times)))
        is_own = self.among(panel.rows)
        return self.traces[panel.reporter][panel.rows[is_own]]


def wider_limits(drawing: Drawing, mark: Mark | None) -> dict[int, tuple[float, float]]:
    """For each trace panel that a few marked cells run off, limits that hold them."""
    if mark is None or len(mark.rows) > FEW:
        return {}
    limits = {}
    for at, panel in enumerate(drawing.trace_panels):
        values, (bottom, top) = mark.values_in(panel), panel.axes.get_ylim()
        top -= panel.headroom * (top - bottom)
        if ((values < bottom) | (values > top)).any():
            low, high = min(np.nanmin(values), bottom), max(np.nanmax(values), top)
            margin = 0.04 * (high - low)
            low, high = low - margin * (low < bottom), high + margin
            limits[at] = (low, low + (high - low) / (1 - panel.headroom))
    return limits


def make_room(drawing: Drawing, mark: Mark | None) -> bool:
    """Widen the scales until the marked cells fit. Returns whether any had to be."""
    is_widened = False
    while limits := wider_limits(drawing, mark):  # by turns, as panels may share a scale
        at, wider = limits.popitem()
        drawing.trace_panels[at].axes.set_ylim(wider)
        is_widened = True
    return is_widened


def paint_mark(drawing: Drawing, mark: Mark, shape: tuple[int, int]) -> np.ndarray:
    """The opacity of the ink at each pixel of the rendered drawing."""
    ink, scale = np.zeros(shape, np.uint8), max(round(drawing.figure.dpi / 90), 1)
    for panel in drawing.trace_panels:
        if len(values := mark.values_in(panel)):
            _paint_traces(ink, panel, mark.traces.times * drawing.time_factor, values, scale)
    with_lines = {panel.axes for panel in drawing.trace_panels}
    for axes, kind, points, rows in drawing.targets:
        if kind not in ("cell", "pooled") or axes in with_lines:
            continue
        if not len(own := points[mark.among(rows)]):
            continue
        x, y = axes.transData.transform(np.nan_to_num(own)).T
        (left, bottom), (right, top) = axes.bbox.get_points()
        if np.isnan(own[:, 0]).all():
            outlined = kind == "cell" and len(mark.rows) <= VERY_FEW
            _paint_rows(ink, (shape[0] - y).astype(int), round(left), round(right), scale, outlined)
        else:
            inside = (left <= x) & (x <= right) & (bottom <= y) & (y <= top)
            inside &= np.isfinite(own).all(axis=1)
            _paint_points(ink, x[inside], shape[0] - y[inside], scale, len(mark.rows) <= FEW)
    return ink


def _paint_traces(
    ink: np.ndarray, panel: TracePanel, times: np.ndarray, values: np.ndarray, scale: int
) -> None:
    """A few cells are bold lines. Many are their range, some thin lines, and a bold median."""
    left, bottom, right, top = np.round(panel.axes.bbox.extents).astype(int).clip(0)
    top -= round(panel.headroom * (top - bottom))
    area = ink[max(len(ink) - top, 0) : max(len(ink) - bottom, 0), left:right]
    if not area.size:
        return
    (x0, y0), (x1, y1) = panel.axes.transData.transform([(0, 0), (1, 1)])
    x = x0 + times * (x1 - x0) - left

    def pixels(y: np.ndarray) -> np.ndarray:
        points = np.stack([x, top - y0 - np.nan_to_num(y) * (y1 - y0)], axis=1)
        return (points.clip(-1e5, 1e5) * 2**SUBPIXEL_BITS).astype(np.int32)

    def draw(traces: np.ndarray, shade: int, width: int) -> None:
        # Never across a gap; a lone frame is a dot.
        lines = [pixels(own)[np.append(run, run[-1])] for own in traces for run in _runs(own)]
        cv2.polylines(area, lines, False, (shade,), width, cv2.LINE_AA, SUBPIXEL_BITS)

    bold = scale + (len(times) < area.shape[1] / 5)  # a dense trace would become a blot
    if len(values) <= FEW:
        draw(values, BOLD, bold if len(values) <= VERY_FEW else scale)
        return
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    below, above = pixels(least), pixels(most)
    outlines = [np.vstack([below[run], above[run][::-1]]) for run in _runs(least)]
    cv2.fillPoly(area, outlines, (VEIL,), shift=SUBPIXEL_BITS)
    draw(values[:: -(-len(values) // THIN_LINES)], THIN, scale)
    draw(quantile_of(values[:: -(-len(values) // FOR_A_MEDIAN)].T, 0.5)[None], BOLD, bold)


def _runs(values: np.ndarray) -> list[np.ndarray]:
    known = np.flatnonzero(np.isfinite(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []


def _paint_rows(
    ink: np.ndarray, y: np.ndarray, left: int, right: int, scale: int, outlined: bool
) -> None:
    """A heat map's rows get a tick at each end, which hides none of their colour."""
    y = np.unique(y.clip(0, len(ink) - 1))
    ink[y, max(left - 3 * scale, 0) : left] = ink[y, right : right + 4 * scale] = BOLD
    if outlined:
        for edge in (y - 2 * scale, y + 2 * scale):
            ink[edge.clip(0, len(ink) - 1), left:right] = BOLD


def _paint_points(ink: np.ndarray, x: np.ndarray, y: np.ndarray, scale: int, ringed: bool) -> None:
    x, y = x.astype(int), y.astype(int)
    if ringed:
        for centre in zip(x.tolist(), y.tolist(), strict=True):
            cv2.circle(ink, centre, 6 * scale, (BOLD,), scale, cv2.LINE_AA)
        return
    for down, right in np.ndindex(3 * scale, 3 * scale):
        rows, columns = y + down - scale, x + right - scale
        ink[rows.clip(0, len(ink) - 1), columns.clip(0, ink.shape[1] - 1)] = BOLD
