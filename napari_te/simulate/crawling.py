"""Crawling cells with one sensor, whose outlines err in the position and the sensor alike."""

from dataclasses import dataclass, replace

import numpy as np

from napari_te.model.traces import Traces
from napari_te.simulate.signals import STEPS_PER_FRAME, add_memory

PIXELS_PER_FRAME = 2.0
SENSOR_NOISE = 0.3
PACE_SPREAD = 0.3
"""Of the logarithm of a cell's speed, over time."""


@dataclass(frozen=True)
class Crawling:
    """The sensor x and the pace of a cell fluctuate in continuous time, with an SD of 1."""

    cells: int = 300
    frames: int = 48
    to_speed: float = 0.0
    from_speed: float = 0.0
    link_delay: float = 1.0
    """In frames."""
    shared: float = 0.0
    """The weight of a third signal that acts on both at once."""
    relaxation: float = 2.0
    turning: float = 0.3
    """The SD of a frame's change of heading, in radians."""
    error: float = 0.7
    """The SD of the outline's shift, in pixels."""
    error_memory: float = 0.0
    polarity: float = 0.0
    """What the sensor gains as its outline shifts forwards by one SD: the front is more active."""
    blur: float = 0.0
    """What it loses with a shift in any direction, as the outline takes in background."""

    def sample(self, seed: int) -> Traces:
        """One experiment, with the measured positions y and x."""
        random = np.random.default_rng(seed)
        sensor, pace = self._signals(random)
        turns = random.normal(0, self.turning / np.sqrt(STEPS_PER_FRAME), pace.shape)
        heading = np.exp(1j * (random.uniform(0, 2 * np.pi, self.cells) + turns.cumsum(axis=0)))
        steps = PIXELS_PER_FRAME / STEPS_PER_FRAME * np.exp(PACE_SPREAD * pace) * heading
        sensor, heading, places = (
            own[::STEPS_PER_FRAME] for own in (sensor, heading, steps.cumsum(0))
        )
        shifts = random.normal(size=(*places.shape, 2)) @ [1, 1j]
        add_memory(shifts, self.error_memory)
        sensor = sensor + self.polarity * (shifts / heading).real - self.blur * np.abs(shifts)
        places = (places + self.error * shifts).T
        traces = Traces.from_arrays({"x": sensor.T + random.normal(0, SENSOR_NOISE, places.shape)})
        return replace(traces, measures={"y": places.imag, "x": places.real})

    def _signals(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(step, cell) of the sensor and of the pace."""
        rate = 1 / (self.relaxation * STEPS_PER_FRAME)
        behind = round(self.link_delay * STEPS_PER_FRAME)
        links = np.array([[0, self.from_speed, 0], [self.to_speed, 0, 0], [0, 0, 0]])
        state = random.normal(size=(self.frames * STEPS_PER_FRAME, 3, self.cells))
        state[1:] *= np.sqrt(2 * rate)
        for step in range(len(state) - 1):
            pull = links @ state[max(step - behind, 0)] - state[step]
            state[step + 1] += state[step] + rate * pull
        return state[:, 0] + self.shared * state[:, 2], state[:, 1] + self.shared * state[:, 2]
