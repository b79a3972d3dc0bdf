"""The manual's commands and code run as they are written."""

import glob
import re
import runpy
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from napari_te.model.progress import no_progress
from napari_te.pipeline import demo
from napari_te.pipeline.stages import FROM_MOVIES
from tests.cli.test_commands import command
from tests.conftest import leave_out_figures

ROOT = Path(__file__).parents[1]
QUICK_DEMO = replace(demo.DEMO, lifelike=False, cells=18, size=160, coupling=1.5)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(sh|python|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_commands_and_code(page, tmp_path, monkeypatch):
    # The full demo and its figures take a while, and the command line's tests have them.
    monkeypatch.setattr(demo.simulated_experiment, "__defaults__", (QUICK_DEMO, no_progress))
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, text in blocks(page):
        if language == "toml":
            Path("experiment.toml").write_text(text, encoding="utf-8")
        elif language == "python":
            exec(text, names)
        for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            expanded = [found for word in words for found in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
            with monkeypatch.context() as patch:
                if words[0] == "demo":
                    leave_out_figures(patch)
                status, output = command(*expanded)
            assert (program, status) == ("napari-te", 0), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_flags_exist(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
    from typer.main import get_command

    from napari_te.cli.commands import app

    known = {
        flag
        for own in get_command(app).commands.values()
        for option in own.params
        for flag in option.opts
    }
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) <= known | {
        "--help",
        "--large",
        "--runs",
    }


@pytest.mark.parametrize(
    "script", sorted((ROOT / "docs" / "examples").glob("*.py")), ids=lambda path: path.stem
)
def test_examples(script, tmp_path, monkeypatch, request):
    if "paper_experiment" in script.read_text(encoding="utf-8"):
        request.getfixturevalue("paper_cache")
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path / "figure.png")])
    runpy.run_path(str(script))
    assert (tmp_path / "figure.png").stat().st_size > 10_000


def test_the_picture_of_the_architecture_has_every_stage():
    picture = (ROOT / "docs" / "maintainers.md").read_text(encoding="utf-8").split("```")[1]
    assert [stage.name for stage in FROM_MOVIES if stage.name not in picture] == []
