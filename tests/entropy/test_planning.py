import numpy as np
import pytest

import napari_te as nte
from benchmarks.calibration import pilot_power, planned_calls
from napari_te.simulate.artefacts import Scenario


@pytest.mark.parametrize(("coupling", "duration"), [(0.5, 1), (0.22, 8), (0.08, 24)])
def test_the_planned_cells_give_the_wanted_power(coupling, duration):
    te = 0.5 * np.log(1 + coupling**2 / (1 - 0.5**2))  # x is AR(1)
    answer = nte.plan(te=te, frames=32, duration=duration)
    scenario = Scenario(frames=32, coupling=coupling, coupled=(6, 6 + duration))
    reached = np.mean([planned_calls(scenario, answer, seed) for seed in range(50)], axis=0)
    assert 0.62 <= reached[0] <= 0.94
    assert reached[1] >= 0.62
    assert answer.curve.significant.is_monotonic_increasing


def test_without_a_duration_the_plan_is_for_one_frame_and_tells_of_a_lasting_link():
    answer = nte.plan(te=0.03)
    assert answer.cells == nte.plan(te=0.03, duration=1).cells
    assert f"lasts 30 frames, {nte.plan(te=0.03, duration=30).cells} will do" in answer.summary


def test_a_pilot_plans_its_own_repeat():
    scenario = Scenario(cells=250, frames=32, coupling=0.15)
    assert 0.6 <= np.nanmean([pilot_power(scenario, seed)[0] for seed in range(40)]) <= 0.95


def test_a_pilot_without_a_link_is_refused():
    with pytest.raises(nte.InputError, match="no significant link"):
        nte.plan(nte.screen(Scenario().sample(0), lags=[1]))


@pytest.mark.parametrize("with_pilot", [False, True])
def test_a_misspelt_option_is_refused(with_pilot):
    pilot = nte.screen(Scenario(coupling=0.5).sample(0)) if with_pilot else None
    with pytest.raises((nte.InputError, TypeError), match="powr"):
        nte.plan(pilot, powr=0.9)


@pytest.mark.parametrize("steps", [2, 3, 4, 5])
def test_the_lag_scan_saturates_at_the_length_of_the_cascade(steps):
    scan = nte.scan_lags(nte.Cascade(steps=steps, delta=0).sample(1000))
    saturated = scan.table.query("saturated")
    assert saturated[["source", "source_lag"]].to_numpy().tolist() == [["x", steps - 1]]


def test_the_lag_scan_gives_the_exact_entropy_and_finds_a_brief_late_link_among_gaps():
    model = nte.Cascade(steps=3, delta=0, frames=60)
    scan = nte.scan_lags(model.sample(1000), 3, target_lags=[3]).table.query("source == 'x'")
    assert scan.te.tolist() == pytest.approx(
        [model.exact_te(p, 3)[-1] for p in (1, 2, 3)], abs=0.01
    )
    scenario = Scenario(coupling=0.45, lag=9, gaps=0.25)
    assert "x → y: saturates at lag 9" in nte.scan_lags(scenario.sample(0)).summary


def test_the_lag_scan_can_be_in_bits():
    traces = nte.Cascade(frames=8).sample(60)
    nats, bits = (nte.scan_lags(traces, 2, unit=unit).table.te for unit in ("nats", "bits"))
    np.testing.assert_allclose(2**bits, np.exp(nats))
