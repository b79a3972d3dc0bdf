import cv2
import numpy as np
import pytest
import tifffile

import napari_te as nte
from benchmarks.accuracy import f1, match_counts, nuclei
from napari_te.imaging.morphology import blur
from napari_te.imaging.objects import Objects
from napari_te.imaging.segmentation import find_objects


def discs(centres, levels, radius=10, shape=(120, 160)):
    y, x = np.indices(shape)
    truth = np.zeros(shape, np.int32)
    for label, (cy, cx) in enumerate(centres, start=1):
        truth[np.hypot(y - cy, x - cx) <= radius] = label
    return blur(np.append(0, levels).astype("f4")[truth], 1), truth


@pytest.mark.parametrize(("kinds", "least"), [(["gnf", "ic100"], 0.92), (["dsb"], 0.85)])
def test_real_nuclei_with_no_diameter(data, kinds, least):
    counts = sum(
        match_counts(mask, nte.segment(image)) for kind in kinds for image, mask in nuclei(kind)
    )
    assert f1(counts) >= least


def test_one_large_noisy_cell_is_one_object(data):
    labels = nte.segment(tifffile.imread(data / "src-fret" / "2-11.002"))
    assert labels.max() == 1
    assert 0.35 < (labels > 0).mean() < 0.55


@pytest.mark.parametrize("seed", range(4))
def test_dim_touching_and_unevenly_lit_cells_at_any_size(seed):
    radius = (6, 10, 17, 30)[seed]
    simulation = nte.Simulation(
        cells=50,
        frames=2,
        radius=radius,
        size=24 * radius,
        expression_spread=0.7,
        uneven_light=0.5,
        seed=seed,
    )
    field = simulation.render()[0]
    assert f1(match_counts(field.labels(0), nte.segment(field.movie.plane(0, 1)))) >= 0.95


@pytest.mark.parametrize("angle", [0, 20, 45, 75])
def test_a_waist_or_a_dark_seam_parts_two_cells_at_any_angle(angle):
    y, x = np.indices((120, 120)) - 60
    along, across = np.tensordot(cv2.getRotationMatrix2D((0, 0), angle, 1)[:, :2], [x, y], 1)
    waisted = np.hypot(np.abs(along) - 6.5, across) < 8  # together as large as a single one
    seamed = (np.hypot(along / 13, across / 11) < 1) * np.where(np.abs(along) < 3, 0.55, 1)
    for shape in (waisted, seamed):
        labels = find_objects(blur(100 + 500 * shape.astype("f4"), 0.7), 20).numbered
        sides = [np.unique(labels[(shape > 0) & (labels > 0) & (s * along > 4)]) for s in (-1, 1)]
        assert sorted(map(list, sides)) == [[1], [2]]


def test_masks_do_not_follow_brightness_unit_or_offset():
    centres = [(30, 30), (30, 49), (80, 60), (60, 120)]
    image, truth = discs(centres, [100, 100, 100, 100])
    noise = np.random.default_rng(0).normal(0, 1, image.shape)
    areas = Objects.of(nte.segment(image + noise)).areas
    assert f1(match_counts(truth, nte.segment(image + noise))) == 1
    responding = discs(centres, [100, 100, 300, 40])[0] + noise
    for changed in (responding, responding * 1e-4, (responding + 32900).astype(np.uint16)):
        assert Objects.of(nte.segment(changed)).areas == pytest.approx(areas, rel=0.04)


def test_a_steep_background_is_not_taken_for_a_cell():
    image, truth = discs([(30, 30), (85, 50), (40, 110), (90, 125)], [100] * 4, radius=7)
    noisy = np.random.default_rng(0).poisson(image + 200 + 5 * np.arange(160))
    assert f1(match_counts(truth, nte.segment(noisy))) == 1


def test_cells_with_a_dark_nucleus_are_whole():
    centres = [(30, 30), (85, 50), (40, 110), (90, 125)]
    cells, truth = discs(centres, [100] * 4, radius=20)
    image = (
        cells
        - discs(centres, [85] * 4, radius=10)[0]
        + np.random.default_rng(0).normal(20, 2, cells.shape)
    )
    labels = nte.segment(image)
    assert f1(match_counts(truth, labels)) == 1
    assert all(labels[centre] for centre in centres)


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((50, 50)),
        np.full((9, 300), 7),
        np.full((20, 20), np.nan),
        *np.random.default_rng(0).poisson(100, (3, 256, 256)),
    ],
)
def test_an_image_without_cells_has_no_labels(image):
    assert not nte.segment(image).any()


def test_pixels_without_a_value_do_not_spread():
    image, truth = discs([(30, 30), (80, 100)], [100, 60])
    image[::17, ::13] = np.nan
    assert f1(match_counts(truth, nte.segment(image))) == 1


def test_a_stack_is_refused():
    with pytest.raises(nte.InputError, match="one 2D frame"):
        nte.segment(np.ones((5, 20, 20)))
