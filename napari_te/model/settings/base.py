"""What all settings share: how one is declared, checked and written by a user."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from napari_te.model.errors import InputError

SECONDS_IN = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0}
DEMANDS = {
    "int": "must be a whole number",
    "float": "must be a number",
    "finite": "must be a number",
    "bool": "must be true or false",
    "string": "must be text",
    "path": "must be the name of a file",
    "tuple": "must be a list",
    "literal": "must be {expected}",
    "greater_than": "must be above {gt}",
    "greater_than_equal": "must be at least {ge}",
    "less_than": "must be below {lt}",
    "less_than_equal": "must be at most {le}",
    "too_long": "must have at most {max_length} entries",
    "too_short": "must have at least {min_length} entries",
    "string_too_long": "must have at most {max_length} letters",
}
"""What a value must be, by the type of pydantic's error, or by that type's first word."""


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
            raise InputError(_describe(type(self), error)) from None

    def changed(self, **changes: Any) -> Any:
        """A checked copy with some settings replaced."""
        return type(self)(**{**dict(self), **changes})


def flag_of(name: str, field: FieldInfo) -> str:
    """A setting's flag on the command line."""
    extra: Any = field.json_schema_extra or {}
    return "--" + (extra["each"][0] if extra.get("each") else name).replace("_", "-")


def _describe(model: type[Settings], error: ValidationError) -> str:
    """A plain sentence for each setting, under the title that it has in the forms."""
    sentences: dict[object, str] = {}
    for problem in error.errors():
        cause, place = problem.get("ctx", {}).get("error"), problem["loc"]
        subject = _subject(model, str(place[0])) if place else ""
        if isinstance(cause, InputError):  # of settings within these, and a sentence already
            sentences[place] = str(cause)
            continue
        if problem["type"] == "extra_forbidden":
            sentence = f"{place[0]}: there is no such setting; check its spelling"
        elif cause is not None:
            sentence = f"{subject}: {cause}" if subject else _capitalised(cause, problem)
        else:
            sentence = f"{subject} {_demand(problem)}"
        sentences.setdefault(place[:1] or sentence, sentence.rstrip(".") + ".")
    return " ".join(dict.fromkeys(sentences.values()))


def _capitalised(cause: Exception, problem: Any) -> str:
    """Unless it starts with a name that the user gave."""
    text, name = str(cause), isinstance(problem["input"], dict) and problem["input"].get("name")
    return text if name and text.startswith(str(name)) else text[:1].upper() + text[1:]


def _subject(model: type[Settings], name: str) -> str:
    field = model.model_fields.get(name)
    if field is None or field.title is None:
        return name
    if model.__name__.endswith("Settings"):
        return f"{field.title} ({flag_of(name, field)})"
    # An input's or a reporter's setting has no flag of its own.
    return field.title + f" ({name})" * (name.replace("_", " ") != field.title.lower())


def _demand(problem: Any) -> str:
    kind, value = problem["type"], problem["input"]
    if kind in ("missing", "string_too_short"):
        return "must not be empty"
    bounds = {
        key: f"{bound:g}" if isinstance(bound, float) else bound
        for key, bound in problem.get("ctx", {}).items()
    }
    demand = DEMANDS.get(kind) or DEMANDS.get(kind.partition("_")[0], "must be something else")
    given = repr(value)
    return f"{demand.format(**bounds)}, not {given if len(given) < 60 else given[:50] + '…'}"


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
