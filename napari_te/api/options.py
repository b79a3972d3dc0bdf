"""How the public functions' named options become settings, and get their help text from them."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from napari_te.model.errors import InputError
from napari_te.model.settings.base import Settings

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
Model = TypeVar("Model", bound=Settings)
PLACEHOLDER = "{options}\n"


class _Unset:
    def __repr__(self) -> str:
        return "UNSET"


UNSET: Any = _Unset()
"""The default of an option that an experiment may have set: only a given value overrides that."""


def options_of(
    *models: type[Settings],
) -> Callable[[Callable[Parameters, Returned]], Callable[Parameters, Returned]]:
    """Write the settings' help in place of `{options}`, and treat a misspelt one as bad input."""
    fields = {name: field for model in models for name, field in model.model_fields.items()}

    def decorate(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        parameters = inspect.signature(function).parameters

        @wraps(function)
        def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Returned:
            if unknown := [name for name in options if name not in parameters]:
                raise InputError(
                    f"{', '.join(unknown)}: there is no such setting; check its spelling."
                )
            return function(*arguments, **options)

        entries = []
        for name in (name for name in parameters if name in fields):
            field = fields[name]
            default = (
                "optional" if field.default in (None, (), "") else f"default {field.default!r}"
            )
            kind = str(parameters[name].annotation).removesuffix(" | None").replace(" | ", " or ")
            text = str(field.description).replace("Empty:", "By default:")
            wrapped = textwrap.fill(text, 92, initial_indent="    ", subsequent_indent="    ")
            entries.append(f"{name} : {kind}, {default}\n{wrapped}\n")
        text = inspect.cleandoc(function.__doc__ or "")
        checked.__doc__ = text.replace(PLACEHOLDER, "".join(entries))
        return checked

    return decorate


def options_in(arguments: Mapping[str, Any], *models: type[Settings]) -> dict[str, Any]:
    """Of a function's arguments, those that are settings of these models and are set."""
    names = (name for model in models for name in model.model_fields if name in arguments)
    return {name: arguments[name] for name in names if arguments[name] is not UNSET}


def settings_from(model: type[Model], arguments: Mapping[str, Any]) -> Model:
    """The settings that a function's arguments make up."""
    return model(**options_in(arguments, model))
