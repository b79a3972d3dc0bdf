"""The viewer's slider and clicks, as the session's frame and selection."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from napari_te.plugin.events import listen, one_shot
from napari_te.plugin.layer_data import ROLE
from napari_te.plugin.selection import Cell
from napari_te.plugin.session import Session

CLICK_SLACK = 4  # screen pixels
FOLLOW_MS = 60


class Pointer(QObject):
    """`layer` gives our layer of a role, or None."""

    def __init__(self, viewer: Any, session: Session, layer: Callable[[str], Any]) -> None:
        super().__init__(session)
        self._viewer, self._session, self._layer = viewer, session, layer
        self.on_next_click: Callable[[int], None] | None = None
        # A drag in a plot asks for more frames than can be shown: only the last one is.
        self.following = one_shot(self, lambda: self.move_slider(session.frame))
        session.frame_changed.connect(
            lambda _: self.following.isActive() or self.following.start(FOLLOW_MS)
        )
        listen(self, viewer.dims.events.point, self._on_slider)
        clicks, clicked = viewer.mouse_drag_callbacks, self._on_mouse
        clicks.append(clicked)
        self.destroyed.connect(lambda: clicked in clicks and clicks.remove(clicked))

    def is_drawing(self) -> bool:
        """Whether the mouse belongs to a tool of the active layer."""
        active = self._viewer.layers.selection.active
        return active is not None and active.mode != "pan_zoom"

    def _any_movie_layer(self) -> Any:
        return next(
            (layer for layer in self._viewer.layers if ROLE in layer.metadata and layer.ndim == 3),
            None,
        )

    def _on_slider(self) -> None:
        if (layer := self._any_movie_layer()) is not None and self._viewer.dims.ndim >= 3:
            self._session.set_frame(max(round(layer.world_to_data(self._viewer.dims.point)[0]), 0))

    def move_slider(self, frame: int) -> None:
        """To a frame of our movie."""
        if (layer := self._any_movie_layer()) is not None:
            self._viewer.dims.set_point(
                self._viewer.dims.ndim - 3, layer.data_to_world((frame, 0, 0))[0]
            )

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        start, position, adds = np.array(event.pos), event.position, "Shift" in event.modifiers
        yield
        while event.type == "mouse_move":
            yield
        cells = self._layer("cells")
        if (
            cells is None
            or self._layer("repaint") is not None
            or self.is_drawing()
            or np.abs(event.pos - start).max() > CLICK_SLACK
        ):
            return
        frame, y, x = np.rint(cells.world_to_data(position)).astype(int).tolist()
        label = 0
        for layer in filter(None, (cells, self._layer("grown"))):
            with suppress(IndexError):
                label = label or int(layer.data[frame, y, x]) * (min(y, x) >= 0)
        action, self.on_next_click = self.on_next_click, None
        cell = Cell(self._session.field_name, str(label)) if label else None
        if action is not None:
            action(label)
        elif not adds:
            self._session.select(cell)
        elif (row := self._session.row_of(cell)) is not None:
            self._session.select_rows([row], add=True)
