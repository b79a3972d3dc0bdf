"""Drives the panel with real mouse and key events; shared by the tests, benchmarks and pictures."""

import os
import tempfile
import time

import napari
import numpy as np
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


def menu_action(menu, start):
    """The first entry whose text starts so."""
    return next(action for action in menu.actions() if action.text().startswith(start))


class Driver:
    """A viewer of a laptop's size, with the panel open.

    Software OpenGL takes 50 ms for each repaint. If `frugal`, `settle` paints only at its end.
    """

    def __init__(self, size=(1366, 740), frugal=False):
        self._frugal = frugal
        if "NAPARI_TE_RECOVERY" not in os.environ:  # the user's own copies are left alone
            self._copies = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            os.environ["NAPARI_TE_RECOVERY"] = self._copies.name
        self.viewer = napari.Viewer()
        self.viewer.window.set_geometry(0, 0, *size)
        self.panel = self.viewer.window.add_plugin_dock_widget("napari-te", "Analysis")[1]
        self.session, self.plots = self.panel.session, self.panel.plots
        self.canvas = self.viewer.window._qt_viewer.canvas.native

    def wait(self, until, seconds=120):
        deadline = time.monotonic() + seconds
        while not until():
            assert time.monotonic() < deadline, (
                f"timed out; the panel says {self.panel.message.text()!r}"
            )
            QApplication.processEvents()
            time.sleep(0.003)

    def settle(self):
        """Wait until nothing is being worked out or drawn."""
        for turn in range(3):
            if self._frugal:
                self.canvas.window().setUpdatesEnabled(turn > 0 or not self.panel.busy)
            QApplication.processEvents()
            self.wait(lambda: not self.panel.busy)

    def click(self, widget, settle=True):
        assert widget.isEnabled()
        assert widget.isVisible()
        QTest.mouseClick(widget, LEFT, PLAIN, QPoint(8, widget.height() // 2))
        if settle:
            self.settle()

    def open_page(self, page):
        bar = self.panel.tabs.tabBar()
        QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(self.panel.tabs.indexOf(page)).center())

    def type(self, box, text):
        box.selectAll()
        QTest.keyClicks(box, text) if text else QTest.keyClick(box, Qt.Key.Key_Delete)

    def choose(self, box, text):
        """Walk a drop-down list to an entry with the arrow keys."""
        wanted = box.findText(text)
        assert wanted >= 0, text
        while box.currentIndex() != wanted:
            QTest.keyClick(box, Qt.Key.Key_Down if box.currentIndex() < wanted else Qt.Key.Key_Up)
        self.settle()

    def pick(self, box, text):
        """Open a drop-down list and take one entry, without passing over the others."""
        assert box.isEnabled()
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        assert box.view().currentIndex().isValid(), text
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self.settle()

    def press(self, key):
        """A key, while the image has the focus."""
        self.canvas.window().activateWindow()
        self.canvas.setFocus()
        self.wait(self.canvas.window().isActiveWindow, 5)
        QTest.keyClick(self.canvas, key)

    def drop(self, *paths, settle=True):
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        self.panel.dropEvent(
            QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, content, LEFT, PLAIN)
        )
        if settle:
            self.settle()

    def click_image(self, y, x, shift=False):
        """Click the movie at a pixel."""
        camera = self.viewer.scene.camera
        world = np.array(self.panel.link.layer("cells").data_to_world((0, y, x))[-2:])
        down, right = (world - camera.center[-2:]) * camera.zoom
        place = QPoint(
            round(self.canvas.width() / 2 + right), round(self.canvas.height() / 2 + down)
        )
        QTest.mouseClick(self.canvas, LEFT, SHIFT if shift else PLAIN, place)

    def click_cell(self, row, shift=False):
        """Click the cell of a row of the traces, in the frame that is shown."""
        traces, frame = self.session.analysis.traces, self.session.frame
        self.click_image(traces["y"][row, frame], traces["x"][row, frame], shift)
        self.settle()

    def click_plot(self, canvas, index, target=0):
        """Click one of a plot's points; returns the cell or row that it stands for."""
        axes, _, points, rows = canvas.drawing.targets[target]
        x, y = canvas.to_widget(axes, points[[index]])[0]
        QTest.mouseClick(canvas, LEFT, PLAIN, QPoint(round(x), round(y)))
        return rows[index]
