import json
import struct

import imageio.v3 as iio
import numpy as np
import pytest
import roifile
import tifffile
import zarr

import napari_te as nte
from napari_te.io.labels import read_masks


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 4000, (*shape, 24, 32)).astype(np.uint16)


def assert_pixels(movie, expected):
    np.testing.assert_array_equal(movie.data.compute(), expected)


@pytest.mark.parametrize(
    ("name", "shape", "channels", "times"),
    [
        ("ktr-movie/ktr.tif", (27, 3, 1024, 1024), "0 1 2", [0, 270.016]),
        ("src-fret", (10, 3, 512, 512), "CFP FRET RFP", [0, 60]),
        ("sequence", (4, 3, 512, 512), "DAPI TRITC YFP", None),
        ("nuclei/gnf-0.png", (1, 1, 1030, 1349), "0", None),
        ("vendor/ratio.ome.tif", (4, 3, 512, 512), "0 1 2", [0, 60]),
        ("vendor/cluster.nd2", (3, 2, 31, 38), "5-FAM/pH 9.0 FM 4-64/2% CHAPS", [0, 10.64]),
        ("vendor/example-multichannel.nd2", (1, 4, 256, 256), "Mono DAPI FITC BP TRITC BP", [0]),
        ("vendor/CD_s_1_t_3_c_2_z_5.czi", (3, 2, 170, 240), "LED555 LED470", [0, 60.03]),
        ("vendor/xz-example.lif", (1, 2, 23, 128), "Green Red", None),
        ("vendor/ndtiff", (8, 2, 64, 64), "DAPI FITC", [0, 0.498]),
    ],
)
def test_real_files(data, name, shape, channels, times):
    movie = nte.read_movie(data / name)
    assert (movie.data.shape, " ".join(movie.channel_names)) == (shape, channels)
    assert (
        movie.times is None if times is None else movie.times[:2] == pytest.approx(times, abs=0.01)
    )
    assert movie.plane(shape[0] - 1, shape[1] - 1).shape == shape[2:]


def test_pixels_are_those_of_the_source_libraries(data):
    import liffile
    import nd2

    vendor = data / "vendor"
    stack = nd2.imread(vendor / "cluster.nd2")
    assert_pixels(nte.read_movie(vendor / "cluster.nd2", z="max"), stack.max(axis=1))
    assert_pixels(nte.read_movie(vendor / "cluster.nd2", z=3), stack[:, 3])
    assert np.allclose(nte.read_movie(vendor / "cluster.nd2").data, stack.mean(axis=1))
    assert_pixels(
        nte.read_movie(vendor / "ndtiff", z="max"),
        tifffile.imread(next((vendor / "ndtiff").glob("*.tif"))).max(axis=2),
    )
    leica = liffile.imread(vendor / "xz-example.lif", 1).max(axis=2).transpose(1, 0, 2)
    assert_pixels(nte.read_movie(vendor / "xz-example.lif", z="max"), leica[None])
    with pytest.raises(nte.InputError, match="no Y axis"):
        nte.read_movie(vendor / "xz-example.lif", positions="xzt")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"ome": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"metadata": None},
        {"compression": "lzw"},
        {"tile": (16, 16), "compression": "zlib", "predictor": True},
        {"byteorder": ">"},
        {"imagej": True, "truncate": True},
    ],
)
def test_a_stack_of_twenty_is_a_movie(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.TIF", stack := pixels(20), **options)
    assert_pixels(nte.read_movie(tmp_path / "a.TIF"), stack[:, None])


def test_frames_saved_one_by_one_are_a_movie(tmp_path):
    for frame in (stack := pixels(5)):
        tifffile.imwrite(tmp_path / "a.tif", frame, append=True)
    assert_pixels(nte.read_movie(tmp_path / "a.tif"), stack[:, None])


def test_unnamed_axes_are_guessed_openly_or_asked_for(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stack := pixels(2, 12))
    movie = nte.read_movie(tmp_path / "a.tif")
    assert_pixels(movie, stack.swapaxes(0, 1))
    assert "12 as time" in movie.notes[0]
    tifffile.imwrite(tmp_path / "b.tif", stack := pixels(5, 5))
    with pytest.raises(nte.InputError, match="--axes"):
        nte.read_movie(tmp_path / "b.tif")
    assert_pixels(nte.read_movies(tmp_path / "b.tif", axes="TPYX")[2], stack[:, [2]])
    with pytest.raises(nte.InputError, match="do not fit"):
        nte.read_movie(tmp_path / "b.tif", axes="TYX")


def test_interleaved_positions_are_not_time(tmp_path):
    fields = nte.Simulation(fields=3, frames=6, cells=15, size=160).render()
    stack = np.array([field.movie.data[:, 1] for field in fields]).swapaxes(0, 1)
    tifffile.imwrite(tmp_path / "flat.tif", stack.reshape(18, 160, 160))
    with pytest.raises(nte.InputError, match="TP3YX"):
        nte.read_movie(tmp_path / "flat.tif")
    assert_pixels(nte.read_movies(tmp_path / "flat.tif", axes="TP3YX")[1], stack[:, [1]])


def test_ome_series_are_fields_with_their_own_times(tmp_path):
    stack = pixels(2, 5, 2)
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as writer:
        for position, name in enumerate(["left", "right"]):
            minutes = [t + 0.1 * position + 0.25 * c for t in (0, 1, 2, 5, 6) for c in range(2)]
            plane = {"DeltaT": minutes, "DeltaTUnit": ["min"] * 10}
            writer.write(
                stack[position],
                metadata={
                    "axes": "TCYX",
                    "Name": name,
                    "Plane": plane,
                    "Channel": {"Name": ["CFP", "YFP"]},
                },
            )
    left, right = nte.read_movies(tmp_path / "a.ome.tif")
    assert (left.name, right.channel("yfp")) == ("a left", 1)
    assert right.times == pytest.approx([0, 60, 120, 300, 360])
    assert right.channel_delays == pytest.approx([0, 15])
    assert_pixels(right, stack[1])
    with pytest.warns(match="first of 2 fields"):
        nte.read_movie(tmp_path / "a.ome.tif")


@pytest.mark.parametrize(("interval", "times"), [(30, [0, 30, 60, 90, 120]), (0, None)])
def test_constant_timestamps_and_a_period_of_zero_are_not_believed(tmp_path, interval, times):
    metadata = {"axes": "TYX", "Plane": {"DeltaT": [7.0] * 5}, "TimeIncrement": interval}
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels(5), metadata=metadata)
    found = nte.read_movie(tmp_path / "a.ome.tif").times
    assert (None if found is None else found.tolist()) == times


@pytest.mark.parametrize(
    "pattern",
    [
        "exp3_t{t}_{c}_s{p}.tif",
        "Pos{p}/img_{t:09d}_{c}_000.tif",
        "dish_w{n}{c}_s{p}_t{t}.TIF",
        "A0{p}_{c}-{t}.png",
        "img_channel00{n}_position00{p}_time{t:09d}_z000.tif",
        "t{t}xy{p}c{n}.tif",
    ],
)
def test_a_folder_is_laid_out_by_its_names_and_an_absent_image_is_a_gap(tmp_path, pattern):
    stack = pixels(2, 12, 2)
    stack[1, 4] = 0
    for p, t, c in np.ndindex(2, 12, 2):
        path = tmp_path / pattern.format(p=p + 1, t=t + 1, c=["CFP", "Cy5"][c], n=c + 1)
        path.parent.mkdir(exist_ok=True)
        if stack[p, t, c].any():
            iio.imwrite(path, stack[p, t, c])
    (tmp_path / "._hidden.tif").write_bytes(b"junk")
    movies = nte.read_movies(tmp_path)
    assert_pixels(movies[0], stack[0])
    assert_pixels(movies[1], stack[1])
    assert movies[1].plane(4, 0) is None
    assert "{c}" not in pattern or movies[0].channel_names == ("CFP", "Cy5")


def test_one_file_for_each_channel(tmp_path):
    stack = pixels(6, 2)
    for channel, name in enumerate(["dish_YFP.tif", "dish_CFP.tif"]):
        tifffile.imwrite(tmp_path / name, stack[:, channel])
    movie = nte.read_movie(tmp_path / "dish_YFP.tif", tmp_path / "dish_CFP.tif")
    assert movie.channel_names == ("YFP", "CFP")
    assert_pixels(movie, stack)


def test_grey_in_rgb_is_one_channel_and_jpeg_is_called_lossy(tmp_path):
    grey = (pixels(3) // 16).astype(np.uint8)
    tifffile.imwrite(tmp_path / "rgb.tif", np.repeat(grey[..., None], 3, axis=3), photometric="rgb")
    assert_pixels(nte.read_movie(tmp_path / "rgb.tif"), grey[:, None])
    iio.imwrite(tmp_path / "a.jpg", grey[0])
    assert "lossy" in nte.read_movie(tmp_path / "a.jpg").notes[0]


def test_split_view_halves_are_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", stack := pixels(5))
    assert_pixels(
        nte.read_movie(tmp_path / "a.tif", split_view="left-right"),
        np.stack(np.split(stack, 2, axis=2), axis=1),
    )


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    group = zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=version)
    stack = pixels(4, 2, 3)
    group.create_array("0", shape=stack.shape, dtype=stack.dtype, chunks=(1, 1, 1, 24, 32))[:] = (
        stack
    )
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    scale = [{"type": "scale", "scale": [2, 1, 1, 0.3, 0.3]}]
    image = {
        "multiscales": [
            {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": scale}]}
        ]
    }
    image["omero"] = {"channels": [{"label": "CFP"}, {"label": "YFP"}]}
    group.attrs.update({"ome": image} if version == 3 else image)
    movie = nte.read_movie(tmp_path / "a.ome.zarr", z="max")
    assert (movie.times[1], movie.pixel_size, movie.channel_names) == (120, 0.3, ("CFP", "YFP"))
    assert_pixels(movie, stack.max(axis=2))


def write_micromanager_stack(path, stack):
    """(time, position, channel, y, x), interleaved as Micro-Manager stores it."""
    frames, positions, channels, height, width = stack.shape
    summary = {
        "MicroManagerVersion": "2.0",
        "Frames": frames,
        "Positions": positions,
        "Channels": channels,
        "Slices": 1,
        "ChNames": ["CFP", "YFP"],
        "Width": width,
        "Height": height,
        "PixelType": "GRAY16",
    }
    text = json.dumps(summary).encode().ljust(400)
    body, index = b"", b""
    places = list(np.ndindex(frames, positions, channels))
    for number, (t, p, c) in enumerate(places):
        at, plane = 440 + len(body), stack[t, p, c].tobytes()
        tags = (
            json.dumps(
                {"ElapsedTime-ms": 60_000 * t + 5000 * p + 100 * c, "PositionName": f"Pos{p}"}
            )
            .encode()
            .ljust(99)
            + b"\0"
        )
        pixels_at = at + 162
        entries = [
            (256, 4, 1, width),
            (257, 4, 1, height),
            (258, 3, 1, 16),
            (259, 3, 1, 1),
            (262, 3, 1, 1),
            (273, 4, 1, pixels_at),
            (277, 3, 1, 1),
            (278, 3, 1, height),
            (279, 4, 1, len(plane)),
            (284, 3, 1, 1),
            (296, 3, 1, 3),
            (339, 3, 1, 1),
            (51123, 2, 100, pixels_at + len(plane)),
        ]
        following = (pixels_at + len(plane) + 100) * (number < len(places) - 1)
        body += struct.pack("<H", 13) + b"".join(struct.pack("<HHII", *entry) for entry in entries)
        body += struct.pack("<I", following) + plane + tags
        index += struct.pack("<5I", c, 0, t, p, at)
    header = b"II*\0" + struct.pack(
        "<9I", 440, 54773648, 440 + len(body), 483765892, 0, 99384722, 0, 2355492, 400
    )
    path.write_bytes(header + text + body + struct.pack("<2I", 3453623, len(places)) + index)


def test_a_micromanager_stack_with_positions(tmp_path):
    write_micromanager_stack(tmp_path / "dish_MMStack.ome.tif", stack := pixels(4, 3, 2))
    movies = nte.read_movies(tmp_path / "dish_MMStack.ome.tif")
    assert [movie.name[-4:] for movie in movies] == ["Pos0", "Pos1", "Pos2"]
    assert (movies[2].times.tolist(), movies[2].channel_names) == (
        [0, 60, 120, 180],
        ("CFP", "YFP"),
    )
    assert_pixels(movies[2], stack[:, 2])


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9])
@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"ome": True},
        {"compression": "zlib"},
        {"metadata": None, "compression": "lzw"},
    ],
)
def test_a_cut_tiff_gets_a_one_line_cause(tmp_path, share, options):
    tifffile.imwrite(path := tmp_path / "a.tif", pixels(20), **options)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(nte.InputError, match=r"^a.tif [^\n]*(cut short|empty)[^\n]*$"):
        nte.read_movie(path)


@pytest.mark.parametrize("name", ["cluster.nd2", "CD_s_1_t_3_c_2_z_5.czi", "xz-example.lif"])
def test_a_cut_vendor_file_is_refused(data, tmp_path, name):
    content = (data / "vendor" / name).read_bytes()
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(nte.InputError, match="cut short"):
        nte.read_movie(tmp_path / name).data.compute()


@pytest.mark.parametrize("name", ["a.tif", "a.nd2", "a.czi", "a.lif", "a.png", "a.docx"])
def test_a_file_of_another_kind_is_refused(tmp_path, name):
    (tmp_path / name).write_text("time,cell\n1,2\n" * 50)
    with pytest.raises(nte.InputError, match=r"another kind|not a movie"):
        nte.read_movie(tmp_path / name)


def test_sizes_past_the_limits_are_refused_at_once():
    for shape in [(2, 20_000, 20_000), (3_000_000, 8, 8)]:
        with pytest.raises(nte.InputError, match="limit"):
            nte.movies_from_array(np.broadcast_to(np.uint8(1), shape), "huge")


def test_fiji_rois_become_labels(tmp_path):
    (movie,) = nte.movies_from_array(np.ones((3, 40, 40)), "movie")
    box = {"left": 2, "top": 4, "right": 12, "bottom": 10}
    rois = [
        roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name="a", **box),
        roifile.ImagejRoi(
            roitype=roifile.ROI_TYPE.OVAL, name="b", left=20, top=0, right=40, bottom=16
        ),
        roifile.ImagejRoi.frompoints([[0, 20], [20, 20], [0, 40]], name="c"),
        roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name="Background", **box),
    ]
    roifile.roiwrite(tmp_path / "rois.zip", rois)
    labels = read_masks(tmp_path / "rois.zip", movie).read(0)
    assert (labels[4:10, 2:12] == 1).all()
    assert np.bincount(labels.ravel())[1:] == pytest.approx([60, np.pi * 80, 200], rel=0.06)
