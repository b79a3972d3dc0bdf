"""The correlogram, the swapped partners, and pairs whose order is known."""

import numpy as np
import pytest

import napari_te as nte
from benchmarks import real_links
from napari_te.entropy.swapping import swap_partners
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated


def test_the_correlogram_is_the_literal_one():
    traces = Scenario(frames=30, coupling=0.5, coupled=(0, 30), lag=2).sample(0)
    table = nte.screen(nte.Traces.from_arrays({"y": traces["y"], "x": traces["x"]})).correlograms
    y, x = (own - own.mean(axis=0) for own in (traces["y"], traces["x"]))
    y, x = (own - own.mean(axis=1, keepdims=True) for own in (y, x))
    assert set(table.source) == {"y"}
    for row in table.itertuples():
        first, second, lag = (y, x, row.lag) if row.lag >= 0 else (x, y, -row.lag)
        literal = np.mean(first[:, : 30 - lag] * second[:, lag:]) / (x.std() * y.std())
        assert row.before == pytest.approx(literal, abs=0.015)
        assert row.before_low < literal < row.before_high
    assert table.lag[table.before.idxmax()] == -2


def test_removing_the_response_flattens_the_correlogram_of_unlinked_pathways():
    table = nte.screen(Stimulated(size_spread=0.6).sample(0)).correlograms
    assert table.before.max() > 0.4
    assert np.mean((table.after_low < 0) & (table.after_high > 0)) > 0.9


def test_an_excluded_cell_is_nobodys_partner():
    traces = Stimulated(30, frames=12).sample(0)
    traces.cells.loc[::3, "excluded"] = "dim"
    before, after = (own.kept()["y"][:, 0] for own in (traces, swap_partners(traces)))
    assert sorted(after) == sorted(before)


def test_swapped_partners_keep_each_trace_field_and_response_and_part_all_reporters():
    base = Stimulated(203, size_spread=0.8, fields=2).sample(0)
    arrays = {"x": base["x"], "y": base["y"], "z": 2 * base["y"]}
    traces = nte.Traces.from_arrays(arrays, field=base.cells.field)
    swapped = swap_partners(traces)
    origins = np.array(
        [
            [own[:, 0].tolist().index(v) for v in new[:, 0]]
            for own, new in zip(traces.values, swapped.values, strict=True)
        ]
    )
    assert (np.sort(origins) == np.arange(203)).all()
    assert all(len(set(cell)) == 3 for cell in origins.T)
    assert np.mean(traces.cells.field.to_numpy()[origins] == traces.cells.field.to_numpy()) > 0.97
    assert np.corrcoef(swapped["x"][:, 9:25].mean(1), swapped["y"][:, 9:25].mean(1))[0, 1] > 0.7


def test_the_control_loses_a_true_link_and_keeps_what_the_responses_fake():
    result = nte.screen(Stimulated(link=0.8, size_spread=0.6).sample(0), swap_control=True)
    assert result.links.directed.any()
    assert result.swapped.precedes.any()
    assert not result.swapped.directed.any()
    assert "The responses alone let one reporter precede another" in result.summary


def test_known_orders_are_found_in_real_data(data):
    for name, source, target in (("ms2-pp7", "MS2", "PP7"), ("polii", "Ser5ph", "mRNA")):
        traces = nte.read_traces(data / "known-links" / f"{name}.csv.gz", columns=[source, target])
        calls = nte.screen(traces).links.query("precedes")
        assert set(zip(calls.source, calls.sign, strict=True)) == {(source, 1)}
        assert f"{source} → {target}: saturates" in nte.scan_lags(traces).summary
    far = nte.read_traces(
        data / "known-links" / "polii.csv.gz", columns="CTD_far,Ser5ph_far,mRNA_far"
    )
    assert not nte.screen(far).links.directed.any()


def test_real_responses_and_a_nuclear_marker_drive_nothing(data):
    traces = real_links.ktr()
    links = nte.screen(traces).links
    marker = links[(links.source == "nuclei") | (links.target == "nuclei")]
    assert marker.precedes.any()
    assert not marker.directed.any()
    pair = real_links.only(traces, "ERK", "Akt")
    calls = np.array([real_links.swapped_calls(pair, seed) for seed in range(12)])
    assert calls[:, 1].sum() >= 9
    assert calls[:, 2].sum() <= 1
