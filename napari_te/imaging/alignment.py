"""Which channels of a movie are moved onto which."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from napari_te.imaging.morphology import twin_images
from napari_te.imaging.registration import (
    COARSE,
    IDENTICAL,
    SMALLEST_FRAME,
    Placement,
    View,
    binning,
    detail,
    register,
)

ALIKE = 0.55
"""The correlation of fine detail between channels that show the same things."""
UNRELATED = 0.15
"""The correlation of coarse detail below which they do not even show the same cells."""
PLAINLY_OFF = 3
"""Coarse pixels. Nuclei and cytoplasm tell a mirror, but may truly lie a little apart."""


def place_channels(
    reference: int | None,
    seen_there: Sequence[np.ndarray],
    samples: Mapping[int, Sequence[np.ndarray]],
    partners: Collection[Collection[int]],
    least_move: float,
) -> dict[int, Placement]:
    """The channels that must be moved onto the `reference`, or onto masks if that is None.

    `seen_there` and `samples` are the same few float32 frames. A channel that is unlike the
    reference follows another that it is like. `partners` are the sets of channels that are summed
    or divided.
    """
    first = View(seen_there)
    views = {channel: View(own) for channel, own in samples.items() if channel != reference}
    anchors, placed = {reference: first}, {}
    # Of two cameras, the one whose cells lie on the reference's must lead.
    for channel in sorted(
        views, key=lambda c: -_overlap(first.coarse.images[0], views[c].coarse.images[0])
    ):
        chosen = _place(
            views[channel], anchors, {c for own in partners if channel in own for c in own}
        )
        anchors[channel] = views[channel]
        if chosen and chosen.largest_move(first.shape) >= least_move:
            placed[channel], anchors[channel] = chosen, View([*map(chosen.undo, samples[channel])])
    return dict(sorted(placed.items()))


def _place(
    view: View, anchors: Mapping[int | None, View], partners: Collection[int]
) -> Placement | None:
    """On the first anchor that it is like, or else on the first that it is plainly off."""
    far_off = None
    for channel, anchor in anchors.items():
        if not (found := register(anchor, view, trust_few=channel in partners)):
            continue
        if found.likeness >= ALIKE and channel is not None:
            return found
        if found.largest_move(view.shape) > PLAINLY_OFF * binning(view.shape, COARSE):
            far_off = far_off or found
    return far_off


def show_other_cells(first: np.ndarray, second: np.ndarray) -> bool:
    """Do both float32 frames clearly show something, but in unrelated places?"""
    if min(first.shape) < SMALLEST_FRAME:
        return False
    details = []
    for image in (first, second):
        halves = [detail(half, COARSE) for half in twin_images(image)]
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
