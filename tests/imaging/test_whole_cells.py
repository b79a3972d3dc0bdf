"""The net, the choice between it and the threshold, and Cellpose behind the same seam."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import napari_te as nte
from benchmarks.accuracy import CELL_KINDS, f1, match_counts, nuclei, traced_truth, whole_cells
from napari_te.imaging import cell_net
from napari_te.imaging.objects import Objects
from napari_te.pipeline.demo import simulated_experiment
from napari_te.report.methods import describe_methods

LIFELIKE = nte.Simulation(
    fields=1, cells=45, frames=12, size=256, stimulus_frame=1, lifelike=True, seed=4
)


@pytest.fixture(scope="module")
def field():
    return LIFELIKE.render()[0]


def test_real_cells_with_no_diameter(data):
    scores = [
        f1(sum(match_counts(mask, nte.segment(image)) for image, mask, _ in whole_cells(kind)))
        for kind in CELL_KINDS
    ]
    assert np.mean(scores) >= 0.8


def test_jpeg_blocks_and_haze_are_no_nuclei(data):
    ((image, mask),) = nuclei("hepg2")
    matched, true, found = match_counts(mask, nte.segment(image))
    assert matched >= true - 1
    assert found <= true + 1


@pytest.mark.parametrize("segmenter", ["auto", "net"])
def test_the_src_cell_is_one_object_in_all_frames(data, segmenter):
    options = {"segment": "CFP", "segmenter": segmenter, "reporters": ["Src=ratio:FRET/CFP"]}
    traces = nte.run(data / "src-fret", keep_border=True, **options).traces.kept()
    assert traces["area"].shape == (1, 10)
    assert traces["area"] == pytest.approx(0.45 * 512**2, rel=0.15)


@pytest.mark.parametrize("zoom", [0.4, 1, 3.5])
def test_the_diameter_is_found_at_any_magnification(field, zoom):
    image = cv2.resize(
        field.movie.plane(0, 1), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA
    )
    truth = cv2.resize(field.labels(0), image.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    assert f1(match_counts(truth, nte.segment(image, segmenter="net"))) >= 0.9


def test_very_noisy_cells_are_found_and_noise_alone_is_none():
    dim = replace(LIFELIKE, brightness=20, expression_spread=0.2).render()[0]
    assert f1(match_counts(dim.labels(0), nte.segment(dim.movie.plane(0, 1)))) >= 0.8
    assert not nte.segment(
        np.random.default_rng(0).poisson(100, (200, 200)), 12, segmenter="net"
    ).any()


def test_tiles_leave_no_seams(field, monkeypatch):
    whole = nte.segment(field.movie.plane(0, 1), 26, segmenter="net")
    monkeypatch.setattr(cell_net, "TILE", 96)
    assert f1(match_counts(whole, nte.segment(field.movie.plane(0, 1), 26, segmenter="net"))) == 1


def test_outlines_do_not_follow_the_response(field):
    gains = np.append(1, np.where(np.arange(45) % 2, 1.6, 1))
    image, centres = field.movie.plane(0, 2), field.centres[:, 0].round().astype(int)
    responding = 160 + (image - 160.0) * cv2.GaussianBlur(gains[field.labels(0)], (0, 0), 0.8)
    areas = []
    for labels in (nte.segment(own, 26, segmenter="net") for own in (image, responding)):
        areas.append(np.bincount(labels.ravel())[labels[*centres.T]])
    change = areas[1] / areas[0]
    assert np.median(change[1::2]) == pytest.approx(np.median(change[::2]), abs=0.03)


def test_irregular_cells_are_traced_whole_and_the_method_is_said(tmp_path):
    analysis = nte.run(simulated_experiment(tmp_path, LIFELIKE), segmenter="net")
    whole, errors = traced_truth(analysis, LIFELIKE)
    assert whole.mean() >= 0.9
    assert np.abs(errors[:, 1]).max() < 0.03
    assert "by the built-in net (diameter 2" in describe_methods(analysis)
    assert not analysis.traces.notes


def test_membranes_get_the_net_and_nuclei_the_threshold(field, tmp_path):
    labels = field.labels(0).astype("f4")
    rims = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((2, 2))) > 0
    light = 100 + 60 * (labels > 0) + 400 * cv2.GaussianBlur(rims.astype("f4"), (0, 0), 0.8)
    assert f1(match_counts(labels, nte.segment(np.random.default_rng(0).poisson(light)))) > 0.9
    analysis = nte.run(simulated_experiment(tmp_path, replace(LIFELIKE, frames=2)), segment=0)
    assert analysis.tracked[0].outlines.found_with[0] == "threshold"


def test_cells_around_nuclei_follow_their_real_borders(field, tmp_path):
    short = replace(LIFELIKE, frames=2)
    (tracked,) = nte.run(simulated_experiment(tmp_path, short), segment=0, grow_into=1).tracked
    truth, grown = (
        short.render()[0].labels(0),
        tracked.measurer.outline(0, tracked.labels(0), "cell"),
    )
    cells = Objects.of(grown)
    owners = truth[*cells.centres.round().astype(int).T]
    assert len(set(owners)) == 45
    # Borders halfway between the nuclei would give about a twentieth of the pixels to a neighbour.
    under = cells.take(truth)
    assert np.mean((under != cells.spread(owners)) & (under > 0)) < 0.02


def test_doubtful_outlines_are_excluded_and_many_of_them_are_said_plainly(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_net, "DOUBTFUL", 1)
    experiment = simulated_experiment(tmp_path, replace(LIFELIKE, frames=3))
    traces = nte.run(experiment, segmenter="net", diameter=26).traces
    assert (traces.cells.excluded == "doubtful outline").sum() >= 30
    assert "came out in fragments" in traces.notes[0]


def test_a_movie_in_fragments_says_so(tmp_path):
    experiment = simulated_experiment(tmp_path, replace(LIFELIKE, frames=6, speed=40))
    assert any(
        "of its tracks end in each frame" in note for note in nte.run(experiment).traces.notes
    )


def test_a_missing_cellpose_or_model_is_named(field, monkeypatch):
    """`benchmarks.cellpose_adapter` runs the real package."""
    monkeypatch.setitem(sys.modules, "cellpose", None)
    with pytest.raises(nte.InputError, match="Install the extra named cellpose"):
        nte.segment(field.movie.plane(0, 1), segmenter="cellpose")
    models = SimpleNamespace(MODEL_NAMES=["cpsam"], get_user_models=list)
    monkeypatch.setitem(sys.modules, "cellpose", SimpleNamespace(models=models, core=None))
    with pytest.raises(
        nte.InputError, match="cyto9 is no file, nor one of Cellpose's models: cpsam"
    ):
        nte.segment(field.movie.plane(0, 1), cellpose_model="cyto9")
