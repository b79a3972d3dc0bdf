from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from PIL import Image
from scipy import stats

import napari_te as nte
from napari_te.plots.colours import Theme, condition_colours
from napari_te.plots.diagram import draw_diagram
from napari_te.plots.drawing import Drawing
from napari_te.plots.entropy import draw_by_condition, draw_entropy
from napari_te.plots.export import FigureSettings, draw_figure
from napari_te.plots.heat_maps import draw_heat_map, sorted_rows
from napari_te.plots.selection import Mark, make_room, paint_mark
from napari_te.plots.shown import Shown
from napari_te.plots.traces import draw_clusters, draw_groups, draw_traces
from napari_te.report.links import describe_result, link_rows
from napari_te.report.subject import Subject


def drawn(draw, *arguments, size=(6, 4), colours=None, **options):
    drawing = Drawing.new(size, Theme(conditions=colours or {}), dpi=60)
    draw(drawing, *arguments, **options)
    return drawing


def words(drawing):
    return [own.get_text() for own in drawing.figure.findobj(Text) if own.get_text()]


def noise(cells, frames=12, **options):
    values = np.random.default_rng(0).normal(size=(cells, frames))
    return nte.Traces.from_arrays({"ERK": values}, **options)


def test_the_table_and_the_diagram_tell_what_was_planted(linked):
    rows = [row for row in link_rows(linked.result) if row.claim.startswith("x")]
    assert [(row.condition, row.claim, row.sign) for row in rows] == [
        ("off", "x drives y", "inhibiting"),
        ("on", "x drives y", "activating"),
        ("none", "x → y: no link", ""),
    ]
    assert describe_result(linked.result).split("\n")[3].split()[:5] == [
        *("off", "x", "drives", "y", "inhibiting")
    ]
    off, on, none = drawn(draw_diagram, linked.result).figure.axes
    assert "drives −" in [own.get_text() for own in off.texts]
    assert "drives +" in [own.get_text() for own in on.texts]
    heads = [type(axes.patches[0].get_arrowstyle()).__name__ for axes in (off, on)]
    assert (heads, len(none.patches)) == (["BarAB", "CurveFilledB"], 0)


def test_a_condition_that_could_not_be_tested_is_not_called_free_of_links(linked):
    result = nte.screen(linked.traces.select(np.arange(202)), lags=[1], replicates=100)
    assert [row.claim for row in link_rows(result) if row.condition == "none"] == [
        "x → y: not tested",
        "y → x: not tested",
    ]
    assert "not tested" in words(drawn(draw_diagram, result))


def test_a_hue_means_one_condition_and_never_a_direction(linked):
    usual = condition_colours(["off", "on", "none"])
    colours = condition_colours(["off", "on", "none"], [f"none={usual['off']}"])
    assert (len(set(colours.values())), colours["on"]) == (3, usual["on"])
    assert len(set(condition_colours([str(n) for n in range(24)]).values())) == 24

    def hues(drawing):
        found = {to_hex(line.get_color()) for axes in drawing.figure.axes for line in axes.lines}
        return {own for own in found if not own[1:3] == own[3:5] == own[5:]}

    rows = linked.result.table.query("condition == 'on'")
    assert hues(drawn(draw_entropy, linked.result, rows, colours=colours)) == {colours["on"]}
    assert hues(drawn(draw_traces, Shown(linked.traces, ["on"]), colours=colours)) == {
        colours["on"]
    }
    assert hues(drawn(draw_by_condition, linked.result, rows, colours=colours)) == set()


def test_periods_are_shaded_over_their_target_and_events_are_named(linked):
    drawing = drawn(draw_traces, Shown(linked.traces, ["on"], result=linked.result))
    link = linked.result.periods.query("condition == 'on' and directed").iloc[0]
    shade = min(drawing.figure.axes[1].collections, key=lambda own: own.get_zorder())
    assert shade.get_paths()[0].get_extents().intervalx.tolist() == [
        link.start - 0.5,
        link.end + 0.5,
    ]
    assert {"x drives y +", "EGF"} <= set(words(drawing))


def test_axes_name_the_quantity_and_the_normalisation(linked):
    experiment = linked.experiment.with_options({"reporters": ["x=ktr:0"], "normalise": True})
    shown = Subject(replace(linked, experiment=experiment)).shown
    assert [shown.axis_label(name).split() for name in "xy"] == [
        ["x", "(C/N", "ratio,", "fold", "of", "baseline)"],
        ["y", "(fold", "of", "baseline)"],
    ]


def test_times_with_few_cells_do_not_set_the_scale(linked):
    traces = noise(100)
    traces.values[0, 8:, :2], traces.values[0, :8, :2] = np.nan, 50
    assert drawn(draw_traces, Shown(traces)).figure.axes[0].get_ylim()[1] < 2

    table = linked.result.table.copy()
    table.loc[table["time"] == 2, ["n_cells", "te_adjusted", "significant"]] = [8, 50, False]
    drawing = drawn(draw_entropy, replace(linked.result, table=table))
    assert drawing.figure.axes[0].get_ylim()[1] < 2
    assert "times with few cells" in words(drawing)


@pytest.mark.parametrize("height", [2.4, 4.5])
def test_the_names_of_24_conditions_do_not_overprint(height):
    traces = noise(48, condition=[f"dose {n // 2}" for n in range(48)])
    drawing = drawn(draw_traces, Shown(traces), size=(4, height))
    drawing.pixels()
    labels = drawing.figure.axes[0].get_yticklabels()
    gaps = -np.diff([own.get_window_extent().y0 for own in labels]) * 72 / drawing.figure.dpi
    assert gaps.min() > 0.9 * labels[0].get_fontsize()
    assert len(labels) == 24 or height < 3


def test_the_heat_map_sorts_by_any_column_within_conditions():
    shown = Shown(replace(noise(6, condition=list("aaabbb")), order=("b",)))
    assert sorted_rows(shown, pd.Series([1, None, 3, 2, 9, 4], dtype="Int64")).tolist() == [
        *(4, 5, 3, 2, 0, 1)
    ]
    by = pd.Series(["f10", "f2", "", "f3", "f1", "f2"], name="field")
    assert drawn(draw_heat_map, shown, by).targets[0][3].tolist() == [4, 5, 3, 1, 0, 2]


def test_clusters_and_groups_get_a_panel_each(linked):
    cells, shown = linked.cells, Shown(linked.traces)
    panels = drawn(draw_clusters, shown, cells).trace_panels
    found = [set(cells[f"{own.reporter}_cluster"].iloc[own.rows]) for own in panels]
    assert found == 2 * [{1}, {2}, {3}]
    high = drawn(draw_groups, shown, cells).trace_panels[0]
    assert sorted(high.rows) == np.flatnonzero(cells["x_peak"] >= 2).tolist()


def test_a_marked_cell_stays_on_the_plot_and_thousands_are_all_covered():
    traces = noise(3000)
    traces.values[0, 7, 5] = 9
    drawing = drawn(draw_traces, Shown(traces), single_cells=True)
    axes, one = drawing.figure.axes[0], Mark(traces, np.array([7]))
    assert (make_room(drawing, one), axes.get_ylim()[1] > 9) == (True, True)
    axes.set_ylim(-10, 10)
    for mark in (one, Mark(traces, np.arange(0, 3000, 2))):
        ink = paint_mark(drawing, mark, (240, 360))
        x, y = axes.transData.transform(np.c_[[3] * len(mark.rows), traces["ERK"][mark.rows, 3]]).T
        x, y = x.round().astype(int), (240 - y).round().astype(int)
        assert np.max([ink[y + step, x] for step in (-1, 0, 1)], axis=0).all()
    assert not ink[:20].any()


def test_an_export_has_its_size_limits_words_and_numbers(tmp_path):
    traces = noise(30)
    traces.values[0, :5, 3] = np.nan
    scales = {"Frame": {"low": 2, "high": 8}, "ERK": {"label": "$ERK$ activity", "high": 3}}
    settings = FigureSettings(
        width=127, height=254, dpi=72, font_size=11, average="mean ± SEM", scales=scales
    )
    drawing, _ = draw_figure(partial(draw_traces, shown=Shown(traces)), settings, {})
    axes = drawing.figure.axes[0]
    assert (axes.get_xlim(), axes.get_ylim()[1], axes.yaxis.label.get_size()) == ((2, 8), 3, 11)
    for format in ("png", "svg"):
        drawing.save(tmp_path / f"a.{format}", format)
    assert Image.open(tmp_path / "a.png").size == (360, 720)
    assert ">$ERK$ activity</text>" in (tmp_path / "a.svg").read_text(encoding="utf-8")
    table = drawing.table()
    sem = stats.sem(traces["ERK"], nan_policy="omit")
    assert table["mean + SEM"].to_numpy() == pytest.approx(np.nanmean(traces["ERK"], axis=0) + sem)
    median = drawn(draw_traces, Shown(traces)).table()["upper quartile"].to_numpy()
    assert median == pytest.approx(np.nanquantile(traces["ERK"], 0.75, axis=0))
    with pytest.raises(nte.InputError, match="Give both limits"):
        draw_figure(
            partial(draw_traces, shown=Shown(traces)),
            FigureSettings(scales={"ERK": {"low": 9}}),
            {},
        )


def test_the_report_of_one_reporter_is_whole(tmp_path):
    noise(8).to_dataframe().to_csv(tmp_path / "erk.csv", index=False)
    nte.run(tmp_path / "erk.csv", out=tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<h1>ERK in single cells</h1>\n<figure>" in page
    assert "(b) ERK: median and quartiles (8 cells). (c) Features" in page
    assert "of 8 cells responded" in page
