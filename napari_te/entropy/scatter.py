"""The cells behind one row of a result."""

import numpy as np

from napari_te.entropy.least_squares import TINY
from napari_te.entropy.sample import mean_windows
from napari_te.entropy.stretches import Timeline
from napari_te.entropy.tampering import without_held_values
from napari_te.model.result import LINK, Result, Scatter
from napari_te.model.rungs import verb_of
from napari_te.model.timegrid import display_unit, nearest_slots, with_unit
from napari_te.model.traces import Traces


def cells_behind(traces: Traces, result: Result, row: int) -> Scatter:
    """The target against the source at its most telling lag, both freed of what was known.

    A window shows its middle frame, whose cells its row counts.
    """
    traces = without_held_values(traces)
    entry, window, timeline = result.table.iloc[row], result.settings.window, Timeline.of(traces)
    link = next(own for own in result.tested if own.names() == entry[LINK].to_dict())
    centres = mean_windows(timeline.times, window)
    at = int(nearest_slots(centres, entry["time"])) + (window - 1) // 2
    columns = np.stack([traces[name][:, timeline.frames[at - lag]] for name, lag in link.terms], 1)
    own = (traces.cells["condition"] == entry["condition"]).to_numpy() & traces.is_kept
    cells = np.flatnonzero(own & np.isfinite(columns).all(axis=1))
    centred = columns[cells] - columns[cells].mean(axis=0)
    known, rest = np.split(centred, [len(link.known)], axis=1)
    rest = rest - known @ np.linalg.lstsq(known, rest)[0]
    strength = np.abs(rest[:, -1] @ rest[:, :-1]) / (np.linalg.norm(rest[:, :-1], axis=0) + TINY)
    lag = int(strength.argmax()) + 1

    factor, unit = display_unit(traces.times, traces.time_unit)
    time = f"{entry['time'] * factor:.4g}"
    when = with_unit(time, unit)
    verdict = verb_of(entry) or "no call"
    title = (
        f"{link.source} → {link.target} at {when}: {verdict}\n"
        f"unweighted TE {entry['te']:.3f}, {len(cells)} cells"
    )
    return Scatter(cells, rest[:, [lag - 1, -1]], link.source, link.target, lag, title)
