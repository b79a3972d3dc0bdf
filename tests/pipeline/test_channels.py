"""Fields whose channels are not stored alike."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

import napari_te as nte
from napari_te.io.cache import Cache
from napari_te.io.images import write_movie
from napari_te.pipeline import opening
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.channels import check_numbers, conflict_notes
from napari_te.pipeline.reopening import open_analysis
from napari_te.pipeline.stage import Work
from napari_te.report.describe import describe_movie

pytestmark = pytest.mark.usefixtures("no_figures")
BY_NUMBER = {"segment": 0, "reporters": ["SOS=ratio:2/1", "RAF=ratio:4/3"]}
ORDER = [3, 4, 0, 1, 2]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two fields, and the second again with its channels in another order."""
    folder = tmp_path_factory.mktemp("channels")
    simulation = nte.Simulation(fields=2, cells=12, frames=6, size=128, stimulus_frame=2)
    a, b = (replace(f.movie, channel_delays=np.arange(5.0)) for f in simulation.render())
    swapped = replace(
        b,
        read_plane=lambda frame, channel: b.read_plane(frame, ORDER[channel]),
        channel_names=tuple(b.channel_names[at].upper() for at in ORDER),
        channel_delays=b.channel_delays[ORDER],
    )
    for name, movie in {"a": a, "b": b, "swapped": swapped}.items():
        write_movie(folder / f"{name}.tif", movie)
    return [folder / f"{name}.tif" for name in ("a", "b", "swapped")]


@pytest.fixture(scope="module")
def clean(files):
    return nte.run(*files[:2], **BY_NUMBER).traces


def test_another_order_gives_the_same_traces_whatever_is_cached(files, clean, tmp_path):
    a, b, swapped = files
    out = tmp_path / "out"
    nte.run(swapped, out=out, **BY_NUMBER)  # leaves work on the file's own order in the cache
    analysis = nte.run(a, swapped, out=out, overwrite=True, **BY_NUMBER)
    np.testing.assert_array_equal(analysis.traces.values, clean.values)
    assert sum("swapped has its channels in the order" in n for n in analysis.traces.notes) == 1
    assert not [note for note in clean.notes if "channels" in note]

    saved = open_analysis(out)[0].fields[1]
    on_a_worker = analysis.fields[1].without_pixels().reopened()
    for field in (saved, on_a_worker):
        np.testing.assert_array_equal(field.movie.data, nte.read_movie(b).data)
        assert field.movie.channel_delays.tolist() == [0, 1, 2, 3, 4]
        assert field.identity()[1:] == analysis.fields[1].identity()[1:]


def test_a_result_that_was_pooled_by_number_opens_as_it_was_and_is_redone(
    files, clean, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(opening, "in_one_order", list)
        patch.setattr("napari_te.pipeline.channels._moved", lambda layouts, number: None)
        wrong = nte.run(files[0], files[2], out=tmp_path / "out", **BY_NUMBER).traces
    saved = open_analysis(tmp_path / "out")[0]
    np.testing.assert_allclose(saved.traces.values, wrong.values, rtol=1e-5)
    np.testing.assert_array_equal(saved.fields[1].movie.data, nte.read_movie(files[2]).data)
    again = analyse(saved.experiment, Work(Cache.temporary()), previous=saved)
    np.testing.assert_array_equal(again.traces.values, clean.values)


def test_given_names_cannot_hide_another_order(files):
    with pytest.raises(nte.InputError, match="different orders"):
        nte.run(files[0], files[2], channel_names="n,a,b,c,d", **BY_NUMBER)


def test_other_names_are_not_pooled_in_silence(files, tmp_path):
    movie = nte.read_movie(files[1])
    write_movie(tmp_path / "c.tif", replace(movie, channel_names=tuple("vwxyz")))
    notes = nte.run(files[0], tmp_path / "c.tif", **BY_NUMBER).traces.notes
    assert any("differ in their channels" in note and "c (v, w, x, y, z)" in note for note in notes)


@pytest.mark.parametrize(
    ("other", "noted", "refused"),
    [
        ("cfp YFP", False, False),
        ("CFP YFP DIC", False, False),
        ("0 1", False, False),
        ("CFP Venus", True, False),
        ("DAPI CFP YFP", True, True),
        ("YFP 1", True, True),
    ],
)
def test_conflicts(other, noted, refused):
    (movie,) = nte.movies_from_array(np.ones((9, 2, 8, 8)), "a")
    movies = [
        replace(movie, channel_names=tuple(names), shape=(9, len(names), 8, 8))
        for names in (["CFP", "YFP"], other.split())
    ]
    assert bool(conflict_notes(movies)) == noted
    check_numbers(movies, ["CFP", "YFP"] if refused else [0, "1"])
    if refused:
        with pytest.raises(nte.InputError, match="by their names"):
            check_numbers(movies, ["1"])


@pytest.mark.parametrize("together", [True, False])
def test_the_parts_of_one_movie_are_joined_by_their_channels_names(tmp_path, together):
    stack, names = np.random.default_rng(0).integers(1, 999, (4, 2, 24, 32), "u2"), ["CFP", "YFP"]
    for t in range(4):
        order = [1, 0] if t > 1 else [0, 1]
        parts = {"": order} if together else {f"_c{n}": [c] for n, c in enumerate(order)}
        for suffix, part in parts.items():
            metadata = {"axes": "CYX", "Channel": {"Name": [names[c] for c in part]}}
            tifffile.imwrite(
                tmp_path / f"a_t{t}{suffix}.ome.tif", stack[t, part], metadata=metadata
            )
    movie = nte.read_movie(tmp_path)
    np.testing.assert_array_equal(movie.data, stack)
    assert (movie.channel_names, bool(movie.notes)) == (("CFP", "YFP"), True)


def test_a_number_that_means_other_channels_is_refused_and_inspect_shows_delays(tmp_path):
    pixels = np.random.default_rng(0).poisson(100, (3, 3, 32, 32)).astype("u2")
    for name, channels in (("a", ["DAPI", "CFP", "YFP"]), ("b", ["CFP", "YFP", "RFP"])):
        metadata = {"axes": "TCYX", "Channel": {"Name": channels}}
        tifffile.imwrite(
            tmp_path / f"{name}.ome.tif",
            pixels + len(name + channels[0]),
            metadata=metadata,
            photometric="minisblack",
        )
    with pytest.raises(nte.InputError, match="Choose the channels by their names"):
        nte.run(tmp_path / "*.tif", segment=1, reporters=["A=ratio:2/1"])
    assert "Delays between channels: unknown." in describe_movie(
        nte.read_movie(tmp_path / "a.ome.tif")
    )
