"""experiment.toml: settings under their own names, and a table for each input."""

import glob
import os
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

from napari_te.io.errors import require_file
from napari_te.io.folder import EARLIER, MANIFEST, read_manifest
from napari_te.model.errors import InputError
from napari_te.model.experiment import GROUPS, Experiment, Input

MAX_BYTES = 200_000_000
SAVED_EXPERIMENT = "analysis.toml"
LAYER = "layer:"
"""Marks an input that is open in napari and has no file."""


def read_experiment(path: Path) -> Experiment:
    """Paths in the file count from its folder."""
    options = read_toml(path, "an experiment file")
    # What holds for all inputs may stand at the top.
    common = {name: options.pop(name) for name in Input.model_fields if name in options}
    try:
        rows = options.get("inputs", [{}])
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise InputError("begin each input with [[inputs]].")
        options["inputs"] = [Input(**(common | row)) for row in rows]
        experiment = Experiment().with_options(options)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    folder = path.absolute().parent
    if path.name == SAVED_EXPERIMENT and (folder / MANIFEST).is_file():
        return map_paths(experiment, path_finder(folder, read_manifest(folder)))
    return map_paths(experiment, lambda name: absolute(name, folder))


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    """Settings by name, as yet unchecked."""
    require_file(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name {kind}, which ends in .toml.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is too large for {kind}.")
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(
            f"{path.name} is not valid TOML in UTF-8: {error}. Text needs quotes, and a Windows "
            "path single ones: 'C:\\data'."
        ) from None
    return {name.replace("-", "_"): value for name, value in options.items()}


def path_finder(folder: Path, manifest: dict[str, Any]) -> Callable[[str], str]:
    """Makes the paths in a results folder absolute, though it was moved or set aside in earlier/N.

    An input is beside the folder if both were moved; else where it was when the folder was saved.
    """
    saved_as = Path(manifest["folder"])
    set_aside = folder.parent.name == EARLIER and folder.parts[-2:] != saved_as.parts[-2:]
    bases = (folder.parent.parent if set_aside else folder, saved_as)

    def exists(path: str) -> bool:
        matches = glob.iglob(path.replace("{name}", "*"), recursive=True)  # noqa: PTH207
        return Path(path).exists() or any(matches)

    def find(path: str) -> str:
        if path.startswith(LAYER):
            return path
        places = [absolute(path, base) for base in bases]
        return next(filter(exists, places), places[-1])

    return find


def write_experiment(path: Path, experiment: Experiment, folder: Path | None = None) -> None:
    """Write the settings that differ from the defaults. `folder` is where the file will end up."""
    values = map_paths(experiment, lambda name: relative(name, folder or path.parent))
    path.write_text(tomli_w.dumps(flat_settings(values)), encoding="utf-8")


def flat_settings(experiment: Experiment) -> dict[str, Any]:
    """All that differs from the defaults, with the settings under their own names."""
    dumped = experiment.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    flat: dict[str, Any] = {}
    for name, value in dumped.items():
        flat |= value if name in GROUPS else {name: value}
    return flat


def absolute(name: str, folder: Path) -> str:
    """A path that counts from `folder`, made absolute."""
    return os.path.normpath(folder.absolute() / Path(name).expanduser())


def relative(name: str, folder: Path) -> str:
    """A path as seen from `folder`, with forward slashes; absolute if it is on another drive."""
    if name.startswith(LAYER):
        return name
    try:
        return Path(os.path.relpath(name, folder)).as_posix()
    except ValueError:
        return name


def map_paths(experiment: Experiment, change: Callable[[str], str]) -> Experiment:
    """A copy with every path in it changed."""

    def one(path: Any) -> Any:
        return path if path is None or str(path).startswith(LAYER) else change(str(path))

    reporters = [
        r.changed(donor_only=one(r.donor_only), acceptor_only=one(r.acceptor_only))
        for r in experiment.traces.reporters
    ]
    inputs = [
        row.changed(files=[*map(one, row.files)], labels=one(row.labels))
        for row in experiment.inputs
    ]
    model = experiment.cells.cellpose_model  # a bare name may be one of Cellpose's own
    return experiment.with_options(
        {
            "cellpose_model": one(model) if model and is_a_path(model) else model,
            "inputs": inputs,
            "dark": one(experiment.measure.dark),
            "flat": one(experiment.measure.flat),
            "plate": one(experiment.layout.plate),
            "reporters": reporters,
            "single_dye": [*map(one, experiment.traces.single_dye)],
        }
    )


def is_a_path(text: str) -> bool:
    """As opposed to the bare name of a Cellpose model."""
    return "/" in text or "\\" in text or Path(text).is_file()
