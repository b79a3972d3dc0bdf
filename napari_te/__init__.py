"""Time-resolved transfer entropy between single-cell biosensor traces.

Names are imported on first use, so that the command line and napari start quickly.
"""

from importlib import import_module
from typing import Any

from napari_te.model.errors import InputError
from napari_te.model.version import __version__

_HOMES = {
    "Analysis": "pipeline.analysis",
    "Cascade": "simulate.cascade",
    "Experiment": "model.experiment",
    "Input": "model.experiment",
    "Movie": "model.movie",
    "Result": "model.result",
    "Simulation": "simulate.movie",
    "Traces": "model.traces",
    "calibrate": "pipeline.calibration",
    "movies_from_array": "io.movies",
    "open_analysis": "pipeline.saving",
    "paper_experiment": "io.samples",
    "plan": "api",
    "read_movie": "io.movies",
    "read_movies": "io.movies",
    "read_result": "api",
    "read_traces": "io.tables",
    "run": "pipeline.batch",
    "save_analysis": "pipeline.saving",
    "scan_lags": "api",
    "screen": "api",
    "segment": "imaging.segmentation",
}
__all__ = ["InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
