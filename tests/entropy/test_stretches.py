"""Pauses, bursts and reporters that are taken less often."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from napari_te.entropy.scatter import cells_behind
from napari_te.model import reasons
from napari_te.simulate.artefacts import Scenario


def timed(traces, steps):
    """On the grid that movies and tables are put on, with its empty slots."""
    return nte.Traces.pool([replace(traces, times=np.cumsum([0.0, *steps]), time_unit="s")])


@pytest.mark.parametrize(("slow", "quick"), [(30, 12), (6, 30)])
def test_a_burst_and_the_frames_around_it_are_all_screened(slow, quick):
    steps = [60] * slow + [10] * quick + [60] * slow
    plain = Scenario(frames=len(steps) + 1, coupling=0.6, coupled=(0, 99)).sample(0)
    result = nte.screen(timed(plain, steps), lags=[1])
    assert np.allclose(result.table.te, nte.screen(plain, lags=[1]).table.te, equal_nan=True)
    assert result.table.query("source == 'x'").directed[1:].all()
    assert "own pace" in result.summary
    deeper = nte.screen(timed(plain, steps), lags=[2]).table.query("source == 'x'")
    assert np.flatnonzero(deeper.reason == reasons.UNEVEN).tolist() == [slow + 1, slow + quick + 1]


def test_the_response_after_a_pause_is_screened_and_two_odd_steps_are_no_pace():
    steps = [60] * 8 + [430, 430] + [60] * 20
    plain = Scenario(frames=31, coupling=0.6, coupled=(10, 16)).sample(0)
    result = nte.screen(timed(plain, steps))
    calls = result.table.query("directed").time
    assert calls.tolist() == pytest.approx(np.cumsum(steps)[10:15])
    assert not result.table.reason.str.contains("few cells").any()


def test_given_delays_are_rescaled_like_the_files_for_a_reporter_taken_every_third_frame():
    traces = Scenario(cells=600, frames=20, shared_noise=2, shared_memory=0.5, delay=0.2).sample(0)
    traces = replace(
        traces,
        values=traces.values + Scenario(600, 20, coupling=-0.2, coupled=(0, 20)).sample(1).values,
    )
    x, y = np.repeat(traces["x"], 3, axis=1), np.full((600, 60), np.nan)
    y[:, ::3] = traces["y"]
    sparse = nte.Traces.from_arrays({"x": x, "y": y})
    expected = nte.screen(traces).evidence.drop(columns="delay")
    for result in (
        nte.screen(sparse, delays="0,0.6"),
        nte.screen(replace(sparse, delays={"y": 0.6})),
    ):
        pd.testing.assert_frame_equal(result.evidence.drop(columns="delay"), expected, atol=1e-3)


@pytest.mark.parametrize(
    "options", [{"lags": [1]}, {"given": "z"}, {"lags": [1, 3], "given": "z", "window": 4}]
)
def test_the_scatter_has_the_cells_of_its_row(options):
    linked, other = (Scenario(coupling=0.6, gaps=0.05).sample(seed) for seed in (0, 1))
    traces = nte.Traces.from_arrays({"x": linked["x"], "y": linked["y"], "z": other["x"]})
    traces = timed(traces, [60] * 10 + [10] * 40 + [60] * 13)
    result = nte.screen(traces, **options)
    for row in result.table.dropna(subset="te").sample(25, random_state=0).itertuples():
        scatter = cells_behind(traces, result, row.Index)
        assert len(scatter.cells) == row.n_cells
        if row.source_lag == 1 and "window" not in options:
            te = -0.5 * np.log(1 - np.corrcoef(scatter.points.T)[0, 1] ** 2)
            assert te == pytest.approx(row.te)
