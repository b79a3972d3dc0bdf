import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import tifffile
from typer.testing import CliRunner

from napari_te.cli.commands import app

TE_COLUMNS = (
    "condition source target source_lag target_lag time n_cells te ci_low ci_high threshold"
    " paper_rule p_adjusted significant directed sign reason precedes te_adjusted"
    " threshold_adjusted"
)
MOVIE_OPTIONS = ["--segment", "0", "--reporter", "SOS=ratio:2/1", "--reporter", "RAF=ratio:4/3"]


def command(*arguments):
    result = CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )
    return result.exit_code, result.output


def test_the_demo_finds_the_planted_link_and_the_other_commands_follow_on(tmp_path):
    status, output = command("demo", "--out", tmp_path)
    assert status == 0
    assert "SOS drives RAF activating 2 to 9 min" in " ".join(output.split())
    summary = (tmp_path / "summary.txt").read_text(encoding="utf-8")
    assert "SOS drives RAF (activating) at 2 to 9 min" in summary
    table = pd.read_csv(tmp_path / "te.csv")
    assert " ".join(table.columns) == TE_COLUMNS
    assert set(table[table.significant].source) == {"SOS"}
    assert (
        " ".join(pd.read_csv(tmp_path / "traces.csv").columns)
        == "condition field cell frame time y x SOS RAF excluded"
    )
    manifest = json.loads((tmp_path / "analysis.json").read_text())
    assert (manifest["format_version"], manifest["seed"], len(manifest["fields"])) == (2, 0, 4)
    assert "saturates at lag 1" in command("scan", tmp_path / "traces.csv", "--out", tmp_path)[1]
    assert "SOS → RAF" in command("plan", tmp_path, "--out", tmp_path)[1]
    assert "already has" in command("plan", "--te", "0.02", "--out", tmp_path)[1]
    assert "30 frames every 60 s" in command("inspect", tmp_path / "simulated-movies")[1]


def test_the_papers_conditions_are_compared_from_their_tables(data, tmp_path):
    files = [
        data / "imaizumi2022" / f"{name}.csv"
        for name in ("sos_wt", "raf_wt", "sos_1131", "raf_1131")
    ]
    assert "--condition" in command("screen", *files, "--out", tmp_path)[1]
    status, output = command(
        "screen", *files, "--condition", "wild,wild,mutant,mutant", "--lags", "1", "--out", tmp_path
    )
    assert status == 0
    assert "SOS1131K is compared as SOS" in output
    assert len(pd.read_csv(tmp_path / "comparison.csv")) == 2 * 64


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--segment", "7", "--reporter", "A=ratio:1/2"], "no channel 7"),
        (["--segment", "0", "--reporter", "A=ratio:GFP/2"], "no channel GFP"),
        (
            ["--segment", "0", "--reporter", "A=ratio:1/1", "--reporter", "B=intensity:1"],
            "A is constant",
        ),
        (["--segment", "0"], "Add a reporter"),
        ([*MOVIE_OPTIONS, "--lags", "14"], "Too few frames"),
        ([*MOVIE_OPTIONS, "--lags", "one", "--diameter", "-1"], "diameter"),
        ([*MOVIE_OPTIONS, "--interval", "soon"], "such as 270s"),
        ([*MOVIE_OPTIONS, "--stimulus-frame", "99"], "frames 0 to 13"),
        ([*MOVIE_OPTIONS, "--normalise"], "no baseline"),
        ([*MOVIE_OPTIONS, "--dark", "nowhere.tif"], "does not exist"),
        ([*MOVIE_OPTIONS, "--formats", "gif"], "png, svg, pdf"),
    ],
)
@pytest.mark.usefixtures("no_figures")
def test_bad_input_gets_a_message_and_the_earlier_result_stays(small, tmp_path, options, message):
    movie = small.inputs[0].files[0]
    assert command("run", movie, *MOVIE_OPTIONS, "--out", tmp_path)[0] == 0
    before = (tmp_path / "te.csv").read_bytes()
    status, output = command("run", movie, *options, "--out", tmp_path)
    assert (status, (tmp_path / "te.csv").read_bytes()) == (1, before)
    assert message in output


def test_one_reporter_is_a_complete_analysis(small, tmp_path):
    status, output = command("run", small.inputs[0].files[0], *MOVIE_OPTIONS[:4], "--out", tmp_path)
    assert (status, "Start with report.html" in output) == (0, True)
    assert not (tmp_path / "te.csv").exists()
    assert len(pd.read_csv(tmp_path / "traces.csv")) == 40 * 14


def test_a_movie_without_cells_leaves_no_folder(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.random.default_rng(0).poisson(100, (9, 5, 80, 80)).astype("u2")
    )
    status, output = command("run", tmp_path / "a.tif", *MOVIE_OPTIONS, "--out", tmp_path / "out")
    assert (status, "No cells found" in output, (tmp_path / "out").exists()) == (1, True, False)


@pytest.mark.usefixtures("no_figures")
def test_an_unreadable_field_is_named_and_the_others_finish(small, tmp_path):
    for number, path in enumerate(small.inputs[0].files):
        shutil.copy(path, tmp_path / f"good{number}.tif")
    (tmp_path / "good9.tif").write_bytes(b"not a movie")
    (tmp_path / "experiment.toml").write_text(
        'segment = 0\nreporters = ["A=ratio:2/1", "B=ratio:4/3"]\nlags = 1\nstimulus_frame ='
        ' 3\n[[inputs]]\nfiles = "good*.tif"\ncondition = "EGF"\n'
    )
    status, output = command("run", tmp_path / "experiment.toml", "--out", tmp_path / "out")
    assert (status, "good9.tif is left out" in output) == (3, True)
    assert pd.read_csv(tmp_path / "out" / "te.csv").n_cells.max() == 80


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
@pytest.mark.usefixtures("no_figures")
def test_a_killed_run_resumes_to_the_same_result(small, tmp_path, stop):
    movies = [
        shutil.copy(small.inputs[0].files[n % 2], tmp_path / f"field{n}.tif") for n in range(4)
    ]
    for n, movie in enumerate(movies):  # exact copies would count once
        with movie.open("ab") as stream:
            stream.write(bytes(n))
    arguments = ["run", *movies, *MOVIE_OPTIONS, "--out"]
    out = tmp_path / "stopped"
    with subprocess.Popen(
        [sys.executable, "-m", "napari_te", *arguments, out],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(finished := list(out.glob("work/*.npz"))) < 2 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert not (out / "te.csv").exists()
    written = [path.stat().st_mtime_ns for path in finished]
    assert command(*arguments, out)[0] == command(*arguments, tmp_path / "calm")[0] == 0
    assert [path.stat().st_mtime_ns for path in finished] == written
    for name in ("te.csv", "traces.csv", "labels/field3.tif"):
        assert (out / name).read_bytes() == (tmp_path / "calm" / name).read_bytes()
    assert not list(out.rglob("*.part"))


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "from napari_te.cli.commands import app; app(['run', '--help'], standalone_mode=False)",
            "numpy scipy dask qtpy",
        ),
        (
            "import napari_te as nte; nte.screen, nte.read_traces, nte.segment, nte.run",
            "napari qtpy matplotlib scipy.spatial",
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, heavy):
    script = f"{code}; import sys; print([name for name in {heavy.split()} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").endswith(
        "[]\n"
    )
