from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from napari_te.model.settings.reporters import TraceSettings
from napari_te.sensors.baseline import correct_baseline
from napari_te.sensors.extraction import apply_formulas
from napari_te.sensors.proposals import propose_roles


def value(formula, channels, **settings):
    table = nte.Traces.from_arrays({name: [[level]] for name, level in channels.items()})
    return apply_formulas(
        table, TraceSettings(reporters=[f"R={formula}"], **settings)
    ).values.item()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("ratio:DA/DD", 2.9),
        ("ratio:da/0,invert", 1 / 2.9),
        ("intensity:AA", 400),
        ("corrected:DA/DD/AA,d=0.5,a=0.1", 2),
        ("nfret:DA/DD/AA,d=0.5,a=0.1", 1),
        ("efficiency:DA/DD/AA,d=0.5,a=0.1,G=3", 0.4),
        ("ratio:DA/none", np.nan),
    ],
)
def test_formulas(formula, expected):
    assert value(formula, {"DD": 100, "DA": 290, "AA": 400, "none": -1}) == pytest.approx(
        expected, nan_ok=True
    )


def test_unmixing_recovers_the_dyes():
    seen = {"a": 100 + 0.1 * 300, "b": 0.4 * 100 + 300}
    assert value("ratio:b/a", seen, unmix="a,b", mixing="1,0.1;0.4,1") == pytest.approx(3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ERK", "NAME=KIND"),
        ("ERK=ratio:2", "numerator/denominator"),
        ("ERK=fret:1/2", "'ratio'"),
        ("A=nfret:0/1/2,d=1", "acceptor-only movie"),
        ("A=ktr:1,colour=2", "no such setting"),
    ],
)
def test_a_wrong_reporter_says_how_to_write_it(text, message):
    with pytest.raises(nte.InputError, match=message):
        TraceSettings(reporters=[text])


def test_the_authors_three_cube_ratios_are_reproduced(data):
    folder = data / "three-cube-fret"
    analysis = nte.run(
        *sorted(folder.glob("*RAW*")),
        reporters=["Gi=corrected:w2/w1/w3,d=0.55,a=0.075"],
        normalise=True,
        baseline="2,19",
    )
    published = pd.read_csv(folder / "FRET-ratio_Galphai.csv", index_col=0).to_numpy().T
    assert np.abs(analysis.traces["Gi"][:, 1:135] - published).max() < 0.01


@pytest.mark.parametrize("source", ["baseline", "control"])
def test_bleaching_is_not_fitted_on_the_response(source):
    times = np.arange(-6.0, 14)
    truth = np.array([np.ones(20), np.where(times >= 0, 1.5, 1)]) * [[2], [3]]
    traces = nte.Traces.from_arrays(
        {"A": truth * 0.97 ** (times + 6)}, times, condition=["rest", "EGF"]
    )
    settings = TraceSettings(bleaching=source, normalise=True)
    assert correct_baseline(traces, settings, "rest")["A"] == pytest.approx(truth / truth[:, :1])


def test_an_excluded_cell_has_no_say_in_the_bleaching():
    times = np.arange(-6.0, 4)
    traces = nte.Traces.from_arrays({"A": np.array([[0.97], [0.5]]) ** (times + 6)}, times)
    traces = replace(traces, cells=traces.cells.assign(excluded=["", "by hand"]))
    assert correct_baseline(traces, TraceSettings(bleaching="baseline"))["A"][0] == pytest.approx(1)


def test_a_gap_in_the_baseline_does_not_lower_it():
    traces = nte.Traces.from_arrays({"A": [[2, np.nan, 4, 6]]}, [-3, -2, -1, 0])
    assert correct_baseline(traces, TraceSettings(normalise=True))["A"][0, -1] == 2


def test_a_cell_without_a_baseline_is_excluded_with_that_reason():
    traces = nte.Traces.from_arrays({"A": [[2, 4, 6], [np.nan, np.nan, 5]]}, [-2, -1, 0])
    normalised = correct_baseline(traces, TraceSettings(normalise=True))
    assert normalised["A"][0] == pytest.approx([2 / 3, 4 / 3, 2])
    assert normalised.cells.excluded.tolist() == ["", "no baseline"]
    with pytest.raises(nte.InputError, match="no baseline"):
        correct_baseline(replace(traces, times=np.arange(3.0)), TraceSettings(normalise=True))


@pytest.mark.parametrize(
    ("names", "segment", "formulas"),
    [
        (["CFP", "YFP", "FRET", "H2B-mCherry"], ("H2B-mCherry",), [("ratio", ("FRET", "CFP"))]),
        (["mTurquoise2", "Venus"], ("Venus", "mTurquoise2"), [("ratio", ("Venus", "mTurquoise2"))]),
        (["Hoechst", "ERK-KTR"], ("Hoechst",), [("ktr", ("ERK-KTR",))]),
        (["0", "1"], ("0",), []),
    ],
)
def test_roles_are_proposed_from_names(names, segment, formulas):
    found, reporters = propose_roles(names)
    assert (found, [(r.kind, r.channels) for r in reporters]) == (segment, formulas)
