"""Which channels of a movie are moved onto which."""

from collections.abc import Collection, Mapping

import numpy as np

from napari_te.imaging.registration import (
    COARSE,
    IDENTICAL,
    SMALLEST_FRAME,
    Frames,
    Placement,
    binning,
    detail,
    register,
)

ALIKE = 0.55
"""The correlation of fine detail between channels that show the same things."""
UNRELATED = 0.15
"""The correlation of coarse detail below which they do not even show the same cells."""


def place_channels(
    samples: Mapping[int | None, Frames], partners: Collection[Collection[int]], least_move: float
) -> dict[int, Placement]:
    """The channels that must be moved onto the first, which is None if it shows only masks.

    One that is unlike the first follows another that it is like. `partners` are the sets of
    channels that are summed or divided.
    """
    first, *others = samples
    shape, anchors = samples[first][0].shape, {first: samples[first]}
    # Of two cameras, the one whose cells lie on the first's must lead.
    others.sort(key=lambda c: -_overlap(*(detail(samples[k][0], COARSE) for k in (first, c))))
    placed = {}
    for channel in (channel for channel in others if channel is not None):
        chosen = None
        for anchor, frames in anchors.items():
            trust_few = any({anchor, channel} <= set(group) for group in partners)
            found = register(frames, samples[channel], trust_few)
            if found and found.likeness >= ALIKE and anchor is not None:
                chosen = found
                break
            # Nuclei and cytoplasm tell a mirror, but their centres may truly lie a little apart.
            if found and not chosen and found.largest_move(shape) > 3 * binning(shape, COARSE):
                chosen = found
        anchors[channel] = samples[channel]
        if chosen and chosen.largest_move(shape) >= least_move:
            placed[channel], anchors[channel] = chosen, [*map(chosen.undo, samples[channel])]
    return dict(sorted(placed.items()))


def show_other_cells(first: np.ndarray, second: np.ndarray) -> bool:
    """Do both float32 frames clearly show something, but in unrelated places?"""
    if min(first.shape) < SMALLEST_FRAME:
        return False
    details = []
    for image in (first, second):
        halves = [detail(image[row::2, ::2][: len(image) // 2], COARSE) for row in (0, 1)]
        if _correlation(*halves) < IDENTICAL:
            return False  # mostly noise
        details.append(halves[0] + halves[1])
    return _overlap(*details) < UNRELATED


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Of detail, or of its strength: a sensor may be in some nuclei, and out of others."""
    return max(abs(_correlation(first, second)), _correlation(np.abs(first), np.abs(second)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    if not (np.ptp(first) and np.ptp(second)):
        return 0
    return float(np.corrcoef(first.ravel(), second.ravel())[0, 1])
