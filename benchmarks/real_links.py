"""The verdicts on real data: what they find, whether it stays, and swapped partners.

python -m benchmarks.real_links [RUNS]
"""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np

import napari_te as nte
from benchmarks.accuracy import DATA
from benchmarks.calibration import FIRST_SEED, RUNGS, screen
from napari_te.entropy.swapping import swap_partners

LEFT_OUT = 0.01
REPEATS = 20


def ktr():
    reporters = ["ERK=ktr:2", "Akt=ktr:1", "nuclei=intensity:0"]
    path = DATA / "ktr-movie" / "ktr.tif"
    return nte.run(path, segment=0, reporters=reporters, interval="270s", stimulus_frame=7).traces


def paper(suffix):
    files = (DATA / "imaizumi2022" / f"{name}_{suffix}.csv" for name in ("sos", "raf"))
    return nte.read_traces(*files, names="SOS,RAF", time_unit="min")


def only(traces, *names):
    return replace(traces, reporters=names, values=np.array([traces[name] for name in names]))


def without_some(traces, share, seed):
    order = np.random.default_rng(seed).permutation(len(traces.cells))
    return traces.select(np.sort(order[max(round(share * len(order)), 1) :]))


def swapped_calls(traces, seed):
    """For each rung: any call. A tenth of the cells is left out, so that the neighbours change."""
    swapped = swap_partners(without_some(traces.kept(), 0.1, seed), seed)
    return screen(swapped, seed=seed).links[RUNGS].any().to_numpy()


def highest_calls(traces):
    """For each condition and direction, the highest rung with its sign."""
    periods = screen(traces).periods.query("significant").sort_values([*RUNGS[::-1], "prediction"])
    best = periods.groupby(["condition", "source", "target"]).tail(1)
    return {
        f"{row.condition}: {row.source} → {row.target}"
        f" {RUNGS[row.precedes + row.directed]} {row.sign:+}"
        for row in best.itertuples()
    }


def main(runs="500"):
    movie, known = ktr().kept(), DATA / "known-links"
    polii = nte.read_traces(known / "polii.csv.gz")
    sets = {
        "KTR movie": only(movie, "ERK", "Akt"),
        "wild type": paper("wt"),
        "mutant": paper("1131"),
        "nuclear marker": only(movie, "nuclei", "Akt"),
        "ERK/Akt table": nte.read_traces(DATA / "tables" / "erk-akt.csv.gz"),
        "MS2, PP7": nte.read_traces(known / "ms2-pp7.csv.gz"),
        "Ser5ph, mRNA": only(polii, "Ser5ph", "mRNA"),
        "control spots": only(polii, "CTD_far", "Ser5ph_far", "mRNA_far"),
        "all six of Pol II": polii,
        "Knirps, eve": nte.read_traces(known / "knirps-eve.csv.gz"),
    }
    for name, traces in sets.items():
        print(
            f"\n## {name}\n{nte.screen(traces).summary.split('What would')[0].split('Notes:')[0]}"
        )
        stays = Counter()
        for seed in range(REPEATS):
            stays.update(highest_calls(without_some(traces, LEFT_OUT, seed)))
        print(
            f"Of {REPEATS} times without 1% of the cells:", dict(sorted(stays.items())), flush=True
        )
    print("\n% of swapped partners with a call:", " | ".join(RUNGS))
    for name in list(sets)[:3]:
        calls = [swapped_calls(sets[name], FIRST_SEED + seed) for seed in range(int(runs))]
        print(name, (100 * np.mean(calls, axis=0)).round(1), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
