"""Workbooks, ratio movies, montages and presets."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from napari_te.api.options import options_of, settings_from
from napari_te.io.presets import write_preset
from napari_te.model.experiment import Experiment
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.pictures import PictureSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.report import workbook
from napari_te.report.presets import with_fitted_numbers


def export_workbook(
    analysis: Analysis,
    path: str | Path,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Write an Excel workbook, laid out as Prism takes it.

    It has a sheet for each reporter and condition, with the time and a column for each kept
    cell; then the cells and the links.

    Parameters
    ----------
    analysis : Analysis
        From `run` or `open_analysis`.
    path : str or Path
        Ending in .xlsx.
    overwrite : bool, default False
        Replace the file if it is there.
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.Cascade().sample(100, seed=0).to_dataframe().to_csv("traces.csv", index=False)
    >>> nte.export_workbook(nte.run("traces.csv", lags=[1]), "for-prism.xlsx")
    """
    workbook.export_workbook(analysis, Path(path), overwrite, progress)


@options_of(PictureSettings)
def export_movie(
    analysis: Analysis,
    path: str | Path,
    *,
    reporter: str | None = None,
    field: str | None = None,
    frames: int | str | Sequence[int] = (),
    limits: str | Sequence[float] = (),
    crop: str | Sequence[int] = (),
    colour_map: Literal["viridis", "inferno", "turbo"] = "viridis",
    pixel_size: float | None = None,
    fps: float = 5,
    width: float = 180,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> str:
    """Write a sensor's movie or a montage of it, with time stamps, scale bar and colour bar.

    Parameters
    ----------
    analysis : Analysis
        Of movies, from `run` or `open_analysis`.
    path : str or Path
        Its ending says what is written: a movie (.mp4, .gif), a montage (.png, .pdf, .svg), or
        the bare values as floats (.tif).
    {options}
    overwrite : bool, default False
        Replace the file if it is there.
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Returns
    -------
    str
        A legend for it.

    Examples
    --------
    >>> import napari_te as nte
    >>> from pathlib import Path
    >>> from napari_te.pipeline.demo import simulated_experiment
    >>> simulation = nte.Simulation(fields=1, cells=9, frames=6, size=128, stimulus_frame=2)
    >>> analysis = nte.run(simulated_experiment(Path("movies"), simulation))
    >>> nte.export_movie(analysis, "RAF.png", reporter="RAF", frames=[1, 5])[-17:]
    'Scale bar, 20 µm.'
    """
    settings = settings_from(PictureSettings, locals())
    from napari_te.report.pictures import Pictures  # which loads matplotlib

    return Pictures(analysis, settings).save(Path(path), overwrite, progress)


def save_preset(
    source: Analysis | Experiment, path: str | Path, *, overwrite: bool = False
) -> list[str]:
    """Write the settings that fit another dataset too, for the `preset` of `run`.

    Parameters
    ----------
    source : Analysis or Experiment
        An analysis also gives the bleed-through that was fitted on its control movies.
    path : str or Path
        Ending in .toml.
    overwrite : bool, default False
        Replace the file if it is there.

    Returns
    -------
    list of str
        The settings that were left out because they name this dataset's files, places or
        conditions. Inputs and edits are always left out.

    Examples
    --------
    >>> import napari_te as nte
    >>> experiment = nte.Experiment().with_options({"lags": [2], "control": "DMSO"})
    >>> nte.save_preset(experiment, "lab.toml")
    ['Negative control']
    """
    if isinstance(source, Analysis):
        source = with_fitted_numbers(source.experiment, source)
    return write_preset(Path(path), source, overwrite)
