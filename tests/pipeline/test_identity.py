"""An input is its content: not its name, its size or its date."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

import napari_te as nte
from napari_te.io import identity
from napari_te.io.cache import Cache
from napari_te.io.movies import movies_from_array
from napari_te.pipeline import curation, finding
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.locating import locate_movies
from napari_te.pipeline.stage import Work
from napari_te.simulate.artefacts import Scenario
from tests.pipeline.conftest import brightened, overwrite_in_place, redo

pytestmark = pytest.mark.usefixtures("no_figures")
OPTIONS = {"segment": 0, "reporters": ["SOS=ratio:2/1", "RAF=ratio:4/3"], "lags": [1]}


def brightening(after, before):
    """Of SOS in the first field, in each frame."""
    return np.median(after.traces["SOS"][:40] / before.traces["SOS"][:40], axis=0)


@pytest.fixture
def twins(small, tmp_path):
    """Two movies of one name, size and date, which differ in one frame."""
    paths = []
    for name in ("wild", "mutant"):
        (tmp_path / "data" / name).mkdir(parents=True)
        paths.append(shutil.copy2(small.inputs[0].files[0], tmp_path / "data" / name / "pos1.tif"))
    overwrite_in_place(paths[1])
    return paths


def test_movies_of_one_name_size_and_date_get_their_own_traces(twins, tmp_path):
    traces = nte.run(*twins, condition="wild,mutant", out=tmp_path / "out", **OPTIONS).traces
    wild, mutant = (traces["SOS"][traces.cells.condition == name] for name in ("wild", "mutant"))
    assert np.median(mutant / wild, axis=0)[1:4] == pytest.approx([1, 1.3, 1], abs=0.01)


def test_locating_goes_by_content_when_names_mislead(twins, tmp_path):
    first = nte.run(*twins, condition="wild,mutant", out=tmp_path / "out", **OPTIONS)
    (tmp_path / "moved").mkdir()
    for old, new in (("wild", "mutant"), ("mutant", "wild")):
        (tmp_path / "data" / old).rename(tmp_path / "moved" / new)
    located = locate_movies(nte.open_analysis(tmp_path / "out")[0], tmp_path / "moved")
    assert [Path(field.paths[0]).parent.name for field in located.fields] == ["mutant", "wild"]
    assert redo(located).traces is located.traces
    assert located.traces.conditions == first.traces.conditions


def test_a_replaced_movie_is_analysed_anew(copied):
    before = nte.run(copied)
    overwrite_in_place(copied.inputs[0].files[0])
    assert brightening(redo(before), before)[1:4] == pytest.approx([1, 1.3, 1], abs=0.01)


def test_a_replaced_table_or_dark_image_is_read_anew_also_after_reopening(small, tmp_path):
    table, dark = tmp_path / "a.csv", tmp_path / "dark.tif"

    def write(version):
        Scenario(cells=30, frames=12).sample(version).to_dataframe().to_csv(table, index=False)
        tifffile.imwrite(dark, np.full((256, 256), 50 * version, "u2"))

    for name, source, options in (
        ("table", table, {}),
        ("movie", small, {"dark": dark, "background": "none"}),
    ):
        write(1)
        first = nte.run(source, out=tmp_path / name, **options)
        assert redo(saved := nte.open_analysis(tmp_path / name)[0]).traces is saved.traces
        write(2)
        fresh = nte.run(source, **options).traces.values
        assert not np.allclose(fresh, first.traces.values)
        for previous in (first, nte.open_analysis(tmp_path / name)[0]):
            np.testing.assert_array_equal(redo(previous).traces.values, fresh)


def test_a_layer_that_is_changed_in_any_frame_is_analysed_anew(small):
    pixels = tifffile.imread(small.inputs[0].files[0])
    layers = {"a": lambda settings: movies_from_array(pixels, "a", "TCYX", None, settings)}
    experiment = nte.Experiment(inputs=[nte.Input(files="layer:a")]).with_options(OPTIONS)
    means = Work(Cache.temporary(), layers)
    before = analyse(experiment, means)
    assert analyse(experiment, means, previous=before).traces is before.traces
    pixels[2, 2] = brightened(pixels[2, 2])
    for previous in (before, None):
        after = analyse(experiment, means, previous=previous)
        assert brightening(after, before)[1:4] == pytest.approx([1, 1.3, 1], abs=0.01)


def test_reopening_does_not_measure_an_overwritten_movie_under_the_old_outlines(copied, tmp_path):
    first = nte.run(copied, out=tmp_path / "out")
    pixels = tifffile.memmap(copied.inputs[0].files[0])
    pixels[:] = pixels[:, :, ::-1].copy()
    pixels.flush()
    reopened, _ = nte.open_analysis(tmp_path / "out")
    assert ["no longer the movie" in field.missing for field in reopened.fields] == [True, False]
    np.testing.assert_array_equal(reopened.traces.values, first.traces.values)
    with pytest.raises(nte.InputError, match="no longer the movie"):
        reopened.tracked[0].measurer  # noqa: B018
    np.testing.assert_array_equal(
        redo(reopened, background="none").traces.values,
        nte.run(copied, background="none").traces.values,
    )


def test_a_repaint_is_not_mixed_with_sums_that_the_movie_no_longer_gives(copied):
    tracked = nte.run(copied).tracked[0]
    painted = tracked.labels(2)
    painted.ravel()[np.flatnonzero(painted == 9)[:20]] = 0
    repainted = replace(tracked, edits=(curation.repaint(tracked, 2, painted),))
    overwrite_in_place(copied.inputs[0].files[0])
    with pytest.raises(nte.InputError, match="no longer gives"):
        repainted.edited()


def test_a_missing_movie_is_asked_for_and_its_field_is_not_left_out(copied, tmp_path):
    nte.run(copied, out=tmp_path / "out")
    Path(copied.inputs[0].files[1]).unlink()
    with pytest.raises(nte.InputError, match="movie of field2 was not found"):
        redo(nte.open_analysis(tmp_path / "out")[0], background="none")


def test_work_on_a_movie_that_changes_meanwhile_is_not_kept(copied, tmp_path, monkeypatch):
    find_cells, path = finding.find_cells, copied.inputs[0].files[0]

    def disturbed(frames, *others):
        if frames.movie.name == "field1":
            overwrite_in_place(path)
        return find_cells(frames, *others)

    monkeypatch.setattr(finding, "find_cells", disturbed)
    with pytest.raises(nte.InputError, match="changed while it was read"):
        nte.run(copied, out=tmp_path / "out")
    assert len(list((tmp_path / "out" / "work").glob("*.npz"))) == 1


def test_moving_copying_and_renaming_redo_nothing(copied, tmp_path, work):
    first = nte.run(copied, out=tmp_path / "out")
    for name in ("movies", "out"):
        shutil.copytree(tmp_path / name, tmp_path / "moved" / name, copy_function=shutil.copy)
        shutil.rmtree(tmp_path / name)
    work.clear()
    reopened, _ = nte.open_analysis(out := tmp_path / "moved" / "out")
    assert not any(field.missing for field in reopened.fields)
    nte.run(out / "analysis.toml", out=out)
    (movies := tmp_path / "moved" / "movies").joinpath("field1.ome.tif").rename(
        movies / "a.ome.tif"
    )
    again = nte.run(copied, files=str(movies / "*.tif"), out=out)
    np.testing.assert_array_equal(again.traces.values, first.traces.values)
    assert not work


def test_a_large_file_is_read_once_until_it_changes(tmp_path, monkeypatch):
    with (path := tmp_path / "large").open("wb") as stream:
        stream.truncate(identity.REMEMBERED_FROM)
    read, file_digest = [], identity.file_digest
    monkeypatch.setattr(identity, "file_digest", lambda *a: read.append(1) or file_digest(*a))

    def in_a_new_process():
        identity._contents.clear()
        return identity.Files([path]).identity()

    first, dates = in_a_new_process(), path.stat()
    assert (in_a_new_process(), len(read)) == (first, 1)
    with path.open("rb+") as stream:
        stream.seek(identity.REMEMBERED_FROM // 2)
        stream.write(b"x")
    os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert in_a_new_process() != first


def test_opening_reads_no_movie_whole(small, monkeypatch):
    monkeypatch.delattr(identity, "file_digest")
    monkeypatch.setattr(identity, "_contents", {})
    assert len(analyse(small, Work(Cache.temporary()), "data").fields) == 2


@pytest.mark.parametrize("given_as", ["movies/*.tif", "movies"])
def test_an_exact_copy_of_a_movie_counts_once(copied, tmp_path, given_as):
    first = copied.inputs[0].files[0]
    copy = shutil.copy(first, tmp_path / "movies" / "field1 - Copy.ome.tif")
    nte.run(tmp_path / given_as, out=tmp_path / "out", **OPTIONS)
    analysis = redo(nte.open_analysis(tmp_path / "out")[0], min_track=4)
    assert analysis.traces.cells.field.value_counts().to_dict() == {"field1": 40, "field2": 40}
    note = "field1 - Copy.ome.tif is an exact copy of field1.ome.tif"
    assert note in " ".join(analysis.traces.notes)
    assert note in (tmp_path / "out" / "summary.txt").read_text(encoding="utf-8")
    with pytest.raises(nte.InputError, match="exact copy"):
        nte.run(first, copy, condition="wild,mutant", **OPTIONS)
    copy.unlink()
    assert not any(field.missing for field in nte.open_analysis(tmp_path / "out")[0].fields)


def test_the_positions_of_one_file_are_no_copies_and_share_one_reading(
    small, tmp_path, monkeypatch
):
    stack = np.stack([tifffile.imread(path) for path in small.inputs[0].files])
    tifffile.imwrite(tmp_path / "plate.tif", stack, photometric="minisblack")
    read, file_digest = [], identity.file_digest
    monkeypatch.setattr(identity, "file_digest", lambda *a: read.append(a[0]) or file_digest(*a))
    analysis = nte.run(tmp_path / "plate.tif", axes="PTCYX", out=tmp_path / "out", **OPTIONS)
    np.testing.assert_array_equal(
        nte.open_analysis(tmp_path / "out")[0].fields[1].movie.data, stack[1]
    )
    assert read == [tmp_path / "plate.tif"]
    np.testing.assert_array_equal(analysis.traces.values, nte.run(small).traces.values)


def test_an_exact_copy_of_a_table_counts_once(tmp_path):
    paths = [tmp_path / name for name in ("f0 - Copy.csv", "f0.csv", "f1.csv")]
    for seed, path in zip((0, 0, 1), paths, strict=True):
        Scenario(cells=30, frames=12).sample(seed).to_dataframe().to_csv(path, index=False)
    for traces in (nte.read_traces(*paths), nte.run(*paths).traces):
        assert len(traces.cells) == 60
        assert "f0 - Copy.csv is an exact copy of f0.csv" in " ".join(traces.notes)
    with pytest.raises(nte.InputError, match="exactly the same"):
        nte.run(*paths, condition="a,b,b")


@pytest.mark.parametrize("damage", ["cut short", "a changed byte"])
@pytest.mark.parametrize("then", ["run", "reopen", "go on", "save"])
def test_damaged_work_is_made_again_or_refused_and_never_copied(copied, tmp_path, damage, then):
    first = nte.run(copied, out=(out := tmp_path / "out"))
    good = (out / "labels" / "field1.tif").read_bytes()
    at = len(good) // 2
    rest = b"" if damage == "cut short" else bytes([good[at] ^ 255]) + good[at + 1 :]
    first.tracked[0].outlines.entry.image.write_bytes(good[:at] + rest)
    if then == "run":
        nte.run(copied, out=out)
    elif then == "reopen":
        nte.save_analysis(redo(nte.open_analysis(out)[0]), out)
    elif then == "go on":
        nte.save_analysis(redo(first), out)
    else:
        with pytest.raises(nte.InputError, match="Find the cells again"):
            nte.save_analysis(first, out)
    assert (out / "labels" / "field1.tif").read_bytes() == good
    assert nte.open_analysis(out)[0].tracked[0].outlines.is_intact() == (then != "save")
