"""Transfer entropy between traces: the screen, the lag scan and the planner."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from napari_te.api.options import UNSET, options_in, options_of, settings_from
from napari_te.entropy import lag_scan, screening
from napari_te.entropy import power as planner
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import LagScan, Plan, Result
from napari_te.model.settings.screening import PlanSettings, ScreenSettings
from napari_te.model.traces import Traces
from napari_te.report.verdicts import with_summary


@options_of(ScreenSettings)
def screen(
    traces: Traces,
    *,
    lags: int | str | Sequence[int] = (),
    period: str | Sequence[float] | Sequence[str | Sequence[float]] = (),
    swap_control: bool = False,
    as_in_paper: bool = False,
    window: int = 1,
    target_lags: int | str | Sequence[int] = (),
    given: str | Sequence[str] = (),
    delays: str | Sequence[float] = (),
    control: str | None = None,
    unit: Literal["nats", "bits"] = "nats",
    alpha: float = 0.05,
    confidence: float = 0.99,
    threshold_level: float = 0.01,
    replicates: int = 1000,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Result:
    """Screen every ordered pair of reporters for transfer entropy, across cells.

    Each condition is screened on its own, and several are compared. The risk `alpha` of a false
    call holds over the whole result. A hidden common driver, or a sensor that is merely slower,
    looks like a link to any method.

    Parameters
    ----------
    traces : Traces
        Two or more reporters in the same cells. Excluded cells are left out.
    {options}
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Returns
    -------
    Result
        `summary` says who drives whom, `links` has a row for each period, and `table` one for
        each time. With several conditions there are `comparison` and `replicates`.

    Examples
    --------
    >>> import napari_te as nte
    >>> result = nte.screen(nte.Cascade().sample(300, seed=1), lags=[1])
    >>> result.periods.query("directed").source.tolist()
    ['x']
    """
    settings = settings_from(ScreenSettings, locals())
    return with_summary(screening.screen(traces, settings, progress))


@options_of(ScreenSettings)
def scan_lags(
    traces: Traces,
    longest: int | None = None,
    *,
    target_lags: int | str | Sequence[int] = (),
    given: str | Sequence[str] = (),
    unit: Literal["nats", "bits"] = "nats",
    alpha: float = 0.05,
    replicates: int = 1000,
    seed: int = 0,
) -> LagScan:
    """Work out transfer entropy against the source lag, and where it saturates.

    In a cascade of d steps it saturates at about d - 1. Each direction is taken over its clearest
    period.

    Parameters
    ----------
    traces : Traces
        Two or more reporters in the same cells.
    longest : int, optional
        The longest source lag, in frames. By default: a fifth of the movie.
    {options}

    Returns
    -------
    LagScan
        With a `table` and a `summary`.

    Examples
    --------
    >>> import napari_te as nte
    >>> scan = nte.scan_lags(nte.Cascade(steps=3).sample(300, seed=0), longest=4)
    >>> sorted(scan.table.source_lag.unique().tolist())
    [1, 2, 3, 4]
    """
    return lag_scan.scan_lags(traces, longest, settings_from(ScreenSettings, locals()))


@options_of(PlanSettings, ScreenSettings)
def plan(
    pilot: Result | None = None,
    *,
    te: float | None = None,
    power: float = 0.8,
    frames: int | None = None,
    duration: int | None = None,
    lags: int | str | Sequence[int] = UNSET,
    window: int = UNSET,
    alpha: float = UNSET,
) -> Plan:
    """Work out how many cells are needed to find a link.

    Parameters
    ----------
    pilot : Result, optional
        A result whose clearest link is to be found again, with its lags and window, and its
        `alpha` unless that is given. Without one, give `te`.
    {options}

    Returns
    -------
    Plan
        `cells` for a significant call, `cells_directed`, the power `curve`, and a `summary`.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.plan(te=0.01, lags=[1]).cells > nte.plan(te=0.03, lags=[1]).cells
    True
    """
    wanted, options = settings_from(PlanSettings, locals()), options_in(locals(), ScreenSettings)
    settings = pilot.settings if pilot is not None and te is None else ScreenSettings()
    return planner.plan(pilot, wanted, settings.changed(**options))
