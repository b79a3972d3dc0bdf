"""Results folders of every released format version still open, whole. They are never remade."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_te as nte
from napari_te.io.cache import Cache
from napari_te.io.folder import FORMAT_VERSION
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.locating import locate_movies
from napari_te.pipeline.stage import Work
from tests.pipeline.conftest import redo

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens(version):
    folder = FORMATS / str(version)
    analysis, view = nte.open_analysis(folder)
    assert analysis.result.table.te.tolist() == pytest.approx(
        pd.read_csv(folder / "te.csv").te.tolist(), nan_ok=True
    )
    assert (analysis.traces.conditions, view["paper_marks"]) == (("EGF", "rest"), True)
    assert [edit.action for edit in analysis.experiment.edits] == ["cut", "repaint", "exclude"]
    assert (
        analysis.tracked[0].labels(2) == tifffile.imread(folder / "labels" / "field1.tif")[2]
    ).all()
    undone = analysis.experiment.changed(edits=analysis.experiment.edits[:-1])
    again = analyse(undone, Work(Cache.temporary()), previous=analysis, until="traces")
    assert again.traces.values == pytest.approx(analysis.traces.values, nan_ok=True)


@pytest.fixture
def old(tmp_path):
    """Format 1 folders of a movie and of a table, and those inputs, under other dates."""
    return Path(shutil.copytree(FORMATS / "1-with-inputs", tmp_path / "old"))


@pytest.mark.parametrize("kind", ["movie", "table"])
@pytest.mark.parametrize("inputs", ["present", "moved", "absent"])
def test_format_1_is_screened_edited_and_saved_again(old, kind, inputs, work):
    if inputs != "present":
        (old / "inputs").rename(old / "elsewhere")
    analysis, _ = nte.open_analysis(old / kind)
    if inputs == "moved" and kind == "movie":
        analysis = locate_movies(analysis, old)
    assert [bool(field.missing) for field in analysis.fields] == [inputs == "absent"] * (
        kind == "movie"
    )
    assert analysis.result.table.te.tolist() == pytest.approx(
        pd.read_csv(old / kind / "te.csv").te.tolist(), nan_ok=True
    )
    assert analysis.result.summary

    assert analysis.result.correlograms is None
    assert redo(analysis).result.correlograms is not None
    again = redo(analysis, lags=[2])
    assert again.traces is analysis.traces
    assert again.result.table.source_lag.max() == 2
    nte.save_analysis(again, old / kind)
    saved, _ = nte.open_analysis(old / kind)
    assert saved.experiment.edits == analysis.experiment.edits
    assert saved.traces.cells.excluded.tolist().count("by hand") == 1

    reasons = redo(saved, edits=[]).traces.cells.excluded
    table_says = "dim" if inputs == "present" else "excluded in the table"
    assert reasons[reasons != ""].tolist() == [table_says] * (kind == "table")
    assert not work["find_cells"]


@pytest.mark.parametrize(("kind", "file"), [("movie", "cells.tif"), ("table", "traces.csv")])
def test_a_run_into_a_format_1_folder_keeps_its_edits(old, kind, file):
    before, _ = nte.open_analysis(old / kind)
    options = {"segment": 0, "reporters": ["A=ratio:1/0", "B=ratio:2/0"]} if kind == "movie" else {}
    for source in (old / "inputs" / file, old / kind / "earlier" / "1" / "analysis.toml"):
        after = nte.run(source, out=old / kind, **options)
        assert after.traces.cells.excluded.tolist() == before.traces.cells.excluded.tolist()
        # Measured anew, with today's background.
        assert after.traces.values == pytest.approx(before.traces.values, rel=0.005, nan_ok=True)


@pytest.mark.parametrize("frames", [slice(None), slice(1, 2)], ids=["all over", "in one frame"])
def test_a_format_1_movie_that_was_overwritten_is_not_measured_under_the_old_outlines(old, frames):
    pixels = tifffile.imread(path := old / "inputs" / "cells.tif")
    pixels[frames] = np.roll(pixels[frames], 4, axis=-1)
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": "TCYX", "finterval": 60})
    analysis, _ = nte.open_analysis(old / "movie")
    assert bool(analysis.fields[0].missing) == (frames == slice(None))
    fresh = nte.run(analysis.experiment, edits=[], background="none")
    again = redo(analysis, edits=[], background="none")
    np.testing.assert_array_equal(again.traces.values, fresh.traces.values)


def test_format_1_outlines_that_are_cut_short_are_not_saved(old):
    shutil.rmtree(old / "inputs")
    (labels,) = (old / "movie" / "work").glob("*.tif")
    labels.write_bytes(labels.read_bytes()[:900])
    with pytest.raises(nte.InputError, match=r"outlines of cells .* damaged"):
        nte.save_analysis(nte.open_analysis(old / "movie")[0], old / "new")
    assert not (old / "new").exists()


@pytest.mark.parametrize("with_table", [True, False])
def test_a_format_1_bleaching_fit_is_put_right_by_the_next_run(old, with_table):
    if not with_table:
        shutil.rmtree(old / "inputs")
    nte.save_analysis(nte.open_analysis(old / "bleached")[0], old / "bleached")
    saved, _ = nte.open_analysis(old / "bleached")
    assert saved.traces["A"][1, -1] > 1.3
    assert redo(saved).traces.kept()["A"] == pytest.approx(1, abs=0.01)
    assert redo(saved, edits=[]).traces["A"] == pytest.approx(saved.traces["A"])
    if with_table:
        assert redo(saved, normalise=False, bleaching="none").traces["A"][0, 0] == pytest.approx(
            1, abs=0.01
        )
    else:
        with pytest.raises(nte.InputError, match="put the tables back"):
            redo(saved, normalise=False)


def test_a_copy_in_a_format_1_folder_counts_once_in_the_next_run(old):
    shutil.copy(old / "inputs" / "cells.tif", old / "inputs" / "cells - Copy.tif")
    saved, _ = nte.open_analysis(old / "copy")
    assert (len(saved.traces.cells), len(redo(saved).traces.cells)) == (24, 12)


def test_format_2_keeps_events_groups_and_gates():
    folder = FORMATS / "2-with-gates"
    analysis, _ = nte.open_analysis(folder)
    saved = pd.read_csv(folder / "cells.csv").fillna({"excluded": "", "group": ""})
    assert (analysis.traces.conditions, analysis.traces.events) == (("EGF",), {"wash": 14})
    assert set(saved.group) == {"", "strong", "picked"}
    assert saved.excluded.str.startswith("gated").any()
    for opened in (analysis, redo(analysis, lags=[2])):
        names = ["excluded", "group", "ERK_peak", "ERK_auc_after_wash"]
        pd.testing.assert_frame_equal(opened.cells[names], saved[names], check_dtype=False)
    assert redo(analysis, keep=()).traces.is_kept.all()
