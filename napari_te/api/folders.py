"""Results folders."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_te.model.progress import Progress, no_progress
from napari_te.pipeline import reopening
from napari_te.pipeline.analysis import Analysis
from napari_te.report.results import save_results, summarised


def save_analysis(
    analysis: Analysis,
    folder: str | Path,
    *,
    overwrite: bool = False,
    formats: str | Sequence[str] = ("png",),
    view: dict[str, Any] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Write an analysis as a results folder, whole or not at all.

    Parameters
    ----------
    analysis : Analysis
        From `run` or `open_analysis`.
    folder : str or Path
        A result that is there already moves to earlier/.
    overwrite : bool, default False
        Also move other files that are in the way to earlier/.
    formats : str or Sequence[str], default ("png",)
        The figures' formats: any of png, svg and pdf.
    view : dict, optional
        The state of the plots, as `open_analysis` gives it, for napari to restore.
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.Cascade().sample(100, seed=0).to_dataframe().to_csv("traces.csv", index=False)
    >>> nte.save_analysis(nte.run("traces.csv", lags=[1]), "saved", formats="svg")
    """
    save_results(
        analysis, folder, overwrite=overwrite, formats=formats, view=view, progress=progress
    )


def open_analysis(
    folder: str | Path, *, progress: Progress = no_progress
) -> tuple[Analysis, dict[str, Any]]:
    """Read a results folder back, with its edits.

    Traces and results open without the movies. A movie that is gone, or is no longer the one
    that was analysed, is not opened, and its field's `missing` says so.

    Parameters
    ----------
    folder : str or Path
        A folder that any version of napari-te saved.
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Returns
    -------
    analysis : Analysis
        As it was saved.
    view : dict
        The state of the plots in napari.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.Cascade().sample(100, seed=0).to_dataframe().to_csv("traces.csv", index=False)
    >>> first = nte.run("traces.csv", out="kept", lags=[1])
    >>> analysis, view = nte.open_analysis("kept")
    >>> nte.screen(analysis.traces, lags=[2]).settings.lags
    (2,)
    """
    analysis, view = reopening.open_analysis(folder, progress=progress)
    return summarised(analysis), view
