"""Drawing a field's background region in the viewer."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton

from napari_te.model.drawn_regions import DrawnRegion, parse_regions, regions_of, write_regions
from napari_te.plugin.layer_data import placed
from napari_te.plugin.session import Session

DRAW, USE = "Draw a background region", "Use the drawn regions"
NAME = "background region"
CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)


class BackgroundButton(QPushButton):
    """The first press gives a Shapes layer; the second makes its shapes the setting."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(DRAW)
        self._viewer, self._session, self._field = viewer, session, ""
        self.setToolTip(
            "<p>Draw around places without cells in this field. Their mean is then its background"
            " in each frame. Delete all the shapes to go back to auto.</p>"
        )
        self.clicked.connect(self._on_click)

    def _on_click(self) -> None:
        layer = next((own for own in self._viewer.layers if NAME in own.metadata), None)
        if layer is not None and self.text() == USE:
            self._use(layer)
        elif self._session.field is not None:
            self._begin()

    def _begin(self) -> None:
        assert self._session.field is not None
        movie = self._session.field.movie
        regions = regions_of(self._session.experiment.measure.background, movie.name)
        style = {"face_color": "#ffffff33", "edge_color": "white", "metadata": {NAME: True}}
        layer = self._viewer.add_shapes(ndim=2, **placed(movie, "", NAME, 2) | style)
        for region in regions:
            layer.add_polygons(np.array(region.polygon))
        layer.mode, self._field = "add_rectangle", movie.name
        self.setText(USE)

    def _use(self, layer: Any) -> None:
        experiment = self._session.experiment
        regions = [
            r for r in parse_regions(experiment.measure.background) if r.field != self._field
        ]
        for corners, kind in zip(layer.data, layer.shape_type, strict=True):
            if kind in ("rectangle", "polygon", "ellipse"):
                outline = _ellipse(corners) if kind == "ellipse" else corners
                regions.append(DrawnRegion(tuple(map(tuple, outline.round())), self._field))
        self._viewer.layers.remove(layer.name)
        self.setText(DRAW)
        background = write_regions(regions) or "auto"
        self._session.set_experiment(experiment.with_options({"background": background}))


def _ellipse(box: np.ndarray) -> np.ndarray:
    """napari keeps the corners of the box around it."""
    axes = (box[1] - box[0]) / 2, (box[3] - box[0]) / 2
    return box.mean(axis=0) + np.outer(CIRCLE.real, axes[0]) + np.outer(CIRCLE.imag, axes[1])
