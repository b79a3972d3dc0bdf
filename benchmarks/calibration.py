"""Error rates and power of the verdicts on simulated experiments.

python -m benchmarks.calibration [false-calls] [power] [compare] [planner] [--runs 500]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from napari_te.entropy.planner import plan
from napari_te.entropy.screening import screen
from napari_te.model.traces import Traces
from napari_te.simulate.artefacts import Scenario as S

KIND_A = {
    "clean": S(),
    "noise levels 0.6": S(noise_spread=0.6),
    "noise levels 0.9, memory 0.9/0.2": S(noise_spread=0.9, memory=(0.9, 0.2)),
    "6 fields": S(fields=6, field_noise=0.7),
    "10 fields, 1.5, noise levels": S(fields=10, field_noise=1.5, noise_spread=0.5),
    "60 fields": S(fields=60, field_noise=0.7),
    "1 to 3 cells a field": S(cells_per_field=(1, 3), field_noise=0.7),
    "5 cells jump together": S(jumping_cells=5),
    "12 jump by 8, 6 fields": S(jumping_cells=12, jump=8, jumps_together=False, fields=6),
}
KIND_B = {
    "shared noise 1.5": S(shared_noise=1.5, memory=(0.8, 0.8)),
    "slow shared noise": S(shared_noise=1.5, shared_memory=0.9, noise_spread=0.4),
    "30% bleed": S(bleed=(0.3, 0), memory=(0.9, 0.3)),
    "bleed both ways, memory 0.9/0.3": S(bleed=(0.5, 0.2), memory=(0.9, 0.3)),
    "cell constant 3": S(cell_constant=3),
    "delay 0.2": S(shared_noise=1.5, shared_memory=0.5, delay=0.2),
    "delay 0.5": S(shared_noise=1.5, shared_memory=0.5, delay=0.5),
    "delay 0.2, fast noise": S(shared_noise=2, shared_memory=0.1, delay=0.2),
}
LINK = S(coupling=0.5, coupled=(0, 64))
REVERSE = {
    "noisy source": replace(LINK, source_observation_noise=1),
    "noisy slow source": replace(LINK, source_observation_noise=1.5, memory=(0.9, 0.5)),
    "shared noise": replace(LINK, shared_noise=1.5),
    "shared noise, brief link": S(coupling=0.8, shared_noise=0.7),
    "shared noise, inhibition": replace(LINK, coupling=-0.5, shared_noise=1.5),
    "bleed x into y": replace(LINK, bleed=(0.3, 0)),
    "bleed y into x": replace(LINK, bleed=(0, 0.3)),
    "bleed y into x, inhibition": replace(LINK, coupling=-0.5, bleed=(0, 0.3)),
}
VARIANTS = {
    "lag 1": ({}, {"lags": [1]}),
    "lag 3": ({}, {"lags": [3]}),
    "lags 1-3": ({}, {"lags": [1, 2, 3]}),
    "auto": ({}, {}),
    "window 5": ({}, {"lags": [1], "window": 5}),
    "10% gaps": ({"gaps": 0.1}, {"lags": [2]}),
    "50 cells": ({"cells": 50}, {"lags": [1]}),
    "50, gaps, lag 3": ({"cells": 50, "gaps": 0.1}, {"lags": [3]}),
    "2000 cells": ({"cells": 2000, "frames": 32}, {"lags": [1]}),
}
VERDICTS = ["paper_rule", "significant", "directed"]


def any_false_call(scenario, options, seed):
    table = screen(scenario.sample(seed), seed=seed, **options).table
    if scenario.coupling:
        table = table[table.source == "y"]
    return table[VERDICTS].any().to_numpy()


def coupled_calls(scenario, options, seed):
    table = screen(scenario.sample(seed), seed=seed, **options).table
    first, end = scenario.coupled
    reach = options.get("window", 1) // 2
    rows = table[(table.source == "x") & table.time.between(first + reach, end - 1 - reach)]
    return (rows[VERDICTS].to_numpy() & (rows[["sign"]].to_numpy() * scenario.coupling > 0)).mean(0)


def differences(first, second, options, seed):
    traces = Traces.pool([first.sample(2 * seed, "a"), second.sample(2 * seed + 1, "b")])
    table = screen(traces, seed=seed, **options).comparison
    inside = (table.source == "x") & table.time.between(first.coupled[0], first.coupled[1] - 1)
    return [table.different.any(), table.different[inside].any(), table.different[~inside].any()]


def pilot_power(scenario, seed):
    pilot = screen(scenario.sample(seed + 10**6), lags=[1])
    if not pilot.table.significant.any():
        return np.full(3, np.nan)  # the planner refuses such a pilot
    cells = plan(pilot).cells
    return coupled_calls(replace(scenario, cells=cells), {"lags": [1]}, seed)


def false_calls(mean):
    print("\n% of experiments with a false call: paper's rule / ours")
    for verdict, cases in ((1, KIND_A), (2, KIND_B), (2, REVERSE)):
        title = "reverse directed" if cases is REVERSE else VERDICTS[verdict]
        print(f"\n| {title} |", " | ".join(VARIANTS), "|\n" + "|---" * (len(VARIANTS) + 1) + "|")
        for name, scenario in cases.items():
            rates = [
                100 * mean(any_false_call, replace(scenario, **changes), options)
                for changes, options in VARIANTS.values()
            ]
            cells = [f"{rate[0]:.0f} / {rate[verdict]:.1f}" for rate in rates]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


def power(mean):
    print("\nCells for 80% of the coupled frames |", " | ".join(VERDICTS))
    counts = [40, 60, 90, 130, 190, 280, 400, 560, 800, 1150, 1600]
    cases = {
        "equal cells": (S(coupling=0.22), {}),
        "inhibition": (S(coupling=-0.22), {}),
        "one coupled frame": (S(coupling=0.22, coupled=(20, 21)), {}),
        "target noise 0.5": (S(coupling=0.22, target_noise_spread=0.5), {}),
        "window 5": (S(coupling=0.22), {"window": 5}),
    }
    for name, (scenario, options) in cases.items():
        options = {"lags": [1], **options}
        curve = np.array([mean(coupled_calls, replace(scenario, cells=n), options) for n in counts])
        needed = [np.exp(np.interp(0.8, column, np.log(counts))) for column in curve.T]
        print(name, "|", " | ".join(f"{n:.0f}" for n in needed), flush=True)
    found = mean(coupled_calls, S(coupling=0.4, lag=3), {})
    print(f"Link delayed by 3 frames, default lags: {found[2]:.0%} of its frames directed")


def compare(mean):
    print("\n% different: anywhere | at the link's times | at other times")
    link = S(coupling=0.5)
    dishes = replace(link, fields=9, replicates=3, coupling_spread=0.4, cells=600)
    same = {
        "no link": S(),
        "link": link,
        "strong lasting link": replace(link, coupling=1.5, coupled=(0, 64)),
        "noise levels, jumps": replace(link, noise_spread=0.6, jumping_cells=5),
        "6 fields": replace(link, fields=6, field_noise=0.7),
        "6 fields that differ": replace(link, fields=6, coupling_spread=0.5),
        "1 to 3 cells a field, gaps": replace(
            link, cells_per_field=(1, 3), field_noise=0.7, gaps=0.1
        ),
        "3 dishes that differ": dishes,
        "2 dishes that differ": replace(dishes, fields=8, replicates=2),
    }
    cases = {f"same: {name}": (s, replace(s, cells=s.cells // 3)) for name, s in same.items()}
    for name in ("link", "6 fields", "3 dishes that differ"):
        cases[f"planted: {name}"] = (same[name], replace(same[name], coupling=0))
    for name, pair in cases.items():
        for options in ({"lags": [1]}, {"lags": [3]}, {"lags": [1], "window": 5}):
            rates = 100 * mean(differences, *pair, options)
            print(name, options, "|", " | ".join(f"{rate:.1f}" for rate in rates), flush=True)


def planner(mean):
    print("\nPower reached when 80% was asked")
    for coupling, window, lag in [
        (0.12, 1, 1),
        (0.22, 1, 1),
        (0.4, 1, 1),
        (0.7, 1, 1),
        (0.22, 5, 1),
        (0.3, 1, 3),
        (0.4, 5, 1),
    ]:
        scenario, options = S(coupling=coupling), {"lags": [lag], "window": window}
        table = screen(replace(scenario, cells=40_000).sample(0), lags=[lag]).table
        te = table[(table.source == "x") & table.time.between(20, 27)].te.mean()
        answer = plan(te=te, frames=64, **options)
        reached = mean(coupled_calls, replace(scenario, cells=answer.cells), options)[1]
        directed = mean(coupled_calls, replace(scenario, cells=answer.cells_directed), options)[2]
        print(f"TE {te:.4f} {options}: {answer.cells} cells, significant {reached:.0%};", end=" ")
        print(f"{answer.cells_directed} cells, directed {directed:.0%}", flush=True)
    for scenario in (S(coupling=0.22), S(coupling=0.4, cells=150, target_noise_spread=0.5)):
        print(f"pilot of {scenario.cells} cells: {mean(pilot_power, scenario)[1]:.0%}", flush=True)


def main():
    parts = {"false-calls": false_calls, "power": power, "compare": compare, "planner": planner}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers) as pool:

        def mean(function, *fixed):
            outcomes = pool.map(partial(function, *fixed), range(arguments.runs), chunksize=10)
            return np.nanmean(list(outcomes), axis=0)

        for part in arguments.parts:
            parts[part](mean)


if __name__ == "__main__":
    main()
