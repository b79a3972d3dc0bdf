"""An analysis as a workbook: traces as Prism's XY tables take them, the cells and the links."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from napari_te.io.whole_files import check_target
from napari_te.io.workbooks import Sheet, write_workbook
from napari_te.model.errors import InputError
from napari_te.model.progress import Progress, no_progress
from napari_te.model.result import Result
from napari_te.model.traces import Traces
from napari_te.model.version import __version__
from napari_te.pipeline.analysis import Analysis
from napari_te.report.clock import Clock

WORKBOOK = "results.xlsx"


def export_workbook(
    analysis: Analysis, path: Path, overwrite: bool = False, progress: Progress = no_progress
) -> None:
    """Write the kept cells' traces, all cells' features and the links."""
    check_target(path, [".xlsx"], overwrite)
    traces, cells = analysis.traces, analysis.cells
    if traces is None or cells is None:
        raise InputError("There are no traces to export yet. Extract them first.")
    clock, titles = Clock.of(traces.times, traces.time_unit), _titles(traces.cells)
    sheets = [*_traces(analysis, traces, titles, clock), _cells(cells, traces, titles, clock)]
    sheets += [_links(analysis.result, clock)] if analysis.result else []
    remark = f"Version {__version__}. An empty cell is a gap."
    write_workbook(path, sheets, remark, progress)


def _titles(cells: pd.DataFrame) -> np.ndarray:
    """A name for each cell's column, with as much as tells it from the others of its condition."""
    parts = [cells[key] for key in ("replicate", "field") if cells[key].nunique() > 1]
    numbered = cells["cell"].where(~cells["cell"].str.isdecimal(), "cell " + cells["cell"])
    return np.array([", ".join(filter(None, own)) for own in zip(*parts, numbered, strict=True)])


def _traces(
    analysis: Analysis, traces: Traces, titles: np.ndarray, clock: Clock
) -> Iterator[Sheet]:
    settings, order = analysis.experiment.traces, traces.kept_order()
    quantities = {reporter.name: f" ({reporter.quantity})" for reporter in settings.reporters}
    time = "Frame" if clock.unit == "frame" else "Time" + f" ({clock.unit})" * bool(clock.unit)
    counted = " Time 0 is the stimulus." * (traces.stimulus_time == 0)
    for name in traces.reporters:
        is_relative = settings.normalise and name not in traces.from_measures
        values = name + quantities.get(name, "") + " over its baseline" * is_relative
        for condition in traces.conditions:
            rows = order[traces.cells["condition"].to_numpy()[order] == condition]
            table = pd.DataFrame(
                np.column_stack([clock.rounded(traces.times), traces[name][rows].T]),
                columns=[time, *titles[rows].tolist()],
            )
            several = len(traces.conditions) > 1
            about = f"{values}{f' in {condition}' * several}: a column for each of {len(rows)}"
            yield Sheet(name + f" {condition}" * several, f"{about} kept cells.{counted}", table)


def _cells(cells: pd.DataFrame, traces: Traces, titles: np.ndarray, clock: Clock) -> Sheet:
    from napari_te.plots.features import feature_axis  # which loads matplotlib

    columns = {"column": pd.Series(titles, cells.index)}
    for name, values in cells.items():
        factor, label = feature_axis(str(name), (clock.factor, clock.unit))
        if not (label.endswith(f"{clock.unit})") and str(name).startswith(traces.reporters)):
            columns[str(name)] = values
        elif label.endswith(f"(× {clock.unit})"):
            columns[f"{name} (× {clock.unit})"] = values * factor
        else:
            columns[f"{name} ({clock.unit})"] = _nearly(values, traces, clock)
    table = pd.concat(columns, axis=1).iloc[traces.cell_order()]
    return Sheet("Cells", "A row for each cell, also the excluded ones, as in cells.csv.", table)


def _nearly(values: pd.Series, traces: Traces, clock: Clock) -> pd.Series:
    """A frame's time as in the traces' sheets; a span between frames to a tenth of that."""
    between = (values * clock.factor).round(clock.decimals + 1)
    return between.mask(values.isin(traces.times), clock.rounded(values))


def _links(result: Result, clock: Clock) -> Sheet:
    units = dict.fromkeys(["start", "end"], clock.unit) | {"lag": "frames"}
    units |= dict.fromkeys(["te", "ci_low", "ci_high"], result.settings.unit)
    table = result.links.assign(
        **{end: clock.rounded(result.links[end]) for end in ("start", "end")}
    ).rename(columns={name: f"{name} ({unit})" for name, unit in units.items() if unit})
    return Sheet("Links", "A row for each period and whole course, as in links.csv.", table, 3)
