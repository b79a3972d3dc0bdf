import numpy as np
import pytest

from napari_te.plugin.frames import Frames

STACK = np.arange(60).reshape(5, 3, 4)


@pytest.mark.parametrize(
    "key",
    [
        2,
        -1,
        np.s_[1, 2, 3],
        np.s_[::-2, 1],
        np.s_[3:3],
        np.s_[..., 0],
        np.s_[[4, 0, 4], [0, 1, 2], [1, 1, 3]],
    ],
)
def test_frames_index_like_an_array(key):
    np.testing.assert_array_equal(Frames(STACK.__getitem__, STACK.shape, int)[key], STACK[key])
