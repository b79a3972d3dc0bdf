"""magicgui forms, made from the settings models."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui import widgets
from pydantic.fields import FieldInfo
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from napari_te.model.settings.base import Settings
from napari_te.plugin.wording import without_flags

CHOSEN_FROM_DATA = ("segment", "grow_into", "control")
LARGEST_COUNT = 1_000_000_000


class Form(QWidget):
    """The settings of one model. The essential ones are in `self`, the others in `self.more`."""

    changed = Signal()

    def __init__(
        self, model: type[Settings], without: Collection[str] = (), fold: bool = True
    ) -> None:
        super().__init__()
        self.more = QWidget()
        self.widgets: dict[str, Any] = {}
        self._model, self._quiet = model, False
        self._labels: dict[str, QLabel] = {}
        layouts = [form_layout(self), form_layout(self.more)]
        for name, field in model.model_fields.items():
            if name in without:
                continue
            self.widgets[name] = widget = _widget(name, field)
            widget.changed.connect(self._on_change)
            self._labels[name] = label = QLabel(field.title)
            for part in (label, widget.native):
                part.setToolTip(f"<p>{without_flags(field.description or '')}</p>")
            essential = (
                isinstance(field.json_schema_extra, dict) and field.json_schema_extra["essential"]
            )
            layouts[fold and not essential].addRow(label, widget.native)

    def values(self) -> dict[str, Any]:
        """What is typed in, for the model to check. An empty box means the default."""
        values = {}
        for name, widget in self.widgets.items():
            value = widget.line_edit.value if isinstance(widget, widgets.FileEdit) else widget.value
            values[name] = (
                self._model.model_fields[name].default
                if isinstance(value, str) and not value.strip()
                else value
            )
        return values

    def show_values(self, settings: Settings) -> None:
        """Fill the form in, without announcing it as a change."""
        self._quiet = True
        for name, widget in self.widgets.items():
            value = getattr(settings, name)
            if name in CHOSEN_FROM_DATA:
                self.offer(name, [choice for choice in widget.choices if choice], _text(value))
            elif isinstance(widget, widgets.FileEdit):
                widget.line_edit.value = _text(value)
            else:
                widget.value = _text(value) if isinstance(widget, widgets.LineEdit) else value
        self._quiet = False

    def show_only(self, names: Collection[str]) -> None:
        """Hide the other rows."""
        for name, widget in self.widgets.items():
            for part in (self._labels[name], widget.native):
                part.setVisible(name in names)

    def offer(self, name: str, choices: Sequence[str], current: str | None = None) -> None:
        """Set what can be chosen for a setting whose choices come from the data."""
        quiet, self._quiet = self._quiet, True
        widget = self.widgets[name]
        current = widget.value if current is None else current
        offered = list(dict.fromkeys(["", *choices, current]))
        if offered != list(widget.choices):
            widget.choices = offered
        widget.value = current
        self._quiet = quiet

    def _on_change(self) -> None:
        if not self._quiet:
            self.changed.emit()


class Fold(QWidget):
    """Widgets that stay out of sight until their title is clicked."""

    def __init__(self, title: str, *parts: QWidget) -> None:
        super().__init__()
        self.button = QToolButton()
        self.button.setCheckable(True)
        self.button.setStyleSheet("QToolButton { background: transparent; border: none; }")
        self._title, self._body = title, column(*parts)
        self.button.toggled.connect(self._unfold)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.button)
        layout.addWidget(self._body)
        self._unfold(False)

    def set_title(self, title: str) -> None:
        """For when what it holds has changed."""
        self._title = title
        self._unfold(self.button.isChecked())

    def _unfold(self, shown: bool) -> None:
        self.button.setText(f"{'▾' if shown else '▸'} {self._title}")
        self._body.setVisible(shown)


def form_layout(owner: QWidget) -> QFormLayout:
    """Labels on the left, and fields that take the rest."""
    layout = QFormLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    return layout


def column(*parts: QWidget) -> QWidget:
    """Widgets above each other."""
    return _box(QVBoxLayout, parts)


def row(*parts: QWidget) -> QWidget:
    """Widgets beside each other."""
    return _box(QHBoxLayout, parts)


def button(text: str, tip: str, action: Callable[[], Any]) -> QPushButton:
    """A push button with a tooltip."""
    made = QPushButton(text)
    made.setToolTip(f"<p>{tip}</p>")
    made.clicked.connect(lambda: action())
    return made


def text_label() -> QLabel:
    """For users' text: wrapped, selectable, and never taken for markup."""
    label = QLabel()
    label.setWordWrap(True)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(100)  # a long path must not widen the panel
    return label


def may_discard(parent: QWidget, question: str) -> bool:
    """Ask before something is lost."""
    buttons = QMessageBox.StandardButton
    choices = buttons.Discard | buttons.Cancel
    answer = QMessageBox.question(parent, "Transfer entropy", question, choices, buttons.Cancel)
    return answer == buttons.Discard


def notice_style(is_error: bool) -> str:
    """A coloured bar beside a label."""
    colour = "#d55e00" if is_error else "#56b4e9"
    return f"border-left: 3px solid {colour}; border-radius: 0; padding: 3px;"


def narrow(box: QComboBox) -> QComboBox:
    """Keep a long entry from widening the panel."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(4)
    return box


def _box(kind: Any, parts: Sequence[QWidget]) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(part)
    return box


def _widget(name: str, field: FieldInfo) -> Any:
    kind = field.annotation
    if kind is bool:
        return widgets.CheckBox(value=field.default, text="")
    if name in CHOSEN_FROM_DATA or get_origin(kind) is Literal:
        box = widgets.ComboBox(
            choices=[""] if name in CHOSEN_FROM_DATA else get_args(kind), value=field.default or ""
        )
        narrow(box.native)
        return box
    if kind is int and name != "seed":
        bounds = {
            key: getattr(rule, key)
            for rule in field.metadata
            for key in ("ge", "le")
            if hasattr(rule, key)
        }
        return widgets.SpinBox(
            value=field.default, min=bounds.get("ge", 0), max=bounds.get("le", LARGEST_COUNT)
        )
    if Path in get_args(kind):
        chooser = widgets.FileEdit(mode="rm" if get_origin(kind) is tuple else "r")
        chooser.choose_btn.text, chooser.line_edit.value = "…", ""
        return chooser
    box = widgets.LineEdit(value=_text(field.default))
    if "Empty:" in (field.description or ""):
        box.native.setPlaceholderText("automatic")
    return box


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return (";" if value and isinstance(value[0], tuple) else ",").join(map(_text, value))
    return "" if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
