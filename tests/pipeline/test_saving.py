"""The results folder: what is kept, redone, moved and reopened."""

import errno
import os

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_te as nte
from napari_te.io import folder as results_folder
from napari_te.io.cache import Cache
from napari_te.model.experiment import Edit
from napari_te.pipeline import curation
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.locating import locate_movies
from napari_te.pipeline.stage import Work
from napari_te.simulate.artefacts import Scenario
from tests.pipeline.conftest import overwrite_in_place


@pytest.mark.usefixtures("no_figures")
def test_a_change_redoes_what_depends_on_it_and_no_more(copied, tmp_path, work):
    def redone(**options):
        work.clear()
        nte.run(copied, out=tmp_path / "out", **options)
        return work["find_cells"], work["measure"]

    assert redone() == (2, 28)
    assert redone(lags=[2], normalise=True, min_track=3, interval="2min") == (0, 0)
    os.utime(copied.inputs[0].files[0], (1, 1))
    assert redone() == (0, 0)
    overwrite_in_place(copied.inputs[0].files[0])
    assert redone() == (1, 14)
    assert redone(background="none") == (0, 28)
    assert redone(diameter=14) == (2, 28)


def test_an_earlier_result_is_set_aside_and_other_files_stay(small, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    (tmp_path / "te.csv").write_text("mine too")
    with pytest.raises(nte.InputError, match="--overwrite"):
        nte.run(small, out=tmp_path)
    first = nte.run(small, out=tmp_path, overwrite=True)
    nte.run(small, out=tmp_path)
    nte.run(small, out=tmp_path, diameter=14, lags=[2])
    assert sorted(path.name for path in (tmp_path / "earlier").iterdir()) == ["1", "2"]
    assert [(tmp_path / name).read_text() for name in ("notes.txt", "earlier/1/te.csv")] == [
        "mine",
        "mine too",
    ]
    earlier, _ = nte.open_analysis(tmp_path / "earlier" / "2")
    pd.testing.assert_frame_equal(earlier.result.table, first.result.table, check_dtype=False)
    assert earlier.tracked[0].labels(3).any()
    assert not any(field.missing for field in earlier.fields)


@pytest.mark.parametrize(
    "victim", ["napari_te.pipeline.saving.write_result", "napari_te.pipeline.finding.write_labels"]
)
@pytest.mark.usefixtures("no_figures")
def test_a_full_disk_leaves_the_earlier_result_whole(small, tmp_path, monkeypatch, victim):
    nte.run(small, out=tmp_path)
    before = (tmp_path / "te.csv").read_bytes()

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(victim, full)
        with pytest.raises(OSError, match="No space"):
            nte.run(small, out=tmp_path, diameter=15, lags=[3])
    assert (tmp_path / "te.csv").read_bytes() == before
    assert nte.open_analysis(tmp_path)[0].experiment.cells.diameter is None
    assert nte.run(small, out=tmp_path, diameter=15, lags=[3]).result.table.source_lag.min() == 3


@pytest.mark.parametrize("has_archived", [False, True])
@pytest.mark.usefixtures("no_figures")
def test_a_stop_while_files_are_moved_is_made_good_by_the_next_run(
    small, tmp_path, monkeypatch, has_archived
):
    nte.run(small, out=tmp_path)
    moves = 3 + has_archived * len(results_folder.read_manifest(tmp_path)["files"])
    move, left = results_folder._move, iter(range(moves))

    def dying(source, target):
        if next(left, None) is None:
            raise SystemExit
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(results_folder, "_move", dying)
        with pytest.raises(SystemExit):
            nte.run(small, out=tmp_path, lags=[2])
    with pytest.raises(nte.InputError, match="not a finished"):
        nte.open_analysis(tmp_path)
    nte.run(small, out=tmp_path, lags=[2])
    assert nte.open_analysis(tmp_path)[0].result.settings.lags == (2,)
    assert nte.open_analysis(tmp_path / "earlier" / "1")[0].result.settings.lags == ()


def test_edits_change_labels_and_traces_alike_and_survive_a_move_without_movies(
    copied, tmp_path, work
):
    cache = Cache.temporary()
    analysis = first = analyse(copied, Work(cache))

    def edit(made):
        experiment = analysis.experiment.changed(edits=[*analysis.experiment.edits, made])
        return analyse(experiment, Work(cache), previous=analysis)

    work.clear()
    analysis = edit(curation.cut(analysis.tracked[0], 5, 7))
    assert np.isfinite(analysis.traces["SOS"][[4, 40]]).sum(axis=1).tolist() == [7, 7]
    with pytest.raises(nte.InputError, match="both there"):
        curation.join(analysis.tracked[0], 6, 41)
    analysis = edit(curation.join(analysis.tracked[0], 5, 41))
    np.testing.assert_array_equal(analysis.traces.values, first.traces.values)
    painted = analysis.tracked[0].labels(3)
    painted.ravel()[np.flatnonzero(painted == 9)[:20]] = 0
    analysis = edit(curation.repaint(analysis.tracked[0], 3, painted))
    analysis = edit(Edit(action="exclude", field="field2", cell=2))
    assert np.argwhere(analysis.traces["area"] != first.traces["area"]).tolist() == [[8, 3]]
    assert (work["find_cells"], work["measure"]) == (0, 2)  # the frame before and after

    nte.save_analysis(analysis, tmp_path / "out")
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "out" / "labels" / "field1.tif")[3], painted
    )
    (tmp_path / "deep").mkdir()
    moved, hidden = (
        (tmp_path / "out").rename(tmp_path / "deep" / "moved"),
        (tmp_path / "movies").rename(tmp_path / "hidden"),
    )
    reopened, _ = nte.open_analysis(moved)
    assert all(field.missing for field in reopened.fields)
    assert reopened.experiment.edits == analysis.experiment.edits
    np.testing.assert_array_equal(reopened.traces.values, analysis.traces.values)
    undone = reopened.experiment.changed(edits=reopened.experiment.edits[:-1])
    assert (analyse(undone, Work(cache), previous=reopened).traces.cells.excluded == "").all()
    assert not any(field.missing for field in locate_movies(reopened, hidden).fields)


def test_edits_are_never_applied_to_other_outlines(small):
    tracked = nte.run(small).tracked[0]
    with pytest.raises(curation.StaleEdits):
        nte.run(small, edits=[curation.cut(tracked, 5, 7)], segment="1,2")


def test_edits_of_a_field_that_is_gone_are_not_dropped_silently(small):
    edits = [Edit(action="exclude", field=field, cell=2) for field in ("field1", "old name")]
    with pytest.raises(curation.StaleEdits, match="old name") as caught:
        nte.run(small, edits=edits)
    assert caught.value.edits == (edits[1],)


@pytest.mark.usefixtures("no_figures")
def test_the_saved_settings_run_again_to_the_same_result(small, tmp_path):
    nte.run(small, out=tmp_path / "first", window=3, seed=5, normalise=True, given="area")
    nte.run(tmp_path / "first" / "analysis.toml", out=tmp_path / "second")
    nte.run(
        tmp_path / "first" / "traces.csv", out=tmp_path / "third", window=3, seed=5, given="area"
    )
    assert (
        len({(tmp_path / name / "te.csv").read_bytes() for name in ("first", "second", "third")})
        == 1
    )


def test_users_text_stays_text_in_every_output(tmp_path):
    names = ["=1+1", "$x_{", "<script>alert(1)</script>", "-EGF, 'a' \"b\""]
    parts = [Scenario(cells=30, frames=12).sample(seed, name) for seed, name in enumerate(names)]
    table = (
        nte.Traces.pool(parts)
        .to_dataframe()
        .rename(columns={"reporter x": "$x_{$", "reporter y": "@y"})
    )
    table.assign(cell=table.cell.replace({"0": names[0], "1": names[1]})).to_csv(
        tmp_path / "in.csv", index=False
    )
    analysis = nte.run(tmp_path / "in.csv", out=tmp_path / "out", formats=["png", "svg", "pdf"])
    for path in (tmp_path / "out").glob("*.csv"):
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.match(r"[=@]|-EGF").any(), path
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "$x_{$ → @y" in (tmp_path / "out" / "figures" / "overview.svg").read_text(
        encoding="utf-8"
    )
    reopened, _ = nte.open_analysis(tmp_path / "out")
    assert ({*reopened.traces.conditions}, reopened.traces.reporters) == (
        {*names},
        ("$x_{$", "@y"),
    )
    pd.testing.assert_frame_equal(
        reopened.result.comparison, analysis.result.comparison, check_dtype=False
    )
    assert results_folder.file_names(["../a", "A", "con", "=", ""]) == [
        "a",
        "A_2",
        "con_2",
        "field",
        "field_2",
    ]
