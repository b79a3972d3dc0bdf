"""The window of cells and gates, by real clicks."""

import numpy as np
import openpyxl
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QColorDialog, QInputDialog

from benchmarks.driver import SHIFT
from benchmarks.gating import click_row, drag, open_workbench, settle
from napari_te.simulate.pulses import Pulses


def test_from_one_sensor_through_a_gate_to_the_workbook_and_back(
    gui, tiny, answer, tmp_path, no_figures
):
    session, one = gui.session, tiny.with_options({"reporters": tiny.traces.reporters[:1]})
    session.start_anew(lambda _: one)
    gui.settle()
    gui.click(gui.panel.run_all)
    tab, cells = open_workbench(gui), session.analysis.cells
    gui.click_cell(2)
    assert np.flatnonzero(tab.table.cells.is_selected).tolist() == [2]
    gui.click(tab.keep)
    assert np.flatnonzero(session.analysis.traces.is_kept).tolist() == [2]
    gui.click(tab.gates.lines[0][2])
    assert (session.analysis.cells.excluded == cells.excluded).all()
    gui.click_cell(2)
    gui.click(tab.exclude)
    settle(gui, tab)

    cut = cells.SOS_peak.median()
    drag(tab.canvas, [(cut, 1), (2 * cut, 1)])
    gate = tab.canvas.gate
    assert (abs(gate.low - cut) < 0.01, gate.high) == (True, np.inf)
    strong = cells[(cells.SOS_peak >= gate.low) & session.analysis.traces.is_kept]
    assert session.selection.tolist() == strong.index.tolist()
    gui.click(tab.keep, settle=False)
    assert tab.status.text().startswith(f"{len(strong)} of {len(cells)} cells are kept")
    gui.settle()

    answer(tmp_path / "book.xlsx")
    gui.panel.exports.workbook.trigger()
    gui.settle()
    peaks = np.array([*openpyxl.load_workbook(tmp_path / "book.xlsx")["SOS"].values][1:], float)
    after = peaks[peaks[:, 0] >= 0, 1:]
    np.testing.assert_allclose(np.sort(np.nanmax(after, axis=0)), np.sort(strong.SOS_peak), 1e-5)

    saved = session.experiment
    session.save(tmp_path / "results")
    gui.settle()
    session.new()
    gui.drop(tmp_path / "results")
    assert (session.experiment.gates, session.experiment.edits) == (saved.gates, saved.edits)
    assert session.analysis.traces.is_kept.sum() == len(strong)
    tab = open_workbench(gui)
    gui.click(tab.gates.lines[0][2])
    assert session.analysis.traces.is_kept.sum() == (cells.excluded == "").sum() - 1


def test_sorting_a_lasso_groups_and_conditions(gui, tmp_path, monkeypatch):
    table = pd.concat(
        Pulses(cells=30, frames=40, most=1, stimulus_frame=8)
        .sample(seed)[0]
        .to_dataframe()
        .assign(condition=name)
        for seed, name in enumerate(["wt", "ko"])
    )
    table[["condition", "cell", "time", "ERK"]].to_csv(tmp_path / "t.csv", index=False)
    gui.drop(tmp_path / "t.csv")
    session, tab = gui.session, open_workbench(gui)
    cells, model = session.analysis.cells, tab.table.cells
    tab.table.sortByColumn(model.names.index("ERK_auc"), Qt.SortOrder.DescendingOrder)
    tab.table.scrollToTop()
    click_row(tab.table, 0)
    click_row(tab.table, 2, SHIFT)
    assert session.selection.tolist() == sorted(cells.ERK_auc.nlargest(3).index)

    for box, text in (
        (tab.kind, "Scatter"),
        (tab.first, "ERK_baseline"),
        (tab.second, "ERK_amplitude"),
    ):
        gui.pick(box, text)
    settle(gui, tab)
    drag(tab.canvas, [(0.7, 0.4), (1.7, 0.4), (1.7, 1.6), (0.7, 1.6)])
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("on", True))
    gui.click(tab.group)
    named = session.analysis.cells.group == "on"
    assert named.tolist() == (cells.ERK_amplitude > 0.4).tolist()

    page = gui.panel.traces.workbench.conditions
    gui.panel.traces.workbench.tabs.setCurrentWidget(page)
    gui.settle()
    monkeypatch.setattr(QColorDialog, "getColor", lambda *_: QColor("#123456"))
    gui.click(page.lines["ko"][0])
    gui.click(page.lines["ko"][2])
    gui.type(page.lines["ko"][1], "knock-out")
    QTest.keyClick(page.lines["ko"][1], Qt.Key.Key_Return)
    gui.settle()
    assert session.analysis.traces.conditions == ("knock-out", "wt")
    assert gui.plots.left.theme.condition("knock-out") == "#123456"
    gui.click(gui.panel.curation.undo)
    assert session.analysis.traces.conditions == ("ko", "wt")
    gui.panel.traces.workbench.tabs.setCurrentWidget(tab)
