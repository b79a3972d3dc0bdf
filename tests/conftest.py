import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("NAPARI_TE_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("real data not found: set NAPARI_TE_DATA to its folder")
    return DATA
