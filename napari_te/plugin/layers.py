"""Keeping the viewer's layers, slider and clicks in step with the session."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer

from napari_te.model.progress import Progress
from napari_te.plugin.events import listen
from napari_te.plugin.layer_data import (
    ROLE,
    LayerData,
    cell_layers,
    channel_layers,
    placed,
    reporter_layers,
)
from napari_te.plugin.session import Cell, Session
from napari_te.plugin.worker import Worker

STACKING = (
    "table",
    "channel",
    "reporter",
    "brightness",
    "grown",
    "excluded",
    "cells",
    "preview",
    "tracks",
    "selected",
    "repaint",
)
OUTLINED = ("cells", "grown", "preview")
READ_ONLY = (*OUTLINED, "excluded", "selected")  # strokes on them would be lost
CLICK_SLACK = 4  # screen pixels
FOLLOW_MS = 60
PAUSE_MS = 15
"""Between two changes of layers, so that the window is drawn and answers."""


class ViewerLink(QObject):
    """Any layer may be removed by the user at any time; it comes back with the next result."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(session)
        self.viewer, self._session = viewer, session
        self.reporter, self._fit_view = "", False
        self.on_next_click: Callable[[int], None] | None = None
        self.should_wait: Callable[[], bool] = lambda: False
        self._shown: dict[str, Any] = {}
        self._queue: list[Callable[[], None]] = []
        self._worker = Worker(self)
        self._worker.failed.connect(session.report)
        self._timer = QTimer(self)
        self._timer.setInterval(PAUSE_MS)
        self._timer.timeout.connect(self._next_change)
        session.reset.connect(self._on_reset)
        session.analysed.connect(self.refresh)
        session.field_changed.connect(self.refresh)
        session.cell_selected.connect(self._go_to_selected)
        # A drag in a plot asks for more frames than can be shown: only the last one is.
        self._following = QTimer(self)
        self._following.setSingleShot(True)
        self._following.timeout.connect(lambda: self._move_slider(session.frame))
        session.frame_changed.connect(
            lambda _: self._following.isActive() or self._following.start(FOLLOW_MS)
        )
        listen(self, viewer.dims.events.point, self._on_slider)
        clicks, clicked = viewer.mouse_drag_callbacks, self._on_mouse
        clicks.append(clicked)
        self.destroyed.connect(lambda: clicked in clicks and clicks.remove(clicked))

    @property
    def busy(self) -> bool:
        """Whether layers are still to be added or changed."""
        return self._worker.busy or self._timer.isActive() or self._following.isActive()

    def layer(self, role: str) -> Any:
        """Our layer of that role, or None."""
        return next(
            (layer for layer in self.viewer.layers if layer.metadata.get(ROLE) == role), None
        )

    def show_reporter(self, name: str) -> None:
        """Show a reporter in colour, or with "" the channels."""
        self.reporter = name
        self.refresh()

    def fit_view_soon(self) -> None:
        """Show the whole field, once the layers are in place."""
        self._fit_view = True

    def refresh(self) -> None:
        """Prepare what has changed off the GUI thread, then put it in place bit by bit."""
        analysis, field, tracked, reporter = (
            self._session.analysis,
            self._session.field,
            self._session.tracked,
            self.reporter,
        )
        if analysis is None and self._session.experiment.inputs:
            return None  # they are about to be opened, and the layers will be filled anew
        if analysis is None or field is None:
            self._worker.cancel()
            return self._apply({}, [], set())
        traced = (
            tracked is not None
            and not field.missing
            and analysis.traces is not None
            and reporter in analysis.traces.reporters
        )
        smoothing = self._session.experiment.measure.image_smoothing
        wanted = {
            "channels": field if not field.missing else None,
            "cells": tracked
            and (tracked.field, tracked.outlines.entry.key, tracked.edits, analysis.traces),
            "reporter": (tracked and tracked.field, reporter, smoothing, analysis.output("extract"))
            if traced
            else None,
        }
        present = {
            "channels": self.layer("channel 0"),
            "cells": self.layer("cells"),
            "reporter": self.layer("reporter"),
        }
        kept = {
            part
            for part, key in wanted.items()
            if key and key == self._shown.get(part) and present[part] is not None
        }

        def prepare(progress: Progress) -> list[tuple[LayerData, Layer]]:
            data = (
                channel_layers(field.movie) if not field.missing and "channels" not in kept else []
            )
            data += cell_layers(analysis, tracked) if tracked and "cells" not in kept else []
            data += (
                reporter_layers(analysis, tracked, reporter, smoothing)
                if tracked and traced and "reporter" not in kept
                else []
            )
            return [(layer, Layer.create(*layer)) for layer in data]

        return self._worker.start(prepare, lambda made: self._apply(wanted, made, kept))

    def put(self, data: LayerData, made: Layer | None = None) -> Any:
        """Add a layer, or give the one of its role new data and keep how the user has set it."""
        pixels, options, _ = data
        role = options["metadata"][ROLE]
        layer = self.layer(role)
        if layer is not None and tuple(layer.scale) == options["scale"]:
            if layer.editable and role in OUTLINED:  # as the reader added it
                layer.contour = 1
            layer.data, layer.name = pixels, options["name"]
            layer.editable = role not in READ_ONLY
            if role in ("reporter", "brightness"):
                layer.contrast_limits_range = layer.contrast_limits = options["contrast_limits"]
            return layer
        made = made or Layer.create(*data)
        if layer is not None:
            made.visible = layer.visible
            self.remove(role)
        if role in OUTLINED:
            made.contour = 1
        made.editable = role not in READ_ONLY
        if role == "reporter":
            made.colorbar.visible = True
        is_first = not any(ROLE in other.metadata for other in self.viewer.layers)
        above = [
            at
            for at, other in enumerate(self.viewer.layers)
            if _height(other.metadata.get(ROLE)) > _height(role)
        ]
        self.viewer.layers.insert(min(above, default=len(self.viewer.layers)), made)
        if is_first:
            self.viewer.reset_view()
            self._move_slider(self._session.frame)
        return made

    def remove(self, role: str) -> None:
        """Remove our layer of that role, if it is there."""
        if (layer := self.layer(role)) is not None:
            self.viewer.layers.remove(layer.name)

    def clear(self) -> None:
        """Remove all our layers."""
        self._worker.cancel()
        self._queue, self._shown = [], {}
        self._remove_all(self._roles())

    def _remove_all(self, roles: list[str]) -> None:
        """Together, as napari collects garbage after each removal."""
        if any(self.layer(role) is not None for role in roles):
            with self.viewer.layers.batched_update():
                for role in roles:
                    self.remove(role)

    def _on_reset(self) -> None:
        self.reporter, self.on_next_click, self._shown = "", None, {}
        self.fit_view_soon()

    def _roles(self) -> list[str]:
        return [layer.metadata[ROLE] for layer in self.viewer.layers if ROLE in layer.metadata]

    def _apply(
        self, wanted: dict[str, Any], made: list[tuple[LayerData, Layer]], kept: set[str]
    ) -> None:
        while self._queue and getattr(self._queue[0], "func", None) is setattr:
            self._queue.pop(0)()  # a layer that was just added must not stay hidden
        self._shown = {part: wanted[part] for part in kept}
        fresh = {data[1]["metadata"][ROLE] for data, _ in made}
        parts = {"channel": "channels", "reporter": "reporter", "brightness": "reporter"}
        stay = (
            fresh | {"selected"} if wanted else {r for r in self._roles() if r.startswith("table")}
        )
        gone = [
            r
            for r in self._roles()
            if r not in stay and parts.get(r.split()[0], "cells") not in kept
        ]
        self._queue = [partial(self._remove_all, gone)]
        for data, layer in made:
            self._queue.append(partial(self.put, data, layer))
            if layer.visible and data[1]["metadata"][ROLE] not in self._roles():
                layer.visible = False  # adding a layer and first drawing it are each a long step
                self._queue.append(partial(setattr, layer, "visible", True))
        self._queue += [lambda: self._shown.update(wanted), self._mark_selected]
        self._timer.start()

    def _next_change(self) -> None:
        if self.should_wait():
            return
        if self._queue:
            self._queue.pop(0)()
            return
        self._timer.stop()
        if self._fit_view:
            self._fit_view = False
            self.viewer.reset_view()

    def _mark_selected(self) -> Any:
        """A ring follows the selected cell. Returns its layer, if there is one."""
        session, row = self._session, self._session.selected_row()
        traces = session.analysis.traces if session.analysis else None
        if traces is None or session.tracked is None:
            return self.remove("selected")
        points, size = np.empty((0, 3)), 10.0
        if (
            row is not None
            and session.cell is not None
            and session.cell.field == session.field_name
        ):
            track = traces.sparse("measures").select(np.array([row])).columns
            points = np.stack([track[name] for name in ("frame", "y", "x")], axis=1)
            points = points[np.isfinite(points).all(axis=1)]
            size = 2 * np.sqrt(np.nanmax(track["area"]))
        style: dict[str, Any] = {
            "face_color": "transparent",
            "border_color": "white",
            "border_width": 0.1,
        }
        layer = self.put(
            (
                points,
                placed(session.tracked.field.movie, "selected", "selected cell", **style),
                "points",
            )
        )
        if len(points):
            layer.size = size
        return layer

    def _go_to_selected(self) -> None:
        """To the nearest frame that has the cell, and to the cell if it is out of sight."""
        if (layer := self._mark_selected()) is None or not len(layer.data):
            return
        nearest = layer.data[np.abs(layer.data[:, 0] - self._session.frame).argmin()]
        self._session.set_frame(int(nearest[0]))
        camera, centre = self.viewer.scene.camera, np.array(layer.data_to_world(nearest))[-2:]
        off_centre = np.abs(centre - camera.center[-2:]) * camera.zoom
        if (off_centre > 0.48 * np.array(self.viewer.canvas.size)).any():
            camera.center = tuple(centre)

    def _any_movie_layer(self) -> Any:
        return next(
            (layer for layer in self.viewer.layers if ROLE in layer.metadata and layer.ndim == 3),
            None,
        )

    def _on_slider(self) -> None:
        if (layer := self._any_movie_layer()) is not None and self.viewer.dims.ndim >= 3:
            self._session.set_frame(max(round(layer.world_to_data(self.viewer.dims.point)[0]), 0))

    def _move_slider(self, frame: int) -> None:
        if (layer := self._any_movie_layer()) is not None:
            self.viewer.dims.set_point(
                self.viewer.dims.ndim - 3, layer.data_to_world((frame, 0, 0))[0]
            )

    def _on_mouse(self, viewer: Any, event: Any) -> Iterator[None]:
        start, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            yield
        cells = self.layer("cells")
        if (
            cells is None
            or self.layer("repaint") is not None
            or np.abs(event.pos - start).max() > CLICK_SLACK
        ):
            return
        frame, y, x = np.rint(cells.world_to_data(position)).astype(int).tolist()
        label = 0
        for layer in filter(None, (cells, self.layer("grown"))):
            with suppress(IndexError):
                label = label or int(layer.data[frame, y, x]) * (min(y, x) >= 0)
        action, self.on_next_click = self.on_next_click, None
        if action is not None:
            action(label)
        else:
            self._session.select(Cell(self._session.field_name, str(label)) if label else None)


def _height(role: str | None) -> tuple[int, int]:
    kind, _, number = (role or "").partition(" ")
    return STACKING.index(kind) if kind else -1, int(number or 0)
