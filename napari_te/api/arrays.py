"""Transfer entropy from one bare array to another."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from napari_te.api.options import options_in, options_of
from napari_te.api.statistics import screen
from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.traces import Traces


@dataclass(frozen=True, eq=False)
class TransferEntropy:
    """From x to y. Each array has a value for each of `time`: NaN or False without an estimate."""

    time: np.ndarray
    """The frame of y that is predicted, or the middle of a window of them."""
    te: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    p_adjusted: np.ndarray
    significant: np.ndarray
    precedes: np.ndarray
    directed: np.ndarray
    result: Result
    """The whole screen, with the other direction and the summary."""


@options_of(ScreenSettings)
def transfer_entropy(
    x: ArrayLike,
    y: ArrayLike,
    lag: int = 1,
    *,
    target_lag: int | None = None,
    field: ArrayLike | None = None,
    window: int = 1,
    unit: Literal["nats", "bits"] = "nats",
    alpha: float = 0.05,
    confidence: float = 0.99,
    replicates: int = 1000,
    seed: int = 0,
) -> TransferEntropy:
    """Estimate the transfer entropy from `x` to `y` at each time, across cells.

    It is how much the past of `x` improves the prediction of `y` beyond what the past of `y`
    gives, for Gaussian fluctuations. The numbers are those of `screen`, so the risk `alpha` holds
    over all times and both directions.

    Parameters
    ----------
    x, y : array-like
        The source and the target, each (cell, time), with NaN for gaps.
    lag : int, default 1
        How many past frames of `x` are used.
    target_lag : int, optional
        How many past frames of `y` are used. By default: as `lag`.
    field : array-like, optional
        Each cell's field of view. What the cells of a field share is then not taken for a link.
    {options}

    Returns
    -------
    TransferEntropy
        The arrays `time`, `te`, `ci_low`, `ci_high` and `p_adjusted`, the verdicts `significant`,
        `precedes` and `directed`, and the whole `result`, whose `links` also has links that
        are too weak for any one frame.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_te as nte
    >>> x, y = np.random.default_rng(0).normal(size=(2, 5000, 6))
    >>> y[:, 4] += x[:, 3]  # which doubles its variance: half a bit
    >>> nte.transfer_entropy(x, y, unit="bits").te.round(1).tolist()
    [nan, 0.0, 0.0, 0.0, 0.5, 0.0]
    """
    options = options_in(locals(), ScreenSettings)
    if np.ndim(x) == 1:
        raise InputError(
            "Transfer entropy is estimated across cells, not along one trace. Give x and y as"
            " (cell, time) arrays."
        )
    target_lags = [lag if target_lag is None else target_lag]
    traces = Traces.from_arrays({"x": x, "y": y}, field=field)
    result = screen(traces, lags=[lag], target_lags=target_lags, **options)
    rows = result.table[result.table["source"] == "x"]
    columns = [one.name for one in fields(TransferEntropy) if one.name != "result"]
    return TransferEntropy(**{name: rows[name].to_numpy() for name in columns}, result=result)
