"""The figures, and one self-contained page with them, the summary and the methods."""

import base64
from collections.abc import Sequence
from html import escape
from io import BytesIO
from pathlib import Path

from napari_te.pipeline.analysis import Analysis
from napari_te.plots.drawing import Drawing
from napari_te.report.catalogue import PLOTS, Subject
from napari_te.report.methods import CITATION, describe_methods
from napari_te.report.verdicts import links_table
from napari_te.sensors.quality import count_exclusions

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% }
figure { margin: 1.5em 0 }
figcaption { color: #555; font-size: 0.9em }
table { border-collapse: collapse }
td, th { padding: 0.2em 1em; border-bottom: 1px solid #ddd; text-align: left }
"""
NO_SWAP = (
    "<p>The swapped-partner control was not run. It shows which rung the responses alone reach in"
    " these data: tick it under Screen, or add --swap-control.</p>"
)


def write_report(folder: Path, analysis: Analysis, formats: Sequence[str]) -> None:
    """Write report.html, and each figure in each format."""
    assert analysis.traces is not None
    figures = _write_figures(folder / "figures", analysis, formats)
    links = ""
    if analysis.result is not None and len(table := links_table(analysis.result)):
        links = "<h2>Links</h2>" + table.to_html(index=False, border=0, justify="left")
        links += NO_SWAP * (analysis.result.swapped is None)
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
{links}
<h2>Figures</h2>{"".join(figures)}
<h2>Exclusions</h2>{exclusions.to_html(index=False, border=0, justify="left")}
<h2>Methods</h2><p>{escape(describe_methods(analysis))}</p>
<h2>Reference</h2><p>{escape(CITATION)}</p></html>
"""
    (folder / "report.html").write_text(page, encoding="utf-8")


def _write_figures(folder: Path, analysis: Analysis, formats: Sequence[str]) -> list[str]:
    """Returns the HTML of each."""
    folder.mkdir()
    subject, figures = Subject(analysis.traces, analysis.result, analysis.calibrations), []
    for plot in PLOTS:
        if isinstance(draw := plot.draw(subject), str) or not (figure := plot.figure(subject)):
            continue
        drawing, png = Drawing.new(figure.size), BytesIO()
        draw(drawing)
        drawing.save(png, "png")
        for format in formats:
            path = folder / f"{figure.file}.{format}"
            path.write_bytes(png.getvalue()) if format == "png" else drawing.save(path, format)
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        figures.append(
            f'<figure><img alt="{figure.file}" src="{source}">'
            f"<figcaption>{escape(figure.caption)}</figcaption></figure>"
        )
    return figures


def _as_html(summary: str) -> str:
    lines = [escape(line) for line in summary.splitlines()]
    html = "".join(
        f"<ul><li>{line[2:]}</li></ul>" if line.startswith("- ") else f"<p><b>{line}</b></p>"
        for line in lines
    )
    return html.replace("</ul><ul>", "")
