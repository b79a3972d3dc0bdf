"""From a sheet to a reading. Every layout goes through the same steps.

Some columns say which cell and time a row is of: its keys. The others hold values, and their names
say the rest. The layouts differ only in whether the cell or the time is among those names.
"""

import numpy as np

from napari_te.io.tables import clocks, groups, keys, tracks, values
from napari_te.io.tables.draft import Draft, assign
from napari_te.io.tables.evidence import SAMPLE
from napari_te.io.tables.layout import choose_layout
from napari_te.io.tables.numbers import ask_decimal, lost_thousands
from napari_te.model.errors import InputError
from napari_te.model.reading import LAYOUTS, MEANINGLESS, TRACE_ROLES


def propose(draft: Draft) -> None:
    """Complete a reading. What the data leave open is put in its questions."""
    groups.unify_spellings(draft)
    choose_layout(draft)
    if (odd := draft.of(*MEANINGLESS[draft.layout])) and not draft.questions:
        raise InputError(
            f"{draft.sheet.name} has {LAYOUTS[draft.layout].lower()}, so {odd[0].title} cannot have"
            f" the role {odd[0].role}. Choose another role or layout."
        )
    if draft.layout != "cell-columns":
        keys.name_cells(draft)
        values.propose_places_and_flags(draft)
    if draft.layout == "cell-rows":
        values.propose_series(draft)
    grid, needed = keys.identify(draft)
    grid = groups.settle_changing(draft, clocks.count_frames_instead(draft, grid))
    grid = tracks.split_movies(draft, grid)
    if draft.layout == "long":
        values.propose_reporters(draft, grid, needed)
    groups.settle_constant(draft, grid, needed)
    if draft.layout == "cell-columns":
        values.propose_cells(draft, grid)
    else:
        values.propose_measures(draft)
        tracks.check_tracks(draft, grid)
    assign(draft.free, "ignored")
    draft.questions += filter(None, [draft.times.question])
    if not draft.questions:
        _check_thousands(draft)


def _check_thousands(draft: Draft) -> None:
    sheet = draft.sheet
    if draft.settings.decimal != "auto" or not sheet.top.n_names:
        return
    parts = [c.numbers for c in draft.of(TRACE_ROLES.get(draft.layout, "reporter"))[:SAMPLE]]
    parts = [np.ravel(parts)] if draft.layout in TRACE_ROLES else parts
    if pair := next(filter(None, map(lost_thousands, parts)), None):
        small = f"{pair[0]:.3f}".replace(".", "," if sheet.top.decimal_comma else ".")
        draft.questions.append(ask_decimal(sheet.name, small, f", beside {pair[1]:g},"))
