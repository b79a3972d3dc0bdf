"""The public functions name, type and explain their options, and agree with the settings."""

import ast
import doctest
import inspect
import re
import typing
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import napari_te as nte
from napari_te.api.options import UNSET
from napari_te.model.experiment import GROUPS
from napari_te.model.settings.pictures import PictureSettings
from napari_te.model.settings.screening import PlanSettings

FUNCTIONS = [name for name in nte.__all__ if inspect.isfunction(getattr(nte, name))]
MODELS = [nte.Input, PlanSettings, *GROUPS.values()]
SETTINGS = {name: field for model in MODELS for name, field in model.model_fields.items()}
COMPLETE = {
    "run": [nte.Input, *GROUPS.values()],
    "screen": [GROUPS["screen"]],
    "export_movie": [PictureSettings],
    "plan": [PlanSettings],
    "read_traces": [GROUPS["table"]],
    "read_movie": [GROUPS["movie"]],
    "read_movies": [GROUPS["movie"]],
    "movies_from_array": [GROUPS["movie"]],
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_options_are_named_typed_and_explained_with_the_settings_defaults(name):
    function = getattr(nte, name)
    parameters = inspect.signature(function).parameters
    assert all(one.kind is not one.VAR_KEYWORD for one in parameters.values())
    assert set(typing.get_type_hints(function)) == {*parameters, "return"}
    section = "".join(re.findall(r"Parameters\n-+\n(.*?)\n\n", inspect.getdoc(function), re.S))
    explained = re.findall(r"^\*?([\w, ]+) : .+\n    \S", section, re.M)
    assert sorted(", ".join(explained).replace(",", "").split()) == sorted(parameters)
    settings = dict(SETTINGS)
    for model in COMPLETE.get(name, ()):
        assert model.model_fields.keys() <= parameters.keys()
        settings |= model.model_fields
    for option in parameters.keys() & settings.keys():
        default = parameters[option].default
        assert default is UNSET or (name != "run" and default == settings[option].default), option


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_example_runs(name, tmp_path, monkeypatch, request):
    if name == "paper_experiment":
        request.getfixturevalue("paper_cache")
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(getattr(nte, name))
    outcome = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    )
    assert (outcome.attempted > 1, outcome.failed) == (True, 0)


def test_a_misspelt_option_is_bad_input():
    with pytest.raises(nte.InputError, match="windw: there is no such setting"):
        nte.screen(nte.Cascade().sample(50, seed=0), windw=3)


def test_a_type_checker_knows_every_public_name():
    """It sees only what is imported as itself. mypy's own run checks that these have types."""
    tree = ast.parse(Path(nte.__file__).read_text(encoding="utf-8"))
    exported = {
        alias.name: getattr(import_module(node.module), alias.name)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname == alias.name
    }
    assert exported == {name: getattr(nte, name) for name in nte.__all__}
    assert Path(nte.__file__).with_name("py.typed").exists()


def test_transfer_entropy_on_arrays_is_the_drop_in_the_residuals():
    x, y = np.random.default_rng(0).normal(size=(2, 400, 8))
    y[:, 5] += 0.7 * x[:, 3]

    def left_over(*columns):
        return np.linalg.lstsq(np.column_stack([np.ones(400), *columns]), y[:, 5])[1][0]

    expected = 0.5 * np.log2(left_over(y[:, 4]) / left_over(y[:, 4], x[:, 4], x[:, 3]))
    found = nte.transfer_entropy(x, y, lag=2, target_lag=1, unit="bits")
    assert found.te[5] == pytest.approx(expected)
    assert found.time[found.significant].tolist() == [5]
    assert not nte.transfer_entropy(y, x, lag=2).significant.any()
    with pytest.raises(nte.InputError, match="across cells"):
        nte.transfer_entropy(x[0], y[0])
