"""From pixels to verdicts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_te as nte
from benchmarks.accuracy import traced_truth
from napari_te.io.images import write_movie
from napari_te.pipeline.demo import simulated_experiment
from napari_te.report.methods import describe_methods

REPORTERS = ["SOS=ratio:2/1", "RAF=ratio:4/3"]


def save(path, stack):
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TCYX", "finterval": 60})
    return path


@pytest.fixture(scope="module")
def stack(small):
    return nte.read_movie(small.inputs[0].files[0]).data.compute()


def test_the_ktr_movie(data, tmp_path):
    nte.run(
        data / "ktr-movie" / "ktr.tif",
        out=tmp_path,
        segment=0,
        reporters=["Akt=ktr:1", "ERK=ktr:2"],
    )
    table = pd.read_csv(tmp_path / "traces.csv")
    kept = table[table.excluded.isna()].dropna(subset=["Akt", "ERK"])
    assert (kept.groupby("cell").size() == 27).sum() >= 600
    authors = (
        pd.read_csv(data / "ktr-movie" / "Nuclei_filtered.csv")
        .groupby("Time")
        .Math_RatioGreen.median()
    )
    assert np.corrcoef(kept.groupby("frame").ERK.median(), authors)[0, 1] >= 0.98
    labels = tifffile.imread(tmp_path / "labels" / "ktr.tif")
    under = labels[kept.frame, kept.y.round().astype(int), kept.x.round().astype(int)]
    assert (under == kept.cell).mean() > 0.995
    assert (tmp_path / "te.csv").exists()
    assert (tmp_path / "figures" / "overview.png").exists()


@pytest.mark.parametrize("segment", ["nuclei", "1,2"])
def test_cells_are_traced_whole_with_true_ratios(tmp_path, segment):
    simulation = nte.Simulation(
        fields=1, cells=100, frames=20, drift=0.8, uneven_light=0.4, expression_spread=0.7, seed=3
    )
    analysis = nte.run(simulated_experiment(tmp_path, simulation), segment=segment)
    whole, errors = traced_truth(analysis, simulation)
    assert whole.mean() >= 0.95
    assert np.abs(errors[:, 1]).max() < 0.02


@pytest.mark.parametrize("coupling", [0, 1.0])
def test_with_every_artefact_only_a_true_link_is_directed(tmp_path, coupling):
    simulation = nte.Simulation(fields=4, frames=20, coupling=coupling).with_artefacts()
    calls = nte.run(simulated_experiment(tmp_path, simulation)).result.table.query("directed")
    assert set(zip(calls.source, calls["sign"], strict=True)) == (
        {("SOS", 1)} if coupling else set()
    )
    assert calls.time.between(2 * 60, 9 * 60).all()


def test_dropped_frames_are_gaps_and_cells_keep_their_ids(tmp_path, stack):
    damaged = stack.copy()
    damaged[4] = 0
    damaged[9] = np.random.default_rng(0).poisson(160, stack[0].shape)
    whole, gappy = (
        nte.run(save(tmp_path / f"{n}.tif", s), segment=0, reporters=REPORTERS, lags=[1])
        for n, s in enumerate([stack, damaged])
    )
    expected = whole.traces.values.copy()
    expected[:, :, [4, 9]] = np.nan
    np.testing.assert_allclose(gappy.traces.values, expected)
    assert np.flatnonzero(gappy.result.table.te[:14].isna()).tolist() == [0, 4, 5, 9, 10]


def test_nuclei_taken_every_other_frame_keep_their_outlines(tmp_path, stack):
    sparse = stack.copy()
    sparse[1::2, 0] = 0
    traces = nte.run(save(tmp_path / "a.tif", sparse), segment=0, reporters=REPORTERS).traces
    assert np.isfinite(traces.values).all()
    assert "kept for 7 frames" in " ".join(traces.notes)


def test_conditions_align_on_their_stimulus_and_files_of_one_name_stay_apart(tmp_path, stack):
    for name in ("early", "late"):
        (tmp_path / name).mkdir()
    paths = save(tmp_path / "early" / "a.tif", stack[2:]), save(tmp_path / "late" / "a.tif", stack)
    traces = nte.run(
        *paths, condition="early,late", stimulus_frame=[1, 3], segment=0, reporters=REPORTERS
    ).traces
    assert (traces.times[0], traces.stimulus_time) == (-180, 0)
    assert sorted(set(traces.cells.field)) == ["early/a", "late/a"]
    early, late = (
        np.median(traces["SOS"][traces.cells.condition == name], axis=0)
        for name in ("early", "late")
    )
    assert early[2:] == pytest.approx(late[2:], rel=0.003)


def test_single_channel_files_are_the_channels_of_one_field(tmp_path, stack):
    paths = [tmp_path / f"{name}.tif" for name in ("nuclei", "CFP", "FRET")]
    for channel, path in enumerate(paths):
        tifffile.imwrite(path, stack[:, channel])
    assert nte.run(*paths, segment=0, reporters=["A=ratio:FRET/CFP"]).traces.values.shape == (
        1,
        40,
        14,
    )


@pytest.mark.usefixtures("no_figures")
def test_the_delay_between_channels_comes_from_the_file(tmp_path, small):
    movie = nte.read_movie(small.inputs[0].files[0])
    write_movie(
        tmp_path / "a.ome.tif", replace(movie, channel_delays=np.array([0, 2, 4, 17, 19.0]))
    )
    nte.run(tmp_path / "a.ome.tif", out=tmp_path / "out", segment=0, reporters=REPORTERS)
    assert nte.read_traces(tmp_path / "out" / "traces.csv").delays == pytest.approx(
        {"SOS": 0.05, "RAF": 0.3}
    )


def test_bleed_through_is_calibrated_on_control_movies(tmp_path):
    simulation = nte.Simulation(
        fields=1, frames=6, stimulus_frame=2, three_cube=True, donor_bleed=0.5, acceptor_bleed=0.08
    )
    experiment = simulated_experiment(tmp_path, simulation)
    cells = np.random.default_rng(0).uniform(200, 900, 71)[simulation.render()[0].labels(0)] * (
        simulation.render()[0].labels(0) > 0
    )
    for name, shares in {
        "donor": [0, 1, 0.5, 0, 0, 0, 0],
        "acceptor": [0, 0, 0.08, 0, 0, 1, 0],
    }.items():
        save(
            tmp_path / f"{name}.tif",
            np.random.default_rng(1)
            .poisson(160 + np.multiply.outer([shares] * 2, cells))
            .astype("u2"),
        )
    controls = [f"{name}_only={tmp_path / name}.tif" for name in ("donor", "acceptor")]
    formula = ",".join(["SOS=corrected:2/1/5", *controls])
    analysis = nte.run(experiment, out=tmp_path / "out", reporters=[formula])
    assert [fit.slope for fit in analysis.calibrations] == pytest.approx([0.5, 0.08], abs=0.003)
    assert np.abs(traced_truth(analysis, simulation)[1][:, 1]).max() < 0.02
    assert (tmp_path / "out" / "figures" / "calibration.png").exists()
    text = describe_methods(analysis)
    assert f"Fc = DA − {analysis.calibrations[0].slope:.3g}·DD" in text
    assert f"fitted on {analysis.calibrations[1].used.sum()} acceptor-only cells" in text
    mixing, _ = nte.calibrate(
        unmix="1,2", single_dye=[tmp_path / "donor.tif", tmp_path / "acceptor.tif"]
    )
    assert mixing.slope == pytest.approx(0.5, abs=0.003)


@pytest.mark.usefixtures("no_figures")
def test_a_cluster_gives_the_same_result(small, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        nte.run(small, out=tmp_path / "cluster", scheduler=cluster.scheduler_address)
    nte.run(small, out=tmp_path / "local")
    for name in ("te.csv", "traces.csv"):
        assert (tmp_path / "cluster" / name).read_bytes() == (
            tmp_path / "local" / name
        ).read_bytes()
