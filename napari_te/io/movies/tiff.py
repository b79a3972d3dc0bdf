"""ImageJ, OME, Micro-Manager, MetaMorph and plain TIFF. No file is held open between reads."""

import struct
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_te.io.errors import cut_short, interpreting, unsupported
from napari_te.io.movies.stack import Index, Stack, check_size, known_axes, plane_number
from napari_te.io.movies.tiff_metadata import describe
from napari_te.model.host import muted

Segments = tuple[str, tuple[int, ...], tuple[int, ...], Any]
"""A page's file, the offsets and sizes of its strips or tiles, and the page that decodes them."""


def open_tiff(path: Path) -> list[Stack]:
    """A stack for each series in the file."""
    # What matters of tifffile's complaints is raised, in our words.
    with muted("tifffile"), tifffile.TiffFile(path) as tiff:
        all_series = tiff.series
        if not all_series or _is_cut_short(tiff):
            raise cut_short(path.name)
        first = all_series[0]
        alike = all(series.shape == first.shape for series in all_series)
        if len(all_series) > 1 and alike and first.kind == "shaped" and "T" not in first.axes:
            # A script that saved frame after frame made a series of each.
            pages = [page for series in all_series for page in _pages(series, path)]
            axes, shape = "?" + first.axes, (len(all_series), *first.shape)
            return [_stack(path, path.stem, axes, shape, first.keyframe, pages, {})]
        stacks = []
        for number, series in enumerate(all_series):
            check_size(path.name, (prod(series.shape) // prod(series.keyframe.shape),))
            pages = _pages(series, path)
            with interpreting(path.name, "a kind of TIFF metadata"):
                known = describe(tiff, series, number, pages)
            name = path.stem.removesuffix(".ome")
            if len(all_series) > 1:
                name += f" {series.name or number}"
            axes = known.pop("axes", series.axes)
            stacks.append(_stack(path, name, axes, series.shape, series.keyframe, pages, known))
        return stacks


def _stack(
    path: Path,
    name: str,
    axes: str,
    shape: tuple[int, ...],
    keyframe: Any,
    pages: list[Segments | None],
    known: dict[str, Any],
) -> Stack:
    leading = [at for at, axis in enumerate(axes) if axis not in "YX"]
    frame_shape = (keyframe.imagelength, keyframe.imagewidth)
    separate, depth, _, _, interleaved = keyframe.shaped
    if prod(shape) != len(pages) * prod(keyframe.shaped):
        raise cut_short(path.name)
    sizes = tuple(shape[at] for at in leading)

    def read(index: Index) -> np.ndarray | None:
        flat = plane_number(index, sizes)
        page, *within = np.unravel_index(flat, (len(pages), separate, depth, interleaved))
        if (segments := pages[page]) is None:
            return None
        return np.ascontiguousarray(_decode(*segments)[within[0], within[1], :, :, within[2]])

    if (stamps := known.get("stamps")) is not None:
        known["stamps"] = np.repeat(stamps, prod(sizes) // len(stamps)).reshape(sizes)
    files = tuple(map(Path, dict.fromkeys(page[0] for page in pages if page))) or (path,)
    own_axes = known_axes("".join(axes[at] for at in leading))
    return Stack(name, own_axes, sizes, frame_shape, keyframe.dtype, read, files, **known)


def _pages(series: Any, path: Path) -> list[Segments | None]:
    keyframe = series.keyframe
    check_size(path.name, (), (keyframe.imagelength, keyframe.imagewidth))
    if keyframe.compression not in tifffile.TIFF.DECOMPRESSORS:
        method = getattr(keyframe.compression, "name", keyframe.compression)
        raise unsupported(path.name, f"the TIFF compression {method}")
    pages: list[Segments | None]
    if series.dataoffset is not None:  # large stacks often list their first page only
        file = keyframe.parent.filehandle.path
        starts = range(series.dataoffset, series.dataoffset + series.nbytes, keyframe.nbytes)
        pages = [(file, (start,), (keyframe.nbytes,), keyframe) for start in starts]
    else:
        pages = [
            None if page is None or not any(page.databytecounts)
            else (page.parent.filehandle.path, page.dataoffsets, page.databytecounts, page.keyframe)
            for page in series
        ]  # fmt: skip
    stored = [page for page in pages if page]
    for key in {id(page[3]): page[3] for page in stored}.values():
        _ = key.decode  # prepared now, while the file is open
    sizes = {file: Path(file).stat().st_size for file in {page[0] for page in stored}}
    if any(offsets[-1] + counts[-1] > sizes[file] for file, offsets, counts, _ in stored):
        raise cut_short(path.name)
    return pages


def _decode(file: str, offsets: tuple[int, ...], counts: tuple[int, ...], page: Any) -> np.ndarray:
    """One page as (separate sample, depth, y, x, interleaved sample)."""
    if page.is_final:
        stored = np.dtype(page.parent.byteorder + page.dtype.char)
        pixels = np.fromfile(file, stored, prod(page.shaped), offset=offsets[0])
        return pixels.reshape(page.shaped).astype(page.dtype, copy=False)
    image = np.zeros(page.shaped, page.dtype)
    with Path(file).open("rb") as stream:
        for number, (offset, count) in enumerate(zip(offsets, counts, strict=True)):
            stream.seek(offset)
            data = stream.read(count) or None
            segment, (sample, z, y, x, _), size = page.decode(
                data, number, jpegtables=page.jpegtables
            )
            if segment is not None:
                target = image[sample, z : z + size[0], y : y + size[1], x : x + size[2]]
                target[:] = segment[: target.shape[0], : target.shape[1], : target.shape[2]]
    return image


def _is_cut_short(tiff: Any) -> bool:
    """Does the last page point to one more, or do the pages fall short of ImageJ's count?"""
    if tiff.is_imagej and tiff.series[0].kind in ("generic", "uniform"):
        return (tiff.imagej_metadata or {}).get("images", 1) > len(tiff.pages)
    if tiff.is_ndtiff:
        return False
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    following = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\xff")
    return struct.unpack(tiff.tiff.offsetformat, following)[0] >= tiff.filehandle.size
