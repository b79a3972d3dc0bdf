"""magicgui forms, made from the settings models."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui import widgets
from pydantic.fields import FieldInfo
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QLabel,
    QWidget,
)

from napari_te.model.settings.base import Settings
from napari_te.plugin.widgets import form_layout, narrow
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
