"""The colours of all plots. A hue always means a condition; all else is drawn in ink or grey."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex, to_rgb

from napari_te.model.settings.workbench import parse_pair

PALETTE = ("#2a8fd4", "#e2711d", "#009e73", "#cc79a7", "#c9a800", "#8a6fdf", "#56c4d0", "#a9684a")
"""After Okabe and Ito's, for colour-blind readers, at a lightness that suits white and black."""
TOO_ALIKE = 0.3
"""Colours nearer than this in RGB would be taken for each other."""
GOLDEN_TURN = 0.381966


def condition_colours(conditions: Sequence[str], chosen: Sequence[str] = ()) -> dict[str, str]:
    """Each condition's colour. `chosen` holds the user's, as CONDITION=COLOUR."""
    own = {name: to_hex(colour.lower()) for name, colour in map(parse_pair, chosen)}
    taken = [to_rgb(own[name]) for name in conditions if name in own]
    free = (
        colour
        for colour in map(_nth_colour, range(2 * len(conditions) + len(PALETTE)))
        if all(np.linalg.norm(np.subtract(to_rgb(colour), other)) > TOO_ALIKE for other in taken)
    )
    # One choice must not shift the colours of all the others.
    usual, spare = [_nth_colour(at) for at in range(len(conditions))], list(free)
    kept = {n: c for n, c in zip(conditions, usual, strict=True) if n not in own and c in spare}
    unused = iter(colour for colour in spare if colour not in kept.values())
    return {
        name: own.get(name) or kept.get(name) or next(unused, colour)
        for name, colour in zip(conditions, usual, strict=True)
    }


def _nth_colour(index: int) -> str:
    if index < len(PALETTE):
        return PALETTE[index]
    return to_hex(colorsys.hls_to_rgb(index * GOLDEN_TURN % 1, 0.42 + 0.1 * (index % 3), 0.6))


def mix(colour: str, other: str, share: float) -> str:
    """`share` of the first colour, and the rest of the other."""
    return to_hex(tuple(share * np.array(to_rgb(colour)) + (1 - share) * np.array(to_rgb(other))))


def legible_on(colour: str) -> str:
    """Black or white."""
    return "black" if np.dot(to_rgb(colour), [0.3, 0.59, 0.11]) > 0.58 else "white"


@dataclass(frozen=True)
class Theme:
    """The paper and the ink, and the conditions' colours."""

    background: str = "#ffffff"
    text: str = "#222222"
    conditions: dict[str, str] = field(default_factory=dict)

    @property
    def muted(self) -> str:
        """A grey between the ink and the paper."""
        return self.pale(self.text, 0.55)

    def pale(self, colour: str, share: float) -> str:
        """As if it were this opaque."""
        return mix(colour, self.background, share)

    @property
    def diverging(self) -> LinearSegmentedColormap:
        """For values with a sign. Zero is near the paper's colour, in a dark theme too."""
        return LinearSegmentedColormap.from_list(
            "", ["#2b7bd9", self.pale(self.text, 0.06), "#e0392b"]
        )

    def condition(self, name: str) -> str:
        """A condition's colour. One that the theme was not given gets the next."""
        return self.conditions.setdefault(name, _nth_colour(len(self.conditions)))
