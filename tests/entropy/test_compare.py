from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from benchmarks.calibration import differences
from napari_te.simulate.artefacts import Scenario

LINK = Scenario(coupling=0.5, frames=32)
DISHES = replace(LINK, cells=600, fields=9, replicates=3, coupling_spread=0.4)


@pytest.mark.parametrize(
    "scenario", [LINK, DISHES, replace(LINK, fields=6, field_noise=0.7, noise_spread=0.6)]
)
def test_two_samples_of_one_population_rarely_differ(scenario):
    smaller = replace(scenario, cells=scenario.cells // 3)
    assert sum(differences(scenario, smaller, {"lags": [1]}, seed)[0] for seed in range(30)) <= 4


def test_the_luck_of_the_scan_does_not_add_to_that_of_the_fields():
    scenario = replace(LINK, cells=120, frames=32, fields=6, coupling_spread=0.5)
    options = {"alpha": 0.2, "lags": [1]}
    assert np.mean([differences(scenario, scenario, options, seed)[0] for seed in range(80)]) < 0.22


def test_the_comparison_has_its_level():
    scenario, options = replace(LINK, cells=90, frames=12, coupled=(0, 12)), {"alpha": 0.3}
    calls = [
        differences(scenario, replace(scenario, cells=50), options, seed)[0] for seed in range(100)
    ]
    assert 0.12 < np.mean(calls) < 0.42


def test_a_weak_lasting_difference_is_found_without_a_window():
    weak = Scenario(cells=100, coupling=0.1, coupled=(0, 64))
    traces = nte.Traces.pool([weak.sample(0, "a"), replace(weak, coupling=0).sample(1, "b")])
    result = nte.screen(traces)
    (period,) = result.differences.query("found and different").itertuples()
    assert period.end - period.start > 40
    assert period.ci_high < 0
    assert "x → y is stronger in a than in b" in result.summary


def test_opposite_signs_of_one_size_differ():
    traces = nte.Traces.pool([LINK.sample(0, "a"), replace(LINK, coupling=-0.5).sample(1, "b")])
    assert "leans the other way in b than in a at frames 20 to 27" in nte.screen(traces).summary


def test_a_planted_difference_is_found_at_its_time():
    traces = nte.Traces.pool(
        [LINK.sample(0, "wild"), replace(LINK, coupling=0, cells=400).sample(1, "dead")]
    )
    result = nte.screen(traces, lags=[1], control="dead")
    found = result.comparison.query("different")
    assert set(found.source) == {"x"}
    assert len(found) >= 6
    assert found.time.between(20, 27).all()
    assert (found.ci_low > 0).all()
    te = result.table.query("source == 'x'").pivot(index="time", columns="condition", values="te")
    assert np.allclose(found.difference, (te.wild - te.dead)[found.time])
    for words in ("stronger in wild than in dead", "dead (negative control)", "only two dishes"):
        assert words in result.summary


def test_replicates_are_resampled_and_shown():
    traces = nte.Traces.pool([DISHES.sample(0, "a"), DISHES.sample(1, "b")])
    result = nte.screen(traces, lags=[1])
    assert "3 replicates of a" in result.summary
    assert "only two dishes" not in result.summary
    alone = traces.select(
        ((traces.cells.condition == "b") & (traces.cells.replicate == "1")).to_numpy()
    )
    shown = result.replicates.query("condition == 'b' and replicate == '1'")
    assert np.allclose(shown.te, nte.screen(alone, lags=[1]).table.te, equal_nan=True)


def test_a_condition_with_too_few_cells_does_not_stop_the_others():
    traces = nte.Traces.pool([LINK.sample(0, "many"), replace(LINK, cells=2).sample(1, "few")])
    result = nte.screen(traces)
    assert "few: nothing could be estimated" in result.summary
    assert result.table.directed.any()
    assert not result.comparison.different.any()
