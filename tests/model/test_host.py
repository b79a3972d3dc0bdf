"""A process that uses napari-te keeps its own settings."""

import gc
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import cv2
import matplotlib
from threadpoolctl import threadpool_info, threadpool_limits

import napari_te as nte
from napari_te.model.host import Borrowed


def process_settings():
    logger = logging.getLogger("tifffile")
    return {
        "collector": (gc.get_threshold(), gc.isenabled(), gc.get_freeze_count() > 0),
        "switch": sys.getswitchinterval(),
        "logger": (logger.level, list(logger.filters), logger.propagate),
        "opencv": cv2.getNumThreads(),
        "blas": {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"},
        "fonts": matplotlib.rcParams["svg.fonttype"],
    }


def test_runs_that_overlap_leave_the_process_as_it_was(small, tmp_path):
    """The first to start ends first, which leaves the second to restore what the first had set."""
    nte.run(small)
    threads = cv2.getNumThreads()
    cv2.setNumThreads(3)
    inside, go_on = [Event(), Event()], [Event(), Event()]

    def run(n):
        def hold(task, done, total):
            if task == "Finding cells" and done:
                inside[n].set()
                go_on[n].wait(60)

        return nte.run(small, out=tmp_path / str(n), progress=hold, formats="svg")

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before, runs = process_settings(), []
        for n in range(2):
            runs.append(pool.submit(run, n))
            assert inside[n].wait(60)
        for n in range(2):
            go_on[n].set()
            runs[n].result()
        after = process_settings()
    cv2.setNumThreads(threads)
    assert after == before


def test_importing_and_reading_change_no_logger(small):
    script = (
        "import logging, sys, napari_te as nte; nte.read_movie(sys.argv[1]);"
        " logger = logging.getLogger('tifffile'); print(logger.level, logger.filters)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, small.inputs[0].files[0]])
    assert printed.split() == [b"0", b"[]"]


def test_what_the_host_sets_meanwhile_stays():
    values = [5]
    with Borrowed.setting(lambda: values[-1], values.append, lambda found: 1):
        values.append(7)
    assert values == [5, 1, 7]
