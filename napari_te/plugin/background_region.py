"""Drawing a field's background region in the viewer."""

from typing import Any

import numpy as np
from qtpy.QtWidgets import QPushButton

from napari_te.model.drawn_regions import DrawnRegion, parse_regions, regions_of, write_regions
from napari_te.plugin.drawing import outlines_of
from napari_te.plugin.events import listen
from napari_te.plugin.layer_data import DRAWN_IN, placed
from napari_te.plugin.session import Session

DRAW, USE = "Draw a background region", "Use the drawn regions"
NAME = "background region"
CORNERS_OF_AN_ELLIPSE = 12  # few, as they are written into a form


class BackgroundButton(QPushButton):
    """The first press gives a Shapes layer; the second makes its shapes the setting."""

    def __init__(self, viewer: Any, session: Session) -> None:
        super().__init__(DRAW)
        self._viewer, self._session = viewer, session
        self._movie: Any = None
        self.setToolTip(
            "<p>Draw around places without cells in this field. Their mean is then its background"
            " in each frame. Delete all the shapes to go back to auto.</p>"
        )
        self.clicked.connect(self._on_click)
        session.reset.connect(self._give_up)
        listen(self, viewer.layers.events.removed, self._show_state)

    def _layer(self) -> Any:
        return next(
            (own for own in self._viewer.layers if own.metadata.get(DRAWN_IN) == NAME), None
        )

    def _show_state(self) -> None:
        if self._layer() is None:
            self.setText(DRAW)

    def _give_up(self) -> None:
        if (layer := self._layer()) is not None:
            self._viewer.layers.remove(layer)

    def _on_click(self) -> None:
        if (layer := self._layer()) is not None and self.text() == USE:
            self._use(layer)
        elif self._session.field is not None:
            self._begin()

    def _begin(self) -> None:
        assert self._session.field is not None
        movie = self._session.field.movie
        regions = regions_of(self._session.experiment.measure.background, movie.name)
        style = {"face_color": "#ffffff33", "edge_color": "white", "metadata": {DRAWN_IN: NAME}}
        layer = self._viewer.add_shapes(ndim=2, **placed(movie, "", NAME, 2) | style)
        for region in regions:
            layer.add_polygons(np.array(region.polygon))
        layer.mode, self._movie = "add_rectangle", movie
        self.setText(USE)

    def _use(self, layer: Any) -> None:
        experiment = self._session.experiment
        regions = [
            r for r in parse_regions(experiment.measure.background) if r.field != self._movie.name
        ]
        for outline in outlines_of(layer, self._movie, CORNERS_OF_AN_ELLIPSE):
            regions.append(DrawnRegion(tuple(map(tuple, outline.round())), self._movie.name))
        self._viewer.layers.remove(layer)
        background = write_regions(regions) or "auto"
        self._session.set_experiment(experiment.with_options({"background": background}))
