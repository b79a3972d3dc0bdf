"""Pixel work, field by field: cached, and run with dask on this machine's cores or on a cluster."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Any, Generic, TypeVar

import cv2

from napari_te.io.cache import Arrays, Cache, Entry, KeptFiles
from napari_te.io.identity import digest
from napari_te.model.errors import InputError
from napari_te.model.host import Borrowed, one_blas_thread
from napari_te.model.parallel import cores
from napari_te.model.progress import Cancelled
from napari_te.model.version import __version__
from napari_te.pipeline.opening import Field, MovieMissing
from napari_te.pipeline.stage import Work

BYTES_PER_PIXEL = 50
MEMORY_FOR_FRAMES = 2**30
"""Large frames get fewer threads, so that those in work stay within about this."""

Output = TypeVar("Output")
Tick = Callable[[int], None]
"""Told how many more frames are done. It may raise `Cancelled`."""
Job = tuple[Field, tuple[Any, ...]]
"""A field, and all else that the work on it gets. Together they are its key in the cache."""

_one_opencv_thread = Borrowed.setting(cv2.getNumThreads, cv2.setNumThreads, lambda found: 1)


@dataclass(frozen=True)
class Effort:
    """How the work on one field may go about it."""

    tick: Tick
    threads: int
    image: Path
    """Where to write the entry's image, if it has one."""


@dataclass(frozen=True)
class Outcome:
    """The key of a field's entry, or else why there is none."""

    key: str = ""
    failure: str = ""
    is_new: bool = False


Task = Callable[[Job, Tick, int], Outcome]


@dataclass(frozen=True)
class PerField(Generic[Output]):
    """By the field's name: what came of it, or else why nothing did."""

    outputs: Mapping[str, Output]
    failures: Mapping[str, str]


def run_fields(
    work: Work, title: str, make: Callable[..., Arrays], jobs: Sequence[Job]
) -> PerField[Entry]:
    """Keep `make(effort, field, *inputs)` for each job that is not in the cache yet."""
    total = sum(field.movie.shape[0] for field, _ in jobs)
    done, lock, stopped = 0, Lock(), Event()

    def tick(frames: int) -> None:
        nonlocal done
        if stopped.is_set():
            raise Cancelled
        with lock:
            done += frames
            work.progress(title, done, total)

    tick(0)
    task = partial(_keep, work.cache, make)
    outcomes: dict[Field, Outcome] = {}
    try:
        if work.scheduler:
            _on_cluster(task, jobs, outcomes, tick, work.scheduler)
        else:
            _on_threads(task, jobs, outcomes, tick, stopped)
    finally:
        _confirm(outcomes, work.cache)
    named = {field.name: outcomes[field] for field, _ in jobs}
    entries = {name: Entry(work.cache, one.key) for name, one in named.items() if one.key}
    failures = {name: one.failure for name, one in named.items() if not one.key}
    if not entries:
        raise InputError(" ".join(list(dict.fromkeys(failures.values()))[:3]))
    for entry in entries.values():
        work.watch(KeptFiles(entry))
    return PerField(entries, failures)


def _keep(cache: Cache, make: Callable[..., Arrays], job: Job, tick: Tick, threads: int) -> Outcome:
    field, inputs = job
    is_new = False

    def make_entry(image: Path) -> Arrays:
        nonlocal is_new
        is_new = True
        if field.missing:
            raise MovieMissing(field.missing)
        return make(Effort(tick, threads, image), field, *inputs)

    if field.missing and not field.source.is_known:
        raise MovieMissing(field.missing)
    try:
        field.source.identity(lambda: tick(0))
        entry = cache.keep(digest(__version__, make.__name__, field, inputs), make_entry)
    except MovieMissing:
        raise
    except InputError as error:
        return Outcome(failure=str(error))
    if not is_new:
        tick(field.movie.shape[0])
    return Outcome(entry.key, is_new=is_new)


def _confirm(outcomes: Mapping[Field, Outcome], cache: Cache) -> None:
    """Work on a movie that changed meanwhile must not stay under the key of what it was."""
    fresh = {field: outcome.key for field, outcome in outcomes.items() if outcome.is_new}
    changed = {source for source in {field.source for field in fresh} if not source.is_confirmed()}
    for field, key in fresh.items():
        if field.source in changed:
            Entry(cache, key).discard()
    if changed:
        raise changed.pop().changed_meanwhile()


def _on_threads(
    task: Task, jobs: Sequence[Job], outcomes: dict[Field, Outcome], tick: Tick, stopped: Event
) -> None:
    from dask.threaded import get

    pixels = max(field.movie.shape[2] * field.movie.shape[3] for field, _ in jobs)
    usable = min(cores(), max(MEMORY_FOR_FRAMES // (BYTES_PER_PIXEL * pixels), 2))
    workers = min(usable, len(jobs))

    def work_on(job: Job) -> None:
        outcomes[job[0]] = task(job, tick, -(-usable // workers))

    graph = {f"field-{n}": (partial(work_on, job),) for n, job in enumerate(jobs)}
    # Fields and frames fill the cores; threads inside the libraries would only compete.
    with _one_opencv_thread, one_blas_thread, ThreadPoolExecutor(workers) as pool:
        try:
            # No callbacks: napari registers a global cache that would remember these keys.
            get(graph, list(graph), pool=pool, callbacks=())
        finally:
            stopped.set()


def _remotely(task: Task, field: Field, inputs: tuple[Any, ...]) -> Outcome:
    try:
        field = field.reopened()
    except InputError as error:
        return Outcome(failure=str(error))
    return task((field, inputs), lambda frames: None, 1)


def _on_cluster(
    task: Task, jobs: Sequence[Job], outcomes: dict[Field, Outcome], tick: Tick, address: str
) -> None:
    """The workers must see the movies and the results folder at the same paths."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError(
            "A cluster needs dask.distributed: install the extra named cluster."
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No dask scheduler answers at {address} ({error}). Check the address."
        ) from None
    with client:
        fields = {}
        for field, inputs in jobs:
            sent = partial(_remotely, task, field.without_pixels(), inputs)
            fields[client.submit(sent, pure=False)] = field
        for future in as_completed(fields, loop=client.loop):
            outcomes[fields[future]] = future.result()
            tick(fields[future].movie.shape[0])
