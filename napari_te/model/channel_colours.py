"""The colour that a microscopist expects of a channel, going by its name."""

import re
from collections.abc import Sequence

SPARE_COLOURS = ("gray", "cyan", "yellow", "magenta", "green", "red", "blue")
NAMES = {
    "blue": "dapi|hoechst|bfp|blue|azurite",
    "cyan": "cfp|cyan|turq|mtq|cerulean|aquamarine|mtfp|donor",
    "green": "gfp|fitc|green|clover|emerald|gcamp|fluo-?4|cy2",
    "yellow": "yfp|yellow|venus|citrine|ypet|acceptor",
    "magenta": "m?irfp|cy5|cy7|far[ _-]?red|magenta|draq|(?<![a-z])sir(?![a-z])|plum|cardinal",
    "red": "rfp|cherry|scarlet|ruby|tomato|kate|mapple|tritc|texas|txred|dsred|cy3|rhodamine"
    "|(?<![a-z])red(?![a-z])|(?<![a-z])mch(?![a-z])",
    "gray": r"bright[ _-]?field|phase|transmi|(?<![a-z])(?:bf|dic|tl|trans|ph\d?)(?![a-z])",
}
WAVELENGTHS = (
    (340, "blue"),
    (425, "cyan"),  # the lasers for CFP
    (459, "blue"),  # DAPI's emission
    (465, "green"),  # GFP's excitation
    (475, "cyan"),  # CFP's emission
    (486, "green"),
    (512, "yellow"),  # YFP's laser
    (517, "green"),
    (527, "yellow"),
    (543, "red"),
    (633, "magenta"),
    (800, ""),
)
"""Where each range begins, in nm. A name may give the laser or the filter, so they interleave."""


def channel_colours(names: Sequence[str]) -> list[str]:
    """A channel whose name says nothing gets a colour that no other has, while there are any."""
    named = [colour_of(name) for name in names]
    spare = [colour for colour in SPARE_COLOURS if colour not in named] or list(SPARE_COLOURS)
    unnamed = iter(spare * len(names))
    return [colour or next(unnamed) for colour in named]


def colour_of(name: str) -> str:
    """Or "". Of two dyes or wavelengths, as in CFP-YFP, the last is the light that is seen."""
    name = name.lower()
    if "fret" in name and "donor" not in name:
        return "yellow"
    # The longer of two that end together wins: iRFP is no RFP, and far red is not red.
    dyes = [
        (match.end(), -match.start(), colour)
        for colour, pattern in NAMES.items()
        for match in re.finditer(pattern, name)
    ]
    if dyes:
        return max(dyes)[2]
    lengths = [int(digits) for digits in re.findall(r"(?<!\d)[3-7]\d\d(?!\d)", name)]
    begun = [colour for start, colour in WAVELENGTHS if lengths and start <= lengths[-1]]
    return begun[-1] if begun else ""
