"""The workbench's window. It stands beside the image, so that a cell is seen in both."""

from typing import Any

from qtpy.QtCore import QRect, Qt
from qtpy.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from napari_te.model.errors import InputError
from napari_te.model.settings.workbench import FeatureSettings
from napari_te.plugin.forms import Form
from napari_te.plugin.session import Session
from napari_te.plugin.wheel import guard_wheel
from napari_te.plugin.widgets import button, column
from napari_te.plugin.workbench.cells import CellsTab
from napari_te.plugin.workbench.conditions import ConditionsTab

WIDTH, SHARE_OF_NAPARI = 440, 0.3
"""It opens over napari's layer controls, which matter least while cells are sorted."""
BELOW_THE_MENU = 50


class Workbench(QWidget):
    """The cells, the conditions, and how features are worked out."""

    def __init__(self, viewer: Any, session: Session, owner: QWidget) -> None:
        super().__init__(owner, Qt.WindowType.Tool)
        self.setWindowTitle("Cells and gates")
        self._session = session
        self.cells, self.conditions = CellsTab(viewer, session), ConditionsTab(session)
        self.features = Form(FeatureSettings, fold=False)
        self.apply = button("Apply", "Work the features out anew.", self._apply_features)
        settings = column(self.features, self.apply)
        settings.layout().addStretch()
        self.tabs = QTabWidget()
        self.tabs.addTab(self.cells, "Cells")
        self.tabs.addTab(self.conditions, "Conditions")
        self.tabs.addTab(settings, "Responses")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.tabs)
        guard_wheel(self)
        session.reset.connect(self.hide)
        self._shown: FeatureSettings | None = None
        session.edited.connect(self._follow)
        self._follow()
        main = owner.window().geometry()
        width = max(WIDTH, round(SHARE_OF_NAPARI * main.width()))
        self.setGeometry(
            QRect(main.x(), main.y(), width, main.height()).adjusted(0, BELOW_THE_MENU, 0, 0)
        )

    def _follow(self) -> None:
        if self._shown != (settings := self._session.experiment.features):
            self._shown = settings
            self.features.show_values(settings)

    def _apply_features(self) -> None:
        try:
            self._session.apply(self._session.experiment.with_options(self.features.values()))
        except InputError as error:
            self._session.report(error)
