"""How channel sums become reporter traces."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from napari_te.model.settings.base import Channel, Commas, Settings, setting, split_commas

CHANNEL_ROLES = {
    "ratio": ("numerator", "denominator"),
    "ktr": ("channel",),
    "intensity": ("channel",),
    "corrected": ("FRET", "donor", "acceptor"),
    "nfret": ("FRET", "donor", "acceptor"),
    "efficiency": ("FRET", "donor", "acceptor"),
    "measure": ("measure",),
}
"""What each kind of reporter needs, in order."""
QUANTITIES = {
    "ratio": "ratio",
    "ktr": "C/N ratio",
    "intensity": "intensity",
    "corrected": "Fc/DD",
    "nfret": "NFRET",
    "efficiency": "FRET efficiency",
}
SPEED = "speed"
MEASURE_UNITS = {SPEED: "pixels/frame", "area": "pixels", "elongation": "length/width"}
"""What a cell does, and can be screened against."""


class Reporter(Settings):
    """One biosensor read-out."""

    name: str = setting(..., "Name", "The name in tables and plots.", min_length=1, max_length=100)
    kind: Literal["ratio", "ktr", "intensity", "corrected", "nfret", "efficiency", "measure"] = (
        setting(
            "ratio",
            "Kind",
            "The formula. Corrected, NFRET and efficiency allow for bleed-through. A measure is"
            " the cell's speed, area or elongation.",
        )
    )
    channels: tuple[Channel, ...] = setting((), "Channels", "In the order that the kind needs.")
    region: Literal["cell", "nucleus", "cytoplasm", "edge", "centre"] = setting(
        "cell", "Region", "The part of each cell to measure. A KTR is always ring over nucleus."
    )
    invert: bool = setting(False, "Invert", "For a sensor that loses FRET when it is active.")
    d: float | None = setting(
        None, "Donor bleed-through", "FRET over donor channel in donor-only cells.", ge=0
    )
    a: float | None = setting(
        None, "Acceptor bleed-through", "FRET over acceptor channel in acceptor-only cells.", ge=0
    )
    g: float | None = setting(
        None, "G factor", "FRET signal gained for each donor count lost; for efficiency.", gt=0
    )
    donor_only: Path | None = setting(
        None, "Donor-only movie", "A control from which the donor bleed-through is fitted."
    )
    acceptor_only: Path | None = setting(
        None, "Acceptor-only movie", "A control from which the acceptor bleed-through is fitted."
    )

    @property
    def needs_calibration(self) -> bool:
        """Whether the formula corrects for bleed-through."""
        return len(CHANNEL_ROLES[self.kind]) == 3

    @property
    def quantity(self) -> str:
        """What its values are, for an axis."""
        if self.kind == "measure":
            return MEASURE_UNITS.get(self.channels[0], self.channels[0])
        return "1 / " * self.invert + QUANTITIES[self.kind]

    @property
    def regions(self) -> tuple[str, ...]:
        """The parts of a cell over which its channels are summed."""
        return ("ring", "core") if self.kind == "ktr" else (self.region,)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        roles = CHANNEL_ROLES[self.kind]
        if len(self.channels) != len(roles) or not all(self.channels):
            raise ValueError(f"{self.name} needs its channels as {self.kind}:{'/'.join(roles)}")
        if not self.needs_calibration:
            return self
        missing = []
        if self.d is None and self.donor_only is None:
            missing.append("its donor bleed-through or a donor-only movie")
        if self.a is None and self.acceptor_only is None:
            missing.append("its acceptor bleed-through or an acceptor-only movie")
        if self.g is None and self.kind == "efficiency":
            missing.append("its G factor")
        if missing:
            example = f"{self.name}={self.kind}:{'/'.join(self.channels)},d=0.55,a=0.08,g=2"
            raise ValueError(f"{self.name} needs {', and '.join(missing)} (--reporter {example})")
        return self


def parse_reporter(text: Any) -> Any:
    """Read NAME=KIND:CHANNELS, which ",option=value" may follow."""
    if not isinstance(text, str):
        return text
    if not (match := re.fullmatch(r"(.*?)=\s*([A-Za-z]+)\s*:(.*)", text, re.DOTALL)):
        raise ValueError(f"write NAME=KIND:CHANNELS, such as ERK=ratio:2/1, not {text!r}")
    name, kind, rest = match.groups()
    channels, *options = rest.split(",")
    pairs = [option.partition("=") for option in options]
    extra = {
        key.strip().lower().replace("-", "_"): value.strip() or True for key, _, value in pairs
    }
    return extra | {
        "name": name.strip(),
        "kind": kind.lower(),
        "channels": channels.split("/"),
    }


def _parse_matrix(value: Any) -> Any:
    rows = value.split(";") if isinstance(value, str) else value
    return [split_commas(row) for row in rows if row] if isinstance(rows, list | tuple) else rows


class TraceSettings(Settings):
    """Reporters, unmixing, bleaching and baseline."""

    reporters: tuple[Annotated[Reporter, BeforeValidator(parse_reporter)], ...] = setting(
        (),
        "Reporters",
        "NAME=KIND:CHANNELS, such as ERK=ratio:2/1, ERK=ktr:2 or SOS=intensity:1;"
        " or what the cell does, as speed=measure:speed.",
        essential=True,
        each=("reporter", "SPEC"),
    )
    normalise: bool = setting(
        False,
        "Normalise to baseline",
        "Divide each trace by its mean before the stimulus.",
        essential=True,
    )
    baseline: Annotated[tuple[int, ...], Commas] = setting(
        (),
        "Baseline frames",
        "The first and the last baseline frame, such as 2,19. Empty: all before the stimulus.",
    )
    bleaching: Literal["none", "baseline", "control"] = setting(
        "none",
        "Correct bleaching",
        "Fit an exponential decay to the baseline frames, or to the negative control.",
    )
    unmix: Annotated[tuple[Channel, ...], Commas] = setting(
        (), "Unmix channels", "Channels whose dyes show in each other, such as 1,2,3,4."
    )
    mixing: Annotated[tuple[tuple[float, ...], ...], BeforeValidator(_parse_matrix)] = setting(
        (),
        "Mixing matrix",
        "For each of those channels, how much of each dye it sees, such as 1,0.1;0.3,1.",
    )
    single_dye: Annotated[tuple[Path, ...], Commas] = setting(
        (), "Single-dye movies", "In place of the matrix: a control for each unmixed channel."
    )

    @property
    def sensors(self) -> tuple[Reporter, ...]:
        """The reporters that are read from channels."""
        return tuple(reporter for reporter in self.reporters if reporter.kind != "measure")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [reporter.name for reporter in self.reporters]
        if len(set(names)) < len(names):
            raise ValueError(f"each reporter needs a name of its own, not {', '.join(names)}")
        if self.baseline and (
            len(self.baseline) != 2 or not 0 <= self.baseline[0] <= self.baseline[1]
        ):
            raise ValueError("baseline takes the first and the last frame, such as 2,19")
        size = len(self.unmix)
        square = [len(row) for row in self.mixing] == [size] * size
        if not (square if self.mixing else len(self.single_dye) == size):
            raise ValueError(
                f"unmixing {size} channels needs a mixing matrix of {size} by {size}, "
                f"or {size} single-dye movies"
            )
        return self


class QualitySettings(Settings):
    """Which cells and frames are set aside. Nothing is deleted: relax a limit to get them back."""

    keep_border: bool = setting(
        False, "Keep border cells", "Keep frames in which a cell touches the edge of the image."
    )
    min_signal: float = setting(
        10,
        "Least signal to noise",
        "A cell whose summed signal is fewer noise levels than this is dim. 0 keeps all.",
        ge=0,
    )
    max_saturated: float = setting(
        0.25,
        "Most saturated share",
        "A frame is a gap if more than this share of a region is saturated or has no value.",
        ge=0,
        le=1,
    )
    max_area_jump: float = setting(
        1.6,
        "Largest area jump",
        "A frame is a gap if the area is off from the frames around it by this factor.",
        gt=1,
    )
    division_frames: int = setting(
        2, "Frames around division", "This many frames before and after a division are gaps.", ge=0
    )
    min_track: int = setting(
        5,
        "Shortest track (frames)",
        "Cells with fewer good frames are excluded; half of a short movie is always enough.",
        ge=1,
    )
