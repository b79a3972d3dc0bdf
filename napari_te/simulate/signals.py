"""What the simulations of traces share."""

import numpy as np

STEPS_PER_FRAME = 5
"""Continuous time advances in these steps, so that a link can act within a frame."""


def add_memory(noise: np.ndarray, memory: float) -> None:
    """In place, make each step (first axis) correlate with the last by `memory`. The SD stays."""
    for step in range(1, len(noise)):
        noise[step] = memory * noise[step - 1] + np.sqrt(1 - memory**2) * noise[step]


def even_fields(cells: int, fields: int) -> np.ndarray:
    """Each cell's field, where all have about as many."""
    return np.arange(cells) * fields // cells
