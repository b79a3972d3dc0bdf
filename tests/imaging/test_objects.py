"""Lists of pixels and quick filters, against scikit-image, scipy and literal loops."""

from collections import Counter

import numpy as np
import pytest
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from skimage.measure import regionprops

import napari_te as nte
from napari_te.imaging import linking
from napari_te.imaging.morphology import dilate
from napari_te.imaging.objects import Objects
from napari_te.imaging.outlining import FramesToOutline
from napari_te.imaging.packing import packed
from napari_te.imaging.ranks import quantiles
from napari_te.imaging.touching import Overlaps
from napari_te.model.settings.cells import CellSettings


@pytest.mark.parametrize("seed", range(4))
def test_any_labels_also_across_the_ends_of_rows(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat(random.integers(0, 4, 60), random.integers(3, 9, 60))[:180].reshape(-1, 6)
    image, objects = random.random(labels.shape), Objects.of(labels)
    sums = objects.sum(objects.take(image))
    for at, own in enumerate(regionprops(labels, image)):
        central = own.moments_central / own.area
        np.testing.assert_array_equal(objects.points(at), own.coords)
        assert [objects.areas[at], *objects.centres[at], sums[at]] == pytest.approx(
            [own.area, *own.centroid, own.image_intensity.sum()]
        )
        assert [moment[at] for moment in objects.moments] == pytest.approx(
            [central[2, 0], central[0, 2], central[1, 1]]
        )


def patches(seed, level=0.0, shape=(90, 120)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return ndimage.label(field > level * field.std(), np.ones((3, 3)))[0]


def test_an_object_that_has_lost_its_pixels_sums_to_nothing():
    labels = np.array([[7, 7, 0, 2**31 - 1], [3, 3, 9, 9]])
    objects = Objects.of(labels)
    left = objects.part(objects.take(labels) == 7)
    assert left.ids.tolist() == [3, 7, 9, 2**31 - 1]
    assert left.sum(left.take(labels)).tolist() == [0, 14, 0, 0]
    assert objects.outside(labels != 9).ids.tolist() == [9]


@pytest.mark.parametrize("shift", [(0, 0), (3, -5)])
def test_overlaps_are_those_of_the_pixels(shift):
    before, now = patches(0, 0.5), patches(1, 0.5)
    moved = ndimage.shift(before, shift, order=0)
    counted = Counter(zip(*(own[(moved > 0) & (now > 0)] - 1 for own in (moved, now)), strict=True))
    found = Overlaps.of(Objects.of(before), Objects.of(now), np.array(shift))
    assert list(zip(found.before, found.now, found.pixels, strict=True)) == sorted(
        (*pair, count) for pair, count in counted.items()
    )


STRIPES = ndimage.label(np.add.outer(np.arange(90), np.arange(120)) % 6 < 2, np.ones((3, 3)))[0]


@pytest.mark.parametrize("labels", [patches(0, 1.2), patches(1, 1.2), patches(2), STRIPES])
def test_packed_objects_keep_their_shapes_and_stay_apart(labels):
    objects = Objects.of(labels)
    sheet = packed(objects, gap=2)
    assert np.prod(sheet.shape) < 2 * labels.size
    assert ndimage.label(sheet.numbered, np.ones((3, 3)))[1] == len(objects)
    assert np.count_nonzero(sheet.numbered[2:-2, 2:-2]) == len(objects.pixels)
    for at in range(len(objects)):
        assert not np.ptp(sheet.points(at) - objects.points(at), axis=0).any()


@pytest.mark.parametrize("radius", [1, 2, 6, 13])
def test_a_dilation_reaches_over_an_octagon(radius):
    y, x = np.abs(np.indices((41, 41)) - 20)
    octagon = (np.maximum(y, x) <= radius) & (y + x <= radius + round(0.41 * radius))
    np.testing.assert_array_equal(dilate(y + x == 0, radius), octagon)


@pytest.mark.parametrize("size", [1, 2, 101])
def test_quantiles_are_numpys(size):
    values, shares = np.random.default_rng(0).random(size), [0, 0.05, 0.5, 0.999, 1]
    assert quantiles(values, shares) == pytest.approx(np.quantile(values, shares))


@pytest.mark.parametrize("seed", range(10))
def test_the_assignment_is_the_cheapest_of_all(seed):
    random = np.random.default_rng(seed)
    costs = np.where(random.random((40, 35)) < 0.05, random.uniform(-2, 20, (40, 35)), np.inf)
    tracks, cells = np.nonzero(np.isfinite(costs))
    chosen = linking.assign(linking.Links(tracks, cells, costs[tracks, cells]), 40, 35)
    best = linear_sum_assignment(np.c_[costs, np.full((40, 40), linking.UNLINKED_COST)])[1]
    np.testing.assert_array_equal(chosen, np.where(best < 35, best, -1))


def test_the_margin_of_any_summed_channel_is_left_out():
    pixels = nte.Simulation(fields=1, frames=2, cells=12, size=128).render()[0].movie.data[:, 1:3]
    pixels = np.array(pixels)
    pixels[:, 1, :, :12] = 0
    movie = nte.movies_from_array(pixels, "moved", "TCYX")[0]
    settings = CellSettings(segment=[0, 1], segmenter="threshold", diameter=24)
    margin = FramesToOutline(movie, settings).read(0)[1]
    assert margin[:, :12].all()
    assert not margin[5:-5, 20:-5].any()
