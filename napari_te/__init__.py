"""Time-resolved transfer entropy between single-cell biosensor traces.

Names are imported on first use, so that the command line and napari start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from napari_te.model.errors import InputError as InputError
from napari_te.model.reading import TableError as TableError
from napari_te.model.version import __version__ as __version__

_HOMES = {
    "Analysis": "pipeline.analysis",
    "Cascade": "simulate.cascade",
    "Edit": "model.experiment",
    "Experiment": "model.experiment",
    "Input": "model.experiment",
    "Movie": "model.movie",
    "Result": "model.result",
    "Simulation": "simulate.movie",
    "Traces": "model.traces",
    "TransferEntropy": "api.arrays",
    "calibrate": "api.calibration",
    "cell_features": "api.cells",
    "compare_cells": "api.cells",
    "export_movie": "api.exports",
    "export_workbook": "api.exports",
    "gate": "api.cells",
    "movies_from_array": "api.movies",
    "open_analysis": "api.folders",
    "paper_experiment": "api.tables",
    "plan": "api.statistics",
    "read_movie": "api.movies",
    "read_movies": "api.movies",
    "read_result": "api.tables",
    "read_traces": "api.tables",
    "run": "api.runs",
    "save_analysis": "api.folders",
    "save_preset": "api.exports",
    "scan_lags": "api.statistics",
    "screen": "api.statistics",
    "segment": "api.movies",
    "transfer_entropy": "api.arrays",
}

if TYPE_CHECKING:
    from napari_te.api.arrays import TransferEntropy as TransferEntropy
    from napari_te.api.arrays import transfer_entropy as transfer_entropy
    from napari_te.api.calibration import calibrate as calibrate
    from napari_te.api.cells import cell_features as cell_features
    from napari_te.api.cells import compare_cells as compare_cells
    from napari_te.api.cells import gate as gate
    from napari_te.api.exports import export_movie as export_movie
    from napari_te.api.exports import export_workbook as export_workbook
    from napari_te.api.exports import save_preset as save_preset
    from napari_te.api.folders import open_analysis as open_analysis
    from napari_te.api.folders import save_analysis as save_analysis
    from napari_te.api.movies import movies_from_array as movies_from_array
    from napari_te.api.movies import read_movie as read_movie
    from napari_te.api.movies import read_movies as read_movies
    from napari_te.api.movies import segment as segment
    from napari_te.api.runs import run as run
    from napari_te.api.statistics import plan as plan
    from napari_te.api.statistics import scan_lags as scan_lags
    from napari_te.api.statistics import screen as screen
    from napari_te.api.tables import paper_experiment as paper_experiment
    from napari_te.api.tables import read_result as read_result
    from napari_te.api.tables import read_traces as read_traces
    from napari_te.model.experiment import Edit as Edit
    from napari_te.model.experiment import Experiment as Experiment
    from napari_te.model.experiment import Input as Input
    from napari_te.model.movie import Movie as Movie
    from napari_te.model.result import Result as Result
    from napari_te.model.traces import Traces as Traces
    from napari_te.pipeline.analysis import Analysis as Analysis
    from napari_te.simulate.cascade import Cascade as Cascade
    from napari_te.simulate.movie import Simulation as Simulation
else:
    __all__ = ["InputError", "TableError", "__version__", *_HOMES]

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
