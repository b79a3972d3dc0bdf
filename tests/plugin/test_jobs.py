"""Whole jobs in a real viewer."""

import gc
import shutil
import threading

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_te as nte
from benchmarks.driver import menu_action
from benchmarks.walk import TINY
from napari_te.io.cache import Cache
from napari_te.io.experiments import write_experiment
from tests.cli.test_commands import command
from tests.conftest import SMALL
from tests.model.test_host import process_settings

pytestmark = pytest.mark.usefixtures("no_figures")


def test_the_simulated_sample_from_menu_to_figure(gui, answer, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_te.pipeline.demo.DEMO", SMALL)
    monkeypatch.setenv("NAPARI_TE_CACHE", str(tmp_path))
    panel, plots, session = gui.panel, gui.plots, gui.session
    assert len(gui.viewer.open_sample("napari-te", "simulated")) == 5
    gui.settle()
    gui.click(panel.run_step)
    gui.click(panel.cells.preview)
    assert "40 cells" in panel.cells.status.text()
    for _ in range(3):
        gui.click(panel.run_step)
        gui.open_page(
            panel.pages[
                min(["data", "cells", "traces", "screen"].index(session.analysis.step) + 1, 3)
            ]
        )
    assert "SOS precedes RAF (positive)" in panel.screening.summary.text()
    assert panel.window().height() <= 768
    assert {"cells", "tracks"} <= {layer.name for layer in gui.viewer.layers}

    answer(tmp_path / "experiment.toml")
    menu_action(panel.file_menu, "Save experiment").trigger()
    gui.settle()
    assert command("run", tmp_path / "experiment.toml", "--out", tmp_path / "cli")[0] == 0
    pd.testing.assert_frame_equal(
        nte.read_result(tmp_path / "cli").table, session.analysis.result.table, check_dtype=False
    )

    gui.click_cell(11)
    assert (session.cell.cell, list(plots.left.mark.rows)) == ("12", [11])
    gui.viewer.dims.set_current_step(0, 10)
    assert plots.right.time == 7 * 60
    row = gui.click_plot(plots.right, 7)
    gui.settle()
    assert (plots.left_kind.currentText(), gui.viewer.dims.current_step[0], row) == (
        "Cells behind a point",
        8,
        8,
    )
    farthest = np.abs(plots.left.drawing.targets[0][2][:, 0]).argmax()
    cell = session.analysis.traces.cells.iloc[gui.click_plot(plots.left, farthest)]
    gui.settle()
    assert (session.field_name, session.cell.cell) == (cell.field, cell.cell)
    ring = panel.link.layer("selected").data[8].round().astype(int)
    assert panel.link.layer("cells").data[tuple(ring)] == int(cell.cell)


def test_the_ktr_movie_with_edits_saved_and_reopened(gui, data, answer, tmp_path):
    panel, session = gui.panel, gui.session
    corner = tifffile.imread(data / "ktr-movie" / "ktr.tif", key=range(36))[:, :192, :192]
    tifffile.imwrite(
        tmp_path / "ktr.tif",
        corner.reshape(12, 3, 192, 192),
        imagej=True,
        metadata={"axes": "TCYX"},
    )
    gui.drop(tmp_path / "ktr.tif")
    gui.click(panel.run_all)
    assert "Add a reporter" in panel.message.text()
    for name, channel in (("Akt", "1"), ("ERK", "2")):
        gui.click(panel.traces.reporters.add_button)
        row = panel.traces.reporters.rows[-1]
        gui.type(row.name, name)
        gui.choose(row.kind, "KTR (ring/nucleus)")
        gui.choose(row.channels[0], channel)
    gui.click(panel.run_all)
    before = session.analysis.traces
    whole = np.flatnonzero(
        np.isfinite(before.values).all(axis=(0, 2)) & (before.cells.excluded == "")
    )
    gone, painted = whole[
        np.argsort(np.hypot(before["y"][whole, 0] - 96, before["x"][whole, 0] - 96))[:2]
    ]
    gui.click_cell(gone)
    gui.click(panel.curation.exclude)
    gui.click_cell(painted)
    gui.click(panel.curation.repaint_button)
    panel.link.layer("repaint").mode = "erase"
    gui.click_cell(painted)
    gui.click(panel.curation.repaint_button)
    after, frame = session.analysis.traces, session.frame
    assert after.cells.excluded[gone] == "by hand"
    assert np.argwhere(np.nan_to_num(after["area"] - before["area"])).tolist() == [[painted, frame]]

    gui.choose(gui.plots.right_kind, "Who drives whom")
    gui.viewer.layers.selection = {panel.link.layer("cells")}
    assert gui.viewer.layers.save(str(tmp_path / "a.napari-te"), selected=True, plugin="napari-te")
    moved, table = (
        (tmp_path / "a.napari-te").rename(tmp_path / "moved"),
        session.analysis.result.table,
    )
    session.new()
    gui.choose(gui.plots.right_kind, "Transfer entropy")

    assert len(gui.viewer.open(moved, plugin="napari-te")) == 5
    gui.settle()
    assert not gui.panel.link.layer("cells").editable
    assert [edit.action for edit in gui.session.experiment.edits] == ["exclude", "repaint"]
    assert [row.name.text() for row in gui.panel.traces.reporters.rows] == ["Akt", "ERK"]
    assert (gui.plots.right_kind.currentText(), gui.session.state("screen")) == (
        "Who drives whom",
        "done",
    )
    pd.testing.assert_frame_equal(gui.session.analysis.result.table, table, check_dtype=False)
    assert (
        gui.panel.link.layer("cells").data[frame] == int(after.cells.cell[painted])
    ).sum() == after["area"][painted, frame]
    for _ in range(2):
        gui.click(gui.panel.curation.undo)
    np.testing.assert_array_equal(gui.session.analysis.traces.values, before.values)


def test_the_papers_wild_type_against_its_mutant(gui, data):
    panel, plots, table = gui.panel, gui.plots, gui.panel.data.table
    gui.drop(*(data / "imaizumi2022").glob("[sr]*.csv"))
    assert "condition" in panel.message.text()
    for row in range(4):
        table.item(row, 1).setText("wild" if "wt" in table.item(row, 0).text() else "mutant")
    gui.settle()
    gui.click(panel.run_step)
    gui.click(panel.run_step)
    gui.type(panel.screening.forms["screen"].widgets["lags"].native, "1,2,3")
    gui.settle()
    result = gui.session.analysis.result
    assert len(result.table) == 2 * 18 * 64
    assert result.table.query(
        "source_lag == 1 and target_lag == 1 and time == 1 and target == 'RAF'"
    ).precedes.all()
    plots.menu.paper_marks.trigger()
    for kind, panels in {
        "By condition": 2,
        "Lag grid": 9,
        "Who drives whom": 1,
        "Compare conditions": 4,
        "Transfer entropy": 2,
    }.items():
        gui.choose(plots.right_kind, kind)
        assert len(plots.right.drawing.figure.axes) == panels
    menu_action(plots.menu, "mutant").trigger()
    menu_action(plots.menu, "lags (3, 3)").trigger()
    gui.choose(plots.left_kind, "Heat map")
    assert len(plots.right.drawing.targets) == 4
    assert len(plots.left.drawing.targets[0][3]) == 248
    for button, title in ((panel.screening.scan, "Lag scan"), (panel.screening.plan, "Power")):
        button.click()
        gui.settle()
        assert (plots.right_kind.currentText(), plots.right.hint) == (title, "")


def test_the_paper_sample_shows_its_licence(gui, paper_cache):
    gui.viewer.open_sample("napari-te", "paper")
    gui.settle()
    assert "CC BY-NC-SA" in gui.panel.message.text()
    assert gui.session.analysis.traces.conditions == ("wild", "mutant")


def test_cut_join_and_reruns_that_ask_or_fail(screened, answer):
    gui, bar, session = screened, screened.panel.curation, screened.session
    gui.click_cell(5)
    gui.click(bar.cut)
    assert len(session.analysis.traces.cells) == 25
    gui.click(bar.join)
    gui.click_cell(12)
    assert len(session.analysis.traces.cells) == 24

    gui.open_page(gui.panel.cells)
    gui.choose(gui.panel.cells.forms["cells"].widgets["segment"].native, "SOS FRET")
    assert [session.state(step) for step in ("data", "cells", "screen")] == [
        "done",
        "stale",
        "stale",
    ]
    assert gui.plots.right.stale
    asked = answer(discard=False)
    gui.click(gui.panel.run_all)
    assert (len(asked), len(session.experiment.edits)) == (1, 2)
    answer(discard=True)
    gui.click(gui.panel.run_all)
    assert (session.experiment.edits, session.state("screen")) == ((), "done")

    # Errors are messages, and the earlier result stays.
    result = session.analysis.result
    gui.open_page(gui.panel.cells)
    diameter = gui.panel.cells.forms["cells"].widgets["diameter"].native
    gui.type(diameter, "wide")
    gui.click(gui.panel.run_all)
    assert "Diameter" in gui.panel.message.text()
    gui.type(diameter, "")
    assert gui.session.state("screen") == "done"
    gui.open_page(gui.panel.screening)
    gui.type(gui.panel.screening.forms["screen"].widgets["lags"].native, "19")
    gui.settle()
    assert "Too few frames" in gui.panel.message.text()
    assert gui.session.analysis.result is result
    assert gui.plots.right.stale


def test_missing_movies_are_asked_for_and_results_open_without_them(gui, tiny, answer, tmp_path):
    (tmp_path / "movies").mkdir()
    for path in tiny.inputs[0].files:
        shutil.copy(path, tmp_path / "movies")
    nte.run(tiny, out=tmp_path / "out", files=[str(tmp_path / "movies" / "*.tif")])
    answer((tmp_path / "movies").rename(tmp_path / "elsewhere"))
    gui.drop(tmp_path / "out")
    assert "was not found" in gui.panel.message.text()
    assert gui.plots.right.drawing is not None
    assert gui.panel.link.layer("channel 0") is None
    gui.open_page(gui.panel.data)
    gui.click(gui.panel.data.locate)
    assert gui.panel.link.layer("channel 0") is not None
    assert gui.session.state("screen") == "done"


def test_a_run_can_be_cancelled_and_lose_its_layers(gui, tiny, tmp_path, monkeypatch):
    from napari_te.pipeline import finding

    def process_when_idle():
        gui.wait(lambda: not any(thread.name == "napari-te" for thread in threading.enumerate()))
        return [gc.get_threshold(), *(process_settings()[name] for name in ("switch", "opencv"))]

    before, started, release = process_when_idle(), threading.Event(), threading.Event()
    find_cells = finding.find_cells
    monkeypatch.setattr(
        finding, "find_cells", lambda *a: (started.set(), release.wait(60)) and find_cells(*a)
    )
    monkeypatch.setattr(gui.session, "cache", Cache.temporary())
    write_experiment(tmp_path / "experiment.toml", tiny)
    gui.drop(tmp_path / "experiment.toml")
    gui.click(gui.panel.run_all, settle=False)
    assert not gui.panel.cancel.isVisible()  # for a moment
    gui.wait(lambda: started.is_set() and gui.panel.cancel.isVisible())
    gui.click(gui.panel.cancel)
    assert gui.session.state("cells") == "to do"
    gui.click(gui.panel.run_all, settle=False)
    gui.viewer.layers.clear()
    release.set()
    gui.settle()
    assert gui.session.state("screen") == "done"
    assert {"nuclei", "cells"} <= {layer.name for layer in gui.viewer.layers}
    assert (process_when_idle(), before[1]) == (before, pytest.approx(0.005))  # as Python has it


def test_the_reader_declines_other_folders(tmp_path):
    from napari_te.plugin.contributions import get_reader

    assert get_reader(str(tmp_path)) is None


def test_a_movie_that_napari_opened_is_read_from_its_file(gui, tiny):
    gui.viewer.open(tiny.inputs[0].files[0], plugin="napari")
    gui.click(gui.panel.data.add_layers)
    gui.session.run("cells")
    gui.settle()
    assert [reporter.name for reporter in gui.session.experiment.traces.reporters] == ["SOS", "RAF"]
    gui.session.set_frame(3)
    gui.settle()
    gui.click_image(*np.argwhere(gui.session.tracked.labels(3) == 8).mean(axis=0))
    assert (gui.session.frame, gui.session.cell.cell) == (3, "8")


def test_open_layers_are_inputs_and_are_analysed_anew_when_they_change(gui):
    field, scale = TINY.render()[0], (1, 0.5, 0.5)
    pixels, names = field.movie.data.compute()[:, 1:3], list(field.movie.channel_names[1:3])
    images = gui.viewer.add_image(pixels, channel_axis=1, name=names, scale=scale)
    labels = np.array([7 * field.labels(t) for t in range(8)])
    labels = gui.viewer.add_labels(labels, name="mine", scale=scale)
    gui.click(gui.panel.data.add_layers)
    gui.open_page(gui.panel.cells)
    gui.pick(gui.panel.cells.source, "Layer mine")
    gui.click(gui.panel.run_all)
    before = gui.session.analysis.traces
    assert before.cells.cell[:2].tolist() == ["7", "14"]
    assert before["SOS"] == pytest.approx(field.ratios[0], rel=0.04)
    assert tuple(gui.panel.link.layer("cells").scale) == scale

    images[1].data[2] = 2.0 * images[1].data[2] - 160  # the cells, not the background
    labels.data = np.where(labels.data == 7 * 12, 0, labels.data)
    gui.click(gui.panel.run_all)
    change = np.median(gui.session.analysis.traces["SOS"] / before["SOS"][:11], axis=0)
    assert change[1:4] == pytest.approx([1, 2, 1], abs=0.02)


def test_a_ratio_is_shown_and_a_drawn_region_becomes_the_background_of_its_field(screened):
    gui, page = screened, screened.panel.traces
    gui.open_page(page)
    gui.choose(page.picture, "Show SOS in colour")
    ratio = gui.panel.link.layer("reporter")
    assert ratio.colorbar.visible
    assert np.nanmedian(ratio.data[0]) == pytest.approx(1.2, rel=0.03)
    page.background.click()
    gui.viewer.layers["background region"].add_ellipses([[0, 0], [0, 127], [127, 127], [127, 0]])
    page.background.click()
    gui.settle()
    assert page.forms["measure"].widgets["background"].value.startswith("field1@")
    assert "background region" not in gui.viewer.layers
    gui.click(gui.panel.run_all)
    traces = gui.session.analysis.traces
    drawn = traces["background SOS donor"][traces.cells.field == "field1", 0]
    # The mean of a region takes in the cytoplasm around the nuclei; the fit does not.
    assert np.ptp(drawn) == 0
    assert drawn[0] > 1.2 * np.nanmax(
        traces["background SOS donor"][traces.cells.field == "field2"]
    )
