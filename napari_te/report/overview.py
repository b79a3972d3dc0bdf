"""The figure that the report opens with, and its legend: cells, traces, entropy and links."""

from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

from napari_te.model.result import Result
from napari_te.model.timegrid import display_unit
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.courses import default_rows, distinct, main_directions
from napari_te.plots.crowding import MAX_BANDS, MAX_LINES
from napari_te.plots.diagram import diagram_height, draw_diagram
from napari_te.plots.drawing import Draw, Drawing
from napari_te.plots.entropy import MAX_DIRECTIONS, draw_entropy
from napari_te.plots.features import MOST_FEATURES, draw_features
from napari_te.plots.field import draw_picture
from napari_te.plots.heat_maps import draw_heat_map
from napari_te.plots.shown import count_cells
from napari_te.plots.traces import draw_traces
from napari_te.report.links import LADDER, link_rows
from napari_te.report.phrases import listed, spanned
from napari_te.report.subject import Subject

WIDTH = 180 / 25.4
"""A journal's page, in inches."""
ROW_HEIGHT = 0.13
TALLEST_PART = 9.0
CELLS_FOR_A_SPREAD = 5


class Part(NamedTuple):
    """A lettered panel."""

    title: str
    draw: Draw
    legend: str
    height: float
    """What it needs, in inches."""
    width: float = 1
    """Relative to the others of its row."""


def overview_size(subject: Subject) -> tuple[float, float]:
    """In inches."""
    return describe_overview(subject)[1]


def describe_overview(subject: Subject) -> tuple[str, tuple[float, float]]:
    """Its legend, which says what is drawn for this analysis and nothing else; and its size."""
    rows = _rows(subject)
    parts = [part for row in rows for part in row]
    traces = subject.shown.traces
    lettered = [
        f"({letter}) {part.legend}" for letter, part in zip(ascii_lowercase, parts, strict=False)
    ]
    events = f" Dashed lines mark: {', '.join(traces.moments)}." * bool(traces.moments)
    return " ".join(lettered) + events, (WIDTH, sum(_heights(rows)))


def draw_overview(drawing: Drawing, subject: Subject) -> None:
    """Each part is one of the dock's plots."""
    rows, letters = _rows(subject), iter(ascii_lowercase)
    for band, row in zip(drawing.parts(len(rows), height_ratios=_heights(rows)), rows, strict=True):
        places = band.parts(1, len(row), width_ratios=[part.width for part in row])
        for place, part in zip(places, row, strict=True):
            style = drawing.small | {"fontsize": drawing.font_size + 1, "weight": "bold"}
            place.figure.suptitle(f"{next(letters)}  {part.title}", x=0.01, ha="left", **style)
            part.draw(place)


def features_plot(analysis: Analysis, conditions: list[str] | None = None) -> Draw:
    """The compared features of some conditions, or of all."""
    traces, cells = analysis.traces, analysis.cells
    assert traces is not None and cells is not None

    def draw(drawing: Drawing) -> None:
        shown = list(conditions or traces.conditions)
        tests = analysis.cell_comparison
        if tests is not None:
            tests = tests[tests[["condition", "reference"]].isin(shown).all(axis=1)]
        clock = display_unit(traces.times, traces.time_unit)
        draw_features(drawing, cells, analysis.compared_features, shown, tests, clock)

    return draw


def features_height(analysis: Analysis, conditions: int) -> float:
    """In inches, at the width of a page."""
    count = min(len(analysis.compared_features), MOST_FEATURES)
    return 0.9 + (1.6 * -(-count // 3) if conditions <= MAX_LINES else 1.5 * count)


def entropy_legend(result: Result, paper_marks: bool) -> str:
    """What the lines, marks and bars of the time course mean."""
    settings, rows = result.settings, default_rows(result)
    is_papers = paper_marks or result.longest_delay is None
    lags = "; ".join(f"{p}, {q}" for p, q in distinct(rows, ["source_lag", "target_lag"]))
    text = f"Transfer entropy (TE) across cells at each time (source and target lags: {lags})"
    if rows["condition"].nunique() > MAX_BANDS:
        return f"{text}, in grey, with the periods of each link in colour below it."
    if is_papers:
        text += (
            f", with its {100 * settings.confidence:g}% interval (band) and its"
            f" {100 * settings.threshold_level:g}% threshold (dotted)."
        )
        text += " Circles: the interval lies above the threshold." * paper_marks
    else:
        text += (
            ", weighted against noisy cells, with the threshold (dotted) for a family-wise error"
            f" rate of {100 * settings.alpha:g}%."
        )
        text += " Triangles: frames that pass it on their own." * bool(rows["significant"].any())
    return text + " Bars: periods with a link." * bool(result.periods["significant"].any())


def _heights(rows: list[list[Part]]) -> list[float]:
    return [min(max(part.height for part in row), TALLEST_PART) for row in rows]


def _rows(subject: Subject) -> list[list[Part]]:
    analysis, result, groups = subject.analysis, subject.result, subject.shown.groups
    assert analysis is not None
    picture, are_many = _picture(subject), sum(map(len, groups.values())) >= CELLS_FOR_A_SPREAD
    if picture is None and (len(groups) > MAX_LINES or not are_many):
        rows = [[_traces(subject)]]  # with so many conditions, they are a heat map themselves
    else:
        rows = [[picture or _heat_map(subject), _traces(subject)]]
    if result is not None and len(groups) > MAX_BANDS:
        return [*rows, [_entropy(subject, result)], [_links(result)]]
    if result is not None:
        return [*rows, [_entropy(subject, result), _links(result)]]
    if are_many:
        legend = "Features of each cell's response (dots), with their mean (bar)."
        height = features_height(analysis, len(groups))
        rows += [[_heat_map(subject)]] if picture else []
        rows += [[Part("Responses", features_plot(analysis), legend, height)]]
    return rows


def _picture(subject: Subject) -> Part | None:
    if (picture := subject.picture) is None:
        return None
    legend = (
        f"{picture.channel} in {picture.place}, with the outlines of the cells that were kept."
        f" Scale bar: {picture.bar[1]}."
    )
    return Part("Cells", partial(draw_picture, picture=picture), legend, 2.7, 0.62)


def _height_of_rows(subject: Subject) -> float:
    groups, reporters = len(subject.shown.groups), len(subject.shown.reporters)
    if groups > MAX_LINES:
        return 0.4 + (0.6 + ROW_HEIGHT * groups) * -(-reporters // 3)
    return max(2.4, 1 + max(1, 0.16 * groups) * reporters)


def _heat_map(subject: Subject) -> Part:
    shown = subject.shown
    legend = f"Every kept cell as a row, sorted by its mean {shown.reporters[0]}."
    return Part(
        "Single cells", partial(draw_heat_map, shown=shown), legend, _height_of_rows(subject), 0.8
    )


def _traces(subject: Subject) -> Part:
    shown = subject.shown
    sizes, names = [len(rows) for rows in shown.groups.values()], listed(shown.reporters)
    if len(sizes) > MAX_BANDS:
        legend = f"Median {names} in {len(sizes)} conditions of {spanned(sizes)} cells each."
    elif max(sizes) == 1:
        legend = f"{names} in the one cell{' of each condition' * (len(sizes) > 1)}."
    else:
        counts = "; ".join(
            f"{name}: " * (len(sizes) > 1) + count_cells(len(rows))
            for name, rows in shown.groups.items()
        )
        legend = f"{names}: median and quartiles ({counts})."
    if (
        shown.result is not None
        and len(sizes) <= MAX_LINES
        and shown.result.periods["significant"].any()
    ):
        legend += " Bars mark the periods in which the reporter is the target of a link."
    return Part("Traces", partial(draw_traces, shown=shown), legend, _height_of_rows(subject))


def _entropy(subject: Subject, result: Result) -> Part:
    conditions = result.links["condition"].nunique()
    directions = len(main_directions(result, result.links, MAX_DIRECTIONS)[0])
    if conditions > MAX_BANDS:
        height = 0.7 + (0.5 + max(ROW_HEIGHT * conditions, 1.5)) * -(-directions // 3)
    else:
        height = 1.1 + 0.95 * max(directions, 2)
    draw = partial(draw_entropy, result=result, paper_marks=subject.paper_marks)
    return Part("Transfer entropy", draw, entropy_legend(result, subject.paper_marks), height, 1.65)


def _links(result: Result) -> Part:
    legend = "No link was found."
    if result.periods["significant"].any():
        legend = (
            "Each link by the highest rung that it reaches: dotted arrows and open bars for"
            f" predicts, dashed and pale for precedes, solid for drives. {LADDER} + and − give the"
            " sign; a blunt end is an inhibition."
        )
        if result.links["condition"].nunique() > MAX_BANDS:
            legend += " Numbers count conditions; an arrow has the rung that most of them reach."

    def draw(drawing: Drawing) -> None:
        details = {
            row.position: row.period + f", delay {row.delay}" * bool(row.delay)
            for row in link_rows(result)
            if row.position is not None
        }
        draw_diagram(drawing, result=result, details=details)

    return Part("Links", draw, legend, 0.5 + 1.25 * diagram_height(result))
