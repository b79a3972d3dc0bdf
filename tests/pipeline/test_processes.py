"""Pixel work in spare processes."""

import subprocess
import sys
from operator import methodcaller

import numpy as np
import pytest
import tifffile

import napari_te as nte
from napari_te.model.progress import Cancelled
from napari_te.pipeline import scheduling
from napari_te.pipeline.processes import Process, spares

OPTIONS = {"segment": 0, "reporters": ["SOS=ratio:2/1", "RAF=ratio:4/3"], "lags": [1]}


@pytest.fixture
def sent(monkeypatch):
    """The processes that got a job, now that any job is worth one."""
    processes, call = [], Process.call
    monkeypatch.setattr(scheduling, "WORTH_A_PROCESS", 0)
    monkeypatch.setattr(scheduling, "cores", lambda: 2)
    monkeypatch.setattr(Process, "call", lambda *given: processes.append(given[0]) or call(*given))
    yield processes
    spares.end()


@pytest.fixture(scope="module")
def positions(tmp_path_factory):
    """One file of two positions with cells, and a blank one."""
    fields = nte.Simulation(fields=2, cells=20, frames=8, size=192).render()
    stacks = [field.movie.data.compute() for field in fields]
    path = tmp_path_factory.mktemp("positions") / "plate.ome.tif"
    with tifffile.TiffWriter(path) as writer:
        for stack in (stacks[0], 0 * stacks[0], stacks[1]):
            writer.write(stack, metadata={"axes": "TCYX"})
    return path


def test_processes_give_what_threads_give(positions, request, tmp_path):
    here = nte.run(positions, out=tmp_path / "here", **OPTIONS)
    sent, told = request.getfixturevalue("sent"), []
    there = nte.run(
        positions, out=tmp_path / "there", progress=lambda *a: told.append(a), **OPTIONS
    )
    assert len(sent) == 3 + 2
    assert ("Measuring cells", 15, 16) in told
    assert there.failures == here.failures
    assert len(there.failures) == 1
    for name in ("traces.csv", "te.csv"):
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
    assert all(map(np.array_equal, *([own.labels(7) for own in a.tracked] for a in (here, there))))


def test_cancelling_ends_the_processes_and_leaves_no_part(positions, sent, tmp_path):
    def cancel(task, done, total):
        if task == "Finding cells" and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        nte.run(positions, out=tmp_path, progress=cancel, **OPTIONS)
    assert sent[0]._child.poll() is not None
    assert not list(tmp_path.rglob("*.part"))


def test_a_process_that_dies_is_a_clear_error():
    process, told = Process(), []
    assert process.has_started
    assert process.call(methodcaller("__call__", 3), told.append) is None
    assert told == [3]
    with pytest.raises(nte.InputError, match="lack of memory"):
        process.call(sys.exit, told.append)
    process.end()


@pytest.mark.parametrize("missing", ["sys.executable", "napari_te.pipeline.processes.__name__"])
def test_the_work_stays_here_if_no_process_starts(positions, sent, monkeypatch, missing):
    monkeypatch.setattr(missing, "nothing_of_this_name")
    assert len(nte.run(positions, **OPTIONS).tracked) == 2
    assert not sent


def test_a_spare_process_needs_no_tables_or_plots():
    script = (
        "import sys; from importlib import import_module; from napari_te.pipeline import processes;"
        "[*map(import_module, processes.PRELOADED)];"
        "print({'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
