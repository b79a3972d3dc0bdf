"""Random fields of cell outlines, on which the cell net is trained. All ranges are wide guesses."""

from dataclasses import dataclass

import cv2
import numpy as np

KINDS = {
    "nuclei": 0.1,
    "round": 0.18,
    "spread": 0.22,
    "branched": 0.15,
    "long": 0.17,
    "sheet": 0.18,
}
FULLEST = {"nuclei": 0.7, "long": 0.8, "branched": 0.8}
"""The share of a field that scattered cells cover at most, where it is not all of it."""
STRETCHES = {"long": (1.6, 8), "sheet": (1, 2.2), "spread": (1, 2.4)}
ANGLES = np.linspace(0, 2 * np.pi, 96, endpoint=False)
DISC_AREA = 0.785
"""Of a diameter of 1."""
SUBPIXEL_BITS = 3
"""OpenCV draws polygons from integers, here to an eighth of a pixel."""
Random = np.random.Generator


def spread(random: Random, low: float, high: float) -> float:
    """A number whose logarithm is uniform."""
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def texture(random: Random, size: int, grain: float) -> np.ndarray:
    """Smooth noise of unit SD, whose features are about `grain` pixels in radius."""
    coarse = max(min(round(size / (2 * grain)), size), 2) + 1
    noise = random.standard_normal((coarse, coarse), np.float32)
    return cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC) / np.float32(0.85)


@dataclass(frozen=True)
class Field:
    """Cells of one kind."""

    kind: str
    diameter: float
    labels: np.ndarray
    """int32 (y, x). Some labels may be hidden under others."""
    nuclei: np.ndarray
    """(label, 5): x, y, both axes and the angle of each cell's nucleus, as OpenCV draws it."""


def random_field(random: Random, size: int, diameter: float) -> Field:
    """From a few scattered cells to a confluent sheet."""
    kind = str(random.choice(list(KINDS), p=list(KINDS.values())))
    cover = 1.0 if kind == "sheet" else spread(random, 0.06, FULLEST.get(kind, 1.3))
    centres, radii = _scatter(random, size, diameter, cover, kind)
    lowest, highest = STRETCHES.get(kind, (1, 1.6))
    stretches = random.uniform(lowest, random.uniform(lowest, highest), len(radii))
    if kind in ("spread", "branched"):  # cultures mix their shapes
        stretches *= np.where(random.random(len(radii)) < 0.15, random.uniform(1.3, 4), 1)
    angles = random.uniform(0, np.pi) + random.choice([0.3, 3]) * random.normal(size=len(radii))
    draw = _tile if kind == "sheet" else _overlay
    labels = draw(random, size, kind, np.column_stack([centres, radii, stretches, angles]))

    share = random.uniform(0.45, 0.75) if kind in ("round", "sheet") else random.uniform(0.28, 0.55)
    widths = 2 * share * np.sqrt(radii * diameter / 2) * random.uniform(0.85, 1.15, len(radii))
    oval = stretches**0.3 * random.uniform(1, 1.15, len(radii))
    offsets = random.normal(0, 0.12, centres.shape) * radii[:, None]
    nuclei = np.column_stack([centres + offsets, widths * oval, widths / oval, np.degrees(angles)])
    return Field(kind, diameter, labels, nuclei)


def _scatter(
    random: Random, size: int, diameter: float, cover: float, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Centres (x, y) and radii of cells that cluster, and keep some distance."""
    wanted = max(round(cover * (size / diameter) ** 2 / DISC_AREA), 1)
    tries = random.uniform(-0.3 * diameter, size + 0.3 * diameter, (8 * wanted, 2))
    at = tries.clip(0, size - 1).astype(int)
    pull = texture(random, size, random.uniform(0.7, 2) * diameter)[at[:, 1], at[:, 0]]
    pull *= 0.4 if kind == "sheet" else random.uniform(0, 3)
    tries = tries[np.argsort(-pull - random.gumbel(size=len(tries)))]
    sizes = diameter / 2 * random.lognormal(0, random.uniform(0.05, 0.35), len(tries))
    if kind != "nuclei" and random.random() < 0.5:  # most cultures have a few giants
        sizes *= np.where(random.random(len(tries)) < 0.1, random.uniform(1.3, 1.9), 1)
    sizes = np.minimum(sizes, 1.25 * diameter)
    apart = random.uniform(0.55, 0.8) if kind == "sheet" else random.uniform(0.68, 1.05)
    free = np.ones(len(tries), bool)
    taken: list[int] = []
    while free.any() and len(taken) < wanted:
        taken.append(cell := int(free.argmax()))
        free &= np.hypot(*(tries - tries[cell]).T) > apart * (sizes + sizes[cell])
    return tries[taken], sizes[taken]


def _tile(random: Random, size: int, kind: str, cells: np.ndarray) -> np.ndarray:
    """Each pixel joins the nearest cell. Borders bend, and the sheet may have edges and clefts."""
    seeds, radius = np.zeros((size, size), np.int32), float(np.median(cells[:, 2]))
    for label, (x, y, own, stretch, angle) in enumerate(cells.tolist(), start=1):
        axes = (own * 0.8 * stretch**1.2, own * 0.8 / stretch)
        cv2.ellipse(seeds, ((x, y), axes, np.degrees(angle)), (label,), cv2.FILLED)
    if not seeds.any():
        return seeds
    distance, nearest = cv2.distanceTransformWithLabels(
        (seeds == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    labels = np.append(0, seeds[seeds > 0])[nearest] * (distance < random.uniform(0.7, 2) * radius)
    if random.random() < 0.4:
        outside = texture(random, size, random.uniform(2, 5) * radius) > random.uniform(0.2, 1.5)
        lost = np.bincount(labels.ravel(), outside.ravel()) > np.bincount(labels.ravel()) / 2
        labels *= ~lost[labels]
    y, x = np.indices((size, size), np.float32)
    bend = spread(random, 0.02, 0.2) * radius
    x, y = (axis + bend * texture(random, size, radius * spread(random, 0.4, 1)) for axis in (x, y))
    bent = cv2.remap(labels.astype(np.float32), x, y, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
    return bent.astype(np.int32)


def _overlay(random: Random, size: int, kind: str, cells: np.ndarray) -> np.ndarray:
    """Where outlines overlap, a pixel joins the cell in which it lies deeper."""
    labels, depth = np.zeros((size, size), np.int32), np.zeros((size, size), np.float32)
    roughness = random.uniform(0, {"nuclei": 0.05, "round": 0.1}.get(kind, 0.22))
    tips = {"spread": 5, "branched": 6, "long": 2}.get(kind, 0) * random.random()
    arms = {"spread": 0.5, "branched": 3, "long": 1}.get(kind, 0) * random.random()
    piling = random.uniform(0, 0.4)
    for label, (x, y, radius, stretch, angle) in enumerate(cells.tolist(), start=1):
        rounded = random.random() < 0.07  # as in mitosis
        points = _contour(random, *((0.02, 0, 1) if rounded else (roughness, tips, stretch)))
        points = (x + 1j * y) + points * radius * (0.8 if rounded else 1) * np.exp(1j * angle)
        mask = np.zeros((size, size), np.uint8)
        cv2.fillPoly(mask, [_fixed_point(points)], (1,), shift=SUBPIXEL_BITS)
        for _ in range(0 if rounded else random.poisson(arms)):
            _draw_arm(random, mask, points, x + 1j * y, radius)
        left, top, width, height = cv2.boundingRect(mask)
        if width:
            box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
            own = np.minimum(cv2.distanceTransform(mask[box], cv2.DIST_L2, 3), 2 * radius)
            own = (own / radius + piling * random.random()) * mask[box]
            labels[box][own > depth[box]] = label
            np.maximum(depth[box], own, out=depth[box])
    return labels


def _contour(random: Random, roughness: float, tips: float, stretch: float) -> np.ndarray:
    """Complex points around 0 that enclose about the area of the unit disc."""
    waves = np.arange(2, 12)[:, None]
    phases = random.uniform(0, 2 * np.pi, waves.shape)
    amplitudes = roughness * random.normal(size=waves.shape) * 2 / waves
    reach = np.exp((amplitudes * np.cos(waves * ANGLES + phases)).sum(axis=0))
    ends = [0, np.pi] if stretch > 1.8 and random.random() < 0.6 else []
    for angle in [*ends, *random.uniform(0, 2 * np.pi, random.poisson(tips))]:
        away = np.abs(np.angle(np.exp(1j * (ANGLES - angle))))
        reach += random.uniform(0.2, 0.9) * np.exp(-away / spread(random, 0.07, 0.45))
    points = reach / np.sqrt(np.mean(reach**2)) * np.exp(1j * ANGLES)
    along, across = points.real * np.sqrt(stretch), points.imag / np.sqrt(stretch)
    if stretch > 1.5:  # long cells bend, and are thicker at one end or in places
        across *= np.exp(
            random.uniform(0, 0.45) * np.sin(along * random.uniform(0.5, 2) + phases[0])
        )
        across += random.normal(0, 0.06) * along**2
    return along + 1j * across


def _draw_arm(
    random: Random, mask: np.ndarray, contour: np.ndarray, centre: complex, radius: float
) -> None:
    """A process that leaves from where the cell juts out, tapers, wanders, and may flare."""
    jut = np.abs(contour - centre) ** 4
    start = contour[random.choice(len(contour), p=jut / jut.sum())]
    headings = np.angle(start - centre) + np.cumsum(random.normal(0, 0.22, 7))
    step = radius * spread(random, 0.08, 0.6)
    path = centre + 0.7 * (start - centre) + np.cumsum([0, *(step * np.exp(1j * headings))])
    widths = np.maximum(radius * random.uniform(0.1, 0.28) * np.linspace(1, 0.25, len(path)), 0.55)
    if random.random() < 0.3:
        widths[-2:] = radius * random.uniform(0.1, 0.45) * random.uniform(0.6, 1, 2)
    side = 1j * widths * np.exp(1j * np.append(headings[0], headings))
    cv2.fillPoly(
        mask, [_fixed_point(np.append(path + side, (path - side)[::-1]))], (1,), shift=SUBPIXEL_BITS
    )


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return np.rint(2**SUBPIXEL_BITS * np.column_stack([points.real, points.imag])).astype(np.int32)
