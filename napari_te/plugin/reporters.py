"""The list of reporters: a name, a kind and the channels that the kind needs."""

import re
from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QBoxLayout, QComboBox, QFrame, QLabel, QLineEdit, QVBoxLayout, QWidget

from napari_te.model.settings.reporters import CHANNEL_ROLES, MEASURE_UNITS, Reporter
from napari_te.plugin.forms import Form
from napari_te.plugin.widgets import Fold, button, column, narrow, row

KINDS = {
    "ratio": "Ratio",
    "ktr": "KTR (ring/nucleus)",
    "intensity": "Intensity",
    "corrected": "Corrected ratio",
    "nfret": "NFRET",
    "efficiency": "FRET efficiency",
    "measure": "The cell's behaviour",
}
BESIDE, ABOVE = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
CALIBRATION = ("d", "a", "donor_only", "acceptor_only")
DETAILS = {
    "ratio": ("Region and inversion", ("region", "invert")),
    "ktr": ("Inversion", ("invert",)),
    "intensity": ("Region and inversion", ("region", "invert")),
    "corrected": ("Region and calibration", ("region", "invert", *CALIBRATION)),
    "nfret": ("Region and calibration", ("region", "invert", *CALIBRATION)),
    "efficiency": ("Region and calibration", ("region", "invert", "g", *CALIBRATION)),
    "measure": ("", ()),
}
"""For each kind, the title of its folded settings and those that it uses."""


class ReporterRow(QFrame):
    """One reporter."""

    changed = Signal()
    removed = Signal()

    def __init__(self, channels: Sequence[str], reporter: Reporter) -> None:
        super().__init__()
        self.name, self.kind = QLineEdit(reporter.name), narrow(QComboBox())
        self.name.setToolTip(Reporter.model_fields["name"].description)
        self.kind.setToolTip(Reporter.model_fields["kind"].description)
        for kind, title in KINDS.items():
            self.kind.addItem(title, kind)
        self.kind.setCurrentIndex(list(KINDS).index(reporter.kind))
        self.channels = [narrow(QComboBox()) for _ in range(3)]
        self._roles = [QLabel() for _ in self.channels]
        self.measure = narrow(QComboBox())
        self.measure.setToolTip("What the cell does, to be screened against a sensor.")
        is_measure = reporter.kind == "measure"
        self.measure.addItems([*dict.fromkeys([*MEASURE_UNITS, *reporter.channels * is_measure])])
        self.measure.setCurrentText(reporter.channels[0])
        self.measure.currentIndexChanged.connect(self._on_kind)
        given = () if is_measure else reporter.channels
        for box, chosen in zip(self.channels, (*given, *[channels[0]] * 3), strict=False):
            by_number = chosen.isdecimal() and int(chosen) < len(channels)
            chosen = channels[int(chosen)] if by_number else chosen
            box.addItems(list(dict.fromkeys([*channels, chosen])))
            box.setCurrentText(chosen)
            box.currentIndexChanged.connect(lambda _: self.changed.emit())
        self._reporter, self._details = reporter, column()
        self.details: Form | None = None
        self._fold = Fold("", self._details)
        self._fold.button.toggled.connect(self._build_details)
        remove = button("×", "Remove this reporter.", self.removed.emit)
        remove.setFixedWidth(26)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 2)
        layout.setSpacing(2)
        layout.addWidget(row(self.name, self.kind, remove))
        self._choosers = [
            column(role, box) for role, box in zip(self._roles, self.channels, strict=True)
        ]
        layout.addWidget(row(*self._choosers, self.measure))
        layout.addWidget(self._fold)
        self.kind.setMinimumWidth(170)
        self._show_roles()
        self.kind.currentIndexChanged.connect(self._on_kind)
        self.name.textChanged.connect(lambda _: self.changed.emit())

    def values(self) -> dict[str, Any]:
        """For `Reporter` to check."""
        kind = self.kind.currentData()
        channels = [box.currentText() for box in self.channels[: len(CHANNEL_ROLES[kind])]]
        channels = [self.measure.currentText()] if kind == "measure" else channels
        details = dict(self._reporter) if self.details is None else self.details.values()
        if kind != self._reporter.kind or self.details is not None:
            details = {name: details[name] for name in DETAILS[kind][1]}  # none that is hidden
        return details | {
            "name": self.name.text().strip(),
            "kind": kind,
            "channels": channels,
        }

    def _build_details(self) -> None:
        """Only when they are first unfolded: building them for all reporters stalls the window."""
        if self.details is None:
            self.details = Form(Reporter, without=("name", "kind", "channels"), fold=False)
            self.details.show_values(self._reporter)
            self.details.changed.connect(self.changed)
            self._details.layout().addWidget(self.details)
            self._show_roles()

    def _on_kind(self) -> None:
        self._show_roles()
        unnamed = (
            re.fullmatch(r"Reporter \d+", self.name.text()) or self.name.text() in MEASURE_UNITS
        )
        if self.kind.currentData() == "measure" and unnamed:
            self.name.setText(self.measure.currentText())
        if len(CHANNEL_ROLES[self.kind.currentData()]) == 3:
            self._fold.button.setChecked(True)  # it needs its bleed-through
        self.changed.emit()

    def _show_roles(self) -> None:
        kind = self.kind.currentData()
        roles, (title, details) = CHANNEL_ROLES[kind] * (kind != "measure"), DETAILS[kind]
        self.measure.setHidden(kind != "measure")
        self._fold.set_title(title)
        self._fold.setHidden(not details)
        if self.details is not None:
            self.details.show_only(details)
        for at, chooser in enumerate(self._choosers):
            chooser.setVisible(at < len(roles))
            chooser.layout().setDirection(BESIDE if len(roles) == 1 else ABOVE)
            chooser.layout().setStretch(1, 1)
            self._roles[at].setText(roles[at][0].upper() + roles[at][1:] if at < len(roles) else "")


class ReporterList(QWidget):
    """All reporters, and a button for one more."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[ReporterRow] = []
        self.channels: tuple[str, ...] = ()
        self.add_button = button(
            "Add a reporter",
            "One gives traces and their features; two or more also show which leads which.",
            self._add_new,
        )
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(self.add_button)

    def values(self) -> list[dict[str, Any]]:
        """For `TraceSettings` to check."""
        return [line.values() for line in self.rows]

    def show_values(self, reporters: Sequence[Reporter], channels: Sequence[str]) -> None:
        """Fill the list in, without announcing it as a change."""
        self.channels = tuple(channels)
        for line in list(self.rows):
            self._remove(line)
        for reporter in reporters:
            self._add(reporter)

    def _add_new(self) -> None:
        channels = self.channels or ("0",)
        kind = "ktr" if self.rows and self.rows[-1].kind.currentData() == "ktr" else "ratio"
        taken = {name for reporter in self.values() for name in reporter["channels"]}
        # The first channel mostly shows the nuclei, and a donor comes before its acceptor.
        free = [name for name in (*channels[1:], channels[0]) if name not in taken]
        chosen = [*free, channels[0], channels[0]][: len(CHANNEL_ROLES[kind])][::-1]
        self._add(Reporter(name=f"Reporter {len(self.rows) + 1}", kind=kind, channels=chosen))
        self.changed.emit()

    def _add(self, reporter: Reporter) -> None:
        line = ReporterRow(self.channels or ("0",), reporter)
        line.changed.connect(self.changed)
        line.removed.connect(lambda: self._remove(line))
        line.removed.connect(self.changed)
        self._layout.insertWidget(len(self.rows), line)
        self.rows.append(line)

    def _remove(self, line: ReporterRow) -> None:
        self.rows.remove(line)
        line.hide()
        line.deleteLater()
