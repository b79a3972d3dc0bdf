import numpy as np
import pytest
import tifffile

import napari_te as nte
from napari_te.sensors.quality import count_exclusions
from tests.imaging.test_tracking import paint

FRAMES = 12
CELLS = {
    "good": (30, 30),
    "border": (5, 90),
    "dim": (30, 150),
    "saturated": (90, 30),
    "jump": (90, 90),
    "short": (90, 150),
    "mother": (150, 60),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    y, x = np.indices((190, 190))
    labels = np.zeros((FRAMES, 190, 190), np.uint16)
    for label, (name, (cy, cx)) in enumerate(CELLS.items(), start=1):
        for t in range(3 if name == "short" else FRAMES):
            if name == "mother" and t >= 7:
                labels[t][np.hypot(y - cy, x - cx - 11) <= 7] = 20
                labels[t][np.hypot(y - cy, x - cx + 11) <= 7] = 21
            else:
                labels[t][np.hypot(y - cy, x - cx) <= (15 if (name, t) == ("jump", 6) else 10)] = (
                    label
                )
    signal = np.where(labels == 3, 2, 500) * (labels > 0)
    movie = (
        np.random.default_rng(0)
        .poisson(100 + np.stack([signal, 2 * signal], axis=1))
        .astype(np.uint16)
    )
    movie[4, 1][labels[4] == 4] = 4095
    folder = tmp_path_factory.mktemp("quality")
    tifffile.imwrite(folder / "movie.tif", movie, imagej=True, metadata={"axes": "TCYX"})
    tifffile.imwrite(folder / "labels.tif", labels)
    options = {
        "labels": folder / "labels.tif",
        "labels_tracked": "no",
        "reporters": ["A=ratio:1/0"],
    }
    return lambda **more: nte.run(folder / "movie.tif", **options, **more).traces


def test_each_fault_has_its_reason_and_a_bad_frame_is_only_a_gap(run):
    traces = run()
    assert traces.cells.excluded[:7].tolist() == ["", "border", "dim", "", "", "short track", ""]
    gaps = {
        reason: np.argwhere(mask[:7]).tolist() for reason, mask in traces.gaps.items() if mask.any()
    }
    assert gaps == {"saturated": [[3, 4]], "area jump": [[4, 6]], "division": [[6, 5], [6, 6]]}
    assert np.isnan(traces["A"][3]).tolist() == [t == 4 for t in range(FRAMES)]
    assert traces["A"][1] == pytest.approx(2, rel=0.03)  # kept, so that it can be restored
    assert traces["background 0"][0] == pytest.approx(100, abs=0.5)
    counts = count_exclusions(traces).set_index("reason")
    assert (counts.cells["kept"], counts.cells["dim"], counts.frames["saturated"]) == (4, 1, 1)


def test_relaxing_the_limits_brings_everything_back(run):
    traces = run(keep_border=True, min_signal=0, max_area_jump=5, division_frames=0, min_track=1)
    assert (traces.cells.excluded == "").all()


@pytest.mark.parametrize(("shortest", "reason"), [(3, ""), (4, "short track")])
def test_a_track_of_exactly_the_shortest_length_is_kept(run, shortest, reason):
    assert run(min_track=shortest).cells.excluded[list(CELLS).index("short")] == reason


def test_cells_that_overlap_and_an_outline_that_collapses_leave_gaps(tmp_path):
    frames = []
    for t, apart in enumerate([10, 10, 8, 3, 3, 8, 10, 10]):
        pair = [(60, 60 - apart, 8), (60, 60 + apart, 8)]
        frames.append(paint([*pair, (100, 58, 6 if t == 6 else 10)]) > 0)
    movie = np.random.default_rng(0).poisson(100 + 500 * np.array(frames)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "movie.tif", movie, imagej=True, metadata={"axes": "TYX"})
    options = {"segment": 0, "diameter": 16, "min_track": 1}
    traces = nte.run(tmp_path / "movie.tif", reporters=["A=intensity:0"], **options).traces
    is_pair = np.abs(np.nan_to_num(traces["y"]) - 60) < 2
    counted = np.isfinite(traces["A"]) & traces.is_kept[:, None]
    assert (counted & is_pair).sum(axis=0).tolist() == [2, 2, 2, 0, 0, 2, 2, 2]
    assert traces.cells.excluded[is_pair[:, 3]].tolist() == ["merge"]
    assert (counted & ~is_pair).sum(axis=0).tolist() == [6, 6, 6, 6, 6, 6, 5, 6]
    assert np.nonzero(traces.gaps["area jump"])[1].tolist() == [6]
