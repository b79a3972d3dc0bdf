"""The buttons that edit the selected cells."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from qtpy.QtWidgets import QMenu, QPushButton, QVBoxLayout, QWidget

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit
from napari_te.model.gates import GATED
from napari_te.pipeline import curation
from napari_te.pipeline.excluding import cell_edits
from napari_te.pipeline.tracked import TrackedField
from napari_te.plugin.events import listen
from napari_te.plugin.layer_data import placed
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.review import Review
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import button, row, text_label


class CurationBar(QWidget):
    """Exclude, restore, cut, join, repaint and undo."""

    def __init__(self, session: Session, link: ViewerLink) -> None:
        super().__init__()
        self._session, self._link = session, link
        self._painted_frame = 0
        self.title = text_label()
        self.exclude = button(
            "Exclude",
            "Leave the selected cells out, or take them back in. Shift-click selects several.",
            self._toggle,
        )
        self.cut = button(
            "Cut",
            "From this frame on, the track is another cell.",
            lambda: self._edit_track(
                lambda tracked, cell: curation.cut(tracked, cell, session.frame)
            ),
        )
        self.join = button(
            "Join",
            "Then click the track that is the same cell, in any frame.",
            self._ask_for_partner,
        )
        self.repaint_button = button(
            "Repaint",
            "Correct this frame's outlines with the brush and the eraser. With no cell selected,"
            " paint a new one.",
            self._repaint,
        )
        self.undo = button("Undo", "Take back the last edit or gate.", self._undo)
        self.review = Review(session, link.marks.zoom_in)
        self.check_menu, self.check = QMenu(self), QPushButton("Check")
        self.check.setToolTip("Go through the doubtful cells, or see what is measured.")
        self.check.setMenu(self.check_menu)
        self.next_doubtful = self.check_menu.addAction("Next doubtful cell", self.review.next)
        self.measured = self.check_menu.addAction("Show what is measured")
        self.measured.setCheckable(True)
        self.measured.triggered.connect(link.show_measured)
        heading = row(self.title, self.check)
        heading.layout().setStretch(0, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(heading)
        layout.addWidget(self.review)
        layout.addWidget(row(self.exclude, self.cut, self.join, self.repaint_button, self.undo))
        for signal in (
            session.cell_selected,
            session.analysed,
            session.edited,
            session.worker.busy_changed,
            session.field_changed,
            self.review.changed,
        ):
            signal.connect(self._refresh)
        listen(self, link.viewer.layers.events.removed, self._refresh)
        self._refresh()

    def _reasons(self) -> pd.Series:
        """Why each selected cell is excluded, or "", by its row."""
        cells, rows = self._session.cells, self._session.selection
        return pd.Series([], dtype=str) if cells is None else cells["excluded"].iloc[rows]

    def _toggled(self) -> tuple[Literal["exclude", "restore"], np.ndarray]:
        """What the first button would do, and to which rows. Only its gate frees a gated cell."""
        reasons, rows = self._reasons(), self._session.selection
        if len(kept := rows[(reasons == "").to_numpy()]) or not len(rows):
            return "exclude", kept
        return "restore", rows[~reasons.str.startswith(GATED).to_numpy(bool)]

    def _describe(self) -> str:
        reasons, cell = self._reasons(), self._session.cell
        if len(reasons) > 1:
            n_excluded = int((reasons != "").sum())
            return f"{len(reasons)} cells selected" + f", {n_excluded} excluded" * bool(n_excluded)
        if cell is None or reasons.empty:
            return f"Click {'a cell or ' * bool(self._session.field)}a trace to check and edit it."
        reason = reasons.iloc[0]
        cure = ". To take it back in, change the gate." * reason.startswith(GATED)
        state = f"excluded ({reason}){cure}" if reason else "kept"
        return f"{self.review.question} Cell {cell.cell} of {cell.field}: {state}".strip()

    def _refresh(self) -> None:
        session, (action, rows) = self._session, self._toggled()
        ready = session.state("traces") == "done" and not session.worker.busy
        painting = self._link.layer("repaint") is not None
        self.setVisible(session.cells is not None or session.history.can_undo(session.experiment))
        self.title.setText(
            f"Paint or erase in frame {self._painted_frame}, then press Apply."
            if painting
            else self._describe()
        )
        self.check.setVisible(session.tracked is not None and session.cells is not None)
        self.check.setEnabled(not painting)
        self.measured.setChecked(self._link.shows_measured)
        self.exclude.setText(action.capitalize())
        self.exclude.setEnabled(ready and len(rows) > 0 and not painting)
        is_one = len(session.selection) == 1 and session.tracked is not None
        is_here = session.cell is not None and session.cell.field == session.field_name
        for control in (self.cut, self.join):
            control.setEnabled(ready and is_one and is_here and not painting)
        for control in (self.cut, self.join, self.repaint_button):
            control.setVisible(session.field is not None)  # a table has no outlines
        self.repaint_button.setText("Apply" if painting else "Repaint")
        self.repaint_button.setEnabled(
            ready and session.tracked is not None and not session.tracked.field.missing
        )
        self.undo.setText("Cancel" if painting else "Undo")
        self.undo.setEnabled(painting or session.history.can_undo(session.experiment))

    def _toggle(self) -> None:
        session, (action, rows) = self._session, self._toggled()
        assert session.analysis is not None
        session.add_edits(cell_edits(session.analysis, rows, action))

    def _edit_track(self, make: Callable[[TrackedField, int], Edit]) -> None:
        tracked, cell = self._session.tracked, self._session.cell
        if tracked is not None and cell is not None and cell.field == tracked.name:
            self._session.edit(lambda: make(tracked, int(cell.cell)))

    def _ask_for_partner(self) -> None:
        def join(other: int) -> None:
            self._session.said.emit("", False)
            if other:
                self._edit_track(lambda tracked, cell: curation.join(tracked, cell, other))

        self._link.pointer.on_next_click = join
        self._session.said.emit(
            "Now click the other part of this cell's track, in any frame.", False
        )

    def _repaint(self) -> None:
        session, tracked = self._session, self._session.tracked
        assert tracked is not None
        if (layer := self._link.layer("repaint")) is None:
            self._painted_frame = session.frame
            options = placed(tracked.field.movie, "repaint", "repaint", ndim=2, opacity=0.5)
            layer = self._link.put((tracked.labels(session.frame), options, "labels"))
            cell = session.cell if session.cell and session.cell.field == tracked.name else None
            layer.selected_label = int(cell.cell) if cell else curation.next_id(tracked)
            layer.mode, layer.brush_size = "paint", 4
            self._link.viewer.layers.selection.active = layer
        else:
            try:
                edit = curation.repaint(tracked, self._painted_frame, layer.data)
            except InputError as error:
                return session.report(error)
            self._link.remove("repaint")
            session.edit(lambda: edit)
        return self._refresh()

    def _undo(self) -> None:
        if self._link.layer("repaint") is None:
            self._session.undo()
        self._link.remove("repaint")
        self._refresh()
