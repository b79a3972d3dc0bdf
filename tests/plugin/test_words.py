"""What the panel says, and in which colours it shows the channels."""

import re
from pathlib import Path

import pytest

import napari_te
from napari_te.model.channel_colours import channel_colours
from napari_te.model.errors import InputError
from napari_te.model.experiment import GROUPS, Experiment
from napari_te.plugin.wording import without_flags


def test_channels_get_the_colours_of_their_names():
    expected = {
        "cyan": ["CFP", "mTurquoise2", "SOS donor", "445nm"],
        "yellow": ["YFP", "CFP-YFP", "FRET", "mVenus", "514"],
        "green": ["EGFP", "w2 FITC", "488", "Ex488 Em525"],
        "red": ["H2B-mCherry", "Texas Red", "561 nm", "RFP"],
        "magenta": ["iRFP", "miRFP670", "Far-red", "640"],
        "blue": ["DAPI", "Hoechst 33342", "405"],
        "gray": ["DIC", "Brightfield"],
    }
    for colour, names in expected.items():
        assert channel_colours(["", "", *names])[2:] == [colour] * len(names)
    assert channel_colours(["0", "corrected", "CFP"]) == ["gray", "yellow", "cyan"]


def test_a_wrong_setting_gets_a_sentence_under_its_title():
    with pytest.raises(InputError) as caught:
        Experiment().with_options({"diameter": "wide", "lags": "0,1"})
    assert "(--diameter)" in str(caught.value)
    assert re.fullmatch(
        r"Diameter \(pixels\) must be a number, not 'wide'\. .+ must be at least 1, not '0'\.",
        without_flags(str(caught.value)),
    )
    for name in (name for model in GROUPS.values() for name in model.model_fields):
        try:
            Experiment().with_options({name: "-3"})
        except InputError as error:
            assert not re.search("--|Input should|valid|something else", without_flags(str(error)))


def test_no_message_below_the_front_ends_brings_a_flag_into_the_panel():
    import ast

    package = Path(napari_te.__file__).parent
    for part in ("model", "io", "imaging", "sensors", "entropy", "pipeline"):
        for path in (package / part).rglob("*.py"):
            if "--" not in (source := path.read_text(encoding="utf-8")):
                continue
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Raise):
                    texts = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]
                    said = without_flags("".join(map(str, texts)))
                    assert not re.search("--[a-z]", said), (path.name, said)


def test_frames_typed_as_stimulus_and_reporters_of_each_kind(gui, tiny):
    table, session = gui.panel.data.table, gui.session
    gui.drop(tiny.inputs[0].files[0])
    table.item(0, 2).setText("2, 5")
    assert (session.experiment.inputs[0].stimulus_frame, table.item(0, 2).text()) == (2, "2")
    assert session.experiment.layout.events == ("event 2@5",)
    table.item(0, 2).setText("two")
    assert gui.panel.message.text() == "Stimulus frame must be a whole number, not 'two'."

    gui.open_page(gui.panel.traces)
    ktr, other = gui.panel.traces.reporters.rows
    gui.pick(ktr.kind, "Corrected ratio")
    assert ktr.details.widgets["d"].native.isVisible()
    gui.pick(ktr.kind, "KTR (ring/nucleus)")
    assert [name for name, w in ktr.details.widgets.items() if w.native.isVisible()] == ["invert"]
    gui.pick(other.kind, "The cell's behaviour")
    gui.pick(other.measure, "area")
    gui.click(gui.panel.run_all)
    traces = session.analysis.traces
    assert (traces["RAF"] == traces["area"]).all()
