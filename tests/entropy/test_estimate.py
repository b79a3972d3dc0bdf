"""The estimate and the paper's bootstraps, against literal versions and published numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import napari_te as nte
from napari_te.entropy import sample
from napari_te.entropy.baselines import closes_a_baseline
from napari_te.model import reasons
from napari_te.simulate.artefacts import Scenario


def least_squares_te(target, own_past, source_past):
    def unexplained(*columns):
        design = np.column_stack([np.ones(len(target)), *columns])
        return np.sum((target - design @ np.linalg.lstsq(design, target)[0]) ** 2)

    return 0.5 * np.log(unexplained(own_past) / unexplained(own_past, source_past))


def lagged(traces, row):
    x, y, t = traces[row.source], traces[row.target], int(row.time)
    columns = np.column_stack([y[:, t], y[:, t - row.target_lag : t], x[:, t - row.source_lag : t]])
    return columns[np.isfinite(columns).all(axis=1)]


def te_of(columns, target_lag):
    return least_squares_te(columns[:, 0], *np.split(columns[:, 1:], [target_lag], axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_estimate_is_least_squares_on_the_complete_cells(seed):
    traces = Scenario(
        cells=90, frames=12, coupling=0.5, coupled=(0, 12), gaps=0.07, fields=4
    ).sample(seed)
    table = nte.screen(traces, lags=[1, 3], target_lags=[1, 2]).table
    assert table.te.isna().equals(table.time < table[["source_lag", "target_lag"]].max(axis=1))
    for row in table.dropna(subset="te").itertuples():
        columns = lagged(traces, row)
        assert row.n_cells == len(columns)
        assert row.te == pytest.approx(te_of(columns, row.target_lag), abs=1e-10)


@pytest.mark.parametrize(("cells", "lag", "coupling"), [(40, 1, 0.9), (120, 3, 0.3), (60, 2, 0.0)])
def test_fast_bootstrap_matches_a_literal_one(cells, lag, coupling):
    traces = Scenario(cells=cells, frames=10, coupling=coupling, coupled=(0, 10)).sample(1)
    table = nte.screen(
        traces, lags=[lag], confidence=0.9, threshold_level=0.05, replicates=20_000
    ).table
    row = next(table[(table.source == "x") & (table.time == 6)].itertuples())
    covariance = np.cov(lagged(traces, row).T)
    unrelated = covariance.copy()
    unrelated[: lag + 1, lag + 1 :] = unrelated[lag + 1 :, : lag + 1] = 0
    random = np.random.default_rng(0)

    def literal(matrix):
        draws = random.multivariate_normal(np.zeros(len(matrix)), matrix, (4000, cells))
        return np.array([te_of(draw, lag) for draw in draws])

    replicates = literal(covariance)
    assert np.mean(replicates < row.ci_low) == pytest.approx(0.05, abs=0.012)
    assert np.mean(replicates > row.ci_high) == pytest.approx(0.05, abs=0.012)
    assert np.mean(literal(unrelated) > row.threshold) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize(
    ("condition", "suffix", "feedback"), [("wild", "wt", [3, 4]), ("mutant", "1131", [])]
)
def test_the_published_code_is_reproduced(data, condition, suffix, feedback):
    folder = data / "imaizumi2022"
    traces = nte.read_traces(
        folder / f"sos_{suffix}.csv", folder / f"raf_{suffix}.csv", names="SOS,RAF"
    )
    table = nte.screen(traces, lags=[1, 2, 3]).table
    published = pd.read_csv(folder / "published-code-results.csv").query(
        "condition == @condition and time >= 1"
    )
    both = table.merge(
        published,
        on=["source", "target", "source_lag", "target_lag", "time"],
        suffixes=("", "_paper"),
    )
    assert len(both) == 60 * 18
    assert (both.te - both.te_paper).abs().max() < 1e-5
    clear = both[both.ci_low > 0.005]
    for rows, name in ((both, "ci_high"), (both, "threshold"), (clear, "ci_low")):
        assert (rows[name] / rows[f"{name}_paper"]).median() == pytest.approx(1, abs=0.06)
    calls = table.query("source_lag == 1 and target_lag == 1 and paper_rule")
    assert calls[calls.source == "SOS"].time.tolist() == [1]
    assert calls[calls.source == "RAF"].time.tolist() == feedback
    assert not table.query("source == 'RAF' and time < 10").directed.any()


def test_units_offsets_order_and_threads_do_not_matter():
    traces = Scenario(cells=120, frames=30, coupling=0.5, fields=5, noise_spread=0.4).sample(0)
    expected = nte.screen(traces, seed=3).table
    shuffled = traces.select(np.random.default_rng(0).permutation(120))
    with threadpool_limits(2):
        pd.testing.assert_frame_equal(
            nte.screen(shuffled, seed=3).table, expected, check_exact=True
        )
    rescaled = replace(
        traces,
        values=traces.values * np.array([1e-45, 1e6])[:, None, None]
        + np.array([0, 1e9])[:, None, None],
    )
    pd.testing.assert_frame_equal(
        nte.screen(rescaled, seed=3).table, expected, rtol=1e-3, atol=2e-3
    )
    assert not nte.screen(traces, seed=4).table.p_adjusted.equals(expected.p_adjusted)
    assert np.allclose(
        nte.screen(traces, seed=3, unit="bits").table.te, expected.te / np.log(2), equal_nan=True
    )


@pytest.mark.parametrize("window", [1, 3])
def test_blocks_of_frames_give_the_result_of_one_block(monkeypatch, window):
    traces = Scenario(cells=80, frames=50, coupling=0.6, gaps=0.03).sample(0)
    whole = nte.screen(traces, lags=[2], window=window)
    monkeypatch.setattr(sample, "BLOCK_VALUES", 1)
    blocked = nte.screen(traces, lags=[2], window=window)
    for name in ("table", "links", "evidence"):
        pd.testing.assert_frame_equal(getattr(blocked, name), getattr(whole, name), atol=1e-4)


def test_dependent_and_constant_frames_get_a_reason_and_no_spike():
    values = np.random.default_rng(0).normal(5, 1, (2, 200, 10))
    values /= values[:, :, :3].mean(axis=2, keepdims=True)
    values[1, :, 7] = 0.1
    table = nte.screen(nte.Traces.from_arrays({"x": values[0], "y": values[1]}), lags=[2, 3]).table
    forward = table.query("source == 'x' and source_lag == 2 and target_lag == 2").set_index("time")
    assert forward.reason[2] == reasons.NORMALISED
    assert forward.reason[7] == "the target is constant"
    assert table.te.max() < 0.1
    assert table[table.time.isin([3, 8])].te.notna().all()


def test_a_target_that_its_own_past_gives_has_no_estimate():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 6))
    y[:, 4] = 2 * y[:, 3] + y[:, 2]
    table = nte.screen(nte.Traces.from_arrays({"x": x, "y": y}), lags=[2]).table
    assert table.reason[4] == "the target's own past determines it"


@pytest.mark.parametrize("first", [0, 3])
def test_the_end_of_a_normalised_baseline_does_not_turn_shared_noise_into_a_call(first):
    random = np.random.default_rng(0)
    values = 20 + random.normal(size=(2, 300, 8)) + random.normal(size=(300, 8))
    values[random.random(values.shape) < 0.03] = np.nan
    values /= np.nanmean(values[:, :, first : first + 3], axis=2, keepdims=True)
    traces = nte.Traces.from_arrays({"x": values[0].round(3), "y": values[1].round(3)})
    table = nte.screen(traces, lags=[2], target_lags=[1]).table
    assert table[table.time > first + 2].te.notna().all()
    last = table[table.time == first + 2]
    assert (last.reason == reasons.NORMALISED).all()
    assert not (last.significant | last.paper_rule).any()


def test_gaps_do_not_pass_for_a_normalised_baseline():
    random = np.random.default_rng(0)
    values = np.where(random.random((200, 40, 60)) < 0.2, np.nan, random.normal(size=(200, 40, 60)))
    assert not np.any([closes_a_baseline(own) for own in values])


def test_a_link_that_only_the_shortest_lags_reach_has_its_size():
    x, y = np.random.default_rng(0).normal(size=(2, 300, 12))
    y[:, 1] += x[:, 0]
    result = nte.screen(nte.Traces.from_arrays({"x": x, "y": y}), lags=[1, 3])
    (period,) = result.periods.itertuples()
    assert (period.start, period.end, period.lag, period.n_cells) == (1, 1, 1, 300)
    assert period.te == pytest.approx(least_squares_te(y[:, 1], y[:, 0], x[:, 0]))


def test_no_lag_spans_a_pause_or_a_dropped_frame():
    values = np.random.default_rng(0).normal(size=(2, 60, 12))
    values[:, :, 9] = np.nan
    times = [0, 1.05, 2, 2.95, 4, 7.4, 8.4, 9.4, 10.4, 11.4, 12.4, 13.4]
    table = nte.screen(
        nte.Traces.from_arrays({"x": values[0], "y": values[1]}, times), lags=[1]
    ).table
    forward = table[table.source == "x"]
    assert np.flatnonzero(forward.te.isna()).tolist() == [0, 5, 9, 10]
    assert forward.reason[[5, 9, 10]].tolist() == [reasons.UNEVEN, *[reasons.NOT_TAKEN] * 2]


def test_a_reporter_taken_every_third_frame_is_screened_at_its_own_pace():
    traces = Scenario(frames=10, coupling=0.8, coupled=(0, 10)).sample(0)
    x, y = np.repeat(traces["x"], 3, axis=1), np.full((250, 30), np.nan)
    y[:, ::3] = traces["y"]
    result = nte.screen(nte.Traces.from_arrays({"x": x, "y": y}), lags=[1])
    assert np.allclose(result.table.te, nte.screen(traces, lags=[1]).table.te, equal_nan=True)
    assert "every 3 frames" in result.summary


@pytest.mark.parametrize(
    ("shape", "change", "options", "message"),
    [
        ((50, 10), lambda v: {"x": v[0]}, {}, "needs two reporters"),
        ((50, 10), lambda v: {"x": v[0], "y": 0 * v[1] + 0.3}, {}, "y is constant"),
        ((50, 10), lambda v: {"x": v[0], "y": np.nan * v[1]}, {}, "y has no values"),
        ((50, 10), lambda v: {"x": v[0], "y": v[0]}, {}, "repeats what is known"),
        ((7, 10), None, {"lags": [3]}, "Too few cells"),
        ((50, 3), None, {"lags": [3]}, "Too few frames"),
        ((50, 10), None, {"lags": [0]}, "lags"),
        ((50, 10), None, {"given": ["area"]}, "no reporter or measure named area"),
        ((50, 10), None, {"control": "none"}, "not among the conditions"),
        ((50, 10), None, {"period": "2-5"}, "write a period as start:end"),
        ((50, 10), None, {"period": "5:2"}, "ends before it starts"),
        ((50, 10), None, {"period": "20:30"}, "No frame lies in the period 20:30.*0 to 9"),
        ((50, 10), None, {"period": "2:5min"}, "no such unit"),
    ],
)
def test_bad_input_names_its_cause(shape, change, options, message):
    values = np.random.default_rng(0).normal(size=(2, *shape))
    arrays = change(values) if change else {"x": values[0], "y": values[1]}
    with pytest.raises(nte.InputError, match=message):
        nte.screen(nte.Traces.from_arrays(arrays), **options)


def test_few_cells_are_pointed_out():
    assert "few cells" in nte.screen(Scenario(cells=30).sample(0)).summary
    assert "few cells" not in nte.screen(Scenario().sample(0), lags=[1]).summary


@pytest.mark.parametrize("seed", range(60))
def test_odd_shapes_and_gaps_give_a_result_or_a_message(seed):
    random = np.random.default_rng(seed)
    cells, frames = random.choice([6, 9, 30, 120]), random.choice([2, 3, 4, 7, 20])
    values = random.normal(size=(3, cells, frames)).cumsum(axis=2)
    values[1, :, 1:] += random.choice([0, 3]) * values[0, :, :-1]
    values[random.random(values.shape) < random.choice([0, 0.1, 0.5])] = np.nan
    values[random.integers(3), :, random.integers(frames)] = random.choice([np.nan, 1.0])
    values = np.round(values) if seed % 4 == 0 else values
    traces = nte.Traces.from_arrays(
        dict(zip("xyz", values, strict=True)),
        times=np.cumsum(random.choice([1, 1, 1, 1, 3.3], frames)),
        field=random.integers(random.choice([1, 3, 200]), size=cells),
        condition=random.choice(3, size=cells, p=[0.6, 0.38, 0.02]),
    )
    options = [{}, {"lags": [1], "window": 2}, {"given": "z", "delays": "0,0.4,0"}][seed % 3]
    try:
        result = nte.screen(traces, swap_control=seed % 5 == 0, replicates=100, **options)
        scan = nte.scan_lags(traces)
    except nte.InputError:
        return
    assert result.table.te.dropna().between(0, 20).all()
    assert result.table.significant.equals(result.table.p_adjusted <= 0.05)
    assert np.isfinite(scan.table.te).all()
    assert "nan" not in result.summary
