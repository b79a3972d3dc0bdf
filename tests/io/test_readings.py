"""The proposal is checked against the data, and what the user sets wins."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from napari_te.pipeline.saving import readings_of
from tests.cli.test_commands import command
from tests.io.tables import CELL, FRAME, N_TIMES, VALUES, asked, assert_whole, long, rows, wide

DRUG, DOSE = np.array(["DMSO", "MEKi"])[CELL // 12], np.array([0, 0.1, 0.2, 5])[CELL // 6]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("treat_column_ignored.csv", {"conditions": ("DMSO", "MEKi"), "shape": (2, 120, 16)}),
        ("roi_columns_no_time.csv", {"shape": (1, 24, 100)}),
        ("reporter_named_y.csv", {"reporters": ("y", "Akt"), "shape": (2, 120, 16)}),
        ("long_Mean1_Mean2.csv", {"shape": (2, 120, 16)}),
        ("TrackN_FrameN.csv", {"shape": (2, 120, 16)}),
        ("fov_timestep.csv", {"shape": (2, 218, 4), "fields": 2}),
        ("cell_acdc_like.csv", {"reporters": ("GFP_mean", "mCh_mean"), "kept": 110}),
        ("extra_columns.csv", {"reporters": ("ERK", "AKT")}),
        ("stacked_wide_with_id.csv", {"shape": (1, 36, 16), "conditions": ("Rac", "Rho", "Cdc42")}),
        ("two_days/*", {"shape": (2, 120, 16), "replicates": 2}),
        ("cp1252_merged.csv", {"conditions": ("–EGF", "±EGF")}),
        ("time_hours2dp.csv", {"steps": [0.033] * 19}),
        ("header_longer_than_rows.csv", "7 names in its header, but 6 values"),
        ("labels_restart_each_frame.csv", "may not be tracks"),
        ("cellprofiler_all_labels_nan.csv", "No row .* has a track label"),
        ("thousands_point.csv", "1.031.*decimals or thousands"),
    ],
)
def test_files_that_were_once_misread(data, name, expected):
    paths = sorted((data / "misread").glob(name))
    if isinstance(expected, str):
        with pytest.raises(nte.InputError, match=expected):
            nte.read_traces(*paths)
        return
    traces = nte.read_traces(*paths)
    found = {
        "shape": traces.values.shape,
        "reporters": traces.reporters,
        "conditions": traces.conditions,
        "fields": traces.cells.field.nunique(),
        "replicates": traces.cells.replicate.nunique(),
        "kept": traces.is_kept.sum(),
        "steps": np.diff(traces.times).round(3).tolist(),
    }
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("table", [long(Zusatz=DRUG), rows(Zusatz=DRUG[::N_TIMES])])
def test_words_that_group_the_cells_are_conditions_under_any_name(table):
    traces = nte.read_traces(table)
    assert (traces.conditions, "condition: Zusatz" in traces.notes[0]) == (("DMSO", "MEKi"), True)
    assert_whole(traces)


@pytest.mark.parametrize(
    "table",
    [
        long(what=DOSE),
        long(what=DOSE, cell=CELL % 6),
        rows(what=DOSE[::N_TIMES]),
        long(what=DRUG, condition=CELL % 2),
        long(what=DRUG, well=CELL % 2),
        long(what=DRUG, dish=CELL // 12),
        long(what=np.where(CELL < 12, "", "EGF")),
    ],
    ids=["doses", "ids restart", "rows", "a second", "within fields", "by dish", "blank"],
)
def test_a_grouping_that_could_be_anything_is_asked_about(table):
    assert "--role what=condition" in str(asked(table))
    assert len(nte.read_traces(table, roles="what=condition").conditions) > 1
    assert_whole(nte.read_traces(table, roles={"what": "field"}))


def test_doses_and_shared_places_need_no_question():
    for doses in ([0, 1, 3, 10], ["0 nM", "5 nM", "10 nM", "15 nM"]):
        assert len(nte.read_traces(long(what=np.array(doses)[CELL // 6])).conditions) == 4
    assert "splits" in asked(long(what=np.array([1, 2, 4])[CELL // 8])).text
    table = long(x=CELL + FRAME / 7, y=CELL - FRAME / 9).melt(["cell", "time", "x", "y"], None, "w")
    assert_whole(nte.read_traces(table))
    assert "--role w=channel" in str(asked(table.drop(columns=["x", "y"])))


def test_a_slip_in_one_label_neither_pools_nor_splits_the_conditions():
    def with_slip(text):
        return long(Zusatz=np.where(np.arange(len(CELL)) == 7, text, DRUG))

    traces = nte.read_traces(with_slip("dmso."))
    assert (traces.conditions, "'dmso.' is taken" in traces.notes[0]) == (("DMSO", "MEKi"), True)
    assert nte.read_traces(with_slip(" DMSO ")).conditions == ("DMSO", "MEKi")
    assert "line 9" in asked(long(what=np.where(np.arange(len(CELL)) == 7, np.nan, DOSE))).text
    assert "line 9" in asked(with_slip("DSMO")).text
    assert len(nte.read_traces(long(genotype=np.array(["Dd", "dd"])[CELL % 2])).conditions) == 2


def test_columns_that_group_nothing_new_raise_no_question():
    table = long(condition=DRUG, code=CELL // 12, size=CELL * 1.5, n=0, site=CELL // 6)
    table = table.assign(source=[f"p{n}.tif" for n in CELL // 6])[FRAME < 16 + CELL % 3]
    traces = nte.read_traces(table.assign(held=16 + table.cell % 3))
    assert (traces.reporters, traces.cells.field.nunique()) == (("ERK", "Akt"), 4)


def test_a_label_that_changes_is_a_phase_if_the_traces_go_on_and_else_other_cells():
    phases = nte.read_traces(long(treatment=np.where(FRAME < 8, "none", "EGF")))
    assert_whole(phases)
    in_turn = long(cell=CELL // 2, time=FRAME + N_TIMES * (CELL % 2))
    drug = np.array(["DMSO", "MEKi"])[CELL % 2]
    assert nte.read_traces(in_turn.assign(treatment=drug)).conditions == ("DMSO", "MEKi")
    assert "other cells took over" in asked(in_turn.assign(Zusatz=drug)).text
    assert "changes within cells" in asked(long(treatment=np.where(FRAME < 8, "", DRUG))).text


def test_few_cells_or_mere_noise_cannot_tell_a_phase_from_other_cells():
    table = long(treatment=np.where(FRAME < 8, "none", "EGF"))
    noise = np.random.default_rng(0).normal(size=(2, len(CELL)))
    for doubtful in (table[CELL < 4], table.assign(ERK=noise[0], Akt=noise[1])):
        assert "changes within cells" in asked(doubtful).text


def test_a_number_with_many_values_is_a_measure_and_no_grouping():
    table = pd.concat([long(cell=CELL + 24 * n, first=CELL + 10 * (n // 3)) for n in range(6)])
    assert "first" in nte.read_traces(table).measures


def test_a_row_that_was_pasted_twice_is_named_also_under_an_unknown_id():
    table = long(cell=None, wer=CELL)
    with pytest.raises(nte.InputError, match="Cell 1 has several rows at time 2"):
        nte.read_traces(pd.concat([table, table.iloc[[21]]]))


def test_clocks_and_summaries_are_no_cells_and_are_named():
    cells = pd.DataFrame(VALUES[0].T)
    extras = {
        "Uhr": 500 + 7.5 * np.arange(N_TIMES) + np.random.default_rng(0).normal(0, 0.2, N_TIMES),
        "Mittel": cells.mean(axis=1).round(2),
        "Streuung": cells.std(axis=1).round(3),
        "Average ratio": cells.iloc[:, :5].mean(axis=1),
        "Grad": 37,
    }
    traces = nte.read_traces(wide(**extras))
    assert_whole(traces, VALUES[:1])
    assert f"ignored: {', '.join(extras)}." in traces.notes[0]
    assert "equals the mean" in asked(wide(c25=extras["Mittel"])).text
    assert "standard deviation" in asked(wide(c25=extras["Streuung"])).text
    assert "not named like the cells" in asked(wide(Laser=VALUES[1, 0])).text
    assert len(nte.read_traces(wide(Laser=VALUES[1, 0]), roles="Laser=cell").cells) == 25
    assert nte.read_traces(long(pump=1 * (FRAME > 5))).reporters == ("ERK", "Akt")
    assert_whole(nte.read_traces(wide(names=[*"ABCDEFGHIJKLMNOPQRSTUVWX"])), VALUES[:1])
    assert nte.read_traces(long(Uhr=500 + 7.5 * FRAME)).reporters == ("ERK", "Akt")


def test_a_cell_at_the_level_of_the_mean_is_a_cell():
    levels = 100 * np.linspace(-1, 1, 25)
    table = wide(c25=VALUES[1, 0]) + np.append(0, levels)
    assert len(nte.read_traces(table).cells) == 25


def test_the_data_tell_time_from_cells_where_no_name_does():
    renamed = long().rename(columns={"cell": "wer", "time": "wann"}).sample(frac=1, random_state=0)
    traces = nte.read_traces(renamed)
    assert_whole(traces.select(traces.cell_order()))
    names = [f"{dish}_{n}" for dish in ("r1_k", "r2_k") for n in range(12)]
    assert_whole(nte.read_traces(wide(names=names).drop(columns="Time")), VALUES[:1])
    assert_whole(nte.read_traces(pd.DataFrame(VALUES[0])), VALUES[:1])


def test_counting_by_ones_does_not_say_which_way_noise_runs():
    noise = np.random.default_rng(0).normal(size=(12, 10))
    for prefix in ("", "a"):
        table = pd.DataFrame(noise, columns=[f"{prefix}{n}" for n in range(1, 11)])
        flags = {choice.flag for choice in asked(table.rename_axis("wer")).choices}
        assert flags == {"--layout cell-columns", "--layout cell-rows"}
    assert_whole(nte.read_traces(table.set_axis(pd.Index(range(0, 60, 5), name="w"))), [noise.T])
    levels = 9 * noise[0] + noise
    assert_whole(nte.read_traces(pd.DataFrame(levels, columns=table.columns)), [levels.T])

    cell, step = np.indices(noise.shape).reshape(2, -1)
    table = pd.DataFrame({"wer": cell, "wann": step, "ERK": noise.ravel()})
    assert "is the time" in asked(table).text
    assert_whole(nte.read_traces(table.assign(wann=5 * step, uhr=900 + 7 * step)), [noise])
    assert "is the time" in asked(table.assign(wann=5 * step)[step < 5]).text  # or five doses


@pytest.mark.parametrize(("form", "first"), [("ERK_t{}", -3), ("t-{}", 1), ("0:{:02}:00", 0)])
def test_times_in_the_names_of_columns(form, first):
    names = [form.format(first + n) for n in range(N_TIMES)]
    traces = nte.read_traces(pd.DataFrame(VALUES[0], columns=names))
    assert traces.times[0] == first
    assert_whole(traces, VALUES[:1])


def test_a_rising_column_or_a_time_for_each_row_is_no_clock():
    rising = np.log(np.arange(N_TIMES) + 12).round(3)  # nearly even
    table = wide(names=[*"ABCDEFGHIJKLMNOPQRSUVWXY"], Z=rising).drop(columns="Time")
    assert "Z is named like a cell" in asked(table).text
    assert_whole(nte.read_traces(rows(time=np.arange(24) % 3)))


def test_a_long_table_with_a_clock_for_each_cell_is_not_taken_for_columns_of_cells():
    table = long(cell=None, wer=CELL, time=60 * FRAME + 0.5 * CELL)
    assert "--layout long" in str(asked(table))
    assert_whole(nte.read_traces(table, roles="wer=cell", layout="long"))


def test_prefixes_of_cell_columns_are_asked_about():
    table = wide(names=[f"{kind}_{n}" for kind in ("WT", "KO") for n in range(12)])
    assert "--prefix-role condition" in str(asked(table))
    assert nte.read_traces(table, prefix_role="condition").conditions == ("WT", "KO")
    traces = nte.read_traces(table, prefix_role="reporter")
    assert traces.reporters == ("WT", "KO")
    assert_whole(traces, VALUES[0].reshape(2, 12, -1))


@pytest.mark.parametrize("between", ["{}", ""])
def test_prisms_groups_of_replicates_are_conditions(tmp_path, between):
    names = [(between if n else "{}").format(title) for title in ("WT", "KO") for n in range(12)]
    wide().to_csv(tmp_path / "a.csv", index=False, header=["Minutes", *names])
    traces = nte.read_traces(tmp_path / "a.csv")
    assert traces.conditions == ("WT", "KO")
    assert_whole(traces, VALUES[:1])


def test_blocks_of_rows_are_groups_or_channels():
    blocks = [wide(0, Zusatz="ERK"), wide(1, Zusatz="Akt")]
    assert nte.read_traces(pd.concat(blocks)).conditions == ("ERK", "Akt")
    assert_whole(nte.read_traces(pd.concat(blocks), roles="Zusatz=channel"))


def test_a_file_for_each_reporter_and_group(tmp_path):
    def files(*groups):
        paths = []
        for at, group in enumerate(groups):
            for reporter, name in enumerate(("ERK", "Akt")):
                paths.append(tmp_path / f"{name} {group}.csv")
                wide(reporter).iloc[:, [0, *range(1 + 12 * at, 13 + 12 * at)]].to_csv(paths[-1])
        return paths

    traces = nte.read_traces(*files("day1", "day2"))
    assert (traces.reporters, {*traces.cells.replicate}) == (("ERK", "Akt"), {"day1", "day2"})
    assert_whole(traces)
    assert "--file-role condition" in str(asked(*files("x1", "x2")))
    assert nte.read_traces(*files("x1", "x2"), file_role="condition").conditions == ("x1", "x2")
    assert "--condition" in asked(*files("wild", "mutant")).text


def test_sheets_of_the_same_reporters_are_not_pooled_unasked(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for name, part in long().groupby(DRUG):
            part.to_excel(book, sheet_name=name, index=False)
        wide(Laser=VALUES[1, 0]).iloc[:, -6:].to_excel(book, sheet_name="Notes", index=False)
    assert "DMSO, MEKi" in asked(path).text
    assert nte.read_traces(path, file_role="condition").conditions == ("DMSO", "MEKi")


def test_what_the_user_sets_wins_over_names_and_data():
    table = long(well=CELL // 12, area=VALUES[0].ravel() * 3, a=CELL * 1.0, b=FRAME * 0.5)
    roles = {"well": "condition", "area": "reporter", "A*t": "measure"}
    traces = nte.read_traces(table, roles=roles | {"a": "position", "b": "position"})
    assert (traces.reporters, traces.conditions) == (("ERK", "area"), ("0", "1"))
    np.testing.assert_array_equal(traces["Akt"], VALUES[1])
    np.testing.assert_array_equal(traces["y"].ravel(), FRAME * 0.5)
    assert_whole(nte.read_traces(rows(), columns="Akt"), VALUES[1:])
    with pytest.raises(nte.InputError, match="No table has the column wel "):
        nte.read_traces(table, roles="wel=field")
    with pytest.raises(nte.InputError, match="cannot have the role background"):
        nte.read_traces(table, roles="a=background")
    with pytest.raises(nte.InputError, match="write COLUMN=ROLE"):
        nte.read_traces(table, roles="well=dish")


def test_a_refusal_gives_flags_that_work_and_the_reading_is_saved(tmp_path):
    long(**{"dose, nM": DOSE * 10}, spare="x").to_csv(path := tmp_path / "a.csv", index=False)
    status, output = command("inspect", path)
    assert (status, "[reporter]" in output) == (1, True)
    flag = shlex.split(next(n for n in output.splitlines() if "Field:" in n).partition(":")[2])
    status, output = command("inspect", path, *flag)
    assert "24 cells × 20 frames, 2 reporters, 1 condition, 4 fields" in output

    (toml := tmp_path / "e.toml").write_text('files = "a.csv"\nroles = {spare = "condition"}')
    assert command("run", toml, *flag, "--lags", 1, "--out", tmp_path / "out")[0] == 0
    (saved,) = json.loads((tmp_path / "out" / "analysis.json").read_text())["readings"]
    roles = dict(zip(saved["columns"], saved["roles"], strict=True))
    assert [*roles.values()] == ["cell", "time", "reporter", "reporter", "field", "condition"]
    assert_whole(nte.read_traces(path, layout=saved["layout"], roles=roles))
    assert_whole(nte.run(tmp_path / "out" / "analysis.toml").traces)
    path.unlink()
    nte.save_analysis(nte.open_analysis(tmp_path / "out")[0], tmp_path / "again")
    assert vars(readings_of(nte.open_analysis(tmp_path / "again")[0])[0]) == saved
