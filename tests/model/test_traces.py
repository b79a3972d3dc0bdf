from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from napari_te.model.timegrid import common_grid, nearest_slots, ordinary_steps


@pytest.mark.parametrize("seed", range(5))
def test_a_dataframe_round_trip_keeps_everything(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random((2, 12, 9)) < 0.2, np.nan, random.normal(size=(2, 12, 9)))
    names = {
        "field": np.arange(12) // 4,
        "cell": np.arange(12) % 4,
        "condition": np.arange(12) // 8,
    }
    traces = nte.Traces.from_arrays(
        {"x": values[0], "time": values[1]}, np.arange(9) * 0.1, **names
    )
    traces = replace(traces, cells=traces.cells.assign(excluded=["", "dim", ""] * 4))
    back = nte.Traces.from_dataframe(traces.to_dataframe())
    assert back.reporters == ("x", "time")
    np.testing.assert_array_equal(back.values, values)
    np.testing.assert_array_equal(back.times, traces.times)
    pd.testing.assert_frame_equal(back.cells, traces.cells, check_dtype=False)


@pytest.mark.parametrize(
    ("arrays", "options", "message"),
    [
        ({"x": np.ones((3, 4)), "y": np.ones((4, 3))}, {}, "one .cell, time. shape"),
        ({"x": np.ones((3, 4))}, {"times": [0, 1, 1, 2]}, "increase"),
        ({"x": np.ones((3, 4))}, {"times": [0, 1]}, "2 times"),
        ({"x": np.ones((3, 4))}, {"field": [0, 1]}, "each of the 3 cells"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(arrays, options, message):
    with pytest.raises(nte.InputError, match=message):
        nte.Traces.from_arrays(arrays, **options)


def slots_of(*series):
    return [own.tolist() for own in common_grid([np.array(times, float) for times in series])[1]]


def test_jitter_passes_and_a_skipped_frame_is_a_gap():
    assert slots_of([0, 62, 119, 241, 300], [5, 64, 126, 185, 244]) == [
        [0, 1, 2, 4, 5],
        [0, 1, 2, 3, 4],
    ]


def test_fields_align_on_the_stimulus_whatever_the_pause_before_it():
    early, late = slots_of([-320, -260, -200, 0, 60, 120], [-120, -60, 0, 60, 120])
    assert early[3:] == late[2:]
    assert early[3] - early[2] > 1


@pytest.mark.parametrize("step", [30, 85])
def test_an_uneven_step_in_one_field_is_no_ordinary_lag(step):
    odd = np.array([0, 60, 120, 120 + step, 180 + step, 240 + step], float)
    grid, (own, *_) = common_grid([odd, *[60.0 * np.arange(6)] * 5])
    assert own[3] - own[2] > 1 or not ordinary_steps(grid)[own[2]]


def test_fields_with_other_intervals_are_refused():
    with pytest.raises(nte.InputError, match="intervals differ"):
        slots_of(range(0, 600, 60), range(0, 300, 30))


def test_a_time_between_frames_goes_to_the_nearest():
    random = np.random.default_rng(0)
    grid, times = np.cumsum(random.uniform(0.5, 2, 12)), random.uniform(-2, 20, 200)
    nearest = np.abs(times[:, None] - grid).argmin(axis=1)
    np.testing.assert_array_equal(nearest_slots(grid, times), nearest)
