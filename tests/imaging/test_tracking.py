import numpy as np
import pytest

import napari_te as nte
from napari_te.imaging.cells import adopt_masks, find_cells
from napari_te.imaging.morphology import Objects
from napari_te.imaging.tracking import Tracker
from napari_te.model.settings.cells import CellSettings
from napari_te.model.tracking import Masks

BYSTANDERS = [(15, 15, 8), (15, 100, 8), (100, 15, 8), (100, 100, 8), (15, 60, 8)]


def paint(cells, fused=0):
    """Discs as (y, x, radius); the first `fused` get one label."""
    y, x = np.indices((120, 120))
    labels = np.zeros((120, 120), np.int32)
    for label, (cy, cx, radius) in enumerate([*cells, *BYSTANDERS], start=1):
        labels[np.hypot(y - cy, x - cx) <= radius] = max(label, fused)
    return labels


def track(*frames):
    tracker = Tracker(CellSettings(), mend_masks=True)
    return [tracker.add(Objects.of(labels)) for labels in frames]


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    there, gone = paint([(60, 60, 8)]), paint([])
    frames = track(there, gone, gone, there, gone, gone, gone, there)
    assert frames[3].labels[60, 60] == frames[0].labels[60, 60] != frames[7].labels[60, 60]


def test_daughters_are_new_cells_that_know_their_mother():
    mother, after = track(paint([(60, 60, 8)]), paint([(60, 51, 6), (60, 69, 6)]))
    assert after.parents == dict.fromkeys(
        after.labels[60, [51, 69]].tolist(), mother.labels[60, 60]
    )


def test_a_doubtful_link_ends_the_tracks():
    before, after = track(paint([(60, 50, 8), (60, 70, 8)]), paint([(50, 60, 8), (70, 60, 8)]))
    assert not {*before.labels[60, [50, 70]]} & {*after.labels[[50, 70], 60]}
    assert before.labels[15, 15] == after.labels[15, 15]


def test_cells_that_touch_stay_two_and_cells_that_overlap_are_a_merge():
    apart = paint([(60, 50, 8), (60, 70, 8)])
    frames = track(
        apart, apart, paint([(60, 52, 8), (60, 68, 8)], 2), paint([(60, 57, 8), (60, 63, 8)], 2)
    )
    assert frames[2].labels[60, [50, 70]].tolist() == frames[0].labels[60, [50, 70]].tolist()
    assert not frames[2].merged
    assert frames[3].merged == (frames[3].labels[60, 60],)
    assert frames[3].labels[60, 60] not in frames[0].labels


def test_a_cell_that_falls_in_two_for_a_frame_stays_one():
    whole = paint([(60, 60, 8)])
    halved = np.where((whole == 1) & (np.indices(whole.shape)[1] > 60), 50, whole)
    assert all(np.array_equal(frame.labels, whole) for frame in track(whole, halved, whole))


def test_stage_jumps_are_measured_and_survived():
    field = nte.Simulation(frames=5, drift=25).render()[0]
    frames = list(find_cells(field.movie, CellSettings(segment=0)))
    assert np.abs([frame.drift for frame in frames] - field.drift).max() < 1.5
    in_view = ((field.centres > 15) & (field.centres < 369)).all(axis=(1, 2))
    ids = [
        frame.labels[tuple(field.centres[in_view, t].astype(int).T)]
        for t, frame in enumerate(frames)
    ]
    assert (np.ptp(ids, axis=0) == 0).all()


@pytest.mark.parametrize("tracked", [True, False])
def test_own_labels_keep_their_outlines_and_any_tracking(tracked):
    field = nte.Simulation(frames=6).render()[0]
    random = np.random.default_rng(0)
    names = [
        np.append(0, 70_000 + np.arange(70) if tracked else 1 + random.permutation(70))
        for _ in range(6)
    ]
    given = np.array([names[t][field.labels(t)] for t in range(6)])
    frames = adopt_masks(field.movie, Masks("own", given.shape, given.__getitem__), CellSettings())
    for t, frame in enumerate(frames):
        np.testing.assert_array_equal(frame.labels, names[0][field.labels(t)])


def test_more_than_65535_objects_in_a_frame():
    labels = np.kron(np.arange(1, 270**2 + 1).reshape(270, 270), np.pad(np.ones((2, 2), int), 1))
    first, second = track(labels, labels)
    assert second.labels.max() == 270**2
    np.testing.assert_array_equal(first.labels, second.labels)
