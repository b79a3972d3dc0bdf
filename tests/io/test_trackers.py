"""Trackers' tables: movies in one run, divisions, exclusions and labels that are no tracks."""

import numpy as np
import pandas as pd
import pytest

import napari_te as nte
from tests.io.tables import CELL, FRAME, N_CELLS, N_TIMES, VALUES, asked, assert_whole, long

RNG = np.random.default_rng(2)
PLACES = RNG.uniform(0, 500, (2, N_CELLS, 1)) + RNG.normal(size=VALUES.shape).cumsum(axis=2)
MOVIE = CELL // 12


def cellprofiler(image, label, **more):
    table = pd.DataFrame({"ImageNumber": image, "TrackObjects_Label_50": label} | more)
    table.insert(1, "ObjectNumber", table.groupby("ImageNumber").cumcount() + 1)
    names = ["Intensity_MeanIntensity_A", "Intensity_MeanIntensity_B"]
    names += ["Location_Center_X", "Location_Center_Y"]
    return table.assign(**dict(zip(names, np.vstack([VALUES, PLACES]).reshape(4, -1), strict=True)))


@pytest.mark.parametrize(
    ("more", "dropped", "options"),
    [
        ({"Metadata_Well": np.array(["A01", "B01"])[MOVIE], "Metadata_Frame": 0}, "Location", {}),
        ({"u": MOVIE, "v": MOVIE}, "Location", {"field_column": "u", "condition_column": "v"}),
        ({"TrackObjects_Lifetime_50": FRAME + 1}, "Location", {}),
        ({}, "nothing", {}),
    ],
    ids=["wells", "named columns", "lifetimes", "positions"],
)
def test_the_movies_of_one_cellprofiler_run_stay_apart(more, dropped, options):
    table = cellprofiler(1 + FRAME + N_TIMES * MOVIE, 1 + CELL % 12, **more)
    traces = nte.read_traces(table.drop(columns=table.filter(like=dropped)), **options)
    assert_whole(traces)
    assert (traces.cells.field.nunique(), traces.times[0]) == (2, 1)


def test_wells_that_are_numbered_in_turn_and_a_stage_that_jumps():
    assert_whole(nte.read_traces(cellprofiler(1 + 2 * FRAME + MOVIE, CELL % 12, Well=MOVIE)))
    table = cellprofiler(1 + FRAME, CELL)
    table["Location_Center_X"] += 80 * (FRAME > 9)
    assert_whole(nte.read_traces(table))


def test_when_every_cell_divides_the_object_number_is_no_field():
    table = cellprofiler(1 + FRAME, CELL // 2)
    table["Location_Center_X"] = 100 * (CELL // 2) + 10 * (CELL % 2) + 0.1 * FRAME
    table["Location_Center_Y"] = 5.5
    traces = nte.read_traces(table[(CELL % 2 == 0) | (FRAME >= 5)])
    expected = [
        trace[span].tolist()
        for cell, trace in enumerate(VALUES[0])
        for span in [slice(5, None), slice(5)][: 2 - cell % 2]
    ]
    found = [trace[np.isfinite(trace)].tolist() for trace in traces.values[0]]
    assert (sorted(found), traces.cells.field.nunique()) == (sorted(expected), 1)


def test_lineages_agree_with_cellprofilers_own_parents(data):
    path = data / "tables" / "cellprofiler-nuclei.xlsx"
    table = pd.read_excel(path, engine="calamine").dropna(subset="ImageNumber")
    parents = table.filter(like="TrackObjects_Parent")
    is_new = (parents == 0).all(axis=1) | parents.duplicated(keep=False)
    assert len(nte.read_traces(path).cells) == is_new.sum()


def test_sisters_that_each_miss_a_frame_do_not_swap():
    spots = [(0, 50, 1), (1, 50, 1), *((t, 40, 2) for t in (2, 3, 5, 6, 7))]
    spots += [(t, 60, 3) for t in (2, 3, 4, 6, 7)]
    table = pd.DataFrame(spots, columns=["FRAME", "POSITION_X", "MEAN_INTENSITY_CH1"])
    traces = nte.read_traces(table.assign(TRACK_ID=0, POSITION_Y=0))
    found = [trace[np.isfinite(trace)].tolist() for trace in traces.values[0]]
    assert found == [[1] * 2, [2] * 5, [3] * 5]


def test_a_sister_that_ended_long_ago_does_not_capture_the_other():
    spots = [(0, 5, 1), (1, 0, 2), *((t, 41 - 4 * t, 3) for t in range(1, 13))]
    table = pd.DataFrame(spots, columns=["FRAME", "POSITION_X", "MEAN_INTENSITY_CH1"])
    traces = nte.read_traces(table.assign(TRACK_ID=0, POSITION_Y=2 * (table.FRAME > 1)))
    assert np.isfinite(traces.values[0]).sum(axis=1).tolist() == [1, 1, 12]


def test_flags_exclude_a_cell_or_its_last_frames():
    dead = (CELL == 5) & (FRAME > 9)
    traces = nte.read_traces(long(is_cell_excluded=CELL == 3, is_cell_dead=dead.astype(int)))
    assert traces.cells.excluded[~traces.is_kept].to_dict() == {3: "is_cell_excluded"}
    np.testing.assert_array_equal(traces.gaps["is_cell_dead"].ravel(), dead)
    assert_whole(traces, np.where(dead.reshape(N_CELLS, -1), np.nan, VALUES))


def test_labels_that_are_given_anew_in_each_frame():
    shuffled = np.random.default_rng(0).permuted(CELL.reshape(N_CELLS, -1), axis=0).ravel()
    table = long(cell=None, label=shuffled)
    assert "may not be tracks" in asked(table).text
    assert len(nte.read_traces(table, roles="label=cell").cells) == N_CELLS
    assert "Warning" in nte.read_traces(long(cell=shuffled)).notes[0]
    assert "Warning" not in nte.read_traces(long(cell=None, label=CELL)).notes[0]
    noise = dict(zip(("ERK", "Akt"), RNG.normal(size=(2, len(CELL))), strict=True))
    assert "Warning" not in nte.read_traces(long(**noise)).notes[0]
    assert "Warning" in nte.read_traces(long(cell=None, label=CELL, **noise)).notes[0]

    # Numbered in the same order each time, they slip only behind a cell that was missed.
    missed = long(cell=None)[(CELL != 20) | (FRAME % 4 != 1)]
    assert "without a gap" in asked(missed.assign(roi=missed.groupby("time").cumcount())).text
