"""Two autoregressive reporters with the artefacts of microscopy, for calibrating verdicts."""

from dataclasses import dataclass, replace

import numpy as np

from napari_te.model.traces import Traces
from napari_te.simulate.signals import add_memory, even_fields

BURN_IN = 20
"""Frames that are thrown away, so that the first one is as steady as the rest."""
SUBSTEPS = 10


@dataclass(frozen=True)
class Scenario:
    """Sizes are in units of one cell's own noise. With the defaults x and y are unrelated."""

    cells: int = 250
    frames: int = 64
    memory: tuple[float, float] = (0.5, 0.5)
    """The autoregressive coefficients of x and y."""
    coupling: float = 0.0
    """From x to y, in the `coupled` frames."""
    coupled: tuple[int, int] = (20, 28)
    lag: int = 1
    fields: int = 1
    cells_per_field: tuple[int, int] | None = None
    """Random field sizes in this range, in place of `fields`."""
    replicates: int = 0
    coupling_spread: float = 0.0
    """The coupling's relative SD among replicates, or else among fields."""
    noise_spread: float = 0.0
    """Log-normal SD of the cells' noise levels, alike in both reporters."""
    target_noise_spread: float = 0.0
    field_noise: float = 0.0
    jumping_cells: int = 0
    jump: float = 25.0
    jumps_together: bool = True
    shared_noise: float = 0.0
    shared_memory: float = 0.0
    delay: float = 0.0
    """The share of a frame by which y is taken after x, in tenths."""
    bleed: tuple[float, float] = (0.0, 0.0)
    """The share of x seen in y, and of y seen in x."""
    cell_constant: float = 0.0
    source_observation_noise: float = 0.0
    gaps: float = 0.0

    def sample(self, seed: int, condition: str | None = None) -> Traces:
        """One simulated experiment."""
        random = np.random.default_rng(seed)
        field = even_fields(self.cells, self.fields)
        if self.cells_per_field:
            sizes = random.integers(*self.cells_per_field, self.cells, endpoint=True)
            field = np.repeat(np.arange(self.cells), sizes)[: self.cells]
        replicate = field % self.replicates if self.replicates else field
        values = self._biology(random, field, replicate)

        values[0] += self.source_observation_noise * random.normal(size=values[0].shape)
        values += np.array(self.bleed)[::-1, None, None] * values[::-1]
        values += self.cell_constant * random.normal(size=(self.cells, 1))
        if self.shared_noise:
            values += self.shared_noise * self._shared(random)
        start = random.integers(4, self.frames - 4, 1 if self.jumps_together else self.cells)
        for cell in random.choice(self.cells, self.jumping_cells, replace=False):
            first = start[cell % len(start)]
            values[:, cell, first : first + 2] += self.jump
        values[:, random.random((self.cells, self.frames)) < self.gaps] = np.nan
        traces = Traces.from_arrays(
            {"x": values[0], "y": values[1]},
            field=field,
            condition=condition,
            replicate=replicate if self.replicates else None,
        )
        return replace(traces, delays={"x": 0.0, "y": self.delay})

    def _biology(
        self, random: np.random.Generator, field: np.ndarray, unit: np.ndarray
    ) -> np.ndarray:
        length = BURN_IN + self.frames
        values = random.normal(size=(length, 2, self.cells))
        values *= random.lognormal(0, self.noise_spread, self.cells)
        values[:, 1] *= random.lognormal(0, self.target_noise_spread, self.cells)
        if self.field_noise:
            values += self.field_noise * random.normal(size=(length, 2, field[-1] + 1))[:, :, field]
        coupling = self.coupling * random.normal(1, self.coupling_spread, unit.max() + 1)[unit]
        memory = np.array(self.memory)[:, None]
        for step in range(1, length):
            values[step] += memory * values[step - 1]
            if self.coupled[0] <= step - BURN_IN < self.coupled[1]:
                values[step, 1] += coupling * values[step - self.lag, 0]
        return values[BURN_IN:].transpose(1, 2, 0).copy()

    def _shared(self, random: np.random.Generator) -> np.ndarray:
        """A fluctuation in continuous time, as each reporter sees it at its own moment."""
        substeps = SUBSTEPS if self.delay else 1
        path = random.normal(size=(self.frames * substeps, self.cells))
        add_memory(path, self.shared_memory ** (1 / substeps))
        return np.array([path[::substeps].T, path[round(self.delay * substeps) :: substeps].T])
