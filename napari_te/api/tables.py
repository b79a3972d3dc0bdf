"""Traces and results from files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from napari_te.api.options import options_of, settings_from
from napari_te.io import results, tables
from napari_te.model.experiment import Experiment
from napari_te.model.result import Result
from napari_te.model.settings.tables import TableSettings
from napari_te.model.traces import Traces
from napari_te.report.verdicts import with_summary


@options_of(TableSettings)
def read_traces(
    *sources: str | Path | pd.DataFrame,
    layout: Literal["auto", "long", "cell-columns", "cell-rows"] = "auto",
    roles: str | Sequence[str] | Mapping[str, str] = (),
    columns: str | Sequence[str] = (),
    names: str | Sequence[str] = (),
    time_column: str | None = None,
    cell_column: str | None = None,
    field_column: str | None = None,
    condition_column: str | None = None,
    replicate_column: str | None = None,
    prefix_role: Literal["auto", "reporter", "condition", "replicate", "field"] = "auto",
    file_role: Literal["auto", "reporter", "condition", "replicate", "field"] = "auto",
    time_unit: Literal["auto", "ms", "s", "min", "h", "frame"] = "auto",
    sheet: str | None = None,
    decimal: Literal["auto", "point", "comma"] = "auto",
) -> Traces:
    """Read traces from tables in any of the usual layouts.

    Parameters
    ----------
    *sources : str, Path or DataFrame
        One table, or one for each reporter or field. Cells are matched by name, never by
        position. A file that is an exact copy of another counts once.
    {options}

    Returns
    -------
    Traces
        Its `notes` say how each table was read.

    Raises
    ------
    TableError
        An `InputError`. If two readings are plausible, its `questions` give the option for each.
        Its `readings` have the layout and the role of every column.

    Examples
    --------
    >>> import pandas as pd
    >>> import napari_te as nte
    >>> table = pd.DataFrame({"cell": [1, 1, 2, 2], "time": [0, 5, 0, 5], "ERK": [1, 1.5, 2, 3]})
    >>> nte.read_traces(table)["ERK"].tolist()
    [[1.0, 1.5], [2.0, 3.0]]
    """
    reader = tables.TableReader(settings_from(TableSettings, locals()))
    traces = reader.read(sources)
    reader.check_roles()
    return traces


def read_result(folder: str | Path) -> Result:
    """Read the result in a results folder, without its traces and movies.

    Parameters
    ----------
    folder : str or Path
        A folder that any version of napari-te saved.

    Returns
    -------
    Result
        As `screen` gave it.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.Cascade().sample(100, seed=0).to_dataframe().to_csv("traces.csv", index=False)
    >>> analysis = nte.run("traces.csv", out="screened", lags=[1])
    >>> nte.read_result("screened").settings.lags
    (1,)
    """
    result = results.read_result(folder)
    return result if result.summary else with_summary(result)


def paper_experiment() -> Experiment:
    """Fetch the SOS and RAF traces of Imaizumi et al. (2022), once, into the user's cache.

    The data are under CC BY-NC-SA 4.0.

    Returns
    -------
    Experiment
        The wild type and the mutant as two conditions, for `run`.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.run(nte.paper_experiment()).traces.conditions
    ('wild', 'mutant')
    """
    from napari_te.io import samples  # its downloader is slow to import

    return samples.paper_experiment()
