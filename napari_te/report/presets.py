"""A preset from an analysis, and what to tell of it."""

from collections.abc import Sequence

from napari_te.model.experiment import Experiment
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.stage import stage_named


def with_fitted_numbers(experiment: Experiment, analysis: Analysis | None) -> Experiment:
    """With what the control movies gave, if the analysis has it for these settings."""
    if analysis is None or analysis.of_tables or "calibrate" not in analysis.done:
        return experiment
    if not stage_named("calibrate", analysis.stages).is_same(analysis.experiment, experiment):
        return experiment
    return experiment.changed(traces=analysis.output("calibrate").fill(experiment.traces))


def describe_left_out(titles: Sequence[str]) -> str:
    """A sentence to append, or ""."""
    return f" Left out, as they belong to this dataset: {', '.join(titles)}." if titles else ""
