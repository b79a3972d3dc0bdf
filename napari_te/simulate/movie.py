"""Movies of moving cells with two FRET sensors, whose truth is known."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from napari_te.model.movie import Movie
from napari_te.simulate.cascade import Cascade
from napari_te.simulate.forms import Forms
from napari_te.simulate.motion import grow_colony

SENSORS = ("SOS", "RAF")
CAMERA_OFFSET = 100
READ_NOISE = 3.0
PIXEL_SIZE = 0.65
"""Micrometres: a 6.5 µm camera pixel behind a 10× objective."""
NUCLEUS_SHARE = 0.55
G_FACTOR = 2.0
RESTING_RATIOS = (1.2, 0.8)
RATIO_PER_ACTIVITY = 0.25


@dataclass(frozen=True)
class Simulation:
    """An experiment in which the first sensor drives the second in the `linked` frames.

    Channels: nuclei, then donor and FRET of each sensor, then with `three_cube` each acceptor.
    """

    fields: int = 4
    cells: int = 70
    """In each field at the start."""
    frames: int = 30
    size: int = 384
    radius: float = 12.0
    speed: float = 1.2
    interval: float = 60.0
    stimulus_frame: int = 8
    coupling: float = 0.8
    linked: tuple[int, int] = (10, 18)
    brightness: float = 600.0
    """Photons a pixel in a typical cell."""
    expression_spread: float = 0.5
    background: float = 60.0
    three_cube: bool = False
    donor_bleed: float = 0.0
    acceptor_bleed: float = 0.0
    crosstalk: float = 0.0
    """The share of the first sensor's FRET that the second's donor channel sees."""
    drift: float = 0.0
    """Pixels a frame."""
    division_rate: float = 0.0
    bleaching: float = 0.0
    """The share of the acceptors lost in each frame; donors lose half as much."""
    flicker: float = 0.0
    """Focus: blurs each frame differently, and moves both ratios of a cell by this share."""
    uneven_light: float = 0.0
    """The share by which the corners are darker."""
    lifelike: bool = False
    """Cells are irregular and textured, change their shape and touch. Otherwise they are discs."""
    seed: int = 0

    def with_artefacts(self) -> "Simulation":
        """The same experiment with every artefact on."""
        return replace(
            self,
            donor_bleed=0.4,
            acceptor_bleed=0.08,
            crosstalk=0.15,
            drift=0.8,
            division_rate=0.004,
            bleaching=0.006,
            flicker=0.02,
            uneven_light=0.4,
        )

    def cascade(self) -> Cascade:
        """The model that the sensors' activities follow."""
        frames = np.arange(self.frames)
        since = np.maximum(frames - self.stimulus_frame + 1, 0)
        push = np.stack([0.25 * since * np.exp(-since / 3), 0 * since], axis=1)
        beta = self.coupling * ((frames >= self.linked[0]) & (frames < self.linked[1]))
        return Cascade(
            frames=self.frames, beta=beta, delta=0.5, pulse_time=self.linked[0], mean=push
        )

    def render(self) -> list["SimulatedField"]:
        """The fields. Their pixels are drawn when they are read."""
        return [SimulatedField(self, index) for index in range(self.fields)]


class SimulatedField:
    """One field's movie and its truth. Cell i has the label i + 1."""

    def __init__(self, simulation: Simulation, index: int) -> None:
        self._simulation = s = simulation
        self._index = index
        random = np.random.default_rng([s.seed, index])
        self.colony = grow_colony(
            random, s.cells, s.frames, s.size, s.radius, s.speed, s.division_rate
        )
        n_cells = len(self.colony.mothers)
        steps = s.drift * random.normal((0.8, -0.6), 0.5, (s.frames, 2))
        self.drift = np.cumsum(steps, axis=0) - steps[0]
        self.centres = self.colony.centres + self.drift
        activity = s.cascade().sample(n_cells, int(random.integers(2**32))).values
        self.ratios = np.array(RESTING_RATIOS)[:, None, None] * (1 + RATIO_PER_ACTIVITY * activity)
        """(sensor, cell, frame): FRET over donor, free of every artefact."""
        self.expression = s.brightness * random.lognormal(0, s.expression_spread, (3, n_cells))
        for daughter in np.flatnonzero(self.colony.mothers >= 0):
            self.expression[:, daughter] = self.expression[:, self.colony.mothers[daughter]]
        self._shapes = np.stack(
            [random.uniform(1, 1.12, n_cells), random.uniform(0, np.pi, n_cells)], 1
        )
        self._blurs = 0.8 + 20 * s.flicker * np.abs(random.normal(size=s.frames))
        self._photons = self._emit(random)
        y, x = np.ogrid[-1 : 1 : s.size * 1j, -1 : 1 : s.size * 1j]
        self.light = (1 - s.uneven_light * (y**2 + x**2) / 2).astype(np.float32)
        self._forms = Forms(np.random.default_rng([s.seed, index, 0, 0, 1]), n_cells)
        self._masks = lru_cache(4)(self._draw_masks)

        names = ["nuclei", *(f"{name} {part}" for name in SENSORS for part in ("donor", "FRET"))]
        names += [f"{name} acceptor" for name in SENSORS if s.three_cube]
        self.movie = Movie(
            f"field{index + 1}",
            (s.frames, len(names), s.size, s.size),
            np.dtype(np.uint16),
            self._photograph,
            tuple(names),
            times=s.interval * np.arange(s.frames),
            channel_delays=np.zeros(len(names)),
            pixel_size=PIXEL_SIZE,
        )

    def labels(self, frame: int, nuclei: bool = False) -> np.ndarray:
        """The true masks of the cells, or of their nuclei."""
        cells, inner, _ = self._masks(frame)
        return inner if nuclei else cells

    def _emit(self, random: np.random.Generator) -> np.ndarray:
        """(channel, cell, frame): photons a pixel."""
        s = self._simulation
        left = (1 - s.bleaching) ** np.arange(s.frames)
        amount = self.expression[:2, :, None]
        donor = amount / (1 + self.ratios / G_FACTOR) * np.sqrt(left)
        acceptor = amount * left
        fret = donor * self.ratios * np.sqrt(left)
        fret += s.donor_bleed * donor + s.acceptor_bleed * acceptor
        fret *= 1 + s.flicker * random.normal(size=fret.shape[1:])
        donor[1] += s.crosstalk * fret[0]
        nuclei = self.expression[2, :, None] * np.ones(s.frames)
        return np.array([nuclei, donor[0], fret[0], donor[1], fret[1], *acceptor], np.float32)

    def _draw_masks(self, frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | float]:
        """The cells, their nuclei, and how much sensor each pixel holds."""
        if self._simulation.lifelike:
            centres, radii = self.centres[:, frame], self.colony.radii[:, frame]
            return self._forms.draw(self._simulation.size, centres, radii, frame)
        masks = np.zeros((2, self._simulation.size, self._simulation.size), np.int32)
        for cell in np.flatnonzero(np.isfinite(self.colony.radii[:, frame])):
            stretch, angle = self._shapes[cell]
            for mask, share in zip(masks, (1, NUCLEUS_SHARE), strict=True):
                width = 2 * share * self.colony.radii[cell, frame] - 1
                box: Any = (
                    self.centres[cell, frame, ::-1],
                    (width * stretch, width / stretch),
                    np.degrees(angle),
                )
                cv2.ellipse(mask, box, (int(cell) + 1,), cv2.FILLED)
        return masks[0], masks[1], 1.0

    def _photograph(self, frame: int, channel: int) -> np.ndarray:
        s = self._simulation
        levels = np.append(np.float32(0), self._photons[channel, :, frame])
        sharp = levels[self.labels(frame, nuclei=channel == 0)]
        sharp *= self._masks(frame)[2] if channel else 1
        photons = (cv2.GaussianBlur(sharp, (0, 0), self._blurs[frame]) + s.background) * self.light
        random = np.random.default_rng([s.seed, self._index, frame, channel + 1])
        noise = random.standard_normal(photons.shape, np.float32) * np.sqrt(photons + READ_NOISE**2)
        counts = np.clip(photons + noise + CAMERA_OFFSET + 0.5, 0, np.iinfo(np.uint16).max)
        return counts.astype(np.uint16)
