"""A small, seeded version of benchmarks/calibration.py."""

from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from benchmarks import calibration
from napari_te.entropy.scatter import cells_behind
from napari_te.simulate.artefacts import Scenario

RUNS = 40
MOST_FALSE = 6
"""At a true rate of 5%, more than this in 40 runs has a chance of 0.3%."""


def count_false(scenario, options, verdict):
    scenario = replace(scenario, frames=32)
    calls = [calibration.any_false_call(scenario, options, seed) for seed in range(RUNS)]
    return np.sum(calls, axis=0)[calibration.VERDICTS.index(verdict)]


def power(scenario, options=None, runs=15):
    calls = [
        calibration.coupled_calls(scenario, {"lags": [1]} if options is None else options, seed)
        for seed in range(runs)
    ]
    return dict(zip(calibration.VERDICTS, np.mean(calls, axis=0), strict=True))


@pytest.mark.parametrize("case", calibration.KIND_A)
def test_significant_holds_its_level(case):
    assert count_false(calibration.KIND_A[case], {"lags": [1]}, "significant") <= MOST_FALSE


@pytest.mark.parametrize("options", [{}, {"lags": [3]}, {"lags": [1], "window": 5}])
def test_significant_holds_with_all_artefacts_at_once(options):
    scenario = Scenario(fields=6, field_noise=0.7, noise_spread=0.6, jumping_cells=5, gaps=0.1)
    assert count_false(scenario, options, "significant") <= MOST_FALSE


@pytest.mark.parametrize("scenario", [*calibration.KIND_B.values(), *calibration.REVERSE.values()])
def test_directed_holds_its_level(scenario):
    assert count_false(scenario, {"lags": [1]}, "directed") <= MOST_FALSE


def test_an_unknown_delay_would_look_directed_and_a_known_one_says_why_not():
    traces = Scenario(cells=600, shared_noise=2, shared_memory=0.5, delay=0.5).sample(0)
    assert nte.screen(replace(traces, delays={}), lags=[1]).table.directed.sum() > 10
    for table in (
        nte.screen(traces, lags=[1]).table,
        nte.screen(replace(traces, delays={}), lags=[1], delays="0,0.5").table,
    ):
        assert not table.directed.any()
        assert table.reason.str.contains("delay between the channels").sum() > 10


@pytest.mark.parametrize("coupling", [0.22, -0.22])
def test_directed_is_as_powerful_as_the_papers_rule(coupling):
    found = power(Scenario(cells=500, coupling=coupling))
    assert found["directed"] >= found["paper_rule"] > 0.5


def test_weights_and_windows_save_cells():
    uneven = Scenario(coupling=0.22, target_noise_spread=0.5)
    assert (
        power(replace(uneven, cells=300))["significant"]
        > power(replace(uneven, cells=600))["paper_rule"]
    )
    pooled = power(Scenario(cells=130, coupling=0.22), {"lags": [1], "window": 5})
    assert pooled["significant"] > power(Scenario(cells=520, coupling=0.22))["paper_rule"]


def test_a_true_link_survives_a_known_delay():
    for delay in (0, 0.5):
        traces = replace(Scenario(coupling=0.6).sample(0), delays={"x": delay, "y": 0.5 - delay})
        assert nte.screen(traces, lags=[1]).table.directed.sum() >= 7


def test_default_lags_find_a_delayed_link():
    result = nte.screen(Scenario(coupling=-0.5, lag=3).sample(0))
    assert result.table.query("directed").time.tolist() == list(range(20, 28))
    assert "x leads y (inhibiting) at frames 20 to 27" in result.summary
    assert "x → y (3, 1)" in result.summary


def test_a_window_is_centred_and_its_interval_covers_the_truth():
    model = nte.Cascade(frames=20, delta=0, beta=0.4)
    truth, covered = model.exact_te()[10], []
    for seed in range(60):
        table = nte.screen(model.sample(150, seed), lags=[1], window=5, confidence=0.9).table
        row = table.query("source == 'x' and time == 10").iloc[0]
        covered.append(row.ci_low < truth < row.ci_high)
    assert 0.78 < np.mean(covered) < 0.99
    single = nte.screen(model.sample(150, seed), lags=[1]).table.query(
        "source == 'x' and time == 10"
    )
    assert row.threshold == single.threshold.item()
    assert table.time.unique().tolist() == list(range(2, 18))


def test_conditioning_removes_the_indirect_link_of_a_chain():
    values = np.random.default_rng(0).normal(size=(3, 600, 25))
    for t in range(1, 25):
        values[:, :, t] += 0.5 * values[:, :, t - 1]
        values[1:, :, t] += 0.8 * values[:2, :, t - 1]
    traces = nte.Traces.from_arrays(dict(zip("xzy", values, strict=True)))

    def links(**options):
        calls = nte.screen(traces, **options).table.query("directed")
        return set(calls.source + calls.target)

    assert links(lags=[2]) == {"xz", "zy", "xy"}
    assert links(lags=[2], given="x,y,z") == links(given="x,y,z") == {"xz", "zy"}


def test_the_scatter_behind_a_point_has_its_transfer_entropy():
    traces = Scenario(coupling=0.6, gaps=0.05).sample(0)
    result = nte.screen(traces, lags=[1])
    scatter = cells_behind(traces, result, 22)
    assert len(scatter.cells) == result.table.n_cells[22]
    assert -0.5 * np.log(1 - np.corrcoef(scatter.points.T)[0, 1] ** 2) == pytest.approx(
        result.table.te[22]
    )
