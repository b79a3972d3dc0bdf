"""Options are read as they were meant, and mistakes show before the pixel work."""

import pytest

import napari_te as nte
from napari_te.io.cache import Cache
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.arguments import build_experiment
from napari_te.pipeline.stage import Work
from tests.cli.test_commands import MOVIE_OPTIONS, command


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--condition", "EGF,rest", "--control", "rset"], "EGF, rest"),
        (["--given", "aera"], "aera"),
        (["--delays", "0,0.1,0.2"], "one delay for each reporter"),
        (["--formats", "png,jpg"], "not as jpg"),
        (["--grow-into", "9"], "no channel 9"),
    ],
)
def test_a_typo_is_reported_before_any_cell_is_found(small, tmp_path, work, options, message):
    arguments = ["run", *small.inputs[0].files, *MOVIE_OPTIONS, "--out", tmp_path / "out"]
    status, output = command(*arguments, *options)
    assert (status, message in output, dict(work)) == (1, True, {})
    assert not (tmp_path / "out").exists()


def test_every_measure_of_the_traces_passes_the_early_check(small):
    work = Work(Cache.temporary())  # with no earlier analysis each run is checked, but not redone
    for name in analyse(small, work).traces.measures:
        assert analyse(small.with_options({"given": [name], "lags": [1]}), work).traces is not None


@pytest.fixture
def files(tmp_path):
    for name in ("a1.tif", "a2.tif", "b1.tif"):
        (tmp_path / name).touch()
    return tmp_path


@pytest.mark.parametrize(
    ("inputs", "given", "conditions"),
    [
        ("a1.tif a2.tif", "EGF 0,5 nM", ["EGF 0,5 nM"]),
        ("a1.tif a2.tif", "EGF 0,5 nM,EGF 2,5 nM", ["EGF 0,5 nM", "EGF 2,5 nM"]),
        ("a1.tif a2.tif", "rest,EGF 0,5 nM", ["rest", "EGF 0,5 nM"]),
        ("a1.tif a2.tif", "0 nM,5 nM", ["0 nM", "5 nM"]),
        ("a1.tif a2.tif", "day 1,day 2", ["day 1", "day 2"]),
        ("a1.tif a2.tif", "0,5", ["0", "5"]),
        ("a1.tif a2.tif", ["EGF, washed"], ["EGF, washed"]),
        ("a1.tif a2.tif b1.tif", "rest,1,10", ["rest", "1", "10"]),
        ("a1.tif", "EGF, washed", ["EGF, washed"]),
        ("a*.tif", "a,b", ["a", "b"]),
        ("a*.tif", ["a", "b"], ["a", "b"]),
        ("a*.tif b*.tif", "a,b", ["a", "b"]),
        ("a*.tif b*.tif", "x,y,z", ["x", "y", "z"]),
    ],
)
def test_conditions_with_commas(files, inputs, given, conditions):
    experiment = build_experiment([files / name for name in inputs.split()], {"condition": given})
    assert [row.condition for row in experiment.inputs] == conditions


@pytest.mark.parametrize(("given", "message"), [("0,5 nM", "could be"), ("a,b,c", "each of the 2")])
def test_conditions_that_are_in_doubt_are_refused(files, given, message):
    with pytest.raises(nte.InputError, match=message):
        build_experiment([files / "a*.tif"], {"condition": given})


@pytest.mark.usefixtures("no_figures")
def test_a_repeated_flag_takes_each_name_as_it_is(small, tmp_path):
    names = ["--condition", "0,5 nM", "--condition", "EGF, washed"]
    assert command("run", *small.inputs[0].files, *MOVIE_OPTIONS, *names, "--out", tmp_path)[0] == 0
    assert nte.open_analysis(tmp_path)[0].traces.conditions == ("0,5 nM", "EGF, washed")
