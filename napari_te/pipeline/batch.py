"""A whole run: from inputs and settings to a results folder that a later run can resume."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from napari_te.io import folder as results_folder
from napari_te.io.cache import Cache
from napari_te.io.experiments import absolute, map_paths, read_experiment
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.base import split_commas
from napari_te.pipeline.analysis import Analysis, analyse
from napari_te.pipeline.saving import MAIN_FILES, save_analysis


def run(
    *inputs: str | Path | Experiment,
    out: str | Path | None = None,
    overwrite: bool = False,
    formats: Sequence[str] = ("png",),
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Analysis:
    """Analyse movies, tables or an experiment.toml, and write the results folder `out` if given.

    `options` are any settings, under their own names. Finished fields are kept in `out`, so the
    same call resumes after a stop. Fields that fail are named in `failures`; if the traces cannot
    be screened, `problem` says why.
    """
    experiment = build_experiment(inputs, options)
    if out is None:
        return analyse(experiment, Cache.temporary(), progress=progress, scheduler=scheduler)

    out = Path(out).absolute()
    results_folder.check_destination(out, MAIN_FILES, overwrite)
    existed = out.exists()
    try:
        analysis = analyse(
            experiment, Cache(out / results_folder.WORK), progress=progress, scheduler=scheduler
        )
        if analysis.problem:
            _refuse_to_save(analysis, out)
        save_analysis(analysis, out, overwrite=overwrite, formats=formats, progress=progress)
    except BaseException:
        for empty in (out / results_folder.WORK, *([] if existed else [out])):
            with suppress(OSError):
                empty.rmdir()
        raise
    return analysis


def build_experiment(
    inputs: Sequence[str | Path | Experiment], options: dict[str, Any]
) -> Experiment:
    """From an experiment file or from inputs, whose `condition` and the like may differ."""
    options = dict(options)
    per_input = {name: options.pop(name) for name in Input.model_fields if name in options}
    first = inputs[0] if inputs else None
    if len(inputs) == 1 and (isinstance(first, Experiment) or str(first).lower().endswith(".toml")):
        base = first if isinstance(first, Experiment) else read_experiment(Path(str(first)))
        rows = [row.changed(**per_input) for row in base.inputs]
    else:
        base, rows = Experiment(), _rows([str(path) for path in inputs], per_input)
    return map_paths(
        base.with_options(options | {"inputs": rows}), lambda path: absolute(path, Path())
    )


def _rows(paths: list[str], per_input: dict[str, Any]) -> list[Input]:
    """Files that agree in everything share an input."""
    shared = {"positions": per_input.pop("positions", ())}
    columns = {}
    for name, value in per_input.items():
        values = (
            split_commas(value) if len(paths) > 1 or isinstance(value, list | tuple) else [value]
        )
        values = (values or [value]) if isinstance(values, list | tuple) else [values]
        if len(values) not in (1, len(paths)):
            raise InputError(f"Give one {name} for all files, or one for each of the {len(paths)}.")
        columns[name] = list(values) * (len(paths) // len(values))
    groups: dict[Input, list[str]] = {}
    for at, path in enumerate(paths):
        groups.setdefault(
            Input(**shared, **{name: own[at] for name, own in columns.items()}), []
        ).append(path)
    return [row.changed(files=files) for row, files in groups.items()]


def _refuse_to_save(analysis: Analysis, out: Path) -> None:
    """Traces that cannot be screened are worth saving, but not in place of a finished result."""
    if (out / "te.csv").exists():
        raise InputError(
            f"{analysis.problem} The earlier result in {out} stays; the traces were not saved."
        )
    if not analysis.fields and analysis.traces is not None and len(analysis.traces.reporters) > 1:
        raise InputError(analysis.problem)
