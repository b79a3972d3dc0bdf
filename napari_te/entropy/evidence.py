"""Every test of a screen, gathered before any verdict because they share their error rates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from napari_te.entropy import lag_choice
from napari_te.entropy.asymmetry import Asymmetry
from napari_te.entropy.comparison import Contrast, compared_pairs, scan_difference
from napari_te.entropy.frames import Course, follow_link
from napari_te.entropy.gaussian_bootstrap import GaussianBootstrap
from napari_te.entropy.periods import Scan, Tests
from napari_te.entropy.prediction import Prediction
from napari_te.entropy.projection import Projection, response_courses
from napari_te.entropy.sample import Sample
from napari_te.entropy.sharing import Crew
from napari_te.entropy.wild_bootstrap import Family, as_z, random_signs
from napari_te.model.result import Link
from napari_te.model.settings.screening import ScreenSettings

Pair = tuple[str, str]


@dataclass
class Condition:
    """One condition's tests, by (source, target) or by the pair in sorted order."""

    sample: Sample
    signs: np.ndarray
    predictions: dict[Pair, Scan] = field(default_factory=dict)
    courses: dict[Link, Course] = field(default_factory=dict)
    levelled: dict[Pair, Asymmetry] = field(default_factory=dict)
    projected: dict[Pair, Asymmetry] = field(default_factory=dict)
    responses: dict[Pair, list[np.ndarray]] = field(default_factory=dict)
    """What was removed for `projected`."""

    def courses_of(self, direction: Pair) -> list[Course]:
        """One for each pair of lags."""
        return [
            own for link, own in self.courses.items() if (link.source, link.target) == direction
        ]


@dataclass(frozen=True)
class Evidence:
    """The tests, and the two families that they fall into."""

    conditions: list[Condition]
    contrasts: list[Contrast]
    base_links: list[Link]
    table_links: list[Link]
    prediction: Family
    frame_offset: float
    """Takes a table row's z to the scale of the periods, so that each has half the level."""
    asymmetry: Family


def gather_evidence(
    samples: Sequence[Sample],
    delays: dict[str, np.ndarray],
    tests: Tests,
    settings: ScreenSettings,
    crew: Crew,
    compare: bool,
) -> Evidence:
    """`delays` has for each reporter and frame the share of a step by which it is late."""
    streams = sorted(sample.condition for sample in samples)
    conditions = [
        Condition(
            own, random_signs(own, settings.replicates, settings.seed, streams.index(own.condition))
        )
        for own in samples
    ]
    bases = lag_choice.base_links(list(delays), samples, settings)
    pairs = compared_pairs(samples, settings.control) if compare else []
    scanned = crew.map(
        "Scanning periods", lambda b: [*_predict(conditions, b, tests, pairs)], bases
    )
    contrasts = [contrast for own in scanned for contrast in own]
    of_periods = [scan.largest for own in conditions for scan in own.predictions.values()]
    critical = Family(of_periods, settings.alpha).critical

    links = []
    for base in bases:
        scans = [own.predictions[base.source, base.target] for own in conditions]
        lags = settings.lags or [lag_choice.source_lag(scans, critical, samples, settings.window)]
        links += lag_choice.table_links(base, lags, settings)
    bootstrap = GaussianBootstrap(settings.replicates, settings.seed)
    rows = [*product(conditions, links)]
    courses = crew.map(
        "Screening frames",
        lambda row: follow_link(row[0].sample, row[1], settings, row[0].signs, bootstrap),
        rows,
    )
    for (own, link), course in zip(rows, courses, strict=True):
        own.courses[link] = course

    def order(job: tuple[Condition, Pair, bool]) -> None:
        own, pair, is_projected = job
        _order(own, pair, tests, delays[pair[1]] - delays[pair[0]], is_projected)

    unordered = list(combinations(sorted(delays), 2))
    crew.map("Testing the order", order, [*product(conditions, unordered, (True, False))])
    for own, pair in product(conditions, unordered):
        own.projected.setdefault(pair, own.levelled[pair])

    of_frames = _largest_z([course for own in conditions for course in own.courses.values()])
    offset = Family([of_frames], settings.alpha).critical - critical
    asymmetries = [
        a for own in conditions for a in (*own.levelled.values(), *own.projected.values())
    ]
    return Evidence(
        conditions,
        contrasts,
        bases,
        links,
        Family([*of_periods, of_frames - offset], settings.alpha),
        offset,
        Family((own.as_taken.largest for own in asymmetries), settings.alpha),
    )


def _predict(
    conditions: Sequence[Condition], link: Link, tests: Tests, pairs: list[tuple[int, int]]
) -> Iterator[Contrast]:
    """Scan one direction in each condition, and its differences between them."""
    found = [Prediction.of(own.sample, link, tests.bands) for own in conditions]
    for own, prediction in zip(conditions, found, strict=True):
        own.predictions[link.source, link.target] = Scan.of(tests, prediction.scores(), own.signs)
    for reference, at in pairs:
        signs = np.vstack([conditions[at].signs, conditions[reference].signs])
        scan = scan_difference(tests, found[at], found[reference], signs)
        yield Contrast(conditions[at].sample, conditions[reference].sample, link, scan)


def _order(own: Condition, pair: Pair, tests: Tests, delay: np.ndarray, is_projected: bool) -> None:
    """With only each cell's level removed; or with its whole response, if there is one."""
    courses = []
    if is_projected:
        own.responses[pair] = courses = response_courses(own.sample, pair)
    if courses or not is_projected:
        found = Asymmetry.of(Projection(own.sample, pair, courses), tests, delay, own.signs)
        (own.projected if is_projected else own.levelled)[pair] = found


def _largest_z(courses: Sequence[Course]) -> np.ndarray:
    by_lag: dict[int, np.ndarray] = {}
    for course in courses:
        lag = course.link.source_lag
        by_lag[lag] = np.maximum(by_lag.get(lag, 0), course.largest)
    return np.max([as_z(largest, lag) for lag, largest in by_lag.items()], axis=0)
