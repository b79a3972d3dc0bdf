import gc
import os
import sys
from copy import deepcopy

import numpy as np
import pytest

from napari_te.io.images import write_movie
from napari_te.model.movie import Movie


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """An experiment of two movies with a dozen cells each."""
    from benchmarks.walk import TINY
    from napari_te.pipeline.demo import simulated_experiment

    return simulated_experiment(tmp_path_factory.mktemp("tiny"), TINY)


@pytest.fixture
def ramp(tmp_path):
    """Pixels of half a µm. Two squares gain 10 and 20 counts a frame, over a background of 100."""
    pixels = np.full((6, 1, 64, 64), 100, np.uint16)
    pixels[:, 0, 10:30, 10:30] += 10 * np.arange(1, 7, dtype=np.uint16)[:, None, None]
    pixels[:, 0, 40:50, 35:55] += 20 * np.arange(1, 7, dtype=np.uint16)[:, None, None]
    movie = Movie("ramp", pixels.shape, pixels.dtype, lambda t, c: pixels[t, c], ("GFP",))
    write_movie(tmp_path / "ramp.ome.tif", Movie(**vars(movie) | {"pixel_size": 0.5}))
    return tmp_path / "ramp.ome.tif"


@pytest.fixture(scope="session")
def _window(qapp, tmp_path_factory):
    from benchmarks.driver import Driver

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_TE_RECOVERY", str(tmp_path_factory.mktemp("recovery")))
        driver = Driver(frugal=True)
        driver.settle()
        gc.freeze()  # napari collects garbage whenever a layer is removed
        yield driver, deepcopy(driver.session.view)
        gc.unfreeze()
        driver.viewer.close()


@pytest.fixture
def gui(_window, qtbot):
    """A real viewer with the panel. Exceptions in Qt's event loop fail the test.

    All tests share it, and each ends with New analysis. One that closes a viewer makes its own.
    """
    from qtpy.QtWidgets import QWidget

    driver, view = _window
    yield driver
    driver.session.new()
    driver.viewer.layers.clear()
    driver.viewer.theme = "dark"
    driver.session.view_restored.emit(deepcopy(view))
    for widget in driver.panel.findChildren(QWidget):
        if widget.isWindow():
            widget.hide()
    driver.settle()


@pytest.fixture
def screened(gui, tiny):
    """After Run all on the tiny movies."""
    gui.drop(*tiny.inputs[0].files)
    gui.click(gui.panel.run_all)
    return gui


@pytest.fixture
def answer(monkeypatch):
    """Sets what the next file dialogs and questions return."""
    from qtpy.QtWidgets import QFileDialog, QMessageBox

    def set_answer(path=None, discard=False):
        button = (
            QMessageBox.StandardButton.Discard if discard else QMessageBox.StandardButton.Cancel
        )
        asked = []
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), "PNG"))
        monkeypatch.setattr(
            QMessageBox, "question", lambda *arguments: asked.append(arguments[2]) or button
        )
        return asked

    return set_answer


def pytest_runtest_setup(item):
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        pytest.skip("napari needs a display: run the tests with python .ci/dev.py test")
