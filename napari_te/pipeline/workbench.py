"""The stages between the baseline and the screen: behaviour, features and gates."""

from collections.abc import Sequence

from napari_te.model.settings.reporters import Reporter
from napari_te.model.settings.workbench import FeatureSettings, GateSettings
from napari_te.model.traces import Traces
from napari_te.pipeline.stage import Work
from napari_te.pipeline.traces import Extracted
from napari_te.sensors.behaviour import with_behaviour
from napari_te.sensors.features import Features, measure_features
from napari_te.sensors.gating import Gated, apply_gates


def behaviour(work: Work, traces: Traces, *, reporters: Sequence[Reporter]) -> Traces:
    """It follows the baseline, because a speed neither bleaches nor is normalised."""
    return with_behaviour(traces, reporters)


def features(
    work: Work, traces: Traces, *, settings: FeatureSettings, baseline: Sequence[int]
) -> Features:
    """Of all cells, also the excluded ones. So excluding one seldom changes them."""
    if (earlier := work.earlier.get("features")) and (same := earlier.carried_over(traces)):
        return same
    return measure_features(traces, settings, baseline)


def gate(
    work: Work, edited: Extracted, traces: Traces, found: Features, *, settings: GateSettings
) -> Gated:
    """The last word on which cells count."""
    return apply_gates(traces, found, settings, edited.by_hand)
