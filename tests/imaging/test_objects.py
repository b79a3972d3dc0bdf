"""Sums by runs of pixels, against scikit-image."""

import numpy as np
import pytest
from skimage.measure import regionprops

import napari_te as nte
from napari_te.imaging.morphology import Objects
from napari_te.imaging.outlining import FramesToOutline
from napari_te.model.settings.cells import CellSettings


@pytest.mark.parametrize("seed", range(4))
def test_any_labels_also_across_the_ends_of_rows(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat(random.integers(0, 4, 60), random.integers(3, 9, 60))[:180].reshape(-1, 6)
    image, objects = random.random(labels.shape), Objects.of(labels)
    sums = objects.sum(image.ravel()[objects.pixels])
    for at, own in enumerate(regionprops(labels, image)):
        central = own.moments_central / own.area
        np.testing.assert_array_equal(objects.points(at), own.coords)
        assert [objects.areas[at], *objects.centres[at], sums[at]] == pytest.approx(
            [own.area, *own.centroid, own.image_intensity.sum()]
        )
        assert [moment[at] for moment in objects.moments] == pytest.approx(
            [central[2, 0], central[0, 2], central[1, 1]]
        )


def test_the_margin_of_any_summed_channel_is_left_out():
    pixels = nte.Simulation(fields=1, frames=2, cells=12, size=128).render()[0].movie.data[:, 1:3]
    pixels = np.array(pixels)
    pixels[:, 1, :, :12] = 0
    movie = nte.movies_from_array(pixels, "moved", "TCYX")[0]
    settings = CellSettings(segment=[0, 1], segmenter="threshold", diameter=24)
    margin = FramesToOutline(movie, settings).read(0)[1]
    assert margin[:, :12].all()
    assert not margin[5:-5, 20:-5].any()
