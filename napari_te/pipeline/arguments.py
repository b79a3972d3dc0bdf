"""From files and options, as a command or a call gives them, to an experiment."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_te.io.experiments import absolute, map_paths, read_experiment
from napari_te.model.errors import InputError
from napari_te.model.experiment import PER_FILE, Experiment, Input
from napari_te.model.settings.base import split_commas
from napari_te.model.settings.tables import TableSettings
from napari_te.pipeline.opening import expand, files_by_input

COMMA_OUTSIDE_NUMBERS = re.compile(r"(?<!\d),|,(?!\d)")
NAMED_AMOUNT = re.compile(r"[^\W\d][^,]* \d+,\d+ ?[^\s\d,][^,]*")
"""Such as "EGF 0,5 nM": neither "EGF 0" nor "5 nM" would be a name beside the other."""


def build_experiment(
    inputs: Sequence[str | Path | Experiment], options: Mapping[str, Any]
) -> Experiment:
    """From an experiment, its file, or movies and tables. `options` override any setting."""
    options = dict(options)
    first = inputs[0] if len(inputs) == 1 else ""
    if not isinstance(first, Experiment) and str(first).lower().endswith(".toml"):
        first = read_experiment(Path(first))
    if isinstance(first, Experiment):
        base = first
    else:
        base = Experiment(inputs=[Input(files=str(path)) for path in inputs])
    if "roles" in options:  # a role joins those in an experiment, as an answer to a question must
        options["roles"] = (*base.table.roles, *TableSettings(roles=options["roles"]).roles)
    given = {name: options.pop(name) for name in Input.model_fields if name in options}
    per_file = {name: given.pop(name) for name in PER_FILE if name in given}
    rows = _with_values([row.changed(**given) for row in base.inputs], per_file)
    if base is not first:  # an experiment keeps its own rows
        rows = _merged(rows)
    return map_paths(
        base.with_options(options | {"inputs": rows}), lambda path: absolute(path, Path())
    )


def _with_values(rows: list[Input], per_file: Mapping[str, Any]) -> list[Input]:
    """Give each input its value; patterns are spelt out where there is one for each file."""
    if not per_file or not rows:
        return rows
    owners = [(at, path) for at, row in enumerate(rows) for path in expand(row.files)]
    columns = {name: _values(name, v, len(rows), len(owners)) for name, v in per_file.items()}

    def value(column: list[Any], row: int, file: int) -> Any:
        return column[0 if len(column) == 1 else row if len(column) == len(rows) else file]

    def changed(row: int, file: int, **more: Any) -> Input:
        values = {name: value(column, row, file) for name, column in columns.items()}
        return rows[row].changed(**values, **more)

    if all(len(column) in (1, len(rows)) for column in columns.values()):
        return [changed(row, 0) for row in range(len(rows))]
    return _merged([changed(row, at, files=path) for at, (row, path) in enumerate(owners)])


def _values(name: str, given: Any, n_inputs: int, n_files: int) -> list[Any]:
    """A list is taken as it is. Text is split at commas, but never in the middle of an amount."""
    counts = {1, n_inputs, n_files}
    if not isinstance(given, str):
        values = given.tolist() if hasattr(given, "tolist") else given
        readings = [list(values) if isinstance(values, list | tuple) else [values]]
    elif "," not in given or (n_files == 1 and name != "stimulus_frame"):
        readings = [[given]]
    elif re.fullmatch(r"[\d\s.,]*", given):
        readings = [split_commas(given)]
    else:
        whole = [part.strip() for part in COMMA_OUTSIDE_NUMBERS.split(given) if part.strip()]
        is_clear = all("," not in part or NAMED_AMOUNT.fullmatch(part) for part in whole)
        readings = [whole] if is_clear else [whole, split_commas(given)]
    fitting = [values for values in readings if len(values) in counts]
    flag = f"--{name.replace('_', '-')}"
    if len(fitting) > 1:
        raise InputError(
            f"{given!r} could be {' and '.join(map(repr, fitting[0]))}, or"
            f" {' and '.join(map(repr, fitting[1]))}. Write a decimal point, or give {flag} once"
            " for each file (in Python, a list)."
        )
    if not fitting:
        cure = f"For a name with a comma, give {flag} once for each file."
        if name == "stimulus_frame":
            cure = "A later addition is an event, as in --event MEKi@18."
        raise InputError(
            f"Give one {name} for all files, or one for each of the {n_files}, not"
            f" {len(readings[0])}. {cure}"
        )
    return fitting[0]


def _merged(rows: Sequence[Input]) -> list[Input]:
    """Files that agree in everything share an input."""
    return [row.changed(files=files) for row, files in files_by_input(rows).items()]
