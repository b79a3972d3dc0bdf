"""Where one channel's image lies on another's: shifted, turned, scaled or mirrored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from napari_te.imaging.morphology import blur, shrink

COARSE, FINE = 96, 300
"""Frames are binned to these sizes: at which nuclei look like their cells, and edges show."""
TILES_ACROSS, LARGEST_TILE = 5, 48
SMALLEST_FRAME = 48
"""Tiles of a smaller one are a few pixels wide, and fit anywhere."""
FOUND = 0.35
"""The correlation of a tile's detail that noise does not reach."""
IDENTICAL = 0.9
FEWEST_TILES = 9
"""Two cells lie in at most eight, and any two cells can be laid on two others."""
CONVINCING = 0.8
"""With less support other orientations are tried: cells in rows fit many, more or less."""
MOST_SCALING = 0.12
REFINING_REACH = 4
CLEARLY_BETTER = 1.2
"""Another orientation needs this many times the support of the frames as they are."""
PLAIN = 0.1
"""A tile shows nothing if its detail is below this share of the frame's."""
BETTER_THAN_A_SHIFT = 0.6
"""A turn and a scale must cut the typical miss to this share."""


@dataclass(frozen=True)
class Placement:
    """Where a channel lies."""

    matrix: np.ndarray
    """3 × 3, from (x, y, 1) of the frame to that of the channel's raw image."""
    likeness: float = 0.0
    """The typical correlation of the tiles that agree on it."""
    tiles: int = 0
    support: float = 0.0
    """Their share of those that show anything."""

    def undo(
        self, image: np.ndarray, outside: float | None = None, blend: bool = True
    ) -> np.ndarray:
        """What it never saw is `outside`, or else its edge. Cubic blending keeps edges sharp."""
        border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        flags = (cv2.INTER_CUBIC if blend else cv2.INTER_NEAREST) | cv2.WARP_INVERSE_MAP
        size = image.shape[::-1]
        return cv2.warpAffine(image, self.matrix[:2], size, None, flags, border, (outside or 0,))

    def largest_move(self, shape: tuple[int, ...]) -> float:
        """Of any corner of the frame, in pixels."""
        corners = np.array([*product((0, shape[1]), (0, shape[0]), [1])]).T
        return float(np.abs(self.matrix @ corners - corners).max())

    def describe(self, shape: tuple[int, ...]) -> str:
        """What undoing it does."""
        linear, done = self.matrix[:2, :2], []
        if np.linalg.det(linear) < 0:
            linear, done = max(linear * [-1, 1], linear * [1, -1], key=np.trace), ["mirrored"]
        if angle := abs(np.degrees(np.arctan2(linear[1, 0], linear[0, 0]))).round(1):
            done.append(f"turned by {angle}°")
        if (percent := np.round(100 / np.hypot(*linear[0]), 1)) != 100:
            done.append(f"scaled to {percent}%")
        middle = np.array([shape[1] - 1, shape[0] - 1, 2]) / 2
        x, y, _ = (middle - self.matrix @ middle).round(1) + 0
        return ", ".join(done + [f"moved by ({y}, {x}) pixels (y, x)"] * bool(x or y))


class View:
    """The same few float32 frames of one channel. What is compared of them is made once."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self.frames, self.shape = frames, frames[0].shape

    @cached_property
    def coarse(self) -> "_Details":
        """Of all the frames."""
        return _Details(self.frames, COARSE)

    @cached_property
    def fine(self) -> "_Details":
        """Of the first."""
        return _Details(self.frames[:1], FINE)


def register(reference: View, view: View, trust_few: bool) -> Placement | None:
    """Try the frames as they are, then mirrored and on their side, until one convinces.

    With few cells any blob fits any other, so they count only for `trust_few`, and if identical.
    Where only coarse patterns agree, the likeness is 0.
    """
    if min(shape := reference.shape) < SMALLEST_FRAME:
        return None

    def refined(start: Placement, reach: int | None) -> Placement:
        found = reference.fine.improve(view.fine, start, reach)
        again = found.tiles and found.largest_move(shape) > 1
        return reference.fine.improve(view.fine, found, REFINING_REACH) if again else found

    def holds(fit: Placement) -> bool:
        return fit.tiles >= FEWEST_TILES or (trust_few and fit.likeness >= IDENTICAL)

    rough = _best(reference.coarse.improve(view.coarse, start) for start in _orientations(shape))
    if rough.tiles >= FEWEST_TILES:
        found = refined(rough, REFINING_REACH)
        return found if holds(found) else replace(rough, likeness=0)
    fits = (refined(start, None) for start in _orientations(shape))
    found = _best(fit if holds(fit) else Placement(fit.matrix) for fit in fits)
    return found if holds(found) else None


def _best(fits: Iterable[Placement]) -> Placement:
    """The first that convinces, or else the best; one must be clearly better than the first."""
    seen = []
    for fit in fits:
        if fit.support >= CONVINCING:
            return fit
        seen.append(fit)
    best = max(seen, key=lambda fit: fit.support)
    return best if best.support > CLEARLY_BETTER * seen[0].support else seen[0]


def binning(shape: tuple[int, ...], size: int) -> int:
    """The factor that brings a frame's shorter side down to this size."""
    return -(-min(shape) // size)


def detail(image: np.ndarray, size: int) -> np.ndarray:
    """Binned, and without noise or uneven light."""
    binned = shrink(image, binning(image.shape, size))
    return blur(binned, 1) - blur(binned, 3)


def _orientations(shape: tuple[int, ...]) -> Iterator[Placement]:
    middle = np.array([shape[1] - 1, shape[0] - 1]) / 2
    turns = [np.eye(2), np.eye(2)[::-1]][: 1 + (shape[0] == shape[1])]
    for turn, flips in product(turns, product((1, -1), repeat=2)):
        linear = turn * flips
        yield Placement(np.vstack([np.c_[linear, middle - linear @ middle], [0, 0, 1]]))


class _Details:
    """Frames at one scale. Tiles of the reference's are sought in those of another channel."""

    def __init__(self, frames: Sequence[np.ndarray], size: int) -> None:
        self._frames, self._size = frames, size

    @cached_property
    def images(self) -> list[np.ndarray]:
        """The `detail` of each frame."""
        return [detail(frame, self._size) for frame in self._frames]

    @property
    def _width(self) -> int:
        return min(min(self.images[0].shape) // 4, LARGEST_TILE)

    @cached_property
    def _tiles(self) -> list["_Tile"]:
        """Those that show anything."""
        tiles, width = [], self._width
        for frame, image in enumerate(self.images):
            plain = PLAIN * image.std()
            starts = (
                np.linspace(0, side - width, TILES_ACROSS).astype(int) for side in image.shape
            )
            for number, (top, left) in enumerate(product(*starts)):
                if (pixels := image[top : top + width, left : left + width]).std() > plain:
                    mass = cv2.moments(pixels * pixels)
                    middle = left + mass["m10"] / mass["m00"], top + mass["m01"] / mass["m00"]
                    tiles.append(_Tile(frame, number, top, left, pixels, middle))
        return tiles

    def improve(self, other: "_Details", start: Placement, reach: int | None = None) -> Placement:
        """The placement of the other that most tiles agree on."""
        shape = self._frames[0].shape
        if not self._tiles:
            return Placement(start.matrix)
        if start.largest_move(shape):
            other = _Details([*map(start.undo, other._frames)], self._size)
        found, likeness, steps = _peaks(self._match(other.images, reach or self._width // 2))
        if not len(found):
            return Placement(start.matrix)
        numbers = np.array([tile.number for tile in self._tiles])[found]
        points = np.array([tile.middle for tile in self._tiles])[found]
        change, agree = _consensus(numbers, points, points + steps)
        factor = binning(shape, self._size)
        unbin = np.diag([factor, factor, 1.0])
        unbin[:2, 2] = (factor - 1) / 2
        change = unbin @ np.vstack([change, [0, 0, 1]]) @ np.linalg.inv(unbin)
        support = agree.sum() / len(self._tiles)
        return Placement(
            start.matrix @ change, np.median(likeness[agree]), len({*numbers[agree]}), support
        )

    def _match(self, images: Sequence[np.ndarray], reach: int) -> np.ndarray:
        """(tile, y, x): each tile's correlation with the images, at each step within reach."""
        padded, width = [np.pad(image, reach) for image in images], self._width + 2 * reach
        return np.array(
            [
                cv2.matchTemplate(
                    padded[frame][top : top + width, left : left + width],
                    pixels,
                    cv2.TM_CCOEFF_NORMED,
                )
                for frame, _, top, left, pixels, _ in self._tiles
            ]
        )


class _Tile(NamedTuple):
    frame: int
    number: int
    """Of its place, which is the same in each frame."""
    top: int
    left: int
    pixels: np.ndarray
    middle: tuple[float, float]
    """The x and y of what it shows."""


def _peaks(maps: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The maps with a clear peak inside, their value there, and its (x, y) from the middle."""
    strength = np.abs(maps)  # a nucleus may be a hole in the other channel
    flat, size = strength.reshape(len(maps), -1), maps.shape[1]
    y, x = np.divmod(flat.argmax(axis=1), size)
    inside = (np.minimum(y, x) > 0) & (np.maximum(y, x) < size - 1)
    found = np.flatnonzero(inside & (flat.max(axis=1) > FOUND))
    at, y, x, around = found[:, None], y[found, None], x[found, None], np.arange(-1, 2)
    # The top of a parabola through the peak and its neighbours.
    lines = np.stack([strength[at, y, x + around], strength[at, y + around, x]], axis=1)
    between = (lines @ [1, 0, -1]) / (2 * np.minimum(lines @ [1, -2, 1], -1e-9))
    return found, maps[at, y, x].ravel(), np.c_[x, y] - size // 2 + between


def _consensus(
    tiles: np.ndarray, points: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A shift, with a turn and a scale if those fit clearly better; and the points that agree."""
    steps = targets - points
    apart = np.linalg.norm(steps[:, None] - steps, axis=2).clip(0, 1)
    agree = apart[apart.sum(axis=1).argmin()] < 1
    shift = np.c_[np.eye(2), np.median(steps[agree], axis=0)]
    if len({*tiles}) < FEWEST_TILES:
        return shift, agree
    similar, flags = cv2.estimateAffinePartial2D(points, targets, ransacReprojThreshold=1)
    inliers = flags.ravel() > 0
    if len({*tiles[inliers]}) < FEWEST_TILES or abs(np.hypot(*similar[0, :2]) - 1) > MOST_SCALING:
        return shift, agree

    def miss(matrix: np.ndarray) -> float:
        errors = points @ matrix[:, :2].T + matrix[:, 2] - targets
        return float(np.median(np.linalg.norm(errors[inliers], axis=1)))

    return (
        (similar, inliers) if miss(similar) < BETTER_THAN_A_SHIFT * miss(shift) else (shift, agree)
    )
