"""An experiment: its inputs, every setting, and the edits made by hand."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from napari_te.model.errors import InputError
from napari_te.model.ids import MAX_ID
from napari_te.model.settings.base import Commas, Settings, setting
from napari_te.model.settings.cells import CellSettings
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.settings.reporters import QualitySettings, TraceSettings
from napari_te.model.settings.screening import ScreenSettings
from napari_te.model.settings.tables import TableSettings
from napari_te.model.settings.workbench import (
    FeatureSettings,
    GateSettings,
    LayoutSettings,
    OutputSettings,
)

GROUPS: dict[str, type[Settings]] = {
    "movie": MovieSettings,
    "table": TableSettings,
    "cells": CellSettings,
    "measure": MeasureSettings,
    "traces": TraceSettings,
    "quality": QualitySettings,
    "layout": LayoutSettings,
    "features": FeatureSettings,
    "gates": GateSettings,
    "screen": ScreenSettings,
    "output": OutputSettings,
}
STEPS = ("data", "cells", "traces", "screen")
"""How far an analysis can be taken, as the panel's tabs show it. Each is one or more stages."""
BY_HAND = "by hand"
PER_FILE = ("condition", "replicate", "stimulus_frame", "labels")
"""The options that take one value for all files, or one for each."""

Text = Annotated[str, BeforeValidator(str)]


class Input(Settings):
    """Movies or tables that belong to one condition."""

    files: Annotated[
        tuple[Text, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])
    ] = setting((), "Files", "Files, folders or patterns such as wild/*.tif.")
    condition: Text = setting("", "Condition", "Inputs of one condition are pooled.")
    replicate: Text = setting("", "Replicate", "The dish or day. Comparisons resample these.")
    stimulus_frame: int | None = setting(
        None, "Stimulus frame", "The first frame after the baseline. It becomes time 0.", ge=0
    )
    labels: Text | None = setting(
        None, "Own labels", "A label image or Fiji ROIs, in place of the segmentation."
    )
    positions: Annotated[tuple[Text, ...], Commas] = setting(
        (), "Positions", "Which positions of the files belong here. Empty: all."
    )


class Edit(Settings):
    """One change made by hand. Edits apply in order, on top of what was computed."""

    action: Literal["exclude", "restore", "group", "pick", "unpick", "cut", "join", "repaint"]
    """While any cells are picked, they are the only ones kept."""
    field: str
    cell: Text = ""
    condition: str = ""
    replicate: str = ""
    frame: int = Field(0, ge=0)
    """A cut starts the new track here; a repaint applies here."""
    other: int = Field(0, ge=0, le=MAX_ID)
    """The id that a cut gives out, or that a join takes in."""
    runs: tuple[tuple[int, int, int], ...] = ()
    """A repaint's pixels: flat position, length and label."""
    group: str = ""
    """The name that the cell is given; "" takes it out of its group."""
    basis: str = ""
    """A digest of the outlines that the ids refer to."""

    @property
    def changes_outlines(self) -> bool:
        """Whether it is a cut, a join or a repaint."""
        return self.action in ("cut", "join", "repaint")


def picks_among(edits: Iterable[Edit]) -> list[Edit]:
    """The picks that no later edit has taken back."""
    latest = {
        (edit.condition, edit.replicate, edit.field, edit.cell): edit
        for edit in edits
        if edit.action in ("pick", "unpick")
    }
    return [edit for edit in latest.values() if edit.action == "pick"]


class Experiment(Settings):
    """All that is needed to repeat an analysis."""

    inputs: tuple[Input, ...] = ()
    movie: MovieSettings = Field(default_factory=MovieSettings)
    table: TableSettings = Field(default_factory=TableSettings)
    cells: CellSettings = Field(default_factory=CellSettings)
    measure: MeasureSettings = Field(default_factory=MeasureSettings)
    traces: TraceSettings = Field(default_factory=TraceSettings)
    quality: QualitySettings = Field(default_factory=QualitySettings)
    layout: LayoutSettings = Field(default_factory=LayoutSettings)
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    gates: GateSettings = Field(default_factory=GateSettings)
    screen: ScreenSettings = Field(default_factory=ScreenSettings)
    output: OutputSettings = Field(default_factory=OutputSettings)
    edits: tuple[Edit, ...] = ()

    def with_edits(self, edits: Iterable[Edit]) -> "Experiment":
        """A copy with these edits after its own."""
        return self.changed(edits=(*self.edits, *edits))

    def with_options(self, options: Mapping[str, Any]) -> "Experiment":
        """A copy with settings of any group changed, by name. All problems come at once."""
        left, changes, problems = dict(options), {}, []
        for group, model in GROUPS.items():
            if given := {name: left.pop(name) for name in model.model_fields if name in left}:
                try:
                    changes[group] = getattr(self, group).changed(**given)
                except InputError as error:
                    problems.append(str(error))
        changes |= {name: left.pop(name) for name in ("inputs", "edits") if name in left}
        problems += [f"{name}: there is no such setting; check its spelling." for name in left]
        if problems:
            raise InputError(" ".join(problems))
        return self.changed(**changes)
