"""Error rates and power of the verdicts on simulated experiments.

python -m benchmarks.calibration [PART...] [--runs 500] [--workers N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.scenarios import (
    BEYOND_THE_METHOD,
    KIND_A,
    KIND_B,
    LATE,
    LINKED,
    REVERSE,
    UNLINKED,
    VARIANTS,
)
from napari_te.entropy import screening
from napari_te.entropy.power import plan
from napari_te.model import rungs
from napari_te.model.settings.screening import PlanSettings, ScreenSettings
from napari_te.model.traces import Traces
from napari_te.simulate.artefacts import Scenario
from napari_te.simulate.stimulated import Stimulated

FIRST_SEED = 50_000
"""Far from the seeds on which the method was worked out, and from those of the tests."""
RUNGS = rungs.RUNGS[::-1]
"""From the lowest up, as the tables are printed."""
ONSET_FRAMES = 6


def screen(traces, **options):
    return screening.screen(traces, ScreenSettings(**options))


def strength(scenario):
    return scenario.link if isinstance(scenario, Stimulated) else scenario.coupling


def any_false_call(scenario, options, seed):
    """For the paper's rule and each rung: a call on any frame or period; from y if x is linked."""
    result = screen(scenario.sample(seed), seed=seed, **options)
    table, links = (
        own[own.source == "y"] if strength(scenario) else own
        for own in (result.table, result.links)
    )
    return [table.paper_rule.any(), *(table[RUNGS].any() | links[RUNGS].any())]


def period_calls(scenario, options, seed):
    """Significant; directed with the right sign; any other directed; directed at the onset."""
    result = screen(scenario.sample(seed), seed=seed, **options)
    links, onset = result.links, getattr(scenario, "onset", 0)
    right = (links.source == "x") & (links.sign * strength(scenario) > 0)
    early = links[
        result.evidence.found & (links.start <= onset + ONSET_FRAMES) & (links.end >= onset)
    ]
    found = (links.significant & (links.source == "x")).any()
    return [found, links.directed[right].any(), links.directed[~right].any(), early.directed.any()]


def coupled_frames(scenario, options, seed):
    """The share of the coupled frames that the paper's rule and each rung call."""
    table = screen(scenario.sample(seed), seed=seed, **options).table
    first, end = scenario.coupled
    reach = options.get("window", 1) // 2
    rows = table[(table.source == "x") & table.time.between(first + reach, end - 1 - reach)]
    right = rows[RUNGS].to_numpy() & (rows[["sign"]].to_numpy() * scenario.coupling > 0)
    return [rows.paper_rule.mean(), *right.mean(axis=0)]


def differences(first, second, options, seed):
    """Any period that differs; one that overlaps the link's."""
    traces = Traces.pool([first.sample(2 * seed, "a"), second.sample(2 * seed + 1, "b")])
    table = screen(traces, seed=seed, **options).differences.query("different")
    start, stop = first.linked if isinstance(first, Stimulated) else first.coupled
    inside = table.found & (table.source == "x") & (table.start < stop) & (table.end >= start)
    return [len(table) > 0, inside.any()]


def planned_calls(scenario, answer, seed):
    """At the planned numbers of cells: significant, and directed."""
    significant = period_calls(replace(scenario, cells=answer.cells), {}, seed)[0]
    if answer.cells_directed is None:
        return [significant, np.nan]
    return [significant, period_calls(replace(scenario, cells=answer.cells_directed), {}, seed)[1]]


def pilot_power(scenario, seed):
    pilot = screen(scenario.sample(seed + 10**6))
    if not pilot.periods.significant.any():
        return [np.nan, np.nan]  # the planner refuses such a pilot
    return planned_calls(scenario, plan(pilot, PlanSettings(), ScreenSettings()), seed)


def row(name, values, form="{:.1f}"):
    print(f"| {name} |", " | ".join(form.format(value) for value in values), "|", flush=True)


def stimulated(mean):
    print("\n% with a false call: paper's rule | " + " | ".join(RUNGS))
    for name, scenario in UNLINKED.items():
        row(name, 100 * mean(any_false_call, scenario, {}))
    print("\n% significant | directed, right sign | any other directed | directed at the onset")
    for name, scenario in (LINKED | LATE | BEYOND_THE_METHOD).items():
        row(name, 100 * mean(period_calls, scenario, {}))


def artefacts(mean):
    print("\n% of experiments with a false call: paper's rule / ours")
    tables = {"significant": (1, KIND_A), "precedes": (2, KIND_B), "reverse precedes": (2, REVERSE)}
    for title, (verdict, cases) in tables.items():
        row(title, VARIANTS, "{}")
        for name, scenario in cases.items():
            rates = [
                100 * mean(any_false_call, replace(scenario, **changes), options)
                for changes, options in VARIANTS.values()
            ]
            row(name, [f"{rate[0]:.0f} / {rate[verdict]:.1f}" for rate in rates], "{}")


def frames(mean):
    print("\nCells for 80% of the coupled frames: paper's rule |", " | ".join(RUNGS))
    cases = {
        "equal cells": (Scenario(coupling=0.22), {}),
        "one coupled frame": (Scenario(coupling=0.22, coupled=(20, 21)), {}),
        "target noise 0.5": (Scenario(coupling=0.22, target_noise_spread=0.5), {}),
        "window 5": (Scenario(coupling=0.22), {"window": 5}),
    }
    for name, (scenario, options) in cases.items():
        counts = [60, 90, 130] * bool(options) + [220, 330, 480, 700, 1100]
        options = {"lags": [1], **options}
        curve = np.array(
            [mean(coupled_frames, replace(scenario, cells=n), options) for n in counts]
        )
        needed = [np.interp(0.8, column, np.log(counts), right=np.inf) for column in curve.T]
        row(name, np.exp(needed), "{:.0f}")


def compare(mean):
    print("\n% different: anywhere | in the link's period")
    link = Scenario(coupling=0.5)
    dishes = replace(link, fields=9, replicates=3, coupling_spread=0.4, cells=600)
    same = {
        "no link": Scenario(),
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
        "stimulated": Stimulated(link=0.6),
    }
    cases = {f"same: {name}": (s, replace(s, cells=s.cells // 3)) for name, s in same.items()}
    for name in ("link", "3 dishes that differ"):
        cases[f"planted: {name}"] = (same[name], replace(same[name], coupling=0))
    weak = Scenario(cells=100, coupling=0.08, coupled=(0, 64))
    cases["planted: weak and lasting, 100 cells"] = (weak, replace(weak, coupling=0))
    for name, pair in cases.items():
        row(name, 100 * mean(differences, *pair, {}))


def planner(mean):
    print("\n% reached when 80% was asked: significant | directed")
    for coupling, duration in [(0.3, 1), (0.6, 1), (0.12, 8), (0.3, 8), (0.06, 40), (0.15, 40)]:
        scenario = Scenario(coupling=coupling, coupled=(20, 20 + duration))
        table = screen(replace(scenario, cells=40_000).sample(0), lags=[1]).table
        te = table[(table.source == "x") & table.time.between(20, 19 + duration)].te.mean()
        answer = plan(None, PlanSettings(te=te, frames=64, duration=duration), ScreenSettings())
        name = f"TE {te:.4f} for {duration} frames: {answer.cells}, {answer.cells_directed} cells"
        row(name, 100 * mean(planned_calls, scenario, answer))
    for scenario in (Scenario(coupling=0.15), Stimulated(200, link=0.5, size_spread=0)):
        row(f"pilot of {scenario.cells} cells", 100 * mean(pilot_power, scenario))


def main():
    parts = {own.__name__: own for own in (stimulated, artefacts, frames, compare, planner)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    with ProcessPoolExecutor(arguments.workers) as pool:

        def mean(function, *fixed):
            outcomes = pool.map(partial(function, *fixed), seeds, chunksize=10)
            return np.nanmean(np.array(list(outcomes), float), axis=0)

        for part in arguments.parts:
            parts[part](mean)


if __name__ == "__main__":
    main()
