"""Puts small faults into a temporary copy of the tree, and says which the tests miss.

python -m benchmarks.mutations [WORD...]    only the faults whose name or file has one of the words

The plugin's tests need a display.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.accuracy import DATA

ROOT = Path(__file__).resolve().parents[1]
COPIED = ("napari_te", "tests", "benchmarks")


class Fault(NamedTuple):
    name: str
    file: str
    """Below napari_te, without .py."""
    old: str
    new: str
    tests: str
    """Those that ought to notice: "io/tables" stands for tests/io/test_tables.py."""


# fmt: off
FAULTS = [Fault(*row) for row in [
    ("a gate leaves out its upper end", "model/cell_table",
     "<= gate.high", "< gate.high", "model/gates"),
    ("a cell without a feature is inside a lasso", "model/cell_table",
     " & np.isfinite(points).all(axis=1)", "", "model/gates"),
    ("one series' uneven step passes for ordinary", "model/timegrid",
     "advance += (advance == 1)", "advance += (advance == 0)", "model/traces io/tables"),
    ("an event goes to the next frame, not the nearest", "model/timegrid",
     "(grid[1:] + grid[:-1]) / 2, times", "grid[:-1], times", "model/traces"),
    ("nanometres are ten times too long", "io/movies/units",
     'nanometre": 1e-3', 'nanometre": 1e-2', "io/movie_metadata"),
    ("the file's clock beats a given interval", "io/movies/timing",
     "    if interval:", "    if interval and times is None:", "io/movie_metadata"),
    ("a coarse clock makes frames copies", "io/movies/timing",
     " and np.array_equal(new, old)", "", "io/movie_metadata io/metamorph"),
    ("a typeset minus is no number", "io/tables/numbers",
     'replace("−", "-")', 'replace("−", "−")', "io/table_files"),
    ("a long table loses a row in each block", "io/tables/writing",
     "start + ROWS_AT_ONCE]", "start + ROWS_AT_ONCE - 1]", "io/table_files"),
    ("times in minutes are read as seconds", "io/tables/times",
     "times.values / SECONDS_IN[unit]", "times.values", "io/table_files"),
    ("an export overwrites a file unasked", "io/whole_files",
     "path.exists() and not overwrite", "False", "report/workbook"),
    ("a third result takes the second's archive", "io/folder",
     "max(taken, default=0) + 1", "min(taken, default=0) + 1", "pipeline/saving"),
    ("pixels at the saturation level count", "imaging/camera",
     "peak >= self.saturation]", "peak > self.saturation]", "imaging/measuring"),
    ("the flat field keeps its dark counts", "imaging/camera",
     "flat.astype(np.float32) - dark", "flat.astype(np.float32)", "imaging/measuring"),
    ("saturated pixels count in the area of a mean", "imaging/measuring",
     "self.region.count(self.used)", "self.region.areas", "imaging/measuring"),
    ("a blob with a seam passes for one cell", "imaging/segmentation",
     "is_small & has_no_seam &", "is_small &", "imaging/segmentation"),
    ("a blob with a waist passes for one cell", "imaging/segmentation",
     "= 0.975, 1.5, 0.9", "= 0.9, 1.5, 0.5", "imaging/segmentation"),
    ("packed objects touch", "imaging/packing",
     "- left + 1 + gap", "- left + 1", "imaging/objects"),
    ("rivals for a cell both get it", "imaging/linking",
     "[chosen] > 1)", "[chosen] > 2)", "imaging/objects"),
    ("a short track gets an area", "sensors/responses",
     "SPAN_FOR_AREA = 0.8", "SPAN_FOR_AREA = 0.3", "sensors/features"),
    ("a spare process takes the first position for all", "pipeline/opening",
     "movies.get(self.movie.position)", "movies.get(0)", "pipeline/processes"),
    ("elongation ignores a cell's slant", "imaging/cell_measures",
     "np.hypot((yy - xx) / 2, xy)", "abs(yy - xx) / 2", "sensors/features"),
    ("merged frames never become gaps", "sensors/quality",
     'rows["merged"] > 0', 'rows["merged"] < 0', "sensors/quality"),
    ("an outline that collapses is no jump", "sensors/quality",
     " | (usual > factor * area)", "", "sensors/quality"),
    ("a mother's last frames stay", "sensors/quality",
     "(keys[row], in_mother[row] - frames)", "(keys[row],)", "sensors/quality"),
    ("bleed-through factors are swapped", "sensors/formulas",
     "* donor - (reporter.a or 0) * acceptor", "* acceptor - (reporter.a or 0) * donor",
     "sensors/reporters"),
    ("the stimulus frame is in the baseline", "sensors/baseline",
     "times < (traces.onset", "times <= (traces.onset", "sensors/reporters sensors/features"),
    ("excluded cells steer the bleaching fit", "sensors/baseline",
     "steady & traces.is_kept[:, None]", "steady & True", "sensors/reporters"),
    ("a fall is no response", "sensors/responses",
     "rose | fell", "rose", "sensors/features"),
    ("the area under the curve skips gaps", "sensors/responses",
     "times[1:] - times[before]", "np.diff(times)", "sensors/features"),
    ("gaps count in a cell's mean measures", "sensors/features",
     "is_good & np.isfinite(values)", "np.isfinite(values)", "sensors/features"),
    ("all reporters get the first least response", "sensors/features",
     "sizes[at % len(sizes)]", "sizes[0]", "sensors/features"),
    ("a gate overwrites an earlier exclusion", "sensors/gating",
     ' & (reasons == "")', "", "sensors/gating"),
    ("a group of responders passes for a harmless gate", "sensors/gating",
     "of_reporters.add(GROUP)", "pass", "sensors/gating"),
    ("a step out of a gap has a speed", "sensors/behaviour",
     " & np.roll(is_good, 1)", "", "sensors/features"),
    ("the stage's drift is added to the speed", "sensors/behaviour",
     "steps -= is_crowd", "steps += is_crowd", "sensors/features"),
    ("a link of the other sign confirms", "entropy/confirmation",
     '[[*LANE, "sign"]] == period[[*LANE, "sign"]]', "[LANE] == period[LANE]",
     "entropy/confirmation"),
    ("frames keep a direction that their period lost", "entropy/confirmation",
     "links=links, table=table", "links=links", "entropy/confirmation"),
    ("Holm's p values can fall", "entropy/replicates",
     ".cummax()", "", "entropy/replicates"),
    ("excluded cells count in a replicate's mean", "entropy/replicates",
     '(cells["excluded"] == "") & ', "", "entropy/replicates"),
    ("a period's delay is in frames", "entropy/verdicts",
     " * float(np.median(steps[span]))", "", "entropy/confirmation"),
    ("the exact TE leaves out the camera's noise", "simulate/cascade",
     " + self.observation_noise**2 * np.eye(2)", "", "simulate/cascade"),
    ("the SEM band is an SD", "plots/shown",
     "np.where(counts > 1, counts - 1, np.nan)", "1", "plots/plots"),
    ("plots show excluded cells", "plots/shown",
     "kept & (names == name)", "names == name", "plots/shown"),
    ("an event's frame counts from the first with cells", "pipeline/arranging",
     " - following + number)", ")", "pipeline/workbench"),
    ("a plate's replicates are dropped", "pipeline/arranging",
     "if replicate:", "if False:", "pipeline/workbench"),
    ("a renamed control is no control", "pipeline/arranging",
     "new if control == old else control", "control", "pipeline/workbench"),
    ("a second pick keeps the first", "pipeline/excluding",
     "return unpicked(experiment)", "return experiment", "pipeline/workbench"),
    ("the workbook holds excluded cells' traces", "report/workbook",
     "traces.kept_order()", "traces.cell_order()", "report/workbook"),
    ("the workbook's areas stay in seconds", "report/workbook",
     "values * factor", "values", "report/workbook"),
    ("the reference condition is ignored", "model/names",
     "name != first", "False", "entropy/replicates"),
    ("a --no-flag is ignored", "cli/options",
     "or value is not None}", "or value}", "cli/options"),
    ("undo takes back settings typed since", "plugin/history",
     " if old != getattr(after, name)}", "}", "plugin/session"),
    ("a layer's frames come in sorted order", "plugin/frames",
     "stack[places][", "stack[", "plugin/frames"),
    ("both halves of a split view are the first", "io/movies/assembly",
     "start = channel % 2 *", "start = 0 *", "io/movies"),
    ("a 12-bit camera saturates one count late", "io/movies/assembly",
     "2**stack.bits - 1 if", "2**stack.bits if", "io/movie_metadata"),
    ("a missing file closes up the frames", "io/movies/series",
     "range(numbers[0], numbers[-1] + 1, step)", "numbers", "io/movie_metadata"),
    ("an OME plane's time ignores its unit", "io/movies/tiff_metadata",
     'plane.get("DeltaTUnit", "s")', '"s"', "io/movies"),
    ("an event in minutes is put in the table's unit", "pipeline/arranging",
     " / SECONDS_IN[traces.time_unit]", "", "pipeline/workbench"),
    ("tables in minutes and seconds are pooled as they are", "pipeline/tables",
     "rescaled(0, SECONDS_IN[traces.time_unit],", "rescaled(0, 1,", "io/table_files"),
    ("an exclusion hits that id in every condition", "pipeline/traces",
     'else ("condition", "replicate")', "else ()", "pipeline/edits"),
    ("a cut leaves its frame to the old cell", "pipeline/tracked",
     "& (frames >= edit.frame)]", "& (frames > edit.frame)]", "pipeline/edits"),
    ("an event's span runs to the end", "sensors/features",
     "slice(start, max(stop, start + 1))", "slice(start, None)", "sensors/features"),
    ("a duration is taken at a third of the height", "sensors/responses",
     "amplitude[:, None] / 2", "amplitude[:, None] / 3", "sensors/features"),
    ("a measure as a reporter keeps its gaps' values", "sensors/behaviour",
     "np.where(is_good, traces.measures", "np.where(True, traces.measures", "sensors/features"),
    ("a cell with one frame too few is kept", "sensors/quality",
     "np.where(good < needed,", "np.where(good < needed - 1,", "sensors/quality"),
    ("gaps count as 0 in the baseline's level", "sensors/baseline",
     "np.maximum(used.sum(axis=2), 1)", "baseline.sum(axis=-1)", "sensors/reporters"),
    ("replicates that partly match are paired", "entropy/replicates",
     "set(own.index) == set(other.index)", "bool(set(own.index) & set(other.index))",
     "entropy/replicates"),
    ("swapped partners include excluded cells", "entropy/swapping",
     "order = traces.kept_order()", "order = traces.cell_order()", "entropy/controls"),
    ("the lag scan stays in nats", "entropy/lag_scan",
     "te * UNITS_PER_NAT[settings.unit]", "te", "entropy/planning"),
]]
# fmt: on


def first_failure(tree, tests):
    """The first test that fails in `tree`, or None."""
    environment = os.environ | {"PYTHONPATH": str(tree), "NAPARI_TE_DATA": str(DATA)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", *tests]
    run = subprocess.run(command, cwd=tree, env=environment, capture_output=True, text=True)
    if run.returncode > 1:  # not a test's verdict
        sys.exit(run.stdout + run.stderr)
    return (
        re.findall(r"(?m)^(?:FAILED|ERROR) ([^\s\[]+)", run.stdout)[0] if run.returncode else None
    )


def caught_by(tree, fault):
    """The test that fails with the fault, or None."""
    path = tree / "napari_te" / f"{fault.file}.py"
    sound = path.read_text(encoding="utf-8")
    if sound.count(fault.old) != 1:
        sys.exit(f"{fault.file} must hold {fault.old!r} exactly once. Update the fault.")
    files = [f"tests/{name.replace('/', '/test_')}.py" for name in fault.tests.split()]
    path.write_text(sound.replace(fault.old, fault.new), encoding="utf-8")
    try:
        return first_failure(tree, files)
    finally:
        path.write_text(sound, encoding="utf-8")


def main(*words):
    faults = [f for f in FAULTS if not words or any(w in f"{f.name} {f.file}" for w in words)]
    with tempfile.TemporaryDirectory() as scratch:
        tree, tests = Path(scratch), []
        for name in COPIED:
            shutil.copytree(ROOT / name, tree / name, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", tree)
        for fault in faults:
            tests.append(test := caught_by(tree, fault))
            print(f"{fault.file}: {fault.name}: {test or 'SURVIVED'}", flush=True)
        if any(tests) and (broken := first_failure(tree, sorted({*tests} - {None}))):
            sys.exit(f"{broken} fails without any fault, so it caught nothing.")
    print(f"{tests.count(None)} of {len(faults)} faults survived.")
    return int(not all(tests))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
