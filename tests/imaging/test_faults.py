"""Movies as they really come give the clean movie's values, or gaps that say why."""

import numpy as np
import pytest
import tifffile

import napari_te as nte
from benchmarks import faults
from napari_te.imaging.margins import find_margin
from napari_te.report.images import ReporterImages

SIMULATION = nte.Simulation(fields=1, cells=30, frames=12, size=256, uneven_light=0.3, seed=11)
Y, X = np.indices((512, 512))


@pytest.fixture(scope="module")
def stack():
    return SIMULATION.render()[0].movie.data.compute()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def traces_of(stack, **options):
        path = tmp_path_factory.mktemp("movie") / "movie.tif"
        tifffile.imwrite(path, stack, imagej=True, metadata={"axes": "TCYX", "finterval": 60})
        usual = {"segment": 0, "reporters": ["SOS=ratio:2/1", "RAF=ratio:4/3"]}
        return nte.run(path, **usual | options).traces

    return traces_of


@pytest.fixture(scope="module")
def clean(run, stack):
    return run(stack)


def test_a_clean_movie_has_no_notes_and_no_gaps(clean):
    assert (clean.notes, list(clean.gaps)) == ((), [])


@pytest.mark.parametrize(
    ("fault", "said", "gaps"),
    [
        ("registered", "blank margins", None),
        ("zero corner", "blank margins", None),
        ("missed exposure", "channel 2 has a gap in frame 6: missed exposure", ([6], [])),
        ("missed first frame", "a gap in frame 0: missed exposure", ([0], [0])),
        ("lamp off for 5 frames", "5 gaps, in frames 4, 5, 6, 7, 8", ([], [4, 5, 6, 7, 8])),
        ("flash", "frame 6: flash", ([6], [])),
        ("room light", "frames 6, 7: flash", ([6, 7], [6, 7])),
        ("out of focus", "frame 6: out of focus", ([6], [6])),
        ("repeated planes", "repeated plane", ([], [1, 3, 5, 7, 9, 11])),
        ("mirrored", "channel 2 was mirrored", ([], [])),
        ("donors mirrored", "channel 1 was mirrored, turned by", ([], [])),
        ("turned and scaled", "turned by 2.0°, scaled to 97.", ([], [])),
    ],
)
def test_a_fault_leaves_the_clean_values_and_is_named(run, stack, clean, fault, said, gaps):
    traces = run(faults.FAULTS[fault](stack))
    assert any(said in note for note in traces.notes)
    assert traces.is_kept.sum() >= 27
    for name, frames in zip(traces.reporters, gaps or (None, None), strict=True):
        errors = faults.errors_against(clean, traces, name)
        assert np.quantile(errors, 0.98) < 0.02
        assert errors.max() < 0.05
        assert gaps is None or np.flatnonzero(np.isnan(traces[name]).all(axis=0)).tolist() == frames


@pytest.mark.parametrize("fault", ["registered", "mirrored", "out of focus"])
def test_cells_are_still_found_in_the_faulty_channels(run, stack, fault):
    traces = run(faults.FAULTS[fault](stack), segment="1,2")
    errors = faults.errors_against(run(stack, segment="1,2"), traces, "SOS")
    assert len(errors) > 0.7 * 30 * 12
    assert errors.max() < 0.02


def test_the_gaps_are_counted_by_their_reason(run, stack):
    traces = run(faults.FAULTS["flash"](stack))
    assert traces.gaps["flash"].sum(axis=0).tolist() == [0] * 6 + [30] + [0] * 5


@pytest.mark.parametrize("spread", [0, 0.3])
def test_a_response_of_one_frame_is_no_flash(run, stack, spread):
    """Alike in all cells, it leaves the background alone. With a glow, the cells differ."""
    gains = np.append(0, np.random.default_rng(0).lognormal(0, spread, 30))
    response = stack.copy()
    response[6, 2] += (
        (gains[SIMULATION.render()[0].labels(6)] * (stack[6, 2] - 150.0)).clip(0).astype("u2")
    )
    response[6, 2] += int(100 * spread)
    assert run(response).notes == ()


def test_a_sensor_that_starts_dark_was_not_missed(run, stack):
    induced = stack.copy()
    induced[:5, 2] = np.random.default_rng(0).poisson(150, induced[:5, 2].shape)
    assert run(induced).notes == ()


def test_a_channel_that_shows_no_cell_has_no_faults(run, stack):
    empty = stack.copy()
    empty[:, 2] = np.random.default_rng(0).poisson(150, empty[:, 2].shape)
    assert run(empty).notes == ()


def test_a_still_image_is_no_repeated_plane(run, stack):
    traces = run(np.repeat(stack[:1], 6, axis=0))
    assert np.isfinite(traces.values).all()


def test_cells_in_rows_do_not_hide_a_mirror(data):
    path = data / "misread" / "mirrored_camera.tif"
    found = nte.run(path, segment=0, reporters=["R=ratio:2/1"]).traces["R"]
    true = np.loadtxt(path.with_name("mirrored_camera_true_ratios.csv"), delimiter=",", skiprows=1)
    errors = np.abs(found[:, None] / true[:, 1:] - 1).max(axis=2).min(axis=1)
    assert len(errors) == 25
    assert errors.max() < 0.02


def test_a_frame_of_a_few_pixels_is_not_mirrored_by_chance(data):
    traces = nte.run(data / "vendor" / "cluster.nd2", segment=0, reporters=["A=ratio:1/0"]).traces
    assert not any("mirrored" in note for note in traces.notes)


def test_channels_that_cannot_be_aligned_are_refused(run, stack):
    with pytest.raises(nte.InputError, match=r"Channels 1 and 2 .* cannot be aligned"):
        run(faults.second_camera(stack, [2], angle=40))


@pytest.mark.parametrize("cells", [1, 2])
def test_a_nucleus_off_centre_is_no_shift_but_a_partner_can_be_shifted(run, cells):
    y, x = np.indices((128, 128))
    centres = [(40, 45), (90, 85)][:cells]
    nucleus = sum(np.exp(-((y - cy - 5) ** 2 + (x - cx + 3) ** 2) / 60) for cy, cx in centres)
    body = sum(np.exp(-((y - cy) ** 2 + (x - cx) ** 2) / 120) for cy, cx in centres)
    light = 100 + 2000 * np.array([[nucleus, body, 1.5 * body, body, body]] * 6)
    stack = np.random.default_rng(0).poisson(light).astype("u2")
    assert run(stack).notes == ()
    moved = run(faults.second_camera(stack, [2], shift=(3, 0)))
    assert moved["SOS"] == pytest.approx(1.5, rel=0.01)


def test_a_background_that_was_cut_to_zero_is_no_margin(stack):
    cut = np.clip(stack[0, 1].astype(int) - 158, 0, None)
    masked = stack[0, 1] * (np.hypot(*(np.indices((256, 256)) - 128)) < 120)
    assert (find_margin(cut), find_margin(masked)) == (None, None)


def test_a_missed_plane_of_the_ktr_movie_is_a_gap(data, run):
    stack = tifffile.imread(data / "ktr-movie" / "ktr.tif")[:14, :, :400, :400]
    spoilt = faults.changed(
        faults.changed(stack, [9], [2], faults.missed), [4], [1], faults.defocused
    )
    clean, traces = (run(own, reporters=["Akt=ktr:1", "ERK=ktr:2"]) for own in (stack, spoilt))
    assert not any("gap" in note for note in clean.notes)
    expected = clean.values.copy()
    expected[0, :, 4] = expected[1, :, 9] = np.nan
    kept = clean.is_kept & traces.is_kept
    assert np.isnan(traces.values[[0, 1], :, [4, 9]]).all()
    np.testing.assert_allclose(
        traces.values[:, kept][np.isfinite(expected[:, kept])],
        expected[:, kept][np.isfinite(expected[:, kept])],
        rtol=0.02,
    )


@pytest.mark.parametrize("centre", [(256, 256), (200, 150)])
def test_a_disc_inside_the_src_cell_has_the_ratio_that_one_gets_by_hand(data, tmp_path, centre):
    disc = np.hypot(Y - centre[0], X - centre[1]) < 25
    tifffile.imwrite(tmp_path / "disc.tif", disc.astype("u1"))
    planes = nte.read_movie(data / "src-fret").data[:, :2].compute().astype(float)
    signal = planes[..., disc].mean(axis=2) - planes[..., 440:501, 20:101].mean(axis=(2, 3))
    options = {"labels": tmp_path / "disc.tif", "reporters": ["Src=ratio:FRET/CFP"]}
    for background, tolerance in (("auto", 0.04), ("440,20 500,100", 1e-4)):
        traces = nte.run(data / "src-fret", background=background, **options).traces
        assert traces["Src"][0] == pytest.approx(signal[:, 1] / signal[:, 0], rel=tolerance)


@pytest.mark.parametrize(
    "light", [1 + 0 * X, 0.5 + X / 512, 1 - np.hypot(Y - 256, X - 256) ** 2 / 3e5]
)
@pytest.mark.parametrize("cell", [np.hypot(Y - 256, X - 256) < 200, np.hypot(Y, X) < 420])
def test_a_cell_without_a_label_is_no_background(run, tmp_path, light, cell):
    disc = np.hypot(Y - 200, X - 200) < 25
    tifffile.imwrite(tmp_path / "disc.tif", disc.astype("u1"))
    image = np.random.default_rng(0).poisson(light * (200 + 300 * cell)).astype("u2")
    image[:8, :200] //= 2  # a shadow
    traces = run(
        image[None, None].repeat(2, 0), labels=tmp_path / "disc.tif", reporters=["I=intensity:0"]
    )
    assert traces["I"] == pytest.approx(300 * light[disc].mean(), rel=0.02)


def test_a_faint_vignette_among_small_cells_is_followed(run):
    field = nte.Simulation(1, 80, 2, 300, 9, uneven_light=0.3).render()[0]
    traces = run(field.movie.data.compute())
    y, x = (traces[axis][:, 0].round().astype(int) for axis in "yx")
    assert traces["background 1"][:, 0] == pytest.approx(100 + 60 * field.light[y, x], abs=2)


def test_a_background_region_must_be_in_a_field_and_free_of_cells(run, stack):
    with pytest.raises(nte.InputError, match="no such field"):
        run(stack, background="other@1,1 20,20")
    with pytest.raises(nte.InputError, match="no pixel away from the cells"):
        run(stack, background="movie@900,900 950,950")


def test_the_src_ratio_image_is_smooth_and_scaled_to_its_cell(data):
    analysis = nte.run(data / "src-fret", segment="FRET", reporters=["Src=ratio:FRET/CFP"])
    images = ReporterImages(analysis, analysis.tracked[0], "Src")
    values, in_cell = images.frame(3)[0], analysis.tracked[0].labels(3) > 0
    assert f"blur {images.smoothing:g} px" in images.movie.channel_names[0]
    assert np.nanmedian(values[in_cell]) == pytest.approx(analysis.traces["Src"][0, 3], rel=0.02)
    assert np.isfinite(values[in_cell]).mean() > 0.99
    assert np.nanmax(np.abs(values)) < 6
    assert 1.7 < images.limits()[0][0] < images.limits()[0][1] < 2.7
