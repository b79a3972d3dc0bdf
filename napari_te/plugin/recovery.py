"""Keeping a recovery copy as the user works, and offering those that were left behind."""

import time
from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QMenu, QVBoxLayout, QWidget

from napari_te.io.experiments import LAYER
from napari_te.io.recovery import LeftBehind, RecoveryCopy, hand_work, left_behind
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import Notice, button, row


class Recovery(QWidget):
    """A notice, not a dialog: it blocks nothing, and a copy that is ignored stays in `menu`."""

    def __init__(self, session: Session, may_replace: Callable[[], bool]) -> None:
        super().__init__()
        self._session, self._may_replace = session, may_replace
        self._copy, self._has_warned = RecoveryCopy(), False
        self.text = Notice()
        self.recover = button(
            "Recover", "Take up that analysis again.", lambda: self._recover(self.offered)
        )
        self.discard = button("Discard", "Delete that recovery copy.", self._discard)
        self.menu = QMenu("Recover unsaved work", self)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.text)
        layout.addWidget(row(self.recover, self.discard))
        self.offered = next(iter(self.fill_menu()), None)
        self._show()
        for signal in (session.edited, session.analysed, session.stored):
            signal.connect(self._keep)
        session.analysed.connect(self._show)
        copy = self._copy
        self.destroyed.connect(lambda: copy.release())

    def fill_menu(self) -> list[LeftBehind]:
        """With the copies that are there now."""
        self.menu.clear()
        for left in (copies := left_behind()):
            action = self.menu.addAction(describe(left).replace("&", "&&"))
            action.triggered.connect(lambda _=False, left=left: self._recover(left))
        self.menu.menuAction().setVisible(bool(copies))
        return copies

    def _keep(self) -> bool:
        """At once, as the process may end at any moment. Returns whether that worked."""
        try:
            if self._session.has_unsaved_work:
                self._copy.write(self._session.snapshot())
            else:
                self._copy.delete()
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                self._session.said.emit(f"No recovery copy can be kept: {error}. Save often.", True)
            return False
        return True

    def _show(self) -> None:
        analysis = self._session.analysis
        if analysis is not None and analysis.step != "data":
            self.offered = None  # the user has gone on to something else
        if self.offered is not None:
            self.text.say(f"This work was not saved: {describe(self.offered)}.")
        self.setHidden(self.offered is None)

    def _recover(self, left: LeftBehind | None) -> None:
        def taken_up() -> None:
            if left is not None and self._keep():
                left.discard()

        if left is not None and self._may_replace():
            self.offered = None
            self._session.recover(left.snapshot, taken_up)
            self._show()

    def _discard(self) -> None:
        if self.offered is not None:
            self.offered.discard()
        self.offered = None
        self._show()


def describe(left: LeftBehind) -> str:
    """Such as "ktr.tif and 2 more, with 3 edits (4 Jan, 15:40)"."""
    experiment = left.snapshot.experiment
    files = [Path(file.removeprefix(LAYER)).name for row in experiment.inputs for file in row.files]
    what = (files or ["no file"])[0] + f" and {len(files) - 1} more" * (len(files) > 1)
    counts = [
        f"{len(made)} {name}{'s' * (len(made) > 1)}"
        for name, made in hand_work(experiment).items()
        if made
    ]
    work = " and ".join(filter(None, [", ".join(counts[:-1]), *counts[-1:]]))
    when = time.strftime("%d %b, %H:%M", time.localtime(left.written)).lstrip("0")
    return f"{what}{f', with {work}' * bool(work)} ({when})"
