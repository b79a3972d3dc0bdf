"""Gates and speeds fake links in one screen, and must not in the confirmed one."""

from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from benchmarks.workbench import CRAWLING, calls, unconfirmed, with_speed_as_reporter
from napari_te.api.cells import gate
from napari_te.entropy.confirmation import confirmed
from napari_te.model import reasons
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated

JUST_AFTER = "x_peak_time,y_peak_time=0 0.5;99 99.5;99 101.5;0 2.5"


@pytest.mark.parametrize("window", [1, 4])
def test_cells_whose_y_peaks_just_after_x_show_no_direction(window):
    traces = gate(Stimulated(3000, frames=16, size=0).sample(0), keep=JUST_AFTER)
    faked, result = unconfirmed(traces, window=window), nte.screen(traces, window=window)
    assert faked.links.directed.any()
    assert faked.table.directed.any()
    for table, before in ((result.links, faked.links), (result.table, faked.table)):
        assert not table.precedes.any()
        assert not table.directed.any()
        assert (table.reason[before.directed] == reasons.GATE).all()
        assert table.significant.equals(before.significant)


def test_a_true_link_outlasts_a_gate_on_its_response():
    traces = gate(Stimulated(400, link=0.8).sample(0), keep="y_peak=6:")
    assert 50 < traces.is_kept.sum() < 350
    assert calls(traces, "x") == [True, False, True, False]


@pytest.mark.parametrize("name", ["polarised", "polarised, shared signal", "blurred"])
def test_the_errors_of_outlines_make_no_direction(name):
    traces = with_speed_as_reporter(CRAWLING[name].sample(0))
    assert calls(traces, "") == [False, True, False, False]


@pytest.mark.parametrize(
    ("name", "source"), [("x raises the speed", "x"), ("the speed raises x", "speed")]
)
def test_a_true_link_with_the_speed_is_found(name, source):
    assert calls(with_speed_as_reporter(CRAWLING[name].sample(0)), source)[2:] == [True, False]


def test_a_link_between_sensors_needs_no_word_from_the_speed():
    traces = Stimulated(300, frames=5, link=2, size=0, relaxation=(1, 1)).sample(0)
    steps = np.random.default_rng(0).normal(size=traces.values.shape).cumsum(axis=2)
    traces = with_speed_as_reporter(replace(traces, measures=dict(zip("yx", steps, strict=True))))
    links = nte.screen(traces, lags=[2]).links  # pairs of frames are too few for these lags
    assert set(map(tuple, links[links.precedes][["source", "target"]].to_numpy())) == {("x", "y")}


@pytest.fixture(scope="module")
def driven():
    """y is driven from frame 20 to 27, and frames are 30 s apart."""
    values = Scenario(150, frames=36, coupling=1, lag=2).sample(0).values
    traces = nte.Traces.from_arrays(dict(zip("xy", values, strict=True)), 30 * np.arange(36))
    return nte.screen(traces, lags=[2])


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"sign": -1},
        {"start": 0, "end": 60},
        {"start": 1020},
        {"source": "y"},
        {"condition": "b"},
    ],
)
def test_only_the_same_link_at_the_same_time_confirms(driven, change):
    theirs = driven.periods[driven.periods.directed].assign(**change)
    result = confirmed(driven, theirs, ("x", "y"), reasons.GATE)
    assert result.periods.directed.any() == result.table.directed.any() == (not change)


def test_a_periods_delay_is_in_the_unit_of_the_times(driven):
    assert driven.periods.query("directed")[["lag", "delay"]].to_numpy().tolist() == [[2, 60]]
