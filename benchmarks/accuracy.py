"""Scores of segmentation against known masks; shared by the benchmarks and the tests."""

import os
from pathlib import Path

import imageio.v3 as iio
import numpy as np

DATA = Path(os.environ.get("NAPARI_TE_DATA", Path(__file__).parents[2] / "shared" / "data"))
CELL_KINDS = ("kc167", "macrophage", "membrane", "neuroblastoma")


def match_counts(truth, found):
    """Objects matched at an IoU above 0.5, true objects, and found objects."""
    truth, found = (np.unique(np.append(0, a), return_inverse=True)[1][1:] for a in (truth, found))
    overlap = np.zeros((truth.max() + 1, found.max() + 1))
    np.add.at(overlap, (truth, found), 1)
    union = overlap.sum(0) + overlap.sum(1)[:, None] - overlap
    matched = (overlap[1:, 1:] > 0.5 * union[1:, 1:]).sum()
    return np.array([matched, truth.max(), found.max()])


def f1(counts):
    matched, true, found = counts
    return 2 * matched / (true + found)


def nuclei(kind):
    """The images of one kind, each with the masks that people drew."""
    for mask in sorted((DATA / "nuclei").glob(f"{kind}-*-mask.*")):
        yield iio.imread(str(mask).replace("-mask", "")), iio.imread(mask)


def traced_truth(analysis, simulation):
    """For each cell that stays in view: is it traced whole under one id, and its ratio's error."""
    traces, whole, errors = analysis.traces, [], []
    for field in simulation.render():
        rows = np.flatnonzero(traces.cells.field == field.movie.name)
        found = np.stack([traces["y"][rows], traces["x"][rows]], axis=2)
        margin = field.colony.radii[:, :, None] + 4
        in_view = ((field.centres > margin) & (field.centres < simulation.size - margin)).all(
            (1, 2)
        )
        for cell in np.flatnonzero(in_view):
            distance = np.nan_to_num(np.linalg.norm(found - field.centres[cell], axis=2), nan=1e9)
            best = distance.max(axis=1).argmin()
            ratios = traces["SOS"][rows[best]]
            kept = traces.cells.excluded[rows[best]] == "" and np.isfinite(ratios).all()
            whole.append(distance[best].max() < simulation.radius / 2 and kept)
            if whole[-1]:
                errors.append(
                    (field.expression[0, cell], ratios.mean() / field.ratios[0, cell].mean() - 1)
                )
    return np.array(whole), np.array(errors)


def whole_cells(kind):
    """The images of one kind with the masks that people drew, and their nuclei or None."""
    for mask in sorted((DATA / "cells").glob(f"{kind}-*_mask.tif")):
        image, nuclear = (Path(str(mask).replace("_mask", part)) for part in ("_img", "_nuc"))
        yield iio.imread(image), iio.imread(mask), iio.imread(nuclear) if nuclear.exists() else None
