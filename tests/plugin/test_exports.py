"""The exports and presets, from the panel's menu."""

import numpy as np
import openpyxl
import pytest
import tifffile
from qtpy.QtWidgets import QFileDialog

from napari_te.plugin.movie_dialog import MONTAGE, NUMBERS, MovieDialog


def test_from_the_menu_to_a_workbook_pictures_and_the_next_datasets_settings(
    gui, tiny, answer, tmp_path, monkeypatch
):
    panel, session, exports = gui.panel, gui.session, gui.panel.exports
    panel.file_menu.aboutToShow.emit()
    assert not (exports.workbook.isEnabled() or exports.movie.isEnabled())
    session.start_anew(lambda _: tiny.with_options({"lags": [1], "control": "all"}), "traces")
    gui.settle()
    panel.file_menu.aboutToShow.emit()

    answer(tmp_path / "book")
    exports.workbook.trigger()
    gui.settle()
    book = openpyxl.load_workbook(tmp_path / "book.xlsx")
    assert (book["RAF"].max_column, "book.xlsx" in panel.message.text()) == (25, True)

    session.show_field("field2")
    panel.link.show_reporter("RAF")
    gui.settle()
    panel.link.layer("reporter").contrast_limits = limits = (0.8, 0.9)
    exports.movie.trigger()
    dialog = panel.findChild(MovieDialog)

    def save(kind, name):
        gui.choose(dialog.kind, kind)
        answer(tmp_path / name)
        gui.click(dialog.save)
        gui.wait(lambda: not dialog.busy)
        return dialog.message.text()

    gui.wait(lambda: not dialog.busy)
    assert not dialog.preview.pixmap().isNull()
    gui.type(dialog.form.widgets["frames"].native, "99")
    gui.wait(lambda: "frames 0 to 7" in dialog.message.text(), 20)
    gui.type(dialog.form.widgets["frames"].native, "3,6")
    gui.viewer.scene.camera.zoom *= 4
    gui.wait(lambda: np.ptp(panel.link.layer("cells").corner_pixels[:, -2]) < 64, 20)
    gui.click(dialog.use_view)
    assert "RAF (ratio) in field2" in save(MONTAGE, "a.png")
    assert session.view["ratio movie"]["RAF"]["limits"] == list(limits)
    top, left, bottom, right = session.view["ratio movie"]["RAF"]["crop"]
    assert (top + bottom) / 2 == pytest.approx(64, abs=6)
    save(NUMBERS, "a.tif")
    shown = np.asarray(panel.link.layer("reporter").data[6])[top:bottom, left:right]
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif")[1], shown)
    gui.click(dialog.close_button)

    answer(tmp_path / "lab.toml")
    exports.save_preset.trigger()
    gui.settle()
    assert "belong to this dataset: Negative control" in panel.message.text()
    before = session.experiment
    session.set_experiment(before.with_options({"diameter": 30, "lags": [2], "reporters": []}))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "lab.toml"), ""))
    exports.apply_preset.trigger()
    gui.settle()
    assert session.experiment == before
    assert panel.cells.forms["cells"].widgets["diameter"].value == ""
