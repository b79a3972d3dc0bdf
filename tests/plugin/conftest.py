import os
import sys

import pytest


@pytest.fixture(autouse=True)
def _own_recovery_copies(tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_TE_RECOVERY", str(tmp_path / "recovery"))


@pytest.fixture
def gui(qtbot):
    """A real viewer with the panel. Exceptions in Qt's event loop fail the test."""
    from benchmarks.driver import Driver

    driver = Driver()
    yield driver
    if driver.viewer is not None:
        driver.viewer.close()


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
