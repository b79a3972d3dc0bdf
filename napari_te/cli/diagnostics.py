"""The commands that answer one question with a table and a figure."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import napari_te as nte
from napari_te.cli.console import reporting
from napari_te.cli.options import Files, Replace, with_settings
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.settings.screening import PlanSettings, ScreenSettings
from napari_te.model.settings.tables import TableSettings

if TYPE_CHECKING:
    import pandas as pd

FigureFolder = Annotated[Path | None, typer.Option(help="A folder for the table and the figure.")]
FIGURE_INCHES = (8, 3.8)


@with_settings("Screen", ScreenSettings, ["target_lags", "unit"])
@with_settings("Reading tables", TableSettings)
def scan(
    files: Files,
    longest: Annotated[
        int | None, typer.Option(help="The longest source lag. Default: a fifth of the movie.")
    ] = None,
    out: FigureFolder = None,
    overwrite: Replace = False,
    **options: Any,
) -> None:
    """Show transfer entropy against the source lag, and where it saturates."""
    with reporting():
        from napari_te.plots.diagnostics import draw_lag_scan

        screening = {name: options.pop(name) for name in ("target_lags", "unit") if name in options}
        found = nte.scan_lags(nte.read_traces(*files, **options), longest, **screening)
        _write_extra(
            out, "lag-scan", found.table, lambda drawing: draw_lag_scan(drawing, found), overwrite
        )
    print(found.summary)


@with_settings("Plan", PlanSettings)
@with_settings("Screen", ScreenSettings, ["lags", "window", "alpha"])
def plan(
    pilot: Annotated[Path | None, typer.Argument(help="A pilot's results folder.")] = None,
    out: FigureFolder = None,
    overwrite: Replace = False,
    **options: Any,
) -> None:
    """Work out how many cells are needed, from a pilot result or an expected effect."""
    with reporting():
        from napari_te.plots.diagnostics import draw_power

        answer = nte.plan(nte.read_result(pilot) if pilot else None, **options)
        _write_extra(
            out, "power", answer.curve, lambda drawing: draw_power(drawing, answer), overwrite
        )
    print(answer.summary)


@with_settings("Controls", TraceSettings, ["reporters", "unmix", "single_dye"])
@with_settings("Reading movies", MovieSettings)
@with_settings("Corrections", MeasureSettings, ["background", "dark", "flat", "saturation"])
def calibrate(out: FigureFolder = None, overwrite: Replace = False, **options: Any) -> None:
    """Fit bleed-through on the control movies that a reporter names."""
    with reporting() as progress:
        import pandas as pd

        from napari_te.plots.diagnostics import draw_calibrations

        fits = nte.calibrate(progress=progress, **options)
        rows = [(f.name, f.own_channel, f.other_channel, f.slope, f.used.sum()) for f in fits]
        table = pd.DataFrame(
            rows, columns=["name", "own_channel", "other_channel", "slope", "cells"]
        )
        _write_extra(
            out, "calibration", table, lambda drawing: draw_calibrations(drawing, fits), overwrite
        )
    print(table.to_string(index=False))


def _write_extra(
    out: Path | None, name: str, table: "pd.DataFrame", draw: Callable[[Any], None], overwrite: bool
) -> None:
    """One table and its figure, beside whatever else is in a folder."""
    if out is None:
        return
    from napari_te.io.tables.writing import write_csv
    from napari_te.plots.drawing import Drawing

    taken = [path.name for path in out.glob(f"{name}.*") if path.suffix in (".csv", ".png")]
    if taken and not overwrite:
        raise nte.InputError(
            f"{out} already has {taken[0]}. Choose another folder, or replace it (--overwrite)."
        )
    drawing = Drawing.new(FIGURE_INCHES)
    draw(drawing)
    out.mkdir(parents=True, exist_ok=True)
    drawing.save(out / f"{name}.png", "png")
    write_csv(out / f"{name}.csv", table)
