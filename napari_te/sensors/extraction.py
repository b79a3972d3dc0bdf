"""From one field's channel sums, or from a table of channel intensities, to reporter traces."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from napari_te.model.errors import InputError
from napari_te.model.long_form import PLACE
from napari_te.model.measurements import Columns, Measurements, Probe
from napari_te.model.settings.reporters import QualitySettings, TraceSettings
from napari_te.model.sparse import Sparse, check_size
from napari_te.model.timegrid import usual_interval
from napari_te.model.traces import Traces
from napari_te.sensors.formulas import Formula, bind
from napari_te.sensors.quality import bad_cells, bad_frames, fragmentation_notes


def field_traces(
    measured: Measurements,
    settings: TraceSettings,
    quality: QualitySettings,
) -> Traces:
    """The traces of one field, checked for quality."""
    order = np.lexsort((measured.columns["frame"], measured.columns["cell"]))
    rows = {name: column[order] for name, column in measured.columns.items()}
    cells, owners = np.unique(rows["cell"], return_inverse=True)

    def means(probe: Probe) -> dict[int, np.ndarray]:
        pixels = rows[probe.column("pixels")]
        pixels = np.where(pixels > 0, pixels, np.nan)
        return {channel: rows[probe.column(channel)] / pixels for channel in probe.channels}

    formulas = bind(settings, measured.channel_names, measured.field)
    values = np.array([formula(means) for formula in formulas])
    gaps = bad_frames(rows, formulas, values, quality)
    reasons = bad_cells(rows, owners, formulas, values, gaps, quality)
    is_kept = (reasons == "")[owners]
    for mask in gaps.values():
        mask &= is_kept  # an excluded cell keeps all its values, to be restored
        values[:, mask] = np.nan
    for fault, frames in measured.spoilt.items():  # the other channels' reporters keep their values
        gaps[fault] = np.isin(rows["frame"], frames) & is_kept

    check_size(len(formulas), len(cells), measured.n_frames)
    stored = partial(
        Sparse,
        (len(cells), measured.n_frames),
        owners.astype(np.int32),
        rows["frame"].astype(np.int32),
    )
    traces = Traces.from_arrays(
        stored({f.reporter.name: column for f, column in zip(formulas, values, strict=True)}),
        measured.times,
        field=measured.field,
        cell=cells,
        time_unit="frame" if measured.times is None else "s",
    )
    return replace(
        traces,
        cells=traces.cells.assign(excluded=reasons.astype(str)),
        gaps=stored(gaps),
        measures=stored(_measures(measured, rows, formulas)),
        delays=_delays(measured, formulas),
        notes=(*measured.notes, *fragmentation_notes(rows, owners, measured.field)),
    )


def channel_measures(channel: str) -> tuple[str, str]:
    """The measures of a channel that a sensor uses: its raw mean in a cell, and its background."""
    return f"expression {channel}", f"background {channel}"


def _measures(measured: Measurements, rows: Columns, formulas: Sequence[Formula]) -> Columns:
    measures = {name: rows[name] for name in (*PLACE, *measured.measures)}
    for channel, probes in _probes_by_channel(formulas).items():
        expression, background = channel_measures(measured.channel_names[channel])
        pixels, sums = (sum(rows[p.column(part)] for p in probes) for part in ("pixels", channel))
        measures[background] = rows[f"background {channel}"]
        measures[expression] = sums / np.where(pixels, pixels, np.nan) + measures[background]
    return measures


def _probes_by_channel(formulas: Sequence[Formula]) -> dict[int, list[Probe]]:
    """Those of the first sensor that uses each channel."""
    probes = {c: formula.probes for formula in reversed(formulas) for c in formula.channels}
    return dict(sorted(probes.items()))


def apply_formulas(intensities: Traces, settings: TraceSettings) -> Traces:
    """Reporters from traces of channel intensities, such as Fiji's Multi Measure gives."""
    columns = [*intensities.reporters, *intensities.measures]
    formulas = bind(settings, columns, "The table")
    for formula in formulas:
        if formula.reporter.kind == "ktr":
            raise InputError(
                f"A table has no ring and nucleus. Write {formula.reporter.name} as the ratio of "
                "its cytoplasm column to its nucleus column."
            )
    values = [
        f(lambda probe: {c: intensities[columns[c]] for c in probe.channels}) for f in formulas
    ]
    names = tuple(formula.reporter.name for formula in formulas)
    return replace(
        intensities, reporters=names, values=np.array(values), delays={}, from_measures={}
    )


def _delays(measured: Measurements, formulas: Sequence[Formula]) -> dict[str, float]:
    if measured.channel_delays is None or measured.times is None or measured.n_frames < 2:
        return {}
    shares = measured.channel_delays / usual_interval(measured.times)
    return {f.reporter.name: float(shares[f.channels].mean()) for f in formulas}
