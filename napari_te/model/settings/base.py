"""What all settings share: how one is declared, checked and written by a user."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from napari_te.model.errors import InputError

SECONDS_IN = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}


def setting(
    default: Any,
    title: str,
    help: str,
    *,
    essential: bool = False,
    each: tuple[str, str] | None = None,
    **bounds: Any,
) -> Any:
    """Declare a setting. Forms show the essential ones and fold the rest away.

    `each` is the flag that is given once for each entry of a list, and the form of an entry.
    """
    extra: dict[str, Any] = {"essential": essential, "each": each}
    return Field(default, title=title, description=help, json_schema_extra=extra, **bounds)


class Settings(BaseModel):
    """A frozen group of settings that reports all its problems in one `InputError`.

    A field's name is also its command-line flag, so names are unique across groups.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_describe(error)) from None

    def changed(self, **changes: Any) -> Any:
        """A checked copy with some settings replaced."""
        return type(self)(**{**dict(self), **changes})


def _describe(error: ValidationError) -> str:
    problems = []
    for problem in error.errors():
        name = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "there is no such setting; check its spelling"
        elif problem["type"] not in ("value_error", "missing"):
            message += f", not {problem['input']!r}"
        problems.append(f"{name}: {message}" if name else message)
    return "; ".join(problems) + "."


def _parse_seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"\s*([-+.\d]+(?:e[-+]?\d+)?)\s*([a-z]*)\s*", value.lower())
    if not match or (match[2] or "s") not in SECONDS_IN:
        raise ValueError(f"write a duration such as 270s, 4.5min or 1h, not {value!r}")
    return float(match[1]) * SECONDS_IN[match[2] or "s"]


def split_commas(value: Any) -> Any:
    """Let "1,2,3" or a lone 1 stand for a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or value == "auto":
        return []
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int | float) else value


Seconds = Annotated[float, BeforeValidator(_parse_seconds)]
"""A duration, given as a number of seconds or as text such as "4.5min"."""

Channel = Annotated[str, BeforeValidator(lambda value: str(value).strip())]
"""A channel's number, counted from 0, or its name. `names.find_channel` resolves it."""

Commas = BeforeValidator(split_commas)
