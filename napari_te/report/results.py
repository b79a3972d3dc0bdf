"""An analysis with its words: the summary, and the whole results folder."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from napari_te.io.folder import locked
from napari_te.model.figure_formats import check_formats
from napari_te.model.progress import Progress, no_progress
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.saving import writing_folder
from napari_te.report.verdicts import with_summary
from napari_te.report.workbook import WORKBOOK, export_workbook


def summarised(analysis: Analysis) -> Analysis:
    """With the summary of its result, unless it has one."""
    result = analysis.result
    return (
        analysis if result is None or result.summary else analysis.with_result(with_summary(result))
    )


def load_writer() -> Callable[[Path, Analysis, Sequence[str]], None]:
    """That of the report. It loads matplotlib, which takes a third of a second."""
    from napari_te.report.page import write_report

    return write_report


def save_results(
    analysis: Analysis,
    folder: str | Path,
    *,
    overwrite: bool = False,
    formats: str | Sequence[str] = ("png",),
    view: dict[str, Any] | None = None,
    progress: Progress = no_progress,
) -> None:
    """Lock the folder and write it. `view` is the state of the plots, for napari to restore."""
    formats, folder = check_formats(formats), Path(folder).absolute()
    with locked(folder):
        write_results(analysis, folder, overwrite, formats, view or {}, progress)


def write_results(
    analysis: Analysis,
    folder: Path,
    overwrite: bool,
    formats: Sequence[str],
    view: dict[str, Any],
    progress: Progress,
) -> None:
    """The data, the figures and the page, into a folder that is locked already."""
    analysis = summarised(analysis)
    with writing_folder(analysis, folder, overwrite, view, progress) as staging:
        if analysis.traces is not None:
            load_writer()(staging, analysis, formats)
            if analysis.experiment.output.excel:
                export_workbook(analysis, staging / WORKBOOK, progress=progress)
