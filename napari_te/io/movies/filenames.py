"""Reading time, channel, position and depth from the names of a set of files."""

import re
from collections.abc import Sequence

from napari_te.model.names import shared_start

LABELS = {
    "T": "time|timepoint|frame|tp|sk|t",
    "P": "position|pos|field|fld|fov|site|series|scene|xy|s|p|f",
    "Z": "slice|plane|z",
    "C": "channel|chan|ch|c|w",
}
MICRO_MANAGER = re.compile(r"img_(\d{9})_(.*)_(\d{3})$")
GUID = re.compile(r"[\dA-F]{8}(-[\dA-F]{4}){3}-[\dA-F]{12}", re.IGNORECASE)
"""ImageXpress ends each name with one, straight after the channel's number."""
WAVE = re.compile(r"(?<=_)w(\d)[^_/]*(?=(_s\d+)?(_t\d+)?$)", re.IGNORECASE)
"""MetaMorph follows the channel's number with its name, which may look like anything: w1F340."""
WELL = re.compile(r"(?<![^\W_])[A-P]\d\d?(?![^\W_])")


def parse_names(names: Sequence[str], hold_time: bool) -> dict[str, list[str]]:
    """For each axis that varies, each file's place on it. What is left over is under "?".

    Times and depths are digits. `hold_time` says that each file is a movie already.
    """
    rests = [MICRO_MANAGER.sub(r"t\1_\2_z\3", name) for name in _without_guids(names)]
    places: dict[str, list[str]] = {}
    waves = [hit for rest in rests if (hit := WAVE.search(rest))]
    if len(waves) == len(rests) and 1 < len({w[0] for w in waves}) == len({w[1] for w in waves}):
        places["C"], rests = [hit[0] for hit in waves], [_cut(hit) for hit in waves]
    wells = [WELL.search(rest) for rest in rests]
    # C01, F01 and P01 could be a channel, a field or a position; only other rows tell a plate.
    on_plate = all(wells) and any(hit and hit[0][0] not in "CFP" for hit in wells)
    if on_plate:
        rests = [_cut(hit) for hit in wells if hit]
    for axis, labels in LABELS.items():
        if axis in places:
            continue
        pattern = re.compile(
            rf"(?<![a-z])((?:{labels})[-_ ]?(\d+){'[^_/]*' * (axis == 'C')})", re.IGNORECASE
        )
        found = [list(pattern.finditer(rest)) for rest in rests]
        for nth in range(-1, -1 - min(map(len, found)), -1):
            hits = [matches[nth] for matches in found]
            if len({hit[2] for hit in hits}) > 1:
                places[axis] = [hit[2] if axis in "TZ" else hit[1] for hit in hits]
                rests = [_cut(hit) for hit in hits]
                break
    if "T" not in places and not hold_time:
        numbers = [list(re.finditer(r"\d+", rest)) for rest in rests]
        count = min(map(len, numbers))
        options = [
            [matches[nth] for matches in numbers]
            for nth in (*range(-1, -1 - count, -1), *range(count))
        ]
        hits = max(options, key=lambda option: len({hit[0] for hit in option}), default=[])
        if len({hit[0] for hit in hits}) > 1:
            places["T"] = [hit[0] for hit in hits]
            rests = [_cut(hit) for hit in hits]
    if on_plate:
        add_positions(places, [hit[0] for hit in wells if hit])
    if len(set(rests)) > 1:
        places["?"] = distinct_parts(rests)
    return places


def add_positions(places: dict[str, list[str]], parts: list[str]) -> None:
    """Tell positions apart by one more part of their names."""
    pairs = zip(parts, places.get("P", [""] * len(parts)), strict=True)
    places["P"] = [" ".join(pair).strip() for pair in pairs]


def distinct_parts(names: Sequence[str]) -> list[str]:
    """The names without the words that all begin or end with."""
    words = [re.split(r"([\W_]+)", name) for name in names]
    start = shared_start(*words)
    end = shared_start(*(name[start:][::-1] for name in words))
    parts = ["".join(name[start : len(name) - end]).strip("_- ./") for name in words]
    return parts if all(parts) else list(names)


def _without_guids(names: Sequence[str]) -> Sequence[str]:
    """Unless they are all that tells the files apart."""
    plain = [GUID.sub("", name) for name in names]
    return plain if len(set(plain)) == len(set(names)) else names


def _cut(hit: re.Match[str]) -> str:
    return hit.string[: hit.start()] + hit.string[hit.end() :]
