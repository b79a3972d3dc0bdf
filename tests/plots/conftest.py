import pandas as pd
import pytest

import napari_te as nte
from napari_te.simulate.stimulated import Stimulated


@pytest.fixture(scope="session")
def linked(tmp_path_factory):
    """x raises y in "on", lowers it in "off", and leaves it alone in "none", from frame 4 to 16."""
    parts = [
        Stimulated(200, 20, link, (4, 16), size=0).sample(seed, name).to_dataframe()
        for seed, (name, link) in enumerate({"on": 1.5, "none": 0, "off": -1.5}.items())
    ]
    path = tmp_path_factory.mktemp("linked") / "traces.csv"
    pd.concat(parts).to_csv(path, index=False)
    options = {"order": "off", "events": "EGF@4", "groups": "high:x_peak=2:", "replicates": 100}
    return nte.run(path, lags=[1], **options)
