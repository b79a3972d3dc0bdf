from io import BytesIO

import numpy as np
import pytest
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy import ndimage

from napari_te.plots import drawing as module
from napari_te.plots.drawing import Drawing


def sketch():
    """With shared, reversed, named, logarithmic and offset axes."""
    drawing = Drawing.new((5, 3), dpi=100)
    (plain, named), (logarithmic, offset) = drawing.panels(2, 2)
    plain.set(xlim=(0, 1000), ylim=(0.5, -0.25))
    drawing.label(plain, "Time (µs)", "ERK → Akt\ngy", "Title")
    named.set_xticks([0, 1, 2], ["a", "a long name", "b"], rotation=40, ha="right")
    named.tick_params(labelleft=False)
    logarithmic.set(xscale="log", xlim=(1, 1000))
    offset.set_ylim(0, 3e9)
    return drawing


def test_the_quick_axes_and_letters_look_like_matplotlibs_own(monkeypatch):
    ours = sketch()
    monkeypatch.setattr(module, "Panel", Axes)
    monkeypatch.setattr(module, "RasterCanvas", FigureCanvasAgg)
    theirs = sketch()
    inks = [255.0 - own.pixels()[..., 0] for own in (ours, theirs)]
    for own, other in zip(ours.figure.axes, theirs.figure.axes, strict=True):
        assert own.bbox.extents == pytest.approx(other.bbox.extents, abs=0.5)
    for ink, other in (inks, inks[::-1]):  # our letters begin on whole pixels
        assert ndimage.maximum_filter(other, 5)[ink > 128].min() > 32
    assert inks[0].sum() == pytest.approx(inks[1].sum(), rel=0.02)


def test_a_png_holds_the_pixels_and_their_size():
    drawing = sketch()
    drawing.save(png := BytesIO(), "png")
    assert np.array_equal(image := Image.open(png), drawing.pixels()[..., :3])
    assert image.info["dpi"] == pytest.approx((100, 100), abs=0.02)
