"""What can be done to the state: running, editing, undoing, saving, opening and recovering."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_te.io.cache import Cache
from napari_te.io.recovery import Snapshot, hand_work
from napari_te.model.errors import InputError
from napari_te.model.experiment import STEPS, Edit, Experiment
from napari_te.model.movie import Movie
from napari_te.model.progress import Progress
from napari_te.model.reading import TableError
from napari_te.model.settings.movies import MovieSettings
from napari_te.pipeline.analysis import Analysis, analyse
from napari_te.pipeline.curation import StaleEdits
from napari_te.pipeline.locating import locate_movies
from napari_te.pipeline.reopening import open_analysis
from napari_te.pipeline.stage import Work
from napari_te.plugin.history import History
from napari_te.plugin.state import State
from napari_te.plugin.worker import Task, Worker
from napari_te.report.results import save_results, summarised
from napari_te.sensors.proposals import propose_roles

UNDO = "undo"
"""The key of the history in the saved view."""
FORMATS = ("png", "svg")


class Session(State):
    """Whatever takes time is done off the GUI thread, one thing after another."""

    started = Signal()
    view_restored = Signal(dict)
    said = Signal(str, bool)
    """A message, and whether it is an error."""
    edits_stale = Signal(object)
    table_refused = Signal(object)
    leaving = Signal()
    """`reset` is near. What is slow to clear away may go now, so that the window stalls less."""
    reset = Signal()
    """Another analysis begins: nothing that belonged to the last one may stay."""
    stored = Signal()
    """The experiment was saved."""
    fell_behind = Signal()
    """The results did not follow a step within a moment, and are now shown as stale."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cache = Cache.temporary()
        self.layers: dict[str, Callable[[MovieSettings], list[Movie]]] = {}
        self.history = History()
        self.worker, self.side_worker = Worker(self), Worker(self)
        for worker in (self.worker, self.side_worker):
            worker.failed.connect(self.report)
        self._stored, self._results = self.experiment, ""
        self._view_to_restore: dict[str, Any] = {}
        self._until, self._last_said = "data", ""
        self._is_catching_up = False
        self.said.connect(self._remember_said)
        self.worker.busy_changed.connect(self._check_pace)

    @property
    def has_unsaved_edits(self) -> bool:
        """Whether work done by hand would be lost."""
        made = hand_work(self.experiment)
        return any(made.values()) and made != hand_work(self._stored)

    @property
    def has_unsaved_work(self) -> bool:
        """Whether that, or a choice of files and settings, would be lost."""
        changed = bool(self.experiment.inputs) and self.experiment != self._stored
        return changed or self.has_unsaved_edits

    def shown_state(self, step: str) -> str:
        """Like `state`, but results that follow a step within a moment never look stale."""
        state = self.state(step)
        return "done" if state == "stale" and self._is_catching_up else state

    def new(self) -> None:
        """Start over."""
        if not self.worker.holds_up(self.new):
            self.worker.cancel()
            self._replace(Experiment())
            self.said.emit("", False)

    def start_anew(
        self, make: Callable[[Progress], Experiment], until: str = "data", note: str = ""
    ) -> None:
        """Replace the experiment with one that takes a while to make."""

        def adopt(experiment: Experiment) -> None:
            self._replace(experiment)
            self.run(until, note)

        self._open(make, adopt)

    def run(self, until: str, note: str = "") -> None:
        """Bring the analysis up to a step."""
        if self.worker.holds_up(lambda: self.run(until, note or self._last_said)):
            return None
        if not self.experiment.inputs:
            self.worker.cancel()
            self._until = "data"
            return self._adopt(None)
        self._until = until
        self.started.emit()
        self.said.emit(note, False)
        return self.worker.start(self._task(until), self._finished)

    def aside(self, task: Task, then: Callable[[Any], None]) -> None:
        """Do something short, such as a preview or an export, without stopping a run."""
        history = self.history

        def unless_replaced(outcome: Any) -> None:
            if self.history is history:
                then(outcome)

        self.side_worker.start(task, unless_replaced, must_finish=True)

    def edit(self, make: Callable[[], Edit]) -> None:
        """Add an edit, and redo what it touches."""
        try:
            self.add_edits([make()])
        except InputError as error:
            self.report(error)

    def add_edits(self, edits: Iterable[Edit]) -> None:
        """Add many edits as one step."""
        self.apply(self.experiment.with_edits(edits))

    def apply(self, experiment: Experiment) -> None:
        """Take an experiment as one step that can be undone, and redo what it touches."""
        if experiment != self.experiment:
            self.history.record(self.experiment, experiment)
            self._redo(experiment)

    def undo(self) -> None:
        """Take back the last step."""
        self._redo(self.history.undo(self.experiment))

    def discard(self, stale: StaleEdits) -> None:
        """Go on without the edits that no longer fit."""
        self.set_experiment(self.history.without(stale.edits, self.experiment))
        self.run(self._until)

    def forget_fields(self) -> None:
        """Have the inputs opened anew, because a layer has changed; the cached work stays."""
        if self.analysis is not None and self.analysis.fields:
            self._adopt(None)

    def save(self, folder: Path, overwrite: bool = False) -> None:
        """Write the results folder, after bringing stale results up to date."""
        if self.worker.holds_up(lambda: self.save(folder, overwrite)):
            return None
        if (previous := self.analysis) is None:
            return self.report(InputError("There is nothing to save yet. Add movies or tables."))
        is_stale, view = previous.experiment != self.experiment, self.snapshot().view
        update = self._task(self._step_reached())

        def work(progress: Progress) -> Analysis:
            analysis = update(progress) if is_stale else previous
            save_results(
                analysis, folder, overwrite=overwrite, formats=FORMATS, view=view, progress=progress
            )
            return analysis

        def done(analysis: Analysis) -> None:
            self._results = str(folder.absolute())
            self.mark_stored(analysis.experiment)
            if analysis is not self.analysis:
                self._adopt(analysis)
            self.said.emit(f"Saved in {folder}. The report is report.html.", False)

        return self.worker.start(work, done, "Saving", must_finish=True)

    def mark_stored(self, experiment: Experiment) -> None:
        """This experiment is safe in a file."""
        self._stored = experiment
        self.stored.emit()

    def open(self, folder: Path) -> None:
        """Restore a saved analysis."""

        def done(outcome: tuple[Analysis, dict[str, Any]]) -> None:
            analysis, view = outcome
            self._replace(analysis.experiment, analysis, view, folder)
            missing = [field.missing for field in analysis.fields if field.missing]
            more = f" So it is with {len(missing) - 1} more." * (len(missing) > 1)
            ask = f"{''.join(missing[:1])}{more} The results open as they were saved."
            self.said.emit(ask if missing else f"Opened {folder}.", bool(missing))

        self._open(partial(self._read, folder), done)

    def snapshot(self) -> Snapshot:
        """What a recovery copy holds."""
        view = self.view | {UNDO: self.history.to_json(self.experiment)}
        return Snapshot(self.experiment, self._step_reached(), view, self._results)

    def recover(self, snapshot: Snapshot, then: Callable[[], None]) -> None:
        """Take up a recovery copy, call `then`, and work its results out again."""
        folder = Path(snapshot.results) if snapshot.results else None

        def saved(progress: Progress) -> Analysis | None:
            with suppress(InputError, OSError):  # the folder only saves time
                return self._read(folder, progress)[0] if folder else None
            return None

        def done(analysis: Analysis | None) -> None:
            self._replace(snapshot.experiment, analysis, snapshot.view, folder)
            self.mark_stored(analysis.experiment if analysis else Experiment())
            self._until, self._view_to_restore = snapshot.step, snapshot.view
            then()
            self.run(snapshot.step, "Your work is recovered. It is not saved yet.")

        self._open(saved, done)

    def locate(self, folder: Path) -> None:
        """Look for missing movies in a folder."""
        if (analysis := self.analysis) is not None:
            self.said.emit("", False)
            self.worker.start(
                lambda progress: locate_movies(analysis, folder, progress),
                lambda found: self._adopt(found, found.experiment),
            )

    def report(self, error: BaseException) -> None:
        """Show a problem as a message."""
        if isinstance(error, StaleEdits):
            self.edits_stale.emit(error)
        elif isinstance(error, TableError):
            self.table_refused.emit(error)
            asking = "Answer the highlighted question about the table."
            self.said.emit(asking if error.questions else str(error), True)
        elif isinstance(error, InputError | OSError):
            self.said.emit(str(error), True)
        else:
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            self.said.emit(
                f"Something went wrong that is not your fault: {error!r}. Your results are"
                " unchanged.",
                True,
            )

    def _task(self, until: str) -> Callable[[Progress], Analysis]:
        """Takes the analysis as it is now up to a step, with the settings as they are now."""
        experiment, previous = self.experiment, self.analysis
        work = partial(Work, self.cache, self.layers)
        return lambda progress: summarised(analyse(experiment, work(progress), until, previous))

    def _open(self, read: Task, take_up: Callable[[Any], None]) -> None:
        """Read what replaces the analysis, clear away, and take it up in a turn of its own."""

        def clear_away(outcome: Any) -> None:
            self.leaving.emit()
            self.worker.start(lambda _: outcome, take_up, "Opening", must_finish=True)

        self.worker.start(read, clear_away, "Opening", must_finish=True)

    def _read(self, folder: Path, progress: Progress) -> tuple[Analysis, dict[str, Any]]:
        analysis, view = open_analysis(folder, self.cache, progress=progress)
        return summarised(analysis), view

    def _replace(
        self,
        experiment: Experiment,
        analysis: Analysis | None = None,
        view: dict[str, Any] | None = None,
        results: Path | None = None,
    ) -> None:
        """Drop all that belonged to the last analysis."""
        self.history = History.from_json((view or {}).get(UNDO, ()), experiment)
        self._stored, self._results = experiment, str(results.absolute()) if results else ""
        self._until, self._view_to_restore = "data", {}
        self.cache = self.cache.reading(results) if results else self.cache
        self.select(None)
        self.set_frame(0)
        self.reset.emit()
        self._adopt(analysis, experiment)
        if view is not None:
            self.view_restored.emit(view)

    def _step_reached(self) -> str:
        """Or about to be, by the run that is under way."""
        if self.analysis is not None and "screen" in self.analysis.done:
            return "screen"  # even if that gave no result
        steps = [self.analysis.step if self.analysis else "data"]
        steps += [self._until] * (self.worker.busy or self.analysis is None)
        return max(steps, key=STEPS.index)

    def _redo(self, experiment: Experiment) -> None:
        self._is_catching_up = "stale" not in map(self.shown_state, STEPS)
        self.set_experiment(experiment)
        self.run(self._step_reached())
        self._check_pace()

    def _check_pace(self) -> None:
        if self._is_catching_up and (self.worker.is_slow or not self.worker.busy):
            self._is_catching_up = False
            if "stale" in map(self.state, STEPS):
                self.fell_behind.emit()

    def _remember_said(self, text: str, is_error: bool) -> None:
        self._last_said = text

    def _finished(self, analysis: Analysis) -> None:
        experiment, before = self.experiment, self.analysis
        proposed = experiment.cells.segment or experiment.traces.reporters
        if analysis.step == "data" and not proposed:
            segment, reporters = propose_roles(analysis.fields[0].movie.channel_names)
            is_stored = experiment == self._stored
            experiment = experiment.with_options({"segment": segment, "reporters": reporters})
            self._stored = experiment if is_stored else self._stored
        # Settings that cannot be screened leave the last result of these traces in place, as stale.
        if not (analysis.problem and before and before.traces is analysis.traces and before.result):
            self._adopt(analysis, experiment)
        if self._view_to_restore:
            view, self._view_to_restore = self._view_to_restore, {}
            self.view_restored.emit(view)
        problems = analysis.left_out
        if analysis.problem or problems:
            self.said.emit(" ".join([analysis.problem, *problems[:2]]).strip(), True)
