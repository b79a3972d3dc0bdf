"""An analysis as a results folder, and back."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_te.io import folder as results_folder
from napari_te.io.cache import Cache
from napari_te.io.errors import reading
from napari_te.io.experiments import LAYER, absolute, map_paths, relative, write_experiment
from napari_te.io.images import write_labels
from napari_te.io.results import DETAILS, read_result, write_result
from napari_te.io.tables.own import TRACES, read_own_traces, write_traces
from napari_te.io.tables.writing import write_csv
from napari_te.model.errors import InputError
from napari_te.model.experiment import BY_HAND, Experiment
from napari_te.model.measurements import Calibration
from napari_te.model.movie import Movie
from napari_te.model.names import shared_start
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.version import __version__
from napari_te.pipeline import curation
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.fields import FieldJob
from napari_te.pipeline.inputs import Field
from napari_te.report.verdicts import with_summary
from napari_te.sensors.quality import count_exclusions

MAIN_FILES = ("te.csv", TRACES, results_folder.MANIFEST, "report.html", "summary.txt")
SAVED_EXPERIMENT = "analysis.toml"


def save_analysis(
    analysis: Analysis,
    folder: str | Path,
    *,
    overwrite: bool = False,
    formats: Sequence[str] = ("png",),
    view: dict[str, Any] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write the results folder. `view` is the state of the plots, for napari to restore."""
    from napari_te.pipeline.report import write_report

    folder = Path(folder).absolute()
    manifest = {
        "package_version": __version__,
        "seed": analysis.experiment.screen.seed,
        "step": analysis.step,
        "folder": str(folder),
        "experiment": (
            map_paths(analysis.experiment, lambda p: relative(p, folder)).model_dump(mode="json")
        ),
        "fields": [_describe(field, analysis.jobs, folder) for field in analysis.fields],
        "calibrations": [
            {key: np.asarray(v).tolist() for key, v in vars(fit).items()}
            for fit in analysis.calibrations
        ],
        "calibrated": analysis.calibrated and analysis.calibrated.model_dump(mode="json"),
        "failures": dict(analysis.failures),
        "problem": analysis.problem,
        "view": view or {},
    }
    with results_folder.replacing(folder, manifest, _work_files(analysis), overwrite) as staging:
        write_experiment(staging / SAVED_EXPERIMENT, analysis.experiment, folder)
        names = results_folder.file_names(job.field.name for job in analysis.jobs)
        for done, (job, name) in enumerate(zip(analysis.jobs, names, strict=True)):
            progress("Saving", done, len(names) + 1)
            _write_labels(job, staging / "labels" / f"{name}.tif")
        progress("Saving", len(names), len(names) + 1)
        if analysis.traces is not None:
            write_traces(staging, analysis.traces)
            write_csv(staging / "exclusions.csv", count_exclusions(analysis.traces))
            write_report(staging, analysis, formats)
        if analysis.result is not None:
            write_result(staging, analysis.result)


def open_analysis(
    folder: str | Path, cache: Cache | None = None, brief: bool = False
) -> tuple[Analysis, dict[str, Any]]:
    """A saved analysis and its view. Movies that are not found leave their fields without pixels.

    `brief` opens the first field only, without traces and results.
    """
    folder = Path(folder).absolute()
    manifest = results_folder.read_manifest(folder)
    cache = (cache or Cache.temporary()).reading(folder)

    def find(path: str) -> str:
        """Beside the folder if both were moved; else where it was when the folder was saved."""
        places = [absolute(path, base) for base in (folder, Path(manifest["folder"]))]
        return next(
            (
                p
                for p in places
                if Path(p).exists() or ("*" in p and Path(p.split("*")[0]).parent.exists())
            ),
            places[1],
        )

    with reading(results_folder.MANIFEST, "a saved analysis"):
        experiment = map_paths(Experiment(**manifest["experiment"]), find)
        fields = [
            _restore(entry, find, experiment)
            for entry in manifest["fields"][: 1 if brief else None]
        ]
        jobs = [
            FieldJob(
                field, experiment, cache, cells_key=entry["cells_key"], sums_key=entry["sums_key"]
            )
            for field, entry in zip(fields, manifest["fields"], strict=False)
            if results_folder.WORK_FILE.fullmatch(f"{entry['cells_key']}.tif")
        ]
        fits = [
            Calibration(**(fit | {key: np.array(fit[key]) for key in ("own", "other", "used")}))
            for fit in manifest["calibrations"]
        ]
        analysis = Analysis(
            experiment, manifest["step"], tuple(fields), tuple(jobs), calibrations=tuple(fits)
        )
        calibrated = manifest["calibrated"] and TraceSettings(**manifest["calibrated"])
        analysis = replace(
            analysis,
            calibrated=calibrated,
            failures=manifest["failures"],
            problem=manifest["problem"],
        )
    if brief:
        return analysis, manifest["view"]
    if TRACES in manifest["files"]:
        traces = read_own_traces(folder / TRACES)
        unedited = replace(traces, cells=traces.cells.replace({"excluded": {BY_HAND: ""}}))
        analysis = replace(analysis, traces=traces, unedited=unedited)
    if DETAILS in manifest["files"]:
        analysis = replace(analysis, result=with_summary(read_result(folder)))
    return analysis, manifest["view"]


def locate_movies(analysis: Analysis, folder: Path) -> Analysis:
    """Look for the missing movies by name in a folder and below it."""
    moved: dict[str, str] = {}
    fields = []
    for field in analysis.fields:
        if not field.found:
            paths = tuple(_best_match(path, folder) for path in field.paths)
            with suppress(InputError):
                old, field = field.paths, replace(field, paths=paths).reopened(analysis.experiment)
                moved |= dict(zip(old, paths, strict=True))
        fields.append(field)
    if not moved:
        raise InputError(f"None of the missing movies is in {folder}.")
    rows = [
        row.changed(
            files=list(dict.fromkeys(path for f in fields if f.row == number for path in f.paths))
            or row.files
        )
        for number, row in enumerate(analysis.experiment.inputs)
    ]
    experiment = analysis.experiment.changed(inputs=rows)
    by_name = {field.name: field for field in fields}
    jobs = [
        replace(job, field=by_name[job.field.name], experiment=experiment) for job in analysis.jobs
    ]
    return replace(analysis, experiment=experiment, fields=tuple(fields), jobs=tuple(jobs))


def _best_match(path: str, folder: Path) -> str:
    """Of the files with this name, the one whose folders agree the furthest."""
    parts = Path(path.removeprefix(LAYER)).parts
    matches = [found for found in (folder, *folder.rglob("*")) if found.name == parts[-1]]
    best = max(
        matches, key=lambda found: shared_start(found.parts[::-1], parts[::-1]), default=path
    )
    return str(best)


def _write_labels(job: FieldJob, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    if not curation.outline_edits(job):
        shutil.copyfile(
            job.labels_path, path
        )  # no link: editing this file must not change the cache
        return
    n_frames, _, height, width = job.field.shape
    write_labels(
        path, (curation.edited_labels(job, t) for t in range(n_frames)), (n_frames, height, width)
    )


def _work_files(analysis: Analysis) -> list[Path]:
    paths = []
    for job in (*analysis.jobs, *analysis.control_jobs):
        edits = curation.outline_edits(job)
        keys = [
            job.cells_key,
            job.sums_key,
            *(curation.repaint_key(job, edits[: n + 1]) for n in range(len(edits))),
        ]
        paths += [
            job.cache.find(name)
            for name in (f"{job.cells_key}.tif", *(f"{key}.npz" for key in keys))
        ]
    return [path for path in paths if path]


def _describe(field: Field, jobs: Sequence[FieldJob], folder: Path) -> dict[str, Any]:
    movie, job = field.movie, next((job for job in jobs if job.field.name == field.name), None)
    return {
        "name": field.name,
        "input": field.row,
        "paths": [
            path if path.startswith(LAYER) else relative(path, folder) for path in field.paths
        ],
        "position": field.position,
        "fingerprint": field.fingerprint,
        "cells_key": job.cells_key if job else "",
        "sums_key": job.sums_key if job else "",
        "shape": [int(size) for size in movie.shape],
        "dtype": movie.dtype.name,
        "channel_names": movie.channel_names,
        "times": None if movie.times is None else movie.times.tolist(),
        "channel_delays": None if movie.channel_delays is None else movie.channel_delays.tolist(),
        "pixel_size": movie.pixel_size,
        "notes": movie.notes,
    }


def _restore(entry: dict[str, Any], find: Any, experiment: Experiment) -> Field:
    times, delays = (entry[key] and np.array(entry[key]) for key in ("times", "channel_delays"))
    shape, names = tuple(entry["shape"]), tuple(entry["channel_names"])
    movie = Movie(
        entry["name"],
        shape,
        np.dtype(entry["dtype"]),
        lambda *_: None,
        names,
        times,
        delays,
        entry["pixel_size"],
    )
    paths = tuple(path if path.startswith(LAYER) else find(path) for path in entry["paths"])
    movie = replace(movie, notes=tuple(entry["notes"]))
    field = Field(
        entry["name"], entry["input"], paths, entry["position"], entry["fingerprint"], movie
    )
    try:
        return field.reopened(experiment)
    except InputError:
        return field.without_pixels()
