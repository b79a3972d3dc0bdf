"""Speed beside the peers, and time and memory at scale. Run it on an idle machine.

python -m benchmarks.speed [peers] [features] [memory]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import psutil
import tifffile

import napari_te as nte
from benchmarks.accuracy import DATA
from napari_te.io.images import write_movie
from napari_te.pipeline.demo import simulated_experiment
from napari_te.simulate.artefacts import Scenario

CLI = [sys.executable, "-m", "napari_te"]
KTR = ["--segment", "0", "--reporter", "Akt=ktr:1", "--reporter", "ERK=ktr:2"]


def seconds(work, repeats=1):
    """The median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def call(*arguments):
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


def peak_memory(*arguments):
    """Seconds, and the largest resident memory in GiB, summed over processes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(
                peak, sum(own.memory_info().rss for own in (process, *process.children(True)))
            )
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.01)
    assert process.returncode == 0
    return f"{time.perf_counter() - start:.1f} s, {peak / 2**30:.2f} GiB"


def frites_bootstraps(traces, replicates=1000):
    """The paper's two bootstraps, each as one batched call for a time point.

    Returns the seconds spent inside frites, without drawing the cells.
    """
    from frites.core import cmi_nd_ggg

    random, (_, n_cells, n_times) = np.random.default_rng(0), traces.values.shape
    inside = 0
    for (x, y), p, q in product([traces.values, traces.values[::-1]], (1, 2, 3), (1, 2, 3)):
        for t in range(4, n_times):
            covariance = np.cov(np.vstack([x[:, t - p : t].T, y[:, t], y[:, t - q : t].T]))
            unrelated = covariance.copy()
            unrelated[:p, p:] = unrelated[p:, :p] = 0
            for matrix in (covariance, unrelated):
                root = np.linalg.cholesky(matrix + 1e-8 * np.eye(len(matrix)))
                draws = root @ random.standard_normal((replicates, len(matrix), n_cells))
                parts = np.split(draws, [p, p + 1], axis=1)
                inside += seconds(
                    partial(cmi_nd_ggg, *parts, mvaxis=1, traxis=2, shape_checking=False)
                )
    return inside


def peers(folder):
    wild = nte.read_traces(*(DATA / "imaizumi2022" / f"{name}_wt.csv" for name in ("sos", "raf")))
    ours = seconds(lambda: nte.screen(wild, lags=[1, 2, 3]), 9)
    theirs = frites_bootstraps(wild)
    print(f"screen: {ours:.3f} s; frites {theirs:.1f} s; {theirs / ours:.0f} times as fast")

    movie = tifffile.imread(DATA / "ktr-movie" / "ktr.tif")
    paths = [folder / f"field{turn}.tif" for turn in range(4)]
    for turn, path in enumerate(paths):
        options = {"imagej": True, "compression": "zlib", "predictor": True}
        tifffile.imwrite(path, np.rot90(movie, turn, (2, 3)), metadata={"axes": "TCYX"}, **options)
    ours = seconds(
        lambda: call(*CLI, "run", *paths, *KTR, "--out", tempfile.mkdtemp(dir=folder)), 3
    )
    script = Path(__file__).with_name("usual_script.py")
    theirs = seconds(lambda: call(sys.executable, script, folder / "usual.csv", *paths))
    print(f"run: {ours:.1f} s; the usual script {theirs:.1f} s; {theirs / ours:.1f} times as fast")


def features(folder):
    def table_jobs(scenario):
        traces = scenario.sample(0, "a")
        both = nte.Traces.pool([traces, scenario.sample(1, "b")])
        traces.to_dataframe().to_csv(path := folder / "table.csv", index=False)
        pilot, analysis = nte.screen(traces), nte.run(path)
        return {
            "read_traces": lambda: nte.read_traces(path),
            "screen": lambda: nte.screen(traces),
            "screen, window 5": lambda: nte.screen(traces, window=5),
            "screen and compare": lambda: nte.screen(both),
            "cell_features": lambda: nte.cell_features(traces),
            "export_workbook": lambda: nte.export_workbook(
                analysis, path.with_suffix(".xlsx"), overwrite=True
            ),
            "scan_lags": lambda: nte.scan_lags(traces),
            "plan": lambda: nte.plan(pilot),
            "napari-te screen": lambda: call(
                *CLI, "screen", path, "--out", tempfile.mkdtemp(dir=folder)
            ),
            "napari-te scan": lambda: call(*CLI, "scan", path),
        }

    def movie_jobs(simulation):
        shutil.rmtree(folder / "movies", ignore_errors=True)
        experiment = simulated_experiment(folder / "movies", simulation)
        files, out = experiment.inputs[0].files, tempfile.mkdtemp(dir=folder)
        options = ["--segment", 0, "--reporter", "A=ratio:2/1", "--reporter", "B=ratio:4/3"]
        nte.run(experiment, out=out)
        return {
            "run": lambda: nte.run(experiment),
            "run, whole cells grown": lambda: nte.run(experiment, grow_into=2),
            "open_analysis": lambda: nte.open_analysis(out),
            "napari-te run": lambda: call(
                *CLI, "run", *files, *options, "--out", tempfile.mkdtemp(dir=folder)
            ),
        }

    for make, usual, larger in (
        (table_jobs, Scenario(cells=500, coupling=0.5, gaps=0.02), {"cells": 5000, "frames": 640}),
        (movie_jobs, nte.Simulation(fields=2), {"fields": 20, "frames": 300, "cells": 700}),
    ):
        base = {name: seconds(job, 3) for name, job in make(usual).items()}
        columns = []
        for key, size in larger.items():
            changes = {key: size} | (
                {"size": 1216} if make is movie_jobs and key == "cells" else {}
            )
            columns.append(
                {name: seconds(job) for name, job in make(replace(usual, **changes)).items()}
            )
        print("\n| | usual |", " | ".join(f"10 × {key}" for key in larger), "|")
        for name, time_ in base.items():
            cells = [f"{own[name]:.2f} s ({own[name] / time_:.1f}×)" for own in columns]
            print(f"| {name} | {time_:.3f} s |", " | ".join(cells), "|", flush=True)


def memory(folder):
    ktr = nte.read_movie(DATA / "ktr-movie" / "ktr.tif")
    stack, n_frames = ktr.data.compute(), 690
    back_and_forth = np.abs((np.arange(n_frames) + 26) % 52 - 26)
    long = replace(
        ktr,
        shape=(n_frames, *ktr.shape[1:]),
        times=None,
        read_plane=lambda t, c: stack[back_and_forth[t], c],
    )
    write_movie(folder / "long.ome.tif", long)
    print(
        "a 4 GiB movie:",
        peak_memory(*CLI, "run", folder / "long.ome.tif", *KTR, "--out", folder / "long"),
    )
    whole = ["--segment", "1,2", "--segmenter", "net", "--reporter", "A=ratio:2/1"]
    print(
        "the same as whole cells:",
        peak_memory(*CLI, "run", folder / "long.ome.tif", *whole, "--out", folder / "whole"),
    )
    scenario = "from napari_te.simulate.artefacts import Scenario; import napari_te as nte; "
    scenario += "traces = Scenario(cells=20_000, frames=500, gaps=0.1).sample(0); "
    print(
        "20,000 cells × 500 frames:",
        peak_memory(sys.executable, "-c", scenario + "nte.screen(traces, lags=[1])"),
    )
    call(
        sys.executable,
        "-c",
        scenario
        + f"traces.to_dataframe().round(5).to_csv({str(folder / 'big.csv')!r}, index=False)",
    )
    print(
        "the same from and to CSV:",
        peak_memory(*CLI, "screen", folder / "big.csv", "--lags", 1, "--out", folder / "big"),
    )


if __name__ == "__main__":
    for part in (peers, features, memory):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch))
