"""The cells behind one row of a result."""

import numpy as np

from napari_te.entropy.regression import Link, past
from napari_te.entropy.sample import at_common_pace
from napari_te.model.result import Result, Scatter
from napari_te.model.timegrid import display_unit, nearest_slots
from napari_te.model.traces import Traces


def cells_behind(traces: Traces, result: Result, row: int) -> Scatter:
    """The target against the source at its most telling lag, both freed of the target's past.

    A window shows its middle frame.
    """
    traces = at_common_pace(traces)
    entry = result.table.iloc[row]
    source, target, p, q = (
        entry["source"],
        entry["target"],
        int(entry["source_lag"]),
        int(entry["target_lag"]),
    )
    frame = int(nearest_slots(traces.times, entry["time"]))
    others = [name for name in result.settings.given if name not in (source, target)]
    link = Link(
        source, target, p, q, tuple(term for name in others for term in past(name, max(p, q)))
    )
    columns = np.stack([traces[name][:, frame - lag] for name, lag in link.terms], axis=1)
    own = (traces.cells["condition"] == entry["condition"]) & traces.is_kept
    cells = np.flatnonzero(own.to_numpy() & np.isfinite(columns).all(axis=1))
    centred = columns[cells] - columns[cells].mean(axis=0)
    known, rest = np.split(centred, [len(link.known)], axis=1)
    rest = rest - known @ np.linalg.lstsq(known, rest)[0]
    strength = np.abs(rest[:, -1] @ rest[:, :-1]) / (np.linalg.norm(rest[:, :-1], axis=0) + 1e-300)
    lag = int(strength.argmax()) + 1

    factor, unit = display_unit(traces.times, traces.time_unit)
    when = (
        f"frame {entry['time']:g}"
        if unit == "frame"
        else f"{entry['time'] * factor:.4g} {unit}".strip()
    )
    verdict = (
        "directed"
        if entry["directed"]
        else "significant only"
        if entry["significant"]
        else "no call"
    )
    title = f"{source} → {target} at {when}: TE {entry['te']:.3f}, {len(cells)} cells, {verdict}"
    return Scatter(cells, rest[:, [lag - 1, -1]], source, target, lag, title)
