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
    def calls(coupling, seed):
        simulation = nte.Simulation(
            2, frames=20, coupling=coupling, lifelike=True, seed=seed
        ).with_artefacts()
        result = analyse(simulation).result
        table = result.table
        frames = table.time / simulation.interval + simulation.stimulus_frame
        true = frames.between(simulation.linked[0], simulation.linked[1] - 1) & (
            table.source == "SOS"
        )
        true &= table["sign"] == np.sign(coupling)
        return [
            (table.directed & true).any(),
            (table.directed & ~true).any() or (not coupling and result.links.directed.any()),
            table.paper_rule.any(),
        ]

    _, false, paper = np.sum([calls(0, seed) for seed in range(100, 150)], axis=0)
    print(
        f"No link, every artefact: {false} of 50 with a directed call, {paper} with the paper's"
        " rule"
    )
    found, false, _ = np.sum([calls(0.8, seed) for seed in range(200, 210)], axis=0)
    print(
        f"With a link: found in {found} of 10, and {false} with a call of wrong direction, sign or"
        " time"
    )


def faults(runs=15):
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
