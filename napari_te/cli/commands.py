"""The commands."""

import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import napari_te as nte
from napari_te.cli.console import BAD_INPUT, SOME_FIELDS_FAILED, complain, reporting
from napari_te.cli.diagnostics import calibrate, plan, scan
from napari_te.cli.exports import excel, movie, preset
from napari_te.cli.options import Files, with_flags_of, with_settings
from napari_te.model.experiment import Experiment, Input
from napari_te.model.settings.cells import CellSettings
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import QualitySettings, TraceSettings
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.settings.tables import TableSettings
from napari_te.model.settings.workbench import (
    FeatureSettings,
    GateSettings,
    LayoutSettings,
    OutputSettings,
)
from napari_te.pipeline.processes import start_early

if TYPE_CHECKING:
    from napari_te.pipeline.analysis import Analysis

app = typer.Typer(
    help="From time-lapse movies or tables of traces to time-resolved transfer entropy.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
Out = Annotated[Path, typer.Option(help="The results folder.", show_default=False)]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Move other files that are in the way to earlier/.")
]
Formats = Annotated[str, typer.Option(help="The figures' formats: any of png,svg,pdf.")]
Preset = Annotated[
    Path | None,
    typer.Option(help="A file of settings, from the command preset or the panel. Flags win."),
]
View = Annotated[bool, typer.Option("--view", help="Open the result in napari.")]
DiscardEdits = Annotated[
    bool, typer.Option("--discard-edits", help="Run without the edits that the folder has.")
]
PER_FILE = "Inputs: one value for all files, or one for each: with commas, or the flag repeated"
PER_TABLE = ("condition", "replicate", "stimulus_frame")


def _run_into(
    *inputs: str | Experiment,
    out: Out,
    overwrite: Overwrite = False,
    discard_edits: DiscardEdits = False,
    formats: Formats = "png",
    preset: Preset = None,
    view: View = False,
    **options: Any,
) -> None:
    """What all commands that make a results folder do."""
    with reporting() as progress:
        analysis = nte.run(
            *inputs,
            out=out,
            overwrite=overwrite,
            discard_edits=discard_edits,
            formats=formats,
            preset=preset,
            progress=progress,
            **options,
        )
    _finish(analysis, out, view)


def _finish(analysis: "Analysis", out: Path, view: bool) -> None:
    from napari_te.report.describe import describe_traces
    from napari_te.report.links import describe_result
    from napari_te.report.one_reporter import describe_one_reporter

    print(describe_traces(analysis))
    if analysis.result is not None:
        print(describe_result(analysis.result))
    elif not analysis.problem:
        print(describe_one_reporter(analysis, flags=True))
    if not analysis.problem:
        print(f"Saved in {out}. Start with report.html.")
    for sentence in analysis.left_out:
        complain(sentence)
    if analysis.problem:
        complain(f"{analysis.problem} The traces are saved in {out}.")
    if view:
        subprocess.run(
            [sys.executable, "-m", "napari", "--plugin", "napari-te", str(out)], check=False
        )
    if analysis.failures or analysis.problem:
        raise typer.Exit(BAD_INPUT if analysis.problem else SOME_FIELDS_FAILED)


@app.callback(invoke_without_command=True)
def show_version(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"napari-te {nte.__version__}")


@app.command()
def demo(
    out: Out = Path("demo"),
    view: View = False,
    overwrite: Overwrite = False,
    discard_edits: DiscardEdits = False,
) -> None:
    """Simulate movies with a known link, and find it from the pixels alone."""
    with reporting() as progress:
        from napari_te.pipeline.demo import DEMO, simulated_experiment
        from napari_te.report.planted import planted_link

        experiment = simulated_experiment(out.absolute() / "simulated-movies", progress=progress)
    print(planted_link(DEMO))
    _run_into(experiment, out=out, view=view, overwrite=overwrite, discard_edits=discard_edits)


@app.command()
@with_flags_of(_run_into)
@with_settings(PER_FILE, Input, (*PER_TABLE, "labels", "positions"))
@with_settings("Reading movies", MovieSettings)
@with_settings("Reading tables", TableSettings)
@with_settings("Cells", CellSettings)
@with_settings("Corrections", MeasureSettings)
@with_settings("Traces", TraceSettings)
@with_settings("Quality control", QualitySettings)
@with_settings("Events and conditions", LayoutSettings)
@with_settings("Features and gates", FeatureSettings)
@with_settings("Features and gates", GateSettings)
@with_settings("Options", OutputSettings)
@with_settings("Screen", ScreenSettings)
def run(
    files: Files,
    *,
    scheduler: Annotated[str | None, typer.Option(help="The address of a dask cluster.")] = None,
    **options: Any,
) -> None:
    """Segment, track, extract and screen movies, or run an experiment.toml."""
    if not scheduler:
        start_early(files)
    _run_into(*files, scheduler=scheduler, **options)


@app.command()
@with_flags_of(_run_into)
@with_settings("Screen", ScreenSettings)
@with_settings(PER_FILE, Input, PER_TABLE)
@with_settings("Reading tables", TableSettings)
@with_settings("Reading tables", MovieSettings, ["interval"])
@with_settings("Tables of channel intensities", TraceSettings)
@with_settings("Events and conditions", LayoutSettings)
@with_settings("Features and gates", FeatureSettings)
@with_settings("Features and gates", GateSettings)
@with_settings("Options", OutputSettings)
def screen(files: Files, **options: Any) -> None:
    """Screen tables of traces. Several conditions are compared."""
    _run_into(*files, **options)


@app.command()
@with_settings(PER_FILE, Input, PER_TABLE)
@with_settings("Reading movies", MovieSettings)
@with_settings("Reading tables", TableSettings)
def inspect(files: Files, **options: Any) -> None:
    """Show how files are read: a movie's axes, channels and times, or a table's columns."""
    with reporting() as progress:
        from napari_te.io.cache import Cache
        from napari_te.pipeline.analysis import analyse
        from napari_te.pipeline.arguments import build_experiment
        from napari_te.pipeline.saving import readings_of
        from napari_te.pipeline.stage import Work
        from napari_te.report.describe import describe_inputs
        from napari_te.report.readings import describe_readings, sketch_as_text

        work = Work(Cache.temporary(), progress=progress)
        try:
            analysis = analyse(build_experiment(files, options), work, until="data")
        except nte.TableError as error:
            print(describe_readings(error.readings), end="")
            raise
    if analysis.traces is not None:
        print(describe_readings(readings_of(analysis)) + sketch_as_text(analysis.traces))
    print(describe_inputs(analysis))


@app.command()
@with_flags_of(_run_into)
def paper(**options: Any) -> None:
    """Fetch the traces of Imaizumi et al. (2022) and compare wild type and mutant."""
    with reporting():
        from napari_te.io.samples import CREDIT

        print(CREDIT)
        experiment = nte.paper_experiment()
    _run_into(experiment, **options)


for command in (scan, plan, calibrate, excel, movie, preset):
    app.command()(command)
