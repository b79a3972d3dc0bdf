"""Where one channel's image lies on another's: shifted, turned, scaled or mirrored."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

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

Frames = Sequence[np.ndarray]
"""The same few float32 frames of each channel."""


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


def register(reference: Frames, frames: Frames, trust_few: bool) -> Placement | None:
    """Try the frames as they are, then mirrored and on their side, until one convinces.

    With few cells any blob fits any other, so they count only for `trust_few`, and if identical.
    Where only coarse patterns agree, the likeness is 0.
    """
    if min(shape := reference[0].shape) < SMALLEST_FRAME:
        return None
    coarse, fine = _Tiles(reference, COARSE), _Tiles(reference[:1], FINE)

    def refined(start: Placement, reach: int | None) -> Placement:
        found = fine.improve(frames[:1], start, reach)
        again = found.tiles and found.largest_move(shape) > 1
        return fine.improve(frames[:1], found, REFINING_REACH) if again else found

    def holds(fit: Placement) -> bool:
        return fit.tiles >= FEWEST_TILES or (trust_few and fit.likeness >= IDENTICAL)

    rough = _best(coarse.improve(frames, start) for start in _orientations(shape))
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
    return best if best.support > 1.2 * seen[0].support else seen[0]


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


class _Tiles:
    """Parts of the reference, each of which is sought in the other channel."""

    def __init__(self, reference: Frames, size: int) -> None:
        self._details, self._size = [detail(frame, size) for frame in reference], size
        self._width = min(min(self._details[0].shape) // 4, LARGEST_TILE)
        factor = binning(reference[0].shape, size)
        self._unbin = np.diag([factor, factor, 1.0])
        self._unbin[:2, 2] = (factor - 1) / 2

    def improve(self, frames: Frames, start: Placement, reach: int | None = None) -> Placement:
        """The placement that most tiles agree on."""
        moved = map(start.undo, frames) if start.largest_move(frames[0].shape) else frames
        matches = [
            match
            for own, frame in zip(self._details, moved, strict=True)
            for match in self._match(own, detail(frame, self._size), reach or self._width // 2)
        ]
        if not any(matches):
            return Placement(start.matrix)
        tiles, likeness, points, targets = map(np.array, zip(*filter(None, matches), strict=True))
        change, agree = _consensus(tiles, points, targets)
        change = self._unbin @ np.vstack([change, [0, 0, 1]]) @ np.linalg.inv(self._unbin)
        agreement = np.median(likeness[agree]), len({*tiles[agree]}), agree.sum() / len(matches)
        return Placement(start.matrix @ change, *agreement)

    def _match(
        self, reference: np.ndarray, image: np.ndarray, reach: int
    ) -> Iterator[tuple[int, float, np.ndarray, np.ndarray] | None]:
        """For each tile that shows anything: its number, likeness and (x, y) in both, or None."""
        width, padded, plain = self._width, np.pad(image, reach), 0.1 * reference.std()
        starts = (np.linspace(0, side - width, TILES_ACROSS).astype(int) for side in image.shape)
        for number, (top, left) in enumerate(product(*starts)):
            if (tile := reference[top : top + width, left : left + width]).std() <= plain:
                continue
            around = padded[top : top + width + 2 * reach, left : left + width + 2 * reach]
            likeness = cv2.matchTemplate(around, tile, cv2.TM_CCOEFF_NORMED)
            # A nucleus may be a hole in the other channel.
            y, x = np.unravel_index(np.abs(likeness).argmax(), likeness.shape)
            if abs(likeness[y, x]) > FOUND and 0 < y < 2 * reach and 0 < x < 2 * reach:
                lines = np.abs([likeness[y, x - 1 : x + 2], likeness[y - 1 : y + 2, x]])
                between = (lines @ [1, 0, -1]) / (2 * np.minimum(lines @ [1, -2, 1], -1e-9))
                mass = cv2.moments(tile * tile)
                point = np.array([mass["m10"], mass["m01"]]) / mass["m00"] + (left, top)
                yield number, likeness[y, x], point, point + np.array([x, y]) - reach + between
            else:
                yield None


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

    return (similar, inliers) if miss(similar) < 0.6 * miss(shift) else (shift, agree)
