import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import napari_te as nte
from napari_te.imaging import linking
from napari_te.imaging.cells import adopt_masks, find_cells
from napari_te.imaging.objects import Objects
from napari_te.imaging.outlining import FramesToOutline
from napari_te.imaging.touching import LOOK_AHEAD
from napari_te.imaging.tracking import Tracker
from napari_te.model.parallel import with_next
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
    ahead = with_next(map(Objects.of, frames), LOOK_AHEAD)
    return [tracker.add(objects, later=later) for objects, *later in ahead]


def track_movie(movie, **options):
    settings = CellSettings(**options)
    return list(find_cells(FramesToOutline(movie, settings), settings))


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
    frames = track_movie(field.movie, segment=0)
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


def test_the_assignment_is_the_cheapest_with_and_without_rivals():
    random = np.random.default_rng(0)
    for share in np.linspace(0, 0.5, 40):
        costs = np.where(random.random((6, 7)) < share, random.uniform(-2, 20, (6, 7)), np.inf)
        known = np.nonzero(np.isfinite(costs))
        unlinked = np.where(np.eye(6), linking.UNLINKED_COST, np.inf)
        best = linear_sum_assignment(np.hstack([costs, unlinked]))[1]
        chosen = linking.assign(linking.Links(*known, costs[known]), 6, 7)
        assert chosen.tolist() == np.where(best < 7, best, -1).tolist()


def test_more_than_65535_objects_in_a_frame():
    labels = np.kron(np.arange(1, 270**2 + 1).reshape(270, 270), np.pad(np.ones((2, 2), int), 1))
    first, second = track(labels, labels)
    assert second.labels.max() == 270**2
    np.testing.assert_array_equal(first.labels, second.labels)


def test_a_mask_that_is_broken_for_a_while_is_mended_and_a_lasting_split_is_a_division():
    y, x = np.indices((120, 120))
    bent = (np.abs(np.hypot(y - 45, x - 60) - 28) < 4) & (y > 50)  # a crescent, far from a disc
    whole = np.where(bent, 40, paint([]))
    halved = np.where(bent & (x > 60), 50, whole)
    mended = track(whole, whole, *[halved] * LOOK_AHEAD, whole)
    assert all(np.array_equal(frame.labels, mended[0].labels) for frame in mended)
    divided = track(whole, whole, *[halved] * (LOOK_AHEAD + 1))
    assert set(divided[2].parents.values()) == {divided[0].labels[73, 60]}


def test_irregular_cells_that_fuse_are_parted_along_their_last_outlines():
    y, x = np.indices((120, 120))
    cup = (np.hypot(y - 60, x - 60) < 22) & (y > 52)
    apart = np.where(np.hypot(y - 56, x - 60) < 13, 41, np.where(cup, 40, paint([])))
    frames = track(apart, apart, np.roll(np.minimum(apart, 40), 2, axis=1))
    assert np.mean(frames[2].labels == np.roll(frames[0].labels, 2, axis=1)) > 0.999


@pytest.mark.parametrize(("spread", "most"), [(0.5, 1), (0, 3)])
def test_fast_cells_do_not_swap(spread, most):
    """Steps of 9 pixels at 24 wide. Where all are equally bright, tracks end instead."""
    field = nte.Simulation(frames=24, speed=9, expression_spread=spread, seed=5).render()[0]
    frames = track_movie(field.movie, segment=0, segmenter="threshold")
    places = field.centres.round().astype(int)
    ids = np.array([frame.labels[*places[:, t].T] for t, frame in enumerate(frames)])
    cells_of = [np.nonzero(ids == own)[1] for own in np.unique(ids[ids > 0])]
    assert sum(np.ptp(cells) > 0 for cells in cells_of) <= most
    assert len(cells_of) < 70 * (1.1 if spread else 2.2)
