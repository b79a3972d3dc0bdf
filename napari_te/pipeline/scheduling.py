"""Pixel work, field by field: cached, and run on this machine's cores or on a dask cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from pathlib import Path
from threading import Event, Lock
from typing import Any, Generic, TypeVar
from uuid import UUID, uuid4

import cv2
import numpy as np

from napari_te.io.cache import Arrays, Cache, Entry, KeptFiles
from napari_te.io.identity import Files, digest
from napari_te.io.movies import read_movies
from napari_te.model.errors import InputError
from napari_te.model.host import Borrowed, one_blas_thread
from napari_te.model.movie import Movie
from napari_te.model.parallel import cores
from napari_te.model.progress import Cancelled
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.version import __version__
from napari_te.pipeline.opening import Field, MovieMissing
from napari_te.pipeline.processes import WORTH_A_PROCESS, spares
from napari_te.pipeline.stage import Work

BYTES_PER_PIXEL = 50
MEMORY_FOR_FRAMES = 2**30
"""Large frames get fewer threads, so that those in work stay within about this."""
KEPT_BLOCK = 30 * 2**20
"""glibc hands freed frames back to the system and must fault them in again, which takes a tenth of
the time. Once it has seen a block this large freed, it keeps smaller ones for reuse."""

Output = TypeVar("Output")
Tick = Callable[[int], None]
"""Told how many more frames are done. It may raise `Cancelled`."""
Make = Callable[..., Arrays]
"""Takes an `Effort`, a field and the other inputs of its job."""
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
    work: Work, title: str, make: Make, jobs: Sequence[Job], portable: bool = True
) -> PerField[Entry]:
    """Keep `make(effort, field, *inputs)` for each job that is not in the cache yet.

    `portable` inputs can be sent to a spare process.
    """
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
    task = partial(_keep, work.cache, make.__name__)
    outcomes: dict[Field, Outcome] = {}
    try:
        if work.scheduler:
            _on_cluster(partial(task, make), jobs, outcomes, tick, work.scheduler)
        else:
            in_files = all(isinstance(field.source, Files) for field, _ in jobs)
            shared = _shared_out(make, jobs) if portable and in_files else make
            _on_threads(partial(task, shared), jobs, outcomes, tick, stopped, work.meanwhile)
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


def _keep(cache: Cache, name: str, make: Make, job: Job, tick: Tick, threads: int) -> Outcome:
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
        entry = cache.keep(digest(__version__, name, field, inputs), make_entry)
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


@contextmanager
def _set_for_frames() -> Iterator[None]:
    """Fields and frames fill the cores; threads inside the libraries would only compete."""
    np.empty(KEPT_BLOCK, np.uint8)
    with _one_opencv_thread, one_blas_thread:
        yield


def _usable_cores(jobs: Sequence[Job]) -> int:
    pixels = max(prod(field.movie.shape[2:]) for field, _ in jobs)
    return min(cores(), max(MEMORY_FOR_FRAMES // (BYTES_PER_PIXEL * pixels), 2))


def _shared_out(make: Make, jobs: Sequence[Job]) -> Make:
    """`make`, in spare processes if the jobs are worth them or some are there already."""
    pixels = sum(prod(field.movie.shape) for field, _ in jobs)
    if (count := min(_usable_cores(jobs), len(jobs))) == 1:
        return make
    wanted, batch = count if pixels >= WORTH_A_PROCESS else 0, uuid4()

    def make_anywhere(effort: Effort, field: Field, *inputs: Any) -> Arrays:
        spares.start(wanted)
        with spares.borrowed() as process:
            if process is None:
                return make(effort, field, *inputs)
            job = field.without_pixels(), inputs
            there = partial(_make_there, make, job, batch, effort.threads, effort.image)
            return process.call(there, effort.tick)

    return make_anywhere


def _make_there(make: Make, job: Job, batch: UUID, threads: int, image: Path, tick: Tick) -> Arrays:
    field = job[0].reopened(partial(_read_once, batch))
    with _set_for_frames():
        return make(Effort(tick, threads, image), field, *job[1])


@lru_cache(maxsize=1)
def _read_once(batch: UUID, paths: tuple[str, ...], reading: MovieSettings) -> list[Movie]:
    """A file of many positions is opened once for a batch of jobs, and not for each."""
    return read_movies(paths, reading)


def _on_threads(
    task: Task,
    jobs: Sequence[Job],
    outcomes: dict[Field, Outcome],
    tick: Tick,
    stopped: Event,
    meanwhile: Callable[[], object],
) -> None:
    usable = _usable_cores(jobs)
    workers = min(usable, len(jobs))

    def work_on(job: Job) -> None:
        outcomes[job[0]] = task(job, tick, -(-usable // workers))

    with _set_for_frames(), spares.in_use(), ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(work_on, job) for job in jobs]
            meanwhile()
            for future in as_completed(futures):
                future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)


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
        from distributed import Client
        from distributed import as_completed as as_returned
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
        for future in as_returned(fields, loop=client.loop):
            outcomes[fields[future]] = future.result()
            tick(fields[future].movie.shape[0])
