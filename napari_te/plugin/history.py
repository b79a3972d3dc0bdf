"""The steps that Undo takes back."""

from collections.abc import Collection
from typing import Any

from napari_te.model.experiment import Edit, Experiment


class History:
    """A step holds the earlier value of only what it changed, so settings typed since stay."""

    def __init__(self, edits: tuple[Edit, ...] = (), marks: Any = ()) -> None:
        """For edits that were made earlier, with the `marks` that they had."""
        marks = marks if isinstance(marks, list) else []
        self._steps: list[dict[str, Any]] = [
            {"edits": edits[:mark]} for mark in marks if isinstance(mark, int) and mark < len(edits)
        ]

    @property
    def marks(self) -> list[int]:
        """Where each step of edits began. They are saved with the view."""
        return [len(step["edits"]) for step in self._steps if "edits" in step]

    def record(self, before: Experiment, after: Experiment) -> None:
        """Note one step."""
        self._steps.append({name: old for name, old in before if old != getattr(after, name)})

    def can_undo(self, experiment: Experiment) -> bool:
        """Whether there is a step, or an edit that came with the experiment."""
        return bool(self._steps or experiment.edits)

    def undo(self, experiment: Experiment) -> Experiment:
        """The experiment without its last step."""
        earlier = self._steps.pop() if self._steps else {"edits": experiment.edits[:-1]}
        return experiment.changed(**earlier)

    def without(self, discarded: Collection[Edit], experiment: Experiment) -> Experiment:
        """The experiment without these edits. No Undo brings them back, or stands for them."""
        gone = set(discarded)
        left = later = tuple(edit for edit in experiment.edits if edit not in gone)
        for step in (step for step in reversed(self._steps) if "edits" in step):
            earlier = tuple(edit for edit in step.pop("edits") if edit not in gone)
            if earlier != later:
                step["edits"] = later = earlier
        self._steps = [step for step in self._steps if step]
        return experiment.changed(edits=left)
