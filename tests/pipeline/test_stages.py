"""What is redone, the seams for new work, and two runs at once."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import cv2
import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from napari_te.imaging import cell_measures, outlining
from napari_te.imaging.objects import Objects
from napari_te.imaging.segmenters import Segmenter
from napari_te.model.experiment import GROUPS
from napari_te.pipeline.stages import FROM_MOVIES, FROM_TABLES
from napari_te.report import catalogue, page
from tests.cli.test_commands import MOVIE_OPTIONS
from tests.pipeline.conftest import redo


@pytest.fixture(scope="module")
def analysis(small):
    return nte.run(small, lags=[1])


@pytest.mark.parametrize(
    ("options", "first_redone"),
    [
        ({"lags": [2]}, "screen"),
        ({"normalise": True}, "baseline"),
        ({"edits": [nte.Edit(action="exclude", field="field1", cell=1)]}, "exclude"),
        ({"min_track": 3}, "extract"),
        ({"reporters": ["A=ratio:SOS donor/SOS FRET", "B=ratio:RAF FRET/RAF donor"]}, "extract"),
        ({"background": "none"}, "find cells"),
        ({"interval": 30}, "open"),
    ],
)
def test_a_change_redoes_its_stage_and_those_after_it(analysis, options, first_redone):
    names = [stage.name for stage in FROM_MOVIES if stage.name not in ("calibrate", "match edits")]
    again = redo(analysis, **options)
    redone = [name for name in names if again.done[name] is not analysis.done[name]]
    assert redone == names[names.index(first_redone) :]
    np.testing.assert_array_equal(again.traces.values, nte.run(again.experiment).traces.values)


@pytest.mark.parametrize(
    ("before", "change", "is_kept"),
    [
        ({}, {}, True),
        ({"normalise": True}, {}, True),
        ({"bleaching": "baseline", "baseline": [0, 4]}, {}, False),
        ({}, {"clusters": 2}, False),
        ({}, {"events": "wash@9"}, False),
    ],
)
def test_features_are_kept_over_an_exclusion_unless_they_change(analysis, before, change, is_kept):
    first = redo(analysis, **before)
    again = redo(first, edits=[nte.Edit(action="exclude", field="field1", cell=1)], **change)
    assert (again.output("features").table is first.output("features").table) == is_kept
    afresh = replace(again, done={k: v for k, v in again.done.items() if k != "features"})
    pd.testing.assert_frame_equal(again.cells, redo(afresh).cells)


def test_every_setting_belongs_to_a_stage(small):
    for group, model in GROUPS.items():
        for name in model.model_fields.keys() - {
            "reporters",
            "unmix",
            "single_dye",
            "image_smoothing",
            "colours",
            "excel",
        }:
            other = getattr(small, group).model_copy(update={name: ("other",)})
            changed = small.model_copy(update={group: other})
            stages = FROM_TABLES if group == "table" else FROM_MOVIES
            assert not all(stage.is_same(small, changed) for stage in stages), name


@pytest.mark.usefixtures("no_figures")
def test_a_new_measure_needs_one_line(small, tmp_path, monkeypatch):
    nte.run(small, out=tmp_path)
    monkeypatch.setitem(cell_measures.OF_OUTLINES, "rim", lambda regions: regions.edge.areas)
    monkeypatch.setitem(cell_measures.OF_TRACKS, "twice", lambda rows, drift: 2.0 * rows["area"])
    assert nte.run(small, out=tmp_path, given="rim").result.settings.given == ("rim",)
    traces = nte.read_traces(tmp_path / "traces.csv")
    np.testing.assert_array_equal(traces["twice"], 2 * traces["area"])
    assert ((traces["rim"] > 0) & (traces["rim"] < traces["area"])).all()


def test_another_segmenter_needs_only_the_seam(small, monkeypatch):
    def squares(image, diameter):
        mask = (np.indices(image.shape) + 16) % 32 < diameter
        return Objects.of(cv2.connectedComponents(mask.all(axis=0).astype("u1"))[1])

    monkeypatch.setattr(outlining, "choose_segmenter", lambda *_: Segmenter("net", 8, squares))
    traces = nte.run(small).traces
    assert (len(traces.cells), np.unique(traces["area"]).tolist()) == (2 * 64, [64])


def test_a_plot_of_the_catalogue_is_in_the_report(analysis, tmp_path, monkeypatch):
    figure = catalogue.Figure("new", "A new plot.", (3, 2))
    plot = catalogue.Plot("New", "cells", lambda _: lambda d: d.panels(), lambda _: figure)
    monkeypatch.setattr(page, "PLOTS", (plot,))
    nte.save_analysis(analysis, tmp_path)
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["new.png"]
    assert "A new plot." in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("no_figures")
def test_a_second_run_into_a_folder_is_refused(small, analysis, tmp_path):
    running, go_on = Event(), Event()
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(
            nte.run,
            small,
            out=tmp_path,
            lags=[3],
            progress=lambda *_: (running.set(), go_on.wait()),
        )
        try:
            assert running.wait(60)
            for second in (
                lambda: nte.run(small, out=tmp_path),
                lambda: nte.save_analysis(analysis, tmp_path),
            ):
                with pytest.raises(nte.InputError, match="Another run is writing"):
                    second()
            program = [sys.executable, "-m", "napari_te", "run", *small.inputs[0].files]
            other = subprocess.run(
                [*program, *MOVIE_OPTIONS, "--out", tmp_path],
                capture_output=True,
                text=True,
                check=False,
            )
            assert (other.returncode, "Another run is writing" in other.stderr) == (1, True)
        finally:
            go_on.set()
        first.result()
    assert nte.read_result(tmp_path).settings.lags == (3,)
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("earlier")]
