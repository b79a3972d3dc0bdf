"""Time courses of transfer entropy in one panel, and the rows of a result that plots show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from napari_te.model.result import LANE, LINK, Result
from napari_te.model.rungs import RUNGS
from napari_te.plots import marks
from napari_te.plots.crowding import (
    BAND,
    are_few,
    condition_entry,
    few_entry,
    interval_entry,
    plot_course,
)
from napari_te.plots.drawing import Drawing, Entry, short

COURSE = ["condition", *LINK]
DIRECTION, LAGS = LINK[:2], LINK[2:]
LINE_STYLES = ("-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)))
MAX_THRESHOLDS = 4
MAX_DOTS = 100


def usual_lags(result: Result) -> tuple[int, int] | None:
    """Of several screened lag pairs, the one with most calls; None if each direction has one.

    As in the paper, it is the shortest.
    """
    table = result.table
    if len(distinct(table, LINK)) == len(distinct(table, DIRECTION)):
        return None
    calls = table.groupby(LAGS)[RUNGS].sum().sum(axis=1)
    return calls.index[0] if result.settings.as_in_paper else calls.idxmax()


def default_rows(result: Result) -> pd.DataFrame:
    """The rows that a plot shows unless others are chosen."""
    lags = usual_lags(result)
    return result.table if lags is None else rows_with(result.table, LAGS, lags)


def rows_with(table: pd.DataFrame, columns: list[str], values: Any) -> pd.DataFrame:
    """The rows that have these values."""
    pairs = zip(columns, values, strict=True)
    return table[np.all([table[name].array == value for name, value in pairs], axis=0)]


def distinct(rows: pd.DataFrame, columns: list[str]) -> list[tuple]:
    """The values that these columns take together, in order."""
    return list(dict.fromkeys(marks.keys_of(rows, columns)))


def main_directions(
    result: Result, rows: pd.DataFrame, most: int
) -> tuple[list[tuple], list[Entry]]:
    """As many as there is room for, those with the highest rungs first; and a remark if cut."""
    directions = distinct(rows, DIRECTION)
    if len(directions) <= most:
        return directions, []
    calls = result.periods.groupby(DIRECTION)[RUNGS].sum()
    ranks = {direction: tuple(own) for direction, own in calls.iterrows()}
    best = sorted(directions, key=lambda own: ranks.get(own, ()), reverse=True)[:most]
    best = [own for own in best if any(ranks.get(own, ()))] or best
    remark = (None, f"the {len(best)} clearest of {len(directions)} directions")
    return [own for own in directions if own in best], [remark]


def main_rows(result: Result, rows: pd.DataFrame, most: int) -> tuple[pd.DataFrame, list[Entry]]:
    """The rows of the `main_directions`, and its remark."""
    directions, remarks = main_directions(result, rows, most)
    if remarks:
        rows = rows[pd.MultiIndex.from_frame(rows[DIRECTION]).isin(directions)]
    return rows, remarks


def direction_name(source: str, target: str) -> str:
    """Such as "SOS → RAF"."""
    return f"{short(source)} → {short(target)}"


def lags_name(source_lag: int, target_lag: int) -> str:
    """Such as "lags (2, 1)"."""
    return f"lags ({source_lag}, {target_lag})"


def entropy_label(result: Result) -> str:
    """For an axis. It is never broken."""
    return f"TE\N{NO-BREAK SPACE}({result.settings.unit})"


def condition_name(condition: object, result: Result) -> str:
    """With a word on the negative control."""
    return short(condition) + " (control)" * (condition == result.settings.control)


def use_time(drawing: Drawing, grid: np.ndarray, result: Result) -> float:
    """Make the result's times the x axis. Returns their factor."""
    moments = result.moments
    if not moments and result.stimulus_time is not None:  # saved before there were events
        moments = {"stimulus": result.stimulus_time}
    return drawing.use_time(grid, result.table["time"].unique(), result.time_unit, moments)


def drawn_columns(result: Result, paper_marks: bool) -> tuple[str, str]:
    """The estimate and its threshold. A result saved without periods has only the paper's."""
    if paper_marks or result.longest_delay is None:
        return "te", "threshold"
    return "te_adjusted", "threshold_adjusted"


def with_few_cells(course: pd.DataFrame) -> np.ndarray:
    """The times of one course at which estimates and thresholds soar for want of cells."""
    return are_few(course["n_cells"].to_numpy() * course["te"].notna().to_numpy())


def record_rows(drawing: Drawing, rows: pd.DataFrame) -> None:
    """Offer these rows as the numbers behind the plot, with the times as they were drawn."""
    drawing.record(
        lambda: rows.assign(time=rows["time"] * drawing.time_factor).rename(
            columns={"time": drawing.time_label}
        )
    )


class Courses:
    """Draws courses into panels that share a scale, and keeps what the legend has to explain.

    `apart` names the columns by which the courses of one panel differ, other than the condition.
    Those get line styles; directions within one condition also get ink and grey, never a hue.
    """

    def __init__(
        self, drawing: Drawing, result: Result, rows: pd.DataFrame, paper: bool, apart: list[str]
    ) -> None:
        self._drawing, self._result, self._rows, self._paper = drawing, result, rows, paper
        self._estimate, self._threshold = drawn_columns(result, paper)
        self._periods = marks.periods_in(marks.found_periods(result), rows)
        self._apart, self._series = apart, distinct(rows, apart) if apart else [()]
        self._hued: dict[str, None] = {}
        self._is_worded = True
        self._has_few, self._tops, self._lanes = False, [0.0], 0.0
        record_rows(drawing, rows)

    def draw(self, axes: Axes, rows: pd.DataFrame, only: Sequence[int] | None = None) -> None:
        """Some of the rows, with their periods, or `only` with those at these rows of the links."""
        drawing, keys = self._drawing, distinct(rows, COURSE)
        in_ink = len({key[0] for key in keys}) == 1 and len({key[1:3] for key in keys}) > 1
        colours = {}
        for key in keys:
            course = rows_with(rows, COURSE, key) if len(keys) > 1 else rows
            series = tuple(key[COURSE.index(name)] for name in self._apart)
            line = self._line(self._series.index(series), in_ink)
            if not in_ink:
                line["color"], self._hued[key[0]] = drawing.theme.condition(key[0]), None
            colours[key[:3]] = line["color"]
            self._draw_course(axes, course, line, len(keys) <= MAX_THRESHOLDS)
        periods = marks.periods_in(self._periods, rows)
        periods = periods if only is None else periods[periods.index.isin(only)]
        tints = [colours[key] for key in marks.keys_of(periods, LANE)]
        taken, is_worded = marks.shade_periods(drawing, axes, periods, tints)
        self._lanes, self._is_worded = max(self._lanes, taken), self._is_worded and is_worded
        if 0 < (top := np.nanmax(self._tops)) < np.inf:
            axes.set_ylim(-0.03 * top, 1.08 * top / (1 - self._lanes))

    def entries(self) -> list[Entry]:
        """For the legend."""
        drawing, result, ink = self._drawing, self._result, self._drawing.theme.text
        several = result.table["condition"].nunique() > 1
        lags = distinct(self._rows, LAGS)
        entries = [
            condition_entry(drawing, name, condition_name(name, result))
            for name in (self._hued if several else ())
        ]
        for at, series in enumerate(self._series if len(self._series) > 1 else ()):
            own = dict(zip(self._apart, series, strict=True))
            names = [direction_name(own["source"], own["target"])] if "source" in own else []
            if "source_lag" in own and len(lags) > 1 and usual_lags(result):
                names.append(lags_name(own["source_lag"], own["target_lag"]))
            entries.append((Line2D([], [], **self._line(at, not self._hued)), ", ".join(names)))
        if len(lags) == 1 and usual_lags(result):
            entries.append((None, lags_name(*lags[0])))
        if self._estimate == "te":
            entries.append(interval_entry(drawing, result.settings.confidence))
        return [
            *entries,
            (Line2D([], [], ls=":", lw=1, color=ink), "threshold"),
            *marks.frame_entries(drawing, self._rows, self._marks_ours, self._paper),
            *[few_entry(drawing)] * self._has_few,
            *marks.rung_entries(drawing, self._periods) * (not self._is_worded),
        ]

    @property
    def _marks_ours(self) -> bool:
        """Our verdicts are not about the paper's estimate, so they are not marked on it."""
        return not self._paper or self._result.longest_delay is None

    def _line(self, index: int, in_ink: bool) -> dict[str, Any]:
        theme = self._drawing.theme
        style, is_grey = divmod(index, 2) if in_ink else (index, 0)
        colour = theme.muted if is_grey else theme.text
        return {"color": colour, "ls": LINE_STYLES[style % len(LINE_STYLES)], "lw": 1.2}

    def _draw_course(
        self, axes: Axes, course: pd.DataFrame, line: dict[str, Any], is_clear: bool
    ) -> None:
        drawing, colour, few = self._drawing, line["color"], with_few_cells(course)
        x = course["time"].to_numpy() * drawing.time_factor
        te, threshold, low, high = (
            course[name].to_numpy(float)
            for name in (self._estimate, self._threshold, "ci_low", "ci_high")
        )
        if self._estimate == "te":
            alpha = BAND if is_clear else 0.07
            axes.fill_between(x, low, high, where=~few, color=colour, alpha=alpha, lw=0)
        is_dense = len(x) > MAX_DOTS
        style: Any = {
            "ls": ":",
            "lw": 0.6 if is_dense else 1,
            "alpha": 1 if is_clear and not is_dense else 0.25,
        }
        axes.plot(x, np.where(few, np.nan, threshold), color=colour, **style)
        plot_course(axes, x, te, few, **line | ({"lw": 0.7} if is_dense else {}))
        if self._marks_ours:
            marks.mark_frames(drawing, axes, course, x, te, colour)
        if self._paper:
            marks.mark_papers_rule(drawing, axes, course, x, te, colour)
        known = np.isfinite(te)
        points = np.stack([x, te], axis=1)[known]
        drawing.targets.append((axes, "row", points, course.index.to_numpy()[known]))

        heights = (high if self._estimate == "te" else te)[~few | course["significant"].to_numpy()]
        usual = threshold[~few & np.isfinite(threshold)]
        self._tops += [*heights, 1.3 * np.median(usual) if len(usual) else 0]
        self._has_few |= bool(few.any())
