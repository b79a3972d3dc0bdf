"""A results folder as an analysis again: the stages that were done, with what they gave."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_te.io import folder as results_folder
from napari_te.io.cache import Cache, Entry, KeptFiles
from napari_te.io.errors import reading
from napari_te.io.experiments import map_paths, path_finder
from napari_te.io.identity import Files, Pulse, originals
from napari_te.io.results import DETAILS, read_result
from napari_te.io.tables.traces_csv import TRACES, read_saved_traces
from napari_te.io.tables.writing import read_own_csv
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.long_form import KEYS
from napari_te.model.measurements import Calibration
from napari_te.model.movie import Movie
from napari_te.model.progress import Progress, no_progress
from napari_te.model.reading import Reading
from napari_te.model.traces import Traces
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.calibration import Calibrated
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.locating import attach_movies
from napari_te.pipeline.measuring import Recipe, Sums
from napari_te.pipeline.opening import Copy, Field, Opened, all_paths, require_all
from napari_te.pipeline.saving import CELLS, UNEDITED
from napari_te.pipeline.scheduling import PerField
from napari_te.pipeline.stage import Done, Outdated, Watched
from napari_te.pipeline.tables import SavedReadings
from napari_te.pipeline.traces import Extracted, Screened, rows_of_edits
from napari_te.sensors.features import NAMING, feature_types, measure_features
from napari_te.sensors.gating import GROUP, Gated, table_of_cells

Manifest = dict[str, Any]
IN_THE_TABLE = "excluded in the table"


def open_analysis(
    folder: str | Path,
    cache: Cache | None = None,
    *,
    first_field_only: bool = False,
    progress: Progress = no_progress,
) -> tuple[Analysis, dict[str, Any]]:
    """A saved analysis and its view. A movie that is gone or has changed is not opened."""
    folder = Path(folder).absolute()
    manifest = saved = results_folder.read_manifest(folder)
    cache = (cache or Cache.temporary()).reading(folder)
    with reading(results_folder.MANIFEST, "a saved analysis"):
        find = path_finder(folder, manifest)
        experiment = map_paths(Experiment(**manifest["experiment"]), find)
        analysis = Analysis(experiment, not manifest["fields"], {})
        if first_field_only:
            manifest = manifest | {"fields": manifest["fields"][:1], "files": [], "sources": {}}
        analysis = replace(analysis, done=_done(analysis, folder, manifest, find, cache))
        sources = {stage: _sources(manifest, stage, find) for stage in analysis.done}
    if results_folder.read_manifest(folder) != saved:
        raise InputError(f"Another run has just written to {folder}. Open it again.")

    def pulse() -> None:
        progress("Checking the inputs", 0, 0)

    for files, content in (pair for pairs in sources.values() for pair in pairs):
        files.as_saved(content, pulse)
    if not analysis.of_tables:
        analysis = attach_movies(analysis, lambda field: [field.paths], pulse)
    watched = {stage: [files for files, _ in pairs] for stage, pairs in sources.items()}
    return _watching(analysis, watched, manifest["outdated"], pulse), manifest["view"]


def _done(
    analysis: Analysis, folder: Path, manifest: Manifest, find: Callable[[str], str], cache: Cache
) -> dict[str, Done]:
    """The stages that were done, with the outputs that the folder has kept."""
    outputs = _pixel_work(analysis, manifest, find, cache) if manifest["fields"] else {}
    if TRACES in manifest["files"]:
        traces = read_saved_traces(folder / TRACES)
        outputs["gate"] = _gated(folder, manifest, analysis.experiment, traces)
        if analysis.of_tables:
            outputs["extract"] = _unedited(folder, manifest, analysis, traces)
    done = {s.name: Done(outputs.get(s.name)) for s in analysis.stages_until(manifest["step"])}
    done.pop("screen", None)
    if readings := tuple(Reading(**one) for one in manifest.get("readings", ())):
        done["open"] = Done(watched=(SavedReadings(readings),))
    if DETAILS in manifest["files"] or manifest["problem"]:
        result = read_result(folder) if DETAILS in manifest["files"] else None
        done["screen"] = Done(Screened(result, manifest["problem"]))
    return done


def _sources(manifest: Manifest, stage: str, find: Callable[[str], str]) -> list[tuple[Files, str]]:
    saved = manifest["sources"].get(stage, ())
    return [(Files(map(find, source["paths"])), source["content"]) for source in saved]


def _pixel_work(
    analysis: Analysis, manifest: Manifest, find: Callable[[str], str], cache: Cache
) -> dict[str, Any]:
    """The outputs of the stages up to "measure", with no movie open yet."""

    def entry(key: str) -> Entry:
        if not results_folder.WORK_FILE.fullmatch(f"{key}.npz"):
            raise ValueError(f"{key} is no key")
        return Entry(cache, key)

    experiment, fields, outlines, sums = analysis.experiment, [], {}, {}
    for saved in manifest["fields"]:
        fields.append(field := _field(saved, find, experiment))
        if saved["cells_key"]:
            frames, movie = field.movie.shape[0], saved["content"]
            outlines[field.name] = Outlines(entry(saved["cells_key"]), field.name, frames, movie)
        if saved["sums_key"] and manifest["step"] in ("traces", "screen"):
            recipe = Recipe.of(field, **analysis.settings_of("measure"))
            sums[field.name] = Sums(entry(saved["sums_key"]), recipe)
    names, failures = {field.name for field in fields}, manifest["failures"].items()
    fits = [
        Calibration(**(fit | {key: np.array(fit[key]) for key in ("own", "other", "used")}))
        for fit in manifest["calibrations"]
    ]
    mixing, controls = map(tuple, manifest["mixing"]), map(entry, manifest["control_keys"])
    return {
        "open": Opened(
            tuple(fields),
            {name: why for name, why in failures if name not in names},
            tuple(Copy(**copy) for copy in manifest["copies"]),
        ),
        "calibrate": Calibrated(tuple(fits), tuple(mixing), tuple(controls)),
        "find cells": PerField(outlines, {name: why for name, why in failures if name in names}),
        "measure": PerField(sums, {}),
    }


def _field(saved: Manifest, find: Callable[[str], str], experiment: Experiment) -> Field:
    times, delays = (saved[key] and np.array(saved[key]) for key in ("times", "channel_delays"))
    movie = Movie(
        saved["name"],
        tuple(saved["shape"]),
        np.dtype(saved["dtype"]),
        lambda frame, channel: None,
        tuple(saved["channel_names"]),
        times,
        delays,
        saved["pixel_size"],
        position=saved["position"],
        part=saved["part"],
        notes=tuple(saved["notes"]),
        channel_order=tuple(saved.get("channel_order", ())),
    )
    paths = tuple(map(find, saved["paths"]))
    field = Field(saved["input"], paths, experiment.movie, Files(()), movie)
    return field.without_pixels()


def _gated(folder: Path, manifest: Manifest, experiment: Experiment, traces: Traces) -> Gated:
    """With the cells as they were saved. Format 1 has no features: they follow from the traces."""
    saved = _saved_cells(folder, traces) if CELLS in manifest["files"] else pd.DataFrame()
    types = feature_types(traces)
    try:
        features = saved[list(types)].astype(types)
    except (KeyError, TypeError, ValueError):  # also if rows or columns were changed by hand
        features = measure_features(traces, experiment.features, experiment.traces.baseline).table
    cells = table_of_cells(traces, features)
    if GROUP in saved:
        cells[GROUP] = saved[GROUP].fillna("")
    return Gated(traces, cells)


def _saved_cells(folder: Path, traces: Traces) -> pd.DataFrame:
    """cells.csv, row for row with the traces."""
    with reading(CELLS, "a table of cells"):
        saved = read_own_csv(folder / CELLS, list(NAMING), str)
        return traces.cells[list(KEYS)].merge(saved, how="left", on=list(KEYS), validate="m:1")


def _unedited(
    folder: Path, manifest: Manifest, analysis: Analysis, traces: Traces
) -> Extracted | None:
    """A table's traces before the edits; None if they are better read from the table again."""
    if f"{UNEDITED}/{TRACES}" in manifest["files"]:
        return Extracted(read_saved_traces(folder / UNEDITED / TRACES))
    # Format 1 kept neither the values before the baseline nor why a restored cell was excluded.
    experiment, corrected_with = analysis.experiment, None
    if experiment.traces.normalise or experiment.traces.bleaching != "none":
        corrected_with = tuple(analysis.settings_of("baseline").values())
    restored = any(edit.action == "restore" for edit in experiment.edits)
    if (corrected_with or restored) and _has_inputs(experiment):
        return None
    cells, rows = (
        traces.cells.copy(),
        rows_of_edits(traces.cells, experiment.edits, of_movies=False),
    )
    for edit in reversed(experiment.edits):  # a cell's first edit tells what it was before
        cells.loc[rows[edit], "excluded"] = IN_THE_TABLE if edit.action == "restore" else ""
    unedited = replace(traces, cells=cells) if experiment.edits else traces
    return Extracted(unedited, corrected_with=corrected_with)


def _has_inputs(experiment: Experiment) -> bool:
    try:
        require_all(all_paths(experiment.inputs))
    except InputError:
        return False
    return True


def _watching(
    analysis: Analysis, sources: dict[str, list[Files]], outdated: list[str], pulse: Pulse
) -> Analysis:
    """With all that would have the next run redo a stage."""
    watched: dict[str, list[Watched]] = {stage: [*files] for stage, files in sources.items()}
    for stage in watched.keys() & outdated:
        watched[stage].append(Outdated())
    # Without the movies nothing can be made again, and the saved traces are the best there is.
    if (fields := analysis.fields) and not any(field.missing for field in fields):
        movies, parts = [f.source for f in fields], [f.movie.part for f in fields]
        if originals(movies, parts, pulse) != list(range(len(fields))):
            watched["open"].append(Outdated())  # format 1 counted a copy as a field
        for tracked in analysis.tracked:
            outlines, sums = tracked.outlines, tracked.sums
            watched["find cells"].append(_kept(outlines.entry, outlines.is_intact()))
            if sums is not None:
                watched["measure"].append(_kept(sums.entry, sums.entry.is_intact()))
    done = {
        stage: replace(one, watched=(*one.watched, *watched[stage]))
        for stage, one in analysis.done.items()
    }
    return replace(analysis, done=done)


def _kept(entry: Entry, is_intact: bool) -> Watched:
    return KeptFiles(entry) if is_intact else Outdated()
