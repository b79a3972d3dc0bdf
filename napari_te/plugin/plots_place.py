"""Where the plots go in napari's window: below the movie, or in place of an empty canvas."""

from typing import Any

from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

from napari_te.plugin.docking import main_window
from napari_te.plugin.events import listen, one_shot
from napari_te.plugin.layer_data import ROLE
from napari_te.plugin.session import Session

NAME = "Plots"
NO_LIMIT = 2**24 - 1
LEAST_HEIGHT, SHARE_OF_THE_WINDOW = 280, 0.36


class PlotsPlace(QObject):
    """The canvas is folded away only while it has nothing to show and the plots are in sight."""

    moved = Signal()

    def __init__(self, plots: QWidget, viewer: Any, session: Session) -> None:
        super().__init__(plots)
        self._plots, self._viewer, self._session = plots, viewer, session
        self._window: QMainWindow | None = None
        self._corner = Qt.DockWidgetArea.BottomDockWidgetArea
        self.fills_window = self._is_offered = False
        self._soon = one_shot(self, self._arrange)
        # A dock can be resized only once Qt has laid it out.
        self._settled = one_shot(self, self._give_usual_height)
        # At once, so that the canvas has its size before napari fits a new layer into it.
        listen(self, viewer.layers.events.inserted, self._arrange)
        listen(self, viewer.layers.events.removed, self._soon.start)
        session.reset.connect(lambda: setattr(self, "_is_offered", False))
        session.analysed.connect(self._offer)
        plots.installEventFilter(self)

    @property
    def is_docked(self) -> bool:
        """Even if the user has hidden the dock."""
        return isinstance(self._plots.parent(), QDockWidget)

    def reveal(self) -> None:
        """Dock the plots if they are not, and show them."""
        plots, is_new = self._plots, not self.is_docked or self._plots.parent().isHidden()
        if not self.is_docked:
            if window := main_window(plots) or self._window:
                # Below napari's own controls the plots would not fit a laptop's screen.
                window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            dock = self._viewer.window.add_dock_widget(
                plots, name=NAME, area="bottom", add_vertical_stretch=False
            )
            self._window = main_window(dock)
            dock.topLevelChanged.connect(lambda _: self._soon.start())
        plots.show()
        plots.parent().show()
        self._arrange()
        if is_new:
            self._settled.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._soon.start()
        return False

    def _offer(self) -> None:
        """Once for each analysis, when it has traces. After that the user may hide the plots."""
        analysis = self._session.analysis
        if not self._is_offered and analysis is not None and analysis.traces is not None:
            self._is_offered = True
            self.reveal()
        elif not self._is_offered and self.is_docked:
            self._plots.parent().hide()
        self._arrange()

    def _arrange(self) -> None:
        analysis, dock, window = self._session.analysis, self._plots.parent(), self._window
        is_in_sight = self.is_docked and not dock.isHidden() and not dock.isFloating()
        # The paper's sample brings its traces as layers, which the heat map shows better.
        is_empty = all(
            str(own.metadata.get(ROLE)).startswith("table") for own in self._viewer.layers
        )
        fills = is_in_sight and is_empty and analysis is not None and analysis.of_tables
        if window is None or fills == self.fills_window:
            return
        self.fills_window, corner = fills, Qt.Corner.BottomRightCorner
        if fills:
            self._corner = window.corner(corner)
        window.setCorner(corner, Qt.DockWidgetArea.RightDockWidgetArea if fills else self._corner)
        # If it were hidden, Qt would share its width out among the docks at the sides.
        window.centralWidget().setMinimumHeight(1 if fills else 0)
        window.centralWidget().setMaximumHeight(1 if fills else NO_LIMIT)
        if not fills:
            self._settled.start()

    def _give_usual_height(self) -> None:
        if (window := self._window) is not None and self.is_docked and not self.fills_window:
            height = max(LEAST_HEIGHT, round(SHARE_OF_THE_WINDOW * window.height()))
            window.resizeDocks([self._plots.parent()], [height], Qt.Orientation.Vertical)
            self.moved.emit()
