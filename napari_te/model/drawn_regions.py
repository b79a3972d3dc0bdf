"""Regions as text: "10,10 60,80; field2@5,5 5,40 30,20". Two (y, x) corners make a rectangle."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_CORNER = r"-?\d+(?:\.\d+)?,-?\d+(?:\.\d+)?"
_REGION = re.compile(rf"\s*(?:(.+)@)?\s*({_CORNER}(?:\s+{_CORNER})+)\s*")


@dataclass(frozen=True)
class DrawnRegion:
    """A polygon in the pixels of a frame."""

    corners: tuple[tuple[float, ...], ...]
    field: str = ""
    """Empty for all fields that have none of their own."""

    def __str__(self) -> str:
        corners = " ".join(f"{y:g},{x:g}" for y, x in self.corners)
        return f"{self.field}@{corners}" if self.field else corners

    @property
    def polygon(self) -> Sequence[tuple[float, ...]]:
        """The corners, with all four of a rectangle."""
        if len(self.corners) > 2:
            return self.corners
        (top, left), (bottom, right) = self.corners
        return (top, left), (top, right), (bottom, right), (bottom, left)


def parse_regions(text: str) -> list[DrawnRegion]:
    """Empty if the text is anything else."""
    regions = []
    for part in text.split(";"):
        if not (match := _REGION.fullmatch(part)):
            return []
        corners = tuple(tuple(map(float, corner.split(","))) for corner in match[2].split())
        regions.append(DrawnRegion(corners, (match[1] or "").strip()))
    return regions


def regions_of(text: str, field: str) -> list[DrawnRegion]:
    """Those that hold for one field."""
    regions = parse_regions(text)
    own = [DrawnRegion(region.corners) for region in regions if region.field == field]
    return own or [region for region in regions if not region.field]


def write_regions(regions: Sequence[DrawnRegion]) -> str:
    """As `parse_regions` reads them."""
    return "; ".join(map(str, regions))
