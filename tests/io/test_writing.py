import numpy as np
import pandas as pd
import pytest

from napari_te.io.tables import writing


@pytest.mark.parametrize("seed", range(3))
def test_every_float_and_text_comes_back_as_it_was(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "ROWS_AT_ONCE", 70)
    random, scales = np.random.default_rng(seed), 10.0 ** np.arange(-30, 30).repeat(3)
    table = pd.DataFrame(
        {
            "any": random.normal(size=len(scales)) * scales,
            "whole": np.rint(random.normal(size=len(scales)) * scales),
            "few": random.choice([0, 7, np.nan, np.inf, 1e10, 1e10 - 1], len(scales)),
            "ones": 1.0,
            "whole at first": np.arange(len(scales)).clip(max=100.5),
            "count": random.integers(-9, 9, len(scales)),
            "flag": random.random(len(scales)) < 0.5,
            "name": random.choice(["", "µ,\n", '"=a"', "=1", "NA"], len(scales)),
        }
    )
    writing.write_csv(tmp_path / "t.csv", table)
    read = writing.read_own_csv(tmp_path / "t.csv", ["name"], str)
    pd.testing.assert_frame_equal(read, table, check_exact=True)
