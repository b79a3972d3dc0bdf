"""The table of cells: a row for each, with its measures and the features of its responses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.experiment import BY_HAND
from napari_te.model.gates import GATED
from napari_te.model.host import one_blas_thread
from napari_te.model.long_form import KEYS
from napari_te.model.measurements import Columns
from napari_te.model.settings.workbench import FeatureSettings
from napari_te.model.timegrid import nearest_slots
from napari_te.model.traces import Traces
from napari_te.sensors.baseline import baseline_mask
from napari_te.sensors.clusters import cluster_shapes, shapes_of
from napari_te.sensors.responses import Rest, describe_responses

NAMING = ("condition", "field", "cell", "excluded", "replicate", "group")
"""The first columns of cells.csv."""
OF_THE_FIELD = ("frame", "drift ", "background ")
"""Measures that start so say nothing of a cell."""
MAIN_FEATURES = ("amplitude", "duration", "auc")
BETWEEN_EVENTS = ("mean", "peak", "trough", "peak_time", "auc", "pulses")
KINDS = {"pulses": "Int64", "cluster": "Int64", "responded": "boolean"}
VALUES_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Features:
    """Numbers for each cell of some traces, row for row."""

    table: pd.DataFrame
    of_reporters: frozenset[str]
    """The columns that are worked out from a reporter's values."""


def measure_features(
    traces: Traces, settings: FeatureSettings, baseline: Sequence[int] = ()
) -> Features:
    """`baseline` holds its first and last frame, if it is not all that precedes the stimulus."""
    sizes = settings.response_size or (None,)
    if len(sizes) not in (1, len(traces.reporters)):
        raise InputError(
            f"Give one least response, or one for each of: {', '.join(traces.reporters)}."
        )
    columns: dict[str, Any] = {}
    for at, name in enumerate(traces.reporters):
        found = _of_reporter(traces, name, baseline, sizes[at % len(sizes)], settings.clusters)
        for feature, values in found.items():
            kind = KINDS.get(feature.partition("_after_")[0], float)
            columns[f"{name}_{feature}"] = pd.Series(values).astype(kind)
    taken = {*KEYS, *NAMING, *columns, "track_length"}
    measures = {name: _free(name.replace(" ", "_"), taken) for name in traces.measures}
    table = {
        "track_length": np.isfinite(traces.values).any(axis=0).sum(axis=1),
        **{measures[name]: means for name, means in _mean_measures(traces)},
        **columns,
    }
    screened = [measures[name] for name in traces.from_measures.values() if name in measures]
    return Features(pd.DataFrame(table), frozenset([*columns, *screened]))


def _free(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"measure_{name}"
    taken.add(name)
    return name


def _mean_measures(traces: Traces) -> Iterator[tuple[str, np.ndarray]]:
    """Over the frames that are no gaps."""
    measures = traces.sparse("measures")
    is_good = np.isfinite(traces.values[:, measures.cells, measures.slots]).any(axis=0)
    for name, values in measures.columns.items():
        if not name.startswith(OF_THE_FIELD):
            used = is_good & np.isfinite(values)
            counts, sums = (
                np.bincount(measures.cells[used], weights, len(traces.cells))
                for weights in (None, values[used])
            )
            yield name, sums / np.where(counts, counts, np.nan)


def _of_reporter(
    traces: Traces, name: str, baseline: Sequence[int], least: float | None, clusters: int
) -> Columns:
    mask, spans = baseline_mask(traces, baseline), _spans(traces, baseline)
    blocks, step = [], max(VALUES_AT_ONCE // len(traces.times), 1)
    for rows in (slice(at, at + step) for at in range(0, max(len(traces.cells), 1), step)):
        values = traces[name][rows]
        rest = Rest.of(values, mask if mask is None or mask.ndim == 1 else mask[rows])
        block = {"baseline": rest.level}
        for suffix, span in spans.items():
            found = describe_responses(values[:, span], traces.times[span], rest, least)
            block |= {f"{key}{suffix}": found[key] for key in (BETWEEN_EVENTS if suffix else found)}
        blocks.append(block | {"cluster": shapes_of(values, rest.noise)})
    columns = {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}
    # Cells that the user sets aside still count, or each click could renumber the clusters.
    reasons, order = traces.cells["excluded"], traces.cell_order()
    is_sound = (reasons.isin(["", BY_HAND]) | reasons.str.startswith(GATED)).to_numpy()
    with one_blas_thread:
        columns["cluster"] = cluster_shapes(columns["cluster"], order[is_sound[order]], clusters)
    return columns


def _spans(traces: Traces, baseline: Sequence[int]) -> Mapping[str, slice]:
    """By the suffix of their features: all after the baseline, and from each event to the next."""
    starts = {name: int(nearest_slots(traces.times, t)) for name, t in traces.moments.items()}
    if traces.onset is not None:
        first = int(nearest_slots(traces.times, traces.onset))
    else:
        first = baseline[1] + 1 if baseline else 0
    spans = {"": slice(min(first, len(traces.times) - 1), None)}
    if traces.events:
        ends = pairwise([*starts.values(), len(traces.times)])
        for name, (start, stop) in zip(starts, ends, strict=True):
            spans[f"_after_{name.replace(' ', '_')}"] = slice(start, max(stop, start + 1))
    return spans
