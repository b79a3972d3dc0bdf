"""Events, conditions, gates and one reporter, through the whole pipeline."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_te as nte
from napari_te.io.plates import read_plate, wells_in
from napari_te.model.experiment import Experiment
from napari_te.model.gates import GATED, GATED_BY_RESPONSE
from napari_te.model.settings.workbench import LayoutSettings
from napari_te.pipeline import excluding
from napari_te.pipeline.arranging import arrange, renamed
from napari_te.pipeline.traces import Extracted
from napari_te.report.one_reporter import offers
from napari_te.report.workbench_methods import describe_workbench
from napari_te.simulate.stimulated import Stimulated
from tests.pipeline.conftest import redo

pytestmark = pytest.mark.usefixtures("no_figures")
SOS = "SOS=ratio:SOS FRET/SOS donor"


@pytest.fixture(scope="module")
def one(small):
    return nte.run(small, reporters=[SOS])


@pytest.fixture
def wells(tmp_path):
    """A table of two reporters in three wells, whose cells have the same ids."""
    parts = [Stimulated(40, frames=20).sample(seed).to_dataframe() for seed in range(3)]
    table = pd.concat(parts, keys=["p_A01", "p_A02", "p_B01"], names=["well"]).reset_index()
    table = table.rename(columns={"well": "Field", "reporter x": "a", "reporter y": "b"})
    table = table.assign(condition=np.where(table.Field == "p_B01", "ko", "wt"))
    table[["condition", "Field", "cell", "time", "a", "b"]].to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_one_reporter_is_complete_and_every_offer_screens(one):
    assert (one.result, one.problem, len(one.cells)) == (None, "", len(one.traces.cells))
    found = offers(one)
    assert len(found) == 4
    for offer in found[:2]:
        result = redo(one, reporters=offer.reporters, lags=[1]).result
        assert set(result.table.source) == {reporter.name for reporter in offer.reporters}


def test_expression_is_the_raw_mean_under_the_outline(one):
    tracked, cells = one.tracked[0], one.cells
    cell = cells[(cells.field == tracked.name) & (cells.track_length == 14)].iloc[0]
    raw = tifffile.imread(tracked.field.paths[0])[:, 1]
    means = [raw[t][tracked.labels(t) == int(cell.cell)].mean() for t in range(14)]
    assert cell.expression_SOS_donor == pytest.approx(np.mean(means), rel=0.01)


def test_gates_exclude_and_say_why_in_the_table_and_the_methods(one):
    area, peak = one.cells.area.median(), one.cells.SOS_peak.median()
    gated = redo(one, keep=[f"SOS_peak={peak}:"], exclude=[f"area={area}:"])
    was_kept, cells = one.traces.is_kept, gated.cells
    is_large, is_weak = cells.area >= area, ~(cells.SOS_peak >= peak)
    np.testing.assert_array_equal(gated.traces.is_kept, was_kept & ~is_large & ~is_weak)
    causes = cells.excluded.str.partition(":")[0]
    assert (causes[was_kept & is_large] == GATED).all()
    assert (causes[was_kept & ~is_large & is_weak] == GATED_BY_RESPONSE).all()
    assert f"Only cells with SOS_peak ≥ {peak} were kept." in describe_workbench(gated)
    assert gated.done["features"] is one.done["features"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"keep": "SOS_peek=1:"}, "Did you mean SOS_peak"),
        ({"events": "wash@14"}, "outside the frames, which run from 0 to 13"),
        ({"events": "wash@2h"}, "outside the times"),
        ({"order": "mutant"}, "no condition named mutant"),
        ({"reporters": [SOS, "v=measure:pace"]}, "no measure named pace"),
    ],
)
def test_a_wrong_name_shows_before_the_pixel_work(small, work, options, cause):
    with pytest.raises(nte.InputError, match=cause):
        nte.run(small, **options)
    assert not work


def test_events_lie_at_their_frames_and_bound_periods(small):
    analysis = nte.run(small, events=["EGF@3", "MEKi@8", "wash@8min"], period="events", lags=[1])
    assert analysis.result.moments == {"EGF": 0, "MEKi": 300, "wash": 480}
    spans = analysis.result.periods[["start", "end"]].drop_duplicates().to_numpy().tolist()
    assert spans == [[0, 240], [300, 420], [480, 600]]
    assert "SOS_peak_after_MEKi" in analysis.cells
    with pytest.raises(nte.InputError, match="different stimulus frames"):
        nte.run(small, events="MEKi@8", stimulus_frame=[3, 4])


@pytest.mark.parametrize("frame", range(10, 16))
def test_an_event_lies_at_its_frame_also_where_no_cell_was_seen(frame):
    numbers = np.array([[10, 11, np.nan, np.nan, 14, 15]])
    traces = nte.Traces.from_arrays({"r": numbers}, 60 * np.arange(6))
    edited = Extracted(replace(traces, measures={"frame": numbers}))
    found = arrange(None, edited, settings=LayoutSettings(events=f"wash@{frame}"), stimuli=[None])
    assert found.traces.events == {"wash": 60 * (frame - 10)}


@pytest.mark.parametrize("when", ["1800s", "30min", "0.5h"])
@pytest.mark.parametrize(("unit", "time"), [("s", 1800), ("min", 30), ("h", 0.5)])
def test_an_event_is_put_in_the_unit_of_the_traces(when, unit, time):
    edited = Extracted(nte.Traces.from_arrays({"r": [[1, 2]]}, [0, 2 * time], time_unit=unit))
    found = arrange(None, edited, settings=LayoutSettings(events=f"wash@{when}"), stimuli=[None])
    assert found.traces.events == {"wash": time}


def test_a_new_name_reaches_the_settings_that_name_the_condition():
    def experiment(name, **more):
        options = {"control": name, "order": ["ko", name], "colours": {name: "#ff0000"}}
        options |= {"keep": [f"condition=ko,{name}", "area=1:"], "exclude": "field=wt"}
        return Experiment().with_options(options | {"groups": f"g:Condition={name}"} | more)

    assert renamed(experiment("wt"), "wt", "wild") == experiment("wild", rename="wt=wild")
    assert renamed(experiment("wild", rename="wt=wild"), "wild", "wt") == experiment("wt")


@pytest.mark.parametrize("name", ["dose=5", "1:100", "a;b", 'x="y"', "EGF 0,5"])
def test_any_text_can_name_a_condition_or_a_reporter(wells, name):
    first = nte.run(wells, columns=["a"], keep="condition=wt", colours="wt=red", order=["wt"])
    again = nte.run(renamed(first.experiment, "wt", name), reporters=[f"{name}=intensity:a"])
    assert (again.traces.kept().conditions, again.traces.reporters) == ((name,), (name,))
    assert redo(again, exclude=f"{name}_peak=3:").traces.is_kept.sum() < 80
    back = renamed(again.experiment, name, "wt")
    assert (back.layout, back.gates) == (first.experiment.layout, first.experiment.gates)


def test_a_movie_whose_well_is_in_its_condition_keeps_its_name(small, tmp_path):
    (plate := tmp_path / "plate.csv").write_text("well,condition\nA1,x\nA2,x\n")
    analysis = nte.run(small, reporters=[SOS], condition=["A1", "A2"], plate=plate)
    assert set(analysis.cells.field) == {field.name for field in analysis.fields}


def test_edits_groups_gates_and_events_survive_new_names_saving_and_reopening(wells, tmp_path):
    first = nte.run(wells, lags=[1], rename="wt=wild", events="wash@12", keep="a_peak=3:")
    experiment = excluding.without(first, first.experiment, np.array([0]))
    experiment = excluding.grouping(first, experiment, np.array([1, 90]), "odd")
    experiment = renamed(experiment, "wild", "WT").with_options({"order": ["ko"]})
    saved = nte.run(experiment, out=tmp_path / "out")
    assert saved.traces.conditions == ("ko", "WT")
    assert saved.result.table.condition.unique().tolist() == ["ko", "WT"]
    assert (saved.cells.excluded[0], *saved.cells.group[[1, 90]]) == ("by hand", "odd", "odd")

    wells.unlink()
    opened, _ = nte.open_analysis(tmp_path / "out")
    written = pd.read_csv(tmp_path / "out" / "cells.csv", dtype={"cell": str})
    for table in (opened.cells, written.fillna({"excluded": "", "group": ""})):
        ours, theirs = (t.set_index(["field", "cell"]).sort_index() for t in (saved.cells, table))
        names = ["condition", "excluded", "group", "a_peak", "b_auc_after_wash"]
        pd.testing.assert_frame_equal(ours[names], theirs[names], check_dtype=False)
    assert opened.traces.events == saved.traces.events
    assert redo(opened, keep=()).traces.is_kept.sum() == 119


def test_a_folder_opens_with_the_features_that_it_has_or_else_with_new_ones(wells, tmp_path):
    saved = nte.run(wells, columns=["a"], events="wash@12", out=tmp_path / "out")
    expected = saved.cells.iloc[saved.traces.cell_order()].reset_index(drop=True)
    table = pd.read_csv(path := tmp_path / "out" / "cells.csv", dtype=str)
    for changed, peaks in ((table.assign(a_peak=7.0), 7.0), (table[1:], expected.a_peak)):
        changed.to_csv(path, index=False)
        opened, _ = nte.open_analysis(tmp_path / "out")
        pd.testing.assert_frame_equal(opened.cells, expected.assign(a_peak=peaks), atol=1e-5)


def test_cells_picked_by_hand_are_the_only_ones_kept_and_stay_in_their_groups(wells, tmp_path):
    analysis = nte.run(wells, columns=["a"], groups="all:a_peak=:", rename="wt=wild")
    for rows in ([3, 50, 100], [50]):
        experiment = excluding.keeping_only(analysis, analysis.experiment, np.array(rows))
        analysis = nte.run(experiment, out=tmp_path / "out")
        assert np.flatnonzero(analysis.traces.is_kept).tolist() == rows
        assert set(analysis.cells.group) == {"all"}
    assert analysis.cells.excluded.drop(50).str.startswith(GATED_BY_RESPONSE).all()
    assert "Only cells that were picked by hand were kept." in describe_workbench(analysis)

    opened, _ = nte.open_analysis(tmp_path / "out")
    assert redo(opened, clusters=2).traces.is_kept.sum() == 1
    assert nte.run(excluding.unpicked(opened.experiment)).traces.is_kept.all()
    again = nte.run(excluding.keeping_only(opened, opened.experiment, np.array([7])))
    assert again.traces.kept().cells.cell.tolist() == [opened.cells.cell[7]]


PLATES = {
    "grid": "Plate 7\n,1,2\nA,rest,EGF 0.5\n\nB,rest,\n",
    "grid with semicolons": "row;01;02\na;rest;EGF 0.5\nb;rest;\n",
    "list": "Layout\nWell,Drug,Dose\nA01,rest,\nA2,EGF,0.5\nb1,rest,\n",
    "list with tabs and no header": "A1\trest\nA2\tEGF 0.5\nB1\trest\n",
}


@pytest.mark.parametrize("text", PLATES.values(), ids=PLATES)
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_plate_reads_the_same_however_it_is_written(text, suffix, tmp_path):
    path = tmp_path / f"plate.{suffix}"
    path.write_text(text, encoding="utf-16")
    if suffix == "xlsx":
        rows = [line.replace(";", ",").replace("\t", ",").split(",") for line in text.split("\n")]
        pd.DataFrame([[*row, "", ""][:3] for row in rows]).to_excel(path, header=False, index=False)
    assert read_plate(path) == {"A1": ("rest", ""), "A2": ("EGF 0.5", ""), "B1": ("rest", "")}


def test_a_plate_gives_conditions_and_replicates_or_names_the_field_that_it_lacks(wells, tmp_path):
    (plate := tmp_path / "plate.csv").write_text("well,condition,day\nA1,x,1\nA2,y,1\nB1,x,2\n")
    cells = nte.run(wells, plate=plate, columns=["a"]).cells.drop_duplicates("field")
    assert (cells.field + cells.condition + cells.replicate).tolist() == [
        "p_A01x1",
        "p_A02y1",
        "p_B01x2",
    ]
    plate.write_text("well,condition\nA1,x\nA2,y\n")
    with pytest.raises(nte.InputError, match="p_B01 names none of the wells"):
        nte.run(wells, plate=plate)


def test_wells_in_names():
    names = ["run_B03_s1", "WellC12_Seq0001", "B - 3(fld 1)", "field2", "A100", "p1_B2"]
    assert list(map(wells_in, names)) == [["B3"], ["C12"], ["B3"], [], [], ["P1", "B2"]]


def test_saved_traces_are_screened_again_with_their_gates_speed_and_events(small, tmp_path):
    options = {"reporters": [SOS, "speed=measure:speed"], "events": "wash@9", "lags": [1]}
    first = nte.run(small, out=tmp_path / "out", keep="SOS_peak=1.55:", **options)
    again = nte.run(tmp_path / "out" / "traces.csv", lags=[1], interval=30, names="A,v").traces
    assert (again.from_measures, again.events) == ({"v": "speed"}, {"wash": 180})
    assert sorted(again.cells.excluded) == sorted(first.traces.cells.excluded)
    assert again.cells.excluded.str.startswith(GATED_BY_RESPONSE).any()


def test_a_mutants_reporter_gets_the_wild_types_name_whichever_comes_first(tmp_path):
    for seed, name in enumerate(["SOS1131K", "SOS"]):
        table = Stimulated(9, frames=20).sample(seed).to_dataframe()
        table.assign(**{name: table["reporter x"]})[["cell", "time", name]].to_csv(
            tmp_path / f"{seed}.csv", index=False
        )
    assert nte.run(tmp_path / "*.csv", condition=["mutant", "wild"]).traces.reporters == ("SOS",)


def test_a_gate_that_keeps_no_cell_is_a_problem_also_with_one_reporter(one):
    assert "No cell is kept" in redo(one, keep="SOS_peak=99:").problem
