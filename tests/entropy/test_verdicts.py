"""A small, seeded version of benchmarks/calibration.py."""

from dataclasses import replace

import numpy as np
import pytest

import napari_te as nte
from benchmarks.calibration import any_false_call, coupled_frames, period_calls
from benchmarks.scenarios import KIND_A, KIND_B, LATE, REVERSE, UNLINKED
from napari_te.model import reasons
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated

FAST = {"replicates": 199}
PAPER, SIGNIFICANT, PRECEDES, DIRECTED = range(4)


def rates(function, scenario, runs, **options):
    return np.mean([function(scenario, FAST | options, seed) for seed in range(runs)], axis=0)


@pytest.mark.parametrize("options", [{}, {"lags": [2], "window": 3}])
def test_significant_has_its_level_and_not_twice_or_half_that(options):
    """At a level of 0.3, 200 runs tell it from 0.15 and 0.6 beyond doubt."""
    scenario = Scenario(cells=60, frames=16, fields=3, field_noise=0.7, noise_spread=0.6)
    assert 0.2 < rates(any_false_call, scenario, 200, alpha=0.3, **options)[SIGNIFICANT] < 0.39


def test_precedes_has_its_level():
    """A slow shared signal is always significant, so that the asymmetry alone decides."""
    scenario = Scenario(cells=150, frames=16, shared_noise=3, shared_memory=0.9)
    called = rates(any_false_call, scenario, 200, alpha=0.3)
    assert called[SIGNIFICANT] > 0.95
    assert 0.12 < called[PRECEDES] < 0.39


@pytest.mark.parametrize(
    ("cases", "rung"),
    [(KIND_A, SIGNIFICANT), (KIND_B, PRECEDES), (REVERSE, PRECEDES), (UNLINKED, DIRECTED)],
    ids=["artefacts", "shared signals", "reverse", "responses"],
)
def test_false_calls_are_rare_in_the_benchmarks_cases(cases, rung):
    smaller = [replace(own, cells=min(own.cells, 600)) for own in cases.values()]
    each = np.array([rates(any_false_call, own, 12)[rung] for own in smaller])
    assert each.max() <= 4 / 12
    assert each.mean() <= 0.09


def test_responses_alone_precede_and_say_what_would_settle_it():
    result = nte.screen(Stimulated(size_spread=0.6).sample(0))
    period = result.periods.query("precedes").iloc[0]
    assert (period.source, period.reason) == ("x", reasons.RESPONSE)
    assert "x precedes y (positive)" in result.summary
    assert "image more cells" in result.summary
    assert not any(word in result.summary.lower() for word in ("drives", "activat", "inhibit"))


@pytest.mark.parametrize(
    "scenario",
    [
        Stimulated(50, link=0.6),
        Stimulated(100, link=-0.6),
        Stimulated(200, link=-0.6, shared_noise=1),
    ],
)
def test_a_lasting_link_is_directed_with_its_sign(scenario):
    _, right, wrong, _ = rates(period_calls, scenario, 30)
    assert right >= 0.8
    assert wrong == 0


@pytest.mark.parametrize("case", LATE)
def test_a_late_link_is_not_directed_at_the_onset(case):
    _, right, _, early = rates(period_calls, LATE[case], 12)
    assert right > 0.7
    assert early <= 1 / 12


@pytest.mark.parametrize("lag", [1, 2, 4, 7, 11])
def test_a_period_has_the_links_time_sign_delay_and_size(lag):
    scenario = Scenario(cells=400, coupling=-0.5, coupled=(25, 45), lag=lag)
    result = nte.screen(scenario.sample(0))
    (period,) = result.periods.query("directed").itertuples()
    assert (period.source, period.start, period.end, period.sign) == ("x", 25, 44, -1)
    assert period.lag == lag
    frames = result.table.query("source == 'x' and 25 <= time < 45")
    assert frames.directed.mean() > 0.8
    assert (frames.sign == -1).all()
    assert period.ci_low < period.te < period.ci_high < 1.3 * period.te
    assert period.te == pytest.approx(frames.te.mean(), rel=0.3)
    assert "x drives y (inhibiting) at frames 25 to 44" in result.summary


def test_a_link_that_shared_noise_hides_at_its_delay_is_sized_where_it_predicts():
    for seed in range(8):
        periods = nte.screen(Stimulated(400, link=0.6, shared_noise=0.7).sample(seed)).periods
        directed = periods.query("directed")
        assert len(directed)
        assert (directed.ci_low > 0).all()


def test_the_interval_of_a_period_covers_the_long_run_value():
    scenario = Scenario(cells=80, frames=12, coupling=0.3, coupled=(0, 12))

    def whole_course(scenario, seed):
        options = {"lags": [1], "period": "0:", "confidence": 0.9, **FAST}
        return nte.screen(scenario.sample(seed), **options).links.iloc[0]

    truth = whole_course(replace(scenario, cells=20_000), 999).te
    rows = [whole_course(scenario, seed) for seed in range(80)]
    assert 0.8 < np.mean([row.ci_low < truth < row.ci_high for row in rows]) < 0.98


@pytest.mark.parametrize("seed", range(6))
def test_the_ladder_is_consistent(seed):
    random = np.random.default_rng(seed)
    scenario = Stimulated(
        int(random.integers(30, 500)),
        link=random.normal(0, 1.5),
        shared_noise=random.random(),
        gaps=0.2 * random.random(),
        fields=int(random.integers(1, 20)),
    )
    options = [{}, {"lags": [1, 3]}, {"window": 4}][seed % 3]
    result = nte.screen(scenario.sample(seed), **options)
    table, links = result.table, result.links
    assert table.significant.equals(table.te_adjusted > table.threshold_adjusted)
    for rows in (table, links):
        assert rows.significant.equals(rows.p_adjusted <= 0.05)
        assert (rows.directed <= rows.precedes).all()
        assert (rows.precedes <= rows.significant).all()
        assert (rows.reason[rows.significant] == "").equals(rows.directed[rows.significant])
    assert len(links.query("start == 0 and end == 47")) == 2
    reach = (options.get("window", 1) - 1) / 2
    for row in table.query("significant").itertuples():
        near = result.periods.query(f"start <= {row.time + reach} and end >= {row.time - reach}")
        near = near[near.source == row.source]
        assert (row.directed, row.sign) in set(zip(near.directed, near.sign, strict=True))


def test_a_chosen_period_alone_is_tested_and_needs_fewer_cells():
    scenario = Scenario(cells=45, coupling=0.22)
    chosen, sought = (
        rates(period_calls, scenario, 30, **own)[0] for own in ({"period": "20:27"}, {})
    )
    assert chosen > sought + 0.15
    traces = replace(Scenario(coupling=0.5).sample(0), times=60.0 * np.arange(64), time_unit="s")
    for period in ("20:27,40:50", "1200s:1620s, 2400:3000", [(20, 27), (40, 50)]):
        result = nte.screen(traces, period=period)
        rows = result.periods.query("source == 'x'")
        assert rows[["start", "end", "directed"]].to_numpy().tolist() == [
            [1200, 1620, True],
            [2400, 3000, False],
        ]
    assert "No link from x to y was found at 40 to 50 min" in result.summary
    outside = nte.screen(traces, period=(40, 50)).table.query("significant")
    assert set(outside.reason) == {reasons.OUTSIDE}


def test_an_unknown_delay_would_look_directed_and_a_known_one_says_why_not():
    traces = Scenario(cells=600, shared_noise=2, shared_memory=0.5, delay=0.5).sample(0)
    assert nte.screen(replace(traces, delays={})).links.directed.any()
    for result in (nte.screen(traces), nte.screen(replace(traces, delays={}), delays="0,0.5")):
        assert not result.links.precedes.any()
        assert reasons.DELAY in set(result.links.reason)


def test_a_true_link_survives_a_known_delay():
    for delay in (0, 0.5):
        traces = replace(Scenario(coupling=0.6).sample(0), delays={"x": delay, "y": 0.5 - delay})
        assert nte.screen(traces, lags=[1]).table.directed.sum() >= 7


@pytest.mark.parametrize("coupling", [0.22, -0.22])
def test_directed_frames_are_as_many_as_the_papers_rule_finds(coupling):
    found = rates(coupled_frames, Scenario(cells=500, coupling=coupling), 12, lags=[1])
    assert found[DIRECTED] >= found[PAPER] > 0.5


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
        calls = nte.screen(traces, **options).links.query("directed")
        return set(calls.source + calls.target)

    assert links(lags=[2]) == {"xz", "zy", "xy"}
    assert links(lags=[2], given="x,y,z") == links(given="x,y,z") == {"xz", "zy"}
