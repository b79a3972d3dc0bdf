"""The way from files to verdicts: each stage, what it needs, and the settings that it may see."""

import glob
from typing import Any

from napari_te.model.experiment import Experiment
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.reporters import TraceSettings
from napari_te.pipeline import calibration, finding, measuring, opening, tables, traces, workbench
from napari_te.pipeline.arranging import arrange
from napari_te.pipeline.curation import match_edits
from napari_te.pipeline.stage import Stage

BASELINE = ("normalise", "baseline", "bleaching")
"""Of the trace settings, these belong to the baseline stage, and the rest to the formulas."""


def _formulas(e: Experiment) -> TraceSettings:
    defaults = {name: TraceSettings.model_fields[name].default for name in BASELINE}
    return e.traces.model_copy(update=defaults | {"reporters": e.traces.sensors})


def _summing(e: Experiment) -> MeasureSettings:
    return e.measure.model_copy(update={"image_smoothing": None})  # which is for pictures alone


def _baseline(e: Experiment) -> dict[str, Any]:
    return {
        "settings": TraceSettings.model_construct(**{n: getattr(e.traces, n) for n in BASELINE}),
        "control": e.screen.control if e.traces.bleaching == "control" else None,
    }


def _files(e: Experiment) -> dict[str, Any]:
    channels = {*e.cells.segment, *(c for r in e.traces.sensors for c in r.channels)}
    several = any(len(row.files) > 1 or any(map(glob.has_magic, row.files)) for row in e.inputs)
    return {
        "inputs": [(row.files, row.positions) for row in e.inputs],
        "reading": e.movie,
        "join_channels": several and len(channels) > 1,
    }


def _controls(e: Experiment) -> dict[str, Any]:
    if not (controls := calibration.controls_in(e.traces)):
        return {}
    return {"controls": controls, "reading": e.movie, "cells": e.cells, "measure": _summing(e)}


def _cells(e: Experiment) -> dict[str, Any]:
    return {"settings": e.cells, "labels": [row.labels for row in e.inputs]}


def _sums(e: Experiment) -> dict[str, Any]:
    return {
        "settings": _summing(e),
        "segment": e.cells.segment,
        "wanted": {(r.regions, frozenset(r.channels)) for r in e.traces.sensors},
        "unmix": e.traces.unmix,
    }


def _movie_traces(e: Experiment) -> dict[str, Any]:
    return {
        "inputs": [row.model_copy(update={"files": ()}) for row in e.inputs],
        "formulas": _formulas(e),
        "quality": e.quality,
        "edits": [edit for edit in e.edits if edit.changes_outlines],
    }


def _tables(e: Experiment) -> dict[str, Any]:
    return {"inputs": e.inputs, "settings": e.table}


def _table_traces(e: Experiment) -> dict[str, Any]:
    return {"formulas": _formulas(e), "interval": e.movie.interval}


def _edits(e: Experiment) -> dict[str, Any]:
    return {"edits": e.edits}


def _layout(e: Experiment) -> dict[str, Any]:
    return {
        "settings": e.layout.model_copy(update={"colours": ()}),  # which are for plots alone
        "stimuli": {row.stimulus_frame for row in e.inputs},
    }


def _behaviour(e: Experiment) -> dict[str, Any]:
    return {"reporters": e.traces.reporters}


def _features(e: Experiment) -> dict[str, Any]:
    return {"settings": e.features, "baseline": e.traces.baseline}


def _gates(e: Experiment) -> dict[str, Any]:
    return {"settings": e.gates}


def _screen(e: Experiment) -> dict[str, Any]:
    return {"settings": e.screen}


# fmt: off
_FROM_TRACES = (
    Stage("exclude", "traces", traces.exclude, ("extract",), _edits),
    Stage("arrange", "traces", arrange, ("exclude",), _layout),
    Stage("baseline", "traces", traces.baseline, ("arrange",), _baseline),
    Stage("behaviour", "traces", workbench.behaviour, ("baseline",), _behaviour),
    Stage("features", "traces", workbench.features, ("behaviour",), _features),
    Stage("gate", "traces", workbench.gate, ("exclude", "behaviour", "features"), _gates),
    Stage("screen", "screen", traces.screen, ("gate",), _screen),
)
FROM_MOVIES = (
    Stage("open", "data", opening.open_movies, (), _files),
    # Controls are small, and a wrong one must show before the long work on the movies.
    Stage("calibrate", "traces", calibration.calibrate, ("open",), _controls),
    Stage("find cells", "cells", finding.find_all_cells, ("open",), _cells),
    Stage("match edits", "cells", match_edits, ("find cells",), _edits),
    Stage("measure", "traces", measuring.measure_all, ("open", "find cells"), _sums),
    Stage("extract", "traces", traces.extract,
          ("open", "calibrate", "find cells", "measure"), _movie_traces),
    *_FROM_TRACES,
)
FROM_TABLES = (
    Stage("open", "data", tables.open_tables, (), _tables),
    Stage("extract", "traces", tables.extract, ("open",), _table_traces),
    *_FROM_TRACES,
)
# fmt: on
