from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, signal

import napari_te as nte
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated

FRAMES = np.arange(48)


def warnings(traces, change=lambda values: values):
    notes = nte.screen(replace(traces, values=change(traces.values)), lags=[1]).notes
    return " ".join(note for note in notes if "look" in note or "repeat" in note)


@pytest.mark.parametrize("digits", [2, 12])
def test_held_values_are_gaps_and_make_no_direction(digits):
    traces = Scenario(shared_noise=1.5, shared_memory=0.9).sample(0)
    held, skipped = traces.values.round(digits), traces.values.round(digits)
    held[1, :, 1::2], skipped[1, :, 1::2] = held[1, :, ::2], np.nan
    result, right = (nte.screen(replace(traces, values=own)) for own in (held, skipped))
    assert not result.links.precedes.any()
    expected = pytest.approx(right.table.te.tolist(), abs=0.3 * 0.1**digits, nan_ok=True)
    assert result.table.te.tolist() == expected
    assert any("of the 16,000 values of y only repeat" in note for note in result.notes)


@pytest.mark.parametrize(
    ("word", "change"),
    [
        ("interpolated", lambda y: np.interp(FRAMES, FRAMES[::2] * 1.03, y[::2]).round(4)),
        ("smoothed", lambda y: ndimage.uniform_filter1d(y, 3)),
        ("smoothed", lambda y: ndimage.uniform_filter1d(y, 5)),
        ("smoothed", lambda y: signal.savgol_filter(y, 5, 2)),
    ],
)
def test_made_up_values_get_a_warning(word, change):
    said = warnings(Stimulated(60).sample(0), lambda own: np.apply_along_axis(change, 2, own))
    assert f"The traces of x, y look {word}" in said


@pytest.mark.parametrize(
    "change", [np.asarray, np.round, lambda own: own.clip(0, 5), lambda own: own.cumsum(axis=2)]
)
def test_rounded_clipped_or_slow_values_get_none(change):
    assert not warnings(Stimulated(60).sample(1), change)


def test_published_tables(data):
    paper = nte.read_traces(*(data / "imaizumi2022" / f"{n}_wt.csv" for n in ("sos", "raf")))
    assert not warnings(paper)
    for name, word in (("polii-running-average", "smoothed"), ("knirps-eve", "interpolated")):
        assert word in warnings(nte.read_traces(data / "known-links" / f"{name}.csv.gz"))


def test_an_unknown_delay_is_said_where_it_could_matter():
    linked, unlinked = Stimulated(100, link=0.8).sample(0), Scenario(50).sample(0)
    results = nte.screen(linked), nte.screen(linked, delays=[0, 0]), nte.screen(unlinked)
    said = [any("exposures is unknown" in note for note in own.notes) for own in results]
    assert said == [True, False, False]
