"""How quickly the panel answers, with 2000 cells and with a tenth of that. Needs a display."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from benchmarks.driver import Driver
from napari_te.io.experiments import write_experiment
from napari_te.pipeline.demo import simulated_experiment
from napari_te.plugin.selection import Cell
from napari_te.simulate.movie import Simulation


def answer_time(gui, action, done=lambda: True, repeats=9, before=lambda repeat: None):
    """From an action until its outcome has been painted: median and worst, in ms."""
    times = []
    for repeat in range(repeats):
        before(repeat)
        gui.settle()
        start = time.perf_counter()
        action(repeat)
        gui.wait(done)
        QApplication.processEvents()
        times.append(time.perf_counter() - start)
    return f"{1000 * np.median(times):.0f} ms (worst {1000 * max(times):.0f})"


def longest_stall(gui, action):
    """How long the action takes, and the longest silence of the event loop meanwhile."""
    ticks, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(2)
    action()
    gui.settle()
    timer.stop()
    return f"{ticks[-1] - ticks[0]:.1f} s, longest stall {1000 * np.diff(ticks).max():.0f} ms"


def measure(folder, simulation):
    print(
        f"\n{simulation.fields} fields of {simulation.cells} cells, {simulation.size} pixels wide"
    )
    write_experiment(folder / "experiment.toml", simulated_experiment(folder, simulation))
    gui = Driver()
    gui.settle()
    panel, plots = gui.panel, gui.plots
    print("open:", longest_stall(gui, lambda: gui.drop(folder / "experiment.toml")))
    print("run all:", longest_stall(gui, lambda: gui.click(panel.run_all)))
    traces, frame = gui.session.analysis.traces, gui.session.frame
    lags = panel.screening.forms["screen"].widgets["lags"].native
    actions = {
        "click a cell": (lambda n: gui.click_image(traces["y"][n, frame], traces["x"][n, frame]),),
        "select all cells": (lambda n: gui.session.select_rows(np.arange(n, len(traces.cells))),),
        "move the slider": (lambda n: gui.viewer.dims.set_current_step(0, n),),
        "click a trace": (lambda n: gui.click_plot(plots.left, 37 * n),),
        "click a TE point": (
            lambda n: gui.click_plot(plots.right, 9 + n),
            lambda: not plots.left.busy,
        ),
        "change the lag": (lambda n: gui.type(lags, str(1 + n % 3)), lambda: not panel.busy),
    }
    for name, arguments in actions.items():
        print(f"{name}:", answer_time(gui, *arguments), flush=True)
    print("next field:", longest_stall(gui, lambda: gui.click(panel.next_field)))
    gui.session.select(Cell(gui.session.field_name, "5"))
    for name, is_busy in {
        "plots and verdicts": lambda: gui.session.worker.busy or plots.busy,
        "layers too": lambda: panel.busy,
    }.items():
        toggle = answer_time(
            gui, lambda n: gui.click(panel.curation.exclude, False), lambda f=is_busy: not f()
        )
        print(f"exclude or restore a cell, {name}:", toggle)
    print("save:", longest_stall(gui, lambda: gui.session.save(folder / "results")))
    print("reopen:", longest_stall(gui, lambda: gui.drop(folder / "results")))
    gui.viewer.close()


if __name__ == "__main__":
    for cells, size in [(500, 1024), (50, 320)][: 1 if "--large" in sys.argv else None]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), Simulation(cells=cells, size=size))
