"""The commands that export from a results folder."""

from pathlib import Path
from typing import Annotated, Any

import typer

import napari_te as nte
from napari_te.cli.console import reporting
from napari_te.cli.options import Replace, with_settings
from napari_te.model.settings.pictures import PictureSettings

Results = Annotated[Path, typer.Argument(help="A results folder.", show_default=False)]
PICTURE_KINDS = (
    "A movie (.mp4, .gif), a montage (.png, .pdf, .svg), or the bare values as floats (.tif)."
)


def excel(
    results: Results,
    out: Annotated[Path, typer.Option(help="The workbook, ending in .xlsx.", show_default=False)],
    overwrite: Replace = False,
) -> None:
    """Export the traces, cells and links as a workbook for Excel and Prism."""
    with reporting() as progress:
        analysis, _ = nte.open_analysis(results, progress=progress)
        nte.export_workbook(analysis, out, overwrite=overwrite, progress=progress)
    print(f"Saved {out}.")


@with_settings("Picture", PictureSettings)
def movie(
    results: Results,
    out: Annotated[Path, typer.Option(help=PICTURE_KINDS, show_default=False)],
    overwrite: Replace = False,
    **options: Any,
) -> None:
    """Export a ratio movie or montage, with time stamps, scale bar and colour bar."""
    with reporting() as progress:
        analysis, _ = nte.open_analysis(results, progress=progress)
        legend = nte.export_movie(analysis, out, overwrite=overwrite, progress=progress, **options)
    print(f"Saved {out}.\n{legend}")


def preset(
    source: Annotated[
        Path, typer.Argument(help="A results folder or an experiment.toml.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="The preset, ending in .toml.", show_default=False)],
    overwrite: Replace = False,
) -> None:
    """Save an analysis's settings, without its files and edits, for use with --preset."""
    with reporting() as progress:
        from napari_te.io.experiments import read_experiment
        from napari_te.report.presets import describe_left_out

        own: nte.Analysis | nte.Experiment
        if source.is_dir():
            own, _ = nte.open_analysis(source, progress=progress)
        else:
            own = read_experiment(source)
        left_out = nte.save_preset(own, out, overwrite=overwrite)
    print(f"Saved {out}.{describe_left_out(left_out)}")
