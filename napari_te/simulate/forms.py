"""Cells that look alive, for simulated movies. The cell net was not trained on these."""

import numpy as np

LOBES = np.array([2, 3, 4, 5, 7])
LOBE_SIZES = np.array([0.2, 0.12, 0.08, 0.05, 0.03])
SPREADING = 1.15
"""Cells reach beyond the distance that they keep, and so press against each other."""
NUCLEUS = 0.45
GRAINS = 10
ANGLES = np.linspace(-np.pi, np.pi, 97)


class Forms:
    """Each cell has lobes that wax, wane and turn, and a grain that moves with it."""

    def __init__(self, random: np.random.Generator, n_cells: int) -> None:
        shape = (n_cells, len(LOBES))
        self._sizes = LOBE_SIZES * random.uniform(0.3, 1.6, shape)
        self._phases = random.uniform(0, 2 * np.pi, (2, *shape))
        self._rates = random.normal(0, 0.12, (2, *shape))
        self._grains = random.normal(0, 4, (n_cells, GRAINS, 3)).astype(np.float32)
        self._in_nucleus = random.uniform(0.35, 0.7, n_cells)

    def draw(
        self, size: int, centres: np.ndarray, radii: np.ndarray, frame: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels of cells and of nuclei, and the sensor's amount relative to its cell's."""
        cells, nuclei = np.zeros((2, size, size), np.int32)
        nearest, amount = np.ones((2, size, size), np.float32)
        turned, swollen = self._phases + self._rates * frame
        for cell in np.flatnonzero(np.isfinite(radii)):
            low = np.clip(centres[cell] - 2 * radii[cell], 0, size).astype(int)
            high = np.clip(centres[cell] + 2 * radii[cell] + 1, 0, size).astype(int)
            box = np.s_[low[0] : high[0], low[1] : high[1]]
            offsets = (np.mgrid[box] - centres[cell][:, None, None]) / radii[cell]
            y, x = offsets.astype(np.float32)
            sizes = self._sizes[cell] * (1 + 0.4 * np.sin(swollen[cell]))
            around = np.cos(LOBES * ANGLES[:, None] + turned[cell]) @ sizes
            distance, lobes = np.hypot(y, x), np.interp(np.arctan2(y, x), ANGLES, around)
            out = distance / (SPREADING * np.exp(lobes))  # 1 at the cell's edge
            own = out < nearest[box]
            in_nucleus = (distance < NUCLEUS * np.exp(0.3 * lobes))[own]

            waves = np.stack([y[own], x[own], np.ones_like(x[own])], axis=1) @ self._grains[cell].T
            sensor = (1.6 - 1.1 * out[own] ** 2) * np.exp(0.05 * np.cos(waves).sum(axis=1))
            sensor *= np.where(in_nucleus, self._in_nucleus[cell], 1)
            cells[box][own], nearest[box][own], amount[box][own] = cell + 1, out[own], sensor
            nuclei[box][own] = (cell + 1) * in_nucleus
        return cells, nuclei, amount
