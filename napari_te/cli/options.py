"""Command-line options, made from the settings models."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Annotated, Any, Literal, cast, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from napari_te.model.experiment import PER_FILE
from napari_te.model.settings.base import Settings

Command = Callable[..., None]
Files = Annotated[list[str], typer.Argument(show_default=False)]
Replace = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it is there.")]


def with_settings(
    panel: str, model: type[Settings], only: Collection[str] | None = None
) -> Callable[[Command], Command]:
    """Give a command an option for each setting. Its `**options` get those that were used."""

    def decorate(command: Command) -> Command:
        fields = {
            name: field
            for name, field in model.model_fields.items()
            if only is None or name in only
        }

        @wraps(command)
        def wrapper(**values: Any) -> None:
            used = {n: value for n, value in values.items() if n not in fields or value is not None}
            # Given once, it may be a list with commas. Repeated, each value is taken as it is.
            once = {n: used[n][0] for n in PER_FILE if n in fields and len(used.get(n, ())) == 1}
            command(**(used | once))

        added = [_parameter(name, field, panel) for name, field in fields.items()]
        return _with_parameters(wrapper, added)

    return decorate


def with_flags_of(function: Command) -> Callable[[Command], Command]:
    """Give a command a function's keyword-only parameters. Its `**options` get them."""
    parameters = inspect.signature(function).parameters.values()
    flags = [one for one in parameters if one.kind is one.KEYWORD_ONLY]
    return lambda command: _with_parameters(command, flags)


def _with_parameters(command: Command, added: list[inspect.Parameter]) -> Command:
    """Typer reads the signature. Those of an outer decorator come before those of an inner one."""
    signature = inspect.signature(command)
    declared = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    positional = [one for one in declared if one.kind is not one.KEYWORD_ONLY]
    parameters = [*positional, *added, *declared[len(positional) :]]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _parameter(name: str, field: FieldInfo, panel: str) -> inspect.Parameter:
    """All values arrive as text, so that the settings alone check them."""
    flag, metavar, choices = f"--{name.replace('_', '-')}", "VALUE", ""
    annotation: Any = str
    if field.annotation is bool:
        flag, annotation, metavar = f"{flag}/--no-{flag[2:]}", bool, ""
    elif each := cast(dict, field.json_schema_extra)["each"]:
        flag, annotation, metavar = f"--{each[0]}", list[str], each[1]
    elif name in PER_FILE:
        annotation = list[str]
    elif get_origin(field.annotation) is Literal:
        choices = f" One of: {', '.join(get_args(field.annotation))}."
    default = "" if field.default in (None, (), "") else f" Default: {field.default}."
    help = f"{field.description}{choices}{default}".replace("Empty:", "Default:")
    option = typer.Option(
        flag, help=help, metavar=metavar or None, rich_help_panel=panel, show_default=False
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[annotation | None, option],
    )
