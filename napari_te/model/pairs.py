"""NAME=VALUE as text, where either may hold an = itself."""

import re

_WITH_QUOTES = re.compile(r'(.*)=\s*"((?:[^"]|"")*)"\s*', re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[=:;"]')
"""Without quotes, : and ; would make a range or an outline of a gate's value."""


def write_pair(name: object, value: object) -> str:
    """The value is in double quotes if it could be misread, with its own quotes doubled."""
    text = str(value)
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return f"{name}={text}"


def read_pair(text: str) -> tuple[str, str]:
    """Split at the last = that is not in the value's quotes. Without one the name is empty."""
    if match := _WITH_QUOTES.fullmatch(text):
        return match[1].strip(), match[2].replace('""', '"')
    name, _, value = text.rpartition("=")
    return name.strip(), value.strip()


def has_quoted_value(text: str) -> bool:
    """Whether the value is to be taken as it is."""
    return _WITH_QUOTES.fullmatch(text) is not None
