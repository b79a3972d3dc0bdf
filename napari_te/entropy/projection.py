"""Taking each cell's own response out of its traces.

Cells differ in the size, speed and onset of their response, and in their bleaching. Those
differences lie in a few shapes over time. The *same* shapes are removed from both reporters,
because one linear map applied to both leaves a shared signal symmetric in time.
"""

import numpy as np

from napari_te.entropy.least_squares import divide
from napari_te.entropy.sample import Sample

MOST_COMPONENTS = 3
"""For each reporter: size, speed and onset. Real traces offer many more, which are their links."""
BEYOND_NOISE = 1.5
"""A component counts from this multiple of the largest that steady fluctuations would give."""
RESPONSE_Z = 4.0
"""A mean course counts as a response if it varies by this many standard errors beyond chance."""
POWER_STEPS = 12
"""Of the power method, which finds a component that stands out within a few."""
RIDGE = 1e-6
"""Lets a cell with fewer frames than shapes be fitted; nothing is left of it."""
SAME_SHAPE = 1e-4
"""A shape of unit length that adds less than this to the others adds only rounding error."""


class Projection:
    """Two reporters, less each cell's least-squares fit of some shapes."""

    def __init__(self, sample: Sample, pair: tuple[str, str], courses: list[np.ndarray]) -> None:
        """The shapes are a constant, the cell's level, and the `courses` over time."""
        shapes = _orthonormal([np.ones(len(sample.timeline)), *courses])
        first, second = (sample.weights[name] for name in pair)
        self.sample, self.shapes = sample, shapes
        self.trust = np.minimum(first.trust, second.trust)
        self.cell_weights = 1 / (first.noise * second.noise)
        size = shapes.shape[1]
        grams = self.trust.T @ _outer_products(shapes, shapes)
        self._inverses = np.linalg.inv(grams.reshape(-1, size, size) + RIDGE * np.eye(size))
        self.x, self.y = (self._remainder(own.deviations) for own in (first, second))
        """(time, cell), scaled by the trust and so 0 at gaps."""

    def white_covariance(self, lag: int, frames: np.ndarray) -> float:
        """What the fit makes of white noise of unit variance: its summed products at a lag."""
        weights = self.trust[frames] * self.trust[frames - lag] * self.cell_weights
        inverses = weights @ self._inverses.reshape(len(self._inverses), -1)
        fitted = np.vdot(inverses, _outer_products(self.shapes[frames], self.shapes[frames - lag]))
        return float(weights.sum() * (lag == 0) - fitted)

    def _remainder(self, values: np.ndarray) -> np.ndarray:
        coefficients = np.einsum(
            "njk,nk->jn", self._inverses, (values * self.trust).T @ self.shapes
        )
        return ((values - self.shapes @ coefficients) * self.trust).astype(np.float32)


def response_courses(sample: Sample, pair: tuple[str, str]) -> list[np.ndarray]:
    """The mean responses, and the courses in which the cells differ the most beyond those.

    What passes for a link is a product of two remainders, so the search ends once either reporter
    is clean. That spares the shapes which a link itself adds to its target.
    """
    courses = [mean for name in pair if (mean := _mean_response(sample, name)) is not None]
    for _ in range(MOST_COMPONENTS):
        if not (components := _components(Projection(sample, pair, courses), pair)):
            break
        courses += components
    return courses


def _mean_response(sample: Sample, name: str) -> np.ndarray | None:
    """The mean course, unless it is flat: a shape of pure noise would only cost power."""
    trust, values = sample.weights[name].trust.astype(float), np.nan_to_num(sample.series[name])
    values = values - divide((values * trust).sum(axis=0), trust.sum(axis=0))
    counts = trust.sum(axis=1)
    mean = divide(np.vecdot(values, trust), counts)
    variance = divide(np.vdot(np.square(values - mean[:, None]), trust), counts.sum())
    # A χ² with as many degrees of freedom as frames; their memory about doubles its variance.
    beyond = counts @ mean**2 > variance * (len(mean) + RESPONSE_Z * np.sqrt(4 * len(mean)))
    return mean if beyond else None


def _components(traces: Projection, pair: tuple[str, str]) -> list[np.ndarray]:
    """One for each reporter, or none."""
    found = []
    for remainder, name in zip((traces.x, traces.y), pair, strict=True):
        if (shape := _component(remainder, traces.sample.weights[name].noise)) is None:
            return []
        found.append(shape)
    return found


def _component(remainder: np.ndarray, noise: np.ndarray) -> np.ndarray | None:
    """The shape in which cells differ most, if steady fluctuations cannot account for it.

    It is sought among the changes that the last frame does not predict, where steady
    fluctuations are white and their largest component is known (Marchenko and Pastur).
    """
    # Halfway between equal cells and equal noise: a cell that responds more seems noisier too.
    remainder = remainder / np.sqrt(noise)
    n_frames, n_cells = remainder.shape
    kept = divide(np.vdot(remainder[1:], remainder[:-1]), np.vdot(remainder, remainder))
    kept = np.clip(kept + (1 + kept) / n_frames, 0, 1)  # less the bias that removing a level makes
    changes = remainder.copy()
    changes[0] *= np.sqrt(1 - kept**2)
    changes[1:] -= kept * remainder[:-1]
    changes *= remainder != 0
    variances = np.vecdot(changes, changes)
    if not variances.any():
        return None
    loadings = changes[variances.argmax()]
    for _ in range(POWER_STEPS):
        loadings = (changes @ (loadings / np.linalg.norm(loadings))) @ changes
    edge = np.median(variances[variances > 0]) * (1 + np.sqrt(n_frames / n_cells)) ** 2
    return remainder @ loadings if np.linalg.norm(loadings) > BEYOND_NOISE * edge else None


def _orthonormal(shapes: list[np.ndarray]) -> np.ndarray:
    """(time, shape), without the shapes that others repeat."""
    columns = np.array(shapes, float).T
    basis, sizes, _ = np.linalg.svd(columns / np.linalg.norm(columns, axis=0), full_matrices=False)
    return basis[:, sizes > SAME_SHAPE]


def _outer_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)
