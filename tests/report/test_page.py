import re

import numpy as np

import napari_te as nte
from napari_te.report import page


def test_the_pages_tables_have_no_empty_columns_and_names_stay_text(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "PLOTS", ())
    values = np.random.default_rng(0).normal(5, 1, (2, 40, 12))
    names = np.repeat(["<b>rest", "EGF"], 20)
    traces = nte.Traces.from_arrays({"ERK": values[0], "Akt": values[1]}, condition=names)
    traces.to_dataframe().to_csv(tmp_path / "a.csv", index=False)
    page.write_report(tmp_path, nte.run(tmp_path / "a.csv", replicates=100), ["png"])
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    features = re.search("Features by condition</h2>(.*)", html)[1]
    assert "<h1>Links between ERK and Akt</h1>" in html
    assert re.findall("<th>(.*?)</th>", features)[-2:] == ["Mean of &lt;b&gt;rest", "Difference"]
    assert "No test: each condition needs two named replicates" in features
    assert "<b>rest" not in html
    assert re.search("Methods</h2>(.*)", html)[1].count("<p>") == 3
