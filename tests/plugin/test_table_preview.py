"""A table's reading is shown, asked about and changed in the panel."""

from tests.io.tables import CELL, long


def test_a_question_is_answered_a_role_changed_and_both_come_back(gui, tmp_path, no_figures):
    long(treat=10 * (CELL // 12), spare=CELL / 7).to_csv(path := tmp_path / "a.csv", index=False)
    panel, preview = gui.panel, gui.panel.data.preview
    gui.drop(path)
    assert "treat splits the cells into 2 groups" in preview.question.text.text()
    assert "--" not in preview.question.text.text() + panel.message.text()
    assert [preview.role_box(name).currentText() for name in ("ERK", "treat")] == ["reporter", ""]
    assert not preview.thumbnail.isVisible()

    gui.click(preview.question.buttons["Condition"])
    assert preview.size_label.text() == "24 cells × 20 frames, 2 reporters, 2 conditions"
    assert (preview.question.isVisible(), panel.message.isVisible()) == (False, False)
    assert [*preview.thumbnail.sketches] == ["ERK", "Akt"]

    assert "Conditions: 0, 10" in panel.data.status.text()
    long(other=CELL // 8).to_csv(tmp_path / "b.csv", index=False)
    gui.drop(tmp_path / "b.csv")
    assert (preview.question.isVisible(), preview.tables.currentText()) == (True, "b.csv")
    panel.data.table.selectRow(1)
    gui.click(panel.data.remove)
    assert (preview.question.isVisible(), preview.thumbnail.isVisible()) == (False, True)

    preview.role_box("Akt").textActivated.emit("measure")
    gui.settle()
    assert gui.session.analysis.traces.reporters == ("ERK",)
    gui.session.save(tmp_path / "out")
    gui.settle()

    preview.role_box("cell").textActivated.emit("ignored")
    gui.settle()
    assert preview.role_box("cell").currentText() == "ignored"
    gui.click(preview.reset)
    assert (gui.session.experiment.table.roles, preview.question.isVisible()) == ((), True)

    path.unlink()
    gui.drop(tmp_path / "out")
    gui.open_page(panel.data)
    roles = [preview.role_box(name).currentText() for name in ("Akt", "treat")]
    assert (roles, preview.question.isVisible()) == (["measure", "condition"], False)
