from dataclasses import replace

import napari_te as nte
from napari_te.plots.shown import Shown


def test_plots_show_only_the_kept_cells_of_the_chosen_conditions():
    traces = nte.Traces.from_arrays({"r": [[1, 2]] * 5}, condition=[*"aabbc"])
    traces = replace(traces, cells=traces.cells.assign(excluded=["", "dim", "", "", "by hand"]))
    for chosen, expected in {(): {"a": [0], "b": [2, 3]}, ("a",): {"a": [0]}}.items():
        groups = Shown(traces, chosen).groups
        assert {name: rows.tolist() for name, rows in groups.items()} == expected
