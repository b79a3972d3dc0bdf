"""The Cells page: segmentation and tracking."""

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QComboBox, QFileDialog, QWidget

from napari_te.io.drawn_labels import drawings, is_drawn
from napari_te.io.experiments import LAYER
from napari_te.model.errors import InputError
from napari_te.plugin.drawing import HandDrawing
from napari_te.plugin.events import listen
from napari_te.plugin.layer_data import DRAWN_IN, placed
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.open_layers import foreign_layers, opener
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page
from napari_te.plugin.widgets import Fold, button, form_layout, may_discard, narrow
from napari_te.report.images import preview
from napari_te.report.imaging_methods import describe_segmenters

AUTOMATIC, DRAW, FROM_FILE = "Find automatically", "Draw by hand…", "Label image or Fiji ROIs…"
DRAWN = "Drawn by hand"
LOSING_REGIONS = "This replaces the regions that you drew. Discard them?"


class CellsPage(Page):
    """A preview follows the settings for as long as it is shown."""

    step, title, action = "cells", "Cells", "Find cells"

    def __init__(self, session: Session, link: ViewerLink) -> None:
        super().__init__(session)
        self._link, self._previewed = link, ""
        self.drawing = HandDrawing(link.viewer, session)
        self.source = narrow(QComboBox())
        self.source.setToolTip(
            "<p>Regions that you draw, or outlines from another tool, can take the place of ours,"
            " for the field in the viewer.</p>"
        )
        self.source.activated.connect(self._on_source)
        outlines = QWidget()
        form_layout(outlines).addRow("Outlines", self.source)
        form = self.form("cells")
        form.changed.connect(self._follow)
        self.preview = button(
            "Preview on this frame", "Outline the cells of the frame in the viewer.", self._preview
        )
        self._finding = (form, Fold("Method and tracking", form.more), self.preview)
        self.lay_out(outlines, *self._finding, self.status)
        session.field_changed.connect(self.refresh)
        layers = link.viewer.layers.events
        for event in (layers.inserted, layers.removed, layers.renamed):
            listen(self, event, self._offer_sources)
        self.refresh()

    def forget(self) -> None:
        super().forget()
        self._previewed = ""

    def refresh(self) -> None:
        super().refresh()
        names = self.channel_names()
        sensors = [",".join(r.channels) for r in self.session.experiment.traces.sensors]
        self.forms["cells"].offer("segment", [*names, *(pair for pair in sensors if "," in pair)])
        self.preview.setEnabled(bool(self.session.field and self.session.experiment.cells.segment))
        inputs = self.session.experiment.inputs
        of_tables = self.session.analysis is not None and self.session.analysis.of_tables
        are_drawn = bool(inputs) and all(is_drawn(row.labels) for row in inputs)
        self.action = "" if of_tables else type(self).action
        self.source.parentWidget().setHidden(of_tables)
        for part in self._finding:
            part.setHidden(of_tables or are_drawn)
        self._offer_sources()

    def need(self) -> str:
        analysis = self.session.analysis
        if analysis is not None and not analysis.fields:
            return "Tables need no outlines: go on to Results."
        chosen = self.session.experiment.cells.segment or self.session.own_labels
        if self.drawing.stored == "" and self.drawing.layer is not None:
            return (
                f"Draw around each cell in the layer “{self.drawing.layer.name}”, on any frame."
                " What you draw holds for all frames."
            )
        return super().need() or (
            "" if chosen else "Choose the channel that shows the nuclei or the cells."
        )

    def outcome(self) -> str:
        fields = self.session.analysis.tracked if self.session.analysis else ()
        if self.drawing.stored is not None:
            return (
                "The regions that you drew hold for all frames of this field, and are saved with"
                " the analysis. They do not follow a cell that moves."
                if self.drawing.stored
                else f"Nothing is drawn in this field, so it is left out. Choose “{DRAW}”."
            )
        if not fields or self._link.layer("preview") is not None:
            return (
                self._previewed
                or "Check the outlines with a preview, then find the cells in all frames."
            )
        how = describe_segmenters(field.outlines.found_with for field in fields)
        return (
            f"Cells are tracked in {len(fields)} field{'s' * (len(fields) > 1)}"
            f"{f', and outlined {how}' * bool(how)}. Move the slider to check that each keeps its"
            " colour."
        )

    def _offer_sources(self) -> None:
        labels, followed = self.session.own_labels, self.drawing.layer
        layers = foreign_layers(self._link.viewer, "Labels", "Shapes")
        offers = {"": AUTOMATIC} | {LAYER + layer.name: f"Layer {layer.name}" for layer in layers}
        chosen = DRAWN if is_drawn(labels) else labels or ""
        if followed is not None and followed in layers:
            chosen = LAYER + followed.name
        offers |= {chosen: offers.get(chosen, Path(chosen).name), DRAW: DRAW, FROM_FILE: FROM_FILE}
        self.source.clear()
        for key, text in offers.items():
            self.source.addItem(text, key)
        self.source.setCurrentIndex(self.source.findData(chosen))
        self.source.setEnabled(self.session.field is not None)

    def _on_source(self) -> None:
        choice = self.source.currentData()
        try:
            if choice == DRAW:
                self.drawing.begin()
            elif choice == FROM_FILE:
                self._use(QFileDialog.getOpenFileName(self, "Label image or Fiji ROIs")[0] or None)
            elif choice != DRAWN:
                self._use(choice)
        except InputError as error:
            self.session.report(error)
        self.refresh()

    def _use(self, choice: str | None) -> None:
        """None leaves all as it is."""
        session = self.session
        layers = foreign_layers(self._link.viewer, "Labels", "Shapes")
        layer = next((layer for layer in layers if choice == LAYER + layer.name), None)
        if choice is None or (self._would_lose(layer) and not may_discard(self, LOSING_REGIONS)):
            return
        if layer is None or not self.drawing.follow(layer):
            self.drawing.stop()
            if layer is not None:
                session.layers[layer.name] = opener([layer])
            session.set_own_labels(choice or None)

    def _would_lose(self, chosen: Any) -> bool:
        """Whether the choice replaces regions that are in no layer of the user's own."""
        followed, made = self.drawing.layer, drawings(self.session.own_labels)
        if followed is not None and DRAWN_IN not in followed.metadata:
            made.pop(self.session.field_name, None)
        return self.session.field_name in made if chosen is not None else bool(made)

    def _follow(self) -> None:
        if self._link.layer("preview") is not None and not (self.mistake or self.need()):
            self._preview()

    def _preview(self) -> None:
        if (field := self.session.field) is None:
            return
        settings = self.session.experiment.cells
        frame = min(self.session.frame, field.movie.shape[0] - 1)

        def show(found: tuple[np.ndarray, str]) -> None:
            if self.session.field is not field:
                return
            labels, how = found
            options = placed(field.movie, "preview", "preview", translate=(frame, 0, 0), opacity=1)
            self._link.put((labels[None], options, "labels")).translate = options["translate"]
            self._previewed = f"{labels.max()} cells in frame {frame}, outlined {how}."
            self.refresh()

        self.session.aside(lambda progress: preview(field.movie, settings, frame), show)
