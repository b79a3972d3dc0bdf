"""The reason that a gate leaves decides whether the screen looks at the cell again."""

import numpy as np
import pytest

import napari_te as nte
from napari_te.model.gates import GATED, GATED_BY_RESPONSE
from napari_te.model.settings.workbench import FeatureSettings, GateSettings
from napari_te.sensors.features import measure_features
from napari_te.sensors.gating import ByHand, apply_gates


@pytest.mark.parametrize(
    ("group", "by_hand", "cause"),
    [
        ("track_length=3", None, GATED),
        ("r_peak=4:", None, GATED_BY_RESPONSE),
        ("track_length=9", np.array(["g", "", ""]), GATED_BY_RESPONSE),
    ],
)
def test_a_group_is_as_harmless_as_its_making_and_earlier_reasons_stay(group, by_hand, cause):
    traces = nte.Traces.from_arrays({"r": [[1, 5, 1], [1, 2, np.nan], [1, 2, np.nan]]})
    traces.cells.loc[2, "excluded"] = "dim"
    features = measure_features(traces, FeatureSettings())
    gated = apply_gates(
        traces, features, GateSettings(groups=f"g:{group}", keep="group=g"), ByHand(by_hand)
    )
    assert [text.partition(":")[0] for text in gated.traces.cells.excluded] == ["", cause, "dim"]
