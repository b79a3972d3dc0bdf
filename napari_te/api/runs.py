"""A whole analysis, from the files to the verdicts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from napari_te.api.options import UNSET, options_in, options_of
from napari_te.io.cache import Cache
from napari_te.io.presets import with_preset
from napari_te.model.experiment import GROUPS, Edit, Experiment, Input
from napari_te.model.figure_formats import check_formats
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.reporters import Reporter
from napari_te.pipeline.analysis import Analysis, analyse
from napari_te.pipeline.arguments import build_experiment
from napari_te.pipeline.batch import running_into
from napari_te.pipeline.stage import Work
from napari_te.report.results import load_writer, summarised, write_results


@options_of(Input, *GROUPS.values())
def run(
    *inputs: str | Path | Experiment,
    out: str | Path | None = None,
    overwrite: bool = False,
    discard_edits: bool = False,
    formats: str | Sequence[str] = ("png",),
    preset: str | Path | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    edits: Sequence[Edit] = UNSET,
    files: str | Path | Sequence[str | Path] = UNSET,
    condition: str | Sequence[str] = UNSET,
    replicate: int | str | Sequence[int | str] = UNSET,
    stimulus_frame: int | str | Sequence[int] | None = UNSET,
    labels: str | Path | Sequence[str | Path] | None = UNSET,
    positions: int | str | Sequence[int | str] = UNSET,
    interval: float | str | None = UNSET,
    axes: str | None = UNSET,
    z: int | str = UNSET,
    channel_names: str | Sequence[str] = UNSET,
    split_view: Literal["no", "left-right", "top-bottom"] = UNSET,
    layout: Literal["auto", "long", "cell-columns", "cell-rows"] = UNSET,
    roles: str | Sequence[str] | Mapping[str, str] = UNSET,
    columns: str | Sequence[str] = UNSET,
    names: str | Sequence[str] = UNSET,
    time_column: str | None = UNSET,
    cell_column: str | None = UNSET,
    field_column: str | None = UNSET,
    condition_column: str | None = UNSET,
    replicate_column: str | None = UNSET,
    prefix_role: Literal["auto", "reporter", "condition", "replicate", "field"] = UNSET,
    file_role: Literal["auto", "reporter", "condition", "replicate", "field"] = UNSET,
    time_unit: Literal["auto", "ms", "s", "min", "h", "frame"] = UNSET,
    sheet: str | None = UNSET,
    decimal: Literal["auto", "point", "comma"] = UNSET,
    segment: int | str | Sequence[int | str] = UNSET,
    diameter: float | None = UNSET,
    segmenter: Literal["auto", "threshold", "net", "cellpose"] = UNSET,
    cellpose_model: str | None = UNSET,
    max_move: float | None = UNSET,
    max_gap: int = UNSET,
    labels_tracked: Literal["auto", "yes", "no"] = UNSET,
    background: float | str = UNSET,
    dark: str | Path | None = UNSET,
    flat: str | Path | None = UNSET,
    align: bool = UNSET,
    saturation: float | None = UNSET,
    grow_into: int | str | None = UNSET,
    band_width: int | None = UNSET,
    image_smoothing: float | None = UNSET,
    reporters: Sequence[str | Reporter] = UNSET,
    normalise: bool = UNSET,
    baseline: str | Sequence[int] = UNSET,
    bleaching: Literal["none", "baseline", "control"] = UNSET,
    unmix: int | str | Sequence[int | str] = UNSET,
    mixing: str | Sequence[Sequence[float]] = UNSET,
    single_dye: Sequence[str | Path] = UNSET,
    keep_border: bool = UNSET,
    min_signal: float = UNSET,
    max_saturated: float = UNSET,
    max_area_jump: float = UNSET,
    division_frames: int = UNSET,
    min_track: int = UNSET,
    events: str | Sequence[str] = UNSET,
    plate: str | Path | None = UNSET,
    rename: str | Sequence[str] | Mapping[str, str] = UNSET,
    order: str | Sequence[str] = UNSET,
    colours: str | Sequence[str] | Mapping[str, str] = UNSET,
    response_size: float | str | Sequence[float] = UNSET,
    clusters: int = UNSET,
    compare: str | Sequence[str] = UNSET,
    keep: str | Sequence[str] = UNSET,
    exclude: str | Sequence[str] = UNSET,
    groups: str | Sequence[str] = UNSET,
    lags: int | str | Sequence[int] = UNSET,
    period: str | Sequence[float] | Sequence[str | Sequence[float]] = UNSET,
    swap_control: bool = UNSET,
    as_in_paper: bool = UNSET,
    window: int = UNSET,
    target_lags: int | str | Sequence[int] = UNSET,
    given: str | Sequence[str] = UNSET,
    delays: str | Sequence[float] = UNSET,
    control: str | None = UNSET,
    unit: Literal["nats", "bits"] = UNSET,
    alpha: float = UNSET,
    confidence: float = UNSET,
    threshold_level: float = UNSET,
    replicates: int = UNSET,
    seed: int = UNSET,
    excel: bool = UNSET,
) -> Analysis:
    """Analyse movies or tables, from the files to the verdicts.

    An option that is given overrides the experiment's setting. `condition`, `replicate`,
    `stimulus_frame` and `labels` take one value for all files, or a list with one for each.

    Parameters
    ----------
    *inputs : str, Path or Experiment
        Movies or tables, by name or pattern; or one experiment, or its TOML file.
    out : str or Path, optional
        The results folder. It keeps finished fields, so the same call resumes after a stop.
        The edits that it has still apply.
    overwrite : bool, default False
        Move other files that are in the way to earlier/.
    discard_edits : bool, default False
        Run without the edits that `out` has. The result that has them moves to earlier/.
    formats : str or Sequence[str], default ("png",)
        The figures' formats: any of png, svg and pdf.
    preset : str or Path, optional
        A file from `save_preset`. Its settings override the experiment's, and options that are
        given override both.
    scheduler : str, optional
        The address of a dask cluster.
    progress : callable, optional
        Called with what is being done, the steps that are done, and the steps in all.
    edits : Sequence[Edit], optional
        Changes made by hand, such as another analysis's `experiment.edits`.
    {options}

    Returns
    -------
    Analysis
        With `traces`, `cells`, `result` and `calibrations`. One reporter gives no `result`; if
        several cannot be screened, `problem` says why. `failures` names the fields left out.

    Examples
    --------
    >>> import napari_te as nte
    >>> nte.Cascade().sample(200, seed=0).to_dataframe().to_csv("cascade.csv", index=False)
    >>> analysis = nte.run("cascade.csv", out="results", lags=[1])
    >>> analysis.traces.reporters, analysis.problem
    (('x', 'y'), '')
    """
    options = with_preset(preset, options_in(locals(), Input, *GROUPS.values()))
    experiment = build_experiment(inputs, options | ({} if edits is UNSET else {"edits": edits}))
    formats = check_formats(formats)
    if out is None:
        work = Work(Cache.temporary(), progress=progress, scheduler=scheduler)
        return summarised(analyse(experiment, work))
    folder = Path(out).absolute()
    with running_into(
        folder,
        experiment,
        overwrite=overwrite,
        discard_edits=discard_edits,
        progress=progress,
        scheduler=scheduler,
        meanwhile=load_writer,
    ) as analysis:
        write_results(analysis := summarised(analysis), folder, overwrite, formats, {}, progress)
    return analysis
