"""The session alone, without a viewer."""

import threading

import numpy as np
import pytest
from qtpy.QtCore import QObject

import napari_te as nte
from napari_te.model.experiment import Edit, Experiment, Input
from napari_te.pipeline.curation import StaleEdits
from napari_te.plugin.selection import Cell
from napari_te.plugin.session import Session


@pytest.fixture
def session(qapp, tmp_path):
    """Six cells of a table, whose ids repeat in two conditions."""
    values = np.random.default_rng(0).normal(size=(6, 5))
    traces = nte.Traces.from_arrays({"x": values}, condition=[*"aaabbb"], cell=[1, 2, 3] * 2)
    traces.to_dataframe().to_csv(tmp_path / "x.csv", index=False)
    owner = QObject()
    made = Session(owner)
    made.set_experiment(Experiment(inputs=[Input(files=tmp_path / "x.csv")]))
    made.run("traces")
    made.worker.wait()
    yield made
    made.worker.wait()


def exclusions(session, rows):
    return [Edit(action="exclude", **vars(Cell.at(session.cells, row))) for row in rows]


def test_a_selection_toggles_and_outlives_the_analysis(session):
    session.select_rows([4, 0])
    assert (session.selection.tolist(), session.cell) == ([0, 4], None)
    session.select_rows([2], add=True)
    assert (session.selection.tolist(), session.selected_row()) == ([0, 2, 4], 2)
    session.select_rows([0], add=True)
    session.add_edits(exclusions(session, [1]))
    session.worker.wait()
    assert session.selection.tolist() == [2, 4]


def test_undo_takes_back_one_step_and_leaves_what_was_typed_since(session):
    session.add_edits(exclusions(session, [0]))
    session.add_edits(exclusions(session, [1, 2, 5]))
    session.apply(session.experiment.with_options({"min_track": 2}))
    session.set_experiment(session.experiment.with_options({"lags": "2"}))
    session.undo()
    assert (session.experiment.quality, len(session.experiment.edits)) == (Experiment().quality, 4)
    session.undo()
    session.worker.wait()
    assert np.flatnonzero(session.cells.excluded).tolist() == [0]
    assert session.experiment.screen.lags == (2,)


@pytest.mark.usefixtures("no_figures")
def test_undo_takes_back_the_same_steps_after_reopening(session, tmp_path):
    earlier = [session.experiment]
    for change in (
        lambda now: now.with_edits(exclusions(session, [0, 1, 2])),
        lambda now: now.with_options({"keep": "x_peak=-9:"}),
        lambda now: now.changed(edits=now.edits[::2]),
    ):
        earlier.append(change(earlier[-1]))
        session.apply(earlier[-1])
    session.save(tmp_path / "out")
    session.worker.wait()
    session.new()
    session.open(tmp_path / "out")
    session.worker.wait()
    for expected in earlier[-2::-1]:
        session.undo()
        assert session.experiment == expected
    assert not session.history.can_undo(session.experiment)


def test_results_look_stale_only_when_they_are_slow_to_follow(session, qtbot, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr("napari_te.plugin.session.summarised", lambda own: release.wait(9) and own)
    session.add_edits(exclusions(session, [0]))
    assert (session.state("traces"), session.shown_state("traces")) == ("stale", "done")
    qtbot.waitSignal(session.fell_behind).wait()
    assert session.shown_state("traces") == "stale"
    release.set()


def test_discarded_edits_leave_no_step_to_undo(session):
    for rows in ([0], [1, 2], [3]):
        session.add_edits(exclusions(session, rows))
    first, *others = session.experiment.edits
    session.discard(StaleEdits(others, ""))
    assert session.experiment.edits == (first,)
    session.undo()
    assert not session.history.can_undo(session.experiment)


@pytest.mark.usefixtures("no_figures")
def test_an_edit_waits_for_a_save_and_does_not_cancel_it(session, tmp_path):
    session.save(tmp_path / "out")
    session.add_edits(exclusions(session, [4]))
    session.worker.wait()
    assert len(nte.read_traces(tmp_path / "out" / "traces.csv").kept().cells) == 6
    assert (np.flatnonzero(session.cells.excluded).tolist(), session.has_unsaved_edits) == (
        [4],
        True,
    )
