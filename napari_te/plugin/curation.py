"""The buttons that edit the selected cell."""

from collections.abc import Callable

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit
from napari_te.pipeline import curation
from napari_te.pipeline.tracked import TrackedField
from napari_te.plugin.forms import button, row, text_label
from napari_te.plugin.layer_data import placed
from napari_te.plugin.layers import ViewerLink
from napari_te.plugin.session import Session


class CurationBar(QWidget):
    """Exclude, restore, cut, join, repaint and undo."""

    def __init__(self, session: Session, link: ViewerLink) -> None:
        super().__init__()
        self._session, self._link = session, link
        self._painted_frame = 0
        self.title = text_label()
        self.exclude = button(
            "Exclude",
            "Leave this cell out, or take it back in.",
            lambda: session.edit(self._toggle),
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
        self.undo = button("Undo", "Take back the last edit.", self._undo)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.title)
        layout.addWidget(row(self.exclude, self.cut, self.join, self.repaint_button, self.undo))
        for signal in (
            session.cell_selected,
            session.analysed,
            session.edited,
            session.worker.busy_changed,
        ):
            signal.connect(self._refresh)
        self._refresh()

    def _reason(self) -> str | None:
        """Why the selected cell is excluded; "" if it is kept, None if no cell is selected."""
        at, analysis = self._session.selected_row(), self._session.analysis
        return (
            None
            if at is None or not analysis or not analysis.traces
            else analysis.traces.cells["excluded"][at]
        )

    def _refresh(self) -> None:
        session, reason = self._session, self._reason()
        ready = session.state("traces") == "done" and not session.worker.busy
        painting = self._link.layer("repaint") is not None
        self.setVisible(
            bool(session.analysis and session.analysis.traces) or bool(session.experiment.edits)
        )
        if painting:
            self.title.setText(f"Paint or erase in frame {self._painted_frame}, then press Apply.")
        elif reason is None or session.cell is None:
            self.title.setText("Click a cell or a trace to check and edit it.")
        else:
            self.title.setText(
                f"Cell {session.cell.cell} of {session.cell.field}:"
                f" {f'excluded ({reason})' if reason else 'kept'}"
            )
        self.exclude.setText("Restore" if reason else "Exclude")
        self.exclude.setEnabled(ready and reason is not None and not painting)
        for control in (self.cut, self.join):
            control.setEnabled(self.exclude.isEnabled() and session.tracked is not None)
        self.repaint_button.setText("Apply" if painting else "Repaint")
        self.repaint_button.setEnabled(
            ready and session.tracked is not None and not session.tracked.field.missing
        )
        self.undo.setText("Cancel" if painting else "Undo")
        self.undo.setEnabled(painting or session.history.can_undo(session.experiment))

    def _toggle(self) -> Edit:
        tracked, cell = self._session.tracked, self._session.cell
        assert cell is not None
        return Edit(
            action="restore" if self._reason() else "exclude",
            basis=tracked.outlines.basis if tracked else "",
            **vars(cell),
        )

    def _edit_track(self, make: Callable[[TrackedField, int], Edit]) -> None:
        tracked, cell = self._session.tracked, self._session.cell
        if tracked is not None and cell is not None and cell.field == tracked.name:
            self._session.edit(lambda: make(tracked, int(cell.cell)))

    def _ask_for_partner(self) -> None:
        def join(other: int) -> None:
            self._session.said.emit("", False)
            if other:
                self._edit_track(lambda tracked, cell: curation.join(tracked, cell, other))

        self._link.on_next_click = join
        self._session.said.emit(
            "Now click the other part of this cell's track, in any frame.", False
        )

    def _repaint(self) -> None:
        session, tracked = self._session, self._session.tracked
        assert tracked is not None
        if (layer := self._link.layer("repaint")) is None:
            self._painted_frame = session.frame
            labels = tracked.labels(session.frame)
            layer = self._link.put(
                (
                    labels,
                    placed(tracked.field.movie, "repaint", "repaint", ndim=2, opacity=0.5),
                    "labels",
                )
            )
            layer.selected_label = (
                int(session.cell.cell) if session.cell else curation.next_id(tracked)
            )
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
