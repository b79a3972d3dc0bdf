from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from benchmarks.calibration import coupled_calls
from napari_te.simulate.artefacts import Scenario


def reached(scenario, options):
    return np.mean([coupled_calls(scenario, options, seed) for seed in range(25)], axis=0)[1]


@pytest.mark.parametrize(("coupling", "window"), [(0.22, 1), (0.5, 1), (0.22, 5)])
def test_the_planned_cells_give_the_wanted_power(coupling, window):
    options = {"lags": [1], "window": window}
    te = 0.5 * np.log(
        1 + coupling**2 / (1 - 0.5**2) * 0.98
    )  # x is AR(1), a little of it known from y
    answer = nte.plan(te=te, frames=64, **options)
    assert 0.7 <= reached(Scenario(cells=answer.cells, coupling=coupling), options) <= 0.9
    assert answer.curve.significant.is_monotonic_increasing


def test_a_pilot_plans_its_own_repeat():
    scenario = Scenario(cells=400, coupling=0.25, target_noise_spread=0.5)
    answer = nte.plan(nte.screen(scenario.sample(100), lags=[1]))
    assert 0.7 <= reached(replace(scenario, cells=answer.cells), {"lags": [1]}) <= 0.9


def test_a_pilot_without_a_link_is_refused():
    with pytest.raises(nte.InputError, match="no significant link"):
        nte.plan(nte.screen(Scenario().sample(0), lags=[1]))


@pytest.mark.parametrize("steps", [2, 3, 4, 5])
def test_the_lag_scan_saturates_at_the_length_of_the_cascade(steps):
    scan = nte.scan_lags(nte.Cascade(steps=steps, delta=0).sample(1000))
    saturated = scan.table.query("saturated")
    assert saturated[["source", "source_lag"]].to_numpy().tolist() == [["x", steps - 1]]
