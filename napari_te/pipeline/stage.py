"""What a stage is, and the one rule for what must be redone.

A stage's function gets its own settings and the outputs that it needs, and nothing else of the
experiment. So its output holds for as long as those, and the files that it watches, are the same.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from napari_te.io.cache import Cache
from napari_te.model.experiment import Experiment
from napari_te.model.movie import Movie
from napari_te.model.progress import Progress, no_progress
from napari_te.model.settings.movies import MovieSettings

Layers = Mapping[str, Callable[[MovieSettings], list[Movie]]]
"""Pixels that are open already, by the name that an input gives after "layer:"."""


class Watched(Protocol):
    """A file or a layer that an output rests on."""

    def has_changed(self) -> bool: ...


class Outdated:
    """Has a saved stage redone by the next run. Until then its output stands."""

    def has_changed(self) -> bool:
        return True


AnyWatched = TypeVar("AnyWatched", bound=Watched)


@dataclass(frozen=True)
class Work:
    """The means to run a stage with. None of them changes its output."""

    cache: Cache
    layers: Layers = field(default_factory=dict)
    progress: Progress = no_progress
    scheduler: str | None = None
    meanwhile: Callable[[], object] = lambda: None
    """What the caller's thread may do while it waits for pixel work."""
    watched: list[Watched] = field(default_factory=list)
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """By stage, what it last gave with the same settings, though from other inputs."""

    def watch(self, source: AnyWatched) -> AnyWatched:
        """Have the running stage redone when this changes."""
        self.watched.append(source)
        return source


@dataclass(frozen=True)
class Stage:
    """`run(work, *outputs of needs, **settings(experiment))` gives its output."""

    name: str
    step: str
    """The one of `STEPS` that it belongs to."""
    run: Callable[..., Any]
    needs: tuple[str, ...]
    settings: Callable[[Experiment], dict[str, Any]]

    def is_same(self, before: Experiment, now: Experiment) -> bool:
        """Whether two experiments agree in its settings."""
        return before is now or self.settings(before) == self.settings(now)


@dataclass(frozen=True)
class Done:
    """A stage that was run."""

    output: Any = None
    """None if a saved analysis did not keep it: it is then made again when a stage needs it."""
    watched: tuple[Watched, ...] = ()


def stage_named(name: str, stages: Sequence[Stage]) -> Stage:
    """The one of that name."""
    return next(stage for stage in stages if stage.name == name)


def still_valid(
    stages: Sequence[Stage],
    done: Mapping[str, Done],
    before: Experiment,
    now: Experiment,
    redo: Collection[str] = (),
) -> dict[str, Done]:
    """What was done for one experiment and also holds for another."""
    valid: dict[str, Done] = {}
    for stage in stages:
        if (
            stage.name in done
            and stage.name not in redo
            and all(name in valid for name in stage.needs)
            and stage.is_same(before, now)
            and not any(source.has_changed() for source in done[stage.name].watched)
        ):
            valid[stage.name] = done[stage.name]
    return valid


def produce(
    name: str, stages: Sequence[Stage], done: dict[str, Done], experiment: Experiment, work: Work
) -> Any:
    """A stage's output: from `done`, or else made and put there."""
    if name not in done or done[name].output is None:
        stage = stage_named(name, stages)
        needed = [produce(other, stages, done, experiment, work) for other in stage.needs]
        work = replace(work, watched=[])
        output = stage.run(work, *needed, **stage.settings(experiment))
        done[name] = Done(output, tuple(dict.fromkeys(work.watched)))
    return done[name].output
