"""Features against known truth, and against a literal calculation for one cell at a time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from skimage.measure import label, regionprops

import napari_te as nte
from benchmarks.workbench import feature_errors
from napari_te.api.cells import cell_features
from napari_te.imaging.cell_measures import elongation
from napari_te.imaging.objects import Objects
from napari_te.model.settings.reporters import Reporter
from napari_te.sensors.behaviour import with_behaviour
from napari_te.simulate.pulses import Pulses


def features_of(values, times=None, events=None, **options):
    traces = nte.Traces.from_arrays({"r": np.atleast_2d(values)}, times)
    return cell_features(replace(traces, events=events or {}), **options)


def by_hand(times, values, start=0, stop=np.inf):
    """Baseline, peak, its time and the area, as in a spreadsheet."""
    baseline, span = np.nanmean(values[times < 0]), (times >= start) & (times < stop)
    whole, span = np.ptp(times[span]), span & np.isfinite(values)
    times, values = times[span], values[span]
    area = np.trapezoid(values - baseline, times) if np.ptp(times) >= 0.8 * whole else np.nan
    return [baseline, values.max(), times[values.argmax()], area]


@pytest.mark.parametrize("scenario", [Pulses(), Pulses(gaps=0.1), Pulses(frames=60, most=2)])
def test_pulses_of_known_size_are_measured(scenario):
    *percents, peak_frames, wrong_counts, wrong_responders = feature_errors(scenario, seed=1)
    assert max(percents) < 6
    assert peak_frames < 0.5
    assert max(wrong_counts, wrong_responders) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_features_are_those_of_a_spreadsheet_whatever_the_gaps_and_times(seed):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.5, 1.5, 40))
    times -= times[10]
    values = random.normal(size=(30, 40)).cumsum(axis=1)
    values[random.random(values.shape) < 0.2] = np.nan
    traces = nte.Traces.from_arrays({"r": values}, times)
    cells = cell_features(replace(traces, stimulus_time=0.0, events={"wash": times[25]}))
    spans = {"": (0, np.inf), "_after_stimulus": (0, times[25]), "_after_wash": (times[25], np.inf)}
    for suffix, span in spans.items():
        names = ["r_baseline", *(f"r_{name}{suffix}" for name in ("peak", "peak_time", "auc"))]
        np.testing.assert_allclose(cells[names], [by_hand(times, own, *span) for own in values])


def test_the_ktr_movie_has_the_features_of_its_traces(data, tmp_path, monkeypatch):
    import tifffile

    corner = tifffile.imread(data / "ktr-movie" / "ktr.tif", key=range(54))[:, :256, :256]
    tifffile.imwrite(tmp_path / "ktr.tif", corner.reshape(18, 3, 256, 256), imagej=True)
    options = {"segment": 0, "reporters": ["ERK=ktr:2"], "interval": 270, "axes": "TCYX"}
    analysis = nte.run(tmp_path / "ktr.tif", stimulus_frame=7, **options)
    traces, cells = analysis.traces, analysis.cells
    whole = np.flatnonzero(traces.is_kept & np.isfinite(traces.values[0]).all(axis=1))
    names = ["ERK_baseline", "ERK_peak", "ERK_peak_time", "ERK_auc"]
    expected = [by_hand(traces.times, traces.values[0, row]) for row in whole]
    np.testing.assert_allclose(cells.loc[whole, names], expected)
    assert len(whole) > 20
    assert cells.ERK_responded[whole].mean() > 0.9


@pytest.mark.parametrize("baseline", [7, 0])
def test_noise_is_no_response_and_no_pulse(baseline):
    noise = np.random.default_rng(0).normal(5, 0.1, (1000, 100))
    cells = features_of(noise, np.arange(100) - baseline)
    assert cells.r_responded.mean() < 0.02
    assert (cells.r_pulses > 0).mean() < 0.04
    assert cells.r_baseline.mean() == pytest.approx(5, abs=0.01)


def test_a_step_and_a_fall_are_responses_but_no_pulses():
    step = np.repeat([1.0, 2.0], 10)
    cells = features_of([step, 3 - step, 0.1 * np.ones(20)], np.arange(20) - 8)
    assert cells.r_responded.tolist() == [True, True, False]
    assert cells.r_pulses.tolist() == [0, 0, 0]
    assert cells.r_trough.tolist() == [1, 1, 0.1]
    np.testing.assert_allclose(cells.r_duration, [9.5, np.nan, np.nan])


def test_wobbles_on_a_strong_response_are_pulses_only_if_the_user_says_so():
    times = np.arange(-10, 120)
    values = (times > 0) * (10 * np.sin(np.pi * times / 120) + np.sin(times / 2) ** 2)
    assert features_of(values, times).r_pulses[0] == 1
    assert features_of(values, times, response_size=0.3).r_pulses[0] > 5
    assert not features_of(values, times, response_size=20).r_responded[0]


def test_each_reporter_has_its_own_least_response():
    step = [[1, 1, 1, 2, 2, 2]]
    traces = nte.Traces.from_arrays({"a": step, "b": step}, np.arange(6) - 3)
    cells = cell_features(traces, response_size=[0.5, 1.5])
    assert (cells.a_responded[0], cells.b_responded[0]) == (True, False)


def test_a_cells_area_is_its_mean_over_the_frames_that_are_no_gaps():
    traces = nte.Traces.from_arrays({"r": [[1, np.nan, 1, 1]]})
    cells = cell_features(replace(traces, measures={"area": np.array([[90.0, 400, 110, np.nan]])}))
    assert cells.area[0] == 100


def test_a_cell_that_lacks_the_frames_lacks_the_feature():
    late, early = [np.nan, np.nan, 1, 3, 1], [1, 1, np.nan, np.nan, np.nan]
    cells = features_of([late, early], [-2, -1, 0, 1, 2]).set_index("cell")
    assert cells.loc["0"].dropna().filter(like="r_").keys().tolist() == [
        *("r_mean", "r_peak", "r_trough", "r_peak_time", "r_pulses", "r_cluster")
    ]
    assert cells.loc["1"].dropna().filter(like="r_").to_dict() == {"r_baseline": 1}


def test_the_response_starts_right_after_the_baseline_however_frames_are_numbered():
    traces = nte.Traces.from_arrays({"r": [[1, 1, 9, 2, 2]]})
    traces = replace(traces, measures={"frame": np.arange(1.0, 6)[None]})
    assert cell_features(traces, baseline=[1, 2]).r_peak.tolist() == [9]


def test_clusters_are_the_planted_shapes_in_the_order_of_their_times():
    random, times = np.random.default_rng(0), np.arange(60)
    planted = random.integers(0, 3, 300)
    shapes = np.exp(-0.5 * ((times - np.array([[10], [30], [50]])) / 4) ** 2)
    values = shapes[planted] * random.uniform(0.5, 5, (300, 1)) + random.uniform(0, 9, (300, 1))
    values += random.normal(0, 0.05, values.shape)
    values[random.random(values.shape) < 0.1] = np.nan
    values[0, 10:] = np.nan
    found = features_of(values).r_cluster
    assert found[0] is pd.NA
    assert (found[1:] == planted[1:] + 1).all()


@pytest.mark.parametrize("lacking", [slice(0, 8), slice(0, 5), slice(18, None)])
def test_tracks_that_lack_the_same_times_make_no_cluster_of_their_own(lacking):
    random, since = np.random.default_rng(0), np.arange(30) - 8
    planted = random.integers(0, 3, 400)
    decays = np.exp(-since.clip(0) / np.array([[4], [16], [1000]]))
    values = (decays * (since >= 0))[planted] + random.normal(1, 0.02, (400, 30))
    values[:100, lacking] = np.nan
    found = features_of(values, since).r_cluster
    assert found[100:].notna().all()
    assert (found.dropna() == planted[found.notna()] + 1).all()
    assert found.notna().all() == (lacking != slice(0, 8))  # without the rise, too little is seen


def test_tracks_that_all_lack_some_times_are_clustered():
    random, times = np.random.default_rng(0), np.arange(40)
    slopes, starts = random.choice([-1, 1], (200, 1)), random.integers(0, 17, (200, 1))
    values = slopes * times + random.normal(0, 0.3, (200, 40))
    values[(times < starts) | (times >= starts + 24)] = np.nan
    found = cell_features(nte.Traces.from_arrays({"r": values}), clusters=2).r_cluster
    assert found.tolist() == np.where(slopes[:, 0] < 0, 1, 2).tolist()


def test_flat_cells_are_a_cluster_and_not_magnified_noise():
    traces, truth = Pulses(most=1, width=8).sample(0)
    found = cell_features(traces, clusters=2).ERK_cluster
    assert pd.crosstab(found, truth.ERK_responded).max(axis=1).sum() == len(found)


@pytest.mark.parametrize(("cells", "expected"), [(12, 5), (1, np.hypot(4, 4))])
def test_speed_is_the_step_without_the_drift_of_a_crowd_and_never_spans_a_gap(cells, expected):
    frames = np.arange(7.0) * np.ones((cells, 1))
    places = {"y": 4 * frames, "x": 4 * frames, "drift y": frames, "drift x": 0 * frames}
    traces = nte.Traces.from_arrays({"r": frames})
    speed = with_behaviour(replace(traces, measures=places, gaps={"merge": frames == 3}))["speed"]
    np.testing.assert_allclose(speed[-1] / expected, [np.nan, 1, 1, np.nan, np.nan, 1, 1])


def test_a_measure_as_a_reporter_has_the_gaps_of_the_outlines():
    area, traces = np.array([[90.0, 400, 110]]), nte.Traces.from_arrays({"r": [[1, np.nan, 1]]})
    traces = replace(traces, measures={"area": area}, gaps={"merge": area == 400})
    size = Reporter(name="size", kind="measure", channels=["area"])
    found = with_behaviour(traces, [size])
    np.testing.assert_array_equal(found["size"], [[90, np.nan, 110]])


def test_elongation_is_that_of_scikit_image():
    y, x = np.mgrid[-30:30, -30:30]
    labels = label(np.hstack([(x + y) ** 2 / k + (x - y) ** 2 < 150 for k in (1, 4, 16)]))
    expected = [own.axis_major_length / own.axis_minor_length for own in regionprops(labels)]
    np.testing.assert_allclose(elongation(Objects.of(labels)), expected, rtol=0.01)


def test_shorter_tracks_do_not_lower_a_conditions_area():
    values = np.tile(np.r_[1, 1, np.full(21, 3.0)], (4, 1))
    values[1, 12:], values[2, 5:15], values[3, -1] = np.nan, np.nan, np.nan
    traces = nte.Traces.from_arrays({"ERK": values}, times=np.arange(23) - 2)
    areas = nte.cell_features(traces).ERK_auc
    assert areas.tolist() == pytest.approx([40, np.nan, 40, 38], nan_ok=True)
