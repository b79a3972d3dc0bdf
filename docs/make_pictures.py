"""Makes the manual's pictures: python -m docs.make_pictures [FOLDER_FOR_ALL_SCREENSHOTS]

Needs a display. With a folder, it also saves every step and plot there, in both themes.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
from PIL import Image

from benchmarks.driver import Driver
from napari_te.model.experiment import Experiment, Input
from napari_te.pipeline.demo import simulated_experiment
from napari_te.plugin.export_dialog import ExportDialog
from napari_te.plugin.selection import Cell
from napari_te.plugin.widgets import Fold
from napari_te.simulate.movie import Simulation
from napari_te.simulate.stimulated import Stimulated

DOCS = Path(__file__).parent


def save(gui, widget, path):
    gui.settle()
    widget.grab().save(str(path))
    Image.open(path).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(
        path, optimize=True
    )


def for_the_manual(gui):
    gui.viewer.open_sample("napari-te", "simulated")
    gui.settle()
    gui.open_page(gui.panel.cells)
    gui.click(gui.panel.cells.preview)
    save(gui, gui.panel.window(), DOCS / "images" / "cells.png")
    gui.click(gui.panel.run_all)
    gui.session.select(Cell("field1", "12"))
    save(gui, gui.panel.window(), DOCS / "images" / "overview.png")
    gui.click(gui.panel.screening.figure)
    dialog = gui.panel.findChild(ExportDialog)
    gui.wait(lambda: not dialog.busy)
    save(gui, dialog, DOCS / "images" / "export.png")
    dialog.close()
    gui.open_page(gui.panel.traces)
    gui.choose(gui.panel.traces.picture, "Show RAF in colour")
    gui.click_plot(gui.plots.right, 11)
    save(gui, gui.panel.window(), DOCS / "images" / "checking.png")
    with tempfile.TemporaryDirectory() as scratch:
        of_tables(gui, Path(scratch) / "simulated.csv")
    for name in ("exact_te", "estimate_against_truth"):
        script, picture = DOCS / "examples" / f"{name}.py", DOCS / "images" / f"{name}.png"
        subprocess.run([sys.executable, script, picture], check=True)


def of_tables(gui, path):
    """Simulated traces: ERK inhibits Akt in one condition, and the other has no link."""
    parts = []
    for seed, (name, link) in enumerate({"EGF": -1.2, "EGF + inhibitor": 0}.items()):
        traces = Stimulated(link=link, linked=(14, 34), size=4).sample(seed, name)
        parts.append(replace(traces, reporters=("ERK", "Akt")).to_dataframe())
    pd.concat(parts).to_csv(path, index=False)
    options = {"inputs": [Input(files=path)], "time_unit": "min", "events": "EGF@8"}
    gui.session.start_anew(lambda _: Experiment().with_options(options), until="screen")
    gui.settle()
    gui.open_page(gui.panel.screening)
    gui.panel.screening.links.table.selectRow(1)
    save(gui, gui.panel.window(), DOCS / "images" / "links.png")


def everything(gui, folder, scratch):
    """Two conditions with replicates and three pairs of lags, so that every plot has content."""
    rows = []
    for seed, (condition, coupling) in enumerate(
        [("EGF", 0.8), ("EGF", 0.8), ("starved", 0), ("starved", 0)]
    ):
        simulation = Simulation(
            fields=2, coupling=coupling, seed=seed, division_rate=0.004, drift=0.8
        )
        experiment = simulated_experiment(scratch / f"dish{seed}", simulation)
        rows.append(
            experiment.inputs[0].changed(condition=condition, replicate=f"day {seed % 2 + 1}")
        )
    options = {"inputs": rows, "lags": "1,2,3", "control": "starved"}
    gui.session.start_anew(lambda _: experiment.with_options(options), until="screen")
    gui.settle()
    gui.panel.screening.scan.click()
    gui.settle()
    gui.panel.screening.plan.click()
    gui.settle()
    for theme in ("dark", "light"):
        gui.viewer.theme = theme
        kinds = gui.plots.left_kind, gui.plots.right_kind
        for at in range(max(kind.count() for kind in kinds)):
            for kind in kinds:
                kind.setCurrentIndex(at % kind.count())
            save(gui, gui.plots, folder / f"{theme}-plots-{at}.png")
            if at == 0:
                gui.click_plot(gui.plots.right, 11)
        for page in gui.panel.pages:
            gui.open_page(page)
            save(gui, gui.panel.window(), folder / f"{theme}-{page.step}.png")
            for fold in page.findChildren(Fold):
                fold.button.setChecked(True)
            save(gui, page.widget(), folder / f"{theme}-unfolded-{page.step}.png")
            for fold in page.findChildren(Fold):
                fold.button.setChecked(False)


if __name__ == "__main__":
    driver = Driver()
    for_the_manual(driver)
    if len(sys.argv) > 1:
        with tempfile.TemporaryDirectory() as scratch:
            everything(driver, Path(sys.argv[1]), Path(scratch))
    driver.viewer.close()
