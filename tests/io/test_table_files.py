"""Encodings, times, and the files that are no text."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import napari_te as nte
from napari_te.io.tables import writing
from tests.io.tables import CELL, FRAME, N_CELLS, N_TIMES, VALUES, asked, assert_whole, long, wide

ARRAYS = {"ERK": VALUES[0], "Akt": VALUES[1]}
SAVERS = {".npz": lambda path, arrays: np.savez(path, **arrays), ".mat": savemat}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("–EGF", "±EGF")),
        ("utf-16", ("対照", "β-cat")),
        ("utf-8", ("β-cat", "α-cat")),
        ("utf-8-sig", ("–EGF", "±EGF")),
    ],
)
def test_names_survive_their_encoding(tmp_path, encoding, names):
    table = long(condition=np.array(names)[CELL // 12])
    table.to_csv(tmp_path / "a.csv", index=False, encoding=encoding)
    assert nte.read_traces(tmp_path / "a.csv").conditions == names


@pytest.mark.parametrize(
    ("start", "step", "written"),
    [
        ("2024-01-01 23:30", 300, "%H:%M:%S"),
        ("2024-01-01 23:50", 90, "%I:%M:%S %p"),
        ("2024-01-01 09:00", 7200, "%H:%M:%S"),
        ("2024-01-01 00:00", 30, "%M:%S"),
        ("2024-02-01 23:30", 300, "%d/%m/%Y %H:%M"),
        ("2024-02-01 23:30", 300, "%m/%d/%Y %I:%M:%S %p"),
        ("2024-02-01 23:30", 300, "%B %d, %Y %H:%M:%S"),
        ("2024-12-31 23:30", 300, "%d.%m.%y %H:%M:%S"),
        ("2024-02-01 23:30", 300, "%Y-%m-%dT%H:%M:%S+01:00"),
    ],
)
def test_clock_times(start, step, written):
    stamps = pd.date_range(start, periods=N_TIMES, freq=f"{step}s").strftime(written)
    for table in (long(time=stamps[FRAME]), wide().assign(Time=stamps)):
        traces = nte.read_traces(table)
        assert (traces.times.tolist(), traces.time_unit) == ([*range(0, 20 * step, step)], "s")
        assert_whole(traces, VALUES[: len(traces.reporters)])


@pytest.mark.parametrize("unit", ["s", "min", "h"])
def test_durations_come_in_the_unit_that_their_column_names(unit):
    written = [f"0:{3 * frame:02}:00" for frame in FRAME]
    traces = nte.read_traces(long(time=None, **{f"time ({unit})": written}))
    step = pd.Timedelta(traces.times[1], traces.time_unit)
    assert (step, traces.time_unit) == (pd.Timedelta("3min"), unit)


def test_a_workbooks_dates_run_past_midnight(tmp_path):
    stamps = pd.date_range("2024-02-01 23:50", periods=N_TIMES, freq="5min")
    wide().iloc[:, :3].assign(Time=stamps).to_excel(tmp_path / "a.xlsx", index=False)
    assert np.diff(nte.read_traces(tmp_path / "a.xlsx").times) == pytest.approx(300)


def test_a_time_that_could_be_hours_or_minutes_is_asked_about():
    table = long(time=[f"14:{2 * frame:02}" for frame in FRAME])
    assert "--time-unit h" in str(asked(table))
    assert np.diff(nte.read_traces(table, time_unit="h").times) == pytest.approx(2 / 60)
    assert np.diff(nte.read_traces(table, time_unit="min").times) == pytest.approx(2 / 60)
    assert nte.read_traces(long(), time_unit="ms").time_unit == "ms"


def test_times_with_a_unit_and_dates_that_lost_their_format():
    traces = nte.read_traces(long(time=[f"{5 * frame} min" for frame in FRAME]))
    assert (traces.times[1], traces.time_unit) == (5, "min")
    traces = nte.read_traces(long(time=45323.98 + FRAME / 288))
    assert (traces.times[1], traces.time_unit) == (300, "s")
    assert nte.read_traces(long(time=45323.98 + FRAME)).times[0] == 45323.98


def test_dishes_that_were_imaged_on_different_days_share_their_times():
    stamps = pd.Timestamp("2024-03-01 10:00") + pd.to_timedelta(
        60 * FRAME + 1e5 * (CELL // 12), "s"
    )
    assert_whole(nte.read_traces(long(time=stamps, dish=CELL // 12)))


@pytest.mark.parametrize("minutes", [1, 1.5, 2])
def test_rounded_hours_are_even_but_a_skipped_frame_stays_a_gap(minutes):
    table = long(time=(FRAME * minutes / 60).round(2))
    traces = nte.read_traces(table)
    assert 60 * traces.times == pytest.approx(minutes * np.arange(N_TIMES), abs=0.15)
    skipping = long(time=FRAME / 10)[FRAME != 10]
    assert_whole(nte.read_traces(skipping), np.where(np.arange(N_TIMES) == 10, np.nan, VALUES))


def test_tables_in_different_units_of_time_are_pooled_in_seconds(tmp_path):
    for unit, step in {"min": 2, "s": 120}.items():
        table = long(time=None, Akt=None, **{f"time ({unit})": step * FRAME})
        table.to_csv(tmp_path / f"{unit}.csv", index=False)
    traces = nte.run(tmp_path / "min.csv", tmp_path / "s.csv", condition="a,b").traces
    assert (traces.times.tolist(), traces.time_unit) == ([*range(0, 120 * N_TIMES, 120)], "s")
    assert_whole(traces, np.tile(VALUES[:1], (2, 1)))


def test_an_interval_keeps_the_zero_of_a_table_with_times(tmp_path):
    long(time=FRAME - 3).to_csv(tmp_path / "a.csv", index=False)
    assert nte.run(tmp_path / "a.csv", interval="1min", lags=1).traces.times[3:5].tolist() == [
        0,
        60,
    ]


def test_marks_for_thousands_are_not_taken_for_decimals(tmp_path):
    counts = np.rint(VALUES * 500).astype(int)
    table = long(ERK=[f"{n:,}".replace(",", ".") for n in counts[0].ravel()], Akt=None)
    table.to_csv(path := tmp_path / "a.csv", sep=";", index=False)
    assert "--decimal comma" in str(asked(path))
    assert_whole(nte.read_traces(path, decimal="comma"), counts[:1])


@pytest.mark.parametrize("minus", ["-", "\N{MINUS SIGN}"])
def test_negative_numbers_keep_their_sign(tmp_path, minus):
    table = long(ERK=[f"{minus}{value}" for value in VALUES[0].ravel()], Akt=None)
    table.to_csv(path := tmp_path / "a.csv", index=False)
    assert_whole(nte.read_traces(path), -VALUES[:1])


@pytest.mark.parametrize("at_once", [1, 7, 20, 21])
def test_a_table_that_is_written_in_blocks_is_whole(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(writing, "ROWS_AT_ONCE", at_once)
    writing.write_csv(tmp_path / "a.csv", wide())
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "a.csv"), wide())


def test_a_header_that_is_shorter_than_the_rows_is_refused(tmp_path):
    long().to_csv(tmp_path / "a.csv", index_label=False)
    with pytest.raises(nte.InputError, match="4 names in its header, but 5 values"):
        nte.read_traces(tmp_path / "a.csv")


def test_parquet(tmp_path):
    table = long(condition=pd.Categorical.from_codes(CELL // 12, ["NA", "01"]))
    table.set_index(["cell", "time"]).to_parquet(tmp_path / "a.parquet")
    traces = nte.run(tmp_path / "a.parquet", lags=1).traces
    assert (traces.reporters, traces.conditions) == (("ERK", "Akt"), ("NA", "01"))
    assert_whole(traces)


@pytest.mark.parametrize("suffix", SAVERS)
def test_arrays_and_columns(tmp_path, suffix):
    path, times = tmp_path / f"a{suffix}", 2.0 * np.arange(N_TIMES)
    drugs = np.array(["DMSO", "EGF"])[np.arange(N_CELLS) // 12]
    for arrays in (
        ARRAYS | {"minuten": times, "drug": drugs, "gain": 3},
        {name: array.T for name, array in ARRAYS.items()} | {"t": times, "drug": drugs},
        {name: np.array(column.tolist()) for name, column in long(drug=drugs[CELL]).items()},
    ):
        SAVERS[suffix](path, arrays)
        traces = nte.read_traces(path)
        assert (traces.reporters, traces.conditions) == (("ERK", "Akt"), ("DMSO", "EGF"))
        assert (traces.times.tolist(), "gain" in traces.notes[0]) == ([*times], "gain" in arrays)
        assert_whole(traces)
    SAVERS[suffix](path, {name: array.T for name, array in ARRAYS.items()})
    assert "(time, cell)" in asked(path).text
    assert_whole(nte.read_traces(path, layout="cell-columns"))


def test_matlab_structs_and_record_arrays(tmp_path):
    savemat(tmp_path / "a.mat", {"data": ARRAYS})
    savemat(tmp_path / "b.mat", {"cells": [{"ERK": a, "Akt": b} for a, b in VALUES.swapaxes(0, 1)]})
    np.savez(tmp_path / "c.npz", table=long().to_records(index=False))
    np.savez(tmp_path / "d.npz", values=VALUES, names=np.array(["ERK", "Akt"], "S"))
    savemat(tmp_path / "e.mat", {"data": long().to_numpy(), "names": np.array([*long()], object)})
    for path in tmp_path.iterdir():
        traces = nte.read_traces(path)
        assert traces.reporters == ("ERK", "Akt")
        assert_whole(traces)
    savemat(tmp_path / "f.mat", {"wild": ARRAYS, "mutant": ARRAYS})
    with pytest.raises(nte.InputError, match="groups of cells"):
        nte.read_traces(tmp_path / "f.mat")


def test_nothing_is_unpickled(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", names=np.array(["a", None]), **ARRAYS)
    (tmp_path / "b.npz").write_bytes(pickle.dumps(ARRAYS))
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *_, **__: pytest.fail("unpickled"))
    with pytest.raises(nte.InputError, match="pickled Python objects"):
        nte.read_traces(tmp_path / "a.npz")
    with pytest.raises(nte.InputError, match="of another kind"):
        nte.read_traces(tmp_path / "b.npz")
