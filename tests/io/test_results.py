from pathlib import Path

import pandas as pd
import pytest

import napari_te as nte
from napari_te.io.results import TABLES, write_result
from napari_te.simulate.artefacts import Scenario

FORMAT_1 = Path(__file__).parents[1] / "pipeline" / "formats" / "1"


def test_a_result_comes_back_as_it_was_written(tmp_path):
    parts = [Scenario(coupling=c, fields=4, replicates=2).sample(0, str(c)) for c in (0.5, 0)]
    result = nte.screen(nte.Traces.pool(parts), swap_control=True, given="x", unit="bits")
    write_result(tmp_path, result)
    again = nte.read_result(tmp_path)
    assert (again.summary, again.tested, again.longest_delay) == (result.summary, result.tested, 13)
    for name in TABLES:
        written = getattr(result, name).reset_index(drop=True)
        pd.testing.assert_frame_equal(getattr(again, name), written, check_dtype=False)


def test_directed_calls_of_format_1_are_shown_as_precedes(tmp_path):
    for path in FORMAT_1.glob("*.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    old = pd.read_csv(tmp_path / "te.csv")
    old.loc[2:3, ["significant", "directed", "sign"]] = [True, True, 1]
    old.to_csv(tmp_path / "te.csv", index=False)

    result = nte.read_result(tmp_path)
    assert result.table.precedes.equals(old.directed)
    assert not result.table.directed.any()
    assert result.table.te.tolist() == pytest.approx(old.te.tolist(), nan_ok=True)
    assert "SOS precedes RAF (positive) at 0 to 60 s" in result.summary
    assert "Screen these traces again" in result.summary
    assert len(result.comparison) == len(pd.read_csv(tmp_path / "comparison.csv"))

    (saved := tmp_path / "again").mkdir()
    write_result(saved, result)
    assert nte.read_result(saved).summary == result.summary
