"""The stage that measures the control movies, and fits the bleed-through and mixing they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from napari_te.io.cache import Entry
from napari_te.model.drawn_regions import parse_regions
from napari_te.model.errors import InputError
from napari_te.model.measurements import Calibration
from napari_te.model.settings.cells import CellSettings
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import TraceSettings
from napari_te.pipeline.finding import find_all_cells
from napari_te.pipeline.measuring import measure_all
from napari_te.pipeline.opening import Opened, failures_of, open_movies
from napari_te.pipeline.stage import Work
from napari_te.pipeline.tracked import TrackedField, tracked_fields
from napari_te.sensors.calibration import fit_bleed_through

MIXING = "mixing"


@dataclass(frozen=True)
class Control:
    """A movie of cells with one dye."""

    name: str
    """Of what it gives: "ERK: d", "ERK: a", or `MIXING`."""
    path: Path
    dye_channel: str
    other_channels: tuple[str, ...]


@dataclass(frozen=True)
class Calibrated:
    """The output of this stage."""

    fits: tuple[Calibration, ...] = ()
    mixing: tuple[tuple[float, ...], ...] = ()
    entries: tuple[Entry, ...] = ()
    """The cached work on the controls."""

    def fill(self, settings: TraceSettings) -> TraceSettings:
        """The settings with a number for everything that a control stood for."""
        slopes = {fit.name: max(fit.slope, 0) for fit in self.fits}
        reporters = []
        for reporter in settings.reporters:
            fits = {number: f"{reporter.name}: {number}" for number in ("d", "a")}
            fitted = {number: slopes[name] for number, name in fits.items() if name in slopes}
            reporters.append(reporter.changed(**fitted))
        return settings.changed(reporters=reporters, mixing=settings.mixing or self.mixing)


def controls_in(settings: TraceSettings) -> list[Control]:
    """The control movies that stand for numbers which are not given."""
    controls = []
    for reporter in (r for r in settings.reporters if r.needs_calibration):
        fret, donor, acceptor = reporter.channels
        for name, path, channel in (
            ("d", reporter.donor_only, donor),
            ("a", reporter.acceptor_only, acceptor),
        ):
            if path and getattr(reporter, name) is None:
                controls.append(Control(f"{reporter.name}: {name}", path, channel, (fret,)))
    if not settings.mixing:
        dyes = zip(settings.unmix, settings.single_dye, strict=True)
        controls += [Control(MIXING, path, channel, settings.unmix) for channel, path in dyes]
    return controls


def calibrate(
    work: Work,
    opened: Opened,
    *,
    controls: Sequence[Control] = (),
    reading: MovieSettings | None = None,
    cells: CellSettings | None = None,
    measure: MeasureSettings | None = None,
) -> Calibrated:
    """Without controls there is nothing to fit, and no other setting matters."""
    fits, columns, entries = [], [], []
    names = opened.fields[0].movie.channel_names if opened.fields else ()
    for control in controls:
        assert reading and cells and measure
        tracked = _measured(replace(work, scheduler=None), control, names, reading, cells, measure)
        movie, sums = tracked[0].field.movie, tracked[0].sums
        assert sums is not None
        measured = [one.edited().measurements for one in tracked]
        dye, (probe,) = movie.channel(control.dye_channel), sums.recipe.probes
        found = [
            fit_bleed_through(control.name, measured, probe, dye, movie.channel(channel))
            for channel in control.other_channels
        ]
        fits += [fit for fit in found if fit.own_channel != fit.other_channel]
        if control.name == MIXING:
            columns.append([fit.slope for fit in found])
        entries += [entry for one in tracked for entry in one.entries()]
    return Calibrated(tuple(fits), tuple(zip(*columns, strict=True)), tuple(entries))


def _measured(
    work: Work,
    control: Control,
    channel_names: Sequence[str],
    reading: MovieSettings,
    cells: CellSettings,
    measure: MeasureSettings,
) -> tuple[TrackedField, ...]:
    """Control cells are found in their dye's channel, the only one sure to show them."""
    segment = (control.dye_channel,)
    # A region that is empty in the experiment's fields may hold cells here.
    background = "auto" if parse_regions(measure.background) else measure.background
    try:
        inputs = [((str(control.path),), ())]
        opened = open_movies(work, inputs=inputs, reading=reading, join_channels=True)
        ordered = (replace(f, movie=f.movie.ordered_like(channel_names)) for f in opened.fields)
        opened = replace(opened, fields=tuple(ordered))
        cells = cells.changed(segment=segment, diameter=None)
        found = find_all_cells(work, opened, settings=cells, labels=[None])
        measured = measure_all(
            work,
            opened,
            found,
            settings=measure.changed(grow_into=None, align=False, background=background),
            segment=segment,
            wanted=[(("cell",), {*segment, *control.other_channels})],
            unmix=(),
        )
        if failures := failures_of(opened, found, measured):
            raise InputError(next(iter(failures.values())))
    except InputError as error:
        raise InputError(f"The control for {control.name} cannot be used. {error}") from error
    return tracked_fields(opened.fields, found, measured, ())
