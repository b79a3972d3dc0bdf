"""What a name suggests. It is only ever a proposal, which the data must bear out.

All knowledge of how trackers spell their columns is in the tables here. Other modules ask for a
role or a trait, never for a name.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

UNITS = {"ms": "ms|msec", "s": "s|secs?|seconds?", "min": "m|mins?|minutes?", "h": "h|hrs?|hours?"}
_TIME = "(?:elapsed|real|date)?(?:time|t)(?:in|stamp)?"
_ID = "(?:id|no|nr|n|i|num|number|index|name|label)?"
_FIELDS = "field|fov|fieldofview|position|pos|site|series|scene|well|movie|file|image|xy|stage"
_CONDITIONS = "condition|treatment|genotype|class|group|drug|dose|ligand|inhibitor|cellline"
# Role, trait, and the pattern for a `plain` name. The first that fits counts, and within a role the
# earlier is the likelier. The traits:
#   track     is a tracker's id                 vague  is often used for something else
#   images    runs on from movie to movie       age    starts anew with each track
#   computed  is never a label                  area   is kept under that name
#   signal    is a reporter, and the columns without this trait are none
HINTS = [
    ("ignored", "age", "trackobjects(?:parentimagenumber|lifetime).*"),  # CellProfiler
    ("ignored", "", r"index|unnamed\d*|.*objectnumber.*|.*parent.*|notes?|comments?|remarks?"),
    ("ignored", "", "generation.*|relati.*(?:ship|id)|root.*|.*history.*|cellcycle.*"),  # Cell-ACDC
    ("cell", "track", rf"track(?:ing)?{_ID}|.*trackobjectslabel\d*"),
    ("cell", "", f"(?:cell|particle){_ID}"),
    ("cell", "", f"(?:roi|region|nucleus){_ID}|objectlabel|uniqueid"),
    ("cell", "vague", "(?:spot)?id|label|object"),
    ("time", "", f"{_TIME}(?:{'|'.join(UNITS.values())})"),
    ("time", "", f"(?!t$){_TIME}|positiont"),  # TrackMate
    ("time", "vague", "t"),
    ("frame", "", f"(?:frame|timepoint){_ID}|.*timestep"),
    ("frame", "", "slice|tp|groupindex"),  # Fiji, CellProfiler
    ("frame", "images", "imagenumber"),  # CellProfiler
    ("time", "vague", "min"),
    ("time", "", "sec|seconds|minutes|hours"),
    ("field", "", f"(?:{_FIELDS}){_ID}|groupnumber"),
    ("condition", "", f"(?:{_CONDITIONS}){_ID}"),
    ("replicate", "", f"(?:replicate|rep|repeat|dish|day|experiment){_ID}"),
    ("excluded", "", "(?:is)?(?:cell)?(?:excluded?|dead)"),
    ("channel", "", "ch|channel|reporter|(?:bio)?sensor|variable"),
    ("background", "", "background|bg|bkg|backgr"),
    ("", "signal", r"mean|(?:intensity)?meanintensity(?:ch)?\d*|math.*"),
    ("", "signal", "intensitymeanintensity(?!edge).*"),  # CellProfiler
    ("", "area", "(?:areashape)?area"),
    ("", "computed", "(?:areashape|children|neighbors|trackobjects).+"),  # CellProfiler
]
_HINT = re.compile("|".join(f"({pattern})" for *_, pattern in HINTS))
_MEASURE = re.compile(
    r"\b(?:area|vol|volume|perimeter|radius|diameter|axis|eccentricity|solidity|circularity"
    r"|orientation|quality)\b|^(?:is|time|frame|track objects)\b|^(?:(?:pos|cent)\w* )?z\b"
)
SUMMARY = re.compile(
    "mean|average|avg|median|sd|std|stdd?ev|sem|err|sum|totals?|min|max|n|count", re.IGNORECASE
)
_PLACE = "pos(?:ition)?|location|cent(?:er|re|roid)|coord"
_AXIS = re.compile(rf"(.*(?:{_PLACE})|)([xy]|(?<=centroid)[01])(m|{_PLACE}|)(?:[uμ]m|px|pixels?)?")
_REGIONS = (
    r"(?P<quantity>[A-Za-z%.]+)\(?(?P<cell>(?<=\().+(?=\))|\d+)\)?",  # Fiji
    r"(?P<cell>R\d+) (?P<quantity>W\d+ \w+|R\d+)",  # MetaFluor
)
_REGIONS_SIGNALS = (r"mean|W\d+ Avg|R\d+", ".*IntDen|median", "area")
_NUMBERED = re.compile(
    r"(.*?)[ _]?((?<![a-z])(?:t|time|frame)[ _=]?)?((?:(?(2)|(?<![^ _]))-)?\d+(?:[.,]\d+)?)"
    r" ?(ms|s|min|h|)",
    re.IGNORECASE,
)


class Hint(NamedTuple):
    """Hints sort by how likely they are."""

    rank: int
    role: str
    trait: str


class Region(NamedTuple):
    """What a column such as Mean(cell 1) holds."""

    quantity: str
    cell: str
    is_signal: bool
    kind: str = ""


class Numbered(NamedTuple):
    """The parts of ERK_5 or "5 min"."""

    quantity: str
    number: float
    unit: str
    says_time: bool


def plain(name: str) -> str:
    """A name without case, punctuation or CellProfiler's prefix."""
    return re.sub(r"[\W_]+", "", name.casefold()).rpartition("metadata")[2]


def words(name: str) -> str:
    """A name as words in lower case: cell_area and CellArea are "cell area"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def stem(name: str) -> str:
    """What is left of a name without its numbers."""
    return re.sub(r"[\W\d_]+", " ", name).strip()


def hint(name: str) -> Hint:
    """The role and the trait that a name suggests; either may be ""."""
    for text in (name, _without_unit(name)):
        if (match := _HINT.fullmatch(plain(text))) and match.lastindex:
            role, trait, _ = HINTS[match.lastindex - 1]
            return Hint(match.lastindex, role, trait if role or text == name else "")
    return Hint(len(HINTS), "", "")


def is_measure(name: str) -> bool:
    """Is this the name of a cell's shape, place or state, and so of no reporter?"""
    return bool(_MEASURE.search(words(name)) or (axis(name) or ("", ""))[1])


def names_cells(quantity: str) -> bool:
    """Is a numbered series one of cells, such as Cell 1 or well2_roi-1?"""
    return hint(words(quantity).rpartition(" ")[2]).role == "cell"


def role_of_labels(labels: Sequence[str]) -> str:
    """What labels such as "pos 1", "B03", "day2" or "a.tif" say that they are, or ""."""
    for role, pattern in (
        ("field", r"^[A-P]\d\d$|\.(?:tiff?|nd2|czi|lif)$|[/\\].*[/\\]"),
        ("condition", r"^[\d.,]+ ?(?:[pnuµμm]M|[nuµμm]g/m[lL])$"),
        ("replicate", r"^(?:20)?\d\d[-_.]?[01]\d[-_.]?[0-3]\d$"),
    ):
        if all(re.search(pattern, label) for label in labels):
            return role
    stems = {stem(label) for label in labels}
    return hint(stems.pop()).role if len(stems) == 1 else ""


def axis(name: str) -> tuple[str, str] | None:
    """For a position: "x" or "y", and the rest of the name, which its partner shares."""
    match = _AXIS.fullmatch(plain(_without_unit(name)))
    return match and ("y" if match[2] in "y0" else "x", match[1] + match[3])


def time_unit(name: str, below: Sequence[str]) -> str:
    """From a column's name, or from a row of units below it; "" if neither says."""
    said = [plain(name), words(name).rpartition(" ")[2], *map(plain, below)]
    for unit, spellings in (UNITS | {"frame": "frames?"}).items():
        if any(re.fullmatch(f"(?:{_TIME})?(?:{spellings})", text) for text in said):
            return unit
    return "frame" if not name or hint(name).role == "frame" else ""


def regions(names: Sequence[str], title: str) -> dict[int, Region]:
    """By position, the columns that are named by a region and by what was measured in it."""
    waves = "".join(re.findall(r"Wavelength Names:\t([^\"\n]*)", title)).split("\t")
    called = {f"W{n} Avg": wave.strip() for n, wave in enumerate(waves, 1)}
    for pattern in _REGIONS:
        found = {at: m for at, n in enumerate(names) if (m := re.fullmatch(pattern, _narrow(n)))}
        for signal in _REGIONS_SIGNALS:
            signals = {at for at, m in found.items() if re.fullmatch(signal, m["quantity"], re.I)}
            cells = {found[at]["cell"] for at in signals}
            parts = {at: (m["quantity"], m["cell"]) for at, m in found.items()}
            own = {
                at: Region(called.get(q) or re.sub(r"^R(?=\d)", "Ratio ", q), cell, at in signals)
                for at, (q, cell) in parts.items()
                if cell in cells
            }
            if len(own) > len(names) / 3:
                return own
    return {}


def replicates(names: Sequence[str], below: Sequence[list[str]]) -> dict[int, Region]:
    """Prism writes a group's title over each of its replicates, or over the first of them."""
    filled = enumerate([*accumulate(names, lambda last, name: name or last, initial="")][1:])
    runs = [[*run] for _, run in groupby(filled, lambda column: column[1])]
    runs = runs[len(runs[0]) == 1 :]
    titles = {run[0][1] for run in runs if len(run) > 1 and not names_cells(stem(run[0][1]))}
    if below or len(titles - {""}) < len(runs) or len(names) < 4:
        return {}
    return {
        at: Region("Mean", f"{title} {n}", True, title)
        for run in runs
        for n, (at, title) in enumerate(run, 1)
    }


def numbered(name: str) -> Numbered | None:
    """None for a name that does not end in a number, and for a clock time."""
    if ":" in name or not (match := _NUMBERED.fullmatch(_narrow(name))):
        return None
    quantity, marker, number, unit = match.groups("")
    return Numbered(
        quantity.rstrip("-."), float(number.replace(",", ".")), unit.lower(), bool(marker)
    )


def _without_unit(name: str) -> str:
    return re.sub(r"[(\[][^)\]]*[)\]]\s*$", "", _narrow(name))


def _narrow(name: str) -> str:
    """With plain brackets and digits for those of an East Asian keyboard."""
    return unicodedata.normalize("NFKC", name)
