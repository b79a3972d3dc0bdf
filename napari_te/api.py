"""The public functions on traces."""

from pathlib import Path
from typing import Any

from napari_te.entropy import lag_scan, power, screening
from napari_te.io import results
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import LagScan, Plan, Result
from napari_te.model.settings.screening import PlanSettings, ScreenSettings
from napari_te.model.traces import Traces
from napari_te.report.verdicts import with_summary


def screen(traces: Traces, *, progress: Progress = no_progress, **options: Any) -> Result:
    """Screen every ordered pair of reporters. `options` are the fields of `ScreenSettings`.

    >>> from napari_te.simulate.cascade import Cascade
    >>> screen(Cascade().sample(300, seed=1), lags=[1]).periods.query("directed").source.tolist()
    ['x']
    """
    return with_summary(screening.screen(traces, ScreenSettings(**options), progress))


def scan_lags(traces: Traces, longest: int | None = None, **options: Any) -> LagScan:
    """Transfer entropy against the source lag, and where it saturates."""
    return lag_scan.scan_lags(traces, longest, ScreenSettings(**options))


def plan(pilot: Result | None = None, **options: Any) -> Plan:
    """The cells needed to find a pilot's link, or one of the expected `te` in nats."""
    own = {name: options.pop(name) for name in list(options) if name in PlanSettings.model_fields}
    return power.plan(pilot, PlanSettings(**own), ScreenSettings(**options))


def read_result(folder: str | Path) -> Result:
    """The result in a results folder."""
    return with_summary(results.read_result(folder))
