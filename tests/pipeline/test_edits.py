"""Edits made by hand are applied to the cells that were meant, or refused. None is dropped."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from napari_te.pipeline import curation
from tests.cli.test_commands import MOVIE_OPTIONS, command
from tests.pipeline.conftest import redo

pytestmark = pytest.mark.usefixtures("no_figures")


def exclude(cell, field="0", **more):
    return nte.Edit(action="exclude", field=field, cell=cell, **more)


def write_table(path, seed=0):
    """Steady traces. Cell 0 falls steeply in its baseline, and cell 3 comes excluded."""
    values = 1 + np.random.default_rng(seed).normal(0, 0.001, (2, 20, 20))
    values[:, 0] *= np.exp(-0.7 * np.minimum(np.arange(20), 7))
    traces = nte.Traces.from_arrays({"A": values[0], "B": values[1]})
    traces.cells.loc[3, "excluded"] = "dim"
    traces.to_dataframe().to_csv(path, index=False)
    return path


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "cells.csv")


@pytest.fixture
def edited(small, tmp_path):
    """The command that made a folder, in which a cell was then cut and another excluded."""
    first = ["run", *small.inputs[0].files, *MOVIE_OPTIONS, "--out", tmp_path / "out"]
    assert command(*first)[0] == 0
    analysis, _ = nte.open_analysis(tmp_path / "out")
    edits = [curation.cut(analysis.tracked[0], 5, 7), exclude(2, "field2")]
    nte.save_analysis(redo(analysis, edits=edits), tmp_path / "out")
    return first


def saved_cells(folder):
    cells = nte.open_analysis(folder)[0].traces.cells
    return len(cells), int((cells.excluded == "by hand").sum())


def test_the_first_command_again_keeps_the_edits_and_says_so(edited, tmp_path):
    status, output = command(*edited, "--lags", "2")
    assert (status, "2 edits made by hand apply" in output) == (0, True)
    assert saved_cells(tmp_path / "out") == (81, 1)


def test_edits_that_no_longer_fit_stop_the_run_until_they_are_discarded(edited, tmp_path):
    status, output = command(*edited, "--segment", "1,2")
    assert (status, "2 of your edits" in output, "--discard-edits" in output) == (1, True, True)
    assert saved_cells(tmp_path / "out") == (81, 1)
    assert command(*edited, "--segment", "1,2", "--discard-edits")[0] == 0
    assert saved_cells(tmp_path / "out") == (80, 0)
    assert saved_cells(tmp_path / "out" / "earlier" / "2") == (81, 1)


def test_a_folders_edits_are_not_replaced_by_others_or_applied_to_other_tables(table, tmp_path):
    nte.run(table, out=(out := tmp_path / "out"), edits=[exclude(1), exclude(2)])
    assert len(nte.run(table, out=out, edits=[exclude(1)]).experiment.edits) == 2
    assert len(nte.run(shutil.copy(table, tmp_path / "b.csv"), out=out).experiment.edits) == 2
    with pytest.raises(nte.InputError, match="has other edits"):
        nte.run(table, out=out, edits=[exclude(4)])
    with pytest.raises(nte.InputError, match="other inputs"):
        nte.run(write_table(table, seed=1), out=out)


def test_the_settings_of_an_earlier_result_run_again_also_after_a_move(copied, tmp_path):
    for lag in (1, 2):
        nte.run(copied, out=tmp_path / "out", lags=[lag])
    (tmp_path / "moved").mkdir()
    for name in ("movies", "out"):
        (tmp_path / name).rename(tmp_path / "moved" / name)
    earlier = tmp_path / "moved" / "out" / "earlier" / "1"
    nte.run(earlier / "analysis.toml", out=tmp_path / "again")
    assert (tmp_path / "again" / "te.csv").read_bytes() == (earlier / "te.csv").read_bytes()
    assert not any(field.missing for field in nte.open_analysis(earlier)[0].fields)


@pytest.mark.parametrize("options", [{}, {"normalise": True, "stimulus_frame": 2}])
def test_a_restore_is_undone_after_reopening_without_the_table(table, tmp_path, options):
    plain = nte.run(table, **options)
    edits = [nte.Edit(action="restore", field="0", cell=3)]
    nte.run(table, out=tmp_path / "out", edits=edits, **options)
    table.unlink()
    reopened, _ = nte.open_analysis(tmp_path / "out")
    assert reopened.traces.is_kept.all()
    undone = redo(reopened, edits=[]).traces
    assert undone.cells.excluded[3] == "dim"
    np.testing.assert_array_equal(undone.values, plain.traces.values)


def test_an_edit_that_matches_no_cell_is_refused(small, table):
    movies, tables = nte.run(small), nte.run(table)
    cases = [
        (tables, exclude(99)),
        (tables, exclude(1, condition="EGF")),
        (tables, nte.Edit(action="cut", field="0", cell=1, frame=3, other=50)),
        (movies, exclude(99, "field1")),
        (movies, nte.Edit(action="cut", field="field1", cell=99, frame=3, other=100)),
        (movies, nte.Edit(action="cut", field="field1", cell=1, frame=3, other=2)),
        (movies, nte.Edit(action="join", field="field1", cell=1, other=99)),
        (movies, nte.Edit(action="join", field="field1", cell=1, other=2)),
        (movies, nte.Edit(action="repaint", field="field1", frame=99, runs=[(0, 5, 1)])),
        (movies, nte.Edit(action="repaint", field="field1", frame=1, runs=[(256**2, 5, 1)])),
    ]
    for analysis, edit in cases:
        with pytest.raises(curation.StaleEdits, match="match no cell") as caught:
            redo(analysis, edits=[edit])
        assert caught.value.edits == (edit,)


def test_an_exclusion_outlives_a_renamed_condition_and_a_later_join(small):
    analysis = nte.run(small, condition="EGF", edits=[exclude(2, "field1", condition="all")])
    assert (analysis.traces.cells.excluded == "by hand").sum() == 1
    analysis = redo(
        analysis, edits=[curation.cut(analysis.tracked[0], 5, 7), exclude(41, "field1")]
    )
    joined = [*analysis.experiment.edits, curation.join(analysis.tracked[0], 5, 41)]
    assert redo(analysis, edits=joined).traces.is_kept.sum() == 80


def test_a_cell_that_is_excluded_by_hand_has_no_say_in_the_bleaching_fit(table):
    options = {"bleaching": "baseline", "stimulus_frame": 8}
    assert nte.run(table, **options).traces["A"][1, -1] > 1.5
    traces = nte.run(table, edits=[exclude(0)], **options).traces
    assert traces.kept()["A"] == pytest.approx(1, abs=0.01)


def test_a_cell_that_was_cut_off_from_its_baseline_is_still_excluded_after_reopening(
    small, tmp_path
):
    edits = [curation.cut(nte.run(small).tracked[0], 5, 7)]
    saved = nte.run(small, edits=edits, normalise=True, out=tmp_path).traces.cells.excluded
    assert saved[saved != ""].tolist() == ["no baseline"]
    assert nte.open_analysis(tmp_path)[0].traces.cells.excluded.tolist() == saved.tolist()


def test_a_cut_gives_its_own_frame_and_the_later_ones_to_the_new_cell(small):
    tracked = nte.run(small, reporters=["SOS=ratio:2/1"]).tracked[0]
    cell = np.bincount(tracked.edited().measurements.columns["cell"]).argmax()  # there throughout
    edit = curation.cut(tracked, int(cell), 6)
    after = replace(tracked, edits=(edit,))
    rows = after.edited().measurements.columns
    for name, frames in {cell: range(6), edit.other: range(6, 14)}.items():
        assert rows["frame"][rows["cell"] == name].tolist() == list(frames)
        assert [t for t in range(14) if name in after.labels(t)] == list(frames)
