"""Lists, counts and ranges in running text."""

from collections.abc import Iterable


def listed(parts: Iterable[object], last: str = "and") -> str:
    """Such as "a, b and c"."""
    *first, final = [*map(str, parts)] or [""]
    return f"{', '.join(first)} {last} {final}" if first else final


def counted(count: int, noun: str) -> str:
    """Such as "1 field" or "2 fields"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spanned(values: Iterable[float]) -> str:
    """Such as "4", or "4 to 6" if they differ."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{end:g}" for end in (ordered[0], ordered[-1])))


def counted_span(values: Iterable[float], noun: str) -> str:
    """Such as "1 pixel" or "4 to 6 pixels"."""
    span = spanned(values)
    return f"{span} {noun}{'s' * (span != '1')}"
