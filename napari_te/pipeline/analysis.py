"""An analysis, and the orchestrator that all front ends use."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from napari_te.entropy.replicates import compare_features
from napari_te.model.experiment import STEPS, Experiment
from napari_te.model.measurements import Calibration
from napari_te.model.names import with_first
from napari_te.model.result import Result
from napari_te.model.settings.reporters import TraceSettings
from napari_te.model.traces import Traces
from napari_te.pipeline.checks import check_ahead
from napari_te.pipeline.opening import Field, failures_of, holds_tables
from napari_te.pipeline.stage import Done, Stage, Work, produce, stage_named, still_valid
from napari_te.pipeline.stages import FROM_MOVIES, FROM_TABLES
from napari_te.pipeline.traces import Screened, left_out
from napari_te.pipeline.tracked import TrackedField, tracked_fields
from napari_te.sensors.features import MAIN_FEATURES


def analyse(
    experiment: Experiment, work: Work, until: str = "screen", previous: "Analysis | None" = None
) -> "Analysis":
    """Take an experiment up to a step, redoing nothing that `previous` or the cache still holds."""
    if previous is None or not previous.is_current("data", experiment):
        start = Analysis(experiment, holds_tables(experiment), {})
        previous = previous if previous and previous.of_tables == start.of_tables else start
    stages = previous.stages
    if previous.of_tables and until != "screen":
        until = "traces"  # reading a table gives them
    wanted = [stage.name for stage in previous.stages_until(until)]

    done = still_valid(stages, previous.done, previous.experiment, experiment)
    if "measure" in wanted and "measure" not in done:
        # Saved outlines may be of another version or movie. Those that fit are in the cache.
        done = still_valid(stages, done, experiment, experiment, redo=["find cells"])
    work = replace(work, earlier=previous.outputs_with_settings_of(experiment))
    for name in wanted:
        if name not in done:
            produce(name, stages, done, experiment, work)
        if name == "open" and "find cells" in wanted and "find cells" not in done:
            check_ahead(experiment, done["open"].output, work, until)
    return Analysis(experiment, previous.of_tables, done)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """An experiment, and the outputs of the stages that are done. All else is read from those."""

    experiment: Experiment
    of_tables: bool
    done: Mapping[str, Done]

    def __repr__(self) -> str:
        return f"<Analysis of {len(self.experiment.inputs)} input(s), done up to {self.step!r}>"

    @property
    def traces(self) -> Traces | None:
        """With the edits, the baseline correction and the gates."""
        return gated.traces if (gated := self.output("gate")) else None

    @property
    def cells(self) -> pd.DataFrame | None:
        """As cells.csv: each cell's measures and features, row for row with `traces`."""
        return gated.cells if (gated := self.output("gate")) else None

    @cached_property
    def cell_comparison(self) -> pd.DataFrame | None:
        """As cell_comparison.csv: features between conditions, tested on the replicates."""
        if self.traces is None or len(self.traces.conditions) < 2:
            return None
        return compare_features(self.cells, self.compared_features, self.reference_first)

    @property
    def compared_features(self) -> tuple[str, ...]:
        """Those that were asked for, or else the main ones of each reporter."""
        assert self.traces is not None
        return self.experiment.features.compare or tuple(
            f"{name}_{feature}" for name in self.traces.reporters for feature in MAIN_FEATURES
        )

    @property
    def reference_first(self) -> list[str]:
        """The conditions, with the negative control first if there is one."""
        assert self.traces is not None
        return with_first(self.traces.conditions, self.experiment.screen.control)

    @property
    def result(self) -> Result | None:
        """The estimates and verdicts."""
        return self.output("screen", Screened()).result

    @property
    def problem(self) -> str:
        """Why the traces could not be screened."""
        return self.output("screen", Screened()).problem

    @property
    def calibrations(self) -> tuple[Calibration, ...]:
        """The fits on control movies."""
        return self.output("calibrate").fits if "calibrate" in self.done else ()

    @property
    def calibrated(self) -> TraceSettings:
        """The trace settings, with a number for everything that a control stood for."""
        settings = self.experiment.traces
        return self.output("calibrate").fill(settings) if "calibrate" in self.done else settings

    @property
    def fields(self) -> tuple[Field, ...]:
        """The movies; none for tables."""
        return () if self.of_tables else self.output("open").fields

    @cached_property
    def tracked(self) -> tuple[TrackedField, ...]:
        """The fields whose cells were found."""
        if "find cells" not in self.done:
            return ()
        found, measured = self.output("find cells"), self.output("measure")
        return tracked_fields(self.fields, found, measured, self.experiment.edits)

    @property
    def failures(self) -> dict[str, str]:
        """Why each file or field that is left out could not be used."""
        names = () if self.of_tables else ("open", "find cells", "measure")
        return failures_of(*(self.output(name) for name in names if name in self.done))

    @property
    def left_out(self) -> list[str]:
        """The `failures`, a sentence each."""
        return left_out(self.failures)

    @property
    def stages(self) -> tuple[Stage, ...]:
        """Those for its kind of input."""
        return FROM_TABLES if self.of_tables else FROM_MOVIES

    @property
    def step(self) -> str:
        """The last of `STEPS` that is done."""
        steps = STEPS if self.result is not None else STEPS[:-1]
        return next(
            step
            for step in reversed(steps)
            if all(stage.name in self.done for stage in self.stages_until(step))
        )

    def stages_until(self, step: str) -> list[Stage]:
        """Those of a step and of the steps before it."""
        return [stage for stage in self.stages if STEPS.index(stage.step) <= STEPS.index(step)]

    def is_current(self, step: str, experiment: Experiment) -> bool:
        """Is this step done, with the settings that `experiment` has for it?"""
        return STEPS.index(self.step) >= STEPS.index(step) and all(
            stage.is_same(self.experiment, experiment) for stage in self.stages_until(step)
        )

    def settings_of(self, stage: str) -> dict[str, Any]:
        """What a stage sees of the experiment."""
        return stage_named(stage, self.stages).settings(self.experiment)

    def output(self, stage: str, default: Any = None) -> Any:
        """What a stage gave, if it is done."""
        return self.done[stage].output if stage in self.done else default

    def outputs_with_settings_of(self, experiment: Experiment) -> dict[str, Any]:
        """By name, those of the stages whose own settings are the same in another experiment."""
        same = (stage for stage in self.stages if stage.is_same(self.experiment, experiment))
        return {stage.name: self.output(stage.name) for stage in same}

    def with_result(self, result: Result) -> "Analysis":
        """With the same result in another form, such as with its summary."""
        screened = replace(self.done["screen"], output=Screened(result))
        return replace(self, done={**self.done, "screen": screened})
