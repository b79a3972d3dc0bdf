"""The cells' features: measuring them, gating by them, and comparing them between conditions."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from napari_te.api.options import options_of, settings_from
from napari_te.entropy.replicates import compare_features
from napari_te.model.names import with_first
from napari_te.model.settings.base import split_commas
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.settings.workbench import FeatureSettings, GateSettings
from napari_te.model.traces import Traces
from napari_te.pipeline.arranging import check_conditions
from napari_te.sensors.behaviour import with_behaviour
from napari_te.sensors.features import measure_features
from napari_te.sensors.gating import Gated, apply_gates


@options_of(TraceSettings, FeatureSettings, GateSettings)
def cell_features(
    traces: Traces,
    *,
    baseline: str | Sequence[int] = (),
    response_size: float | str | Sequence[float] = (),
    clusters: int = 3,
    groups: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Sum up each cell: its measures, and each reporter's baseline, peak, pulses and more.

    Parameters
    ----------
    traces : Traces
        One reporter or more. The baseline lies before `stimulus_time`, or else before time 0.
    {options}

    Returns
    -------
    DataFrame
        As cells.csv, with a row for each row of `traces.cells`. Times are in `traces.time_unit`.

    Examples
    --------
    >>> import napari_te as nte
    >>> traces = nte.Traces.from_arrays({"ERK": [[1, 1, 1, 3, 2, 1]]}, times=[-2, -1, 0, 1, 2, 3])
    >>> nte.cell_features(traces)[["ERK_amplitude", "ERK_peak_time", "ERK_auc"]].values.tolist()
    [[2.0, 1.0, 3.0]]
    """
    return _gated(traces, locals()).cells


@options_of(TraceSettings, FeatureSettings, GateSettings)
def gate(
    traces: Traces,
    *,
    keep: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    baseline: str | Sequence[int] = (),
    response_size: float | str | Sequence[float] = (),
    clusters: int = 3,
) -> Traces:
    """Exclude cells by their features.

    Picking cells by their response can create links. The cells stay in the traces with that
    reason, so `screen` knows of the gate and accepts only directions that also hold without it.

    Parameters
    ----------
    traces : Traces
        One reporter or more.
    {options}

    Returns
    -------
    Traces
        The same cells; `cells.excluded` names the gate that excludes each.

    Examples
    --------
    >>> import napari_te as nte
    >>> traces = nte.Traces.from_arrays({"ERK": [[1, 3, 1], [1, 1.1, 1]]})
    >>> nte.gate(traces, keep="ERK_peak=1.2:").is_kept.tolist()
    [True, False]
    """
    return _gated(traces, locals()).traces


def compare_cells(
    cells: pd.DataFrame, features: str | Sequence[str], reference: str | None = None
) -> pd.DataFrame:
    """Test features between conditions, on the means of their replicates.

    The cells of one dish are not independent, so without replicates there is no p value.
    Replicates of the same names in two conditions are paired.

    Parameters
    ----------
    cells : DataFrame
        From `cell_features`, or an analysis's `cells`. Excluded cells are left out.
    features : str or Sequence[str]
        Columns of `cells`, such as "ERK_peak".
    reference : str, optional
        The condition with which each other is compared. By default: the first.

    Returns
    -------
    DataFrame
        As cell_comparison.csv: the difference, its 95% interval, p, and p after Holm's correction.

    Examples
    --------
    >>> import napari_te as nte
    >>> peaks, names = [[1.0], [1.2], [2.0], [2.4]], ["rest", "rest", "EGF", "EGF"]
    >>> traces = nte.Traces.from_arrays({"ERK": peaks}, condition=names, replicate=[1, 2, 1, 2])
    >>> nte.compare_cells(nte.cell_features(traces), "ERK_peak")["test"].tolist()
    ['paired t-test']
    """
    conditions = list(cells["condition"].unique())
    check_conditions([reference] if reference else [], conditions)
    return compare_features(cells, split_commas(features), with_first(conditions, reference))


def _gated(traces: Traces, options: dict) -> Gated:
    traces, baseline = with_behaviour(traces), settings_from(TraceSettings, options).baseline
    features = measure_features(traces, settings_from(FeatureSettings, options), baseline)
    return apply_gates(traces, features, settings_from(GateSettings, options))
