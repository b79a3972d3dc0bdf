import pandas as pd

import napari_te as nte
from napari_te.entropy import sharing
from napari_te.simulate.stimulated import Stimulated


def test_threads_give_the_result_of_one(monkeypatch):
    traces = nte.Traces.pool([Stimulated(60, 20, link=1).sample(n, f"c{n}") for n in range(3)])
    alone = nte.screen(traces)
    monkeypatch.setattr(sharing, "FEWEST_VALUES", 0)
    monkeypatch.setattr(sharing, "cores", lambda: 4)
    shared = nte.screen(traces)
    for name in ("table", "links", "differences", "comparison", "correlograms"):
        pd.testing.assert_frame_equal(getattr(shared, name), getattr(alone, name), check_exact=True)
