"""A preset carries the settings to the next dataset, and nothing of the last one."""

import tomllib
from pathlib import Path
from typing import get_args

import pytest

import napari_te as nte
from napari_te.io.presets import FIELDS, FILES, apply_preset, read_preset
from napari_te.model.measurements import Calibration
from napari_te.pipeline.calibration import Calibrated
from napari_te.pipeline.stage import Done
from napari_te.simulate.artefacts import Scenario
from tests.cli.test_commands import command

GENERAL = {
    "segment": ["nuclei"],
    "diameter": 14.0,
    "events": ["MEKi@18"],
    "colours": ["EGF=orange"],
    "keep": ["area=50:"],
    "lags": [2],
    "excel": True,
}
OWN = {
    "inputs": [{"files": "secret/a.tif", "condition": "secret"}],
    "edits": [{"action": "exclude", "field": "secret", "cell": 1}],
    "dark": "secret.tif",
    "flat": "secret.tif",
    "plate": "secret.csv",
    "background": "secret@1,1 20,20",
    "cellpose_model": "models/secret",
    "rename": ["secret=EGF"],
    "control": "secret",
    "keep": ["area=50:", "field=secret"],
    "groups": ["a:cell=secret"],
}


def test_it_has_the_settings_and_nothing_of_one_dataset(tmp_path):
    left_out = nte.save_preset(nte.Experiment().with_options(GENERAL | OWN), tmp_path / "a.toml")
    assert tomllib.loads((tmp_path / "a.toml").read_text(encoding="utf-8")) == GENERAL
    assert len(left_out) == len(OWN) - 2
    assert {"Dark image", "Background", "Keep only"} <= {*left_out}


def test_every_setting_that_takes_a_file_is_known_as_one():
    assert {name for name, own in FIELDS.items() if Path in get_args(own.annotation)} == {*FILES}


def test_applying_it_resets_other_settings_and_keeps_the_datasets_own():
    before = nte.Experiment().with_options(OWN | {"window": 3, "diameter": 30, "keep": "field=a"})
    expected = GENERAL | OWN | {"keep": ["area=50:", "field=a"]}
    assert apply_preset(before, GENERAL) == nte.Experiment().with_options(expected)


def test_control_movies_become_the_numbers_that_they_gave(tmp_path):
    formula = "A=corrected:2/1/3,donor_only=secret.tif,a=0.1"
    experiment = nte.Experiment().with_options({"reporters": [formula]})
    with pytest.raises(nte.InputError, match="Extract the traces first"):
        nte.save_preset(experiment, tmp_path / "a.toml")
    fitted = Calibrated((Calibration("A: d", "1", "2", 0.55, [], [], []),))
    analysis = nte.Analysis(experiment, False, {"calibrate": Done(fitted)})
    assert nte.save_preset(analysis, tmp_path / "a.toml") == []
    (reporter,) = read_preset(tmp_path / "a.toml")["reporters"]
    assert (reporter["d"], reporter["a"], "donor_only" in reporter) == (0.55, 0.1, False)


@pytest.mark.usefixtures("no_figures")
def test_flags_win_over_a_preset_and_that_over_an_experiment_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a.csv", "b.csv"]):
        Scenario(cells=30, frames=12).sample(seed).to_dataframe().to_csv(name, index=False)
    assert command("screen", "a.csv", "--lags", 2, "--seed", 5, "--out", "first")[0] == 0
    assert command("preset", "first", "--out", "lab.toml")[0] == 0
    assert command("screen", "b.csv", "--preset", "lab.toml", "--seed", 0, "--out", "next")[0] == 0
    settings = nte.read_result("next").settings
    assert (settings.lags, settings.seed) == ((2,), 0)
    Path("b.toml").write_text('files = "b.csv"\nlags = 1\nwindow = 3\n')
    settings = nte.run("b.toml", preset="lab.toml").result.settings
    assert (settings.lags, settings.seed, settings.window) == ((2,), 5, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[inputs]]\nfiles = "a.tif"', "no preset.*inputs"),
        ('dark = "a.tif"', "no preset.*dark"),
        ('reporters = ["A=nfret:2/1/3,a=0,donor_only=a.tif"]', "no preset.*donor_only"),
        ("lgas = 1", "a.toml: lgas: there is no such setting"),
        ("lags = ", "not valid TOML"),
    ],
)
def test_a_file_that_is_no_preset_is_refused(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(nte.InputError, match=message):
        read_preset(tmp_path / "a.toml")
