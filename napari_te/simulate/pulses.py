"""Traces of one sensor with bell-shaped pulses, whose features are known."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.model.traces import Traces

WIDTH_IN_SDS = np.sqrt(8 * np.log(2))
"""Of a bell, at half its height."""
LATER_HEIGHT = 0.7
"""Of the first pulse's, so that noise does not move the peak to a later one."""


@dataclass(frozen=True)
class Pulses:
    """After the stimulus each cell has up to `most` pulses, of which the first is the highest."""

    cells: int = 400
    frames: int = 120
    stimulus_frame: int = 20
    interval: float = 60.0
    most: int = 3
    width: float = 2.5
    """The typical SD of a bell, in frames."""
    noise: float = 0.03
    """Of a typical first pulse's height."""
    gaps: float = 0.0

    def sample(self, seed: int) -> tuple[Traces, pd.DataFrame]:
        """The reporter ERK, and each cell's true features under their names in cells.csv."""
        random, n = np.random.default_rng(seed), self.cells
        times = (np.arange(self.frames) - self.stimulus_frame) * self.interval
        count, level = random.integers(0, self.most + 1, n), random.uniform(0.8, 1.6, n)
        height, width = random.uniform(0.6, 1.4, n), self.width * random.uniform(0.8, 1.2, n)
        order = np.arange(self.most)
        heights = height[:, None] * np.where(order, LATER_HEIGHT, 1) * (order < count[:, None])
        centres = (order + random.uniform(0.4, 0.6, (n, self.most))) * times[-1] / self.most
        width *= self.interval
        bells = np.exp(-0.5 * ((times - centres[..., None]) / width[:, None, None]) ** 2)
        values = level[:, None] + np.einsum("cp,cpt->ct", heights, bells)
        values += random.normal(0, self.noise, values.shape)
        values[random.random(values.shape) < self.gaps] = np.nan
        only_responders = np.where(count, 1, np.nan)
        truth = {
            "baseline": level,
            "amplitude": heights[:, 0] * only_responders,
            "peak_time": centres[:, 0] * only_responders,
            "duration": WIDTH_IN_SDS * width * only_responders,
            "auc": np.sqrt(2 * np.pi) * width * heights.sum(axis=1),
            "pulses": count,
            "responded": count > 0,
        }
        traces = Traces.from_arrays({"ERK": values}, times, time_unit="s")
        return replace(traces, stimulus_time=0.0), pd.DataFrame(truth).add_prefix("ERK_")
