"""Drawing, selecting and checking cells in the viewer."""

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import Qt

import napari_te as nte
from napari_te.imaging.cells import still_regions
from napari_te.io.drawn_labels import decode, drawings, with_drawing
from napari_te.io.recovery import recovery_folder

pytestmark = pytest.mark.usefixtures("no_figures")
SQUARE = np.array([[9.5, 9.5], [9.5, 29.5], [29.5, 29.5], [29.5, 9.5]])


def intensities(traces):
    return (traces.values[0] / np.arange(1, 7)).round(3).tolist()


def test_shapes_and_painted_labels_hold_for_all_frames_and_are_saved(gui, ramp, answer, tmp_path):
    page, session = gui.panel.cells, gui.session
    gui.drop(ramp)
    session.set_experiment(session.experiment.with_options({"reporters": ["G=intensity:0"]}))
    assert gui.viewer.layers["GFP"].colormap.name == "green"
    gui.open_page(page)
    shapes = gui.viewer.add_shapes(name="mine", ndim=3)  # unscaled, so in µm
    gui.pick(page.source, "Layer mine")
    shapes.add_rectangles(np.c_[[4] * 4, SQUARE / 2])
    gui.settle()
    assert len(list(recovery_folder().glob("*.json"))) == 1
    gui.click(gui.panel.run_all)
    assert intensities(session.analysis.traces) == [[10] * 6]
    assert session.analysis.traces["area"][0, 0] == 400

    session.save(tmp_path / "out")
    gui.settle()
    gui.viewer.layers.clear()
    session.new()
    gui.drop(tmp_path / "out")
    gui.open_page(page)
    assert (page.source.currentText(), session.state("traces")) == ("Drawn by hand", "done")
    gui.pick(page.source, "Draw by hand…")
    gui.viewer.layers["drawn cells"].brush_size = 4
    gui.viewer.layers["drawn cells"].paint((45, 45), 2)
    gui.settle()
    assert session.state("cells") == "stale"
    gui.viewer.layers.remove("drawn cells")
    gui.click(gui.panel.run_all)
    assert intensities(session.analysis.traces) == [[10] * 6, [20] * 6]

    painted = gui.viewer.add_labels(np.zeros((6, 64, 64), int), name="brush", scale=(1, 0.5, 0.5))
    gui.open_page(page)
    asked = answer(discard=True)
    gui.pick(page.source, "Layer brush")
    gui.viewer.dims.set_current_step(0, 4)
    painted.brush_size = 4
    painted.paint((4, 45, 45), 9)
    gui.settle()
    gui.click(gui.panel.run_all)
    assert (len(asked), intensities(session.analysis.traces)) == (1, [[20] * 6])
    saved = nte.run(tmp_path / "out" / "analysis.toml")
    assert intensities(saved.traces) == [[10] * 6]


def test_labels_of_one_frame_and_rois_hold_for_all_frames_without_napari(ramp, tmp_path):
    import roifile

    labels = np.zeros((6, 64, 64), np.uint8)
    labels[3, 10:30, 10:30] = 5
    tifffile.imwrite(tmp_path / "stack.tif", labels)
    tifffile.imwrite(tmp_path / "frame.tif", labels[3])
    roifile.ImagejRoi.frompoints(SQUARE + 0.5).tofile(tmp_path / "cell.roi")
    for name in ("stack.tif", "frame.tif", "cell.roi"):
        analysis = nte.run(ramp, labels=tmp_path / name, reporters=["G=intensity:0"])
        assert intensities(analysis.traces) == [[10] * 6]


def test_only_regions_that_were_each_drawn_once_are_still():
    stack = np.zeros((6, 1, 4), int)
    stack[0, 0, 0], stack[4, 0, 2] = 1, 2
    assert still_regions(stack, stack.shape).tolist() == [[1, 0, 2, 0]]
    for frame, place, label in ((5, 3, 1), (5, 0, 3)):  # a label again, or a place again
        course = stack.copy()
        course[frame, 0, place] = label
        assert still_regions(course, course.shape) is None


def test_a_drawing_is_kept_for_its_field_and_its_size():
    image = np.random.default_rng(0).integers(0, 70_000, (5, 7))
    kept = drawings(with_drawing(with_drawing(None, "a;b=c", image), "d", image.T))
    np.testing.assert_array_equal(decode(kept["a;b=c"], "", (5, 7)), image)
    for drawing in (kept["d"], kept["a;b=c"][:-9], "5x7:"):
        with pytest.raises(nte.InputError, match="Draw them again"):
            decode(drawing, "", (5, 7))


def test_shift_clicks_select_cells_to_exclude_in_one_step(screened):
    gui, bar, session = screened, screened.panel.curation, screened.session
    for at, row in enumerate((2, 5, 7, 5)):
        gui.click_cell(row, shift=at > 0)
    cells, frame, link = session.cells, session.frame, gui.panel.link
    labels = link.layer("cells").data[frame]
    marked = labels[tuple(link.layer("selected").data[:, 1:].round().astype(int).T)]
    assert (session.selection.tolist(), marked.tolist()) == ([2, 7], [3, 8])
    gui.click(bar.exclude)
    assert ((link.layer("excluded").data[frame] > 0) == np.isin(labels, [3, 8])).all()
    assert (bar.title.text(), bar.exclude.text()) == ("2 cells selected, 2 excluded", "Restore")
    gui.click(bar.undo)
    assert session.cells.equals(cells)

    session.apply(session.experiment.with_options({"keep": "field=field2"}))
    gui.settle()
    session.select_rows([2])
    assert "change the gate" in bar.title.text()
    assert not bar.exclude.isEnabled()


def test_doubtful_cells_are_decided_by_keys_and_measured_pixels_shown(gui, ramp, tmp_path):
    labels = np.zeros((64, 64), np.uint8)
    labels[10:20, 10:20], labels[20:30, 10:20], labels[40:50, 35:45] = 1, 2, 3
    labels[12:16, 24:28], labels[42:46, 48:52] = 4, 5
    labels[20:30, 20:30] = 6
    tifffile.imwrite(tmp_path / "labels.tif", labels)
    session, bar = gui.session, gui.panel.curation
    gui.drop(ramp)
    session.set_own_labels(str(tmp_path / "labels.tif"))
    options = {"reporters": ["G=intensity:0,region=edge"], "band_width": 1}
    session.set_experiment(session.experiment.with_options(options))
    gui.click(gui.panel.run_all)
    bar.next_doubtful.trigger()
    assert bar.title.text().startswith("Doubtful cell 1 of 2: it has 0.2 times the usual area")
    for key in (Qt.Key.Key_X, Qt.Key.Key_K, Qt.Key.Key_X):  # the last comes after the end
        gui.press(key)
    gui.settle()
    assert [(e.action, e.cell) for e in session.experiment.edits] == [
        ("exclude", "4"),
        ("restore", "5"),
    ]
    bar.next_doubtful.trigger()
    assert gui.panel.message.text() == "No cell is in doubt."

    bar.measured.trigger()
    gui.settle()
    edge, background = (
        gui.viewer.layers[f"measured: {name}"].data[2] > 0 for name in ("edge band", "background")
    )
    assert (edge[labels == 3].sum(), edge[labels == 0].sum()) == (10**2 - 8**2, 0)
    assert set(gui.viewer.layers["GFP"].data[2][background].tolist()) == {100}
    bar.measured.trigger()
    gui.settle()
    assert "measured: background" not in gui.viewer.layers
