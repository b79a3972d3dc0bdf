"""The methods say what was done, and nothing else: against the settings, the notes and the sums."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_te as nte
from benchmarks import faults
from napari_te.io.drawn_labels import with_drawing
from napari_te.pipeline import curation
from napari_te.report.methods import describe_methods
from napari_te.simulate.artefacts import Scenario
from tests.pipeline.conftest import redo

SIMULATION = nte.Simulation(fields=1, cells=12, frames=12, size=144, stimulus_frame=5, seed=2)
MOVIES = {
    "clean": lambda stack: stack,
    "subtracted": lambda stack: np.clip(stack.astype(int) - 165, 0, None).astype("u2") * 8,
    "shifted": lambda stack: faults.second_camera(stack, [2], shift=(3, 0)),
    "flash": faults.FAULTS["flash"],
    "registered": faults.FAULTS["registered"],
    "offset": lambda stack: stack + np.uint16(32768),
}
CHOICES = {
    "background": ["auto", "auto", "none", "100"],
    "align": [True, True, False],
    "saturation": [None, 60000],
    "band_width": [None, 3, 4],
    "keep_border": [False, True],
    "min_signal": [0, 5],
    "max_saturated": [0.25, 1],
    "max_gap": [0, 3],
    "normalise": [False, True],
    "bleaching": ["none", "baseline"],
    "events": ["", "MEKi@8"],
    "keep": ["", "area=50:"],
    "rename": ["", "all=EGF"],
    "lags": ["", "1"],
    "delays": ["", "0,0.3"],
}
REPORTERS = ["B=ratio:4/3", "B=ktr:4", "B=intensity:4,region=edge", "B=measure:area"]


def save(path, stack, axes="TCYX"):
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": axes, "finterval": 60})
    return path


@pytest.fixture(scope="module")
def stack():
    return SIMULATION.render()[0].movie.data.compute()


def random_case(seed):
    random = np.random.default_rng(seed)
    options = {name: own[random.integers(len(own))] for name, own in CHOICES.items()}
    first = ["A=ratio:2/1", "A=intensity:2"][seed % 5 == 4]
    options["reporters"] = [first, REPORTERS[seed // 3 % 4]]
    options["align"] |= seed < len(MOVIES)  # so that a shift is met at least once
    return [*MOVIES][seed % len(MOVIES)], options


@pytest.mark.parametrize("seed", range(12))
def test_each_step_is_said_exactly_if_it_was_done(stack, tmp_path, seed):
    movie, options = random_case(seed)
    path = save(tmp_path / "a.tif", MOVIES[movie](stack))
    analysis = nte.run(path, segment=0, stimulus_frame=5, replicates=100, **options)
    text, notes = describe_methods(analysis), " ".join(analysis.traces.notes)
    traces, reporters = analysis.traces, " ".join(options["reporters"])
    levels = [traces[name] for name in traces.measures if name.startswith("background")]
    was_subtracted = any(np.nanmax(np.abs(own)) > 0 for own in levels)
    is_screened = analysis.result is not None
    done = {
        "A smooth background": was_subtracted and options["background"] == "auto",
        "fixed background of 100 counts": was_subtracted and options["background"] == "100",
        "No background was subtracted": options["background"] == "none",
        "removed beforehand": "subtracted already" in notes,
        "For lack of a cell-free place": "no empty background" in notes,
        "was aligned": "pixels (y, x)" in notes,
        "Blank margins": "blank margins" in notes,
        "faulty": "gap in frame" in notes or "gaps, in frames" in notes,
        "offset of 32768": movie == "offset",
        "60000 counts or more": options["saturation"],
        "full scale": not options["saturation"],
        "The ring was": "ktr" in reporters,
        "The edge was": "edge" in reporters,
        "the cell's area": "measure" in reporters,
        "touched the border": not options["keep_border"],
        "signal-to-noise ratio below 5": options["min_signal"]
        and re.search("ratio|ktr", reporters),
        "% saturated": options["max_saturated"] < 1,
        "gaps of up to 3 frames": options["max_gap"],
        "divided by its mean": options["normalise"],
        "For bleaching": "corrected for bleaching" in notes,
        "MEKi at 3 min": options["events"],
        "area ≥ 50": options["keep"],
        "all as EGF": options["rename"],
        "Gaussian transfer entropy": is_screened,
        "chosen from the data": is_screened and not options["lags"],
        "B at 0.3": is_screened and options["delays"],
        f"Of {len(traces.cells)} cells, {traces.is_kept.sum()} w": True,
    }
    never = ["z stack", "unmixed", "dark", "By hand", "supplied", "net", "division", "None", "nan"]
    said = {words for words in [*done, *never] if words in text.replace("any division", "")}
    assert said == {words for words, was_done in done.items() if was_done}
    if options["band_width"] and re.search("ktr|edge", reporters):
        assert f"{options['band_width']} pixels wide" in text
    moves = re.findall(r"channel (\d) was (.*?\(y, x\))", notes)
    assert bool(moves) == (options["align"] and movie == "shifted")
    for channel, moved in moves:
        assert f"Channel {channel} was aligned with the others ({moved})." in text


def test_the_rings_width_and_gap_are_those_that_are_summed(stack, tmp_path):
    analysis = nte.run(save(tmp_path / "a.tif", stack[:2]), segment=0, reporters=["A=ktr:1"])
    width, gap = map(
        int, re.search(r"(\d+) pixels wide, (\d+) pix", describe_methods(analysis)).groups()
    )
    (tracked,) = analysis.tracked
    nuclei = np.argwhere(tracked.labels(0))
    ring = np.argwhere(tracked.measurer.outline(0, tracked.labels(0), "ring"))
    distances = np.abs(ring[:, None] - nuclei).max(axis=2).min(axis=1)
    assert distances.max() == gap + width
    assert np.linalg.norm(ring[:, None] - nuclei, axis=2).min() > gap


def test_fields_and_channels_that_were_treated_differently_are_told_apart(stack, tmp_path):
    partly = stack[:3].copy()
    partly[:, 1] = MOVIES["subtracted"](partly)[:, 1]
    paths = save(tmp_path / "a.tif", partly), save(tmp_path / "b.tif", stack[3:6])
    text = describe_methods(nte.run(*paths, segment=0, reporters=["A=ratio:2/1"]))
    assert "was subtracted in channel 1 in 1 of 2 fields and in channel 2." in text
    assert "beforehand, none was subtracted in channel 1 in 1 of 2 fields." in text


def test_the_ktr_movie_had_no_background_subtracted(data, tmp_path):
    part = tifffile.imread(data / "ktr-movie" / "ktr.tif", key=range(6))[:, :300, :300]
    path = save(tmp_path / "ktr.tif", part.reshape(2, 3, 300, 300))
    text = describe_methods(nte.run(path, segment=0, reporters=["Akt=ktr:1"]))
    assert "removed beforehand, none was subtracted." in text
    assert "smooth background" not in text
    assert "The ring was a band 3 pixels wide" in text


@pytest.mark.usefixtures("no_figures")
def test_stacks_own_labels_and_edits_are_said_also_after_reopening_without_the_movies(
    stack, tmp_path
):
    deep = np.stack([stack[:6], stack[:6] + 1], axis=1)
    paths = [save(tmp_path / f"{n}.tif", deep + n, "TZCYX") for n in range(3)]
    tifffile.imwrite(tmp_path / "masks.tif", masks := SIMULATION.render()[0].labels(0))
    labels = [None, tmp_path / "masks.tif", with_drawing(None, "2", masks)]
    analysis = nte.run(*paths, labels=labels, segment=0, reporters=["A=ratio:2/1"], z="max")
    edits = [
        curation.cut(analysis.tracked[0], 5, 3),
        *(nte.Edit(action="exclude", field="0", cell=cell) for cell in (1, 2)),
        nte.Edit(action="restore", field="0", cell=2),
    ]
    nte.save_analysis(analysis := redo(analysis, edits=edits), tmp_path / "out")
    for path in paths:
        path.unlink()
    text = describe_methods(nte.open_analysis(tmp_path / "out")[0])
    assert text == describe_methods(analysis)
    for words in (
        "the max projection was used",
        *(f"in 1 field were {how}" for how in ("segmented", "taken from", "outlined by hand")),
        "By hand, 1 cell was excluded and 1 track was cut.",
    ):
        assert words in text


@pytest.mark.parametrize("version", [1, 2])
def test_nothing_is_made_up_for_a_folder_that_lacks_the_facts(version):
    folder = Path(__file__).parents[1] / "pipeline" / "formats" / str(version)
    text = describe_methods(nte.open_analysis(folder)[0])
    assert "SOS was channel SOS FRET over channel SOS donor." in text
    assert not re.search("background|full scale|aligned", text)


def test_a_table_gets_its_reading_and_no_word_on_pixels(tmp_path):
    values = 5 + Scenario(cells=31, frames=12).sample(0)["x"]
    header = ",".join(["time (min)", *(f"cell {n}" for n in range(30)), "background"])
    np.savetxt(
        tmp_path / "erk.csv", np.c_[np.arange(12), values.T], "%g", ",", header=header, comments=""
    )
    text = describe_methods(nte.run(tmp_path / "erk.csv"))
    assert "read from erk.csv. The background (background) was subtracted" in text
    assert not re.search("pixel|channel|segment|border|entropy", text)


@pytest.mark.parametrize(
    ("options", "said", "not_said"),
    [
        ({"given": "x"}, "Gaussian", "conditional"),
        ({"target_lags": [2]}, "the former chosen from the data", "frames, chosen"),
        ({"period": "3:8,10:"}, "(from 3 to 8 and from 10 to the end)", "penalty"),
        ({"as_in_paper": True}, "As in that paper", "values of y"),
    ],
)
def test_the_screen_is_described_as_it_ran(tmp_path, options, said, not_said):
    Scenario(cells=40, frames=16).sample(0).to_dataframe().to_csv(tmp_path / "a.csv", index=False)
    text = describe_methods(nte.run(tmp_path / "a.csv", replicates=100, **options))
    assert (said in text, not_said in text, "stretches" in text) == (True, False, False)


def test_held_values_and_pauses_are_said(tmp_path):
    x, y = Scenario(cells=40, frames=16).sample(0).values
    y[:, 1::2] = y[:, ::2]
    times = np.arange(16) + 7.4 * (np.arange(16) > 7)
    table = nte.Traces.from_arrays({"x": x, "y": y}, times).to_dataframe()
    table.to_csv(tmp_path / "a.csv", index=False)
    text = describe_methods(nte.run(tmp_path / "a.csv", lags=[1], replicates=100))
    assert "320 values of y that only repeated" in text
    assert "stretches of evenly spaced frames" in text


@pytest.mark.parametrize(("reporter", "is_said"), [("A=ratio:2/1", True), ("A=ratio:4/3", False)])
def test_unmixing_is_said_only_if_a_reporter_has_those_channels(stack, tmp_path, reporter, is_said):
    tifffile.imwrite(tmp_path / "dark.tif", np.full(stack.shape[2:], 90, "u2"))
    options = {"unmix": "1,2", "mixing": "1,0.1;0.3,1", "dark": tmp_path / "dark.tif"}
    path = save(tmp_path / "a.tif", stack[:2])
    text = describe_methods(nte.run(path, segment=0, reporters=[reporter], **options))
    assert ("1 and 2 were linearly unmixed (matrix 1, 0.1; 0.3, 1)" in text) == is_said
    assert "corrected with a dark image." in text
