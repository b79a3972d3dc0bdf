"""Quick operations on masks and label images."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

_SQUARE = np.ones((3, 3), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def dilate(image: np.ndarray, radius: float) -> np.ndarray:
    """The maximum within an octagon, which is near a disc and far quicker."""
    return _by_octagon(cv2.MORPH_DILATE, image, radius)


def erode(image: np.ndarray, radius: float) -> np.ndarray:
    """The minimum within an octagon."""
    return _by_octagon(cv2.MORPH_ERODE, image, radius)


def _by_octagon(operation: int, image: np.ndarray, radius: float) -> np.ndarray:
    if image.dtype == bool:
        return _by_octagon(operation, image.view(np.uint8), radius).view(bool)
    squares = round(0.41 * radius)
    for kernel, steps in ((_SQUARE, squares), (_CROSS, round(radius) - squares)):
        if steps > 0:
            image = cv2.morphologyEx(image, operation, kernel, iterations=steps)
    return image


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, cut off at three standard deviations."""
    size = 2 * int(np.ceil(3 * sigma)) + 1
    return cv2.GaussianBlur(image, (size, size), sigma)


def shrink(image: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each `factor` × `factor` block; a partial block is padded with its edge."""
    if factor == 1:
        return image
    rows, columns = -image.shape[0] % factor, -image.shape[1] % factor
    if rows or columns:
        image = cv2.copyMakeBorder(image, 0, rows, 0, columns, cv2.BORDER_REPLICATE)
    size = (image.shape[1] // factor, image.shape[0] // factor)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def enlarge(
    image: np.ndarray, factor: int, shape: tuple[int, ...], smooth: bool = True
) -> np.ndarray:
    """Undo `shrink`, to the original shape."""
    if factor == 1:
        return image
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)[
        : shape[0], : shape[1]
    ]


class Lines(NamedTuple):
    """The unbroken pieces of rows that make up objects. They are far fewer than the pixels."""

    starts: np.ndarray
    """Positions in the objects' `pixels`."""
    lengths: np.ndarray
    owners: np.ndarray
    y: np.ndarray
    x: np.ndarray
    """Of the middle."""


@dataclass(frozen=True)
class Objects:
    """The labelled pixels of a frame as flat lists, in which sums take milliseconds."""

    shape: tuple[int, ...]
    ids: np.ndarray
    """(object,) the labels that occur, ascending."""
    pixels: np.ndarray
    """(pixel,) flat positions in the frame, ascending."""
    owners: np.ndarray
    """(pixel,) positions in `ids`."""
    doubtful: np.ndarray | None = None
    """(object,): which ones their segmenter is not sure of, if it can tell."""

    @classmethod
    def of(cls, labels: np.ndarray) -> "Objects":
        """List the objects of a label image."""
        pixels = np.flatnonzero(labels > 0)
        return cls.from_pixels(labels.shape, pixels, labels.ravel()[pixels])

    @classmethod
    def from_pixels(
        cls, shape: tuple[int, ...], pixels: np.ndarray, labels: np.ndarray
    ) -> "Objects":
        """List objects from flat positions and the label of each."""
        if labels.max(initial=0) > 4 * len(labels) + 1000:
            ids, owners = np.unique(labels, return_inverse=True)
            return cls(shape, ids, pixels, owners)
        labels = labels.astype(np.intp, copy=False)
        occurs = np.bincount(labels) > 0
        return cls(shape, np.flatnonzero(occurs), pixels, (np.cumsum(occurs) - 1)[labels])

    def __len__(self) -> int:
        return len(self.ids)

    def only(self, keep: np.ndarray) -> "Objects":
        """The objects of an (object,) mask."""
        return self.cropped(keep[self.owners])

    def cropped(self, keep: np.ndarray) -> "Objects":
        """What is left of the objects in a (pixel,) mask."""
        left = Objects.from_pixels(self.shape, self.pixels[keep], self.owners[keep])
        doubtful = None if self.doubtful is None else self.doubtful[left.ids]
        return replace(left, ids=self.ids[left.ids], doubtful=doubtful)

    def members(self, index: int) -> np.ndarray:
        """The positions in `pixels` of one object's."""
        own = np.flatnonzero(self._lines.owners == index)
        starts, lengths = self._lines.starts[own], self._lines.lengths[own]
        return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())

    def points(self, index: int) -> np.ndarray:
        """(pixel, 2): the y and x of one object."""
        return np.stack(np.divmod(self.pixels[self.members(index)], self.shape[1]), axis=1)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """(object,): the sum of per-pixel values."""
        return np.bincount(self.owners, values, len(self))

    def paint(self, values: np.ndarray) -> np.ndarray:
        """An image with each object in its value, on 0."""
        image = np.zeros(self.shape, values.dtype)
        image.ravel()[self.pixels] = values[self.owners]
        return image

    @cached_property
    def numbered(self) -> np.ndarray:
        """The objects as 1, 2, 3..., in a type that OpenCV can dilate."""
        return self.paint(np.arange(1, len(self) + 1, dtype="u2" if len(self) < 65535 else "f4"))

    @cached_property
    def areas(self) -> np.ndarray:
        """(object,) in pixels."""
        return np.bincount(self.owners, minlength=len(self))

    @property
    def on_border(self) -> np.ndarray:
        """(object,): which ones touch the edge of the frame."""
        rim = np.concatenate([self.numbered[[0, -1]], self.numbered[:, [0, -1]].T], axis=None)
        return np.bincount(rim.astype(int), minlength=len(self) + 1)[1:] > 0

    @cached_property
    def _lines(self) -> Lines:
        begins = np.ones(len(self.pixels) + 1, bool)
        begins[1:-1] = (np.diff(self.pixels) != 1) | (self.owners[1:] != self.owners[:-1])
        begins[np.searchsorted(self.pixels, self.shape[1] * np.arange(self.shape[0]))] = True
        edges = np.flatnonzero(begins)
        starts, lengths = edges[:-1], np.diff(edges)
        y, x = np.divmod(self.pixels[starts], self.shape[1])
        return Lines(starts, lengths, self.owners[starts], y, x + (lengths - 1) / 2)

    def _mean(self, of_lines: np.ndarray) -> np.ndarray:
        sums = np.bincount(self._lines.owners, self._lines.lengths * of_lines, len(self))
        return sums / np.where(self.areas, self.areas, np.nan)

    @cached_property
    def centres(self) -> np.ndarray:
        """(object, 2): y and x."""
        return np.stack([self._mean(self._lines.y), self._mean(self._lines.x)], axis=1)

    @property
    def moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(object,): the variances of the pixels' y and x, and their covariance."""
        _, lengths, owners, y, x = self._lines
        y, x = y - self.centres[owners, 0], x - self.centres[owners, 1]
        return self._mean(y * y), self._mean(x * x + (lengths**2 - 1) / 12), self._mean(y * x)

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
        typical = np.quantile(self.areas, 0.5, weights=np.sqrt(self.areas), method="inverted_cdf")
        return float(2 * np.sqrt(typical / np.pi))
