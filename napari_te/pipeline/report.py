"""The figures, and one self-contained page with them, the summary and the methods."""

import base64
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from html import escape
from io import BytesIO
from pathlib import Path

from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.methods import CITATION, describe_methods
from napari_te.plots.comparison import draw_comparison
from napari_te.plots.diagnostics import draw_calibrations
from napari_te.plots.drawing import Drawing
from napari_te.plots.entropy import (
    MAX_PANELS,
    clearest_lags,
    draw_entropy,
    draw_lag_grid,
    draw_timeline,
)
from napari_te.plots.traces import MAX_REPORTERS, draw_traces
from napari_te.report.verdicts import LEGEND
from napari_te.sensors.quality import count_exclusions

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
figure { margin: 1.5em 0 }
figcaption { color: #555; font-size: 0.9em }
table { border-collapse: collapse }
td, th { padding: 0.2em 1em; border-bottom: 1px solid #ddd; text-align: left }
"""

Picture = tuple[str, str, tuple[float, float], Callable[[Drawing], None]]
"""File name, caption, size in inches, and how it is drawn."""


def write_report(folder: Path, analysis: Analysis, formats: Sequence[str]) -> None:
    """Write report.html, and each figure in each format."""
    assert analysis.traces is not None
    (folder / "figures").mkdir()
    figures = []
    for name, caption, size, draw in _pictures(analysis):
        drawing, png = Drawing.new(size), BytesIO()
        draw(drawing)
        drawing.save(png, "png")
        for format in formats:
            path = folder / "figures" / f"{name}.{format}"
            path.write_bytes(png.getvalue()) if format == "png" else drawing.save(path, format)
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        figures.append(
            f'<figure><img alt="{name}"'
            f' src="{source}"><figcaption>{escape(caption)}</figcaption></figure>'
        )
    notes = "".join(f"\n- {note}" for note in analysis.traces.notes)
    summary = (
        analysis.result.summary
        if analysis.result
        else (analysis.problem or "Not screened yet.") + notes
    )
    exclusions = count_exclusions(analysis.traces).rename(
        columns={"frames": "frames made gaps in kept cells"}
    )
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Transfer entropy report</title><style>{STYLE}</style>
<h1>Transfer entropy report</h1>
<h2>Summary</h2>{_as_html(summary)}
<h2>Figures</h2>{"".join(figures)}
<h2>Exclusions</h2>{exclusions.to_html(index=False, border=0, justify="left")}
<h2>Methods</h2><p>{escape(describe_methods(analysis))}</p>
<h2>Reference</h2><p>{escape(CITATION)}</p></html>
"""
    (folder / "report.html").write_text(page, encoding="utf-8")


def _pictures(analysis: Analysis) -> Iterator[Picture]:
    result, traces = analysis.result, analysis.traces
    if result is not None:
        conditions = result.table["condition"].nunique()
        lanes = conditions * len(result.table[["source", "target"]].drop_duplicates())
        more = f" The first {MAX_PANELS} conditions are shown." * (conditions > MAX_PANELS)
        size = (9, 1.6 + 2 * min(conditions, MAX_PANELS))
        yield (
            "te",
            f"Transfer entropy over time. {LEGEND}{more}",
            size,
            partial(draw_entropy, result=result),
        )
        if lanes > 2:
            yield (
                "timeline",
                "Who drives whom, at any lag.",
                (9, min(1.4 + 0.3 * lanes, 40)),
                partial(draw_timeline, result=result),
            )
        if clearest_lags(result) is not None:
            first = result.table[
                result.table["condition"].isin(result.table["condition"].unique()[:2])
            ]
            yield (
                "lags",
                "Each pair of (source, target) lags.",
                (11, 7),
                partial(draw_lag_grid, result=result, rows=first),
            )
        if result.comparison is not None:
            caption = (
                "Each condition above, and the differences below. Diamonds mark the times that"
                " differ."
            )
            yield "comparison", caption, (10, 5), partial(draw_comparison, result=result)
    if traces is not None and traces.is_kept.any():
        size = (9, 1.7 + 1.4 * min(len(traces.reporters), MAX_REPORTERS))
        yield (
            "traces",
            "The median of the kept cells, and their quartiles.",
            size,
            partial(draw_traces, traces=traces),
        )
    if analysis.calibrations:
        size = (9, 3.5 * -(-len(analysis.calibrations) // 4))
        yield (
            "calibration",
            "Bleed-through in the control cells.",
            size,
            partial(draw_calibrations, fits=analysis.calibrations),
        )


def _as_html(summary: str) -> str:
    lines = [escape(line) for line in summary.splitlines()]
    html = "".join(
        f"<ul><li>{line[2:]}</li></ul>" if line.startswith("- ") else f"<p><b>{line}</b></p>"
        for line in lines
    )
    return html.replace("</ul><ul>", "")
