"""The cascade model of Imaizumi et al. (2022), and its exact transfer entropy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.traces import Traces


@dataclass(frozen=True, eq=False)
class Cascade:
    """A chain of `steps` components, each driven by the one before.

    u[t] = F[t] u[t-1] + mean[t] + state noise, where F has `alpha` on its diagonal and `beta`
    below it, and a pulse `delta * exp(-((t - pulse_time) / gamma)²)` is added to its first entry.
    The pulse's shape is ours. Reporter x sees the first component and y the last.
    """

    steps: int = 2
    frames: int = 30
    alpha: float = 0.5
    beta: Any = 1.0
    """One coupling, or one for each frame."""
    delta: float = 5.0
    gamma: float = 1.0
    pulse_time: float = 10.0
    state_noise: float = 0.1
    observation_noise: float = 0.0
    mean: Any = 0.0
    """Anything that broadcasts to (frame, component)."""

    def __post_init__(self) -> None:
        if self.steps < 2 or self.frames < 2:
            raise InputError("A cascade needs at least 2 steps and 2 frames.")

    def transitions(self) -> np.ndarray:
        """F for each frame: (frame, component, component)."""
        beta = np.broadcast_to(self.beta, self.frames)[:, None, None]
        matrices = self.alpha * np.eye(self.steps) + beta * np.eye(self.steps, k=-1)
        pulse = np.exp(-(((np.arange(self.frames) - self.pulse_time) / self.gamma) ** 2))
        matrices[:, 0, 0] += self.delta * pulse
        return matrices

    def sample(self, n_cells: int, seed: int = 0) -> Traces:
        """Traces x and y of independent cells, which start from rest before frame 0."""
        random = np.random.default_rng(seed)
        means = np.broadcast_to(self.mean, (self.frames, self.steps))
        state = np.zeros((n_cells, self.steps))
        seen = np.empty((2, n_cells, self.frames))
        for frame, matrix in enumerate(self.transitions()):
            state = state @ matrix.T + random.normal(means[frame], self.state_noise, state.shape)
            seen[:, :, frame] = state[:, [0, -1]].T
        seen += random.normal(0, self.observation_noise, seen.shape)
        return Traces.from_arrays({"x": seen[0], "y": seen[1]})

    def covariance(self) -> np.ndarray:
        """Of what is observed, indexed (reporter, frame, reporter, frame)."""
        transitions = self.transitions()
        ends = np.ix_([0, -1], [0, -1])
        result = np.zeros((2, self.frames, 2, self.frames))
        same_time = np.zeros((self.steps, self.steps))
        for start, matrix in enumerate(transitions):
            same_time = matrix @ same_time @ matrix.T + self.state_noise**2 * np.eye(self.steps)
            result[:, start, :, start] = same_time[ends] + self.observation_noise**2 * np.eye(2)
            lagged = same_time
            for later in range(start + 1, self.frames):
                lagged = transitions[later] @ lagged
                result[:, later, :, start] = lagged[ends]
                result[:, start, :, later] = lagged[ends].T
        return result

    def exact_te(self, source_lag: int = 1, target_lag: int = 1, source: str = "x") -> np.ndarray:
        """The true transfer entropy in nats at each frame; NaN without a full history."""
        covariance = self.covariance().reshape(2 * self.frames, -1)
        offsets = {"x": (0, self.frames), "y": (self.frames, 0)}
        source_at, target_at = offsets[source]

        def unexplained(now: int, known: np.ndarray) -> float:
            shared = covariance[known, now]
            explained = shared @ np.linalg.solve(covariance[np.ix_(known, known)], shared)
            return covariance[now, now] - explained

        te = np.full(self.frames, np.nan)
        for frame in range(max(source_lag, target_lag), self.frames):
            own = target_at + frame - np.arange(1, target_lag + 1)
            both = np.concatenate([own, source_at + frame - np.arange(1, source_lag + 1)])
            now = target_at + frame
            te[frame] = 0.5 * np.log(unexplained(now, own) / unexplained(now, both))
        return te
