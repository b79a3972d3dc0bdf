"""What the pages share: forms that follow the experiment, and a word on what is still needed."""

from typing import Any

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from napari_te.model.errors import InputError
from napari_te.model.experiment import GROUPS
from napari_te.plugin.forms import Form
from napari_te.plugin.session import Session
from napari_te.plugin.widgets import text_label
from napari_te.plugin.wording import without_flags


class Page(QScrollArea):
    """One step. Subclasses lay out their parts, and say what they need and what came out."""

    step: str
    title: str
    action = ""
    """The text of the button that runs this step."""
    checked = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.forms: dict[str, Form] = {}
        self.mistake = ""
        """What is wrong with what is typed in."""
        self.status = text_label()
        self._shown: dict[str, Any] = {}
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        for signal in (session.edited, session.analysed, session.fell_behind):
            signal.connect(self.refresh)
        session.reset.connect(self.forget)

    def form(self, group: str, **options: Any) -> Form:
        """A form for one group of settings, kept in step with the session."""
        self.forms[group] = form = Form(GROUPS[group], **options)
        form.changed.connect(self.commit)
        return form

    def lay_out(self, *parts: QWidget) -> None:
        """Put the parts above each other."""
        body = QWidget()
        layout = QVBoxLayout(body)
        layout.setContentsMargins(4, 6, 4, 2)
        for part in parts:
            layout.addWidget(part)
        layout.addStretch()
        self.setWidget(body)

    def options(self) -> dict[str, Any]:
        """All that is typed in on this page."""
        return {
            name: value for form in self.forms.values() for name, value in form.values().items()
        }

    def commit(self) -> None:
        """Hand what is typed in to the session, if it is valid."""
        try:
            experiment = self.session.experiment.with_options(self.options())
        except InputError as error:
            self.mistake = str(error)
        else:
            self.mistake = ""
            self._shown = {group: getattr(experiment, group) for group in self.forms}
            self.session.set_experiment(experiment)
        self.refresh()
        self.checked.emit()

    def refresh(self) -> None:
        """Follow the session, but leave alone a form that already says the same."""
        for group, form in self.forms.items():
            if self._shown.get(group) != (settings := getattr(self.session.experiment, group)):
                self._shown[group], self.mistake = settings, ""
                form.show_values(settings)
                self.reloaded(group)
        if self.isVisible():
            self.status.setText(without_flags(self.mistake or self.need() or self._news()))

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self.refresh()

    def forget(self) -> None:
        """Drop what belonged to the last analysis, such as something typed that is not valid."""
        self._shown, self.mistake = {}, ""

    def reloaded(self, group: str) -> None:
        """Called when a group's settings were changed from elsewhere."""

    def need(self) -> str:
        """What the step still needs before it can run."""
        return "" if self.session.analysis else "First add movies or tables under Data."

    def outcome(self) -> str:
        """What the step gave."""
        return ""

    def channel_names(self) -> tuple[str, ...]:
        """Of the field in the viewer."""
        return self.session.field.movie.channel_names if self.session.field else ()

    def _news(self) -> str:
        is_stale = self.session.shown_state(self.step) == "stale"
        return "The settings have changed since this was worked out.\n" * is_stale + self.outcome()
