"""An analysis as the data files of a results folder."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.io import folder as results_folder
from napari_te.io.experiments import SAVED_EXPERIMENT, map_paths, relative, write_experiment
from napari_te.io.identity import Files
from napari_te.io.images import write_labels
from napari_te.io.results import write_result
from napari_te.io.tables.traces_csv import TRACES, write_traces
from napari_te.io.tables.writing import write_csv
from napari_te.model.progress import Progress
from napari_te.model.reading import Reading
from napari_te.model.traces import Traces
from napari_te.model.version import __version__
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.calibration import Calibrated
from napari_te.pipeline.opening import Field
from napari_te.pipeline.stage import Outdated
from napari_te.pipeline.tables import SavedReadings
from napari_te.pipeline.tracked import TrackedField
from napari_te.sensors.quality import count_exclusions

MAIN_FILES = ("te.csv", TRACES, results_folder.MANIFEST, "report.html", "summary.txt")
CELLS = "cells.csv"
UNEDITED = "unedited"
"""A table's traces before edits and baseline. Those of movies follow from the cached sums."""


@contextmanager
def writing_folder(
    analysis: Analysis, folder: Path, overwrite: bool, view: dict[str, Any], progress: Progress
) -> Iterator[Path]:
    """Yield the place for more files, and write the data meanwhile. The caller holds the lock."""
    entries = [entry for tracked in analysis.tracked for entry in tracked.entries()]
    entries += analysis.output("calibrate", Calibrated()).entries
    work = [path for entry in entries for path in entry.files()]
    manifest = _manifest(analysis, folder) | {"view": view}
    with results_folder.replacing(folder, manifest, work, overwrite) as staging:
        write_experiment(staging / SAVED_EXPERIMENT, analysis.experiment, folder)
        with ThreadPoolExecutor(1) as beside:
            written = beside.submit(_write_data, analysis, staging, progress)
            yield staging
            written.result()


def _write_data(analysis: Analysis, staging: Path, progress: Progress) -> None:
    names = results_folder.file_names(tracked.name for tracked in analysis.tracked)
    for done, (tracked, name) in enumerate(zip(analysis.tracked, names, strict=True)):
        progress("Saving", done, len(names) + 1)
        _write_labels(tracked, staging / "labels" / f"{name}.tif")
    progress("Saving", len(names), len(names) + 1)
    if analysis.traces is not None:
        write_traces(staging, analysis.traces)
        write_csv(staging / "exclusions.csv", count_exclusions(analysis.traces))
        assert analysis.cells is not None
        write_csv(staging / CELLS, analysis.cells.iloc[analysis.traces.cell_order()])
    if analysis.cell_comparison is not None:
        write_csv(staging / "cell_comparison.csv", analysis.cell_comparison)
    extracted = analysis.output("extract")
    is_raw = analysis.of_tables and extracted is not None and not extracted.corrected_with
    if is_raw and _has_changed(extracted.traces, analysis.traces):
        (staging / UNEDITED).mkdir()
        write_traces(staging / UNEDITED, extracted.traces)
    if analysis.result is not None:
        write_result(staging, analysis.result)


def readings_of(analysis: Analysis) -> list[Reading]:
    """How each table was read, now or when the analysis was saved. None for movies."""
    if not analysis.of_tables:
        return []
    opened = analysis.done["open"]
    if opened.output is None:
        return [r for one in opened.watched if isinstance(one, SavedReadings) for r in one.readings]
    return [reading for table in opened.output for reading in table.readings]


def _has_changed(before: Traces, now: Traces | None) -> bool:
    """The speed that is added to the measures takes nothing away."""
    return any(getattr(now, k) is not v for k, v in vars(before).items() if k != "measures")


def _write_labels(tracked: TrackedField, path: Path) -> None:
    """A file is copied only if its digest vouches for it. Otherwise each frame must decode."""
    path.parent.mkdir(exist_ok=True)
    entry = tracked.outlines.entry
    if not tracked.edits and entry.image and entry.vouches_for_image(tracked.outlines.record):
        shutil.copyfile(entry.image, path)  # no link: editing this file must not change the cache
        return
    n_frames, _, height, width = tracked.field.movie.shape
    write_labels(path, map(tracked.labels, range(n_frames)), (n_frames, height, width))


def _manifest(analysis: Analysis, folder: Path) -> dict[str, Any]:
    experiment = map_paths(analysis.experiment, lambda path: relative(path, folder))
    tracked = {one.name: one for one in analysis.tracked}
    calibrated = analysis.output("calibrate", Calibrated())
    copies = () if analysis.of_tables else analysis.output("open").copies
    return {
        "package_version": __version__,
        "seed": experiment.screen.seed,
        "step": analysis.step,
        "folder": str(folder),
        "experiment": experiment.model_dump(mode="json"),
        "fields": [_describe(field, tracked.get(field.name), folder) for field in analysis.fields],
        "copies": [vars(copy) for copy in copies],
        "readings": [vars(reading) for reading in readings_of(analysis)],
        "sources": _sources(analysis, folder),
        "outdated": [
            stage
            for stage, done in analysis.done.items()
            if any(isinstance(source, Outdated) for source in done.watched)
        ],
        "calibrations": [
            {key: np.asarray(value).tolist() for key, value in vars(fit).items()}
            for fit in calibrated.fits
        ],
        "mixing": calibrated.mixing,
        "control_keys": [entry.key for entry in calibrated.entries],
        "failures": analysis.failures,
        "problem": analysis.problem,
    }


def _sources(analysis: Analysis, folder: Path) -> dict[str, list[dict[str, Any]]]:
    """By stage, the content of the files that it read, other than the fields' movies."""
    movies = {field.source for field in analysis.fields}
    sources: dict[str, list[dict[str, Any]]] = {}
    for stage in (stage.name for stage in analysis.stages if stage.name in analysis.done):
        for files in analysis.done[stage].watched:
            if isinstance(files, Files) and files.is_known and files not in movies:
                paths = [relative(str(path), folder) for path in files.paths]
                sources.setdefault(stage, []).append({"paths": paths, "content": files.identity()})
    return sources


def _describe(field: Field, tracked: TrackedField | None, folder: Path) -> dict[str, Any]:
    movie = field.movie
    return {
        "name": field.name,
        "input": field.row,
        "paths": [relative(path, folder) for path in field.paths],
        "position": movie.position,
        "part": movie.part,
        "content": tracked.outlines.movie if tracked else "",
        "cells_key": tracked.outlines.entry.key if tracked else "",
        "sums_key": tracked.sums.entry.key if tracked and tracked.sums else "",
        "shape": [int(size) for size in movie.shape],
        "dtype": movie.dtype.name,
        "channel_names": movie.channel_names,
        "channel_order": movie.channel_order,
        "times": None if movie.times is None else movie.times.tolist(),
        "channel_delays": None if movie.channel_delays is None else movie.channel_delays.tolist(),
        "pixel_size": movie.pixel_size,
        "notes": movie.notes,
    }
