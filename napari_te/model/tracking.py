"""What segmentation and tracking hand on."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class TrackedFrame:
    """The cells of one frame, under the ids that they keep for the whole movie."""

    labels: np.ndarray
    """int32 (y, x) in the raw frame's pixels; 0 is background."""
    drift: tuple[float, float] = (0.0, 0.0)
    """Stage drift (y, x) since the first frame, in pixels."""
    events: dict[int, str] = field(default_factory=dict)
    """Cells whose mask is doubtful in this frame: "merge" or "division"."""
    parents: dict[int, int] = field(default_factory=dict)
    """The mother of each cell that is born in this frame."""
