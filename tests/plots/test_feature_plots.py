import numpy as np

import napari_te as nte
from napari_te.plots.drawing import Drawing
from napari_te.plots.features import draw_features


def test_a_wild_cell_is_marked_at_the_edge_and_does_not_flatten_the_others():
    values = np.random.default_rng(0).uniform(1, 2, (300, 1))
    values[7] = 50
    cells = nte.cell_features(nte.Traces.from_arrays({"r": values}))
    draw_features(drawing := Drawing.new((4, 3)), cells, ["r_peak"], ["all"])
    axes = drawing.figure.axes[0]
    assert 2 < axes.get_ylim()[1] < 3
    assert [line.get_marker() for line in axes.lines].count("^") == 1
