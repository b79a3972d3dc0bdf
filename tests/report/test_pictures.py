"""Exported movies and montages, read back and measured against the simulation's truth."""

import cv2
import numpy as np
import pytest
import tifffile
from matplotlib import colormaps
from PIL import Image, ImageSequence

import napari_te as nte
from napari_te.model.progress import Cancelled
from napari_te.model.settings.pictures import PictureSettings
from napari_te.pipeline.demo import simulated_experiment
from napari_te.report.pictures import Pictures
from tests.cli.test_commands import command

SIMULATION = nte.Simulation(
    fields=1, cells=9, frames=8, size=128, stimulus_frame=2, interval=90, expression_spread=0
)
FIELD, LIMITS = SIMULATION.render()[0], (1.0, 1.8)


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    experiment = simulated_experiment(tmp_path_factory.mktemp("movies"), SIMULATION)
    return nte.run(experiment, events="$MEK_i$@5")


def frames_of(path):
    if path.suffix == ".gif":
        with Image.open(path) as gif:
            return [np.array(own.convert("RGB")) for own in ImageSequence.Iterator(gif)]
    video, frames = cv2.VideoCapture(str(path)), []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames


def value_of(colour):
    """Of the colour map, the entry that is this colour at any brightness."""
    hues = colormaps["viridis"](np.arange(256))[:, :3]
    return np.interp((hues @ colour / np.linalg.norm(hues, axis=1)).argmax(), [0, 255], LIMITS)


@pytest.mark.parametrize(("suffix", "side"), [(".mp4", 1080), (".gif", 600)])
def test_a_movies_colours_and_scale_bar_tell_the_truth(analysis, tmp_path, suffix, side):
    path = tmp_path / f"µ 100%{suffix}"
    legend = nte.export_movie(analysis, path, limits=LIMITS, frames=[1, 4, 7])
    frames, zoom = frames_of(path), side / 128
    assert (len(frames), legend.endswith("Scale bar, 20 µm.")) == (3, True)
    for frame, image in zip([1, 4, 7], frames, strict=True):
        found = [
            value_of(image[y - 9 : y + 9, x - 9 : x + 9].mean(axis=(0, 1)))
            for y, x in (FIELD.centres[:, frame] * zoom).astype(int)
        ]
        assert np.median(np.abs(found - FIELD.ratios[0, :, frame])) < 0.03
    white = (frames[0][-side // 20 :, :side] > 200).all(axis=2)
    assert white.sum(axis=1).max() / zoom * 0.65 == pytest.approx(20, rel=0.02)


def test_a_montage_has_its_width_its_stamps_and_a_true_bar_when_cropped(analysis, tmp_path):
    settings = PictureSettings(frames=[0, 2, 6], crop="20,10 70,110", pixel_size=0.2, width=90)
    pictures = Pictures(analysis, settings)
    figure = pictures.montage().figure
    assert figure.get_figwidth() * 25.4 == pytest.approx(90)
    stamps = [axes.get_title("left") for axes in figure.axes[:3]]
    assert stamps == ["−3.0 min", "0.0 min", "6.0 min\n$MEK_i$"]
    assert figure.axes[0].images[0].get_array().shape == (50, 100, 3)
    assert figure.axes[0].patches[0].get_width() == pytest.approx(5 / (100 * 0.2))
    pictures.save(tmp_path / "a.svg")
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert all(f">{text}</text>" in svg for text in ("5 µm", "$MEK_i$", "SOS (ratio)"))


@pytest.mark.usefixtures("no_figures")
def test_the_command_exports_from_a_folder_and_knows_no_size_or_time_that_the_file_lacks(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", FIELD.movie.data.compute())
    options = {"segment": 0, "reporters": ["A=ratio:2/1", "B=ratio:4/3"], "axes": "TCYX"}
    nte.run(tmp_path / "a.tif", out=(out := tmp_path / "out"), events="MEKi@4", **options)
    assert "Scale bar, 20 px." in command("movie", out, "--out", tmp_path / "a.svg")[1]
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert (">frame 7</text>" in svg, svg.count(">MEKi</text>")) == (True, 4)  # of frames 2 to 7
    asked = ["movie", out, "--reporter", "B", "--frames", "2,5", "--out", tmp_path / "b.tif"]
    assert command(*asked)[0] == 0
    values, masks = tifffile.imread(tmp_path / "b.tif")[1], FIELD.labels(5)
    found = [np.nanmedian(values[masks == cell + 1]) for cell in range(9)]
    assert found == pytest.approx(FIELD.ratios[1, :, 5], rel=0.02)
    assert "b.tif exists" in command(*asked)[1]
    (tmp_path / "a.tif").unlink()
    assert "not found" in command(*asked, "--overwrite")[1]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.avi", {}, "must end in one of"),
        ("a.png", {"reporter": "ERK"}, "Choose one of: SOS, RAF"),
        ("a.png", {"field": "x"}, "Choose one of: field1"),
        ("a.png", {"frames": [8]}, "frames 0 to 7"),
        ("a.png", {"frames": [0] * 61}, "at most 60"),
        ("a.png", {"limits": "2,1"}, "lower and then the higher"),
        ("a.png", {"crop": "0,0 200,50"}, "reaches beyond"),
        ("a.png", {"crop": "9,9 9,50"}, "top left"),
    ],
)
def test_bad_input_gets_a_message_and_no_file(analysis, tmp_path, name, options, message):
    with pytest.raises(nte.InputError, match=message):
        nte.export_movie(analysis, tmp_path / name, **options)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.tif"])
def test_a_cancelled_export_leaves_the_earlier_file(analysis, tmp_path, name):
    def cancel(task, done, total):
        if done:
            raise Cancelled

    (tmp_path / name).write_text("mine")
    with pytest.raises(Cancelled):
        nte.export_movie(analysis, tmp_path / name, overwrite=True, progress=cancel)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
