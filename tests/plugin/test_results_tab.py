import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import napari_te as nte
from benchmarks.driver import LEFT, PLAIN, SHIFT, menu_action
from napari_te.plugin.export_dialog import ExportDialog
from napari_te.simulate.stimulated import Stimulated


def run_table(gui, path, table):
    table.to_csv(path, index=False)
    gui.drop(path)
    gui.click(gui.panel.run_all)


@pytest.fixture
def linked(gui, tmp_path):
    parts = [
        Stimulated(120, 14, link, size=0).sample(0, name).to_dataframe()
        for name, link in {"on": 1.5, "none": 0}.items()
    ]
    run_table(gui, tmp_path / "traces.csv", pd.concat(parts))
    return gui


def test_from_the_table_of_links_to_the_cells(linked):
    gui, plots, session, links = linked, linked.plots, linked.session, linked.panel.screening.links
    assert plots.height() > 0.8 * gui.panel.window().height()
    line, row = next(iter(links.rows.items()))
    assert row.claim == "x drives y"
    place = links.table.visualItemRect(links.table.item(line, 0)).center()
    QTest.mouseClick(links.table.viewport(), LEFT, PLAIN, place)
    gui.settle()
    assert not links.table.isRowHidden(line + 1)
    labels = [axes.get_ylabel().split()[0] for axes in plots.right.drawing.figure.axes]
    assert labels == ["TE", "Correlation", "Surprise"]
    assert plots.left.drawing.trace_panels[0].rows.tolist() == list(range(120))

    session.select_rows([200])
    axes, _, points, rows = plots.right.drawing.targets[-1]
    x, y = plots.right.to_widget(axes, points[[far := points[:, 0].argmax()]])[0]
    QTest.mouseClick(plots.right, LEFT, SHIFT, QPoint(round(x), round(y)))
    assert session.selection.tolist() == plots.left.mark.rows.tolist() == [rows[far], 200]

    analysis, diagram = session.analysis, links.diagram.drawing
    gui.open_page(gui.panel.data)
    session.set_experiment(session.experiment.with_options({"colours": "on=#123456"}))
    gui.settle()
    assert links.diagram.drawing is diagram  # it is out of sight
    gui.open_page(gui.panel.screening)
    gui.settle()
    assert links.diagram.drawing.theme.condition("on") == "#123456"
    assert (plots.left.drawing.theme.condition("on"), session.analysis) == ("#123456", analysis)
    gui.viewer.add_image(np.zeros((8, 8)))
    gui.settle()
    assert plots.height() < 0.5 * gui.panel.window().height()


def test_the_papers_switch_and_other_lags_never_leave_a_plot_blank(linked):
    gui, plots, page = linked, linked.plots, linked.panel.screening
    gui.click(page.as_in_paper)
    table = gui.session.analysis.result.table
    assert len(table[["source_lag", "target_lag"]].drop_duplicates()) == 9
    assert (plots.menu.chosen("lags"), plots.menu.paper_marks.isChecked()) == (
        ["lags (1, 1)"],
        True,
    )
    gui.type(page.forms["screen"].widgets["lags"].native, "2")
    gui.settle()
    assert set(plots.right.drawing.table()["source_lag"]) == {2}


def test_an_export_follows_the_zoom_and_its_choices_are_saved(linked, answer, tmp_path, no_figures):
    gui, plots = linked, linked.plots

    def opened():
        gui.click(plots.exports[1])
        dialog = next(own for own in plots.findChildren(ExportDialog) if own.isVisible())
        gui.wait(lambda: not dialog.busy)
        return dialog

    menu_action(plots.menu, "none").trigger()
    gui.settle()
    plots.right.zoom = (3, 9)
    dialog = opened()
    dialog.form.widgets["width"].value = 89
    for name, widget in (("te.pdf", dialog.save), ("te.csv", dialog.numbers)):
        answer(tmp_path / name)
        gui.click(widget)
    assert b"/MediaBox [ 0 0 252.28" in (tmp_path / "te.pdf").read_bytes()
    expected = gui.session.analysis.result.table.query("condition == 'on'")["te"].to_numpy()
    assert pd.read_csv(tmp_path / "te.csv")["te"].to_numpy() == pytest.approx(expected, nan_ok=True)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)

    gui.session.save(tmp_path / "out")
    gui.settle()
    gui.session.new()
    assert "exports" not in gui.session.view
    gui.drop(tmp_path / "out")
    settings = opened().settings
    assert (settings.width, settings.scales["Time"].high) == (89, 9)


def test_one_reporter_is_described_and_offered_a_partner(gui, tmp_path):
    values = Stimulated(40, 14).sample(0)
    table = nte.Traces.from_arrays({"ERK": values["x"]}).to_dataframe()
    run_table(gui, tmp_path / "erk.csv", table.assign(area=100 + values["y"].ravel()))
    page = gui.panel.screening
    assert "of 40 cells responded" in page.status.text()
    assert (gui.plots.right_kind.currentText(), gui.plots.right.hint) == (
        "Features of the responses",
        "",
    )
    assert [own.text() for own in page.offers] == ["ERK against the cells' area"]
    gui.click(page.offers[0])
    assert gui.session.analysis.result.links["source"].unique().tolist() == ["ERK", "area"]
    assert (page.links.isVisible(), page.offers) == (True, [])
    assert gui.plots.right_kind.currentText() == "Transfer entropy"
