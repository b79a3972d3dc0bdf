"""Results folders of every released format version still open, whole. They are never remade."""

from pathlib import Path

import pandas as pd
import pytest
import tifffile

import napari_te as nte
from napari_te.io.folder import FORMAT_VERSION
from napari_te.pipeline.analysis import analyse
from napari_te.pipeline.curation import edited_labels


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_folder_opens(version):
    folder = Path(__file__).parent / "formats" / str(version)
    analysis, view = nte.open_analysis(folder)
    assert analysis.result.table.te.tolist() == pytest.approx(
        pd.read_csv(folder / "te.csv").te.tolist(), nan_ok=True
    )
    assert (analysis.traces.conditions, view["paper_marks"]) == (("EGF", "rest"), True)
    assert [edit.action for edit in analysis.experiment.edits] == ["cut", "repaint", "exclude"]
    assert (
        edited_labels(analysis.jobs[0], 2) == tifffile.imread(folder / "labels" / "field1.tif")[2]
    ).all()
    undone = analysis.experiment.changed(edits=analysis.experiment.edits[:-1])
    again = analyse(undone, analysis.jobs[0].cache, previous=analysis, until="traces")
    assert again.traces.values == pytest.approx(analysis.traces.values, nan_ok=True)
