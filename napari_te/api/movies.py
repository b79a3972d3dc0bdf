"""Movies, and the cells in one frame."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from napari_te.api.options import options_in, options_of, settings_from
from napari_te.io import movies
from napari_te.model.experiment import Input
from napari_te.model.movie import Movie
from napari_te.model.settings.cells import CellSettings
from napari_te.model.settings.movies import MovieSettings


@options_of(Input, MovieSettings)
def read_movies(
    path: str | Path | Sequence[str | Path],
    *more: str | Path,
    positions: int | str | Sequence[int | str] = (),
    interval: float | str | None = None,
    axes: str | None = None,
    z: int | str = "mean",
    channel_names: str | Sequence[str] = (),
    split_view: Literal["no", "left-right", "top-bottom"] = "no",
) -> list[Movie]:
    """Open a movie for each position or series in a file. No pixels are read until they are used.

    Parameters
    ----------
    path : str, Path or a sequence of them
        A TIFF, ND2, CZI, LIF or OME-Zarr, or a folder of images.
    *more : str or Path
        Further parts of the same acquisition, such as one file for each channel.
    {options}

    Returns
    -------
    list of Movie
        Each has `data` (lazy: time, channel, y, x), `times` in seconds or None,
        `channel_names` and `pixel_size`.

    Examples
    --------
    >>> import numpy as np, tifffile
    >>> import napari_te as nte
    >>> tifffile.imwrite("wells.tif", np.ones((12, 32, 32), "uint16"))
    >>> [movie.shape for movie in nte.read_movies("wells.tif", axes="TP2YX")]
    [(6, 1, 32, 32), (6, 1, 32, 32)]
    """
    settings = settings_from(MovieSettings, locals())
    paths = [path] if isinstance(path, str | Path) else path
    return movies.read_movies([*paths, *more], settings, positions)


@options_of(Input, MovieSettings)
def read_movie(
    path: str | Path | Sequence[str | Path],
    *more: str | Path,
    positions: int | str | Sequence[int | str] = (),
    interval: float | str | None = None,
    axes: str | None = None,
    z: int | str = "mean",
    channel_names: str | Sequence[str] = (),
    split_view: Literal["no", "left-right", "top-bottom"] = "no",
) -> Movie:
    """Open one movie: the first, with a warning, if `positions` leaves several.

    Parameters
    ----------
    path : str, Path or a sequence of them
        A TIFF, ND2, CZI, LIF or OME-Zarr, or a folder of images.
    *more : str or Path
        Further parts of the same acquisition, such as one file for each channel.
    {options}

    Returns
    -------
    Movie
        As one of `read_movies`.

    Examples
    --------
    >>> import numpy as np, tifffile
    >>> import napari_te as nte
    >>> tifffile.imwrite("cells.tif", np.ones((5, 32, 32), "uint16"))
    >>> nte.read_movie("cells.tif", interval="2min").times.tolist()
    [0.0, 120.0, 240.0, 360.0, 480.0]
    """
    first, *others = read_movies(path, *more, **options_in(locals(), Input, MovieSettings))
    if others:
        message = (
            f"{first.name} is the first of {len(others) + 1} fields; read_movies gives them all."
        )
        warnings.warn(message, stacklevel=3)
    return first


@options_of(MovieSettings)
def movies_from_array(
    array: Any,
    name: str,
    named_axes: str | None = None,
    pixel_size: float | None = None,
    *,
    interval: float | str | None = None,
    axes: str | None = None,
    z: int | str = "mean",
    channel_names: str | Sequence[str] = (),
    split_view: Literal["no", "left-right", "top-bottom"] = "no",
) -> list[Movie]:
    """Make movies of pixels that are open already. They are not copied.

    Parameters
    ----------
    array : array-like, or a list of them
        Anything that slices like an array. A list holds one for each channel.
    name : str
        The field's name.
    named_axes : str, optional
        The array's axes, such as "TCYX", with "?" for one that is unknown.
    pixel_size : float, optional
        In micrometres.
    {options}

    Returns
    -------
    list of Movie
        One for each position.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_te as nte
    >>> (movie,) = nte.movies_from_array(np.ones((2, 9, 32, 32)), "dish", "CTYX")
    >>> movie.shape
    (9, 2, 32, 32)
    """
    settings = settings_from(MovieSettings, locals())
    return movies.movies_from_array(array, name, named_axes, pixel_size, settings)


@options_of(CellSettings)
def segment(
    image: ArrayLike,
    diameter: float | None = None,
    *,
    segmenter: Literal["auto", "threshold", "net", "cellpose"] = "auto",
    cellpose_model: str | None = None,
) -> np.ndarray:
    """Label the nuclei or cells in one frame.

    Parameters
    ----------
    image : array-like
        One 2D frame of fluorescent nuclei, cells or membranes.
    {options}

    Returns
    -------
    ndarray of int32
        0 for the background, and 1, 2, 3... for the objects.

    Examples
    --------
    >>> import numpy as np
    >>> import napari_te as nte
    >>> y, x = np.mgrid[:64, :64]
    >>> discs = (np.hypot(y - 20, x - 20) < 8) + 0.2 * (np.hypot(y - 44, x - 40) < 8)
    >>> int(nte.segment(discs).max())
    2
    """
    from napari_te.imaging.margins import filled  # reading a movie needs no OpenCV
    from napari_te.imaging.segmenters import choose_segmenter, outline

    settings = settings_from(CellSettings, locals())
    grey, margin = filled(np.asarray(image))
    return outline(choose_segmenter([grey], settings), grey, margin)
