"""The workbook, read back by another library than the one that wrote it."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest

import napari_te as nte
from napari_te.io import workbooks
from napari_te.report.clock import Clock
from napari_te.simulate.stimulated import Stimulated
from tests.cli.test_commands import command

pytestmark = pytest.mark.usefixtures("no_figures")


def sheets_of(path):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(path)}


def write_table(path, conditions=("rest", "EGF"), cells=20):
    """Frames are 90 s apart, give or take the clock's jitter. Cell 1 is excluded, 2 has a gap."""
    times = 90 * np.arange(16) + np.random.default_rng(0).uniform(0, 0.4, 16)
    parts = []
    for seed, name in enumerate(conditions):
        x, y = Stimulated(cells, frames=16, onset=4).sample(seed).values + 9
        x[2, 5] = np.nan
        fields = np.arange(cells) % 2 + 1
        parts.append(nte.Traces.from_arrays({"x": x, "y": y}, times, fields, name))
        parts[-1].cells.loc[1, "excluded"] = "dim"
    table = nte.Traces.pool(parts).to_dataframe().rename(columns={"time": "time (s)"})
    table.drop(columns=["frame", "y", "x"]).to_csv(path, index=False)
    return path


def test_each_kept_cell_is_a_column_on_the_sheet_of_its_reporter_and_condition(tmp_path):
    table, out = write_table(tmp_path / "a.csv"), tmp_path / "out"
    options = ["--names", "ERK,Akt", "--lags", "1", "--order", "rest", "--excel", "--out", out]
    assert command("screen", table, *options)[0] == 0
    sheets = sheets_of(out / "results.xlsx")
    assert [*sheets] == ["Contents", "ERK rest", "ERK EGF", "Akt rest", "Akt EGF", "Cells", "Links"]
    traces = pd.read_csv(out / "traces.csv").query("excluded.isna() and condition == 'EGF'")
    wide = traces.pivot(index="time", columns=["field", "cell"], values="ERK")
    header, *rows = sheets["ERK EGF"]
    assert header == ("Time (min)", *(f"{field}, cell {cell}" for field, cell in wide.columns))
    assert (len(header), [row[0] for row in rows]) == (20, [1.5 * n for n in range(16)])
    np.testing.assert_allclose(np.array(rows, float)[:, 1:], wide, rtol=1e-14)
    assert rows[5][2] is None

    cells, links = (pd.DataFrame(sheets[n][1:], columns=sheets[n][0]) for n in ("Cells", "Links"))
    saved = pd.read_csv(out / "cells.csv")
    assert (len(cells), cells.excluded.tolist().count("dim")) == (40, 2)
    assert cells.ERK_peak.tolist() == pytest.approx(saved.ERK_peak.tolist())
    assert cells["ERK_auc (× min)"].tolist() == pytest.approx(saved.ERK_auc / 60, nan_ok=True)
    assert cells["ERK_peak_time (min)"].tolist() == (1.5 * (saved.ERK_peak_time // 90)).tolist()
    saved = pd.read_csv(out / "links.csv")
    assert links["end (min)"].tolist() == (1.5 * (saved.end // 90)).tolist()
    assert links.significant.tolist() == saved.significant.tolist()

    assert command("excel", out, "--out", tmp_path / "again.xlsx")[0] == 0
    assert [*sheets_of(tmp_path / "again.xlsx")] == [*sheets]
    assert "--overwrite" in command("excel", out, "--out", tmp_path / "again.xlsx")[1]
    assert command("screen", table, *options)[0] == 0
    assert not (out / "earlier").exists()  # as the same bytes were written


def test_one_sensors_movie_goes_through_a_gate_to_the_workbook(small, tmp_path):
    options = {"reporters": ["SOS=ratio:2/1"], "keep": "SOS_peak=1.45:", "excel": True}
    peaks = nte.run(small, out=tmp_path, **options).cells.SOS_peak
    sheets = sheets_of(tmp_path / "results.xlsx")
    assert [*sheets] == ["Contents", "SOS", "Cells"]
    values = np.array(sheets["SOS"][1:], float)
    assert 0 < values.shape[1] - 1 == (peaks >= 1.45).sum() < 80
    assert (np.nanmax(values[:, 1:], axis=0) >= 1.45).all()


def test_it_is_not_screened_as_if_it_were_complete(tmp_path):
    nte.export_workbook(nte.run(write_table(tmp_path / "a.csv", ["EGF"])), tmp_path / "a.xlsx")
    status, output = command("screen", tmp_path / "a.xlsx", "--out", tmp_path / "out")
    assert (status, "traces.csv" in output) == (1, True)
    sheet = [*sheets_of(tmp_path / "a.xlsx")][1]
    assert nte.read_traces(tmp_path / "a.xlsx", sheet=sheet).values.shape == (1, 19, 16)


def test_the_quick_way_for_numbers_writes_what_the_library_would(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    values = random.normal(size=(9, 30)) * 10.0 ** random.integers(-30, 30, (9, 30))
    values[3], values[:8, 2], values[0, 0] = np.nan, np.nan, 0
    sheets, written = [workbooks.Sheet("A", "", pd.DataFrame(values))], []
    for is_plain in (workbooks._is_plain, lambda table: False):
        monkeypatch.setattr(workbooks, "_is_plain", is_plain)
        workbooks.write_workbook(tmp_path / "a.xlsx", sheets, "")
        with zipfile.ZipFile(tmp_path / "a.xlsx") as parts:  # spans are an optional hint
            written.append(
                [re.sub(b' spans="[^"]*"', b"", parts.read(n)) for n in parts.namelist()]
            )
    assert written[0] == written[1]


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "{=A1}", "+3", "@a", "1e5", "MARCH1", "http://a.b", "<r>x</r>", "a&<b>", "µ😀"]
    table = pd.DataFrame([texts], columns=texts)
    workbooks.write_workbook(tmp_path / "a.xlsx", [workbooks.Sheet("=A", "=B", table)], "")
    assert sheets_of(tmp_path / "a.xlsx")["=A"] == [tuple(texts)] * 2
    with zipfile.ZipFile(tmp_path / "a.xlsx") as parts:
        assert not any(b"<f>" in parts.read(n) or b"<f " in parts.read(n) for n in parts.namelist())


def test_sheet_names_are_legal_distinct_and_keep_their_ends():
    long = "ERK with a very long name and EGF at "
    wanted = [
        "a/b",
        "A:B",
        "History",
        "'x'",
        "",
        "[]",
        long + "1 nM",
        long + "5 nM",
        *["😀" * 20] * 11,
    ]
    names = workbooks.sheet_names(wanted)
    assert names[:6] == ["a b", "A B (2)", "History (2)", "x", "Sheet", "Sheet (2)"]
    assert [name[-4:] for name in names[6:8]] == ["1 nM", "5 nM"]
    assert len(set(names)) == len(wanted)
    assert max(len(name.encode("utf-16-le")) // 2 for name in names) == 31


def test_what_one_sheet_cannot_hold_goes_on_in_the_next(tmp_path, monkeypatch):
    wide = pd.DataFrame(np.arange(16_390.0)[None])
    workbooks.write_workbook(tmp_path / "a.xlsx", [workbooks.Sheet("A", "", wide)], "")
    first, second = pd.read_excel(tmp_path / "a.xlsx", ["A", "A (2)"], engine="calamine").values()
    assert first.iloc[0].tolist() == list(range(16_384))
    assert second.iloc[0].tolist() == [0, *range(16_384, 16_390)]
    monkeypatch.setattr(workbooks, "MOST_ROWS", 4)
    long = pd.DataFrame({"n": range(7), "p": [np.inf, *[0.0] * 6]})
    workbooks.write_workbook(tmp_path / "a.xlsx", [workbooks.Sheet("A", "", long)], "")
    contents, *parts = sheets_of(tmp_path / "a.xlsx").values()
    assert [row for part in parts for row in part[1:]] == [
        (0, "inf"),
        *((n, 0) for n in range(1, 7)),
    ]
    assert "Part 3 of 3" in contents[-1][1]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.xlsx").write_text("mine")
    sheet = workbooks.Sheet("A", "", pd.DataFrame({"name": ["x"]}))
    with pytest.raises(nte.InputError, match="too long for Excel"):
        too_long = replace(sheet, table=pd.DataFrame({"name": ["x" * 40_000]}))
        workbooks.write_workbook(tmp_path / "a.xlsx", [sheet, too_long], "")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("times", "unit", "stamps"),
    [
        ([-270.2, -0.001, 270.1, 540.3], "s", "−4.5 min, 0.0 min, 4.5 min, 9.0 min"),
        ([0, 20, 40, 600], "s", "0.00 min, 0.33 min, 0.67 min, 10.00 min"),
        ([0, 30.03, 60.06], "s", "0 s, 30 s, 60 s"),
        ([0, 0.001, 0.002], "", "0.000, 0.001, 0.002"),
        ([-1, 0], "frame", "frame −1, frame 0"),
    ],
)
def test_times_are_rounded_as_a_person_would(times, unit, stamps):
    assert ", ".join(map(Clock.of(np.array(times, float), unit).stamp, times)) == stamps
