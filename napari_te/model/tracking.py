"""What segmentation and tracking take and hand on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False)
class Masks:
    """Labels that another tool, or a person, made."""

    name: str
    shape: tuple[int, int, int]
    """(frame, y, x). A single frame stands for all frames."""
    read: Callable[[int], np.ndarray]


@dataclass(frozen=True)
class TrackedFrame:
    """The cells of one frame, under the ids that they keep for the whole movie."""

    labels: np.ndarray
    """int32 (y, x) in the raw frame's pixels; 0 is background."""
    drift: tuple[float, float] = (0.0, 0.0)
    """Stage drift (y, x) since the first frame, in pixels."""
    merged: tuple[int, ...] = ()
    """The ids of masks that hold more than one cell."""
    parents: dict[int, int] = field(default_factory=dict)
    """The mother of each cell that is born in this frame."""
    doubtful: tuple[int, ...] = ()
    """The ids of masks that their segmenter is not sure of."""
    held: bool = False
    """The segmented channel was not taken in this frame, so the last masks were kept."""
