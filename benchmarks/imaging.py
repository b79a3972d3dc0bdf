"""Accuracy from pixels: real nuclei and cells, and simulated movies whose truth is known.

python -m benchmarks.imaging [nuclei] [cells] [tracing] [verdicts] [faults]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

import napari_te as nte
from benchmarks import accuracy
from benchmarks.faults import FAULTS, errors_against
from napari_te.pipeline.demo import simulated_experiment


def analyse(simulation, **options):
    with tempfile.TemporaryDirectory() as scratch:
        return nte.run(simulated_experiment(Path(scratch), simulation), **options)


def nuclei():
    counts = {
        kind: sum(
            accuracy.match_counts(mask, nte.segment(image)) for image, mask in accuracy.nuclei(kind)
        )
        for kind in ("gnf", "ic100", "dsb", "hepg2")
    }
    counts["gnf and ic100"] = counts["gnf"] + counts["ic100"]
    print(
        "F1 at IoU 0.5:",
        ", ".join(f"{kind} {accuracy.f1(own):.3f}" for kind, own in counts.items()),
    )


def cells():
    scores = {}
    for kind in accuracy.CELL_KINDS:
        pairs = ((mask, nte.segment(image)) for image, mask, _ in accuracy.whole_cells(kind))
        scores[kind] = accuracy.f1(sum(accuracy.match_counts(*pair) for pair in pairs))
    print({kind: round(float(own), 3) for kind, own in scores.items()})
    print(f"Mean F1 at IoU 0.5: {np.mean(list(scores.values())):.3f}")


def tracing():
    usual = nte.Simulation(fields=2, drift=0.8, division_rate=0.004, uneven_light=0.4, seed=100)
    cases = {
        "usual": usual,
        "crowded": replace(usual, cells=140),
        "fast (4 pixels a frame)": replace(usual, speed=4),
        "wide range of expression": replace(usual, expression_spread=0.8),
        "small cells": replace(usual, radius=7, size=256),
        "irregular": replace(usual, lifelike=True),
        "irregular, crowded": replace(usual, lifelike=True, cells=140),
        "irregular, dim": replace(usual, lifelike=True, brightness=60, radius=18, size=512),
    }
    print(
        "| Case | Found in | Traced whole | Ratio error, dimmest fifth | brightest fifth | Cells"
        " within 2% |"
    )
    for name, simulation in cases.items():
        for segment in ("nuclei", "1,2"):
            whole, errors = accuracy.traced_truth(analyse(simulation, segment=segment), simulation)
            fifths = np.array_split(errors[errors[:, 0].argsort(), 1], 5)
            figures = [
                whole.mean(),
                fifths[0].mean(),
                fifths[-1].mean(),
                np.mean(np.abs(errors[:, 1]) < 0.02),
            ]
            print(
                f"| {name} | {segment} |",
                " | ".join(f"{value:.1%}" for value in figures),
                "|",
                flush=True,
            )


def verdicts():
    def result(simulation):
        return analyse(simulation.with_artefacts()).result

    calls = []
    for seed in range(100, 150):
        found = result(nte.Simulation(2, frames=20, coupling=0, lifelike=True, seed=seed))
        calls.append([found.links.directed.any(), found.table.paper_rule.any()])
    print("No link, of 50: directed, paper's rule:", np.sum(calls, axis=0), flush=True)
    linked_verdicts(result)


def linked_verdicts(result):
    calls = []
    for seed in range(200, 220):
        links = result(nte.Simulation(seed=seed)).links
        true = (links.source == "SOS") & (links["sign"] > 0)
        calls.append([*links[true][["precedes", "directed"]].any(), links.directed[~true].any()])
    print("A link, of 20: precedes, directed, wrongly directed:", np.sum(calls, axis=0))


def faults(runs=10):
    """Link-free movies with each fault, beside the same movies without it."""
    false, close = dict.fromkeys(FAULTS, 0), {name: [] for name in FAULTS}

    def run(stack):
        with tempfile.TemporaryDirectory() as scratch:
            tifffile.imwrite(path := Path(scratch) / "movie.tif", stack, metadata={"axes": "TCYX"})
            return nte.run(path, segment=0, reporters=["SOS=ratio:2/1", "RAF=ratio:4/3"])

    for seed in range(300, 300 + runs):
        simulation = nte.Simulation(1, 80, 20, 300, 9, coupling=0, uneven_light=0.3, seed=seed)
        clean = run(stack := simulation.render()[0].movie.data.compute()).traces
        for name, spoil in FAULTS.items():
            analysis = run(spoil(stack))
            false[name] += analysis.result.links.precedes.any()
            close[name] += [
                errors_against(clean, analysis.traces, r) < 0.02 for r in clean.reporters
            ]
    print(f"| Fault | Of {runs} with a call of precedes or more | Values within 2% |")
    for name in FAULTS:
        print(f"| {name} | {false[name]} | {np.concatenate(close[name]).mean():.1%} |")


if __name__ == "__main__":
    for part in (nuclei, cells, tracing, verdicts, faults):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
