"""What there is to plot of an analysis, and what the reader has chosen of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from napari_te.model.errors import InputError
from napari_te.model.result import Result
from napari_te.model.traces import Traces
from napari_te.pipeline.analysis import Analysis
from napari_te.plots.field import Picture
from napari_te.plots.shown import Shown


@dataclass(frozen=True)
class Subject:
    """Without choices, it is what the report shows."""

    analysis: Analysis | None
    conditions: Sequence[str] | None = None
    ticked: Callable[..., pd.DataFrame] | None = None
    """The result's rows that are chosen by any of "direction", "condition" and "lags"."""
    papers: bool | None = None
    """Whether to draw the paper's estimate and rule; None leaves it to the settings."""
    point: int | None = None
    """The row of the result's table that was clicked."""
    link: int | None = None
    """The row of the result's links that was clicked."""
    sort_by: str = ""
    """A column of the table of cells."""

    @property
    def traces(self) -> Traces | None:
        """If there are any yet."""
        return self.analysis and self.analysis.traces  # type: ignore[return-value]

    @property
    def result(self) -> Result | None:
        """If there is one yet."""
        return self.analysis and self.analysis.result  # type: ignore[return-value]

    @property
    def paper_marks(self) -> bool:
        """`papers`, or what the result was asked to be."""
        usual = self.result is not None and self.result.settings.as_in_paper
        return usual if self.papers is None else self.papers

    @cached_property
    def shown(self) -> Shown:
        """The cells of the chosen conditions."""
        assert self.analysis is not None and self.traces is not None
        settings = self.analysis.experiment.traces
        known = {reporter.name: reporter.quantity for reporter in settings.reporters}
        quantities = {}
        for name in self.traces.reporters:
            is_divided = settings.normalise and name not in self.traces.from_measures
            words = [known.get(name), "fold of baseline" * is_divided]
            quantities[name] = ", ".join(filter(None, words))
        return Shown(self.traces, self.conditions or (), quantities, self.result)

    @cached_property
    def picture(self) -> Picture | None:
        """The middle frame of the first field with kept cells; None if it cannot be read."""
        assert self.analysis is not None and self.traces is not None
        kept = self.traces.cells[self.traces.is_kept]
        sensors = self.analysis.experiment.traces.sensors
        for tracked in self.analysis.tracked if sensors else ():
            own, movie = kept[kept["field"] == tracked.name], tracked.field.movie
            if own.empty or tracked.field.missing:
                continue
            frame, channel = movie.shape[0] // 2, movie.channel(sensors[0].channels[0])
            try:
                image, labels = movie.plane(frame, channel), tracked.labels(frame)
            except (InputError, OSError):
                return None  # the results do not depend on it
            if image is not None:
                labels[~np.isin(labels, own["cell"].astype(int))] = 0
                name = movie.channel_names[channel]
                name = f"{sensors[0].name} (channel {name})" if name.isdecimal() else name
                names = own["condition"].iloc[0], name, f"frame {frame} of {tracked.name}"
                return Picture.middle_of(image, labels, movie.pixel_size, *names)
        return None
