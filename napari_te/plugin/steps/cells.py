"""The Cells page: segmentation and tracking."""

from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QComboBox, QFileDialog, QWidget

from napari_te.io.experiments import LAYER
from napari_te.plugin.forms import Fold, button, form_layout, narrow
from napari_te.plugin.layer_data import placed
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.open_layers import foreign_layers, opener
from napari_te.plugin.session import Session
from napari_te.plugin.steps.page import Page
from napari_te.report.images import preview
from napari_te.report.methods import describe_segmenters

AUTOMATIC, FROM_FILE = "Find automatically", "Label image or Fiji ROIs…"


class CellsPage(Page):
    """A preview follows the settings for as long as it is shown."""

    step, title, action = "cells", "Cells", "Find cells"

    def __init__(self, session: Session, link: ViewerLink) -> None:
        super().__init__(session)
        self._link, self._previewed = link, ""
        self.source = narrow(QComboBox())
        self.source.setToolTip(
            "<p>Outlines from another tool can take the place of ours, for the field in the"
            " viewer.</p>"
        )
        self.source.activated.connect(self._on_source)
        outlines = QWidget()
        form_layout(outlines).addRow("Outlines", self.source)
        form = self.form("cells")
        form.changed.connect(self._follow)
        self.preview = button(
            "Preview on this frame", "Outline the cells of the frame in the viewer.", self._preview
        )
        self.lay_out(
            outlines, form, Fold("Method and tracking", form.more), self.preview, self.status
        )
        session.field_changed.connect(self.refresh)
        self.refresh()

    def showEvent(self, event: Any) -> None:
        self.refresh()  # Labels layers may have been added

    def refresh(self) -> None:
        super().refresh()
        names = self.channel_names()
        sensors = [",".join(r.channels) for r in self.session.experiment.traces.reporters]
        self.forms["cells"].offer("segment", [*names, *(pair for pair in sensors if "," in pair)])
        self.preview.setEnabled(self.session.field is not None and not self.need())
        self.source.clear()
        self.source.addItem(AUTOMATIC, None)
        for layer in foreign_layers(self._link.viewer, "Labels"):
            self.source.addItem(f"Layer {layer.name}", LAYER + layer.name)
        if (labels := self._own_labels()) and self.source.findData(labels) < 0:
            self.source.addItem(Path(labels).name, labels)
        self.source.setCurrentIndex(max(self.source.findData(labels), 0) if labels else 0)
        self.source.addItem(FROM_FILE, FROM_FILE)

    def need(self) -> str:
        analysis = self.session.analysis
        if analysis is not None and not analysis.fields:
            return "Tables need no outlines: go on to Screen."
        chosen = self.session.experiment.cells.segment or self._own_labels()
        return super().need() or (
            "" if chosen else "Choose the channel that shows the nuclei or the cells."
        )

    def outcome(self) -> str:
        fields = self.session.analysis.tracked if self.session.analysis else ()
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

    def _own_labels(self) -> str | None:
        field, inputs = self.session.field, self.session.experiment.inputs
        return inputs[field.row].labels if field and field.row < len(inputs) else None

    def _on_source(self) -> None:
        session, choice = self.session, self.source.currentData()
        if choice == FROM_FILE:
            choice = (
                QFileDialog.getOpenFileName(self, "Label image or Fiji ROIs")[0]
                or self._own_labels()
            )
        for layer in foreign_layers(self._link.viewer, "Labels"):
            if choice == LAYER + layer.name:
                session.layers[layer.name] = opener([layer])
        if session.field is not None:
            rows = list(session.experiment.inputs)
            rows[session.field.row] = rows[session.field.row].changed(labels=choice)
            session.set_experiment(session.experiment.changed(inputs=rows))
        self.refresh()

    def _follow(self) -> None:
        if self._link.layer("preview") is not None and not (self.mistake or self.need()):
            self._preview()

    def _preview(self) -> None:
        if (field := self.session.field) is None:
            return
        settings, frame = (
            self.session.experiment.cells,
            min(self.session.frame, field.movie.shape[0] - 1),
        )

        def show(found: tuple[np.ndarray, str]) -> None:
            labels, how = found
            options = placed(field.movie, "preview", "preview", translate=(frame, 0, 0), opacity=1)
            self._link.put((labels[None], options, "labels")).translate = options["translate"]
            self._previewed = f"{labels.max()} cells in frame {frame}, outlined {how}."
            self.refresh()

        self.session.aside(lambda progress: preview(field.movie, settings, frame), show)
