"""The regression behind transfer entropy, at each time point on its own."""

from functools import cached_property

import numpy as np

from napari_te.entropy.least_squares import centre, divide, factorise
from napari_te.entropy.sample import Sample
from napari_te.model import reasons
from napari_te.model.result import Link, Term

SPARE_CELLS = 3
"""Cells needed beyond one for each coefficient and the mean."""
ONE_GROUP = np.array([0])
LEAST_UNEXPLAINED = 1e-12
"""A perfect fit counts as leaving this share, so that its logarithm stays finite."""
NEARLY_ONE = 1 - LEAST_UNEXPLAINED
NOTHING_LEFT = 1e-8
"""Of a variance. Single precision leaves about this much of what a fit explains exactly."""


def gather(sample: Sample, terms: list[Term], frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (time, term, cell) values, and which cells have them all. Gaps are set to 0."""
    columns = np.empty((len(frames), len(terms), sample.n_cells))
    for index, (name, lag) in enumerate(terms):
        columns[:, index] = sample.series[name][np.maximum(frames - lag, 0)]
    complete = np.ones((len(frames), sample.n_cells), bool)
    if sample.has_gaps:
        absent = np.isnan(columns)
        complete &= ~absent.any(axis=1)
        columns[absent] = 0
    complete[~sample.can_fit(terms, frames)] = False
    return columns, complete


def robust_weights(sample: Sample, terms: list[Term], frames: np.ndarray) -> np.ndarray:
    """(time, cell): trust in the most doubtful observation, over the target's noise variance."""
    trust = np.ones((len(frames), sample.n_cells), np.float32)
    for name, lag in terms:
        np.minimum(trust, sample.weights[name].trust[np.maximum(frames - lag, 0)], out=trust)
    trust[~sample.can_fit(terms, frames)] = 0
    return trust / np.square(sample.weights[terms[-1][0]].noise, dtype=float)


class Fit:
    """The last column regressed on the known columns, then on the `n_tested` before it.

    `columns` is overwritten. Redundant columns are dropped with their degrees of freedom.
    """

    def __init__(
        self, columns: np.ndarray, weights: np.ndarray, group_starts: np.ndarray, n_tested: int
    ) -> None:
        self.n_cells = np.count_nonzero(weights, axis=1)
        share = centre(columns, weights, group_starts)
        self._columns = columns
        self.factors = factorise(columns)
        self._tested = slice(columns.shape[1] - 1 - n_tested, -1)
        self.n_known = self.factors.kept[:, : self._tested.start].sum(axis=1)
        self.n_tested = self.factors.kept[:, self._tested].sum(axis=1)
        self.dof = self.n_cells - np.rint(share.sum(axis=1)).astype(int) - self.n_known
        self.enough = self.dof - n_tested >= SPARE_CELLS
        self.valid = self.enough & (self.n_tested > 0) & self.factors.kept[:, -1]

        last = self.factors.lower[:, -1, self._tested.start :]
        self._target = last * divide(1.0 * self.valid, np.linalg.norm(last, axis=1))[:, None]
        self.correlations = self._target[:, :-1]
        """(time, tested): partial correlations with the orthonormalised tested columns."""

    @cached_property
    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Of unit length: the tested columns (time, tested, cell) and the last (time, 1, cell)."""
        inverse = self.factors.inverse[:, self._tested.start :].copy()
        inverse[:, -1:] = self._target[:, None] @ inverse
        inverse[~self.valid] = 0
        both = inverse @ self._columns
        return both[:, :-1], both[:, -1:]

    def coefficients(self) -> np.ndarray:
        """(time, tested): each tested column's coefficient over its standard error."""
        inverse = self.factors.inverse[:, self._tested, self._tested]
        slopes = np.einsum("tj,tjk->tk", self.correlations, inverse)
        return divide(slopes, np.linalg.norm(inverse, axis=1)) * np.sqrt(self.dof.clip(0))[:, None]

    def influence(self) -> np.ndarray:
        """(time, tested, cell): how far each cell moves the correlations."""
        tested, last = self.residuals
        r = self.correlations[:, :, None]
        along = (tested * r).sum(axis=1, keepdims=True)
        return tested * last - (r * last**2 + tested * along) / 2

    def reasons(self) -> np.ndarray:
        """Why each time has no estimate; empty where it has one."""
        lower = self.factors.lower[:, -1]
        left = np.square(lower[:, self._tested.start :]).sum(axis=1)
        total = np.square(lower).sum(axis=1)
        causes = {
            "": self.valid,
            reasons.FEW_CELLS: ~self.enough,
            "the target is constant": total == 0,
            "the source is constant or repeats what is known": self.n_tested == 0,
            "the target's own past determines it": left <= NOTHING_LEFT * total,
            "the source's past determines the target exactly": ~self.valid,
        }
        first = np.argmax(list(causes.values()), axis=0)
        return np.array(list(causes), object)[first]


def fit_plain(columns: np.ndarray, complete: np.ndarray, n_tested: int) -> Fit:
    """Ordinary least squares over the complete cells: the paper's estimate."""
    return Fit(columns, complete.astype(float), ONE_GROUP, n_tested)


def fit_robust(sample: Sample, link: Link, frames: np.ndarray, columns: np.ndarray) -> Fit:
    """Least squares within fields, with noisy cells and wild observations weighted down."""
    levels = [sample.earlier_means[link.target][frames, None]] if link.own_level else []
    weights = robust_weights(sample, link.terms, frames)
    columns = np.concatenate([*levels, columns], axis=1)
    return Fit(columns, weights, sample.group_starts, link.source_lag)


def transfer_entropy(correlations: np.ndarray) -> np.ndarray:
    """In nats, from partial correlations along the second axis."""
    return in_nats(np.square(correlations).sum(axis=1))


def in_nats(explained: np.ndarray) -> np.ndarray:
    """The transfer entropy of a source that explains this share of what was unexplained."""
    return -0.5 * np.log1p(-np.minimum(explained, NEARLY_ONE))
