"""How tables were read and what came of it, the same for the terminal and the panel."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from napari_te.model.gappy import mean_of
from napari_te.model.reading import LAYOUTS, TRACE_ROLES, Reading
from napari_te.model.traces import Traces
from napari_te.report.phrases import counted

SHOWN_OF_A_RUN = 3
LINE_WIDTH, LONGEST_ENTRY = 100, 20
SKETCH_CELLS, SKETCH_TIMES, SKETCH_REPORTERS = 20, 60, 6
BARS = "▁▂▃▄▅▆▇█"


def shown_columns(reading: Reading, of_a_run: int = SHOWN_OF_A_RUN) -> list[int | range]:
    """Every column, but for the middle of a long run of traces, which comes as one range."""
    shown: list[int | range] = []
    for role, members in groupby(range(len(reading.roles)), reading.roles.__getitem__):
        run = list(members)
        if len(run) > of_a_run + 2 and reading.layout in TRACE_ROLES and role != "ignored":
            shown += [*run[:of_a_run], range(run[of_a_run], run[-1]), run[-1]]
        else:
            shown += run
    return shown


def describe_readings(readings: Sequence[Reading]) -> str:
    """Each table's first rows, with the role above each column."""
    lines = []
    for reading in readings:
        lines.append(f"{reading.table}: {LAYOUTS[reading.layout].lower()}")
        block: list[str] = []
        for at in shown_columns(reading):
            if isinstance(at, range):
                entries = [f"[{reading.roles[at[0]]}]", f"{len(at)} more", *"…" * len(reading.head)]
            else:
                entries = [f"[{reading.roles[at]}]", reading.columns[at]]
                entries += [row[at][:LONGEST_ENTRY] for row in reading.head]
            width = max(map(len, entries))
            if block and len(block[0]) + width + 2 > LINE_WIDTH:
                lines, block = [*lines, *block, ""], []
            block = block or [""] * len(entries)
            block = [f"{line}  {text:{width}}" for line, text in zip(block, entries, strict=True)]
        lines += [*block, ""]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def describe_size(traces: Traces) -> str:
    """Such as "565 cells × 600 frames, 2 reporters, 7 conditions"."""
    parts = [
        f"{counted(len(traces.cells), 'cell')} × {counted(len(traces.times), 'frame')}",
        counted(len(traces.reporters), "reporter"),
        counted(len(traces.conditions), "condition"),
    ]
    counts = {name: traces.cells[name].nunique() for name in ("replicate", "field")}
    parts += [counted(count, name) for name, count in counts.items() if count > 1]
    excluded = int((~traces.is_kept).sum())
    return ", ".join(parts) + f"; {counted(excluded, 'cell')} excluded" * bool(excluded)


def sketch(traces: Traces) -> dict[str, np.ndarray]:
    """By reporter, from 0 to 1: a few cells' traces, and last the mean of a larger sample."""
    cells = np.arange(0, len(traces.cells), len(traces.cells) // (10 * SKETCH_CELLS) + 1)
    slots = np.arange(0, len(traces.times), len(traces.times) // SKETCH_TIMES + 1)
    sketches = {}
    for name, every in zip(traces.reporters[:SKETCH_REPORTERS], traces.values, strict=False):
        values = every[np.ix_(cells, slots)]
        lines = np.vstack([values[:: len(cells) // SKETCH_CELLS + 1], mean_of(values.T)])
        sketches[name] = _scaled(lines, 1)
    return sketches


def sketch_as_text(traces: Traces) -> str:
    """The size of the traces, and each reporter's mean as a row of bars."""
    sketches = sketch(traces)
    lines, width = [describe_size(traces)], max(map(len, sketches))
    for name, values in sketches.items():
        heights = _scaled(values[-1], 0) * (len(BARS) - 1)
        bars = "".join(" " if np.isnan(height) else BARS[round(height)] for height in heights)
        lines.append(f"  {name:{width}}  {bars}")
    return "\n".join(lines)


def _scaled(values: np.ndarray, percent_cut: float) -> np.ndarray:
    if not np.isfinite(values).any():
        return values
    low, high = np.nanpercentile(values, [percent_cut, 100 - percent_cut])
    return ((values - low) / (high - low or 1)).clip(0, 1)
