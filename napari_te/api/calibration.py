"""Bleed-through, fitted on control movies."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from napari_te.api.options import options_in, options_of
from napari_te.io.cache import Cache
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment
from napari_te.model.measurements import Calibration
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import Reporter, TraceSettings
from napari_te.pipeline.opening import Opened
from napari_te.pipeline.stage import Done, Work, produce
from napari_te.pipeline.stages import FROM_MOVIES


@options_of(TraceSettings, MovieSettings, MeasureSettings)
def calibrate(
    *,
    reporters: Sequence[str | Reporter] = (),
    unmix: int | str | Sequence[int | str] = (),
    single_dye: Sequence[str | Path] = (),
    interval: float | str | None = None,
    axes: str | None = None,
    z: int | str = "mean",
    channel_names: str | Sequence[str] = (),
    split_view: Literal["no", "left-right", "top-bottom"] = "no",
    background: float | str = "auto",
    dark: str | Path | None = None,
    flat: str | Path | None = None,
    saturation: float | None = None,
    progress: Progress = no_progress,
) -> list[Calibration]:
    """Fit the bleed-through that the control movies in `reporters` or `single_dye` stand for.

    Parameters
    ----------
    {options}
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.

    Returns
    -------
    list of Calibration
        Each has a `name`, the fitted `slope`, and the control cells' means.

    Examples
    --------
    >>> import numpy as np, tifffile
    >>> import napari_te as nte
    >>> y, x = np.mgrid[:128, :128] % 32
    >>> cells = 900 * (np.hypot(y - 16, x - 16) < 7)
    >>> donor_only = np.random.default_rng(0).poisson(100 + np.array([[cells, cells / 2]] * 2))
    >>> tifffile.imwrite("donor.tif", donor_only.astype("uint16"), metadata={"axes": "TCYX"})
    >>> (fit,) = nte.calibrate(reporters=["Gi=corrected:1/0/0,a=0,donor_only=donor.tif"])
    >>> fit.name, round(fit.slope, 2)
    ('Gi: d', 0.5)
    """
    options = options_in(locals(), TraceSettings, MovieSettings, MeasureSettings)
    experiment = Experiment().with_options(options)
    work = Work(Cache.temporary(), progress=progress)
    no_movies = {"open": Done(Opened((), {}))}
    if not (fits := produce("calibrate", FROM_MOVIES, no_movies, experiment, work).fits):
        raise InputError(
            "Name control movies, as in"
            " Gi=corrected:1/0/2,donor_only=cfp.tif,acceptor_only=yfp.tif."
        )
    return list(fits)
