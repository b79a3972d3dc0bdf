"""Smooth traces in each layout, and ways to read them."""

import numpy as np
import pandas as pd
import pytest

import napari_te as nte

N_CELLS, N_TIMES = 24, 20
_steps = np.random.default_rng(1).normal(0, 0.05, (2, N_CELLS, N_TIMES))
VALUES = (2 + _steps.cumsum(axis=2) + 8 * _steps[..., :1]).round(4)
CELL, FRAME = np.indices((N_CELLS, N_TIMES)).reshape(2, -1)


def long(**more):
    columns = {"cell": CELL, "time": 2 * FRAME, "ERK": VALUES[0].ravel(), "Akt": VALUES[1].ravel()}
    return pd.DataFrame({k: v for k, v in (columns | more).items() if v is not None})


def wide(reporter=0, names=None, **more):
    names = names or [f"c{n + 1}" for n in range(N_CELLS)]
    table = pd.DataFrame(VALUES[reporter].T, columns=names)
    table.insert(0, "Time", 2 * np.arange(N_TIMES))
    return table.assign(**more)


def rows(**more):
    names = [f"{name}_{2 * time}" for name in ("ERK", "Akt") for time in range(N_TIMES)]
    return pd.DataFrame(np.hstack(VALUES), columns=names).assign(ID=np.arange(N_CELLS), **more)


def asked(*tables, **options):
    """The first question about them."""
    with pytest.raises(nte.TableError) as refusal:
        nte.read_traces(*tables, **options)
    assert refusal.value.questions, refusal.value
    return refusal.value.questions[0]


def assert_whole(traces, values=VALUES):
    np.testing.assert_array_equal(traces.values, values)
