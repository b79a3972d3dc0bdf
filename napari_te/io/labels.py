"""Labels from other tools, and Fiji ROIs."""

from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_te.io.errors import reading, require_file
from napari_te.io.movies import read_movies
from napari_te.model.errors import InputError
from napari_te.model.host import muted
from napari_te.model.movie import Movie
from napari_te.model.settings.movies import MovieSettings
from napari_te.model.tracking import Masks


def read_masks(path: Path, movie: Movie) -> Masks:
    """The labels in a label image, a folder of them, or a Fiji ROI file, for one movie."""
    require_file(path)
    if path.suffix.lower() in (".roi", ".zip"):
        with reading(path.name, "Fiji ROIs"):
            return _draw_rois(path, movie)
    labels, *others = read_movies([path], MovieSettings(axes=_flat_axes(path)))
    if others or labels.shape[1] > 1:
        raise InputError(
            f"{path.name} has several channels or positions. Give one label image for each field."
        )
    return as_masks(labels)


def as_masks(labels: Movie) -> Masks:
    """A one-channel movie, read as labels."""

    def read(frame: int) -> np.ndarray:
        plane = labels.read_plane(frame, 0)
        return np.zeros(labels.shape[2:], labels.dtype) if plane is None else plane

    return Masks(labels.name, (labels.shape[0], *labels.shape[2:]), read)


def _flat_axes(path: Path) -> str | None:
    """A label stack's third axis is time, whatever its file calls it."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return None
    with reading(path.name, "a TIFF"), muted("tifffile"), tifffile.TiffFile(path) as tiff:
        axes = tiff.series[0].axes
    return "TYX" if len(axes) == 3 and axes.endswith("YX") else None


def _draw_rois(path: Path, movie: Movie) -> Masks:
    import roifile

    read = roifile.roiread(path)
    rois = [
        roi
        for roi in (read if isinstance(read, list) else [read])
        if roi.name.lower() not in ("background", "bg")
    ]
    n_frames, _, *frame_shape = movie.shape
    frames = [(roi.t_position or roi.position or roi.z_position) - 1 for roi in rois]
    # ROIs remember the slice that they were drawn on; only a set for most frames is a time course.
    in_time = (
        n_frames > 1 and len({frame for frame in frames if 0 <= frame < n_frames}) > n_frames / 2
    )

    def draw(frame: int) -> np.ndarray:
        labels = np.zeros(frame_shape, np.int32)
        for number, (roi, drawn_on) in enumerate(zip(rois, frames, strict=True), start=1):
            if not in_time or drawn_on == frame:
                labels[_roi_pixels(roi, labels.shape)] = number
        return labels

    draw(0)
    return Masks(path.name, (n_frames if in_time else 1, *movie.shape[2:]), draw)


def _roi_pixels(roi: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The pixels whose centres lie inside an ROI."""
    from skimage.draw import ellipse, polygon

    kind = roi.roitype.name
    if kind == "OVAL":
        centre = (roi.top + roi.bottom - 1) / 2, (roi.left + roi.right - 1) / 2
        return ellipse(*centre, (roi.bottom - roi.top) / 2, (roi.right - roi.left) / 2, shape)
    if kind not in ("RECT", "POLYGON", "FREEHAND", "TRACED"):
        raise InputError(f"The ROI {roi.name} is a {kind.lower()}, which has no area. Remove it.")
    inside = np.zeros(shape, bool)
    for outline in roi.coordinates(multi=True):
        inside[polygon(outline[:, 1] - 0.5, outline[:, 0] - 0.5, shape)] ^= True
    return np.nonzero(inside)
