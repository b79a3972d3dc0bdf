"""Kills a napari that has unsaved edits, and recovers them in the next. Needs a display."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.driver import Driver
from benchmarks.walk import TINY
from napari_te.io.recovery import left_behind
from napari_te.pipeline.demo import simulated_experiment


def work_until_killed(folder):
    gui = Driver()
    bar, session = gui.panel.curation, gui.session
    gui.drop(*simulated_experiment(folder, TINY).inputs[0].files)
    gui.click(gui.panel.run_all)
    for at, row in enumerate((1, 4, 6)):
        gui.click_cell(row, shift=at > 0)
    gui.click(bar.exclude)
    gui.click_cell(8)
    gui.click(bar.cut)
    session.apply(session.experiment.with_options({"keep": "field=field1"}))
    gui.settle()
    np.save(folder / "values.npy", session.analysis.traces.kept().values)
    print(session.experiment.model_dump_json(), flush=True)
    gui.wait(lambda: False)


def kill_and_recover(folder):
    os.environ["NAPARI_TE_RECOVERY"] = str(folder / "recovery")
    command = [sys.executable, "-m", "benchmarks.killed", folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as victim:
        experiment = next(line for line in victim.stdout if line.startswith("{")).strip()
        assert not left_behind(), "the copy of a running napari was offered"
        victim.kill()
    gui = Driver()
    gui.settle()
    print(gui.panel.recovery.text.text())
    gui.click(gui.panel.recovery.recover)
    assert gui.session.experiment.model_dump_json() == experiment
    kept = gui.session.analysis.traces.kept()
    np.testing.assert_array_equal(kept.values, np.load(folder / "values.npy"))
    print(f"Recovered: the same experiment, and the same traces of {len(kept.cells)} kept cells.")
    gui.viewer.close()


if __name__ == "__main__":
    if sys.argv[1:]:
        work_until_killed(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            kill_and_recover(Path(scratch))
