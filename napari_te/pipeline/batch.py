"""A whole run into a results folder, which a later run can resume and whose edits it keeps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from napari_te.io import folder as results_folder
from napari_te.io.cache import Cache, Entry
from napari_te.io.experiments import path_finder
from napari_te.io.identity import Files
from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit, Experiment
from napari_te.pipeline.analysis import Analysis, analyse
from napari_te.pipeline.curation import StaleEdits
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.opening import all_paths, expand, holds_tables
from napari_te.pipeline.saving import MAIN_FILES
from napari_te.pipeline.stage import Work


@contextmanager
def running_into(
    out: Path,
    experiment: Experiment,
    *,
    overwrite: bool,
    discard_edits: bool,
    **means: Any,
) -> Iterator[Analysis]:
    """Analyse with the folder as the cache, and the other `means` of a `Work`.

    The folder stays locked while the caller saves.
    """
    with results_folder.locked(out):
        results_folder.finish_moving(out)
        results_folder.check_destination(out, MAIN_FILES, overwrite)
        work = Work(Cache(out / results_folder.WORK), **means)
        inherited: list[Edit] = []
        try:
            inherited = [] if discard_edits else _edits_to_inherit(out, experiment, work.cache)
            analysis = analyse(experiment.with_edits(inherited), work)
        except StaleEdits as stale:
            if set(stale.edits) <= set(experiment.edits):
                raise
            raise InputError(
                f"{out} has edits made by hand, and {stale.cause} Go back to the earlier inputs and"
                " settings, choose another folder, or run without them (--discard-edits): the"
                f" result that has them then moves to {results_folder.EARLIER}/."
            ) from stale
        if analysis.problem:
            _refuse_to_save(analysis, out)
        yield analysis


def _edits_to_inherit(out: Path, experiment: Experiment, cache: Cache) -> list[Edit]:
    """Edits belong to the folder: those that were added after the experiment's own still apply."""
    try:
        manifest = results_folder.read_manifest(out)
        saved = [Edit(**edit) for edit in manifest["experiment"]["edits"]]
    except (InputError, KeyError):
        return []
    bare, given = ([e.changed(basis="") for e in edits] for edits in (saved, experiment.edits))
    if set(bare) <= set(given):
        return []
    if bare[: len(given)] != given:
        lacking = [edit for edit, plain in zip(saved, bare, strict=True) if plain not in given]
        raise StaleEdits(lacking, "the experiment has other edits")
    later = saved[len(given) :]
    if manifest["fields"] and not holds_tables(experiment):
        return [_with_basis(edit, manifest, cache) for edit in later]
    if manifest["fields"] or not _has_tables(experiment, manifest, path_finder(out, manifest)):
        raise StaleEdits(later, "they were made on other inputs")
    return later


def _with_basis(edit: Edit, manifest: dict[str, Any], cache: Cache) -> Edit:
    """An edit that was written without one was meant for the outlines that it was saved with."""
    for field in manifest["fields"]:
        if field["name"] == edit.field and not edit.basis:
            with suppress(InputError):
                outlines = Outlines(Entry(cache, field["cells_key"]), edit.field, field["shape"][0])
                return edit.changed(basis=outlines.basis)
    return edit


def _has_tables(
    experiment: Experiment, manifest: dict[str, Any], find: Callable[[str], str]
) -> bool:
    """Are the saved tables among the inputs? In other tables the same ids are other cells."""
    paths = all_paths(experiment.inputs)
    if saved := manifest["sources"].get("open"):
        return {table["content"] for table in saved} <= {Files([p]).identity() for p in paths}
    files = [find(file) for row in manifest["experiment"]["inputs"] for file in row["files"]]
    return set(expand(files)) <= set(paths)


def _refuse_to_save(analysis: Analysis, out: Path) -> None:
    """Traces that cannot be screened are worth saving, but not in place of a finished result."""
    if (out / "te.csv").exists():
        raise InputError(
            f"{analysis.problem} The earlier result in {out} stays; the traces were not saved."
        )
    if analysis.of_tables and analysis.traces is not None and len(analysis.traces.reporters) > 1:
        raise InputError(analysis.problem)
