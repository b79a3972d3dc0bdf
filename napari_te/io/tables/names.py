"""What a column's name suggests. It is only ever a proposal, which the data must bear out."""

import re
import unicodedata
from collections.abc import Sequence

UNITS = {"ms": "ms|msec", "s": "s|secs?|seconds?", "min": "m|mins?|minutes?", "h": "h|hrs?|hours?"}
_UNIT = "|".join(UNITS.values())
_ID = "(?:id|no|nr|n|i|num|number|index|name|label)?"
_FIELDS = "field|fov|fieldofview|position|pos|site|series|scene|well|movie|file|image|xy|stage"
_CONDITIONS = "condition|treatment|genotype|class|group|drug|dose|ligand|inhibitor|cellline"
# The first that fits counts, and within a role the earlier is the likelier.
HINTS = [
    ("ignored", r"index|unnamed\d*|spotid|.*objectnumber.*|.*parent.*|notes?|comments?|remarks?"),
    ("ignored", "generation.*|relationship|relativeid|root|ishistoryknown|cellcyclestage"),
    ("cell", rf"(?:track|tracking){_ID}|.*trackobjectslabel\d*"),
    ("cell", f"(?:cell|particle){_ID}"),
    ("cell", f"(?:roi|region|nucleus){_ID}|objectlabel|uniqueid"),
    ("cell", "id|label|object"),
    ("time", f"(?:elapsed|real)?(?:time|t)(?:in)?(?:{_UNIT})"),
    ("time", "(?:elapsed|real|date)?time(?:stamp)?|positiont"),
    ("time", "t"),
    ("frame", f"(?:frame|timepoint){_ID}|.*timestep"),
    ("frame", "slice|tp|groupindex"),
    ("frame", "imagenumber"),
    ("time", "sec|seconds|min|minutes|hours"),
    ("field", f"(?:{_FIELDS}){_ID}|groupnumber"),
    ("condition", f"(?:{_CONDITIONS}){_ID}"),
    ("replicate", f"(?:replicate|rep|repeat|dish|day|experiment){_ID}"),
    ("excluded", "(?:is)?(?:cell)?(?:excluded?|dead)"),
    ("channel", "ch|channel|reporter|sensor|variable|biosensor"),
    ("background", "background|bg|bkg|backgr"),
]
_HINT = re.compile("|".join(f"({pattern})" for _, pattern in HINTS))
MEASURE = re.compile(
    r"\b(?:area|vol|volume|perimeter|radius|diameter|axis|eccentricity|solidity|circularity"
    r"|orientation|quality)\b|^(?:is|time|frame|track objects)\b"
    r"|^(?:(?:pos|cent)\w* )?z(?: [uμ]m| px)?$"
)
MEASURED_BY_CELLPROFILER = re.compile("(?:AreaShape|Children|Neighbors|TrackObjects)_(?!Label)")
TRACKERS_REPORTER = re.compile(
    r"meanintensity(?:ch)?\d*|intensitymeanintensity(?!edge).*|math.*|mean"
)
"""Trackers export dozens of columns; where these occur, they alone are the reporters."""
SUMMARY = re.compile(
    "mean|average|avg|median|sd|std|stdev|stddev|sem|err|sum|totals?|min|max|n|count"
)
_PLACE = "pos|position|location|center|centre|centroid|coord"
_AXIS = re.compile(rf"(.*(?:{_PLACE})|)([xy]|(?<=centroid)[01])(m|{_PLACE}|)(?:[uμ]m|px|pixels?)?")
_FIJI = re.compile(
    r"(Mean|Area|IntDen|RawIntDen|StdDev|Min|Max|Median|Mode|X|Y|XM|YM|Perim\.)(?:\((.+)\)|(\d+))",
    re.IGNORECASE,
)
_METAFLUOR = re.compile(r"(R\d+) (W\d+ (?:Avg|Sum|Area)|R\d+)")
_TIMED = re.compile(
    r"(.*?)[ _]?(?:(?<![a-z])t[ _=]?)?((?:(?<![^ _])-)?\d+(?:[.,]\d+)?) ?(ms|s|min|h|)",
    re.IGNORECASE,
)


def plain(name: str) -> str:
    """A name without case, punctuation or CellProfiler's prefix."""
    return re.sub(r"[\W_]+", "", name.casefold()).rpartition("metadata")[2]


def words(name: str) -> str:
    """A name as words in lower case: cell_area and CellArea are "cell area"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def stem(name: str) -> str:
    """What is left of a name without its numbers."""
    return re.sub(r"[\W\d_]+", " ", name).strip()


def hint(name: str) -> tuple[str, int]:
    """The role that a name suggests, or ""; and its rank among the hints."""
    match = _HINT.fullmatch(plain(name)) or _HINT.fullmatch(plain(_without_unit(name)))
    rank = match.lastindex - 1 if match and match.lastindex else len(HINTS)
    return HINTS[rank][0] if match else "", rank


def role_of_labels(labels: Sequence[str]) -> str:
    """What labels such as "pos 1", "B03", "day2" or "a.tif" say that they are, or ""."""
    if all(
        re.search(r"^[A-P]\d\d$|\.(?:tiff?|nd2|czi|lif)$|[/\\].*[/\\]", label) for label in labels
    ):
        return "field"
    if all(re.fullmatch(r"(?:20)?\d\d[-_.]?[01]\d[-_.]?[0-3]\d", label) for label in labels):
        return "replicate"
    stems = {stem(label) for label in labels}
    return hint(stems.pop())[0] if len(stems) == 1 else ""


def axis(name: str) -> tuple[str, str] | None:
    """For a position: "x" or "y", and the rest of the name, which its partner shares."""
    match = _AXIS.fullmatch(plain(_without_unit(name)))
    return match and ("y" if match[2] in "y0" else "x", match[1] + match[3])


def time_unit(name: str, below: Sequence[str] = ()) -> str:
    """From a column's name, or from a row of units below it; "" if neither says."""
    said = [words(name).rpartition(" ")[2], *map(plain, below)]
    for unit, spellings in UNITS.items():
        if re.fullmatch(f"(?:elapsed|real)?(?:time|t)(?:in)?(?:{spellings})", plain(name)) or any(
            re.fullmatch(spellings, text) for text in said
        ):
            return unit
    return "frame" if not name or {"frame", "frames"} & {*said} or hint(name)[0] == "frame" else ""


def region_column(name: str, title: str = "") -> tuple[str, str] | None:
    """The quantity and the region in Fiji's Mean(cell) or MetaFluor's "R1 W2 Avg"."""
    if match := _FIJI.fullmatch(name := _narrow(name)):
        return match[1], match[2] or match[3]
    if not (match := _METAFLUOR.fullmatch(name)):
        return None
    waves = re.search(r"Wavelength Names:\t([^\"\n]*)", title)
    labels = {f"W{n} Avg": wave for n, wave in enumerate(waves[1].split("\t") if waves else (), 1)}
    return labels.get(match[2], "").strip() or re.sub(r"^R(?=\d)", "Ratio ", match[2]), match[1]


def timed_column(name: str) -> tuple[str, float, str] | None:
    """The quantity, time and unit in ERK_5 or "5 min"."""
    if not (match := _TIMED.fullmatch(_narrow(name))):
        return None
    quantity = "" if plain(match[1]) in ("time", "frame") else match[1].rstrip("-.")
    return quantity, float(match[2].replace(",", ".")), match[3].lower()


def _without_unit(name: str) -> str:
    return re.sub(r"[(\[][^)\]]*[)\]]\s*$", "", _narrow(name))


def _narrow(name: str) -> str:
    """With plain brackets and digits for those of an East Asian keyboard."""
    return unicodedata.normalize("NFKC", name)
