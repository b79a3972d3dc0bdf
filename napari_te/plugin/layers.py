"""Keeping the viewer's layers in step with the session."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer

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
"""The part that each kind of layer belongs to. All other kinds belong to "cells"."""
PAUSE_MS = 15
"""Between two changes of layers, so that the window is drawn and answers."""


class Part(NamedTuple):
    """Layers that are made together, and anew only when their key has changed."""

    key: object
    make: Callable[[], list[LayerData]]


class ViewerLink(QObject):
    """Any layer may be removed by the user at any time; it comes back with the next result."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(session)
        self.viewer, self._session = viewer, session
        self.reporter, self.shows_measured = "", False
        self._fit_view = self._is_handed_over = False
        self.marks = Marks(viewer, session, self.layer, self.put, self.remove)
        self.pointer = Pointer(viewer, session, self.layer)
        self.should_wait: Callable[[], bool] = lambda: False
        self._shown: dict[str, Any] = {}
        self._queue: list[Callable[[], None]] = []
        self._unseen: Layer | None = None
        self._worker = Worker(self)
        self._worker.failed.connect(session.report)
        self._timer = QTimer(self)
        self._timer.setInterval(PAUSE_MS)
        self._timer.timeout.connect(self._next_change)
        session.leaving.connect(self._make_way)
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
        session = self._session
        if session.analysis is None and session.experiment.inputs:
            return None  # they are about to be opened, and the layers will be filled anew
        wanted = self._wanted()
        present = {_part(role) for role in self._roles() if role != "selected"}
        kept = {
            name for name in present & wanted.keys() if wanted[name].key == self._shown.get(name)
        }
        makers = [part.make for name, part in wanted.items() if name not in kept]
        if not makers:
            self._worker.cancel()
            return self._apply(wanted, [], kept)
        return self._worker.start(
            lambda _: [(data, Layer.create(*data)) for make in makers for data in make()],
            lambda made: self._apply(wanted, made, kept),
        )

    def _wanted(self) -> dict[str, Part]:
        """What there is to show of the field in the viewer."""
        analysis, field, tracked = (
            self._session.analysis,
            self._session.field,
            self._session.tracked,
        )
        if analysis is None or field is None:
            return {}
        parts = (
            {} if field.missing else {"channels": Part(field, partial(channel_layers, field.movie))}
        )
        if tracked is None:
            return parts
        outlines = tracked.field, tracked.outlines.entry.key, tracked.edits
        has_traces = analysis.traces is not None
        parts["cells"] = Part(
            (outlines, tracked.sums, has_traces), partial(cell_layers, analysis, tracked)
        )
        if has_traces:
            ids = excluded_ids(analysis, tracked)
            parts["excluded"] = Part(
                (outlines, ids), partial(excluded_layers, analysis, tracked, ids)
            )
        sensors = [sensor.name for sensor in analysis.experiment.traces.sensors]
        if has_traces and self.reporter in sensors and not field.missing:
            choice = self.reporter, self._session.experiment.measure.image_smoothing
            key = tracked.field, choice, analysis.output("extract")
            parts["reporter"] = Part(key, partial(reporter_layers, analysis, tracked, *choice))
        if self.shows_measured and tracked.sums and not field.missing:
            parts["measured"] = Part((outlines, tracked.sums), partial(measured_layers, tracked))
        return parts

    def put(self, data: LayerData, made: Layer | None = None) -> Any:
        """Add a layer, or give the one of its role new data and keep how the user has set it."""
        pixels, options, _ = data
        role = options["metadata"][ROLE]
        layer = self.layer(role)
        if layer is not None and layer.metadata.get(SHOWS) != options["metadata"].get(SHOWS):
            self.remove(role)  # another channel needs its own colour and contrast
            layer = None
        if layer is None or tuple(layer.scale) != options["scale"]:
            return self._insert(role, made or Layer.create(*data))
        if layer.editable and role in OUTLINED:  # as the reader added it
            layer.contour = 1
        layer.data, layer.name = pixels, options["name"]
        layer.editable = _kind(role) not in READ_ONLY
        if _part(role) == "reporter":
            layer.contrast_limits_range = layer.contrast_limits = options["contrast_limits"]
        return layer

    def remove(self, role: str) -> None:
        """Remove our layer of that role, if it is there."""
        if (layer := self.layer(role)) is not None:
            self.viewer.layers.remove(layer.name)

    def _insert(self, role: str, layer: Any) -> Any:
        """At its height in the stack, in place of any other of that role."""
        layers = self.viewer.layers
        if (old := self.layer(role)) is not None:
            layer.visible = old.visible
            self.remove(role)
        if role in OUTLINED:
            layer.contour = 1
        layer.editable = _kind(role) not in READ_ONLY
        if role == "reporter":
            layer.colorbar.visible = True
        is_first = not self._roles()
        above = [
            at
            for at, other in enumerate(layers)
            if DRAWN_IN in other.metadata or _height(other.metadata.get(ROLE)) > _height(role)
        ]
        in_use = layers.selection.active if self.pointer.is_drawing() else None
        layers.insert(min(above, default=len(layers)), layer)
        if in_use is not None:
            layers.selection.active = in_use
        if is_first:
            self.viewer.reset_view()
            self.pointer.move_slider(self._session.frame)
        return layer

    def _clear(self) -> None:
        self._worker.cancel()
        self._queue, self._shown, self._unseen = [], {}, None
        self._remove_all(self._roles())

    def _remove_all(self, roles: list[str]) -> None:
        """Together, as napari collects garbage after each removal."""
        if any(self.layer(role) is not None for role in roles):
            with self.viewer.layers.batched_update():
                for role in roles:
                    self.remove(role)

    def _make_way(self) -> None:
        if not self._is_handed_over:
            self._clear()

    def _on_reset(self) -> None:
        self.reporter, self.shows_measured, self.pointer.on_next_click = "", False, None
        self._make_way()
        self._is_handed_over = False
        self.fit_view_soon()

    def _roles(self) -> list[str]:
        return [layer.metadata[ROLE] for layer in self.viewer.layers if ROLE in layer.metadata]

    def _apply(
        self, wanted: dict[str, Part], made: list[tuple[LayerData, Layer]], kept: set[str]
    ) -> None:
        self._shown = {name: wanted[name].key for name in kept}
        stay = {data[1]["metadata"][ROLE] for data, _ in made}
        if wanted:
            stay.add("selected")
        elif self._session.experiment.inputs:
            stay = {role for role in self._roles() if _kind(role) == "table"}
        gone = [role for role in self._roles() if role not in stay and _part(role) not in kept]
        keys = {name: part.key for name, part in wanted.items()}
        self._queue = [
            partial(self._remove_all, gone),
            *(partial(self._put_unseen, data, layer) for data, layer in made),
            partial(self._shown.update, keys),
            self.marks.draw,
        ]
        self._timer.start()

    def _put_unseen(self, data: LayerData, layer: Layer) -> None:
        """Adding a layer and first drawing it are each a long step."""
        if layer.visible and self.layer(data[1]["metadata"][ROLE]) is None:
            layer.visible, self._unseen = False, layer
        self.put(data, layer)

    def _next_change(self) -> None:
        if self.should_wait():
            return
        if self._unseen is not None:
            self._unseen.visible, self._unseen = True, None
            return
        if self._queue:
            self._queue.pop(0)()
            return
        self._timer.stop()
        if self._fit_view:
            self._fit_view = False
            self.viewer.reset_view()


def _kind(role: str) -> str:
    """A role without its number, as in "channel 2"."""
    return role.split()[0]


def _part(role: str) -> str:
    return PARTS.get(_kind(role), "cells")


def _height(role: str | None) -> tuple[int, int]:
    kind, _, number = (role or "").partition(" ")
    return STACKING.index(kind) if kind else -1, int(number or 0)
