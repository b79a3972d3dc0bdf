"""The layers of a field as plain data, made without Qt and read lazily."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from napari_te.model.channel_colours import channel_colours
from napari_te.model.movie import Movie
from napari_te.model.traces import Traces
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.tracked import TrackedField
from napari_te.plugin.frames import Frames
from napari_te.report.images import ReporterImages

ROLE = "napari-te"
"""The key in a layer's metadata that marks it as ours. Its value says what the layer shows."""
SHOWS = "napari-te channel"
"""The key for a channel's name and type of pixel."""
DRAWN_IN = "napari-te drawing"
"""Marks a layer that we made for the user to draw in. No result replaces it."""
HEADROOM, VISIBLE_CHANNELS = 1.6, 3
"""Channels add up on the screen: more of them, or brighter ones, would come out white."""
STRIPES = {1: "#ff3b1f", 2: "black", None: "transparent"}
"""Over excluded cells. One of the two stands out from any colour, and for any eye."""
STRIPES_PER_CELL = 4
REGIONS = {
    "background": ("background", "#56b4e9"),
    "cell": ("whole cell", "#009e73"),
    "nucleus": ("nucleus", "#cc79a7"),
    "core": ("nucleus without its rim", "#cc79a7"),
    "ring": ("ring", "#ffffff"),
    "cytoplasm": ("cytoplasm", "#ffffff"),
    "edge": ("edge band", "#e69f00"),
    "centre": ("centre", "#f0e442"),
}
"""The name and the colour of each region that can be measured."""

LayerData = tuple[Any, dict[str, Any], str]


def placed(movie: Movie, role: str, name: str, ndim: int = 3, **options: Any) -> dict[str, Any]:
    """The options that put a layer where the movie is."""
    size, unit = (movie.pixel_size, "µm") if movie.pixel_size else (1, "pixel")
    place = {
        "scale": (1, size, size),
        "units": ("pixel", unit, unit),
        "axis_labels": ("frame", "y", "x"),
    }
    return (
        {key: value[-ndim:] for key, value in place.items()}
        | {"name": name, "metadata": {ROLE: role}}
        | options
    )


def channel_layers(movie: Movie) -> list[LayerData]:
    """An image for each channel."""
    layers, colours = [], channel_colours(movie.channel_names)
    for channel, name in enumerate(movie.channel_names):
        planes = (movie.plane(frame, channel) for frame in range(min(movie.shape[0], 10)))
        sample = next((plane for plane in planes if plane is not None), np.zeros((1, 1)))[::4, ::4]
        low, high = np.quantile(np.nan_to_num(sample), [0.01, 0.999]).tolist()
        options = placed(
            movie,
            f"channel {channel}",
            f"channel {name}" if name.isdecimal() else name,
            colormap=colours[channel],
            blending="additive",
            contrast_limits=(low, low + HEADROOM * (high - low or 1)),
            visible=channel < VISIBLE_CHANNELS,
        )
        options["metadata"][SHOWS] = f"{name} ({movie.dtype})"
        frames = _lazy(movie, partial(_read_channel, movie, channel), movie.dtype)
        layers.append((frames, options, "image"))
    return layers


def cell_layers(analysis: Analysis, tracked: TrackedField) -> list[LayerData]:
    """The tracked labels; with traces also the tracks."""
    movie = tracked.field.movie
    labels = lru_cache(4)(tracked.labels)
    layers: list[LayerData] = [
        (_lazy(movie, labels, np.int32), placed(movie, "cells", "cells", opacity=0.9), "labels")
    ]
    if analysis.step in ("data", "cells"):
        return layers
    if analysis.experiment.measure.grow_into is not None and not tracked.field.missing:
        grown = _lazy(
            movie, lambda frame: tracked.measurer.outline(frame, labels(frame), "cell"), np.int32
        )
        layers.append((grown, placed(movie, "grown", "whole cells", opacity=0.6), "labels"))
    columns = tracked.edited().measurements.columns
    tracks = np.stack([columns[name] for name in ("cell", "frame", "y", "x")], axis=1)
    tracks = tracks[np.lexsort((tracks[:, 1], tracks[:, 0]))]
    return [*layers, (tracks, placed(movie, "tracks", "tracks", tail_length=10), "tracks")]


def excluded_ids(analysis: Analysis, tracked: TrackedField) -> tuple[int, ...]:
    """Those of a field's excluded cells."""
    assert analysis.traces is not None
    cells = analysis.traces.cells
    is_excluded = (cells["field"] == tracked.name) & ~analysis.traces.is_kept
    return tuple(map(int, cells["cell"][is_excluded]))


def excluded_layers(
    analysis: Analysis, tracked: TrackedField, ids: tuple[int, ...]
) -> list[LayerData]:
    """These cells, striped."""
    assert analysis.traces is not None
    movie, excluded = tracked.field.movie, np.array(ids, int)
    options = placed(movie, "excluded", "excluded cells", colormap=dict(STRIPES), opacity=0.85)
    areas = analysis.traces.sparse("measures").columns["area"]
    width = max(round(np.sqrt(np.nanmedian(areas[:10_000])) / STRIPES_PER_CELL), 2)
    striped = _lazy(movie, lambda frame: _striped(tracked.labels(frame), excluded, width), np.uint8)
    return [(striped, options, "labels")]


def measured_layers(tracked: TrackedField) -> list[LayerData]:
    """The very pixels that are summed, and those that give the background: a layer for each."""
    measurer, movie = tracked.measurer, tracked.field.movie
    masks = lru_cache(2)(lambda frame: measurer.measured_pixels(frame, tracked.labels(frame)))

    def read(region: str, frame: int) -> np.ndarray:
        return masks(frame)[region].view(np.uint8)

    layers: list[LayerData] = []
    for region in measurer.measured_regions:
        (name, colour), role = REGIONS[region], f"measured {list(REGIONS).index(region)}"
        style: dict[str, Any] = {"colormap": {1: colour, None: "transparent"}, "opacity": 0.5}
        options = placed(movie, role, f"measured: {name}", **style)
        layers.append((_lazy(movie, partial(read, region), np.uint8), options, "labels"))
    return layers


def reporter_layers(
    analysis: Analysis, tracked: TrackedField, name: str, smoothing: float | None
) -> list[LayerData]:
    """A reporter in colour with fixed limits, and above it the brightness that darkens it."""
    images, movie = ReporterImages(analysis, tracked, name, smoothing), tracked.field.movie
    limits, brightness = images.limits()
    values = _lazy(movie, lambda frame: images.frame(frame)[0], np.float32)
    light = _lazy(movie, lambda frame: images.frame(frame)[1], np.float32)
    hue = placed(movie, "reporter", images.movie.channel_names[0], colormap="viridis")
    shade = placed(movie, "brightness", "brightness")
    return [
        (values, hue | {"contrast_limits": limits, "blending": "opaque"}, "image"),
        (light, shade | {"contrast_limits": brightness, "blending": "multiplicative"}, "image"),
    ]


def trace_layers(traces: Traces, credit: str) -> list[LayerData]:
    """Each reporter as a (cell, time) image, side by side."""
    layers: list[LayerData] = []
    for at, name in enumerate(traces.reporters):
        options = {
            "name": name,
            "colormap": "viridis",
            "metadata": {ROLE: f"table {at}", "credit": credit},
        }
        place = {
            "scale": (1, 6),
            "translate": (0, 6.5 * at * len(traces.times)),
            "axis_labels": ("cell", "time"),
        }
        layers.append((traces[name], options | place, "image"))
    return layers


def _striped(labels: np.ndarray, ids: np.ndarray, width: int) -> np.ndarray:
    stripes, pixels = np.zeros(labels.shape, np.uint8), np.flatnonzero(labels > 0)
    y, x = np.divmod(pixels[np.isin(labels.ravel()[pixels], ids)], labels.shape[1])
    stripes[y, x] = 1 + ((y + x) // width % 3 == 0)
    return stripes


def _read_channel(movie: Movie, channel: int, frame: int) -> np.ndarray | None:
    return movie.read_plane(frame, channel)


def _lazy(movie: Movie, read: Callable[[int], np.ndarray | None], dtype: Any) -> Any:
    return Frames(read, (movie.shape[0], *movie.shape[2:]), dtype)
