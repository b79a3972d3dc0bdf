"""Ordering and finding things by the names that users give them."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from napari_te.model.errors import InputError


def natural_key(name: str) -> list[str | int]:
    """Sort key that puts t2 before t10."""
    if name.isdecimal() and len(name) < 19:
        return ["", int(name), ""]
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if position % 2 else part for position, part in enumerate(parts)]


def with_first(names: Iterable[str], first: str | None) -> list[str]:
    """The names in their order, but for one that is moved to the front."""
    return sorted(names, key=lambda name: name != first)


def shared_start(*sequences: Sequence[str]) -> int:
    """How many leading items all the sequences have in common."""
    alike = (len(set(items)) == 1 for items in zip(*sequences, strict=False))
    return sum(takewhile(bool, alike))


def order_like(names: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """Where each wanted name is among `names`; None unless both hold the same names, once each."""
    own, other = ([name.casefold() for name in listed] for listed in (names, wanted))
    if sorted(own) != sorted(other) or len(set(own)) < len(own):
        return None
    return [own.index(name) for name in other]


def find_channel(channel: int | str, names: Sequence[str], where: str) -> int:
    """The index of a channel given by number or by name, in any letter case."""
    text = str(channel).strip()
    if text.isdecimal() and int(text) < len(names):
        return int(text)
    matches = [index for index, name in enumerate(names) if name.casefold() == text.casefold()]
    if len(matches) == 1:
        return matches[0]
    problem = "several channels named" if matches else "no channel"
    listing = ", ".join(
        name if name == str(index) else f"{index} ({name})" for index, name in enumerate(names)
    )
    raise InputError(f"{where} has {problem} {text}. Choose one of: {listing}.")
