"""A picture of the cells that were measured."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import to_rgb

from napari_te.plots.crowding import limits_of
from napari_te.plots.drawing import Drawing, short

MOST_CELLS = 120
"""Of a field with more, the middle is shown, or single cells could not be made out."""
MOST_PIXELS = 600


@dataclass(frozen=True, eq=False)
class Picture:
    """One channel of one frame, and the labels of the kept cells in it."""

    image: np.ndarray
    labels: np.ndarray
    pixel_size: float | None
    condition: str
    channel: str
    place: str
    """Which frame of which field, in words."""

    @classmethod
    def middle_of(
        cls, image: np.ndarray, labels: np.ndarray, pixel_size: float | None, *names: str
    ) -> "Picture":
        """As much as shows single cells."""
        share = min(np.sqrt(MOST_CELLS / max(len(np.unique(labels[::4, ::4])) - 1, 1)), 1)
        margins = (np.array(image.shape) * (1 - share) / 2).astype(int)
        part = tuple(slice(own, size - own) for own, size in zip(margins, image.shape, strict=True))
        return cls(image[part], labels[part], pixel_size, *names)

    @property
    def bar(self) -> tuple[float, str]:
        """A round length of up to a quarter of the width: in pixels, and in words."""
        return round_bar(self.image.shape[1] / 4, self.pixel_size)


def round_bar(most: float, pixel_size: float | None) -> tuple[float, str]:
    """The longest round scale bar of at most so many pixels: in pixels, and in words."""
    size = pixel_size or 1
    room = max(most, 1) * size
    power = 10 ** np.floor(np.log10(room))
    length = power * max(step for step in (1, 2, 5) if step * power <= room * (1 + 1e-9))
    return length / size, f"{length:g} {'µm' if pixel_size else 'px'}"


def draw_picture(drawing: Drawing, picture: Picture) -> None:
    """In grey, with outlines in the condition's colour and a scale bar."""
    step = -(-max(picture.image.shape) // MOST_PIXELS)
    image, labels = picture.image[::step, ::step].astype(np.float32), picture.labels[::step, ::step]
    low, high = limits_of(image[::2, ::2], 0.003)
    grey = (255 * np.nan_to_num((image - low) / (high - low)).clip(0, 1)).astype(np.uint8)
    pixels = np.dstack([grey, grey, grey, np.full_like(grey, 255)])
    around = np.pad(labels, 1, mode="edge")
    neighbours = (around[2:, 1:-1], around[:-2, 1:-1], around[1:-1, 2:], around[1:-1, :-2])
    is_edge = np.any([labels != own for own in neighbours], axis=0)
    pixels[is_edge, :3] = np.multiply(255, to_rgb(drawing.theme.condition(picture.condition)))

    axes, (height, width) = drawing.panels()[0, 0], picture.image.shape
    axes.imshow(pixels, extent=(0, width, height, 0))
    axes.set_axis_off()
    (length, words), right, bottom = picture.bar, 0.96 * width, 0.95 * height
    axes.plot([right - length, right], [bottom] * 2, color="white", lw=2, solid_capstyle="butt")
    style = drawing.small | {"color": "white", "in_layout": False}
    style["bbox"] = {"fc": "black", "alpha": 0.55, "lw": 0, "pad": 1}
    axes.text(right, bottom - 0.025 * height, words, ha="right", va="bottom", **style)
    axes.text(0.03 * width, 0.03 * height, short(picture.channel), va="top", **style)
