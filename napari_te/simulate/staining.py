"""How a field of outlines looks under a microscope, with all that is not a cell."""

import cv2
import numpy as np

from napari_te.simulate.outlines import Field, Random, spread, texture

_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def depth_in_cells(labels: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest other label or the background; 0 outside cells."""
    values = labels.astype(np.float32)
    inner = (cv2.dilate(values, _CROSS) == cv2.erode(values, _CROSS)) & (labels > 0)
    distance = cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 3)
    return (np.minimum(distance, len(labels)) + np.float32(0.5)) * (labels > 0)


def photograph(random: Random, field: Field) -> tuple[np.ndarray, np.ndarray]:
    """The cells' channel and a nuclear one, as float32 in any unit."""
    drawn = np.zeros(field.labels.shape, np.int32)
    for label, (x, y, length, width, angle) in enumerate(field.nuclei.tolist(), start=1):
        cv2.ellipse(drawn, ((x, y), (length, width), angle), (label,), cv2.FILLED)
    nuclei = drawn * (drawn == field.labels)
    cells = (
        _stain_nuclei(random, field.labels, field.diameter)
        if field.kind == "nuclei"
        else _stain_cells(random, field, nuclei)
    )
    marker = _stain_nuclei(random, nuclei, field.diameter / 2)
    filled = float(np.mean(field.labels > 0))
    clutter = _clutter(random, field) * (1 - np.float32(0.7) * (field.labels > 0))
    return _record(random, cells + clutter, field.diameter, filled), _record(
        random, marker, field.diameter, 0.3
    )


def _blur(image: np.ndarray, sigma: float) -> np.ndarray:
    if sigma < 4:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    small = cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / 4), image.shape[::-1])


def _per_cell(random: Random, labels: np.ndarray, typical: float, log_sd: float) -> np.ndarray:
    values = typical * np.exp(log_sd * random.normal(size=labels.max() + 1).clip(-2.2, 2.2))
    return values.astype(np.float32)[labels] * (labels > 0)


def _spots(random: Random, size: int, density: float, sigma: float) -> np.ndarray:
    """Blobs with a height of about 1."""
    points = random.random((size, size), np.float32) < density
    heights = points * random.standard_exponential((size, size), np.float32)
    return _blur(heights, sigma) * np.float32(2 * np.pi * sigma**2)


def _stain_nuclei(random: Random, labels: np.ndarray, diameter: float) -> np.ndarray:
    size, depth = len(labels), depth_in_cells(labels)
    image = 1 - random.uniform(0, 0.6) * np.exp(-depth / (diameter * spread(random, 0.04, 0.25)))
    image *= np.exp(
        random.uniform(0, 0.25) * texture(random, size, diameter * spread(random, 0.03, 0.15))
    )
    if random.random() < 0.6:  # dark nucleoli, or bright chromocentres
        spots = _spots(
            random, size, 4 / diameter**2, max(diameter * random.uniform(0.03, 0.09), 0.5)
        )
        image *= 1 + random.uniform(-0.85, 0.9) * np.minimum(1.5 * spots, 1) * (depth > 1.5)
    return image * _per_cell(random, labels, 1, random.uniform(0.05, 0.8))


def _stain_cells(random: Random, field: Field, nuclei: np.ndarray) -> np.ndarray:
    """A sensor or a dye that fills the cytoplasm, lines the membrane, or does both."""
    labels, diameter, size = field.labels, field.diameter, len(field.labels)
    depth, is_sheet = depth_in_cells(labels), field.kind == "sheet"
    in_colony = depth_in_cells((labels > 0).astype(np.int32))
    merging = random.choice([0, 0.5, 0.8], p=[0.5, 0.35, 0.15])  # cells do not thin where they meet
    thickness = (1 - merging) * depth + merging * np.minimum(in_colony, diameter / 2)
    image = 1 - random.uniform(0, 0.9) * np.exp(-thickness / (diameter * spread(random, 0.05, 0.5)))

    nucleus = _blur((nuclei > 0).astype(np.float32), random.uniform(0.4, 1.2))
    if random.random() < 0.6:  # the cell is thickest, and its organelles lie, around the nucleus
        halo = _blur(nucleus, diameter * random.uniform(0.07, 0.2))
        lopsided = np.exp(random.uniform(0, 0.5) * texture(random, size, diameter / 4))
        image *= 1 + _per_cell(random, labels, spread(random, 0.4, 7), 0.4) * halo * lopsided
    if random.random() < 0.7:
        level = spread(random, 0.12, 0.8) if random.random() < 0.65 else spread(random, 0.6, 3)
        image *= 1 + nucleus * (_per_cell(random, labels, level, random.uniform(0, 0.5)) - 1)
    for strength, grain in ((0.22, (0.02, 0.06)), (0.36, (0.08, 0.4))):
        image *= np.exp(
            random.uniform(0, strength) * texture(random, size, diameter * spread(random, *grain))
        )
    if random.random() < 0.45:  # vesicles, or vacuoles
        sigma = max(diameter * random.uniform(0.015, 0.06), 0.5)
        spots = _spots(random, size, spread(random, 1, 20) / diameter**2, sigma) * (1 - nucleus)
        image *= np.maximum(1 + random.uniform(-0.6, 1.5) * spots, 0.15)
    if random.random() < 0.3:  # fibres and ruffles
        lines = np.exp(
            -np.square(texture(random, size, diameter * spread(random, 0.15, 0.5)) / 0.2)
        )
        patches = np.clip(texture(random, size, diameter / 4) + 0.5, 0, 1.5)
        image *= 1 + random.uniform(-0.3, 0.9) * lines * patches
    if random.random() < 0.2 and not is_sheet:  # a thick body amid a thin lamella
        bulk = _blur(nucleus, diameter / 5) + random.uniform(0, 0.08) * texture(
            random, size, diameter / 5
        )
        body = _blur((bulk > random.uniform(0.05, 0.2)).astype(np.float32), spread(random, 0.7, 2))
        image *= 1 + spread(random, 0.3, 3) * body

    inset, width = random.uniform(0.5, 1.6), spread(random, 0.6, 3) * (diameter / 25) ** 0.5
    rim = np.exp(-np.abs(depth - inset) / width)
    rim *= np.exp(
        random.uniform(0.1, 0.75) * texture(random, size, diameter * spread(random, 0.1, 0.35))
    )
    style = random.choice(
        ["membrane", "rimmed", "filled"], p=[0.55, 0.2, 0.25] if is_sheet else [0.1, 0.3, 0.6]
    )
    if style == "membrane":
        at_contacts = np.clip(in_colony / 4, 0.25, 1) if random.random() < 0.4 else 1
        image = image / image.mean() * spread(random, 0.05, 1.2) + rim * at_contacts
    elif style == "rimmed":
        image += _per_cell(random, labels, spread(random, 0.25, 2), 0.6) * rim
    else:
        image *= 1 - random.uniform(0, 0.7) * np.minimum(np.exp(-depth / width) * (0.5 + rim), 1)
    variety = random.uniform(0, 0.35) if style == "membrane" else random.uniform(0.08, 0.85)
    image = (image * _per_cell(random, labels, 1, variety)).astype(np.float32)
    return image / np.median(image[labels > 0]) if labels.any() else image


def _clutter(random: Random, field: Field) -> np.ndarray:
    """Debris, haze, fringes of filopodia, and things out of focus."""
    size, diameter, cells = len(field.labels), field.diameter, (field.labels > 0).astype(np.float32)
    clutter = np.zeros((size, size), np.float32)
    if random.random() < 0.2:
        hairs = np.maximum(texture(random, size, spread(random, 0.4, 1)), 0)
        patches = np.maximum(texture(random, size, diameter / 3) + 0.5, 0)
        clutter += spread(random, 0.1, 0.7) * _blur(cells, diameter / 12) * hairs * patches
    if random.random() < 0.25:  # clumps and sheets glow from other planes
        glow = _blur(cells, diameter * random.uniform(0.2, 0.5)) ** 2
        mottle = np.exp(
            random.uniform(0.1, 0.5) * texture(random, size, diameter * spread(random, 0.08, 0.3))
        )
        clutter += spread(random, 0.2, 1.2) * glow * mottle
    if random.random() < 0.4:
        sigma = max(diameter * random.uniform(0.02, 0.07), 0.5)
        clutter += spread(random, 0.08, 1.5) * _spots(
            random, size, spread(random, 0.1, 4) / diameter**2, sigma
        )
    if random.random() < 0.35:
        haze = texture(random, size, diameter * spread(random, 0.05, 0.6)) - random.uniform(0, 2)
        clutter += spread(random, 0.02, 0.25) * np.maximum(haze, 0)
    return clutter


def _record(random: Random, light: np.ndarray, diameter: float, filled: float) -> np.ndarray:
    """Optics, uneven light, the camera, and what is done to a file."""
    size = len(light)
    image = _blur(light.astype(np.float32), spread(random, 0.35, 1.5))
    image += spread(random, 0.02, 0.7) * _blur(image, diameter * spread(random, 0.08, 0.7))
    image += spread(random, 0.005, 0.25) * texture(random, size, diameter * spread(random, 0.8, 4))
    image *= np.exp(random.uniform(0, 0.3) * texture(random, size, 50))
    shot = np.sqrt(np.maximum(image, 0) * random.random() + 0.3)
    image += spread(random, 0.008, 0.35) * shot * texture(random, size, spread(random, 0.4, 1.1))
    if random.random() < 0.2:
        image = np.minimum(image, np.quantile(image, 1 - filled * random.uniform(0, 0.25)))
    if random.random() < 0.25:  # a background that was subtracted and clipped
        image = np.maximum(image, np.quantile(image, random.random() * (1 - filled)))
    if random.random() < 0.2:
        image = (image - image.min()) ** spread(random, 0.65, 1.4)
    if random.random() < 0.15:  # JPEG, at the resolution that the file had
        zoom, top = spread(random, 0.9, 2.5), spread(random, 60, 250) / max(np.ptp(image), 1)
        grey = cv2.resize((image - image.min()) * top, None, fx=zoom, fy=zoom).astype(np.uint8)
        packed = cv2.imencode(
            ".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(25, 90))]
        )[1]
        unpacked = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.float32)
        image = cv2.resize(unpacked, (size, size), interpolation=cv2.INTER_AREA)
    return image.astype(np.float32)
