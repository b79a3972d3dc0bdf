"""What was read and what was kept, in a few lines for the terminal and the panel."""

import pandas as pd

from napari_te.model.movie import Movie
from napari_te.model.timegrid import usual_interval
from napari_te.pipeline.analysis import Analysis
from napari_te.report.imaging_methods import describe_segmenters
from napari_te.report.phrases import counted
from napari_te.sensors.quality import count_exclusions


def describe_inputs(analysis: Analysis, most: int | None = None) -> str:
    """The axes, channels and times of each movie, or what the tables gave."""
    alike: dict[str, list[str]] = {}
    for field in analysis.fields:
        alike.setdefault(describe_movie(field.movie), []).append(field.name)
    lines = [
        f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)}: {text}"
        for text, names in alike.items()
    ][:most]
    notes = dict.fromkeys(note for field in analysis.fields for note in field.movie.notes)
    lines += [*notes][:most]
    if not analysis.of_tables:
        lines += analysis.output("open").notes[:most]
        lines += [field.missing for field in analysis.fields if field.missing][:most]
    elif (traces := analysis.traces) is not None:
        unit = f" ({traces.time_unit})" * bool(traces.time_unit)
        lines.append(
            f"Times from {traces.times[0]:g} to {traces.times[-1]:g}{unit}. Reporters:"
            f" {', '.join(traces.reporters)}."
            + f" Conditions: {', '.join(traces.conditions)}."
            * (len(traces.conditions) > 1)
        )
        lines += traces.notes[:most]
    return "\n".join([*lines, *analysis.left_out])


def describe_movie(movie: Movie) -> str:
    """Its axes, times, size and channels."""
    frames, _, height, width = movie.shape
    interval = "at an unknown interval"
    if movie.times is not None and frames > 1:
        interval = f"every {usual_interval(movie.times):.4g} s"
    size = f" of {movie.pixel_size:.3g} µm" if movie.pixel_size else ""
    channels = ", ".join(
        name if name == str(at) else f"{at} {name}" for at, name in enumerate(movie.channel_names)
    )
    delays = "unknown"
    if (known := movie.channel_delays) is not None:
        delays = ", ".join(f"{delay:.3g}" for delay in known - known.min()) + " s"
    return (
        f"axes {movie.axes}, {frames} frames {interval}, {height} × {width} pixels{size}. Channels:"
        f" {channels}." + f" Delays between channels: {delays}." * (movie.shape[1] > 1)
    )


def describe_traces(analysis: Analysis) -> str:
    """The segmenter; for each condition the cells kept, and exclusions and gaps by reason."""
    if analysis.traces is None:
        return ""
    how = describe_segmenters(field.outlines.found_with for field in analysis.tracked)
    lines = [f"Outlined {how}."] * bool(how)
    for condition, counts in count_exclusions(analysis.traces).groupby("condition", sort=False):
        name = f"{condition}: " * (len(analysis.traces.conditions) > 1)
        lines.append(name + _describe_counts(counts))
    if edits := len(analysis.experiment.edits):
        lines.append(
            f"{counted(edits, 'edit')} made by hand {'apply' if edits > 1 else 'applies'}."
        )
    return "\n".join(lines)


def _describe_counts(counts: pd.DataFrame) -> str:
    """One condition's rows of `count_exclusions`, of which the kept cells' comes first."""
    kept, *others = counts.itertuples()
    text = f"{kept.cells} cell{'s' * (kept.cells != 1)} kept."
    for column, title in (("cells", "Excluded"), ("frames", "Frames made gaps")):
        found = [f"{count} {row.reason}" for row in others if (count := getattr(row, column))]
        text += f" {title}: {', '.join(found)}." * bool(found)
    return text
