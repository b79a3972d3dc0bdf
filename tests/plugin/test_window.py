"""One window through many analyses, crashes and restarts."""

import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QOpenGLContext, QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QDockWidget
from vispy.gloo import glir

import napari_te as nte
from benchmarks.driver import Driver, menu_action
from benchmarks.walk import Walk
from napari_te.io.drawn_labels import with_drawing
from napari_te.io.recovery import RecoveryCopy, Snapshot, left_behind, recovery_folder
from napari_te.model.experiment import Edit, Experiment, Input
from napari_te.plugin.docking import show_panel
from napari_te.plugin.panel import Panel

pytestmark = pytest.mark.usefixtures("no_figures")
HOLDS_A_COPY = """
import sys
from pathlib import Path
from filelock import FileLock
with FileLock(Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def test_three_analyses_in_one_window(gui, tiny, ramp, answer, tmp_path, monkeypatch):
    panel, session, in_context = gui.panel, gui.session, []
    delete = glir.GlirProgram.delete
    monkeypatch.setattr(
        glir.GlirProgram,
        "delete",
        lambda program: (
            in_context.append(QOpenGLContext.currentContext() == gui.canvas.context()),
            delete(program),
        ),
    )
    gui.drop(*tiny.inputs[0].files)
    gui.click(panel.run_all)
    session.select_rows([0])
    gui.click(panel.curation.exclude)
    gui.open_page(panel.cells)
    gui.type(diameter := panel.cells.forms["cells"].widgets["diameter"].native, "wide")
    gui.open_page(panel.data)
    asked = answer(discard=False)
    gui.click(panel.new)
    assert (len(asked), len(session.experiment.edits)) == (1, 1)
    answer(discard=True)
    gui.click(panel.new)
    assert (session.experiment, len(gui.viewer.layers), diameter.text()) == (Experiment(), 0, "")
    assert not list(recovery_folder().glob("*.json"))

    values = np.random.default_rng(0).normal(size=(30, 8))
    nte.Traces.from_arrays({"x": values}).to_dataframe().to_csv(tmp_path / "x.csv", index=False)
    gui.drop(tmp_path / "x.csv")
    gui.click(panel.run_all)
    assert session.analysis.traces["x"] == pytest.approx(values)
    assert (session.state("screen"), panel.message.text()) == ("done", "")  # with one reporter
    gui.open_page(panel.data)
    gui.click(panel.new)

    gui.drop(ramp)
    session.set_own_labels(with_drawing(None, "ramp", session.field.movie.plane(0, 0) - 100))
    session.set_experiment(session.experiment.with_options({"reporters": ["G=intensity:0"]}))
    gui.click(panel.run_all)
    assert session.analysis.traces["G"][:, -1] == pytest.approx([60, 120])
    for layer in list(gui.viewer.layers):  # the last but one used to crash napari
        gui.viewer.layers.remove(layer)
        gui.canvas.window().repaint()
    assert in_context
    assert all(in_context)


def test_a_short_random_walk(gui, tiny, tmp_path):
    walk = Walk(gui, tmp_path, seed=4, movies=tiny.inputs[0].files)
    gui.drop(tiny.inputs[0].files[0])
    gui.click(gui.panel.run_all)
    assert walk.go(["exclude", "save", "delete_layers", "open", 8]).total() == 12


def test_a_viewer_has_one_panel_which_outlives_its_dock(gui):
    window = gui.viewer.window
    menu = window.plugins_menu
    menu.aboutToShow.emit()
    menu_action(menu, "Analysis (Transfer entropy)").trigger()
    main = gui.canvas.window()
    assert main.findChildren(Panel) == [gui.panel]
    assert [*window.dock_widgets.values()].count(gui.panel) == 1
    assert show_panel(gui.viewer).parent().name == "Analysis (Transfer entropy)"
    window.remove_dock_widget(gui.panel.parent())
    assert show_panel(gui.viewer) is gui.panel
    gui.settle()
    assert isinstance(gui.panel.parent(), QDockWidget)
    assert gui.panel.isVisible()


def test_the_wheel_scrolls_the_page_and_changes_nothing(gui):
    gui.open_page(page := gui.panel.traces)
    gui.click(page.reporters.add_button)
    controls = [
        control
        for root in (gui.panel, gui.plots)
        for kind in (QComboBox, QAbstractSpinBox)
        for control in root.findChildren(kind)
    ]

    def values():
        return [c.currentIndex() if isinstance(c, QComboBox) else c.text() for c in controls]

    before, place = values(), QPointF(5, 5)
    for control in controls:
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        phase = Qt.ScrollPhase.NoScrollPhase
        turn = QWheelEvent(place, place, QPoint(), QPoint(0, -120), *keys, phase, False)
        QApplication.sendEvent(control, turn)
        assert not turn.isAccepted()
    assert page.reporters.rows[-1].kind in controls
    assert values() == before


def test_a_killed_process_leaves_its_copy_to_the_next_window(gui, ramp, monkeypatch, tmp_path):
    from napari_te.pipeline import finding

    gui.drop(ramp)
    labels = np.zeros((64, 64), int)
    labels[10:30, 10:30] = np.arange(20) // 4 + 1
    gui.session.set_own_labels(with_drawing(None, "ramp", labels))
    gui.session.set_experiment(
        gui.session.experiment.with_options({"reporters": ["G=intensity:0"]})
    )
    gui.click(gui.panel.run_all)
    gui.session.select_rows([1, 2, 3])
    gui.click(gui.panel.curation.exclude)
    gui.session.apply(gui.session.experiment.with_options({"keep": "area=10:"}))
    experiment, (own,) = gui.session.experiment, recovery_folder().glob("*.json")
    assert left_behind() == []

    monkeypatch.setenv("NAPARI_TE_RECOVERY", str(tmp_path))
    (tmp_path / "damaged.json").write_text("[1")
    (tmp_path / "other.json").write_bytes(own.read_bytes())
    command = [sys.executable, "-c", HOLDS_A_COPY, tmp_path / "other.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert left_behind() == []
        other.kill()
    second = Driver(frugal=True)
    try:
        second.settle()
        notice = second.panel.recovery
        assert "ramp.ome.tif, with 3 edits, 1 gate and 1 drawing" in notice.text.text()
        second.click(notice.recover)
        assert (second.session.experiment, second.session.state("screen")) == (experiment, "done")
        assert np.flatnonzero(second.session.cells.excluded).tolist() == [1, 2, 3]
        assert (notice.isVisible(), left_behind()) == (False, [])

        # Closing it in the middle of a run stops the run, and leaves the work behind again.
        started, release = threading.Event(), threading.Event()
        adopt, cache = finding.adopt_masks, second.session.cache.folder
        monkeypatch.setattr(
            finding, "adopt_masks", lambda *a: (started.set(), release.wait(60)) and adopt(*a)
        )
        done = set(cache.glob("*.npz"))
        second.session.set_experiment(experiment.with_options({"diameter": 20}))
        second.click(second.panel.run_all, settle=False)
        second.wait(started.is_set)
    finally:
        second.viewer.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    release.set()
    deadline = time.monotonic() + 30
    while any(thread.name == "napari-te" for thread in threading.enumerate()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert set(cache.glob("*.npz")) <= done
    assert [left.snapshot.experiment.edits for left in left_behind()] == [experiment.edits]


def test_old_copies_go_only_if_they_hold_no_hand_work(tmp_path, monkeypatch):
    monkeypatch.setenv("NAPARI_TE_RECOVERY", str(tmp_path))
    for at in range(8):
        edits = [Edit(action="exclude", field="a", cell=1)] * (at == 0)
        copy = RecoveryCopy()
        copy.write(Snapshot(Experiment(inputs=[Input(files=f"{at}.tif")], edits=edits)))
        copy.release()
    kept = [len(left.snapshot.experiment.edits) for left in left_behind()]
    assert (sorted(kept), len(list(tmp_path.glob("*.json")))) == ([0] * 5 + [1], 6)
