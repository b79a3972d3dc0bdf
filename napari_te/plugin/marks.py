"""Rings around the selected cells, and the way to them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from napari_te.plugin.events import one_shot
from napari_te.plugin.layer_data import LayerData, placed
from napari_te.plugin.session import Session

STYLE: dict[str, Any] = {"face_color": "transparent", "border_color": "white", "border_width": 0.1}
PAUSE_MS = 30
CELLS_ACROSS = 10
"""The canvas is this many cells high when it zooms in on one."""


class Marks(QObject):
    """One cell is marked at once, in all frames. Many are marked after a pause, in one frame."""

    def __init__(
        self,
        viewer: Any,
        session: Session,
        layer: Callable[[str], Any],
        put: Callable[[LayerData], Any],
        remove: Callable[[str], None],
    ) -> None:
        super().__init__(session)
        self._viewer, self._session = viewer, session
        self._layer, self._put, self._remove = layer, put, remove
        self.timer = one_shot(self, self.draw)
        session.cell_selected.connect(self._on_selected)
        session.frame_changed.connect(self._on_frame)

    def draw(self) -> None:
        """Mark the selection as it is now."""
        session = self._session
        if session.cells is None or session.tracked is None:
            return self._remove("selected")
        points, sizes = self._places(session.selection, len(session.selection) > 1)
        options = placed(session.tracked.field.movie, "selected", "selected cells", **STYLE)
        old = self._layer("selected")
        if old is not None and np.array_equal(old.data, points) and np.array_equal(old.size, sizes):
            return None  # which spares drawing the movie again
        layer = self._put((points, options, "points"))
        if len(points):
            layer.size = sizes
        return None

    def zoom_in(self) -> None:
        """On the cell last clicked."""
        if (found := self._nearest()) is not None:
            viewer, (centre, size) = self._viewer, found
            viewer.scene.camera.zoom = min(viewer.canvas.size) / (CELLS_ACROSS * size / 2)
            viewer.scene.camera.center = tuple(centre)

    def _on_frame(self) -> None:
        if len(self._session.selection) > 1:
            self.timer.start(PAUSE_MS)

    def _on_selected(self) -> None:
        if len(self._session.selection) > 1:
            self.timer.start(PAUSE_MS)
        else:
            self.draw()
        if (found := self._nearest()) is not None:
            viewer, centre = self._viewer, found[0]
            camera = viewer.scene.camera
            off_centre = np.abs(centre - camera.center[-2:]) * camera.zoom
            if (off_centre > 0.48 * np.array(viewer.canvas.size)).any():
                camera.center = tuple(centre)

    def _nearest(self) -> tuple[np.ndarray, float] | None:
        """Go to the nearest frame that has the cell last clicked. Gives its ring in the world."""
        session, row = self._session, self._session.selected_row()
        if row is None or session.field is None:
            return None
        points, sizes = self._places(np.array([row]), in_this_frame=False)
        if not len(points):
            return None
        at = np.abs(points[:, 0] - session.frame).argmin()
        scale = session.field.movie.pixel_size or 1
        session.set_frame(int(points[at, 0]))
        return scale * points[at, 1:], scale * float(sizes[at])

    def _places(self, rows: np.ndarray, in_this_frame: bool) -> tuple[np.ndarray, np.ndarray]:
        """The (frame, y, x) and the width of a ring for those cells that are in the viewer."""
        session = self._session
        assert session.analysis is not None and session.analysis.traces is not None
        traces = session.analysis.traces
        measures, wanted = traces.sparse("measures"), np.zeros(len(traces.cells), bool)
        wanted[rows] = True
        wanted &= (traces.cells["field"] == session.field_name).to_numpy()
        columns = measures.columns
        at = wanted[measures.cells] & ((columns["frame"] == session.frame) | (not in_this_frame))
        found = np.stack([columns[name][at] for name in ("frame", "y", "x", "area")], axis=1)
        found = found[np.isfinite(found).all(axis=1)]
        return found[:, :3], 2 * np.sqrt(np.maximum(found[:, 3], 9))
