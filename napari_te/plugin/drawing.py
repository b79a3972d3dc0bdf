"""Shapes and painted labels as a field's cells, for all its frames."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from napari_te.imaging.cells import still_regions
from napari_te.io.drawn_labels import decode, drawings, is_drawn, with_drawing
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.plugin.events import listen, one_shot
from napari_te.plugin.layer_data import DRAWN_IN, placed
from napari_te.plugin.session import Session

NAME = "drawn cells"
LINES_ACROSS = 300  # so that an outline is two screen pixels wide
WITH_AREA = ("rectangle", "polygon", "ellipse")


class HandDrawing(QObject):
    """Follows one layer: each stroke goes into the experiment, so the layer may be deleted."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(session)
        self._viewer, self._session = viewer, session
        self.layer: Any = None
        self._field, self._frames = "", set[int]()
        self._listener: QObject | None = None
        self._soon = one_shot(self, self._take)  # napari may tell of a stroke before it has made it
        session.started.connect(self._on_run)
        session.reset.connect(self.stop)
        for signal in (session.field_changed, session.analysed):
            signal.connect(self._stop_elsewhere)
        listen(self, viewer.layers.events.removed, self._stop_elsewhere)

    @property
    def stored(self) -> str | None:
        """The drawing of the field in the viewer; None if its input has other outlines."""
        labels = self._session.own_labels
        return drawings(labels).get(self._session.field_name, "") if is_drawn(labels) else None

    def begin(self) -> None:
        """Give a layer to draw in: shapes at first, and labels to go on with a drawing."""
        self.stop()
        assert self._session.field is not None
        movie = self._session.field.movie
        options = placed(movie, "", NAME, 2) | {"metadata": {DRAWN_IN: NAME}}
        if self.stored:
            image = decode(self.stored, movie.name, movie.shape[2:])
            layer = self._viewer.add_labels(image, opacity=0.5, **options)
            layer.selected_label, layer.mode = int(image.max()) + 1, "paint"
        else:
            style = {"face_color": "#ffffff22", "edge_color": "yellow"}
            layer = self._viewer.add_shapes(ndim=2, **options | style)
            layer.current_edge_width = max(movie.shape[2:]) / LINES_ACROSS
            layer.mode = "add_polygon_lasso"
        self.follow(layer)

    def follow(self, layer: Any) -> bool:
        """Use a layer for the field in the viewer. False for labels that change with time."""
        self.stop()
        assert self._session.field is not None
        movie = self._session.field.movie
        is_stack = not _is_shapes(layer) and layer.ndim > 2
        frames = range(layer.data.shape[0]) if is_stack and not layer.multiscale else ()
        if _regions(layer, movie, frames) is None:
            return False
        self._frames = {frame for frame in frames if np.any(layer.data[frame])}
        self.layer, self._field, self._listener = layer, movie.name, QObject(self)
        changes = ("data",) if _is_shapes(layer) else ("data", "paint", "set_data")
        for name in changes:  # napari's own undo of a stroke shows only as set_data
            listen(self._listener, getattr(layer.events, name), lambda: self._soon.start(0))
        self._take()
        return True

    def stop(self) -> None:
        """What was drawn stays in the experiment. A layer that we made is removed."""
        self._soon.stop()
        layer, self.layer = self.layer, None
        if self._listener is not None:
            self._listener.deleteLater()
            self._listener = None
        if layer is not None and DRAWN_IN in layer.metadata and layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _on_run(self) -> None:
        if self.layer is not None:
            self.layer.mode = "pan_zoom"  # a click now selects a cell again
        self._take()

    def _stop_elsewhere(self) -> None:
        is_gone = self.layer is not None and self.layer not in self._viewer.layers
        if is_gone or self._session.field_name != self._field:
            self.stop()

    def _take(self) -> None:
        session, field = self._session, self._session.field
        if self.layer is None or field is None:
            return None
        # Looking through all frames after each stroke would be slow.
        frame = min(session.frame, field.movie.shape[0] - 1)
        if not _is_shapes(self.layer) and self.layer.ndim > 2 and np.any(self.layer.data[frame]):
            self._frames.add(frame)
        try:
            image = _regions(self.layer, field.movie, sorted(self._frames))
            if image is None:
                raise InputError(
                    f"A label of {self.layer.name} is now painted in several frames. Undo that, or"
                    " choose the layer again under Outlines to use it frame by frame."
                )
        except InputError as error:
            return session.report(error)
        return session.set_own_labels(with_drawing(session.own_labels, field.name, image))


def outlines_of(shapes: Any, movie: Movie, corners_of_an_ellipse: int = 72) -> list[np.ndarray]:
    """The (y, x) corners, in the movie's pixels, of each shape that has an area."""
    circle = np.exp(2j * np.pi * np.arange(corners_of_an_ellipse) / corners_of_an_ellipse)
    outlines = []
    for points, kind in zip(shapes.data, shapes.shape_type, strict=True):
        if kind not in WITH_AREA:
            continue
        corners = np.array([shapes.data_to_world(point)[-2:] for point in points])
        corners /= movie.pixel_size or 1
        if kind == "ellipse":  # napari keeps the box around it
            axes = (corners[[1, 3]] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.c_[circle.real, circle.imag] @ axes
        outlines.append(corners)
    return outlines


def _is_shapes(layer: Any) -> bool:
    return hasattr(layer, "shape_type")


def _regions(layer: Any, movie: Movie, frames: Iterable[int]) -> np.ndarray | None:
    """The label image for all frames, or None. Of a stack, only these frames are looked at."""
    from skimage.draw import polygon

    shape = movie.shape[2:]
    if _is_shapes(layer):
        image, outlines = np.zeros(shape, np.int32), outlines_of(layer, movie)
        for label, corners in enumerate(outlines, start=1):
            image[polygon(corners[:, 0], corners[:, 1], shape)] = label
        return image
    if layer.multiscale or layer.data.shape not in (shape, (movie.shape[0], *shape)):
        return None  # reading it as a movie tells what is wrong with it, if anything
    if layer.ndim == 2:
        return np.asarray(layer.data)
    return still_regions((np.asarray(layer.data[frame]) for frame in frames), layer.data.shape)
