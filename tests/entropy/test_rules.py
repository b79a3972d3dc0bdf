"""Each rule and constant of the method, with a case that goes wrong without it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

import napari_te as nte
from benchmarks.calibration import any_false_call, coupled_frames, period_calls
from benchmarks.scenarios import VARIED
from napari_te.entropy.frames import follow_link
from napari_te.entropy.gaussian_bootstrap import GaussianBootstrap
from napari_te.entropy.periods import Scan, Tests
from napari_te.entropy.prediction import Prediction
from napari_te.entropy.projection import response_courses
from napari_te.entropy.sample import split_conditions
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.weights import weigh
from napari_te.entropy.wild_bootstrap import random_signs
from napari_te.model import reasons
from napari_te.model.result import Link
from napari_te.model.settings.screening import ScreenSettings
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated
from tests.entropy.test_verdicts import DIRECTED, PRECEDES, SIGNIFICANT, rates

Tests.__test__ = False
FOUND, RIGHT, WRONG, EARLY = range(4)
ONE_FIELD = np.array([0])
LASTING = Scenario(frames=24, coupling=0.3, coupled=(0, 24))


class Altered:
    """A scenario whose (reporter, cell, time) values pass through a function."""

    def __init__(self, scenario, change):
        self.scenario, self.change = scenario, change
        self.coupling = getattr(scenario, "coupling", None) or getattr(scenario, "link", 0)

    def sample(self, seed):
        traces = self.scenario.sample(seed)
        return replace(traces, values=self.change(traces.values, np.random.default_rng([seed, 1])))


def sample_of(traces):
    return split_conditions(traces, (), Timeline.of(traces))[0]


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


# Weights


def test_noisy_cells_are_weighted_down():
    scenario = Scenario(cells=300, frames=32, coupling=0.22, target_noise_spread=0.7)
    assert rates(coupled_frames, scenario, 8, lags=[1])[SIGNIFICANT] > 0.8


def test_noise_levels_are_shrunk_where_few_frames_tell_them():
    assert np.log(weigh(noise((5, 2000)), ONE_FIELD).noise).std() < 0.15


def test_a_cell_that_barely_changes_does_not_take_all_the_weight():
    values = noise((40, 100)) * np.exp(0.4 * noise(100, 1))
    values[:, 0] *= 1e-4
    values[:, 1:] -= values[:, 1:].mean(axis=1, keepdims=True)
    assert weigh(values, ONE_FIELD).noise[0] > 0.25


def test_a_jump_is_distrusted_for_as_long_as_it_lasts_and_the_more_the_higher_it_is():
    values = noise((60, 200))
    values[10:13, :2] += [12, 40]
    weights = weigh(values, ONE_FIELD)
    assert np.abs(weights.trust * (values - values.mean()))[10:13, :2].max() < 1
    assert np.mean(weights.trust[:, 2:] == 1) > 0.995


def test_a_jump_that_hides_among_the_cells_levels_is_distrusted():
    values = noise((30, 200)) + 30 * noise(200, 1)
    values[10, 0] += 20 * -np.sign(values[10, 0])
    assert weigh(values, ONE_FIELD).trust[10, 0] < 0.1


@pytest.mark.parametrize("active", [56, 110])
def test_active_cells_are_no_outliers_among_silent_ones(active):
    values = np.abs(noise((30, 200))) * (np.arange(200) < active)
    assert weigh(values, ONE_FIELD).trust[:, :active].mean() > 0.9


# Fields and degrees of freedom


def test_fields_of_one_or_two_cells_are_pooled_for_centring():
    scenario = replace(LASTING, cells=60, cells_per_field=(1, 1))
    assert rates(period_calls, scenario, 3)[FOUND] == 1


def test_small_fields_are_flipped_as_a_whole():
    scenario = Scenario(cells=120, frames=24, cells_per_field=(2, 2), field_noise=3)
    assert rates(any_false_call, scenario, 30)[SIGNIFICANT] <= 0.2


def test_cells_are_flipped_in_bundles_when_there_are_very_many():
    signs = random_signs(sample_of(Scenario(cells=1500, frames=9).sample(0)), 500, 0, 0)
    assert signs.shape == (400, 500)
    assert [signs.mean(), signs.var()] == pytest.approx([0, 1], abs=0.01)


def test_renumbering_many_cells_changes_no_statistic():
    traces = Stimulated(900, 24, link=0.6, gaps=0.05).sample(0)
    shuffled = traces.values[:, np.random.default_rng(0).permutation(900)]
    first, second = (
        nte.screen(nte.Traces.from_arrays({"x": x, "y": y}), lags=[2], period="9:20")
        for x, y in (traces.values, shuffled)
    )
    for name in ("evidence", "correlograms"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), atol=1e-3)
    ratios = first.table.threshold_adjusted / second.table.threshold_adjusted
    assert ratios.std() < 1e-3  # each row's χ² is the same, against one critical value
    np.testing.assert_allclose(first.links.ci_high, second.links.ci_high, rtol=1e-3)


def test_scores_allow_for_the_degrees_of_freedom_that_fitting_takes():
    """Without a link, a frame's χ² and the square of its z in the scan average 1."""
    sample = sample_of(Scenario(cells=18, frames=2000, fields=3, memory=(0, 0)).sample(0))
    link, signs = Link("x", "y", 1, 3), random_signs(sample, 100, 0, 0)
    course = follow_link(
        sample, link, ScreenSettings(replicates=100), signs, GaussianBootstrap(100, 0)
    )
    tests = Tests(2000, 1)
    scan = Scan.of(tests, Prediction.of(sample, link, tests.bands).scores(), signs)
    assert np.nanmean(course.chi2) == pytest.approx(1, abs=0.2)
    assert np.mean(scan.z[tests.stop - tests.start == 1] ** 2) == pytest.approx(1, abs=0.2)


# Lags and levels


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_target_lag_is_the_order_of_its_memory(order):
    values = noise((2, 200, 30))
    for frame in range(order, 30):
        values[1, :, frame] += 0.6 * values[1, :, frame - order]
    forward, backward = nte.screen(nte.Traces.from_arrays({"x": values[0], "y": values[1]})).tested
    assert (forward.target_lag, backward.target_lag) == (order, 1)


def test_a_long_source_lag_must_be_clearly_better_and_affordable():
    def source_lag(scenario):
        return nte.screen(scenario.sample(0)).tested[0].source_lag

    late = Scenario(frames=40, coupling=0.5, coupled=(0, 40), lag=7)
    assert source_lag(late) == 8
    assert source_lag(replace(late, cells=55)) == 5
    assert source_lag(replace(late, lag=4, coupling=0.1, memory=(0.95, 0.5))) == 3


@pytest.mark.parametrize("reporter", [0, 1])
def test_each_cells_own_level_does_not_hide_a_link(reporter):
    def add_levels(values, random):
        values[reporter] += 20 * random.normal(size=(values.shape[1], 1))
        return values

    scenario = replace(LASTING, memory=(0, 0))
    plain, raised = (nte.screen(own.sample(0)) for own in (scenario, Altered(scenario, add_levels)))
    assert raised.links.te[0] > 0.82 * plain.links.te[0]
    if reporter:
        assert raised.table.te_adjusted[4:24].mean() > 0.82 * plain.table.te_adjusted[4:24].mean()


# Periods


def test_short_periods_pay_a_penalty_so_that_long_ones_need_few_cells():
    scenario = Scenario(cells=24, frames=120, coupling=0.115, coupled=(0, 120))
    assert rates(period_calls, scenario, 40)[FOUND] > 0.8


def test_single_frames_keep_half_the_level():
    table = nte.screen(Scenario(cells=400).sample(0)).table
    assert 3.3 < np.sqrt(2 * 400 * table.threshold_adjusted.median()) < 3.85


def test_a_period_ends_with_the_link_and_not_with_the_targets_memory_of_it():
    scenario = Scenario(cells=800, frames=40, coupling=0.6, memory=(0.5, 0.9))
    periods = nte.screen(scenario.sample(0)).periods.query("directed")
    assert periods[["start", "end"]].to_numpy().tolist() == [[20, 27]]


# Shapes


def count_shapes(scenario, seed=0):
    return len(response_courses(sample_of(scenario.sample(seed)), ("x", "y")))


def test_no_shape_is_removed_from_steady_fluctuations():
    steady = Scenario(noise_spread=0.4, cell_constant=3, memory=(0.8, 0.3))
    assert [count_shapes(steady, seed) for seed in range(8)] == [0] * 8
    assert count_shapes(Scenario(cells=4000, frames=12)) == 0


def test_a_shape_that_only_the_target_has_is_spared():
    assert count_shapes(Scenario(cells=500, coupling=1.5)) == 0


def test_the_mean_responses_are_removed_where_too_few_cells_show_a_component():
    assert rates(period_calls, Stimulated(100, link=-0.6), 12)[WRONG] == 0


def test_several_components_are_removed_and_no_more_than_leave_a_link():
    varied = replace(VARIED, cells=1000, size=40, onset_spread=1)
    assert rates(any_false_call, varied, 8)[DIRECTED] <= 1 / 8
    assert count_shapes(varied) == 2 + 6


def test_an_asymmetry_too_small_to_tell_from_leftovers_is_not_directed():
    links = nte.screen(
        Scenario(cells=6000, frames=12, coupling=0.03, coupled=(0, 12)).sample(0)
    ).links
    assert not links.directed.any()
    assert reasons.TOO_SMALL in set(links.reason[links.precedes])


# Direction and sign


def test_a_delay_is_overcorrected_for_the_sake_of_smooth_signals():
    def add_smooth_signal(values, random):
        path = gaussian_filter1d(random.normal(size=(values.shape[1], 240)), 6, axis=1, mode="wrap")
        return values + 20 * np.array([path[:, ::10], path[:, 3::10]])

    scenario = Altered(Scenario(frames=24), add_smooth_signal)
    assert rates(any_false_call, scenario, 12, delays="0,0.3")[DIRECTED] <= 1 / 12


def test_shared_noise_that_the_fit_smears_into_other_lags_does_not_turn_a_link_round():
    called = rates(period_calls, Stimulated(400, link=0.6, shared_noise=2), 12)
    assert called[RIGHT] > 0.5
    assert called[WRONG] == 0


def test_feedback_gives_both_readings():
    values = noise((2, 600, 40))
    for frame in range(1, 40):
        values[:, :, frame] += np.array([[0.4, -0.3], [0.4, 0.4]]) @ values[:, :, frame - 1]
    result = nte.screen(nte.Traces.from_arrays({"x": values[0], "y": values[1]}))
    assert not result.links.precedes.any()
    assert "x may raise y, or y lower x, or both (feedback)" in result.summary


@pytest.mark.parametrize("steps", [4, 6])
def test_the_side_lobes_of_a_smooth_link_are_not_read_as_its_sign(steps):
    links = [nte.screen(nte.Cascade(steps=steps).sample(300, seed)).links for seed in range(12)]
    calls = [own.query("directed") for own in links]
    assert sum(len(own) > 0 for own in calls) >= 10
    assert {(row.source, row.sign) for own in calls for row in own.itertuples()} == {("x", 1)}


def test_a_reading_needs_a_prediction_of_its_own_sign():
    scenario = Stimulated(200, link=-0.6, shared_noise=2)
    assert rates(any_false_call, scenario, 40)[PRECEDES] <= 0.125


def test_responses_do_not_overrule_the_sign_that_the_fluctuations_lean_to():
    scenario = Stimulated(60, link=-1, linked=(26, 48), size_spread=0.8)
    assert rates(any_false_call, scenario, 40)[PRECEDES] <= 1 / 40


# Comparing conditions


def test_dishes_that_differ_do_not_pass_for_conditions_that_do():
    dishes = Scenario(
        600, 24, coupling=0.5, coupled=(0, 24), fields=3, replicates=3, coupling_spread=0.4
    )
    results = [
        nte.screen(
            nte.Traces.pool([dishes.sample(seed, "a"), dishes.sample(seed + 99, "b")]), lags=[1]
        )
        for seed in range(10)
    ]
    assert sum(own.differences.different.any() for own in results) <= 1
    assert sum(own.differences.reason.str.contains("replicates").any() for own in results) >= 5
