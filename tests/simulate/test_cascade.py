import numpy as np
import pytest

import napari_te as nte


@pytest.mark.parametrize(
    "model",
    [nte.Cascade(steps=3), nte.Cascade(observation_noise=0.05, mean=np.arange(30)[:, None])],
)
def test_the_estimate_approaches_the_exact_value(model):
    table = nte.screen(model.sample(20_000), lags=[2], target_lags=[1], replicates=100).table
    for source in "xy":
        assert np.allclose(
            table[table.source == source].te,
            model.exact_te(2, 1, source),
            atol=0.025,
            equal_nan=True,
        )


def test_two_steps_match_the_closed_form():
    # At frame 1, x is pure state noise that y has not seen: the gain is beta² of y's own noise.
    assert nte.Cascade(beta=0.7).exact_te()[1] == pytest.approx(0.5 * np.log(1 + 0.7**2))


@pytest.mark.parametrize("steps", [2, 3, 4, 5])
def test_exact_te_is_one_way_and_saturates_at_the_length(steps):
    model = nte.Cascade(steps=steps)
    assert np.nanmax(np.abs(model.exact_te(2, steps, source="y"))) < 1e-6
    by_lag = np.array([model.exact_te(lag, 3)[8:] for lag in range(1, 8)])
    assert (np.diff(by_lag, axis=0) > -1e-7).all()
    shares = by_lag.mean(axis=1) / by_lag[-1].mean()
    assert shares[steps - 2] > 0.85
    assert steps == 2 or shares[steps - 3] < 0.55


def test_with_200_cells_the_rule_rejects_points_whose_interval_overshoots():
    model, overshoots = nte.Cascade(steps=4), 0
    truth = model.exact_te(3, 3)
    for seed in range(10):
        rows = nte.screen(model.sample(200, seed), lags=[3]).table.query(
            "source == 'x' or source == 'y'"
        )
        small = np.concatenate([truth, 0 * truth]) < 1e-4
        above = small & (rows.ci_low > np.concatenate([truth, 0 * truth]))
        overshoots += above.sum()
        assert not rows.paper_rule[above].any()
    assert overshoots > 50
