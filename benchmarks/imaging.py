"""Accuracy from pixels: real nuclei, and simulated movies whose truth is known.

python -m benchmarks.imaging [nuclei] [tracing] [verdicts]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import napari_te as nte
from benchmarks import accuracy
from napari_te.pipeline.demo import simulated_experiment


def analyse(simulation, **options):
    with tempfile.TemporaryDirectory() as scratch:
        return nte.run(simulated_experiment(Path(scratch), simulation), **options)


def nuclei():
    counts = {
        kind: sum(
            accuracy.match_counts(mask, nte.segment(image)) for image, mask in accuracy.nuclei(kind)
        )
        for kind in ("gnf", "ic100", "dsb")
    }
    counts["gnf and ic100"] = counts["gnf"] + counts["ic100"]
    print(
        "F1 at IoU 0.5:",
        ", ".join(f"{kind} {accuracy.f1(own):.3f}" for kind, own in counts.items()),
    )


def tracing():
    usual = nte.Simulation(drift=0.8, division_rate=0.004, uneven_light=0.4, seed=100)
    cases = {
        "usual": usual,
        "crowded": replace(usual, cells=140),
        "fast (4 pixels a frame)": replace(usual, speed=4),
        "wide range of expression": replace(usual, expression_spread=0.8),
        "small cells": replace(usual, radius=7, size=256),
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
        simulation = nte.Simulation(coupling=coupling, seed=seed).with_artefacts()
        table = analyse(simulation).result.table
        frames = table.time / simulation.interval + simulation.stimulus_frame
        true = frames.between(simulation.linked[0], simulation.linked[1] - 1) & (
            table.source == "SOS"
        )
        true &= table["sign"] == np.sign(coupling)
        return [
            (table.directed & true).any(),
            (table.directed & ~true).any(),
            table.paper_rule.any(),
        ]

    _, false, paper = np.sum([calls(0, seed) for seed in range(100, 150)], axis=0)
    print(
        f"No link, every artefact: {false} of 50 with a directed call, {paper} with the paper's"
        " rule"
    )
    found, false, _ = np.sum([calls(0.8, seed) for seed in range(200, 220)], axis=0)
    print(
        f"With a link: found in {found} of 20, and {false} with a call of wrong direction, sign or"
        " time"
    )


if __name__ == "__main__":
    for part in (nuclei, tracing, verdicts):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
