"""How traces are screened for transfer entropy, and how an experiment is planned."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from napari_te.model.settings.base import SECONDS_IN, Commas, Settings, setting, split_commas

MAX_LAG = 20
PAPER_LAGS = (1, 2, 3)
BETWEEN_EVENTS = "events"
"""As a period, it stands for each one from an event to the next."""

Lags = Annotated[
    tuple[Annotated[int, Field(ge=1, le=MAX_LAG)], ...],
    Commas,
    AfterValidator(lambda lags: tuple(sorted(set(lags)))),
]


def period_ends(text: str) -> tuple[float | str, float | str, str]:
    """The start, end and unit of a period such as "2:5", "90:300s" or "EGF:"; the unit may be "".

    An end that is no number is the name of an event.
    """
    parts = [part.strip() for part in text.split(":")]
    matches = [re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+))\s*([a-z]*)", p.lower()) for p in parts]
    numbers = [match if match and (match[2] or "s") in SECONDS_IN else None for match in matches]
    units = {match[2] for match in numbers if match} - {""}
    if len(parts) != 2 or len(units) > 1:
        raise ValueError(
            f"write a period as start:end, such as 2:5, 90:300s or EGF:MEKi, not {text!r}"
        )
    start, end = (
        float(match[1]) if match else part or unbounded
        for match, part, unbounded in zip(numbers, parts, (-math.inf, math.inf), strict=True)
    )
    if isinstance(start, float) and isinstance(end, float) and end < start:
        raise ValueError(f"the period {text} ends before it starts")
    return start, end, units.pop() if units else ""


def _periods(value: Any) -> list[str]:
    """Takes "2:5,10:20", a pair of numbers, or a list of either."""
    items = list(split_commas(value))
    if len(items) == 2 and all(isinstance(item, int | float) for item in items):
        items = [items]
    texts = [
        ":".join(map(str, own)) if isinstance(own, list | tuple) else str(own) for own in items
    ]
    for text in (text for text in texts if text != BETWEEN_EVENTS):
        period_ends(text)
    return texts


class ScreenSettings(Settings):
    """Lags, periods, windows, levels and the seed."""

    lags: Lags = setting(
        (),
        "Look back (frames)",
        "The lags: by how many frames one reporter may lead another, such as 1 or 1,2,3."
        " Empty: up to a fifth of the movie.",
        essential=True,
    )
    period: Annotated[tuple[str, ...], BeforeValidator(_periods)] = setting(
        (),
        "Only this period",
        "Test only a period that was chosen beforehand, such as 2:5, in the times of the plots;"
        " EGF:MEKi for one between events, or events for all of those."
        " Empty: the periods are found.",
        essential=True,
    )
    swap_control: bool = setting(
        False,
        "Swapped-partner control",
        "Also test each cell against another that responds about as much. No true link is left"
        " there, so this shows what the responses alone can fake.",
        essential=True,
    )
    as_in_paper: bool = setting(
        False,
        "As in the paper",
        "Look back 1, 2 and 3 frames as Imaizumi et al. did, unless you give other lags, and draw"
        " their estimate, interval, threshold and marks.",
        essential=True,
    )
    window: int = setting(
        1,
        "Pool frames",
        "Pool this many neighbouring frames in the time course. Periods do not need it.",
        ge=1,
        le=101,
    )
    target_lags: Lags = setting(
        (),
        "Target's past (frames)",
        "Other lags for the target's own past. Empty: as far as is looked back.",
    )
    given: Annotated[tuple[str, ...], Commas] = setting(
        (),
        "Allow for",
        "Reporters or measures, such as area, whose past is accounted for first.",
    )
    delays: Annotated[tuple[Annotated[float, Field(ge=0, lt=1)], ...], Commas] = setting(
        (),
        "Reporter delays (frames)",
        "When within a frame each reporter was taken, such as 0,0.2. Empty: as the file says.",
    )
    control: str | None = setting(
        None, "Negative control", "A condition in which no link is expected."
    )
    unit: Literal["nats", "bits"] = setting("nats", "Unit", "The unit of transfer entropy.")
    alpha: float = setting(
        0.05,
        "False-call risk",
        "The accepted chance of any false call in the whole result.",
        ge=0.0001,
        le=0.5,
    )
    confidence: float = setting(
        0.99, "Interval level", "The level of the confidence intervals.", ge=0.5, le=0.9999
    )
    threshold_level: float = setting(
        0.01,
        "Threshold level",
        "The level, at one time point, of the threshold in the paper's rule.",
        ge=0.0001,
        le=0.5,
    )
    replicates: int = setting(
        1000, "Bootstrap replicates", "More give steadier p values.", ge=100, le=100_000
    )
    seed: int = setting(0, "Seed", "One seed always gives one result.", ge=0, le=2**63 - 1)

    def with_paper_lags(self) -> Self:
        """With the lags that `as_in_paper` stands for."""
        return self.changed(lags=PAPER_LAGS) if self.as_in_paper and not self.lags else self

    @model_validator(mode="after")
    def _enough_replicates(self) -> Self:
        if self.alpha * (self.replicates + 1) < 1:
            raise ValueError(f"alpha {self.alpha} needs at least {1 / self.alpha:.0f} replicates")
        return self


class PlanSettings(Settings):
    """The experiment that is being planned."""

    te: float | None = setting(
        None,
        "Expected TE (nats)",
        "The size of the link to find. Empty: taken from the pilot result.",
        essential=True,
        ge=1e-5,
        le=5,
    )
    power: float = setting(
        0.8,
        "Wanted power",
        "The chance of finding the link.",
        essential=True,
        ge=0.1,
        le=0.999,
    )
    frames: int | None = setting(
        None, "Frames", "The length of the movies. Empty: as the pilot, or 60.", ge=2, le=100_000
    )
    duration: int | None = setting(
        None,
        "Link lasts (frames)",
        "For how long the link acts. Empty: as in the pilot, or else as the window.",
        essential=True,
        ge=1,
        le=100_000,
    )
