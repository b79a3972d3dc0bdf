"""Measuring the control movies, and filling in the bleed-through and mixing that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from napari_te.io.cache import Cache
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.measurements import Calibration, Probe
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.reporters import TraceSettings
from napari_te.pipeline.fields import FieldJob
from napari_te.pipeline.inputs import open_fields
from napari_te.pipeline.scheduling import run_fields
from napari_te.sensors.calibration import fit_bleed_through


@dataclass
class Calibrator:
    """Collects the fits and the cached work behind them."""

    experiment: Experiment
    cache: Cache
    progress: Progress
    fits: list[Calibration] = field(default_factory=list)
    jobs: list[FieldJob] = field(default_factory=list)

    def settings(self) -> TraceSettings:
        """The trace settings with a number for everything that a control stood for."""
        settings = self.experiment.traces
        reporters = []
        for reporter in settings.reporters:
            if reporter.needs_calibration:
                fret, donor, acceptor = reporter.channels
                for name, control, own in (
                    ("d", reporter.donor_only, donor),
                    ("a", reporter.acceptor_only, acceptor),
                ):
                    if control and getattr(reporter, name) is None:
                        (slope,) = self._fit(f"{reporter.name}: {name}", control, own, [fret])
                        reporter = reporter.changed(**{name: max(slope, 0)})
            reporters.append(reporter)
        mixing: Sequence[Sequence[float]] = settings.mixing
        if settings.single_dye and not mixing:
            dyes = zip(settings.unmix, settings.single_dye, strict=True)
            mixing = list(
                zip(
                    *(self._fit("mixing", path, own, settings.unmix) for own, path in dyes),
                    strict=True,
                )
            )
        return settings.changed(reporters=reporters, mixing=mixing)

    def _fit(self, name: str, control: Path, own: str, others: Sequence[str]) -> list[float]:
        """Control cells are found in their dye's own channel, the only one sure to show them."""
        options = {
            "inputs": [Input(files=control)],
            "segment": [own],
            "diameter": None,
            "grow_into": None,
        }
        experiment = self.experiment.with_options(options | {"edits": (), "align": False})
        fields, failures = open_fields(experiment, {})
        movie = fields[0].movie
        probe = Probe("cell", tuple(sorted({movie.channel(channel) for channel in (own, *others)})))
        jobs = [
            FieldJob(field, experiment, self.cache, probes=(probe,)).keyed() for field in fields
        ]
        if problems := [*failures.values(), *filter(None, run_fields(jobs, True, self.progress))]:
            raise InputError(f"The control for {name} cannot be used. {problems[0]}")
        self.jobs += jobs
        measured = [job.measurements() for job in jobs]
        fits = [
            fit_bleed_through(name, measured, probe, movie.channel(own), movie.channel(c))
            for c in others
        ]
        self.fits += [fit for fit in fits if fit.own_channel != fit.other_channel]
        return [fit.slope for fit in fits]


def calibrate(progress: Progress = no_progress, **options: Any) -> list[Calibration]:
    """Fit the bleed-through that the control movies in `reporters` or `single_dye` stand for."""
    calibrator = Calibrator(Experiment().with_options(options), Cache.temporary(), progress)
    calibrator.settings()
    if not calibrator.fits:
        raise InputError(
            "Name control movies, as in"
            " Gi=corrected:1/0/2,donor_only=cfp.tif,acceptor_only=yfp.tif."
        )
    return calibrator.fits
