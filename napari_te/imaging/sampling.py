"""The few frames on which all is settled that must not vary within a movie."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_te.imaging.exposures import look_at
from napari_te.model.movie import Movie

ANY_DIAMETER = 24


@dataclass(frozen=True)
class Sample:
    """A frame, and the raw plane of each channel."""

    frame: int
    planes: dict[int, np.ndarray]


def sample_frames(
    movie: Movie, channels: Sequence[int], will_do: Callable[[int], bool] = lambda frame: True
) -> list[Sample]:
    """The first whole frame of each third, the most typical first: a spoilt one comes last."""
    samples = []
    for third in np.array_split(np.arange(movie.shape[0]), 3):
        for frame in filter(will_do, third.tolist()):
            if planes := movie.planes(frame, channels):
                samples.append(Sample(frame, planes))
                break
    if not samples:
        return []
    looks = np.array([[look_at(p, ANY_DIAMETER) for p in own.planes.values()] for own in samples])
    values = np.concatenate([looks["contrast"], looks["sharpness"]], axis=1)
    # Of two, the better one is the typical one.
    usual = np.quantile(values, 0.5, axis=0, method="higher")
    oddness = (np.abs(values - usual) / (values + usual + 1e-30)).max(axis=1)
    return [samples[at] for at in np.argsort(oddness, kind="stable")]
