"""A methods paragraph, filled in from what was done."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from napari_te.model.drawn_regions import parse_regions
from napari_te.model.settings.reporters import Reporter
from napari_te.model.version import __version__
from napari_te.pipeline.analysis import Analysis
from napari_te.report.screen_methods import describe_screen

CITATION = (
    'Imaizumi et al., "Assessing transfer entropy from biochemical data", Phys. Rev. E 105, 034403'
    " (2022), arXiv:2111.04931."
)
FORMULAS = {
    "ratio": "channel {0} over channel {1}",
    "ktr": "the mean of channel {0} in a cytoplasmic ring over that in the nucleus",
    "intensity": "the mean of channel {0}",
    "corrected": "Fc/DD",
    "nfret": "Fc/√(DD·AA)",
    "efficiency": "Fc/(Fc + G·DD)",
    "measure": "the cell's {0}",
}
SEGMENTERS = {
    "threshold": "a threshold at half of each object's brightness",
    "net": "the built-in net",
    "cellpose": "Cellpose",
}


def describe_segmenters(found_with: Iterable[tuple[str, float] | None]) -> str:
    """From each field's method and diameter, where they are known: "by … (diameter …)"."""
    diameters: dict[str, list[float]] = {}
    for method, diameter in filter(None, found_with):
        diameters.setdefault(method, []).append(diameter)
    phrases = []
    for method, own in diameters.items():
        size = " to ".join(dict.fromkeys(f"{end:.0f}" for end in (min(own), max(own))))
        fields = f"{len(own)} field{'s' * (len(own) > 1)}, " * (len(diameters) > 1)
        phrases.append(f"by {SEGMENTERS[method]} ({fields}diameter {size} pixels)")
    return " or ".join(phrases)


def describe_methods(analysis: Analysis) -> str:
    """Text that a paper's methods section can start from."""
    sentences = [f"Data were analysed with napari-te {__version__}."]
    sentences += _imaging(analysis) if analysis.tracked else []
    sentences += _traces(analysis)
    sentences += describe_screen(analysis.result) if analysis.result else []
    return " ".join(sentences)


def _imaging(analysis: Analysis) -> Iterator[str]:
    cells, measure, quality = (
        getattr(analysis.experiment, name) for name in ("cells", "measure", "quality")
    )
    fields = f"{len(analysis.tracked)} field{'s' * (len(analysis.tracked) > 1)}"
    if all(row.labels for row in analysis.experiment.inputs):
        yield f"Cells in {fields} were taken from supplied masks."
    else:
        found_with = [field.outlines.found_with for field in analysis.tracked]
        # Format 1 did not note the method, and had only the one.
        how = describe_segmenters(found_with) or f"by {SEGMENTERS['threshold']}"
        yield (
            f"Cells in {fields} were segmented in channel {' + '.join(cells.segment)} {how} and"
            " tracked by distance, overlap, area and brightness, allowing for stage drift and gaps"
            f" of up to {cells.max_gap} frames."
        )
        methods = {own[0] for own in found_with if own}
        if "net" in methods:
            yield (
                "The net is a U-Net that was trained on simulated images; cells whose outline it"
                " doubted in most frames were excluded."
            )
        if "cellpose" in methods:
            yield f"The Cellpose model was {Path(cells.cellpose_model or 'its default').name}."
    if measure.grow_into is not None:
        yield f"Whole cells were outlined around the nuclei in channel {measure.grow_into}."
    if images := [
        name for name, path in (("dark", measure.dark), ("flat-field", measure.flat)) if path
    ]:
        yield f"Frames were corrected with a {' and a '.join(images)} image."
    backgrounds = {
        "auto": (
            "A smooth background, fitted to the cell-free parts of each frame where there were any,"
            " was subtracted."
        ),
        "none": "No background was subtracted.",
    }
    other = f"A background of {measure.background} counts was subtracted."
    if regions := parse_regions(measure.background):
        other = "The mean of a cell-free region was subtracted from each frame"
        drawn = {region.field for region in regions}
        everywhere = "" in drawn or drawn >= {field.name for field in analysis.tracked}
        other += "." if everywhere else ", or a fitted background in fields without one."
    yield backgrounds.get(measure.background, other)
    yield (
        "Channels were summed over one mask, without saturated pixels, before any division. Frames"
        " were treated as gaps if a cell"
        f" {'' if quality.keep_border else 'touched the border, '}had merged, was within"
        f" {quality.division_frames} frames of a division, changed its area more than"
        f" {quality.max_area_jump:g}-fold or was over {quality.max_saturated:.0%} saturated. Cells"
        f" with a signal-to-noise ratio below {quality.min_signal:g} or with fewer than"
        f" {quality.min_track} good frames were excluded."
    )


def _traces(analysis: Analysis) -> Iterator[str]:
    settings, edits = analysis.calibrated, analysis.experiment.edits
    if settings.unmix:
        yield f"Channels {', '.join(settings.unmix)} were linearly unmixed."
    yield from map(_reporter, settings.reporters)
    if settings.bleaching != "none":
        yield f"An exponential decay, fitted to the {settings.bleaching}, corrected for bleaching."
    if settings.normalise:
        yield "Each trace was divided by its mean over the baseline."
    if edits:
        yield f"{len(edits)} edit{'s were' if len(edits) > 1 else ' was'} made by hand."
    if analysis.traces is not None:
        kept = analysis.traces.is_kept.sum()
        yield (
            f"{kept} of {len(analysis.traces.cells)} cells were kept; traces were neither smoothed"
            " nor interpolated."
        )


def _reporter(reporter: Reporter) -> str:
    formula = FORMULAS[reporter.kind].format(*reporter.channels)
    text = f"{reporter.name} was {'the inverse of ' * reporter.invert}{formula}"
    if reporter.needs_calibration:
        text += f" with Fc = DA − {reporter.d:.3g}·DD − {reporter.a:.3g}·AA" + (
            f" and G = {reporter.g:g}" if reporter.kind == "efficiency" else ""
        )
    return text + (
        f", over the {reporter.region}."
        if reporter.region != "cell" and reporter.kind != "ktr"
        else "."
    )
