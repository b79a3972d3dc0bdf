"""The steps that Undo takes back."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from napari_te.model.errors import InputError
from napari_te.model.experiment import Edit, Experiment
from napari_te.model.settings.workbench import GateSettings

SAVED = {"edits", "gates"}
"""What Undo takes back also after reopening. Other settings may name files that have moved."""


class History:
    """A step holds the earlier value of only what it changed, so settings typed since stay."""

    def __init__(self) -> None:
        self._steps: list[dict[str, Any]] = []

    @classmethod
    def from_json(cls, saved: Any, experiment: Experiment) -> "History":
        """What `to_json` gave for this experiment, as far back as it can be read."""
        history, edits = cls(), experiment.edits
        with suppress(InputError, KeyError, TypeError, ValueError):
            for entry in saved:
                step: dict[str, Any] = {}
                if "gates" in entry:
                    step["gates"] = GateSettings(**entry["gates"])
                if "edits" in entry:
                    own = (Edit(**edit) for edit in entry["edits"])
                    step["edits"] = edits = (*edits[: entry["shared"]], *own)
                history._steps.insert(0, step)
        return history

    def to_json(self, experiment: Experiment) -> list[dict[str, Any]]:
        """The steps of edits and gates, last first. Edits that the next step shares are counted."""
        saved, later = [], experiment.edits
        for step in (step for step in reversed(self._steps) if step.keys() & SAVED):
            if step.keys() - SAVED:
                break  # such as a condition's new name: earlier gates know only the old one
            entry = {"gates": step["gates"].model_dump(mode="json")} if "gates" in step else {}
            if "edits" in step:
                shared, later = _n_shared(step["edits"], later), step["edits"]
                own = [edit.model_dump(mode="json") for edit in later[shared:]]
                entry |= {"shared": shared, "edits": own}
            saved.append(entry)
        return saved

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


def _n_shared(edits: tuple[Edit, ...], others: tuple[Edit, ...]) -> int:
    """With how many edits both begin."""
    most = min(len(edits), len(others))
    if edits[:most] == others[:most]:  # as usual, and far quicker
        return most
    return next(at for at in range(most) if edits[at] != others[at])
