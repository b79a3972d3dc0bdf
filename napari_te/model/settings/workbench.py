"""Events and conditions, the cells' features, gates, and what is saved beside the results."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from napari_te.model.gates import FORMS, Gate, parse_gate, parse_group
from napari_te.model.pairs import read_pair, write_pair
from napari_te.model.settings.base import SECONDS_IN, Commas, Settings, setting, split_commas

MAX_EVENTS = 20
STIMULUS = "stimulus"
"""The name of time 0, unless an event there has another."""


def parse_event(text: str) -> tuple[str, float, str]:
    """The name, number and unit of NAME@WHEN. Without a unit the number is a frame."""
    match = re.fullmatch(r"([^:,]*[^:,\s])\s*@\s*(-?\d+(?:\.\d+)?)\s*([a-z]*)", text.strip())
    if not match or not (match[3] in SECONDS_IN if match[3] else match[2].isdecimal()):
        raise ValueError(
            "write an event as NAME@FRAME or NAME@TIME, such as MEKi@18 or MEKi@50min, not"
            f" {text!r}"
        )
    if re.fullmatch(rf"[-+.\d]+\s*({'|'.join(SECONDS_IN)})?", match[1].lower()):
        raise ValueError(f"give the event {text} a name that is no time")
    return match[1], float(match[2]), match[3]


def parse_pair(text: str) -> tuple[str, str]:
    """A condition and what it is given."""
    condition, value = read_pair(text)
    if not (condition and value):
        raise ValueError(f"write the condition, = and its new name or colour, not {text!r}")
    return condition, value


def _parse_colour(text: str) -> None:
    from PIL.ImageColor import colormap

    colour = parse_pair(text)[1].lower()
    if colour not in colormap and not re.fullmatch("#[0-9a-f]{6}", colour):
        raise ValueError(f"write a colour such as orange or #0072b2, not {colour!r}")


def _listed(value: Any) -> list[str]:
    """One text is one entry, whatever commas it has."""
    if isinstance(value, Mapping):
        return [write_pair(name, entry) for name, entry in value.items()]
    return [str(one).strip() for one in ([value] if isinstance(value, str) else value or ()) if one]


def _each(parse: Callable[[str], Any]) -> AfterValidator:
    def check(texts: tuple[str, ...]) -> tuple[str, ...]:
        for text in texts:
            parse(text)
        return tuple(dict.fromkeys(texts))

    return AfterValidator(check)


Entries = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Events = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [one for text in _listed(value) for one in split_commas(text)]),
    _each(parse_event),
]


class LayoutSettings(Settings):
    """What was done to the cells and when, and what the conditions are called."""

    events: Events = setting(
        (),
        "Events",
        "What was added and at which frame, such as MEKi@18; or at which time, as MEKi@50min.",
        essential=True,
        each=("event", "NAME@WHEN"),
        max_length=MAX_EVENTS,
    )
    plate: Path | None = setting(
        None,
        "Plate layout",
        "A table that gives each well its condition: the plate's grid, or the columns well,"
        " condition and, if you like, replicate.",
    )
    rename: Annotated[Entries, _each(parse_pair)] = setting(
        (),
        "New names",
        'Another name for a condition, as OLD=NEW, or as OLD="NEW" if it has an =.',
        each=("rename", "OLD=NEW"),
    )
    order: Annotated[tuple[str, ...], Commas] = setting(
        (), "Order", "The conditions that come first, in order. The first is the reference."
    )
    colours: Annotated[Entries, _each(_parse_colour)] = setting(
        (),
        "Colours",
        "A condition's colour, as mutant=orange or mutant=#d55e00.",
        each=("colour", "CONDITION=COLOUR"),
    )

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [parse_event(text)[0].casefold() for text in self.events]
        if len(set(names)) < len(names):
            raise ValueError("each event needs a name of its own, such as wash1 and wash2")
        return self


class FeatureSettings(Settings):
    """How each cell's response is summed up."""

    response_size: Annotated[tuple[float, ...], Commas] = setting(
        (),
        "Least response",
        "How far a trace must move to count as a response or a pulse: one number, or one for each"
        " reporter. Empty: clearly beyond the cell's own noise.",
    )
    clusters: int = setting(
        3, "Clusters", "Into how many shapes of response the cells are sorted.", ge=1, le=12
    )
    compare: Annotated[tuple[str, ...], Commas] = setting(
        (),
        "Compare",
        "The features that are compared between conditions, such as ERK_peak,area. Empty: each"
        " reporter's amplitude, duration and area under the curve.",
    )

    @model_validator(mode="after")
    def _positive(self) -> Self:
        if min(self.response_size, default=1) <= 0:
            raise ValueError("the least response must be above 0")
        return self


class GateSettings(Settings):
    """Which cells count, by their features: the columns of cells.csv."""

    keep: Annotated[Entries, _each(parse_gate)] = setting(
        (), "Keep only", f"Keep only the cells inside a gate: {FORMS}.", each=("keep", "GATE")
    )
    exclude: Annotated[Entries, _each(parse_gate)] = setting(
        (), "Exclude", "Exclude the cells inside a gate.", each=("exclude", "GATE")
    )
    groups: Annotated[Entries, _each(parse_group)] = setting(
        (),
        "Groups",
        "Name the cells inside a gate, as strong:ERK_peak=1.2:. A later group wins a cell.",
        each=("group", "NAME:GATE"),
    )

    @property
    def keep_gates(self) -> list[Gate]:
        """A cell must be inside all of these."""
        return [parse_gate(text) for text in self.keep]

    @property
    def exclude_gates(self) -> list[Gate]:
        """A cell must be inside none of these."""
        return [parse_gate(text) for text in self.exclude]

    @property
    def group_gates(self) -> list[tuple[str, Gate]]:
        """Each with the name of its group."""
        return [parse_group(text) for text in self.groups]

    @property
    def features(self) -> list[str]:
        """The columns that any of the gates reads."""
        gates = [*self.keep_gates, *self.exclude_gates, *(gate for _, gate in self.group_gates)]
        return [feature for gate in gates for feature in gate.features]


class OutputSettings(Settings):
    """What the results folder holds beside the usual files."""

    excel: bool = setting(
        False, "Excel workbook", "Also write the traces, cells and links as a workbook for Prism."
    )
