"""Results of format 1, which had verdicts on single frames only and no top rung."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model import reasons
from napari_te.model.result import (
    DIFFERENCE_COLUMNS,
    LANE,
    LINK,
    PERIOD_COLUMNS,
    Link,
    Result,
    past,
)
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.timegrid import usual_interval

EVIDENCE = ["found", "frames", "delay", "shapes", "prediction", "asymmetry", "sides"]
LONGEST_AUTOMATIC_LAG = 3


def migrate(details: dict[str, Any], tables: dict[str, pd.DataFrame]) -> Result:
    """What was `directed` is now `precedes`, and each run of like calls is a period."""
    old = tables["table"]
    table = old.assign(
        directed=False,
        reason=old["reason"].mask(old["directed"], reasons.NOT_TESTED),
        precedes=old["directed"],
        te_adjusted=np.nan,
        threshold_adjusted=np.nan,
    )
    periods = pd.DataFrame(
        _periods(table.join(tables["evidence"])), columns=PERIOD_COLUMNS + EVIDENCE
    )
    comparison = tables.get("comparison")
    return Result(
        **{name: value for name, value in details.items() if name != "summary"},
        table=table,
        links=periods[PERIOD_COLUMNS],
        evidence=periods[EVIDENCE],
        tested=tuple(_tested(table, details["settings"])),
        longest_delay=None,
        differences=None if comparison is None else _differences(comparison),
        comparison=comparison,
        replicates=tables.get("replicates"),
    )


def _tested(table: pd.DataFrame, settings: ScreenSettings) -> Iterator[Link]:
    depth = max(*(settings.lags or [LONGEST_AUTOMATIC_LAG]), *settings.target_lags, 1)
    for source, target, p, q in table[LINK].drop_duplicates().to_numpy().tolist():
        others = [name for name in settings.given if name not in (source, target)]
        given = tuple(term for name in others for term in past(name, depth))
        yield Link(source, target, p, q, given, not settings.lags and not settings.target_lags)


def _runs(rows: pd.DataFrame, ranking: list[str], alike: list[str]) -> Iterator[pd.DataFrame]:
    """Runs of times that agree, where at each time the lags that rank highest speak."""
    best = (
        rows.sort_values(ranking, na_position="first").groupby("time").tail(1).sort_values("time")
    )
    changes = (best[alike] != best[alike].shift()).any(axis=1)
    return (run for _, run in best.groupby(changes.cumsum()))


def _periods(table: pd.DataFrame) -> Iterator[dict]:
    interval = usual_interval(np.unique(table["time"]))
    for _, rows in table.groupby(LANE, sort=False):
        ranking, alike = ["precedes", "significant", "score"], ["significant", "sign", "reason"]
        found = [run for run in _runs(rows, ranking, alike) if run["significant"].all()]
        for run in [*found, rows]:
            row = run.iloc[0].to_dict() | {
                "start": run["time"].min(),
                "end": run["time"].max(),
                "lag": run["source_lag"].max(),
                "delay": run["source_lag"].max() * interval,
                "n_cells": round(run["n_cells"].median()),
                "te": run["te"].mean(),
                "p_adjusted": run["p_adjusted"].min(),
                "found": run is not rows,
                "frames": run["time"].nunique(),
                "prediction": np.sqrt((run["score"] - run["source_lag"]).clip(0).sum()),
            }
            row |= dict.fromkeys(["ci_low", "ci_high", "shapes", "asymmetry", "sides"], np.nan)
            if run is rows:  # the whole course was never tested as one
                row |= {"significant": False, "precedes": False, "sign": 0, "p_adjusted": np.nan}
                row["reason"] = reasons.NOT_TESTED
            yield row


def _differences(comparison: pd.DataFrame) -> pd.DataFrame:
    rows = comparison.assign(higher=comparison["difference"] > 0)
    periods = [
        run.iloc[0].to_dict()
        | {"start": run["time"].min(), "end": run["time"].max(), "lag": run["source_lag"].max()}
        | {"difference": run["difference"].mean(), "p_adjusted": run["p_adjusted"].min()}
        | {"ci_low": np.nan, "ci_high": np.nan, "sign": 0, "reference_sign": 0, "found": True}
        for _, own in rows.groupby(["condition", "reference", "source", "target"], sort=False)
        for run in _runs(own, ["different"], ["different", "higher"])
        if run["different"].all()
    ]
    table = pd.DataFrame(periods, columns=[*DIFFERENCE_COLUMNS, "found"])
    return table.astype({"different": bool, "found": bool})
