"""A seeded random walk of a user's actions, which must end with no traceback and nothing lost.

python -m benchmarks.walk [SEED...] takes 300 steps for each seed. It needs a display; QT_API
chooses the binding. Some steps do not wait for the last, so a seed can take more than one path.
"""

import faulthandler
import json
import logging
import random
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
import qtpy
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox

import napari_te as nte
from benchmarks.driver import Driver, menu_action
from napari_te.io.recovery import hand_work, recovery_folder
from napari_te.model.experiment import Experiment
from napari_te.model.gates import Range
from napari_te.pipeline.demo import simulated_experiment
from napari_te.pipeline.excluding import keeping_only
from napari_te.plugin.layer_data import ROLE

TINY = nte.Simulation(fields=2, cells=12, frames=8, size=128, stimulus_frame=2, linked=(3, 6))
WEIGHTS = {
    "add": 3,
    "remove": 1,
    "run": 4,
    "cancel": 1,
    "exclude": 4,
    "cut": 2,
    "review": 1,
    "draw": 0.5,
    "gate": 2,
    "undo": 3,
    "type": 1,
    "look": 3,
    "delete_layers": 2,
    "save": 1.5,
    "open": 1.5,
    "new": 0.7,
}
SHARE_WITHOUT_WAITING = 0.3


class Walk:
    """Keeps its own account of the edits and gates, to hold against the session's."""

    def __init__(self, gui, folder, seed, movies=None):
        self.gui, self.panel, self.session = gui, gui.panel, gui.session
        self.folder, self.random = folder, random.Random(seed)
        self.movies = movies or simulated_experiment(folder / "movies", TINY).inputs[0].files
        values = np.random.default_rng(seed).normal(5, 1, (2, 40, 10))
        traces = nte.Traces.from_arrays(
            dict(zip("xy", values, strict=True)), condition=[*"ab"] * 20
        )
        traces.to_dataframe().to_csv(folder / "table.csv", index=False)
        self.made, self.earlier = self.work(), []
        self.saved, self.steps_saved = {}, {}
        self.is_saving = self.has_discarded = False
        self.path, self.taken, self.errors = folder, [], []

    def go(self, actions):
        """Take these steps; a number stands for as many random ones that can be taken."""
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: self.errors.append(handler.format(record))
        logging.getLogger().addHandler(handler)
        try:
            with (
                patch.object(QMessageBox, "question", self.answer),
                patch.object(QFileDialog, "getExistingDirectory", lambda *_: str(self.path)),
                patch.object(sys, "excepthook", self.note_exception),
            ):
                for action in actions:
                    goal = len(self.taken) + (action if isinstance(action, int) else 0)
                    while len(self.taken) < goal:
                        self.step(self.random.choices([*WEIGHTS], [*WEIGHTS.values()])[0])
                    assert isinstance(action, int) or self.step(action), action
                self.settle()
                self.check()
        finally:
            logging.getLogger().removeHandler(handler)
        return Counter(self.taken)

    def step(self, name):
        if getattr(self, name)() is False:
            return False
        self.taken.append(name)
        if self.random.random() < SHARE_WITHOUT_WAITING:
            QApplication.processEvents()
        else:
            self.settle()
        self.check()
        return True

    def settle(self):
        self.gui.settle()
        self.is_saving = False

    def check(self):
        session, where = self.session, f"after {self.taken[-12:]}, step {len(self.taken)}"
        said = " ".join(label.text() for label in (self.panel.message, *self.statuses()))
        assert not self.errors, (where, self.errors)
        assert not any(bad in said for bad in ("not your fault", " --", "Input should")), said
        if self.has_discarded:  # the user agreed to drop edits that no longer fit
            assert set(session.experiment.edits) <= set(self.made[0]), where
            gone = set(self.made[0]) - set(session.experiment.edits)
            self.earlier = [(tuple(e for e in old if e not in gone), g) for old, g in self.earlier]
            self.made, self.has_discarded = (session.experiment.edits, self.made[1]), False
            self.earlier = [old for old, new in pairwise([*self.earlier, self.made]) if old != new]
        assert self.work() == self.made, where
        if any(hand_work(session.experiment).values()):
            copies = [json.loads(path.read_text()) for path in recovery_folder().glob("*.json")]
            kept = [Experiment(**copy["experiment"]) for copy in copies] + [*self.saved.values()]
            assert hand_work(session.experiment) in map(hand_work, kept), where
            assert session.experiment in kept or not session.experiment.inputs, where
        if session.state("traces") == "done" and all(e.action != "cut" for e in self.made[0]):
            last = {(edit.condition, edit.field, edit.cell): edit.action for edit in self.made[0]}
            by_hand = session.cells.query("excluded == 'by hand'")
            assert set(zip(by_hand.condition, by_hand.field, by_hand.cell, strict=True)) == {
                cell for cell, action in last.items() if action == "exclude"
            }, where

    def statuses(self):
        return [page.status for page in self.panel.pages]

    def work(self):
        return self.session.experiment.edits, self.session.experiment.gates

    def note_exception(self, *caught):
        logging.getLogger(__name__).error("In the event loop", exc_info=caught)

    def answer(self, parent, title, question, *_):
        agrees = self.random.random() < 0.7
        self.has_discarded |= agrees and "no longer fit" in question
        self.has_refused = not agrees
        return QMessageBox.StandardButton.Discard if agrees else QMessageBox.StandardButton.Cancel

    def press(self, button):
        if not (button.isVisible() and button.isEnabled()):
            return False
        self.gui.click(button, settle=False)
        return True

    def adding(self, action):
        """An action that may add edits or a gate, and must keep those that there are."""
        outcome, (edits, gates) = action(), self.made
        if (now := self.work()) != self.made:
            assert now[0][: len(edits)] == edits
            assert now[1].keep[: len(gates.keep)] == gates.keep
            self.earlier.append(self.made)
            self.made = now
        return outcome

    def add(self):
        files = [file for row in self.session.experiment.inputs for file in row.files]
        table = str(self.folder / "table.csv")
        had_movies = bool(self.session.experiment.traces.reporters or files)
        is_table = self.random.random() < (0.05 if had_movies else 0.2)
        if table in files and self.random.random() < 0.9:
            return False
        self.gui.drop(table if is_table else self.random.choice(self.movies), settle=False)
        return True

    def remove(self):
        if not (rows := len(self.session.experiment.inputs)):
            return False
        self.gui.open_page(self.panel.data)
        self.panel.data.table.selectRow(self.random.randrange(rows))
        return self.press(self.panel.data.remove)

    def run(self):
        return self.press(self.random.choice([self.panel.run_all] * 3 + [self.panel.run_step]))

    def cancel(self):
        self.press(self.panel.run_all)
        self.panel.cancel.parent().setVisible(self.session.worker.busy)  # as after a moment
        return not self.is_saving and self.press(self.panel.cancel)

    def select(self, most=3):
        """With clicks and shift-clicks in the image, or as a plot does."""
        session = self.session
        if session.cells is None:
            return False
        rows = self.random.sample(range(len(session.cells)), min(3, len(session.cells)))
        rows = rows[: self.random.randint(1, most)]
        if self.panel.link.layer("cells") is None or session.analysis.of_tables:
            session.select_rows(rows)
            return True
        self.gui.viewer.reset_view()
        traces = session.analysis.traces
        for at, row in enumerate(rows):
            slot = np.flatnonzero(np.isfinite(traces["y"][row]))[0]
            self.gui.click_image(traces["y"][row, slot], traces["x"][row, slot], shift=at > 0)
        return True

    def exclude(self):
        return self.select() and self.adding(lambda: self.press(self.panel.curation.exclude))

    def cut(self):
        return self.select(1) and self.adding(lambda: self.press(self.panel.curation.cut))

    def review(self):
        bar = self.panel.curation
        if not bar.check.isVisible():
            return False
        bar.next_doubtful.trigger()
        key = self.random.choice(["K", "X", "N", "Esc"])
        return self.adding(lambda: self.press(bar.review.buttons[key]) or True)

    def draw(self):
        page = self.panel.cells
        if self.session.field is None or self.session.worker.busy:
            return False
        self.gui.open_page(page)
        if page.drawing.stored is not None:
            self.gui.pick(page.source, "Find automatically")
            return True
        self.gui.pick(page.source, "Draw by hand…")
        labels, layer = TINY.render()[0].labels(0), page.drawing.layer
        for label in range(1, 9):
            middle = np.argwhere(labels == label).mean(axis=0)
            layer.add_ellipses(np.array([middle, [7, 7]]))
        return True

    def gate(self):
        session = self.session
        if session.state("traces") != "done":
            return False
        feature = f"{session.analysis.traces.reporters[0]}_peak"
        gate = Range(
            feature, float(session.analysis.cells[feature].quantile(self.random.random() / 3))
        )
        if not np.isfinite(gate.low):
            return False
        gated = keeping_only(session.analysis, session.experiment, gate)
        return self.adding(lambda: session.apply(gated))

    def undo(self):
        if not self.press(self.panel.curation.undo):
            return False
        self.made = self.earlier.pop()
        return True

    def type(self):
        self.gui.open_page(self.panel.traces)
        box = self.panel.traces.forms["quality"].widgets["min_signal"].native
        self.gui.type(box, self.random.choice(["bright", "-1"]))
        self.check()
        self.gui.type(box, self.random.choice(["", "4"]))

    def look(self):
        panel, bar = self.panel, self.panel.curation
        self.random.choice(
            [
                lambda: self.gui.open_page(self.random.choice(panel.pages)),
                lambda: self.press(panel.next_field),
                lambda: self.gui.viewer.dims.set_current_step(0, self.random.randrange(8)),
                lambda: bar.check.isVisible() and bar.measured.trigger(),
                lambda: panel.link.show_reporter(self.random.choice(["", "SOS"])),
                self.select,
            ]
        )()

    def delete_layers(self):
        layers = self.gui.viewer.layers
        if not layers:
            return False
        layers.selection = set(self.random.sample([*layers], self.random.randint(1, len(layers))))
        layers.remove_selected()
        return True

    def save(self):
        if self.is_saving:
            self.settle()
            self.check()
        if self.session.analysis is None:
            return False
        folder, experiment = self.folder / f"results{len(self.taken)}", self.session.experiment
        self.path, self.is_saving = folder, True
        menu_action(self.panel.file_menu, "Save results").trigger()
        self.saved[folder], self.steps_saved[folder] = experiment, list(self.earlier)
        return True

    def open(self):
        self.settle()
        self.check()
        # A save that was refused, as with an edit that no longer fits, has said so.
        self.saved = {f: e for f, e in self.saved.items() if (f / "analysis.json").exists()}
        if not self.saved:
            return False
        self.path, self.has_refused = self.random.choice([*self.saved]), False
        menu_action(self.panel.file_menu, "Open results").trigger()
        self.settle()
        if not self.has_refused:
            assert self.session.experiment == self.saved[self.path], self.panel.message.text()
            self.made, self.earlier = self.work(), list(self.steps_saved[self.path])
        return True

    def new(self):
        self.gui.open_page(self.panel.data)
        self.has_refused = False
        if not self.press(self.panel.new):
            return False
        was_refused = self.has_refused
        self.settle()
        if not was_refused:
            assert self.session.experiment == Experiment()
            assert not [layer for layer in self.gui.viewer.layers if ROLE in layer.metadata]
            self.made, self.earlier, self.has_discarded = self.work(), [], False
        return True


if __name__ == "__main__":
    faulthandler.enable()
    driver = Driver()
    for seed in map(int, sys.argv[1:] or "123"):
        with tempfile.TemporaryDirectory() as scratch:
            counts = Walk(driver, Path(scratch), seed).go([300])
            print(f"{qtpy.API_NAME}, seed {seed}: nothing lost in", dict(counts), flush=True)
            driver.session.new()
            driver.settle()
    driver.viewer.close()
