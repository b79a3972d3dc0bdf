"""What was done to a field's pixels, as it was settled for that movie. The methods rest on it."""

import json
from dataclasses import asdict, dataclass
from typing import Literal

Background = Literal["fitted", "region", "fixed", "none", "already subtracted", "no empty place"]


@dataclass(frozen=True)
class ChannelFacts:
    """The corrections of one channel."""

    channel: int
    background: Background
    moved: str
    """What aligning did, in words; "" if the channel stayed in place."""
    saturation: float | None
    """The level in raw counts, if a setting or the file gave one."""
    offset: float
    """Counts that the file had added to every pixel, and that were taken off."""


@dataclass(frozen=True)
class Facts:
    """How one field was measured."""

    channels: tuple[ChannelFacts, ...]
    band_width: int
    """Of the ring and the edge band, in pixels."""
    gap: int
    """Between the nucleus and its ring, and around its core, in pixels."""
    has_margins: bool
    has_depth: bool = False
    """Whether its frames were made from z stacks."""

    def to_text(self) -> str:
        """For the cache."""
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Facts":
        """Undo `to_text`."""
        values = json.loads(text)
        return cls(**values | {"channels": tuple(ChannelFacts(**c) for c in values["channels"])})
