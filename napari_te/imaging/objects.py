"""The objects of a label image, as lists of pixels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Objects:
    """The labelled pixels of a frame, one object after another, so that a sum is one quick pass."""

    shape: tuple[int, ...]
    ids: np.ndarray
    """(object,) their labels, ascending."""
    areas: np.ndarray
    """(object,) in pixels."""
    pixels: np.ndarray
    """(pixel,) flat positions in the frame."""
    doubtful: np.ndarray | None = None
    """(object,): which ones their segmenter is not sure of, if it can tell."""

    @classmethod
    def of(cls, labels: np.ndarray) -> "Objects":
        """List the objects of a label image."""
        rows = labels.ravel()
        starts, lengths = _runs(rows)
        filled = np.flatnonzero(rows[starts] > 0)
        return cls.from_runs(labels.shape, starts[filled], lengths[filled], rows[starts[filled]])

    @classmethod
    def from_runs(
        cls, shape: tuple[int, ...], starts: np.ndarray, lengths: np.ndarray, labels: np.ndarray
    ) -> "Objects":
        """List objects from runs of flat positions and the label of each."""
        narrow = np.min_scalar_type(int(labels.max(initial=0)))  # 16 bits sort in linear time
        order = np.argsort(labels.astype(narrow), kind="stable")
        labels, starts, lengths = labels[order], starts[order], lengths[order]
        pixels = np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
        pixels += np.arange(len(pixels))
        firsts, _ = _runs(labels)
        return cls(shape, labels[firsts].astype(int), np.add.reduceat(lengths, firsts), pixels)

    @classmethod
    def from_pixels(
        cls, shape: tuple[int, ...], pixels: np.ndarray, labels: np.ndarray
    ) -> "Objects":
        """List objects from flat positions and the label of each."""
        starts, lengths = _runs(labels)
        places = cls.from_runs(shape, starts, lengths, labels[starts])
        return replace(places, pixels=pixels.take(places.pixels))

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, keep: np.ndarray) -> "Objects":
        """The objects of an (object,) mask."""
        doubtful = None if self.doubtful is None else self.doubtful[keep]
        pixels = self.pixels[self.spread(keep)]
        return Objects(self.shape, self.ids[keep], self.areas[keep], pixels, doubtful)

    def joined(self, other: "Objects") -> "Objects":
        """These and others, numbered anew in the order of their first pixels."""
        areas, pixels = np.append(self.areas, other.areas), np.append(self.pixels, other.pixels)
        starts = np.cumsum(areas) - areas
        ranks = np.argsort(np.argsort(pixels[starts]))
        places = Objects.from_runs(self.shape, starts, areas, ranks + 1)
        return replace(places, pixels=pixels.take(places.pixels))

    def part(self, keep: np.ndarray) -> "Objects":
        """The same objects with only the pixels of a (pixel,) mask, which may leave some none."""
        return replace(self, areas=self.count(keep), pixels=self.pixels.compress(keep))

    def outside(self, mask: np.ndarray) -> "Objects":
        """What is left of the objects outside a mask of the frame."""
        left = self.part(~self.take(mask))
        return left.only(left.areas > 0)

    def members(self, index: int) -> slice:
        """Where one object's are in `pixels`."""
        return slice(self.starts[index], self.starts[index] + self.areas[index])

    def points(self, index: int) -> np.ndarray:
        """(pixel, 2): the y and x of one object."""
        return np.array(np.divmod(self.pixels[self.members(index)], self.shape[1])).T

    def take(self, image: np.ndarray) -> np.ndarray:
        """(pixel,): the values of an image of the frame."""
        return image.take(self.pixels)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """(pixel,): each object's value, for each of its pixels."""
        return values.repeat(self.areas)

    def sum(self, values: np.ndarray, dtype: type = float) -> np.ndarray:
        """(object,): the sum of (pixel,) values."""
        sums: np.ndarray = np.zeros(len(self), dtype)
        filled = self.areas > 0
        sums[filled] = np.add.reduceat(values, self.starts[filled], dtype=dtype)
        return sums

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """(object,): how many pixels a (pixel,) mask holds."""
        return self.sum(chosen.view(np.uint8), np.uint32).astype(int)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """(object,): the mean of (pixel,) values; NaN without a pixel."""
        return self.sum(values) / np.where(self.areas, self.areas, np.nan)

    def paint(self, values: np.ndarray) -> np.ndarray:
        """An image with each object in its value, on 0."""
        image = np.zeros(self.shape, values.dtype)
        image.ravel()[self.pixels] = self.spread(values)
        return image

    @cached_property
    def starts(self) -> np.ndarray:
        """(object,): where each begins in `pixels`."""
        return np.cumsum(self.areas) - self.areas

    @cached_property
    def numbered(self) -> np.ndarray:
        """The objects as 1, 2, 3..., in a type that OpenCV can dilate."""
        fits_16_bits = len(self) < np.iinfo(np.uint16).max
        return self.paint(np.arange(1, len(self) + 1, dtype="u2" if fits_16_bits else "f4"))

    @property
    def on_border(self) -> np.ndarray:
        """(object,): which ones touch the edge of the frame."""
        rim = np.concatenate([self.numbered[[0, -1]], self.numbered[:, [0, -1]].T], axis=None)
        return np.bincount(rim.astype(int), minlength=len(self) + 1)[1:] > 0

    @cached_property
    def coordinates(self) -> tuple[np.ndarray, np.ndarray]:
        """(pixel,): y and x."""
        # Half as wide is twice as quick, as long as the squares fit.
        pixels = self.pixels.astype(np.uint32 if max(self.shape) < 2**16 else int)
        y = pixels // self.shape[1]  # several times quicker than divmod
        return y, pixels - y * self.shape[1]

    @cached_property
    def centres(self) -> np.ndarray:
        """(object, 2): y and x."""
        return np.stack([self.mean(axis) for axis in self.coordinates], axis=1)

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(object,): the variances of the pixels' y and x, and their covariance."""
        (y, x), (mean_y, mean_x) = self.coordinates, self.centres.T
        return (
            self.mean(y * y) - mean_y**2,
            self.mean(x * x) - mean_x**2,
            self.mean(y * x) - mean_y * mean_x,
        )

    @property
    def fullness(self) -> np.ndarray:
        """(object,): the area over that of the ellipse with its moments; 1 only for an ellipse."""
        yy, xx, yx = self.moments
        return self.areas / (4 * np.pi * np.sqrt(np.maximum(yy * xx - yx**2, 1e-9)))

    @cached_property
    def diameter(self) -> float:
        """That of a disc with the typical area; specks of debris have little say."""
        if not len(self):
            return 0.0
        areas = np.sort(self.areas)
        say = np.cumsum(np.sqrt(areas))
        return float(2 * np.sqrt(areas[np.searchsorted(say, say[-1] / 2)] / np.pi))


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and the length of each run of equal values. Runs are far fewer than pixels."""
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    return edges[:-1], np.diff(edges)
