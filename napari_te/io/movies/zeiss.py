"""Zeiss's CZI. czifile has one interface on Python 3.11 and another from 3.12 on."""

import re
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize
from xml.etree import ElementTree

import czifile
import imagecodecs
import numpy as np

from napari_te.io.errors import cut_short, interpreting, unsupported
from napari_te.io.movies.stack import Index, Stack, check_size, refused
from napari_te.io.movies.units import micrometres_in, seconds_in, stamps_of

IS_OLD_LIBRARY = not hasattr(czifile, "CziDirectoryEntryDV")
LZW, ZSTD, ZSTD_WITH_HEADER = 2, 5, 6
"""Compressions that the old library cannot undo."""
UNCOMPRESSED, JPEG, JPEG_XR = 0, 1, 4
COMPRESSIONS = {UNCOMPRESSED, JPEG, JPEG_XR, LZW, ZSTD, ZSTD_WITH_HEADER}
COMPRESSIONS |= set() if IS_OLD_LIBRARY else {3, 7}  # which only the new library knows
OTHER_AXES = {"H": "phases", "I": "illuminations", "R": "rotations", "V": "views", "B": "blocks"}
DIMENSIONS = "./Metadata/Information/Image/Dimensions"
PIXEL_SIZE = "./Metadata/Scaling/Items/Distance[@Id='X']/Value"
DAY = np.timedelta64(1, "D")


def open_czi(path: Path) -> list[Stack]:
    """A stack for each scene; each tile of a mosaic is a position."""
    file: Any = czifile.CziFile(path)
    lock = Lock()
    finalize(lock, file.close)
    root = ElementTree.fromstring(file.metadata())
    # The others are a pyramid's coarser levels.
    entries = [entry for entry in file.subblock_directory if entry.stored_shape == entry.shape]
    last = max(entries, key=lambda entry: entry.file_position)
    if (end := _segment(file, last)).data_offset + end.data_size > path.stat().st_size:
        raise cut_short(path.name)
    with interpreting(path.name, "a layout of CZI"):
        return _scenes(path, file, lock, root, entries)


def _scenes(path: Path, file: Any, lock: Lock, root: Any, entries: list[Any]) -> list[Stack]:
    if unknown := {int(entry.compression) for entry in entries} - COMPRESSIONS:
        raise unsupported(path.name, f"the CZI compression number {min(unknown)}")
    channels = root.findall(f"{DIMENSIONS}/Channels/Channel")
    known = {
        "files": (path,),
        "channel_names": tuple(channel.get("Name", "") for channel in channels),
        "pixel_size": micrometres_in("m") * float(root.findtext(PIXEL_SIZE) or 0),
        "interval": float(root.findtext(f"{DIMENSIONS}/T/Positions/Interval/Increment") or 0),
        "bits": int(root.findtext("./Metadata/Information/Image/ComponentBitCount") or 0),
    }
    scenes: dict[int, dict[Index, Any]] = {}
    for entry in entries:
        at = _place(entry)
        scene = at.get("S", max(getattr(entry, "scene_index", 0), 0))
        key = (max(entry.mosaic_index or 0, 0), *(at.get(axis, 0) for axis in "TCZ"))
        other = _place(scenes.setdefault(scene, {}).get(key, entry))
        if differing := [
            word for axis, word in OTHER_AXES.items() if at.get(axis) != other.get(axis)
        ]:
            raise unsupported(path.name, f"several {differing[0]} of each image")
        scenes[scene][key] = entry
    times = _frame_times(file, root, [_place(entry).get("T", 0) for entry in entries])
    names = {
        scene: f"{path.stem} scene {scene}" if len(scenes) > 1 else path.stem for scene in scenes
    }
    return [_stack(names[at], file, lock, scenes[at], times, known) for at in sorted(scenes)]


def _place(entry: Any) -> dict[str, int]:
    axes = entry.axes if IS_OLD_LIBRARY else entry.dims
    return dict(zip(axes[:-1], entry.start, strict=False))


def _frame_times(file: Any, root: Any, frames: list[int]) -> dict[int, float]:
    """ZEN Black stamps no image, but attaches a list with a time for each frame."""
    if not frames or not file.header.attachment_directory_position:
        return {}
    lists = [entry for entry in file.attachment_directory if entry.name == "TimeStamps"]
    stamps = np.array(_segment(file, lists[0]).data() if lists else (), float)
    span = range(min(frames), max(frames) + 1)
    planned = int(root.findtext("./Metadata/Information/Image/SizeT") or 0)
    if not len(stamps) or len(stamps) not in (len(span), planned):
        return {}
    date = root.findtext(".//AcquisitionDateAndTime") or root.findtext(".//CreationDate") or ""
    if re.match(r"\d{4}-\d\d-\d\d", date):
        # Some programs write dates, in days since the end of 1899, in the place of seconds.
        days = (np.datetime64(date[:10]) - np.datetime64("1899-12-30")) / DAY
        stamps *= seconds_in("day") if abs(stamps[0] - days) < 2 else 1
    return dict(zip(span if len(stamps) == len(span) else range(planned), stamps, strict=True))


def _segment(file: Any, entry: Any) -> Any:
    return entry.data_segment() if IS_OLD_LIBRARY else entry.read_segment_data(file)


def _pixels(file: Any, entry: Any) -> np.ndarray:
    segment = _segment(file, entry)
    if not IS_OLD_LIBRARY or entry.compression not in (LZW, ZSTD, ZSTD_WITH_HEADER):
        return segment.data()
    packed, dtype = segment.data(raw=True), np.dtype(entry.dtype).base
    # The header is its own length, then perhaps 1 and a flag: all low bytes precede the high ones.
    header = packed[: packed[0]] if entry.compression == ZSTD_WITH_HEADER else b""
    size = prod(entry.shape) * dtype.itemsize
    decode = imagecodecs.lzw_decode if entry.compression == LZW else imagecodecs.zstd_decode
    content = np.frombuffer(decode(packed[len(header) :], out=size), np.uint8)
    if len(header) > 2 and header[1] == 1 and header[2] & 1 and dtype.itemsize == 2:
        content = content.reshape(2, -1).T.ravel()
    pixels = content.view(dtype).reshape(entry.shape)
    samples = entry.shape[-1]
    return pixels[..., [2, 1, 0, 3][:samples]] if samples > 2 else pixels  # stored blue first


def _stack(
    name: str,
    file: Any,
    lock: Lock,
    entries: dict[Index, Any],
    times: dict[int, float],
    known: dict[str, Any],
) -> Stack:
    origin = np.min(list(entries), axis=0)
    entries = {tuple((key - origin).tolist()): entry for key, entry in entries.items()}
    shape = tuple((np.max(list(entries), axis=0) + 1).tolist())
    check_size(name, shape)
    first = next(iter(entries.values()))
    *frame_shape, samples = first.shape[-3:]
    if any(entry.shape[-3:] != first.shape[-3:] for entry in entries.values()):
        return refused(name, str(unsupported(name, "images of several sizes in one scene")))
    if prod(first.shape[:-3]) > 1:
        return refused(name, str(unsupported(name, "blocks that hold several frames each")))
    stamps = np.full((*shape, samples), np.nan)
    for key, entry in entries.items():
        if taken := re.search(
            r"AcquisitionTime\W+(\d{4}-[-\d]+T[\d:.]+)", str(_segment(file, entry).metadata())
        ):
            stamps[key] = stamps_of(taken[1])
    if np.isnan(stamps).all():
        for key, entry in entries.items():
            stamps[key] = times.get(_place(entry).get("T", 0), np.nan)

    def read(index: Index) -> np.ndarray | None:
        if (entry := entries.get(index[:-1])) is None:
            return None
        with lock:
            pixels = _pixels(file, entry)
        return np.ascontiguousarray(pixels.reshape(*frame_shape, samples)[:, :, index[-1]])

    dtype = np.result_type(*{np.dtype(entry.dtype).base for entry in entries.values()})
    return Stack(
        name, "PTCZS", (*shape, samples), tuple(frame_shape), dtype, read, stamps=stamps, **known
    )
