"""The table of cells: a row for each, with its measures and the features of its responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from napari_te.model.cell_table import find_feature
from napari_te.model.errors import InputError
from napari_te.model.experiment import BY_HAND
from napari_te.model.gates import GATED
from napari_te.model.host import one_blas_thread
from napari_te.model.measurements import Columns
from napari_te.model.settings.workbench import FeatureSettings
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces
from napari_te.sensors.baseline import baseline_mask
from napari_te.sensors.clusters import cluster_shapes, shapes_of
from napari_te.sensors.responses import RESPONSE_FEATURES, Rest, describe_responses

NAMING = ("condition", "field", "cell", "excluded", "replicate", "group")
"""The first columns of cells.csv."""
OF_THE_FIELD = ("frame", "drift ", "background ")
"""Measures that start so say nothing of a cell."""
MAIN_FEATURES = ("amplitude", "duration", "auc")
BETWEEN_EVENTS = ("mean", "peak", "trough", "peak_time", "auc", "pulses")
VALUES_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers for each cell of some traces, row for row."""

    table: pd.DataFrame
    of_reporters: frozenset[str]
    """The columns that are worked out from a reporter's values."""
    traces: Traces
    """All that they rest on, beside the settings."""

    def carried_over(self, traces: Traces) -> "Features | None":
        """These features, if the traces differ in nothing that would change them."""
        traces = _none_set_aside(traces)
        return replace(self, traces=traces) if traces.equals(self.traces) else None


def measure_features(
    traces: Traces, settings: FeatureSettings, baseline: Sequence[int] = ()
) -> Features:
    """`baseline` holds its first and last frame, if it is not all that precedes the stimulus."""
    check_features(traces, settings)
    traces = _none_set_aside(traces)
    sizes, measures = settings.response_size or (None,), _measure_columns(traces)
    mask, fitted = baseline_mask(traces, baseline), traces.kept_order()
    spans = {"": _after_baseline(traces, mask), **_between_events(traces)}
    responses: Columns = {}
    for at, name in enumerate(traces.reporters):
        least = sizes[at % len(sizes)]
        found, shapes = _responses(traces[name], traces.times, mask, spans, least)
        with one_blas_thread:
            found["cluster"] = cluster_shapes(shapes, fitted, settings.clusters)
        responses |= {f"{name}_{feature}": values for feature, values in found.items()}
    has_value = np.isfinite(traces.values).any(axis=0)
    columns = responses | _mean_measures(traces, has_value, measures)
    columns["track_length"] = has_value.sum(axis=1)
    table = {name: pd.Series(columns[name]).astype(t) for name, t in feature_types(traces).items()}
    screened = [measures[name] for name in traces.from_measures.values() if name in measures]
    return Features(pd.DataFrame(table), frozenset([*responses, *screened]), traces)


def feature_types(traces: Traces) -> dict[str, str]:
    """The columns of `Features.table` in their order, each with its type."""
    measures = dict.fromkeys(_measure_columns(traces).values(), "float")
    return {"track_length": "int", **measures, **_response_types(traces)}


def check_features(traces: Traces, settings: FeatureSettings) -> None:
    """Raise an `InputError` for settings that do not fit the traces."""
    if len(settings.response_size) not in (0, 1, len(traces.reporters)):
        raise InputError(
            f"Give one least response, or one for each of: {', '.join(traces.reporters)}."
        )
    for name in settings.compare:
        find_feature(name, list(feature_types(traces)))


def _response_types(traces: Traces) -> dict[str, str]:
    types = {"baseline": "float", **RESPONSE_FEATURES}
    for suffix in _between_events(traces):
        types |= {f"{feature}{suffix}": RESPONSE_FEATURES[feature] for feature in BETWEEN_EVENTS}
    types["cluster"] = "Int64"
    return {f"{name}_{feature}": types[feature] for name in traces.reporters for feature in types}


def _measure_columns(traces: Traces) -> dict[str, str]:
    """For each measure of the cells, a name that no other column has."""
    taken, columns = {*NAMING, "track_length", *_response_types(traces)}, {}
    for measure in (name for name in traces.measures if not name.startswith(OF_THE_FIELD)):
        column = measure.replace(" ", "_")
        while column in taken:
            column = f"measure_{column}"
        taken.add(column)
        columns[measure] = column
    return columns


def _mean_measures(traces: Traces, has_value: np.ndarray, columns: Mapping[str, str]) -> Columns:
    """Over the frames that are no gaps."""
    measures, means = traces.sparse("measures"), {}
    is_good, cells = has_value[measures.cells, measures.slots], measures.cells.astype(int)
    for measure, column in columns.items():
        values = measures.columns[measure]
        used = is_good & np.isfinite(values)
        counts = np.bincount(cells, used, len(traces.cells))
        sums = np.bincount(cells, np.where(used, values, 0), len(traces.cells))
        means[column] = sums / np.where(counts, counts, np.nan)
    return means


def _responses(
    values: np.ndarray,
    times: np.ndarray,
    baseline: np.ndarray | None,
    spans: Mapping[str, slice],
    least: float | None,
) -> tuple[Columns, np.ndarray]:
    """One reporter's features and shapes. The cells are taken in blocks, to bound the memory."""
    blocks, shapes, step = [], [], max(VALUES_AT_ONCE // len(times), 1)
    for rows in (slice(at, at + step) for at in range(0, max(len(values), 1), step)):
        own = baseline if baseline is None or baseline.ndim == 1 else baseline[rows]
        rest = Rest.of(values[rows], own)
        block = {"baseline": rest.level}
        for suffix, span in spans.items():
            found = describe_responses(values[rows, span], times[span], rest, least)
            block |= {f"{key}{suffix}": found[key] for key in (BETWEEN_EVENTS if suffix else found)}
        blocks.append(block)
        shapes.append(shapes_of(values[rows], rest.noise))
    columns = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
    return columns, np.concatenate(shapes)


def _none_set_aside(traces: Traces) -> Traces:
    """Cells that the user sets aside still count, or each click could renumber the clusters."""
    reasons = traces.cells["excluded"]
    is_aside = (reasons == BY_HAND) | reasons.str.startswith(GATED)
    return replace(traces, cells=traces.cells.assign(excluded=reasons.mask(is_aside, "")))


def _after_baseline(traces: Traces, baseline: np.ndarray | None) -> slice:
    """From the onset on; without one, after the frames of the `baseline` mask."""
    first = 0
    if traces.onset is not None:
        first = int(nearest_slots(traces.times, traces.onset))
    elif baseline is not None:
        first = int(np.nonzero(baseline)[-1].max()) + 1
    return slice(min(first, len(traces.times) - 1), None)


def _between_events(traces: Traces) -> dict[str, slice]:
    """From each event to the next, by the suffix of their features."""
    if not traces.events:
        return {}
    starts = {name: int(nearest_slots(traces.times, t)) for name, t in traces.moments.items()}
    ends = pairwise([*starts.values(), len(traces.times)])
    return {
        f"_after_{name.replace(' ', '_')}": slice(start, max(stop, start + 1))
        for name, (start, stop) in zip(starts, ends, strict=True)
    }
