"""Running the fields with dask: on this machine's cores, or on a cluster."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Event, Lock

import cv2
from threadpoolctl import threadpool_limits

from napari_te.model.errors import InputError
from napari_te.model.progress import Cancelled, Progress
from napari_te.pipeline.fields import FieldJob, Tick

BYTES_PER_PIXEL = 50
MEMORY_FOR_FRAMES = 2**30
"""Large frames get fewer threads, so that those in work stay within about this."""


def run_fields(
    jobs: Sequence[FieldJob], measure: bool, progress: Progress, scheduler: str | None = None
) -> list[str]:
    """Do what is not in the cache yet. Returns why each field failed, or ""."""
    task = "Finding and measuring cells" if measure else "Finding cells"
    total = sum(job.field.shape[0] for job in jobs) * (1 + measure)
    done, lock, stopped = 0, Lock(), Event()

    def tick(frames: int) -> None:
        nonlocal done
        if stopped.is_set():
            raise Cancelled
        with lock:
            done += frames
            progress(task, done, total)

    tick(0)
    if scheduler:
        return _on_cluster(jobs, measure, tick, scheduler)
    from dask.threaded import get

    pixels = max(job.field.shape[2] * job.field.shape[3] for job in jobs)
    cores = min(_cores(), max(MEMORY_FOR_FRAMES // (BYTES_PER_PIXEL * pixels), 2))
    workers = min(cores, len(jobs))
    graph = {
        f"field-{n}": (partial(_work, job, measure, tick, -(-cores // workers)),)
        for n, job in enumerate(jobs)
    }
    with _one_thread_each(), ThreadPoolExecutor(workers) as pool:
        try:
            # No callbacks: napari registers a global cache that would remember these keys.
            return list(get(graph, list(graph), pool=pool, callbacks=()))
        finally:
            stopped.set()


def _work(job: FieldJob, measure: bool, tick: Tick, threads: int) -> str:
    try:
        job.track(tick, threads)
        if measure:
            job.measure(tick, threads)
    except InputError as error:
        return str(error)
    return ""


def _work_remotely(job: FieldJob, measure: bool) -> str:
    try:
        job = replace(job, field=job.field.reopened(job.experiment))
    except InputError as error:
        return str(error)
    return _work(job, measure, lambda frames: None, 1)


def _on_cluster(jobs: Sequence[FieldJob], measure: bool, tick: Tick, address: str) -> list[str]:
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
        sent = [
            replace(job, field=job.field.without_pixels(), cache=replace(job.cache, owner=None))
            for job in jobs
        ]
        futures = {
            client.submit(partial(_work_remotely, job, measure), pure=False): job for job in sent
        }
        for future in as_completed(futures, loop=client.loop):
            tick(futures[future].field.shape[0] * (1 + measure))
        return [future.result() for future in futures]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Fields and frames fill the cores; threads inside the libraries would only compete."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)
