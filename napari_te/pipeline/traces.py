"""The stages that work on traces: extract, exclude, baseline and screen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from napari_te.entropy import screening
from napari_te.model.errors import InputError
from napari_te.model.experiment import BY_HAND, Edit, Input, picks_among
from napari_te.model.result import Result
from napari_te.model.settings.reporters import QualitySettings, TraceSettings
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.traces import Traces
from napari_te.pipeline.calibration import Calibrated
from napari_te.pipeline.curation import StaleEdits, check_fields
from napari_te.pipeline.finding import Outlines
from napari_te.pipeline.measuring import Sums
from napari_te.pipeline.opening import Opened, failures_of
from napari_te.pipeline.placing import check_copies, check_stimuli, place
from napari_te.pipeline.scheduling import PerField
from napari_te.pipeline.stage import Work
from napari_te.pipeline.tracked import tracked_fields
from napari_te.sensors.baseline import correct_baseline
from napari_te.sensors.extraction import field_traces
from napari_te.sensors.gating import NOTHING_BY_HAND, ByHand, Gated
from napari_te.sensors.quality import count_exclusions

NO_SUCH_CELL = "they match no cell"


@dataclass(frozen=True)
class Extracted:
    """Traces before the baseline, and what is needed to match edits to their cells."""

    traces: Traces
    has_outlines: bool = False
    failed: frozenset[str] = frozenset()
    """The fields that are left out. Their edits wait."""
    removed: frozenset[tuple[str, str]] = frozenset()
    """The field and id of each cell that an edit of the outlines did away with."""
    corrected_with: tuple[TraceSettings, str | None] | None = None
    """Format 1 kept a table's traces only after the baseline: with these settings and control."""
    by_hand: ByHand = NOTHING_BY_HAND


@dataclass(frozen=True)
class Screened:
    """A result, or why there is none. One reporter gives neither."""

    result: Result | None = None
    problem: str = ""


def extract(
    work: Work,
    opened: Opened,
    calibrated: Calibrated,
    found: PerField[Outlines],
    measured: PerField[Sums],
    *,
    inputs: Sequence[Input],
    formulas: TraceSettings,
    quality: QualitySettings,
    edits: Sequence[Edit],
) -> Extracted:
    """From each field's sums, through the edits of its outlines, to the traces of all fields."""
    check_stimuli(inputs)
    check_copies(opened, inputs)
    formulas, parts = calibrated.fill(formulas), []
    unmatched: list[Edit] = []
    removed: set[tuple[str, str]] = set()
    fields = tracked_fields(opened.fields, found, measured, edits)
    for done, tracked in enumerate(fields):
        work.progress("Extracting traces", done, len(fields))
        edited = tracked.edited()
        unmatched += edited.unmatched
        removed |= {(tracked.name, str(cell)) for cell in edited.removed}
        traces = field_traces(edited.measurements, formulas, quality)
        parts.append(place(traces, inputs[tracked.field.row], tracked.name))
    if unmatched:
        raise StaleEdits(unmatched, NO_SUCH_CELL)
    pooled, failures = Traces.pool(parts), failures_of(opened, found, measured)
    fitted = [
        f"{fit.name} is {fit.slope:.4f}, from {fit.used.sum()} control cells."
        for fit in calibrated.fits
    ]
    notes = (*pooled.notes, *fitted, *opened.notes, *left_out(failures))
    return Extracted(replace(pooled, notes=notes), True, frozenset(failures), frozenset(removed))


def exclude(work: Work, extracted: Extracted, *, edits: Sequence[Edit]) -> Extracted:
    """Apply the edits of whole cells. It comes first: the excluded have no say in the baseline."""
    if not edits:
        return extracted
    cells, rows = extracted.traces.cells, _matched(extracted, edits)
    reasons, groups = cells["excluded"].to_numpy(object, copy=True), np.full(len(cells), "", object)
    for edit in edits:
        if edit.action == "group":
            groups[rows[edit]] = edit.group
        elif edit.action in ("exclude", "restore"):
            reasons[rows[edit]] = BY_HAND if edit.action == "exclude" else ""
    is_picked = None
    if picks := picks_among(edits):
        is_picked = np.isin(np.arange(len(cells)), [row for pick in picks for row in rows[pick]])
    traces = replace(extracted.traces, cells=cells.assign(excluded=reasons.astype(str)))
    return replace(
        extracted, traces=traces, by_hand=ByHand(groups if groups.any() else None, is_picked)
    )


def _matched(extracted: Extracted, edits: Sequence[Edit]) -> dict[Edit, list[int]]:
    """The rows of each edit's cell. Raises `StaleEdits` unless it is known why one has none."""
    cells = extracted.traces.cells
    check_fields(edits, {*cells["field"].unique(), *extracted.failed})
    rows = rows_of_edits(cells, edits, of_movies=extracted.has_outlines)

    def fits(edit: Edit) -> bool:
        if edit.changes_outlines:
            return extracted.has_outlines
        return bool(rows[edit]) or (edit.field, edit.cell) in extracted.removed

    if unmatched := [e for e in edits if e.field not in extracted.failed and not fits(e)]:
        raise StaleEdits(unmatched, NO_SUCH_CELL)
    return rows


def rows_of_edits(
    cells: pd.DataFrame, edits: Sequence[Edit], *, of_movies: bool
) -> dict[Edit, list[int]]:
    """Which cells each edit names. One that gives no condition or replicate means any."""
    namesakes = defaultdict(list)
    for row, name in enumerate(zip(cells["field"].tolist(), cells["cell"].tolist(), strict=True)):
        namesakes[name].append(row)
    # A movie's cell is known by its field, whatever its condition is called by now.
    others = () if of_movies else ("condition", "replicate")
    columns = {name: cells[name].tolist() for name in others}
    return {
        edit: [
            row
            for row in namesakes[edit.field, edit.cell]
            if all(getattr(edit, name) in ("", own[row]) for name, own in columns.items())
        ]
        for edit in edits
    }


def baseline(
    work: Work, edited: Extracted, *, settings: TraceSettings, control: str | None
) -> Traces:
    """Correct bleaching and normalise, as far as the settings ask for it."""
    if edited.corrected_with is None:
        return correct_baseline(edited.traces, settings, control)
    if edited.corrected_with != (settings, control):
        raise InputError(
            "This folder has the traces only after their baseline was corrected. To correct it in"
            " another way, put the tables back and open it again."
        )
    # The same correction again changes only what other excluded cells change in the fit.
    return replace(correct_baseline(edited.traces, settings, control), notes=edited.traces.notes)


def screen(work: Work, gated: Gated, *, settings: ScreenSettings) -> Screened:
    """Traces that cannot be screened are still worth having, so that is no error."""
    traces = gated.traces
    try:
        if not traces.is_kept.any():
            raise InputError("No cell is kept. Widen the gates, or relax the quality control.")
        if len(traces.reporters) == 1:  # complete as it is
            return Screened()
        return Screened(screening.screen(traces, settings, work.progress))
    except InputError as error:
        counts = count_exclusions(traces).groupby("reason")["cells"].sum()
        excluded, hint = counts.drop("kept")[lambda cells: cells > 0], ""
        if excluded.sum() > counts["kept"]:
            hint = f" Excluded: {', '.join(f'{n} {reason}' for reason, n in excluded.items())}."
        return Screened(problem=f"{error}{hint}")


def left_out(failures: Mapping[str, str]) -> list[str]:
    """A sentence on each file or field that could not be used."""
    return [f"{name} is left out. {why}" for name, why in failures.items()]
