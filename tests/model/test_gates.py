import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path

import napari_te as nte
from napari_te.model.cell_table import inside
from napari_te.model.gates import Lasso, parse_gate
from napari_te.model.settings.workbench import GateSettings

CELLS = pd.DataFrame(
    {
        "ERK_peak": [1.0, 1.2, 2.0, np.nan],
        "ERK_pulses": pd.array([0, 1, 3, None], "Int64"),
        "ERK_responded": pd.array([False, True, True, None], "boolean"),
        "condition": ["EGF 0,5", "rest", "EGF 5", "rest"],
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("ERK_peak=1.2:", [1, 2]),
        ("erk_peak = :1.2", [0, 1]),
        ("ERK_peak=:", [0, 1, 2]),
        ("ERK_pulses=1:", [1, 2]),
        ("ERK_pulses=0,3", [0, 2]),
        ("ERK_pulses=7", []),
        ("ERK_responded=Yes", [1, 2]),
        ("ERK_responded=false", [0]),
        ("condition=EGF 0,5", [0]),
        ("condition=rest, egf 5", [1, 2, 3]),
    ],
)
def test_a_gate_holds_its_cells_also_once_written_out(text, rows):
    for gate in (parse_gate(text), parse_gate(str(parse_gate(text)))):
        assert np.flatnonzero(inside(gate, CELLS)).tolist() == rows


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ERK_peak>1.2", "write a gate such as"),
        ("ERK_peak>=1.2", "write a gate such as"),
        ("ERK_peak=1,2:", "decimal points"),
        ("ERK_peak=nan:", "write a gate"),
        ("ERK_peak=2:1", "ends below"),
        ("a,b=1 2;3 4", "three corners"),
        ("ERK_peak=1.2", "needs a range"),
        ("ERK_peek=1:", "Did you mean ERK_peak"),
        ("condition=1:", "holds names"),
        ("condition=rst", "Its values are: EGF 0,5, rest"),
        ("ERK_responded=maybe", "No cell has"),
    ],
)
def test_a_gate_that_cannot_be_meant_is_refused(text, cause):
    with pytest.raises(nte.InputError, match=cause):
        inside(parse_gate(GateSettings(keep=text).keep[0]), CELLS)


@pytest.mark.parametrize("seed", range(3))
def test_a_lasso_holds_what_matplotlib_finds_in_it(seed):
    random = np.random.default_rng(seed)
    corners, points = random.normal(size=(7, 2)), random.normal(size=(500, 2))
    gate = parse_gate(str(Lasso(("a", "b"), corners.tolist())))
    found = inside(gate, pd.DataFrame(points, columns=["a", "b"]))
    assert found.any()
    np.testing.assert_array_equal(found, Path(corners).contains_points(points))


def test_a_cell_that_lacks_a_feature_is_outside_a_lasso_around_zero():
    gate = parse_gate("ERK_peak,ERK_pulses=-9 -9;-9 9;9 9;9 -9")
    assert inside(gate, CELLS).tolist() == [True, True, True, False]
