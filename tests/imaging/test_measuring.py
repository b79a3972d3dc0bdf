import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_te as nte
from napari_te.imaging.measuring import FrameMeasurer
from napari_te.imaging.morphology import blur
from napari_te.model.measurements import Probe
from napari_te.model.settings.measuring import MeasureSettings

Y, X = np.indices((200, 200))
CENTRES = [(35, 40), (50, 140), (110, 90), (160, 40), (150, 160)]


def discs(radius):
    return sum(
        n * (np.hypot(Y - y, X - x) <= radius) for n, (y, x) in enumerate(CENTRES, 1)
    ).astype(np.int32)


CELLS, NUCLEI = discs(20), discs(9)
INSIDE = (CELLS > 0).astype("f4")


def means(channels, labels=CELLS, region="cell", dark=None, flat=None, **settings):
    (movie,) = nte.movies_from_array(np.array([channels]), "test", "TCYX")
    probe = Probe(region, tuple(range(len(channels))))
    measurer = FrameMeasurer(
        movie, lambda _: labels, [probe], MeasureSettings(**settings), 0, dark, flat
    )
    sums = measurer.measure(0, labels)
    return (
        np.array([sums[probe.column(c)] / sums[probe.column("pixels")] for c in probe.channels]),
        sums,
        measurer,
    )


def noisy(image, seed=0):
    return np.random.default_rng(seed).poisson(image).astype(np.uint16)


@pytest.mark.parametrize("offset", [0, 100, 32768])
def test_ten_photons_a_pixel_give_the_true_ratio(offset):
    glow = 2 + 3 * X / 200
    found = means([noisy(10 * INSIDE + glow) + offset, noisy(15 * INSIDE + glow, 1) + offset])[0]
    assert found[1].sum() / found[0].sum() == pytest.approx(1.5, rel=0.02)


def test_a_channel_without_signal_is_not_clipped_upwards():
    assert means([noisy(100 + 500 * INSIDE), noisy(100 + 0 * INSIDE)])[0][
        1
    ].mean() == pytest.approx(0, abs=0.5)


def test_dark_and_flat_images_undo_the_camera_and_the_lamp():
    dark, light = 100 + 5.0 * (X % 7), 1 - 0.5 * ((X / 200) ** 2 + (Y / 200) ** 2) / 2
    found = means(
        [dark + light * (50 + 300 * INSIDE)], dark=dark[None], flat=(dark + 1000 * light)[None]
    )[0]
    assert found[0] == pytest.approx(300 * light.mean(), rel=1e-3)


@pytest.mark.parametrize(("offset", "bad"), [(0, 4095), (32768, 36863), (0.0, np.nan)])
def test_a_saturated_or_missing_pixel_leaves_all_channels(offset, bad):
    first, second = (
        (offset + 100 + level * INSIDE).astype(float if np.isnan(bad) else "u2")
        for level in (1000, 1500)
    )
    first[30:40, 35:45], second[30:40, 35:45] = offset + 3000, bad
    found, sums, _ = means([first, second])
    assert found[1] / found[0] == pytest.approx(1.5)
    assert sums["cell 0+1 lost"].tolist() == [100, 0, 0, 0, 0]


def test_a_mean_is_of_the_pixels_below_the_stated_saturation():
    image = (100 + 1000 * INSIDE).astype("u2")
    image[30, 35:45], image[31, 35:45], image[50, 140] = 3000, 3001, 2999
    found, sums, _ = means([image], saturation=3000)
    assert sums["cell 0 lost"].tolist() == [20, 0, 0, 0, 0]
    usable = np.where(image < 3000, CELLS, 0)
    assert found[0] == pytest.approx(ndimage.mean(image, usable, range(1, 6)) - 100)


def test_a_z_stack_is_averaged_and_its_saturation_is_still_seen():
    stack = noisy(100 + np.multiply.outer([[5, 20, 5], [10, 40, 10]], INSIDE))
    stack[1, 1, 30:40, 35:45] = 4095
    (movie,) = nte.movies_from_array(stack, "stack", "CZYX")
    sums = FrameMeasurer(
        movie, lambda _: CELLS, [Probe("cell", (0, 1))], MeasureSettings()
    ).measure(0, CELLS)
    assert sums["cell 0+1 1"].sum() / sums["cell 0+1 0"].sum() == pytest.approx(2, rel=0.02)
    assert sums["cell 0+1 lost"][0] == 100


def test_a_shifted_channel_is_aligned():
    sharp = blur(400 * INSIDE, 1.5)
    channels = [noisy(100 + sharp), noisy(100 + 2 * ndimage.shift(sharp, [3.4, -2.2], order=1))]
    found, _, measurer = means(channels)
    assert found[1] / found[0] == pytest.approx(2, rel=0.01)
    assert "(-3.4, 2." in measurer.corrections.notes[0]
    unaligned = means(channels, align=False)[0]
    assert (unaligned[1] / unaligned[0] < 1.9).all()


def test_a_ring_leaves_out_background_and_neighbours():
    cytoplasm = (CELLS > 0) & ~((CELLS == 1) & (X > 48))  # one nucleus lies at its cell's edge
    labels = np.where(np.hypot(Y - 110, X - 108) <= 6, 9, NUCLEI)
    image = noisy(100 + np.where(labels == 9, 3000, np.where(labels > 0, 800, 400 * cytoplasm)))
    assert means([image], labels, "ring")[0][0, :5] == pytest.approx(400, rel=0.02)
    assert means([image], labels, "core")[0][0, :5] == pytest.approx(800, rel=0.02)


def test_whole_cells_grow_from_nuclei_and_have_regions():
    image = noisy(100 + np.select([NUCLEI > 0, discs(16) > 0, CELLS > 0], [900, 400, 600]))
    sums = means([image], NUCLEI, grow_into=0)[1]
    assert sums["area"] == pytest.approx(np.pi * 20**2, rel=0.1)
    assert means([image], NUCLEI, "nucleus", grow_into=0)[0] == pytest.approx(900, rel=0.02)
    assert means([image], NUCLEI, "cytoplasm", grow_into=0)[0] == pytest.approx(500, rel=0.1)
    assert means([image], CELLS, "edge", band_width=3)[0] == pytest.approx(600, rel=0.02)


@pytest.mark.parametrize("spread", [0, 0.4])
def test_the_background_of_a_confluent_field_does_not_eat_the_signal(spread):
    random = np.random.default_rng(0)
    centres = np.mgrid[14:200:28, 14:200:28].reshape(2, -1).T + random.uniform(-4, 4, (49, 2))
    distances = np.hypot(Y[..., None] - centres[:, 0], X[..., None] - centres[:, 1])
    owner, nuclear = distances.argmin(axis=2), distances.min(axis=2) <= 6
    level = 400 * random.lognormal(0, spread, 49)
    found, _, measurer = means(
        [noisy(level[owner] * (1 + nuclear))], ((owner + 1) * nuclear).astype("i4"), "ring"
    )
    assert np.median(found[0] / level) == pytest.approx(1, abs=0.03)
    assert "no empty background" in measurer.corrections.notes[0]


def test_metafluors_ratios_are_reproduced(data, tmp_path):
    labels = np.zeros((512, 512), np.uint8)
    y, x = np.indices(labels.shape) + 0.5
    for label, (left, top, width, height) in enumerate(
        [(124, 143, 128, 104), (290, 146, 111, 94), (166, 264, 163, 129)], 1
    ):
        labels[np.hypot((x - left) / width - 0.5, (y - top) / height - 0.5) <= 0.5] = label
    tifffile.imwrite(tmp_path / "regions.tif", labels)
    analysis = nte.run(
        data / "src-fret",
        labels=tmp_path / "regions.tif",
        background="none",
        reporters=["Src=ratio:CFP/FRET"],
    )
    log = nte.read_traces(data / "src-fret" / "2-1.log")
    assert analysis.traces["Src"][:, 1:] == pytest.approx(
        (log["w1 sum"] / log["w2 sum"])[:, :9], rel=0.002
    )
