"""MetaMorph's .nd index, and the names of its files."""

import numpy as np
import pytest
import tifffile

import napari_te as nte


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(1, 4000, (*shape, 24, 32)).astype(np.uint16)


def write_index(path, frames=0, stages=(), waves=(), depth=False, named=True, more=()):
    lines = ['"NDInfoFile", Version 2.0', '"Description", 5 µM EGF,\r\r\nthen "washed"']
    lines += [f'"DoTimelapse", {bool(frames)}'.replace("True", "TRUE"), f'"NTimePoints", {frames}']
    lines += [f'"DoStage", {"TRUE" if stages else "FALSE"}', f'"NStagePositions", {len(stages)}']
    lines += [f'"Stage{n}", "{name}"' for n, name in enumerate(stages, 1)]
    lines += [f'"DoWave", {"TRUE" if waves else "FALSE"}', f'"NWavelengths", {len(waves)}']
    lines += [f'"WaveName{n}", "{name}"' for n, name in enumerate(waves, 1)]
    lines += [*more, f'"DoZSeries", {"TRUE" if depth else "FALSE"}']
    lines += [f'"WaveInFileName", {"TRUE" if named else "FALSE"}', '"NEvents", 0', '"EndFile"']
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
    return path


def write_images(folder, stem, stack, waves):
    for s, t, w in np.ndindex(stack.shape[:3]):
        name = f"{stem}_w{w + 1}{waves[w]}_s{s + 1}_t{t + 1}.TIF"
        tifffile.imwrite(folder / name, stack[s, t, w])


@pytest.mark.parametrize(
    ("waves", "in_names"),
    [
        (("F340", "F380"), ("F340", "F380")),
        (("340", "380"), ("340", "380")),
        (("CFP_t1 (5%)", "Cy5/Z2"), ("CFP-t1 -5--", "Cy5-Z2")),
        (("CFP", "YFP"), ("", "")),
    ],
)
def test_the_index_names_the_files_the_waves_and_the_stages(tmp_path, waves, in_names):
    stacks = {"exp": pixels(2, 11, 2), "exp_EGF": pixels(2, 3, 2, seed=1)}
    for stem, stack in stacks.items():
        write_images(tmp_path, stem, stack, in_names)
        frames, named = stack.shape[1], all(in_names)
        write_index(tmp_path / f"{stem}.nd", frames, ["ctrl", "dish, 2"], waves, named=named)
    tifffile.imwrite(tmp_path / f"exp_w1{in_names[0]}_s1_thumb_t1.TIF", pixels()[:8])
    first, second = nte.read_movies(tmp_path / "exp.nd")
    assert (first.name, second.name) == ("exp ctrl", "exp dish, 2")
    assert (second.channel_names, second.notes) == (waves, ())
    np.testing.assert_array_equal(second.data, stacks["exp"][1])
    in_folder = nte.read_movies(tmp_path)
    assert [(m.name, m.shape[0]) for m in in_folder[1:3]] == [
        (second.name, 11),
        ("exp_EGF ctrl", 3),
    ]


def test_waves_are_channels_without_the_index_too(tmp_path):
    write_images(tmp_path, "exp", (stack := pixels(1, 4, 2)), ("F340", "F380"))
    (movie,) = nte.read_movies(tmp_path)
    assert movie.channel_names == ("F340", "F380")
    np.testing.assert_array_equal(movie.data, stack[0])


def test_what_is_lacking_or_left_over_is_told(tmp_path):
    write_images(tmp_path, "exp", pixels(1, 5, 2), ("CFP", "YFP"))
    for name in ("w1CFP_s1_t3", "w2YFP_s1_t2", "w2YFP_s1_t4"):
        (tmp_path / f"exp_{name}.TIF").unlink()
    sparse = ['"WavePointsCollected", 2, 1, 3, 5, 7']
    index = write_index(tmp_path / "exp.nd", 8, ["a", "b"], ["CFP", "YFP"], more=sparse)
    (movie,) = nte.read_movies(index)
    assert [at for at in np.ndindex(5, 2) if movie.plane(*at) is None] == [(1, 1), (2, 0), (3, 1)]
    assert movie.notes == (
        "exp.nd lists stages that have no images: b.",
        "exp.nd lists 8 time points, but its images end after 5.",
        "1 of the 8 images of exp are absent; they are gaps.",
    )
    write_index(index, 4, ["a"], ["CFP", "YFP"])
    assert "2 images lie beyond" in nte.read_movie(index).notes[0]
    tifffile.imwrite(tmp_path / "snap.tif", pixels())
    assert "snap.tif, belong to no" in nte.read_movie(tmp_path).notes[-1]


def test_planes_are_depth_and_one_wave_may_have_none(tmp_path):
    deep, flat = pixels(4, 5), pixels(4, seed=1)
    for t in range(4):
        tifffile.imwrite(tmp_path / f"exp_w1GFP_t{t + 1}.stk", deep[t])
        tifffile.imwrite(tmp_path / f"exp_w2Trans_t{t + 1}.TIF", flat[t])
    index = write_index(tmp_path / "exp.nd", 4, waves=["GFP", "Trans"], depth=True)
    np.testing.assert_array_equal(nte.read_movie(index, z=3).data, np.stack([deep[:, 3], flat], 1))


def test_a_stream_is_one_file_for_all_times(tmp_path):
    tifffile.imwrite(tmp_path / "exp.stk", stack := pixels(9))
    movie = nte.read_movie(write_index(tmp_path / "exp.nd", 9))
    np.testing.assert_array_equal(movie.data[:, 0], stack)
    assert not movie.notes


def test_an_index_without_its_images_names_one(tmp_path):
    write_images(tmp_path, "exp_EGF", pixels(1, 2, 1), ["CFP"])
    with pytest.raises(nte.InputError, match=r"such as exp_w1CFP_s1_t1\.TIF"):
        nte.read_movie(write_index(tmp_path / "exp.nd", 2, ["a"], ["CFP"]))
    (tmp_path / "exp.nd").write_text("time,cell\n")
    with pytest.raises(nte.InputError, match="another kind"):
        nte.read_movie(tmp_path / "exp.nd")
