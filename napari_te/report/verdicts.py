"""A result in plain words: which rung was reached, why no higher, and what would settle it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from napari_te.model import reasons
from napari_te.model.result import Result
from napari_te.model.rungs import verb_of
from napari_te.report.clock import ResultClock
from napari_te.report.phrases import spanned

MOST_SENTENCES = 5
"""On one direction in one condition; links.csv has all its periods."""
MOST_EMPTY = 2
"""More directions without a link are told at once."""
_PERTURB = "Block or knock down the source, and see whether the target's response changes."
_TWO_RESPONSES = (
    "To tell a link from two responses to one stimulus, image {}, also without the stimulus."
    f" Or: {_PERTURB[0].lower()}{_PERTURB[1:]}"
)
NEXT_STEPS = {
    "": (
        "“Drives” leaves open a hidden cause that fluctuates within cells, and a sensor that is"
        f" merely slower. {_PERTURB} Swap the sensors' dyes or designs."
    ),
    reasons.SHARED: (
        "To rule out a shared signal (focus, masks, bleed-through), calibrate the channels, add"
        " cells, or image faster: a link that is quicker than a frame looks the same."
    ),
    reasons.DELAY: "To rule out the delay between the channels, take them closer together.",
    **dict.fromkeys(
        reasons.TWO_READINGS.values(),
        "To choose between two readings, block each reporter's pathway in turn.",
    ),
    reasons.RESPONSE: _TWO_RESPONSES.format("more cells or for longer"),
    reasons.TOO_SMALL: _TWO_RESPONSES.format("for longer"),  # more cells do not enlarge an effect
    reasons.GATE: (
        "To test a link in a subpopulation, gate on what the response does not change, such as"
        " expression or area."
    ),
    reasons.STEP: "To tell a link with the speed from the outlines' errors, image faster.",
    reasons.NOT_TESTED: "Screen these traces again to test whether the source drives the target.",
}


def with_summary(result: Result) -> Result:
    """The result with its `summary` filled in."""
    clock, periods = ResultClock(result), result.periods
    conditions = result.table.groupby("condition", sort=False)
    lines = []
    for condition, rows in conditions:
        counts = rows["n_cells"].to_numpy()[rows["te"].notna().to_numpy()]
        name = label_of(condition, result)
        if not len(counts):
            lines += [f"{name}: nothing could be estimated ({rows['reason'].iloc[-1]})."]
            continue
        cells = spanned(counts)
        lines += [f"{name}, on {cells} cells:" if len(conditions) > 1 else f"On {cells} cells:"]
        found = [row for row in periods.itertuples() if row.condition == condition]
        lines += [f"- {line}" for line in _describe_links(found, result, clock)]
        lines += [f"- {line}" for line in _describe_untested(rows, clock)]
    for title, items in remarks(result).items():
        lines += [f"{title}:", *(f"- {item}" for item in items)]
    return replace(result, summary="\n".join(lines))


def remarks(result: Result) -> dict[str, list[str]]:
    """What follows the links, by heading."""
    clock, periods = ResultClock(result), result.periods
    stops = periods["reason"][periods["significant"]]
    sections = {
        "Comparison": list(_describe_comparison(result, clock)),
        "Swapped-partner control": list(_describe_swapped(result, clock)),
        "What would settle it": list(
            dict.fromkeys(NEXT_STEPS[r] for r in stops if r in NEXT_STEPS)
        ),
        "Notes": list(result.notes),
    }
    return {title: items for title, items in sections.items() if items}


def label_of(condition: str, result: Result) -> str:
    """Its name, and whether it is the negative control."""
    return condition + " (negative control)" * (condition == result.settings.control)


def claim_of(row: Any) -> str:
    """Such as "SOS drives RAF", of a significant row of the links."""
    return f"{row.source} {verb_of(row)} {row.target}"


def sign_of(row: Any) -> str:
    """Only the top rung may speak of a cause."""
    words = ("activating", "inhibiting") if row.directed else ("positive", "negative")
    return words[row.sign < 0] if row.sign else ""


def size_of(row: Any, unit: str = "") -> str:
    """The transfer entropy with its interval."""
    interval = f" ({row.ci_low:.2g} to {row.ci_high:.2g})" if np.isfinite(row.ci_low) else ""
    return f"{row.te:.2g}{unit}{interval}" if np.isfinite(row.te) else ""


def reason_of(row: Any) -> str:
    """Why it reaches no higher rung, with the reporters' names."""
    words = row.reason.replace("the source", "{0}").replace("the target", "{1}")
    return words.format(row.source, row.target)


def _describe_links(found: list[Any], result: Result, clock: ResultClock) -> Iterator[str]:
    """The highest rungs first, and then the directions without any."""
    ranked = sorted(found, key=lambda row: (-row.directed, -row.precedes, -row.significant))
    told: dict[tuple[str, str], int] = {}
    for row in ranked:
        count = told[row.source, row.target] = told.get((row.source, row.target), 0) + 1
        when = clock.span(row.start, row.end)
        if not row.significant:
            yield f"No link from {row.source} to {row.target} was found at {when}."
        elif count <= MOST_SENTENCES:
            size = size_of(row, f" {result.settings.unit}")
            delay = f", with a delay of {clock.delay(row.lag, row.delay)}" * row.precedes
            stop = f" It stops there because {reason_of(row)}." * bool(row.reason)
            claim = f"{claim_of(row)} ({sign_of(row)})"
            yield f"{claim} at {when}{delay}{size and '; TE '}{size}.{stop}"
        elif count == MOST_SENTENCES + 1:
            yield f"{row.source} → {row.target} has more periods, which links.csv lists."
    directions = dict.fromkeys((link.source, link.target) for link in result.tested)
    if none := [direction for direction in directions if direction not in told]:
        if len(none) > MOST_EMPTY:
            yield "No other link was found." if told else "No link was found."
        else:
            yield from (f"No link from {source} to {target} was found." for source, target in none)


def _describe_untested(rows: pd.DataFrame, clock: ResultClock) -> Iterator[str]:
    """The times at which no row of a condition has a test, but for the first, which never do."""
    causes, times = rows["reason"].to_numpy(), rows["time"].to_numpy()
    untold = rows["p_adjusted"].isna().to_numpy()
    untold = untold & ~np.isin(times, times[~untold]) & (causes != reasons.NO_HISTORY)
    for cause in dict.fromkeys(causes[untold]):
        when = clock.spans(times[untold & (causes == cause)])
        yield f"No verdict on single frames at {when}: {cause}."


def _describe_comparison(result: Result, clock: ResultClock) -> Iterator[str]:
    if result.differences is None:
        return
    found = result.differences[result.differences["found"] & result.differences["different"]]
    claims: dict[str, list[str]] = {}
    for row in found.itertuples():
        if row.sign == -row.reference_sign and row.ci_low < 0 < row.ci_high:
            claim, other = f"leans the other way in {row.condition} than", row.reference
        elif row.difference > 0:
            claim, other = f"is stronger in {row.condition} than", row.reference
        else:
            claim, other = f"is stronger in {row.reference} than", row.condition
        where = f"in {other} at {clock.span(row.start, row.end)}"
        claims.setdefault(f"{row.source} → {row.target} {claim}", []).append(where)
    yield from (f"{claim} {', and '.join(places)}." for claim, places in claims.items())
    if found.empty:
        yield "No difference was found. A call in one condition and not in another is not one."


def _describe_swapped(result: Result, clock: ResultClock) -> Iterator[str]:
    if (swapped := result.swapped) is None:
        return
    for row in swapped[swapped["precedes"]].itertuples():
        where = f" in {row.condition}" * (result.links["condition"].nunique() > 1)
        when = clock.span(row.start, row.end)
        yield f"Even across different cells, {claim_of(row)}{where} at {when}."
    if swapped["directed"].any():
        yield "The responses alone can reach the top rung here: do not rely on it at those times."
    elif swapped["significant"].any():
        rung = "precede" if swapped["precedes"].any() else "predict"
        yield f"The responses alone let one reporter {rung} another, and reach no higher rung."
    else:
        yield "No link is left between different cells, so the responses alone do not fake one."
