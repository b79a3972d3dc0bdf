"""Recovery copies of work that is not saved: one file for each open panel.

A panel holds its file's lock. The system frees that when the process ends, however it ends, so a
copy whose lock is free was left behind.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

import platformdirs
from filelock import FileLock, Timeout

from napari_te.io.drawn_labels import drawings
from napari_te.io.experiments import absolute, map_paths
from napari_te.model.errors import InputError
from napari_te.model.experiment import STEPS, Experiment

KEPT_WITHOUT_HAND_WORK = 5
"""Of the copies that hold only files and settings. The others stay until they are discarded."""


@dataclass(frozen=True)
class Snapshot:
    """All that is needed to take up an analysis again. Its results are worked out anew."""

    experiment: Experiment
    step: str = "data"
    view: dict[str, Any] = field(default_factory=dict)
    results: str = ""
    """The folder that it was opened from or saved in, whose work can be used again."""


@dataclass(frozen=True)
class LeftBehind:
    """A copy that no running panel owns."""

    path: Path
    written: float
    snapshot: Snapshot

    def discard(self) -> None:
        """Delete it."""
        for path in (self.path, self.path.with_suffix(".lock"), self.path.with_suffix(".part")):
            with suppress(OSError):
                path.unlink()


class RecoveryCopy:
    """The copy of one panel. Nothing is on disk until there is something to keep."""

    def __init__(self) -> None:
        self._path = recovery_folder() / f"{uuid4().hex}.json"
        self._lock = _lock_of(self._path)

    def write(self, snapshot: Snapshot) -> None:
        """Whole or not at all."""
        if not self._lock.is_locked:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire(timeout=1)
        experiment = map_paths(snapshot.experiment, lambda name: absolute(name, Path.cwd()))
        content = vars(snapshot) | {
            "experiment": experiment.model_dump(mode="json", exclude_defaults=True)
        }
        unfinished = self._path.with_suffix(".part")
        unfinished.write_text(json.dumps(content, default=str), encoding="utf-8")
        unfinished.replace(self._path)

    def delete(self) -> None:
        """There is nothing to lose any more."""
        if self._lock.is_locked:
            self._path.unlink(missing_ok=True)
            self.release()
            with suppress(OSError):
                self._path.with_suffix(".lock").unlink()

    def release(self) -> None:
        """Leave the copy behind."""
        self._lock.release(force=True)


def recovery_folder() -> Path:
    """NAPARI_TE_RECOVERY, or else a folder in the system's place for a user's data."""
    usual = platformdirs.user_data_path("napari-te") / "recovery"
    return Path(os.environ.get("NAPARI_TE_RECOVERY") or usual)


def left_behind() -> list[LeftBehind]:
    """The newest first. Old ones without hand work are deleted, and unreadable ones skipped."""
    copies = []
    for path in recovery_folder().glob("*.json"):
        with suppress(OSError, ValueError, TypeError, KeyError), _unowned(path):
            content = json.loads(path.read_text(encoding="utf-8"))
            snapshot = Snapshot(**content | {"experiment": Experiment(**content["experiment"])})
            if snapshot.step in STEPS:
                copies.append(LeftBehind(path, path.stat().st_mtime, snapshot))
    copies.sort(key=lambda copy: -copy.written)
    plain = [copy for copy in copies if not any(hand_work(copy.snapshot.experiment).values())]
    for copy in plain[KEPT_WITHOUT_HAND_WORK:]:
        copy.discard()
        copies.remove(copy)
    return copies


def hand_work(experiment: Experiment) -> dict[str, tuple[Any, ...]]:
    """What would take a user long to do again, by what one such thing is called."""
    gates = experiment.gates
    return {
        "edit": experiment.edits,
        "gate": (*gates.keep, *gates.exclude, *gates.groups),
        "drawing": tuple(one for row in experiment.inputs for one in drawings(row.labels).values()),
    }


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), thread_local=False)


@contextmanager
def _unowned(path: Path) -> Iterator[None]:
    try:
        held = _lock_of(path).acquire(timeout=0)
    except Timeout:
        raise InputError(f"{path.name} belongs to a panel that is open.") from None
    with held:
        yield
