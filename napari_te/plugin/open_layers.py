"""Layers that are open in napari, whichever plugin read them, as inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from napari_te.io.identity import digest
from napari_te.io.movies import movies_from_array
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.settings.movies import MovieSettings
from napari_te.plugin.layer_data import DRAWN_IN, ROLE

AXIS_LETTERS = {
    "t": "T",
    "time": "T",
    "frame": "T",
    "c": "C",
    "ch": "C",
    "channel": "C",
    "z": "Z",
    "p": "P",
    "position": "P",
}


def foreign_layers(viewer: Any, *kinds: str) -> list[Any]:
    """The "Image", "Labels" or "Shapes" layers that we did not make."""
    return [
        layer
        for layer in viewer.layers
        if not {ROLE, DRAWN_IN} & layer.metadata.keys() and layer.__class__.__name__ in kinds
    ]


def chosen_images(viewer: Any) -> list[Any]:
    """The selected images; one alone brings the others of its size, as its channels."""
    images = foreign_layers(viewer, "Image")
    if not images:
        raise InputError("No image layer is open. Open a movie in napari first, or use Add files.")
    selected = [
        layer
        for layer in images
        if layer.name in {chosen.name for chosen in viewer.layers.selection}
    ]
    if len(selected) > 1:
        if len({_pixels(layer).shape for layer in selected}) > 1:
            raise InputError(
                "The selected layers differ in size, so they are not channels of one movie."
            )
        return selected
    one = (selected or images)[-1]
    return [
        layer
        for layer in images
        if _pixels(layer).shape == _pixels(one).shape and layer.source.path == one.source.path
    ]


def opener(layers: Sequence[Any]) -> Callable[[MovieSettings], list[Movie]]:
    """Gives the layers' pixels as they are at the time, also after they have left the viewer."""
    first = layers[0]
    name, names = first.name, [layer.name for layer in layers] if len(layers) > 1 else []
    axes = "".join(AXIS_LETTERS.get(label.lower(), "?") for label in first.axis_labels[:-2]) + "YX"
    axes += "S" * bool(getattr(first, "rgb", False))
    size = float(first.scale[-1]) if first.scale[-1] != 1 else None

    def open_movies(settings: MovieSettings) -> list[Movie]:
        arrays = [_pixels(layer) for layer in layers]
        settings = settings.changed(channel_names=settings.channel_names or names)
        movies = movies_from_array(arrays, name, axes, size, settings)
        # Reading a lazy array only to see that it is the same would take as long as a run.
        lazy = all(isinstance(array, _Uncached) for array in arrays)
        token = digest([array.name for array in arrays], settings) if lazy else ""
        return [replace(movie, token=token) for movie in movies]

    return open_movies


def _pixels(layer: Any) -> Any:
    data = layer.data[0] if layer.multiscale else layer.data
    return _Uncached(data) if hasattr(data, "dask") else data


class _Uncached:
    """A dask array that is computed past napari's cache, which is not safe across threads."""

    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim
        self.name = array.name

    def __getitem__(self, key: Any) -> Any:
        return self._array[key].compute(scheduler="synchronous", callbacks=())
