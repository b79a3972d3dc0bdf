"""The figures, and one self-contained page with them, the links, the notes and the methods."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import pandas as pd

from napari_te.entropy.replicates import NO_TEST
from napari_te.model.result import Result
from napari_te.model.timegrid import display_unit
from napari_te.model.traces import Traces
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.colours import Theme, condition_colours
from napari_te.plots.drawing import Drawing
from napari_te.plots.features import feature_axis
from napari_te.report import markup
from napari_te.report.catalogue import PLOTS
from napari_te.report.links import LADDER, links_table
from napari_te.report.methods import CITATION, describe_methods
from napari_te.report.one_reporter import describe_one_reporter
from napari_te.report.phrases import listed
from napari_te.report.subject import Subject
from napari_te.report.verdicts import remarks
from napari_te.sensors.quality import count_exclusions

FONT_SIZE, DOTS_PER_INCH = 8, 170
MOST_OPEN_ROWS = 16
"""A longer table of details is folded away, so that it does not bury the figures below it."""
NO_SWAP = (
    "The swapped-partner control was not run. It shows which rung the responses alone reach in"
    " these data: tick it in the settings under Results, or add --swap-control."
)


def write_report(folder: Path, analysis: Analysis, formats: Sequence[str]) -> None:
    """Write report.html, and each figure in each format."""
    traces, result = analysis.traces, analysis.result
    assert traces is not None
    figures = _write_figures(folder / "figures", analysis, formats)
    sections = {
        "Links" if result else "Responses": _links(result) if result else _responses(analysis),
        "Features by condition": _features(analysis),
        "More figures": "".join(figures[1:]),
        "Cells of each shape of response": _clusters(analysis),
        "Exclusions": _exclusions(traces),
        "Methods": markup.paragraphs(describe_methods(analysis)),
        "Reference": markup.paragraphs(CITATION) if result else "",
    }
    body = "".join(f"\n<h2>{name}</h2>{html}" for name, html in sections.items() if html)
    names = listed(traces.reporters)
    title = f"Links between {names}" if result else f"{names} in single cells"
    page = markup.document(title, "".join(figures[:1]) + body)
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
            if format == "png":
                path.write_bytes(png.getvalue())
            else:
                drawing.save(path, format)
        figures.append(markup.figure(len(figures) + 1, plot.title, png.getvalue(), figure.caption))
    return figures


def _links(result: Result) -> str:
    table, reasons = links_table(result)
    html = markup.table(table) + markup.items("ol", reasons) + markup.footnote(LADDER)
    for title, items in remarks(result).items():
        html += f"<h3>{title}</h3>{markup.items('ul', items)}"
    if result.swapped is None:
        html += markup.paragraphs(NO_SWAP)
    return html + markup.folded("In sentences", markup.outline(result.summary))


def _responses(analysis: Analysis) -> str:
    assert analysis.traces is not None
    if len(analysis.traces.reporters) == 1:
        return markup.outline(describe_one_reporter(analysis, flags=True))
    problem = analysis.problem or "Links have not been looked for yet."
    return markup.paragraphs(problem) + markup.items("ul", analysis.traces.notes)


def _features(analysis: Analysis) -> str:
    """The tests on the replicates, in the units of the plots."""
    traces, tests, rows = analysis.traces, analysis.cell_comparison, []
    if traces is None or tests is None or tests.empty:
        return ""
    for row in tests.itertuples():
        factor, label = feature_axis(row.feature, display_unit(traces.times, traces.time_unit))
        is_tested = not pd.isna(row.p)
        rows.append(
            {
                "Feature": label,
                "Condition": row.condition,
                "Cells": row.n_cells,
                "Replicates": row.n_replicates,
                "Mean": f"{row.mean * factor:.3g}",
                f"Mean of {row.reference}": f"{row.reference_mean * factor:.3g}",
                "Difference": f"{row.difference * factor:.3g}",
                "95% interval": f"{row.ci_low * factor:.3g} to {row.ci_high * factor:.3g}"
                * is_tested,
                "Adjusted p": f"{row.p_adjusted:.2g}" * is_tested,
            }
        )
    kinds = "; ".join(dict.fromkeys(tests["test"]))
    remark = f"No test{kinds.removeprefix('none')}." if kinds == NO_TEST else f"Test: {kinds}."
    return _details(pd.DataFrame(rows).fillna("")) + markup.footnote(remark)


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
    return _details(pd.DataFrame(counts).reset_index(names="Condition")) if counts else ""


def _exclusions(traces: Traces) -> str:
    table = count_exclusions(traces).rename(columns={"frames": "frames made gaps in kept cells"})
    if len(traces.conditions) == 1:
        table = table.drop(columns="condition")
    return _details(table.rename(columns=str.capitalize))


def _details(table: pd.DataFrame) -> str:
    """Without empty columns, and with each name in the first column only once."""
    table, first = table.loc[:, (table != "").any()], table.iloc[:, 0]
    html = markup.table(table.assign(**{first.name: first.mask(first.duplicated(), "")}))
    is_long = len(table) > MOST_OPEN_ROWS
    return markup.folded(f"A table of {len(table)} rows", html) if is_long else html
