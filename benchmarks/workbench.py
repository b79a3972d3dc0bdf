"""Features against the truth, and the links that gates and speeds can fake.

python -m benchmarks.workbench [PART...] [--runs 50] [--first-seed 70000]
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import napari_te as nte
from benchmarks.calibration import row, screen
from napari_te.entropy import screening
from napari_te.model.gates import Lasso
from napari_te.model.settings.reporters import Reporter
from napari_te.model.settings.workbench import FeatureSettings, GateSettings
from napari_te.pipeline.demo import simulated_experiment
from napari_te.sensors.behaviour import with_behaviour
from napari_te.sensors.features import measure_features
from napari_te.sensors.gating import apply_gates
from napari_te.simulate.crawling import Crawling
from napari_te.simulate.movie import Simulation
from napari_te.simulate.pulses import Pulses
from napari_te.simulate.stimulated import Stimulated

PULSES = {
    "noise 3%": Pulses(),
    "noise 10%": Pulses(noise=0.1),
    "noise 3%, 10% gaps": Pulses(gaps=0.1),
    "40 frames, 7 of baseline": Pulses(frames=40, stimulus_frame=7, most=2, width=1.5),
    "600 frames, up to 8 pulses": Pulses(frames=600, most=8, width=6, noise=0.05),
}
GATED = {
    "no link": Stimulated(1000),
    "no link, shared noise": Stimulated(1000, shared_noise=1, size=3),
    "no link, no stimulus": Stimulated(2000, frames=24, size=0, level_spread=0),
    "x drives y": Stimulated(600, link=0.6),
    "x drives y, no stimulus": Stimulated(2000, frames=24, link=0.6, size=0, level_spread=0),
}
CRAWLING = {
    "no errors in common": Crawling(),
    "polarised": Crawling(polarity=0.7),
    "polarised, lasting errors": Crawling(polarity=1, error=1.5, error_memory=0.7),
    "polarised, shared signal": Crawling(polarity=-0.7, shared=1),
    "blurred": Crawling(blur=1.5, error=2),
    "shared signal, 1000 cells": Crawling(1000, shared=1, relaxation=1, error=0.2),
    "x raises the speed": Crawling(to_speed=0.8),
    "x raises the speed, polarised": Crawling(to_speed=0.8, polarity=0.7),
    "the speed raises x": Crawling(from_speed=0.8),
    "beyond the method: all three": Crawling(polarity=-1, error_memory=0.7, shared=1),
}


def unconfirmed(traces, **options):
    """The screen without its second looks."""
    with patch.object(screening, "other_views", lambda traces: ()):
        return screen(traces, **options)


def calls(traces, truth):
    """For one screen and then the confirmed one: `truth` is directed; anything else is."""
    outcomes = []
    for links in (unconfirmed(traces).links, screen(traces).links):
        right = (links.source == truth) & (links.sign > 0)
        outcomes += [links.directed[right].any(), links.directed[~right].any()]
    return outcomes


def gates_for(cells):
    """Each keeps a third of the cells or so."""

    def top(name):
        return f"{name}={cells[name].quantile(2 / 3)}:"

    def band(first, second):
        (x, y), (width, height) = (cells[[first, second]].agg(own) for own in ("mean", "std"))
        corners = [(-4, -4.5), (4, 3.5), (4, 4.5), (-4, -3.5)]
        return str(Lasso((first, second), [(x + a * width, y + b * height) for a, b in corners]))

    early = f"y_peak_time=:{cells.y_peak_time.quantile(1 / 3)}"
    return {
        "x's peak": [top("x_peak")],
        "y's peak": [top("y_peak")],
        "both amplitudes": [top("x_amplitude"), top("y_amplitude")],
        "y peaks early": [early],
        "y's mean": [top("y_mean")],
        "lasso: y peaks just after x": ["x_peak_time,y_peak_time=0 0.5;99 99.5;99 103.5;0 4.5"],
        "lasso of x's baseline and y's auc": [band("x_baseline", "y_auc")],
    }


def gated(scenario, seed):
    traces = replace(scenario.sample(seed), stimulus_time=scenario.onset)
    features = measure_features(traces, FeatureSettings(clusters=1))
    return {
        name: apply_gates(traces, features, GateSettings(keep=keep)).traces
        for name, keep in gates_for(features.table).items()
    }


def with_speed_as_reporter(traces):
    speed = Reporter(name="speed", kind="measure", channels=["speed"])
    return with_behaviour(traces, [speed])


def feature_errors(scenario, seed):
    """Median errors: in % of the truth, in frames for the peak's time; and % of counts wrong."""
    traces, truth = scenario.sample(seed)
    found = measure_features(traces, FeatureSettings()).table[truth.columns].astype(float)
    errors, rose = (found - truth).abs(), truth.ERK_responded
    shares = (100 * errors / truth)[rose].median()
    return [
        *shares[["ERK_baseline", "ERK_amplitude", "ERK_duration", "ERK_auc"]],
        errors.ERK_peak_time.median() / scenario.interval,
        *(100 * (errors[name] > 0).mean() for name in ("ERK_pulses", "ERK_responded")),
    ]


def features(seeds):
    print("\nbaseline | amplitude | duration | auc | peak time | pulses | responded")
    for name, scenario in PULSES.items():
        row(name, np.mean([feature_errors(scenario, seed) for seed in seeds[:10]], axis=0))


def gates(seeds):
    print("\n% directed. One screen: right | false. Confirmed: right | false")
    for name, scenario in GATED.items():
        truth = "x" if scenario.link else ""
        runs = [
            {gate: calls(traces, truth) for gate, traces in gated(scenario, seed).items()}
            for seed in seeds
        ]
        for gate in runs[0]:
            row(f"{name}: {gate}", 100 * np.mean([run[gate] for run in runs], axis=0))


def speed(seeds):
    print("\n% directed. One screen: right | false. Confirmed: right | false")
    for name, scenario in CRAWLING.items():
        truth = "x" if scenario.to_speed else "speed" if scenario.from_speed else ""
        runs = [calls(with_speed_as_reporter(scenario.sample(seed)), truth) for seed in seeds]
        row(name, 100 * np.mean(runs, axis=0))


def speed_in_movies(seeds):
    """From pixels: irregular cells whose sensor has nothing to do with their motion."""
    print("\n% directed. One screen: right | false. Confirmed: right | false")
    runs = []
    for seed in seeds[:10]:
        simulation = Simulation(fields=3, lifelike=True, flicker=0.02, drift=0.8, seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            experiment = simulated_experiment(Path(folder), simulation)
            reporters = [experiment.traces.reporters[0], "speed=measure:speed"]
            runs.append(calls(nte.run(experiment, reporters=reporters).traces, ""))
    row("simulated movies", 100 * np.mean(runs, axis=0))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (features, gates, speed, speed_in_movies)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=70_000)
    given = parser.parse_args()
    for name in given.parts:
        parts[name](range(given.first_seed, given.first_seed + given.runs))
