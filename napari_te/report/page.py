"""The figures, and one self-contained page with them, the links, the notes and the methods."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO
from pathlib import Path

import pandas as pd

from napari_te.model.result import Result
from napari_te.model.timegrid import display_unit
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.colours import Theme, condition_colours
from napari_te.plots.drawing import Drawing
from napari_te.plots.features import feature_axis
from napari_te.report.catalogue import PLOTS
from napari_te.report.links import LADDER, links_table
from napari_te.report.methods import CITATION, describe_methods
from napari_te.report.one_reporter import describe_one_reporter
from napari_te.report.subject import Subject
from napari_te.report.verdicts import remarks
from napari_te.sensors.quality import count_exclusions

FONT_SIZE, DOTS_PER_INCH = 8, 170
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: 2em auto; padding: 0 1em }
img { width: 100% }
figure { margin: 1.5em 0 }
figcaption, table, ol, small { font-size: 0.9em }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: 1em 0 }
td, th { padding: 0.2em 0.7em; border-bottom: 1px solid #ddd; text-align: left }
summary { cursor: pointer }
"""
NO_SWAP = (
    "<p>The swapped-partner control was not run. It shows which rung the responses alone reach in"
    " these data: tick it in the settings under Results, or add --swap-control.</p>"
)


def write_report(folder: Path, analysis: Analysis, formats: Sequence[str]) -> None:
    """Write report.html, and each figure in each format."""
    traces, result = analysis.traces, analysis.result
    assert traces is not None
    figures = _write_figures(folder / "figures", analysis, formats)
    names = ", ".join(traces.reporters)
    title = escape(f"Links between {names}" if result else f"{names} in single cells")
    exclusions = count_exclusions(traces).rename(
        columns={"frames": "frames made gaps in kept cells"}
    )
    sections = {
        "Links" if result else "Responses": _links(result) if result else _responses(analysis),
        "Features by condition": _features(analysis),
        "More figures": "".join(figures[1:]),
        "Cells of each shape of response": _clusters(analysis),
        "Exclusions": _table(exclusions),
        "Methods": f"<p>{escape(describe_methods(analysis))}</p>",
        "Reference": f"<p>{escape(CITATION)}</p>" * (result is not None),
    }
    body = "".join(f"<h2>{name}</h2>{html}\n" for name, html in sections.items() if html)
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{title}</title><style>{STYLE}</style>
<h1>{title}</h1>
{"".join(figures[:1])}
{body}</html>
"""
    (folder / "report.html").write_text(page, encoding="utf-8")


def _write_figures(folder: Path, analysis: Analysis, formats: Sequence[str]) -> list[str]:
    """Returns the HTML of each."""
    assert analysis.traces is not None
    folder.mkdir()
    subject, figures = Subject(analysis), list[str]()
    colours = condition_colours(analysis.traces.conditions, analysis.experiment.layout.colours)
    for plot in PLOTS:
        if isinstance(draw := plot.draw(subject), str) or not (figure := plot.figure(subject)):
            continue
        theme, png = Theme(conditions=colours), BytesIO()
        draw(drawing := Drawing.new(figure.size, theme, DOTS_PER_INCH, font_size=FONT_SIZE))
        drawing.save(png, "png")
        for format in formats:
            path = folder / f"{figure.file}.{format}"
            path.write_bytes(png.getvalue()) if format == "png" else drawing.save(path, format)
        source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        figures.append(
            f'<figure><img alt="{figure.file}" src="{source}"><figcaption>'
            f"<b>Figure {len(figures) + 1}.</b> {escape(figure.caption)}</figcaption></figure>"
        )
    return figures


def _links(result: Result) -> str:
    table, reasons = links_table(result)
    html = f"{_table(table)}{_listed('ol', reasons)}<p><small>{escape(LADDER)}</small></p>"
    for title, items in remarks(result).items():
        html += f"<h3>{title}</h3>{_listed('ul', items)}"
    sentences = f"<details><summary>In sentences</summary>{_as_html(result.summary)}</details>"
    return html + NO_SWAP * (result.swapped is None) + sentences


def _responses(analysis: Analysis) -> str:
    assert analysis.traces is not None
    if len(analysis.traces.reporters) == 1:
        return _as_html(describe_one_reporter(analysis, flags=True))
    problem = analysis.problem or "Links have not been looked for yet."
    return f"<p>{escape(problem)}</p>{_listed('ul', analysis.traces.notes)}"


def _features(analysis: Analysis) -> str:
    """The tests on the replicates, in the units of the plots."""
    traces, tests, rows = analysis.traces, analysis.cell_comparison, []
    if traces is None or tests is None or tests.empty:
        return ""
    for row in tests.itertuples():
        factor, label = feature_axis(row.feature, display_unit(traces.times, traces.time_unit))
        is_tested = not pd.isna(row.p)
        interval = f" ({row.ci_low * factor:.3g} to {row.ci_high * factor:.3g})" * is_tested
        rows.append(
            {
                "Feature": label,
                "Condition": row.condition,
                "Cells": row.n_cells,
                "Replicates": row.n_replicates,
                "Mean": f"{row.mean * factor:.3g}",
                "Against": f"{row.reference}: {row.reference_mean * factor:.3g}",
                "Difference (95% interval)": f"{row.difference * factor:.3g}{interval}",
                "Adjusted p": f"{row.p_adjusted:.2g}" * is_tested,
            }
        )
    kinds = "; ".join(dict.fromkeys(tests["test"]))
    return f"{_table(pd.DataFrame(rows))}<p><small>Test: {escape(kinds)}.</small></p>"


def _clusters(analysis: Analysis) -> str:
    """How each condition's kept cells fall into the shapes."""
    traces, cells = analysis.traces, analysis.cells
    if traces is None or cells is None or len(traces.conditions) < 2:
        return ""
    kept, counts = cells[traces.is_kept], {}
    for name in traces.reporters:
        for shape, own in kept.groupby(f"{name}_cluster")["condition"]:
            counts[f"{name} shape {shape}"] = own.value_counts().reindex(
                traces.conditions, fill_value=0
            )
    return _table(pd.DataFrame(counts).reset_index(names="Condition")) if counts else ""


def _table(table: pd.DataFrame) -> str:
    """Not by pandas, which is slow and cuts long text."""
    rows = [("th", table.columns), *(("td", row) for row in table.to_numpy(object))]
    lines = ("".join(f"<{tag}>{escape(str(own))}</{tag}>" for own in row) for tag, row in rows)
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _listed(tag: str, items: Iterable[str]) -> str:
    html = "".join(f"<li>{escape(item)}</li>" for item in items)
    return html and f"<{tag}>{html}</{tag}>"


def _as_html(summary: str) -> str:
    lines = [escape(line) for line in summary.splitlines()]
    html = "".join(
        f"<ul><li>{line[2:]}</li></ul>" if line.startswith("- ") else f"<p><b>{line}</b></p>"
        for line in lines
    )
    return html.replace("</ul><ul>", "")
