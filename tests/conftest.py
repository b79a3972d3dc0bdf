import os
import shutil
import tempfile
from pathlib import Path

import pytest

from benchmarks.accuracy import DATA
from napari_te.pipeline.demo import simulated_experiment
from napari_te.simulate.movie import Simulation
from tests.remembering import remember_pixel_work

SMALL = Simulation(
    fields=2, cells=40, frames=14, size=256, stimulus_frame=3, linked=(5, 11), coupling=1.2
)


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("real data not found: set NAPARI_TE_DATA to its folder")
    return DATA


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """An experiment of two small simulated movies, with a link from SOS to RAF."""
    return simulated_experiment(tmp_path_factory.mktemp("movies"), SMALL)


@pytest.fixture(scope="session", autouse=True)
def _remembering():
    with pytest.MonkeyPatch.context() as patch:
        remember_pixel_work(patch)
        yield


def leave_out_figures(patch):
    patch.setattr(
        "napari_te.report.page.write_report",
        lambda folder, *_, **__: (folder / "report.html").touch(),
    )


@pytest.fixture
def no_figures(monkeypatch):
    """Results folders get an empty report. For tests that save often and look at no figure."""
    leave_out_figures(monkeypatch)


@pytest.fixture(scope="session")
def sample_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _own_cache(sample_cache, monkeypatch):
    monkeypatch.setenv("NAPARI_TE_CACHE", str(sample_cache))


@pytest.fixture
def paper_cache(data, sample_cache):
    """The sample cache, filled so that nothing is downloaded."""
    for path in (data / "imaizumi2022").glob("[sr]*.csv"):
        (sample_cache / path.name).write_bytes(path.read_bytes())
    return sample_cache


def pytest_configure(config):
    # Tests must neither read nor change the user's own napari settings.
    settings = Path(tempfile.mkdtemp()) / "settings.yaml"
    os.environ["NAPARI_CONFIG"] = str(settings)
    config.add_cleanup(lambda: shutil.rmtree(settings.parent, ignore_errors=True))
