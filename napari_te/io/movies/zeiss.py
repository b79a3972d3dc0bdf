"""Zeiss's CZI. czifile has one interface on Python 3.11 and another from 3.12 on."""

import re
from pathlib import Path
from threading import Lock
from typing import Any
from weakref import finalize
from xml.etree import ElementTree

import czifile
import numpy as np

from napari_te.io.movies.stack import Index, Stack, check_size


def open_czi(path: Path) -> list[Stack]:
    """A stack for each scene; each tile of a mosaic is a position."""
    file: Any = czifile.CziFile(path)
    lock = Lock()
    finalize(lock, file.close)
    root = ElementTree.fromstring(file.metadata())
    channels = root.findall("./Metadata/Information/Image/Dimensions/Channels/Channel")
    known = {
        "files": (path,),
        "channel_names": tuple(channel.get("Name", "") for channel in channels),
        "pixel_size": (
            1e6 * float(root.findtext("./Metadata/Scaling/Items/Distance[@Id='X']/Value") or 0)
        ),
        "bits": int(root.findtext("./Metadata/Information/Image/ComponentBitCount") or 0),
    }
    scenes: dict[int, dict[Index, Any]] = {}
    for entry in file.subblock_directory:
        if entry.stored_shape == entry.shape:  # the others are a pyramid's coarser levels
            at = dict(zip(_axes(entry)[:-1], entry.start, strict=False))
            scene = at.get("S", max(getattr(entry, "scene_index", 0), 0))
            tile = max(entry.mosaic_index or 0, 0)
            scenes.setdefault(scene, {})[(tile, *(at.get(axis, 0) for axis in "TCZ"))] = entry
    names = {
        scene: f"{path.stem} scene {scene}" if len(scenes) > 1 else path.stem for scene in scenes
    }
    return [_stack(names[scene], file, lock, scenes[scene], known) for scene in sorted(scenes)]


def _axes(entry: Any) -> Any:
    return getattr(entry, "dims", None) or entry.axes


def _segment(file: Any, entry: Any) -> Any:
    return (
        entry.read_segment_data(file)
        if hasattr(entry, "read_segment_data")
        else entry.data_segment()
    )


def _stack(
    name: str, file: Any, lock: Lock, entries: dict[Index, Any], known: dict[str, Any]
) -> Stack:
    origin = np.min(list(entries), axis=0)
    entries = {tuple((key - origin).tolist()): entry for key, entry in entries.items()}
    shape = tuple((np.max(list(entries), axis=0) + 1).tolist())
    check_size(name, shape)
    first = next(iter(entries.values()))
    *frame_shape, samples = first.shape[-3:]
    stamps = np.full((*shape, samples), np.nan)
    for key, entry in entries.items():
        if taken := re.search(
            r"AcquisitionTime\W+(\d{4}-[-\d]+T[\d:.]+)", str(_segment(file, entry).metadata())
        ):
            stamps[key] = (np.datetime64(taken[1], "ms") - np.datetime64("2000")) / np.timedelta64(
                1, "s"
            )

    def read(index: Index) -> np.ndarray | None:
        if (entry := entries.get(index[:-1])) is None:
            return None
        with lock:
            pixels = _segment(file, entry).data()
        return np.ascontiguousarray(pixels.reshape(*frame_shape, samples)[:, :, index[-1]])

    dtype = np.dtype(first.dtype).base
    return Stack(
        name, "PTCZS", (*shape, samples), tuple(frame_shape), dtype, read, stamps=stamps, **known
    )
