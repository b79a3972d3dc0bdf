"""The table of links that the panel, the terminal and the report all lead with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model.result import Result
from napari_te.model.rungs import RUNGS
from napari_te.report.clock import ResultClock
from napari_te.report.verdicts import (
    MOST_EMPTY,
    NEXT_STEPS,
    claim_of,
    label_of,
    reason_of,
    remarks,
    sign_of,
    size_of,
)

MOST_PERIODS = 3
"""Of one direction in one condition; links.csv has them all."""
LADDER = (
    "Predicts: one reporter's past helps to predict the other. Precedes: it also comes first."
    " Drives: that still holds once each cell's own response is taken out."
)


@dataclass(frozen=True)
class LinkRow:
    """A period with a link, or a direction without one. All but the numbers is text to show."""

    condition: str
    claim: str
    position: int | None = None
    """Its row in `Result.links`; None if it stands for several."""
    rung: int = 0
    """From 0, no link, to 3, drives."""
    sign: str = ""
    period: str = ""
    ends: str = ""
    """The period without its unit."""
    delay: str = ""
    effect: str = ""
    """The transfer entropy, and after a space its interval."""
    cells: str = ""
    p: str = ""
    reason: str = ""
    """Why it reaches no higher rung."""
    next_step: str = ""


def link_rows(result: Result) -> list[LinkRow]:
    """By condition: the highest rungs first, and then the directions without a link."""
    clock, rows = ResultClock(result), list[LinkRow]()
    most = len(result.links) if result.settings.period else MOST_PERIODS  # all that were asked for
    for name, links in result.links.join(result.evidence).groupby("condition", sort=False):
        label = label_of(str(name), result)
        rows += _rows_of_condition(label, list(links.itertuples()), clock, most)
    return rows


def links_table(result: Result) -> tuple[pd.DataFrame, list[str]]:
    """The rows as text, and the numbered reasons that its last column refers to."""
    rows = link_rows(result)
    reasons = list(dict.fromkeys(row.reason for row in rows if row.reason))
    level = f"{100 * result.settings.confidence:g}%"
    columns = {
        "Condition": [row.condition for row in rows],
        "Link": [row.claim for row in rows],
        "Sign": [row.sign for row in rows],
        "Period": [row.period for row in rows],
        "Delay": [row.delay for row in rows],
        f"TE, {result.settings.unit} ({level} interval)": [row.effect for row in rows],
        "Cells": [row.cells for row in rows],
        "Adjusted p": [row.p for row in rows],
        "Note": [str(reasons.index(row.reason) + 1) if row.reason else "" for row in rows],
    }
    table = pd.DataFrame({name: texts for name, texts in columns.items() if any(texts)})
    if (conditions := table["Condition"]).nunique() == 1:
        table = table.drop(columns="Condition")
    else:
        table["Condition"] = conditions.mask(conditions.duplicated(), "")
    return table, [f"{text[0].upper()}{text[1:]}." for text in reasons]


def describe_result(result: Result) -> str:
    """For the terminal: the table, the reasons, and what else the summary says."""
    table, reasons = links_table(result)
    table = table.drop(columns=["Cells", "Adjusted p"], errors="ignore")  # to fit a line
    cells = [list(table.columns), *table.map(lambda text: " ".join(text.split())).to_numpy()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), ""]
    lines += [f"{number}. {reason}" for number, reason in enumerate(reasons, start=1)]
    for title, items in remarks(result).items():
        lines += [f"{title}:", *(f"- {item}" for item in items)]
    return "\n".join(lines)


def _rows_of_condition(
    condition: str, links: list[Any], clock: ResultClock, most: int
) -> Iterator[LinkRow]:
    found = sorted((own for own in links if own.found), key=lambda own: -_rung(own))
    by_direction: dict[tuple[str, str], list[Any]] = {}
    for link in found:
        by_direction.setdefault((link.source, link.target), []).append(link)
    for link in found:
        siblings = by_direction[link.source, link.target]
        place = [own.Index for own in siblings].index(link.Index)
        if place < most or len(siblings) == most + 1:
            yield _row(condition, link, clock)
        elif place == most:
            more = len(siblings) - most
            yield LinkRow(condition, f"{link.source} → {link.target}: {more} more in links.csv")
    empty = [own for own in links if (own.source, own.target) not in by_direction]
    tested = [own for own in empty if np.isfinite(own.p_adjusted)]
    if len(tested) > MOST_EMPTY:
        yield LinkRow(condition, "No other link" if len(tested) < len(links) else "No link")
        empty = [own for own in empty if not np.isfinite(own.p_adjusted)]
    yield from (_row(condition, link, clock) for link in empty)


def _rung(link: Any) -> int:
    return sum(bool(getattr(link, rung)) for rung in RUNGS)


def _row(condition: str, link: Any, clock: ResultClock) -> LinkRow:
    is_tested = bool(np.isfinite(link.p_adjusted))
    shared: dict[str, Any] = {
        "position": link.Index,
        "period": clock.span(link.start, link.end) * bool(link.found),
        "ends": clock.ends(link.start, link.end) * bool(link.found),
        "cells": f"{link.n_cells}" * is_tested,
        "p": f"{link.p_adjusted:.2g}" * is_tested,
    }
    if not link.significant:
        verdict = "no link" if is_tested else "not tested"
        reason = "" if is_tested else reason_of(link)
        return LinkRow(
            condition, f"{link.source} → {link.target}: {verdict}", reason=reason, **shared
        )
    return LinkRow(
        condition,
        claim_of(link),
        rung=_rung(link),
        sign=sign_of(link),
        delay=clock.delay(link.lag, link.delay) * link.precedes,
        effect=size_of(link),
        reason=f"no higher rung, because {reason_of(link)}" * bool(link.reason),
        next_step=NEXT_STEPS.get(link.reason, ""),
        **shared,
    )
