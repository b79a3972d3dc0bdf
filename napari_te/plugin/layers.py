"""Keeping the viewer's layers in step with the session."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer

from napari_te.model.progress import Progress
from napari_te.plugin.layer_data import (
    DRAWN_IN,
    ROLE,
    SHOWS,
    LayerData,
    cell_layers,
    channel_layers,
    excluded_ids,
    excluded_layers,
    measured_layers,
    reporter_layers,
)
from napari_te.plugin.marks import Marks
from napari_te.plugin.pointer import Pointer
from napari_te.plugin.session import Session
from napari_te.plugin.worker import Worker

STACKING = (
    "table",
    "channel",
    "reporter",
    "brightness",
    "measured",
    "grown",
    "excluded",
    "cells",
    "preview",
    "tracks",
    "selected",
    "repaint",
)
OUTLINED = ("cells", "grown", "preview")
READ_ONLY = (*OUTLINED, "excluded", "selected", "measured")  # strokes on them would be lost
PARTS = {
    "excluded": "excluded",
    "channel": "channels",
    "reporter": "reporter",
    "brightness": "reporter",
    "measured": "measured",
}
"""The layers that are made together, by their kind. All other kinds belong to "cells"."""
PAUSE_MS = 15
"""Between two changes of layers, so that the window is drawn and answers."""


class ViewerLink(QObject):
    """Any layer may be removed by the user at any time; it comes back with the next result."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(session)
        self.viewer, self._session = viewer, session
        self.reporter, self.shows_measured = "", False
        self._fit_view = self._is_handed_over = False
        self.marks = Marks(viewer, session, self.put, self.remove)
        self.pointer = Pointer(viewer, session, self.layer)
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

    @property
    def busy(self) -> bool:
        """Whether layers are still to be added or changed."""
        timers = (self._timer, self.pointer.following, self.marks.timer)
        return self._worker.busy or any(timer.isActive() for timer in timers)

    def layer(self, role: str) -> Any:
        """Our layer of that role, or None."""
        return next(
            (layer for layer in self.viewer.layers if layer.metadata.get(ROLE) == role), None
        )

    def show_reporter(self, name: str) -> None:
        """Show a reporter in colour, or with "" the channels."""
        self.reporter = name
        self.refresh()

    def show_measured(self, shown: bool) -> None:
        """Show or hide the regions that are summed."""
        self.shows_measured = shown
        self.refresh()

    def hand_over(self) -> None:
        """napari is about to add the layers of the next analysis, which then stay."""
        self._clear()
        self._is_handed_over = True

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
            and reporter in [sensor.name for sensor in analysis.experiment.traces.sensors]
        )
        measured = self.shows_measured and tracked and tracked.sums and not field.missing
        smoothing = self._session.experiment.measure.image_smoothing
        outlines = tracked and (tracked.field, tracked.outlines.entry.key, tracked.edits)
        excluded = tracked and excluded_ids(analysis, tracked)
        wanted = {
            "channels": field if not field.missing else None,
            "cells": tracked and (outlines, tracked.sums, analysis.traces is None),
            "excluded": None if excluded is None else (outlines, excluded),
            "reporter": (tracked and tracked.field, reporter, smoothing, analysis.output("extract"))
            if traced
            else None,
            "measured": (tracked.field, tracked.sums, tracked.edits)
            if tracked and measured
            else None,
        }
        present = {_part(role) for role in self._roles() if role != "selected"}
        kept = {
            part
            for part, key in wanted.items()
            if key and key == self._shown.get(part) and part in present
        }

        def prepare(progress: Progress) -> list[tuple[LayerData, Layer]]:
            data = (
                channel_layers(field.movie) if not field.missing and "channels" not in kept else []
            )
            data += cell_layers(analysis, tracked) if tracked and "cells" not in kept else []
            data += excluded_layers(analysis, tracked) if tracked and "excluded" not in kept else []
            data += (
                reporter_layers(analysis, tracked, reporter, smoothing)
                if tracked and traced and "reporter" not in kept
                else []
            )
            data += (
                measured_layers(tracked) if tracked and measured and "measured" not in kept else []
            )
            return [(layer, Layer.create(*layer)) for layer in data]

        return self._worker.start(prepare, lambda made: self._apply(wanted, made, kept))

    def put(self, data: LayerData, made: Layer | None = None) -> Any:
        """Add a layer, or give the one of its role new data and keep how the user has set it."""
        pixels, options, _ = data
        role = options["metadata"][ROLE]
        layer = self.layer(role)
        if (
            layer is not None
            and _part(role) == "channels"
            and layer.metadata.get(SHOWS) != options["metadata"][SHOWS]
        ):
            self.remove(role)  # another channel needs its own colour and contrast
            layer = None
        if layer is not None and tuple(layer.scale) == options["scale"]:
            if layer.editable and role in OUTLINED:  # as the reader added it
                layer.contour = 1
            layer.data, layer.name = pixels, options["name"]
            layer.editable = role.split()[0] not in READ_ONLY
            if role in ("reporter", "brightness"):
                layer.contrast_limits_range = layer.contrast_limits = options["contrast_limits"]
            return layer
        made = made or Layer.create(*data)
        if layer is not None:
            made.visible = layer.visible
            self.remove(role)
        if role in OUTLINED:
            made.contour = 1
        made.editable = role.split()[0] not in READ_ONLY
        if role == "reporter":
            made.colorbar.visible = True
        is_first = not any(ROLE in other.metadata for other in self.viewer.layers)
        above = [
            at
            for at, other in enumerate(self.viewer.layers)
            if DRAWN_IN in other.metadata or _height(other.metadata.get(ROLE)) > _height(role)
        ]
        in_use = self.viewer.layers.selection.active if self.pointer.is_drawing() else None
        self.viewer.layers.insert(min(above, default=len(self.viewer.layers)), made)
        if in_use is not None:
            self.viewer.layers.selection.active = in_use
        if is_first:
            self.viewer.reset_view()
            self.pointer.move_slider(self._session.frame)
        return made

    def remove(self, role: str) -> None:
        """Remove our layer of that role, if it is there."""
        if (layer := self.layer(role)) is not None:
            self.viewer.layers.remove(layer.name)

    def _clear(self) -> None:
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
        self.reporter, self.shows_measured, self.pointer.on_next_click = "", False, None
        if not self._is_handed_over:
            self._clear()
        self._is_handed_over = False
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
        tables = {
            r for r in self._roles() if r.startswith("table") and self._session.experiment.inputs
        }
        stay = fresh | {"selected"} if wanted else tables
        gone = [r for r in self._roles() if r not in stay and _part(r) not in kept]
        self._queue = [partial(self._remove_all, gone)]
        for data, layer in made:
            self._queue.append(partial(self.put, data, layer))
            if layer.visible and data[1]["metadata"][ROLE] not in self._roles():
                layer.visible = False  # adding a layer and first drawing it are each a long step
                self._queue.append(partial(setattr, layer, "visible", True))
        self._queue += [lambda: self._shown.update(wanted), self.marks.draw]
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


def _part(role: str) -> str:
    return PARTS.get(role.split()[0], "cells")


def _height(role: str | None) -> tuple[int, int]:
    kind, _, number = (role or "").partition(" ")
    return STACKING.index(kind) if kind else -1, int(number or 0)
