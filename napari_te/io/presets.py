"""Presets: the settings of an experiment that fit the next dataset too."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from napari_te.io.experiments import flat_settings, is_a_path, read_toml
from napari_te.io.whole_files import check_target, whole_file
from napari_te.model.drawn_regions import parse_regions
from napari_te.model.errors import InputError
from napari_te.model.experiment import GROUPS, Experiment, Input
from napari_te.model.long_form import KEYS
from napari_te.model.settings.workbench import GateSettings

FILES = ("dark", "flat", "plate", "single_dye")
NAMES = ("rename", "order", "control", "sheet")
"""They name conditions or sheets, and are refused for a dataset without those."""
GATES = tuple(GateSettings.model_fields)
CONTROLS = {"donor_only": "d", "acceptor_only": "a"}
FIELDS = {name: field for model in GROUPS.values() for name, field in model.model_fields.items()}
HEADER = "# A preset for napari-te. Use it with --preset, or with Apply preset in the panel.\n"


def write_preset(path: Path, experiment: Experiment, overwrite: bool = False) -> list[str]:
    """Returns the titles of the settings that were left out, as they belong to one dataset."""
    check_target(path, [".toml"], overwrite)
    settings = flat_settings(experiment.changed(inputs=(), edits=()))
    for reporter in settings.get("reporters", ()):
        for control, number in CONTROLS.items():
            if reporter.pop(control, None) and number not in reporter:
                raise _not_calibrated(f"The bleed-through of {reporter['name']}")
    if "unmix" in settings and "mixing" not in settings:
        raise _not_calibrated("The mixing matrix")
    general, own = _split(settings)
    with whole_file(path) as unfinished:
        unfinished.write_text(HEADER + tomli_w.dumps(general), encoding="utf-8")
    # What the single-dye movies gave is in the matrix.
    return [str(FIELDS[name].title) for name in own if name != "single_dye"]


def read_preset(path: Path) -> dict[str, Any]:
    """The settings that it names, checked."""
    options = read_toml(path, "a preset")
    own = [name for name in ("inputs", "edits", *Input.model_fields) if name in options]
    if not own:
        try:
            checked = Experiment().with_options(options)
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
        own = [*_split(flat_settings(checked))[1]]
        own += [key for key in CONTROLS for r in checked.traces.reporters if getattr(r, key)]
    if own:
        raise InputError(
            f"{path.name} is no preset: what it has as {', '.join(dict.fromkeys(own))} belongs to"
            " one dataset. Take that out, or open it as an experiment and save a preset from it."
        )
    return options


def with_preset(path: str | Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's settings, as far as `options` do not give them."""
    preset = {} if path is None else read_preset(Path(path))
    if options.get("single_dye"):  # which a matrix would overrule
        preset.pop("mixing", None)
    return preset | dict(options)


def apply_preset(experiment: Experiment, preset: Mapping[str, Any]) -> Experiment:
    """All settings become the preset's or the defaults, but for those of this dataset."""
    own = _split(flat_settings(experiment.changed(inputs=(), edits=())))[1]
    own.pop("single_dye", None)  # they go with the channels that are unmixed
    fresh = Experiment(inputs=experiment.inputs, edits=experiment.edits)
    fresh = fresh.with_options(own | dict(preset))
    return fresh.with_options(
        {name: [*getattr(fresh.gates, name), *own[name]] for name in GATES if name in own}
    )


def _split(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that fit any dataset, and those that name the files, places or cells of one."""
    general: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for name, value in settings.items():
        if name in GATES:
            for text in value:
                names_cells = {*GateSettings(**{name: text}).features} & {*KEYS}
                (own if names_cells else general).setdefault(name, []).append(text)
            continue
        is_own = (
            name in (*FILES, *NAMES)
            or (name == "background" and bool(parse_regions(value)))
            or (name == "cellpose_model" and is_a_path(value))
        )
        (own if is_own else general)[name] = value
    return general, own


def _not_calibrated(what: str) -> InputError:
    return InputError(
        f"{what} comes from control movies, and a preset holds no files. Extract the traces"
        " first: the preset then gets the numbers that were fitted."
    )
