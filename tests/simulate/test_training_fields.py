import numpy as np

from napari_te.simulate.outlines import KINDS, random_field
from napari_te.simulate.staining import photograph


def test_fields_are_seeded_finite_and_of_every_kind():
    kinds, brighter = set(), []
    for seed in range(40):
        images = []
        for random in (np.random.default_rng(seed), np.random.default_rng(seed)):
            field = random_field(random, 96, 20)
            images.append(photograph(random, field))
        np.testing.assert_array_equal(*images)
        assert np.isfinite(images).all()
        kinds.add(field.kind)
        if 0.05 < (inside := field.labels > 0).mean() < 0.9:
            brighter.append(images[0][0][inside].mean() > images[0][0][~inside].mean())
    assert kinds == set(KINDS)
    assert np.mean(brighter) > 0.9
