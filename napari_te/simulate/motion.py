"""Cells that wander, push each other aside and divide."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

NEWBORN_SIZE = 0.72
"""Of the mother's radius: each daughter has about half her area."""
GROWTH_PER_FRAME = 1.02
SPACING = 1.08
"""Two centres keep this multiple of the sum of their radii apart."""
ROUNDS_AT_FIRST, ROUNDS_PER_FRAME = 60, 6
"""Of pushing apart. Cells that are strewn at random overlap far more than after one step."""


@dataclass(frozen=True)
class Colony:
    """Every cell that ever lives in a field; NaN while it does not."""

    centres: np.ndarray
    """(cell, frame, 2): y and x in the frame's pixels."""
    radii: np.ndarray
    """(cell, frame)"""
    mothers: np.ndarray
    """(cell,): the mother's position in these arrays, or -1."""


def grow_colony(
    random: np.random.Generator,
    cells: int,
    frames: int,
    size: int,
    radius: float,
    speed: float,
    division_rate: float,
) -> Colony:
    """A random walk of `speed` pixels a frame in which cells touch but do not overlap."""
    full = radius * random.lognormal(0, 0.08, cells)
    radii, living, mothers = full.copy(), np.arange(cells), [-1] * cells
    centres = _separate(
        random.uniform(radius, size - radius, (cells, 2)), radii, size, ROUNDS_AT_FIRST
    )
    history = []
    for _ in range(frames):
        history.append((living.copy(), centres.copy(), radii.copy()))
        centres = centres + random.normal(0, speed, centres.shape)
        for index in np.flatnonzero((random.random(len(living)) < division_rate) & (radii == full)):
            angle = random.uniform(0, np.pi)
            radii[index] *= NEWBORN_SIZE
            apart = 1.1 * radii[index] * np.array([np.sin(angle), np.cos(angle)])
            centres = np.vstack([centres, centres[index] + apart])
            centres[index] -= apart
            mothers += [int(living[index])] * 2
            living[index] = len(mothers) - 2
            living = np.append(living, len(mothers) - 1)
            radii, full = np.append(radii, radii[index]), np.append(full, full[index])
        radii = np.minimum(radii * GROWTH_PER_FRAME, full)
        centres = _separate(centres, radii, size, ROUNDS_PER_FRAME)

    colony = Colony(
        np.full((len(mothers), frames, 2), np.nan),
        np.full((len(mothers), frames), np.nan),
        np.array(mothers),
    )
    for frame, (living, centres, radii) in enumerate(history):
        colony.centres[living, frame], colony.radii[living, frame] = centres, radii
    return colony


def _separate(centres: np.ndarray, radii: np.ndarray, size: int, rounds: int) -> np.ndarray:
    for _ in range(rounds):
        first, second = KDTree(centres).query_pairs(2.2 * radii.max(), output_type="ndarray").T
        between = centres[second] - centres[first]
        distance = np.maximum(np.linalg.norm(between, axis=1), 1e-6)
        overlap = np.maximum(SPACING * (radii[first] + radii[second]) - distance, 0)
        push = between * (overlap / distance / 2)[:, None]
        np.add.at(centres, first, -push)
        np.add.at(centres, second, push)
        centres = np.clip(centres, radii[:, None] + 3, size - radii[:, None] - 4)
    return centres
