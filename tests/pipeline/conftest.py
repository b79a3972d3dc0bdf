import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
import tifffile

from napari_te.imaging.measuring import FrameMeasurer
from napari_te.io.cache import Cache
from napari_te.pipeline import finding
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.stage import Work


@pytest.fixture
def copied(small, tmp_path):
    """The small experiment on movies that a test may change."""
    (tmp_path / "movies").mkdir()
    files = [shutil.copy2(file, tmp_path / "movies") for file in small.inputs[0].files]
    return small.changed(inputs=[small.inputs[0].changed(files=files)])


@pytest.fixture
def work(monkeypatch):
    """Counts the fields that are segmented and the frames that are measured."""
    counts = Counter()

    def counting(owner, name, counted_as):
        original = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *arguments: counts.update([counted_as]) or original(*arguments)
        )

    counting(finding, "find_cells", "find_cells")
    counting(FrameMeasurer, "survey", "measure")
    return counts


def brightened(planes):
    """The cells by 30%, and not the background, which would make it a flash."""
    return 160 + 1.3 * (planes - 160.0)


def overwrite_in_place(path, frames=slice(2, 3)):
    """Brighten the SOS FRET channel of some frames. Name, size, date and inode stay."""
    before = Path(path).stat()
    pixels = tifffile.memmap(path)
    pixels[frames, 2] = brightened(pixels[frames, 2])
    pixels.flush()
    del pixels
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def redo(analysis, **options):
    """Go on from an analysis with other settings, as the panel does."""
    experiment = analysis.experiment.with_options(options)
    return analyse(experiment, Work(Cache.temporary()), previous=analysis)
