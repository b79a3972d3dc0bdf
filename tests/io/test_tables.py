import gzip

import numpy as np
import pandas as pd
import pytest

import napari_te as nte

VALUES = np.random.default_rng(0).uniform(0.5, 2, (2, 4, 6)).round(4)
CELLS, TIMES = ["a", "b", "c", "d"], [0, 2, 4, 6, 8, 10]


def wide(reporter=0, corner="ERK"):
    return pd.DataFrame(VALUES[reporter].T, pd.Index(TIMES, name=corner), CELLS)


def long():
    cell, time = np.indices((4, 6)).reshape(2, -1)
    return pd.DataFrame(
        {
            "cell": np.array(CELLS)[cell],
            "time": np.array(TIMES)[time],
            "ERK": VALUES[0].ravel(),
            "Akt": VALUES[1].ravel(),
        }
    )


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts, **options):
        paths = [tmp_path / f"table_{name}.csv" for name in "pqr"[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8", newline="")
        return nte.read_traces(*paths, **options)

    return read_texts


@pytest.mark.parametrize(
    ("name", "shape", "first_times", "conditions"),
    [
        ("imaizumi2022/sos_1131.csv", (1, 282, 64), [-3, -2], 1),
        ("ktr-movie/Nuclei_filtered.csv", (2, 519, 27), [0, 4.5], 1),
        ("src-fret/2-1.log", (4, 3, 64), [74.86, 134.86], 1),
        ("tables/erk-akt.csv.gz", (2, 565, 600), [0, 1], 7),
        ("tables/trackmate-spots.csv", (1, 73, 181), [0, 1], 1),
        ("three-cube-fret/Galphai_RAW_w2.csv", (1, 12, 138), [1, 2], 1),
        ("three-cube-fret/data_analysis_Galphai.xlsx", (3, 12, 134), [1, 2], 1),
    ],
)
def test_real_tables(data, name, shape, first_times, conditions):
    traces = nte.read_traces(data / name)
    assert (traces.values.shape, traces.times[:2].tolist(), len(traces.conditions)) == (
        shape,
        first_times,
        conditions,
    )


SAVED_AS = {
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "a title": lambda text: "My experiment,,,\n\n" + text,
    "empty rows and columns": lambda text: text.replace("\n", ",,\n,,,\n\n"),
    "padding": lambda text: text.replace(",", " , "),
    "quotes": lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "a row of totals": lambda text: (
        text + "Total" + ",9" * text.partition("\n")[0].count(",") + "\n"
    ),
    "a column of remarks": lambda text: text.replace("\n", ",checked\n"),
    "a footer": lambda text: text + "\nExported by hand\n",
}


@pytest.mark.parametrize("change", SAVED_AS)
def test_however_a_table_is_saved_it_reads_the_same(read, change):
    for text, expected in (
        (wide().to_csv(lineterminator="\n"), VALUES[:1]),
        (long().to_csv(index=False, lineterminator="\n"), VALUES),
    ):
        traces = read(SAVED_AS[change](text))
        np.testing.assert_array_equal(traces.values, expected)
        assert (traces.reporters[0], traces.times.tolist(), traces.cells.cell.tolist()) == (
            "ERK",
            TIMES,
            CELLS,
        )


def test_gzip_excel_sheets_and_dataframes(tmp_path):
    (tmp_path / "a.CSV.gz").write_bytes(gzip.compress(long().to_csv(index=False).encode()))
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        wide(0, "Time").to_excel(book, sheet_name="ERK", startrow=2, startcol=1)
        wide(1, "Time").to_excel(book, sheet_name="Akt")
    for source in (tmp_path / "a.CSV.gz", tmp_path / "a.xlsx", long()):
        traces = nte.read_traces(source)
        assert traces.reporters == ("ERK", "Akt")
        np.testing.assert_array_equal(traces.values, VALUES)


def test_cells_are_matched_by_name_and_a_shorter_table_leaves_gaps(read):
    traces = read(wide().to_csv(), wide(1, "Akt").iloc[:4, ::-1].to_csv())
    np.testing.assert_array_equal(traces["Akt"][:, :4], VALUES[1, :, :4])
    assert np.isnan(traces["Akt"][:, 4:]).all()
    assert "4 of the 6 times" in traces.notes[-1]


def test_spreadsheet_errors_and_skipped_times_are_gaps(read):
    table = wide().astype(object)
    table.iloc[1] = ["#VALUE!", "#DIV/0!", "Infinity", ""]
    traces = read(table.drop(6).to_csv())
    assert traces.times.tolist() == TIMES
    assert np.isnan(traces.values).all(axis=(0, 1)).tolist() == [
        False,
        True,
        False,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            [wide().to_csv(), wide(1, "Akt").rename(columns={"d": "e"}).to_csv()],
            r"cells .* disagree.*d, e",
        ),
        (
            [wide().to_csv(), wide(1, "Akt").rename(lambda t: t + 0.5).to_csv()],
            r"times .* disagree",
        ),
        ([wide().to_csv().replace(str(VALUES[0, 1, 2]), "1.2.3")], r"line 4: '1.2.3' in column b"),
        ([wide().rename(columns={"b": "a"}).to_csv()], "2 columns named a"),
        ([wide().iloc[[0, 1, 2, 2, 3, 4]].to_csv()], "line 5 repeats a time"),
        ([wide().to_csv(header=False)], "no header"),
        ([pd.concat([long(), long().iloc[[5]]]).to_csv(index=False)], "never averaged"),
        (["time\ta\tb\n0\t1,234\t2,345\n1\t1,111\t2,222\n"], "decimals or thousands"),
        (
            [
                "ImageNumber,ObjectNumber,Intensity_MeanIntensity_A\n1,1,.5\n1,2,.4\n2,1,.3\n2,2,.6\n"
            ],
            "not tracked",
        ),
        ([wide().to_csv()[:-12]], "cut short"),
        (["time,a,b\n"], "no rows"),
        ([""], "empty"),
        (["II*\0\x08\0\0\0"], "not a table"),
        (["time,a\n0,1\n1,1\n2,1\n1e9,1\n"], "limit"),
    ],
)
def test_a_wrong_table_names_its_cause(read, texts, message):
    with pytest.raises(nte.InputError, match=message):
        read(*texts)


@pytest.mark.parametrize("column", ["Site", "Metadata_Well"])
def test_ids_that_restart_in_each_field_stay_apart(read, column):
    table = pd.concat(
        [
            long().assign(**{column: "01"}),
            long().assign(**{column: "1", "ERK": lambda t: t.ERK + 1}),
        ]
    )
    traces = read(
        table.assign(expression=table.cell.map(ord))
        .sample(frac=1, random_state=0)
        .to_csv(index=False)
    )
    traces = traces.select(traces.cell_order())
    assert traces.reporters == ("ERK", "Akt")
    assert sorted(set(traces.cells.field)) == ["01", "1"]
    assert sorted(np.round(traces["ERK"][:, 0], 4)) == pytest.approx(
        sorted([*VALUES[0, :, 0], *VALUES[0, :, 0] + 1])
    )


def test_conditions_replicates_and_clocks_that_differ_by_field(read):
    parts = [
        long().assign(Treatment=t, Dish=d, time=lambda table, n=n: table.time + 0.3 * n)
        for n, (t, d) in enumerate([("NA", 1), ("EGF", 1), ("EGF", 2)])
    ]
    traces = read(pd.concat(parts).rename(columns={"time": "Time (min)"}).to_csv(index=False))
    assert (traces.conditions, traces.time_unit, traces.cells.replicate[11]) == (
        ("NA", "EGF"),
        "min",
        "2",
    )
    np.testing.assert_array_equal(traces.values, np.tile(VALUES, (1, 3, 1)))


def test_a_table_without_times_does_not_lose_its_first_cell(read):
    traces = read(wide().to_csv(index=False))
    np.testing.assert_array_equal(traces.values, VALUES[:1])
    assert "order of the rows" in traces.notes[0]


def test_x_and_y_are_reporters_where_nothing_else_is(read):
    table = long().rename(columns={"ERK": "x", "Akt": "y"})
    assert nte.Traces.from_dataframe(table).reporters == ("x", "y")
    assert read(table.assign(z=table.x * 2).to_csv(index=False)).reporters == ("x", "y", "z")
    assert read(table.assign(ERK=table.x * 2).to_csv(index=False)).reporters == ("ERK",)


def test_columns_can_be_named(read):
    text = long().rename(columns={"cell": "who", "time": "when"}).to_csv(index=False)
    traces = read(text, cell_column="WHO", time_column="when", columns="Akt")
    np.testing.assert_array_equal(traces.values, VALUES[1:])


def test_a_row_for_each_cell_and_a_row_for_each_channel(read):
    columns = {
        f"{name}_{t}": VALUES[r, :, t]
        for r, name in enumerate(["ERK", "Akt"])
        for t in (5, 0, 1, 2, 3, 4)
    }
    np.testing.assert_array_equal(
        read(pd.DataFrame({"ID": CELLS, **columns}).to_csv(index=False)).values, VALUES
    )
    np.testing.assert_array_equal(read(wide().T.rename_axis("cell").to_csv()).values, VALUES[:1])
    np.testing.assert_array_equal(
        read(long().melt(["cell", "time"], var_name="reporter").to_csv(index=False)).values, VALUES
    )


@pytest.mark.parametrize("columns", [["Label", "Slice"], ["Label"], ["Slice"], None])
def test_fiji_multi_measure_in_both_shapes(read, columns):
    if columns is None:
        table = pd.DataFrame(
            {
                f"{what}{n + 1}": VALUES[0, n] if what == "Mean" else 50
                for n in range(4)
                for what in ("Area", "Mean")
            }
        )
    else:
        rows = [
            (f"dish.tif:000{n}-0042:t:{t + 1}/6", 50, VALUES[0, n, t], t + 1)
            for t in range(6)
            for n in range(4)
        ]
        table = pd.DataFrame(rows, columns=["Label", "Area", "Mean", "Slice"])[
            [*columns, "Area", "Mean"]
        ]
    traces = read(table.set_axis(pd.RangeIndex(1, len(table) + 1, name=" ")).to_csv())
    np.testing.assert_array_equal(traces.values, VALUES[:1])
    assert (traces["area"] == 50).all()


def test_trackmate_daughters_are_never_averaged(read):
    header = (
        "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME,MEAN_INTENSITY_CH1\nLabel,Spot"
        " ID,Track ID,X,Y,T,Frame,Mean\n,,,(µm),(µm),(sec),,(counts)\n"
    )
    spots = [
        (0, 50, 0, 10),
        (0, 50, 1, 11),
        (0, 60, 2, 30),
        (0, 40, 2, 20),
        (0, 39, 3, 21),
        (0, 61, 3, 31),
        ("", 5, 1, 99),
    ]
    traces = read(
        header
        + "".join(
            f"ID{n},{n},{track},{x},0,{30 * t},{t},{value}\n"
            for n, (track, x, t, value) in enumerate(spots)
        )
    )
    found = {
        cell: row[np.isfinite(row)].tolist()
        for cell, row in zip(traces.cells.cell, traces.values[0], strict=True)
    }
    assert found == {"0": [10, 11], "0.1": [20, 21], "0.2": [30, 31]}
    assert (traces.time_unit, "1 rows belong to no track" in traces.notes[0]) == ("s", True)


def test_the_papers_traces_come_from_the_cache_and_are_checked(paper_cache, monkeypatch):
    traces = nte.run(nte.paper_experiment()).traces
    assert traces.cells.condition.value_counts().to_dict() == {"wild": 248, "mutant": 282}

    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("pooch.core.stream_download", offline)
    (paper_cache / "raf_wt.csv").write_text("tampered")
    with pytest.raises(nte.InputError, match="could not be fetched"):
        nte.paper_experiment()
