"""Two pathways behind one stimulus, in cells that differ in how they respond."""

from dataclasses import dataclass

import numpy as np

from napari_te.model.traces import Traces
from napari_te.simulate.signals import STEPS_PER_FRAME, even_fields


@dataclass(frozen=True)
class Stimulated:
    """x and y relax in continuous time towards one stimulus; x may also act on y.

    Sizes are in SDs of a reporter's own fluctuations, and times in frames. A `_spread` is the SD
    among cells: of the logarithm, except for the onset.
    """

    cells: int = 300
    frames: int = 48
    link: float = 0.0
    linked: tuple[float, float] = (0, np.inf)
    link_delay: float = 0.0
    relaxation: tuple[float, float] = (1.5, 4.0)
    onset: float = 8.0
    size: float = 8.0
    decay: float = 12.0
    saturation: float | None = None
    """The size of stimulus that gives half the greatest response."""
    size_spread: float = 0.4
    speed_spread: float = 0.0
    onset_spread: float = 0.0
    gain_spread: float = 0.0
    bleaching: float = 0.0
    """The typical fall over the movie; cells differ in it by half, alike in both reporters."""
    level_spread: float = 1.0
    measurement_noise: float = 0.5
    shared_noise: float = 0.0
    gaps: float = 0.0
    fields: int = 1

    def sample(self, seed: int, condition: str | None = None) -> Traces:
        """One simulated experiment."""
        random = np.random.default_rng(seed)
        per_cell, per_frame = (2, self.cells, 1), (self.cells, self.frames)
        values = self._activities(random) * random.lognormal(0, self.gain_spread, per_cell)
        values += random.normal(0, self.level_spread, per_cell)
        elapsed = np.linspace(0, 1, self.frames)
        lost = random.lognormal(0, 0.5, (self.cells, 1)) * np.array([[[2.0]], [[1.0]]]) * elapsed
        values += self.bleaching * np.expm1(-lost)
        values += random.normal(0, self.shared_noise, per_frame)
        values += random.normal(0, self.measurement_noise, values.shape)
        values[:, random.random(per_frame) < self.gaps] = np.nan
        field = even_fields(self.cells, self.fields)
        return Traces.from_arrays(
            {"x": values[0], "y": values[1]}, field=field, condition=condition
        )

    def _activities(self, random: np.random.Generator) -> np.ndarray:
        """(reporter, cell, frame)"""
        times = np.arange(self.frames * STEPS_PER_FRAME) / STEPS_PER_FRAME
        speeds = random.lognormal(0, self.speed_spread, (3, self.cells))
        since = times[:, None] - random.normal(self.onset, self.onset_spread, self.cells)
        stimulus = (since > 0) * np.exp(-np.abs(since) * speeds[2] / self.decay)
        stimulus *= self.size * random.lognormal(0, self.size_spread, self.cells)
        if self.saturation:
            stimulus *= 2 * self.saturation / (self.saturation + stimulus)
        rate = np.minimum(speeds[:2] / np.array(self.relaxation)[:, None] / STEPS_PER_FRAME, 1)
        link = self.link * ((times >= self.linked[0]) & (times < self.linked[1]))
        behind = round(self.link_delay * STEPS_PER_FRAME)

        state = random.normal(size=(len(times), 2, self.cells))
        state[1:] *= np.sqrt(2 * rate)
        for step in range(len(times) - 1):
            pull = stimulus[step] - state[step]
            pull[1] += link[step] * state[max(step - behind, 0), 0]
            state[step + 1] += state[step] + rate * pull
        return state[::STEPS_PER_FRAME].transpose(1, 2, 0).copy()
