"""What files say of their times, channels and pixels, and what they do not."""

import gzip
import json
import re
import shutil
import struct
from dataclasses import replace

import numpy as np
import pytest
import tifffile
import zarr

import napari_te as nte
from napari_te.io.images import write_movie
from napari_te.io.movies.nikon import delays_from_exposures


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 4000, (*shape, 24, 32)).astype(np.uint16)


def stamped(path, stack, stamps):
    metadata = {"axes": "TCYX", "Plane": {"DeltaT": np.ravel(stamps).astype(float).tolist()}}
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata=metadata)
    return nte.read_movie(path)


@pytest.mark.parametrize(
    ("name", "fields", "channels", "interval", "pixel_size", "delays"),
    [
        ("imagexpress", 2, "FITC,Cy3,Texas Red", 5.502, 13.55, [0, 0.38, 1.06]),
        ("metaxpress-export", 4, "DAPI,FITC", 30.03, 1.367, [0, 0.407]),
        ("12_bit_pycromanager_mda", 1, "DAPI,FITC", 0.025, 1, [0, 0.013]),
        ("tiles_time_z.czi", 4, "Ch1,T PMT", 6.046, 1.66, None),
        ("multi.nd2", 3, "CFP,YFP", 61, 0.5, None),
        ("no_times.nd2", 3, "CFP,YFP", 60, 0.5, None),
        ("uncalibrated.nd2", 1, "CFP,YFP", 61, None, None),
        ("v06_tcyx.ome.zarr", 1, "Channel 0,Channel 1", 120, 0.3, None),
        ("../src-fret", 1, "CFP,FRET,RFP", 60, None, None),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_real_files(data, name, fields, channels, interval, pixel_size, delays):
    first, *others = nte.read_movies(data / "vendor" / name)
    assert (1 + len(others), ",".join(first.channel_names)) == (fields, channels)
    assert first.times[1] == pytest.approx(interval, abs=0.002)
    assert first.pixel_size == pytest.approx(pixel_size, abs=0.001)
    assert first.channel_delays == pytest.approx(delays, abs=0.005)
    assert ("planned" in " ".join(first.notes)) == (name == "no_times.nd2")


def test_metaxpress_fills_a_skipped_frame_with_a_copy(data):
    movie = nte.read_movies(data / "vendor/metaxpress-export")[0]
    assert [movie.plane(*at) is None for at in np.ndindex(2, 2)] == [False, False, False, True]
    assert "FITC are copies" in movie.notes[0]


@pytest.mark.parametrize("skipped", [0, 1])
def test_copies_are_gaps_and_move_neither_times_nor_delays(tmp_path, skipped):
    stack, stamps = pixels(9, 2), 30.0 * np.arange(9)[:, None] + [0, 4]
    held = np.arange(9) // 3 * 3
    stack[:, skipped], stamps[:, skipped] = stack[held, skipped], stamps[held, skipped]
    movie = stamped(tmp_path / "a.tif", stack, stamps)
    assert [t for t in range(9) if movie.plane(t, skipped) is not None] == [0, 3, 6]
    assert movie.times == pytest.approx(30 * np.arange(9))
    assert movie.channel_delays == pytest.approx([0, 4])


def test_a_given_interval_overrides_the_stamps(tmp_path):
    assert stamped(path := tmp_path / "a.tif", pixels(3, 1), [0, 7, 14]).times[2] == 14
    assert nte.read_movie(path, interval="2min").times.tolist() == [0, 120, 240]


@pytest.mark.parametrize(("bits", "level"), [(12, 4095), (14, 16383), (16, None)])
def test_the_cameras_bits_give_its_saturation(tmp_path, bits, level):
    metadata = {"axes": "TYX", "SignificantBits": bits}
    tifffile.imwrite(tmp_path / "a.tif", pixels(2), ome=True, metadata=metadata)
    assert nte.read_movie(tmp_path / "a.tif").saturation == level


@pytest.mark.parametrize("step", [1, 5])
def test_a_time_without_any_file_is_a_gap_and_moves_no_later_frame(tmp_path, step):
    stack = pixels(5)
    for frame in (0, 1, 3, 4):
        tifffile.imwrite(tmp_path / f"a_t{10 + step * frame}.tif", stack[frame])
    movie = nte.read_movie(tmp_path)
    assert movie.plane(2, 0) is None
    np.testing.assert_array_equal(movie.plane(4, 0), stack[4])


def test_a_coarse_clock_costs_no_image(tmp_path):
    stamps = np.arange(8)[:, None] // 2 + [0, 0]
    movie = stamped(tmp_path / "a.tif", stack := pixels(8, 2), stamps)
    np.testing.assert_array_equal(movie.data, stack)
    assert movie.times is None


@pytest.mark.parametrize(("late", "known"), [(0, False), (0.001, False), (0.005, True)])
def test_one_stamp_for_all_channels_tells_no_delay(tmp_path, late, known):
    movie = stamped(tmp_path / "a.tif", pixels(4, 2), np.arange(4)[:, None] + [0, late])
    assert movie.channel_delays == pytest.approx([0, late] if known else None)
    assert not movie.notes


@pytest.mark.parametrize("delays", [None, [0, 0], [0, 3]])
def test_a_written_movie_keeps_what_is_known_of_its_delays(tmp_path, delays):
    (movie,) = nte.movies_from_array(pixels(9, 2), "a", interval=10)
    write_movie(tmp_path / "a.tif", replace(movie, channel_delays=delays and np.array(delays)))
    assert nte.read_movie(tmp_path / "a.tif").channel_delays == pytest.approx(delays)


def test_the_halves_of_a_split_view_are_simultaneous():
    (movie,) = nte.movies_from_array(pixels(9), "a", split_view="left-right")
    assert movie.channel_delays.tolist() == [0, 0]


def test_nd2_delays_are_estimated_from_exposures(data):
    movie = nte.read_movie(data / "vendor/example-multichannel.nd2")  # 20 ms, then 1 s thrice
    assert movie.channel_delays == pytest.approx([0, 0.51, 1.51, 2.51])
    assert "estimated from the exposure times" in movie.notes[0]
    assert nte.read_movie(data / "vendor/cluster.nd2").channel_delays is None


@pytest.mark.parametrize(
    ("samples", "cameras", "exposures", "step", "delays"),
    [
        ([0, 1], "aa", [200, 600], 5, (0, 0.4)),
        ([0, 0], "aa", [200, 600], 5, ()),  # one exposure for both
        ([0, 1], "ab", [200, 600], 5, ()),  # two cameras may expose at once
        ([0, 1], "aa", [200, 0], 5, ()),
        ([0, 1], "aa", [200, 600], 0.7, ()),  # they do not fit into a frame in turn
    ],
)
def test_exposures_tell_delays_only_if_they_were_in_turn(samples, cameras, exposures, step, delays):
    picture = {
        "sPlaneNew": {f"a{n}": {"uiSampleIndex": sample} for n, sample in enumerate(samples)},
        "sSampleSetting": {
            f"a{n}": {"dExposureTime": time, "pCameraSetting": {"CameraUniqueName": cameras[n]}}
            for n, time in enumerate(exposures)
        },
    }
    assert delays_from_exposures(picture, step * np.arange(4.0)) == pytest.approx(delays)


@pytest.mark.parametrize(
    ("unit", "seconds"),
    [
        ("hours", 3600),
        ("hrs", 3600),
        ("Min", 60),
        ("minutes", 60),
        ("\\u00B5s", 1e-6),
        ("µs", 1e-6),
        ("msec", 1e-3),
        ("ms", 1e-3),
        ("Seconds", 1),
        ("days", 86400),
        ("frames", None),
    ],
)
def test_imagej_units_of_time(tmp_path, unit, seconds):
    text = f"ImageJ=1.54f\nimages=5\nframes=5\nfinterval=2\ntunit={unit}\n".encode("cp1252")
    tifffile.imwrite(tmp_path / "a.tif", pixels(5), description=text, metadata=None)
    movie = nte.read_movie(tmp_path / "a.tif")
    if seconds:
        assert (movie.times[1], movie.notes) == (pytest.approx(2 * seconds), ())
    else:
        assert movie.times is None
        assert "2 frames, which is no known unit" in movie.notes[0]


@pytest.mark.parametrize(
    ("unit", "tag", "resolution", "size"),
    [("um", 3, 20_000, 0.5), ("microns", 1, 2, 0.5), ("nm", 1, 0.002, 0.5), ("pixel", 1, 1, None)],
)
def test_imagej_units_of_length(tmp_path, unit, tag, resolution, size):
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels(5),
        description=f"ImageJ=1.54f\nimages=5\nframes=5\nunit={unit}\n",
        metadata=None,
        resolution=(resolution, resolution),
        resolutionunit=tag,
    )
    assert nte.read_movie(tmp_path / "a.tif").pixel_size == pytest.approx(size)


def test_micromanager_1_4(data, tmp_path):
    for path in (data / "vendor/micro-manager-1.4").iterdir():
        (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    found = [(movie.pixel_size, movie.channel_names) for movie in nte.read_movies(tmp_path)]
    assert found == [(1, ("Cy5", "DAPI"))] * 4


def test_micromanagers_separate_images(tmp_path):
    (tmp_path / "metadata.txt").write_text('{\n"Summary": {"ChNames": [\n"YFP",\n"CFP"\n], "Fr')
    for t, c in np.ndindex(3, 2):
        info = json.dumps({"ElapsedTime-ms": 20_000 * t + 500 * c, "PixelSizeUm": 0.65})
        name = f"img_channel00{c}_position000_time{t:09d}_z000.tif"
        tifffile.imwrite(tmp_path / name, pixels(seed=t), imagej=True, metadata={"Info": info})
    movie = nte.read_movie(tmp_path)
    assert (movie.channel_names, movie.pixel_size) == (("YFP", "CFP"), 0.65)
    assert (movie.times.tolist(), movie.channel_delays.tolist()) == ([0, 20, 40], [0, 0.5])


@pytest.mark.parametrize("name", ["scenes.czi", "zstd1.czi"])
def test_czi_pixels(data, name):
    for scene, movie in enumerate(nte.read_movies(data / "vendor" / name)):
        values = 1000 * scene + 100 * np.arange(2) + np.arange(4)[:, None] + 1
        assert (movie.data.compute() == values[..., None, None]).all()
    assert scene == 1


def test_czi_stamps_that_are_dates(data, tmp_path):
    content = (data / "vendor/tiles_time_z.czi").read_bytes()
    at = content.index(struct.pack("<ii", 24, 2) + b"\x14\x82") + 8
    date = content.split(b"<CreationDate>")[1][:10].decode()
    day = (np.datetime64(date) - np.datetime64("1899-12-30")).astype(float) + 0.5
    stamps = struct.pack("<2d", day, day + 1 / 1440)
    (tmp_path / "a.czi").write_bytes(content[:at] + stamps + content[at + 16 :])
    assert nte.read_movies(tmp_path / "a.czi")[0].times == pytest.approx([0, 60], abs=0.01)


def test_the_steps_of_a_spectral_scan_are_channels(data):
    movies = nte.read_movies(data / "vendor/LeicaLASX_wavelength-sweep_example.lif")
    assert [movie.shape[:2] for movie in movies] == [(1, 20), (1, 15), (2, 10)]


def test_a_series_with_unclear_axes_blocks_no_other(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(pixels(5, 5), photometric="minisblack")
        writer.write(pixels(9, 2), metadata={"axes": "TCYX"})
    (movie,) = nte.read_movies(tmp_path / "a.tif")
    assert (movie.shape[:2], movie.position) == ((9, 2), 1)
    assert "a 0 does not say clearly which axis" in movie.notes[0]
    with pytest.raises(nte.InputError, match="--axes"):
        nte.read_movies(tmp_path / "a.tif", positions=0)
    assert nte.read_movie(tmp_path / "a.tif", positions=0, axes="TCYX").shape[:2] == (5, 5)


def assert_unsupported(path, what):
    with pytest.raises(nte.InputError, match=f"{what}.*not supported") as refusal:
        nte.read_movie(path)
    assert "damaged" not in str(refusal.value)


def test_an_unsupported_tiff_compression_is_named(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pixels(), compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["Compression"].overwrite(32909)
    assert_unsupported(tmp_path / "a.tif", "PIXARLOG")


def test_an_unsupported_czi_compression_is_named(data, tmp_path):
    content = (data / "vendor/zstd1.czi").read_bytes()
    entry = re.compile(rb"(DV\x01\0\0\0.{12})\x06", re.DOTALL)
    (tmp_path / "a.czi").write_bytes(entry.sub(lambda hit: hit[1] + b"\x65", content))
    assert_unsupported(tmp_path / "a.czi", "compression number 101")


def test_an_unsupported_zarr_layout_is_not_called_damaged(data, tmp_path):
    path = shutil.copytree(
        data / "vendor/v06_tcyx.ome.zarr", tmp_path / "a.zarr", copy_function=shutil.copyfile
    )
    np.testing.assert_array_equal(nte.read_movie(path).data, zarr.open_array(path / "s0", mode="r"))
    text = (path / "zarr.json").read_text()
    (path / "zarr.json").write_text(text.replace('"sequence"', '"displacements"'))
    assert_unsupported(path, "OME-Zarr 0.6.*displacements")
    (path / "zarr.json").write_text(text[:200])
    with pytest.raises(nte.InputError, match="cut short"):
        nte.read_movie(path)


@pytest.mark.parametrize("name", ["scenes.czi", "zstd1.czi", "multi.nd2", "tiles_time_z.czi"])
def test_a_cut_file_is_not_called_unsupported(data, tmp_path, name):
    content = (data / "vendor" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) * 2 // 3])
    with pytest.raises(nte.InputError, match="cut short"):
        nte.read_movies(tmp_path / name)


@pytest.fixture(scope="module")
def interleaved():
    """(time, position, channel, y, x)"""
    fields = nte.Simulation(fields=2, frames=6, cells=15, size=160).render()
    return np.array([field.movie.data[:, :3] for field in fields]).swapaxes(0, 1)


@pytest.mark.parametrize("layout", ["hyperstack", "unnamed", "channels first", "folder", "flat"])
@pytest.mark.parametrize("channels", [2, 3])
def test_the_advice_for_interleaved_positions_works(tmp_path, interleaved, layout, channels):
    truth, path = interleaved[:, :, :channels], tmp_path / "a.tif"
    stack, grey = truth.reshape(12, channels, 160, 160), {"photometric": "minisblack"}
    if layout == "hyperstack":
        tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TCYX"})
    elif layout == "folder":
        for channel in range(channels):
            tifffile.imwrite(tmp_path / f"a_c{channel}.tif", stack[:, channel])
        path = tmp_path
    else:
        shaped = {"unnamed": stack, "channels first": stack.swapaxes(0, 1)}
        tifffile.imwrite(path, shaped.get(layout, stack.reshape(-1, 160, 160)), **grey)
    with pytest.raises(nte.InputError, match="interleaved") as refusal:
        nte.read_movies(path)
    advice = re.search(r"(\w+) for 2 positions", str(refusal.value))[1]
    for axes in [advice, *["TP2YX"] * (channels == 3 and layout != "flat")]:
        np.testing.assert_array_equal(nte.read_movies(path, axes=axes)[1].data, truth[:, 1])


def test_still_positions_give_the_shortest_period_and_an_odd_end_is_told(interleaved):
    still = np.tile(interleaved[0, :, 1], (12, 1, 1))[:23]
    noisy = still + np.random.default_rng(0).normal(0, 20, still.shape)
    with pytest.raises(nte.InputError, match=r"every 2 frames.*remove the last 1 "):
        nte.movies_from_array(noisy, "a")


def test_positions_are_seen_behind_three_channels_that_look_alike(interleaved):
    flat = np.repeat(interleaved[:, :, 1], 3, axis=1).reshape(36, 160, 160)
    with pytest.raises(nte.InputError, match="TP2C3YX for 2 positions of 3 channels"):
        nte.movies_from_array(flat, "a")


@pytest.mark.parametrize("frames", [4, 5, 6])
def test_one_bad_frame_is_no_interleaving(interleaved, frames):
    for bad in range(frames):
        stack = interleaved[:frames, 0, 1].copy()
        stack[bad] = np.random.default_rng(0).integers(90, 110, stack.shape[1:])
        assert nte.movies_from_array(stack, "a")[0].shape[0] == frames


def test_frame_numbers_may_be_longer_than_an_integer(tmp_path):
    for frame in range(3):
        name = f"t{10**21 + frame}.tif"
        tifffile.imwrite(tmp_path / name, np.full((8, 8), frame, np.uint8))
    assert nte.read_movie(tmp_path).data[:, 0, 0, 0].compute().tolist() == [0, 1, 2]
