"""The methods' sentences from the pixels to each cell's sums.

What was settled for each movie comes from the facts that are kept with its sums. Folders of
earlier versions lack them, and then nothing is said of it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from napari_te.io.drawn_labels import is_drawn
from napari_te.model.corrections import Facts
from napari_te.model.settings.measuring import MeasureSettings
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.tracked import TrackedField
from napari_te.report.phrases import counted, listed, spanned

SEGMENTERS = {
    "threshold": "a threshold at half of each object's brightness",
    "net": "the built-in net",
    "cellpose": "Cellpose",
}
BACKGROUNDS = {
    "fitted": "A smooth background, fitted to the cell-free parts of each frame, was subtracted",
    "region": "The mean of a cell-free region was subtracted in each frame",
    "fixed": "A fixed background of {counts} counts was subtracted",
    "none": "No background was subtracted",
    "already subtracted": "As the background had been removed beforehand, none was subtracted",
    "no empty place": "For lack of a cell-free place, no background was subtracted",
}
MOST_MOVES_TOLD = 3


def describe_segmenters(found_with: Iterable[tuple[str, float] | None]) -> str:
    """From each field's method and diameter, where they are known: "by … (diameter …)"."""
    diameters: dict[str, list[float]] = {}
    for method, diameter in filter(None, found_with):
        diameters.setdefault(method, []).append(round(diameter))
    phrases = []
    for method, own in diameters.items():
        fields = f"{counted(len(own), 'field')}, " * (len(diameters) > 1)
        phrases.append(f"by {SEGMENTERS[method]} ({fields}diameter {spanned(own)} pixels)")
    return " or ".join(phrases)


def channel_name(analysis: Analysis, channel: str) -> str:
    """As the first movie calls it, though the setting be a number."""
    if not analysis.tracked:
        return channel
    movie = analysis.tracked[0].field.movie
    return movie.channel_names[movie.channel(channel)]


def segmented_fields(analysis: Analysis) -> list[TrackedField]:
    """Those whose cells were not given."""
    inputs = analysis.experiment.inputs
    return [own for own in analysis.tracked if not inputs[own.field.row].labels]


class Imaging:
    """What was done to the movies of an analysis."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._faults = analysis, Counter[str]()
        self.facts: dict[TrackedField, Facts] = {}
        for tracked in analysis.tracked:
            if tracked.sums is None:
                continue
            facts, faults = tracked.sums.history()
            self._faults.update(faults[faults != ""].tolist())
            if facts is not None:
                self.facts[tracked] = facts
        if len(self.facts) < len(analysis.tracked):  # of some fields alone, they would mislead
            self.facts = {}

    def sentences(self) -> Iterator[str]:
        """In the order of the work."""
        yield from self._reading()
        yield from self._outlines()
        if self._analysis.traces is not None:
            yield from self._camera(self._analysis.experiment.measure)
            yield from self._alignment()
            yield from self._background(self._analysis.experiment.measure)
            if self._faults:
                kinds = ", ".join(f"{kind}: {count}" for kind, count in self._faults.items())
                yield f"Single images that were faulty ({kinds}) were treated as gaps."

    def _reading(self) -> Iterator[str]:
        reading = self._analysis.experiment.movie
        if failed := len(self._analysis.failures):
            yield f"{counted(failed, 'movie')} could not be analysed, and had no part in this."
        if reading.split_view != "no":
            yield f"Each image was split into two channels ({reading.split_view})."
        if any(facts.has_depth for facts in self.facts.values()):
            taken = f"plane {reading.z}" if reading.z.isdecimal() else f"the {reading.z} projection"
            yield f"Of each z stack, {taken} was used."

    def _outlines(self) -> Iterator[str]:
        analysis, found = self._analysis, segmented_fields(self._analysis)
        labels = [analysis.experiment.inputs[own.field.row].labels for own in analysis.tracked]
        if drawn := sum(map(is_drawn, labels)):
            yield (
                f"Cells in {counted(drawn, 'field')} were outlined by hand, with one region for all"
                " frames."
            )
        if given := len(labels) - len(found) - drawn:
            yield (
                f"Cells in {counted(given, 'field')} were taken from supplied masks"
                + {
                    "yes": ".",
                    "no": ", which were tracked if there was one for each frame.",
                    "auto": ", which were tracked if their ids changed between frames.",
                }[analysis.experiment.cells.labels_tracked]
            )
        if found:
            yield from self._segmentation(found)
        grow_into = analysis.experiment.measure.grow_into
        if grow_into is not None and analysis.traces is not None:
            yield (
                "Whole cells were outlined around these nuclei by the built-in net, in channel"
                f" {channel_name(analysis, grow_into)}."
            )

    def _segmentation(self, fields: Sequence[TrackedField]) -> Iterator[str]:
        cells = self._analysis.experiment.cells
        found_with = [field.outlines.found_with for field in fields]
        # Format 1 did not note the method, and had only the one.
        how = describe_segmenters(found_with) or f"by {SEGMENTERS['threshold']}"
        channels = " + ".join(channel_name(self._analysis, own) for own in cells.segment)
        where = counted(len(fields), "field")
        yield f"Cells in {where} were segmented in channel {channels} {how}."
        methods = {own[0] for own in found_with if own}
        if "net" in methods:
            yield "The net is a U-Net that was trained on simulated images."
        if "cellpose" in methods:
            yield f"The Cellpose model was {Path(cells.cellpose_model or 'its default').name}."
        if any(field.field.movie.shape[0] > 1 for field in fields):
            allowed = ["stage drift"]
            allowed += [f"gaps of up to {counted(cells.max_gap, 'frame')}"] * bool(cells.max_gap)
            allowed += [f"steps of up to {cells.max_move:g} pixels"] if cells.max_move else []
            yield (
                "They were tracked by distance, overlap and area"
                + ", and by brightness where they moved fast" * bool(methods)  # not in format 1
                + f", allowing for {listed(allowed)}."
            )
        if held := sum(int(field.outlines.record["held"]) for field in fields):
            yield f"In {counted(held, 'frame')} with no usable image, the last outlines were kept."

    def _camera(self, measure: MeasureSettings) -> Iterator[str]:
        channels = [channel for facts in self.facts.values() for channel in facts.channels]
        if channels:
            levels = sorted({own.saturation for own in channels if own.saturation is not None})
            limits = [f"{spanned(levels)} counts or more"] if levels else []
            limits += ["the camera's full scale"] * any(own.saturation is None for own in channels)
            yield (
                f"Any pixels at {listed(limits, 'or')} were left out as saturated, in all channels"
                " of a reporter."
            )
        if offsets := [own.offset for own in channels if own.offset]:
            yield f"The files' offset of {spanned(offsets)} counts was removed."
        images = {"dark": measure.dark, "flat-field": measure.flat}
        if used := [f"a {name}" for name, path in images.items() if path]:
            yield f"Frames were corrected with {listed(used)} image."
        if margins := sum(facts.has_margins for facts in self.facts.values()):
            yield f"Blank margins, in {counted(margins, 'field')}, counted as the border."

    def _alignment(self) -> Iterator[str]:
        for channel, moves in self._by_channel("moved").items():
            if moved := [own for own in moves if own]:
                how = [*dict.fromkeys(moved)]
                told = self._among(len(moved))
                told += f" ({'; '.join(how)})" * (len(how) <= MOST_MOVES_TOLD)
                yield f"Channel {channel} was aligned with the others{told}."

    def _background(self, measure: MeasureSettings) -> Iterator[str]:
        kinds = self._by_channel("background")
        if not kinds and measure.background == "none":  # without facts, the setting alone tells
            yield BACKGROUNDS["none"] + "."
        elif not kinds and measure.background.replace(".", "", 1).isdecimal():
            yield BACKGROUNDS["fixed"].format(counts=measure.background) + "."
        for kind, sentence in BACKGROUNDS.items():
            by_count: dict[int, list[str]] = {}
            for name, in_fields in kinds.items():
                if kind in in_fields:
                    by_count.setdefault(in_fields.count(kind), []).append(name)
            places = [
                f" in channel{'s' * (len(names) > 1)} {listed(names)}" * (len(names) < len(kinds))
                + self._among(count)
                for count, names in by_count.items()
            ]
            if places:
                yield f"{sentence.format(counts=measure.background)}{' and'.join(places)}."

    def _by_channel(self, fact: str) -> dict[str, list[str]]:
        """For each measured channel, this fact in each field."""
        found: dict[str, list[str]] = {}
        for tracked, facts in self.facts.items():
            for own in facts.channels:
                name = tracked.field.movie.channel_names[own.channel]
                found.setdefault(name, []).append(getattr(own, fact))
        return found

    def _among(self, count: int) -> str:
        return f" in {count} of {len(self.facts)} fields" * (count < len(self.facts))


def describe_quality(analysis: Analysis) -> Iterator[str]:
    """The rules that were in force for these movies and reporters."""
    traces, quality = analysis.traces, analysis.experiment.quality
    assert traces is not None
    found = segmented_fields(analysis)
    divides = quality.division_frames > 0 and any(
        own.outlines.record["events"][:, 3].any() for own in analysis.tracked
    )
    rules = {
        "touched the border": not quality.keep_border,
        "had merged with another": bool(found),
        f"was within {counted(quality.division_frames, 'frame')} of a division": divides,
        f"changed its area more than {quality.max_area_jump:g}-fold": True,
        f"was over {100 * quality.max_saturated:g}% saturated": quality.max_saturated < 1,
        "gave no value": True,
    }
    gaps = listed((rule for rule, applies in rules.items() if applies), "or")
    yield f"Frames were treated as gaps if a cell {gaps}."
    is_complete = np.isfinite(traces.values).all(axis=0)
    rows = traces.cells.groupby("field").indices.values()
    is_short = min(is_complete[own].any(axis=0).sum() for own in rows) // 2 + 1 < quality.min_track
    has_ratio = any(own.kind != "intensity" for own in analysis.experiment.traces.sensors)
    rules = {
        f"fewer than {counted(quality.min_track, 'good frame')}"
        + " (more than half of a short movie was enough)" * bool(is_short): True,
        f"a signal-to-noise ratio below {quality.min_signal:g}": has_ratio
        and quality.min_signal > 0,
        "an outline that the net doubted in most frames": any(
            (own.outlines.found_with or ("",))[0] == "net" for own in found
        ),
    }
    excluded = listed((rule for rule, applies in rules.items() if applies), "or")
    yield f"Cells with {excluded} were excluded."
