import pytest
import typer
from typer.testing import CliRunner

from napari_te.cli.options import with_settings
from napari_te.model.settings.measuring import MeasureSettings


@pytest.mark.parametrize(
    ("flags", "expected"),
    [([], {}), (["--align"], {"align": True}), (["--no-align"], {"align": False})],
)
def test_a_command_gets_exactly_the_options_that_were_given(flags, expected):
    app, seen = typer.Typer(), []
    app.command("run")(with_settings("", MeasureSettings)(lambda **given: seen.append(given)))
    CliRunner().invoke(app, flags, catch_exceptions=False)
    assert seen == [expected]
