"""How quickly selecting and gating answer among 5000 cells. Needs a display.

python -m benchmarks.gating
"""

import tempfile
from pathlib import Path

import numpy as np
from qtpy.QtCore import QPoint
from qtpy.QtTest import QTest

from benchmarks.driver import LEFT, PLAIN, Driver
from benchmarks.gui import answer_time
from napari_te.simulate.stimulated import Stimulated


def open_workbench(gui):
    """Returns its page of cells."""
    gui.open_page(gui.panel.traces)
    gui.click(gui.panel.traces.open_workbench)
    settle(gui, tab := gui.panel.traces.workbench.cells)
    return tab


def settle(gui, tab):
    gui.settle()
    gui.wait(lambda: not tab.canvas.busy)


def drag(canvas, points):
    """Through points in the units of the axes."""
    places = canvas.to_widget(canvas.drawing.figure.axes[0], np.array(points, float))
    first, *others = (QPoint(round(x), round(y)) for x, y in places)
    QTest.mousePress(canvas, LEFT, PLAIN, first)
    for place in others:
        QTest.mouseMove(canvas, place)
    QTest.mouseRelease(canvas, LEFT, PLAIN, others[-1])


def click_row(table, row, keys=PLAIN):
    QTest.mouseClick(table.viewport(), LEFT, keys, QPoint(9, table.rowViewportPosition(row) + 4))


def main(folder):
    table = Stimulated(5000, link=0.6).sample(0).to_dataframe().drop(columns=["y", "x"])
    table.rename(columns={"reporter x": "ERK", "reporter y": "Akt"}).to_csv(
        folder / "t.csv", index=False
    )
    gui = Driver()
    gui.drop(folder / "t.csv")
    gui.click(gui.panel.run_all)
    tab = open_workbench(gui)

    def report(name, action, prepare=lambda n: None, done=lambda: True):
        def ready(n):
            settle(gui, tab)
            prepare(n)
            settle(gui, tab)

        print(f"{name}:", answer_time(gui, action, done, before=ready), flush=True)

    def select_range(n):
        drag(tab.canvas, [(4 + n / 4, 9), (12, 9)])

    def select_anew(n):
        gui.session.apply(gui.session.experiment.with_options({"keep": ()}))
        settle(gui, tab)
        select_range(n)

    def keep(n):
        gui.click(tab.keep, settle=False)

    report("click a row", lambda n: click_row(tab.table, tab.table.rowAt(40) + n % 2))
    report(
        "sort",
        lambda n: tab.table.horizontalHeader().setSortIndicator(
            3 + n, tab.table.horizontalHeader().sortIndicatorOrder()
        ),
    )
    report("drag a range", select_range)
    report("keep only: the count and the table", keep, select_anew)
    report("keep only: plots and verdicts too", keep, select_anew, lambda: not gui.panel.busy)
    gui.session.undo()
    gui.pick(tab.kind, "Scatter")
    report("lasso", lambda n: drag(tab.canvas, [(3 + n / 4, 1), (14, 1), (14, 9), (3, 9)]))
    gui.viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
