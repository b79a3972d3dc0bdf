"""What each kind of TIFF says of its channels, times and pixels."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_te.io.movies.units import micrometres_in, seconds_in, stamps_of

Known = dict[str, Any]
"""Fields of a `Stack`, with a stamp for each page; and `axes` if the file's are doubtful."""
SIMULTANEOUS = "All channels of a frame were taken at once."
"""The description of an OME image whose equal stamps are meant."""
SUMMARY_BYTES = 2**18
"""Of Micro-Manager's metadata.txt, which starts with a summary and goes on for every image."""
JPEG = (tifffile.COMPRESSION.OJPEG, tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.JPEG_LOSSY)


def describe(tiff: Any, series: Any, number: int, pages: Sequence[Any]) -> Known:
    """Everything that the metadata of a series tell."""
    known: Known = {}

    def add(more: Known) -> None:
        known.update({k: v for k, v in more.items() if isinstance(v, np.ndarray) or v})

    if tiff.is_imagej:
        add(_imagej(tiff, series))
    if tiff.is_micromanager:
        known.pop("pixel_size", None)  # without a calibration it writes 1 pixel per cm
    if series.kind == "ome":
        add(_ome(tiff, series, number))
    if planes := _micromanager_planes(tiff, pages):
        stated = _micromanager(tiff, series, planes)
        add({key: value for key, value in stated.items() if key not in known or key == "stamps"})
    if tiff.is_stk or tiff.is_metaseries:
        add(_metamorph(tiff, series, len(pages)))
    if series.keyframe.compression in JPEG:
        known["notes"] = (
            *known.get("notes", ()),
            f"{tiff.filename} is JPEG-compressed, which is lossy: its intensities are approximate.",
        )
    return known


def _depth_may_be_time(axes: str) -> str:
    """Programs call a third axis Z by default. Without a spacing or a time axis, it is unknown."""
    return axes if "T" in axes else axes.replace("Z", "?")


def _imagej(tiff: Any, series: Any) -> Known:
    metadata = tiff.imagej_metadata or {}
    known: Known = {}
    if series.kind == "imagej" and not ("spacing" in metadata and "finterval" not in metadata):
        known["axes"] = _depth_may_be_time(series.axes)
    if interval := metadata.get("finterval"):
        unit = metadata.get("tunit", "sec")
        known["interval"] = interval * seconds_in(unit)
        if not known["interval"]:
            known["notes"] = (
                f"{tiff.filename} gives its interval as {interval} {unit}, which is no known unit"
                " of time, so it is not used. Give the interval (--interval).",
            )
    if (length := micrometres_in(metadata.get("unit"))) and series.keyframe.resolution[0]:
        if series.keyframe.resolutionunit == tifffile.RESUNIT.CENTIMETER:
            length = micrometres_in("cm")  # the tag's own unit counts, as in ImageJ
        known["pixel_size"] = length / series.keyframe.resolution[0]
    labels, channels = metadata.get("Labels"), metadata.get("channels", 1)
    if isinstance(labels, list) and channels > 1:
        names = labels[:channels]
        if len(set(names)) == channels and labels == names * (len(labels) // channels):
            known["channel_names"] = tuple(names)
    return known


def _ome(tiff: Any, series: Any, number: int) -> Known:
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image[{*}Pixels]")
    if len(images) != len(tiff.series):
        return {}
    pixels = images[number].findall("{*}Pixels")[0]
    names = tuple(
        channel.get("Name") or channel.get("Fluor") or ""
        for channel in pixels.findall("{*}Channel")
    )
    known: Known = {
        "channel_names": names if any(names) else (),
        "bits": int(pixels.get("SignificantBits", 0)),
    }
    if "PhysicalSizeZ" not in pixels.attrib:
        known["axes"] = _depth_may_be_time(series.axes)
    if size := pixels.get("PhysicalSizeX"):
        known["pixel_size"] = float(size) * micrometres_in(pixels.get("PhysicalSizeXUnit", "µm"))
    if interval := pixels.get("TimeIncrement"):
        known["interval"] = float(interval) * seconds_in(pixels.get("TimeIncrementUnit", "s"))
    if images[number].findtext("{*}Description") == SIMULTANEOUS:
        known["delays"] = (0.0,) * len(names)
    stamps = {
        tuple(int(plane.get(f"The{axis}", 0)) for axis in series.axes if axis in "TCZ"):
        float(plane.attrib["DeltaT"]) * (seconds_in(plane.get("DeltaTUnit", "s")) or np.nan)
        for plane in pixels.findall("{*}Plane")
        if "DeltaT" in plane.attrib
    }  # fmt: skip
    if stamps:
        sizes = [
            size for axis, size in zip(series.axes, series.shape, strict=True) if axis in "TCZ"
        ]
        known["stamps"] = np.array([stamps.get(at, np.nan) for at in product(*map(range, sizes))])
    return known


def _micromanager_planes(tiff: Any, pages: Sequence[Any]) -> list[dict[str, Any]]:
    """What Micro-Manager noted of each page; nothing if another program wrote the file."""
    if not tiff.is_micromanager:
        # Where it saves separate images, its notes are their ImageJ information.
        info = str((tiff.imagej_metadata or {}).get("Info")) if len(pages) == 1 else ""
        try:
            return [dict(json.loads(info))] if '"ElapsedTime-ms"' in info else []
        except (ValueError, TypeError):
            return []
    tags: dict[tuple[str, int], dict[str, Any]] = {}
    for file in {page[0] for page in pages if page}:
        with tifffile.TiffFile(file) as part:
            for page in part.pages:
                value = page.aspage().tags.valueof("MicroManagerMetadata")
                tags[file, page.dataoffsets[0]] = value if isinstance(value, dict) else {}
    return [tags.get((page[0], page[1][0]), {}) if page else {} for page in pages]


def _micromanager(tiff: Any, series: Any, planes: Sequence[dict[str, Any]]) -> Known:
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    path, first = Path(tiff.filehandle.path), next(filter(None, planes), {})
    indexed = _ndtiff_names(path.with_name("NDTiff.index")) if series.kind == "ndtiff" else {}

    def along(axis: str, *keys: str) -> tuple[str, ...]:
        if axis not in series.axes:
            return ()
        at = series.axes.index(axis)
        stride = int(np.prod(series.shape[at + 1 : -len(series.keyframe.shape)]))
        firsts = planes[: stride * series.shape[at] : stride]
        return tuple(
            str(next((plane[key] for key in keys if key in plane), "")) for plane in firsts
        )

    n_channels = series.shape[series.axes.index("C")] if "C" in series.axes else 1
    candidates = (
        indexed.get("channel", ()),
        tuple(summary.get("ChNames") or ()),
        along("C", "Channel"),
        () if tiff.is_micromanager else _channel_of_image(path, first),
    )
    known: Known = {
        "channel_names": next((names for names in candidates if len(set(names)) == n_channels), ()),
        "position_names": indexed.get("position") or along("R", "PositionName", "Position"),
        "interval": float(summary.get("Interval_ms") or 0) / 1000,
        "pixel_size": float(first.get("PixelSizeUm") or summary.get("PixelSize_um") or 0),
        "bits": int(first.get("BitDepth") or summary.get("BitDepth") or 0),
    }
    stamps = np.array([float(plane.get("ElapsedTime-ms", np.nan)) / 1000 for plane in planes])
    return known | ({"stamps": stamps} if np.isfinite(stamps).any() else {})


def _ndtiff_names(index: Path) -> dict[str, tuple[str, ...]]:
    """Of the axes whose places are words, in the order in which they first appear."""
    places: dict[str, dict[str, None]] = {}
    for axes, *_ in tifffile.read_ndtiff_index(index):
        for axis, place in axes.items():
            if isinstance(place, str):
                places.setdefault(axis, {})[place] = None
    return {axis: tuple(names) for axis, names in places.items()}


def _channel_of_image(path: Path, plane: dict[str, Any]) -> tuple[str, ...]:
    """Version 2 numbers the channels of separate images, and names them atop metadata.txt."""
    number, summary = re.match(r"img_channel(\d+)_", path.name), path.with_name("metadata.txt")
    if number and summary.is_file():
        with summary.open(encoding="utf-8", errors="replace") as stream:
            if listed := re.search(r'"ChNames"\s*:\s*', head := stream.read(SUMMARY_BYTES)):
                names, _ = json.JSONDecoder().raw_decode(head, listed.end())
                return tuple(map(str, names[int(number[1]) :][:1]))
    return (str(plane["Channel"]),) if plane.get("Channel") else ()


def _metamorph(tiff: Any, series: Any, n_pages: int) -> Known:
    if tiff.is_metaseries:
        parse = tifffile.tifffile.metaseries_description_metadata
        planes = [parse(page.aspage().description)["PlaneInfo"] for page in tiff.pages]
        taken = [plane.get("acquisition-time-local") for plane in planes]
        name = planes[0].get("_IllumSetting_", "")
        is_calibrated = planes[0].get("spatial-calibration-state")
        size = planes[0].get("spatial-calibration-x") if is_calibrated else 0
        unit = planes[0].get("spatial-calibration-units")
    else:
        metadata = tiff.stk_metadata or {}
        taken = list(metadata.get("DatetimeCreated", [metadata.get("CreateTime")]))
        name = metadata.get("Name", "") if n_pages == 1 else ""
        size = metadata.get("XCalibration") if metadata.get("SpatialCalibration") else 0
        unit = metadata.get("CalibrationUnits")
    size = (size or 0) * micrometres_in(unit or "um")
    known: Known = {"pixel_size": size, "channel_names": (str(name),) if name else ()}
    if len(taken) == n_pages and all(isinstance(time, datetime | np.datetime64) for time in taken):
        known["stamps"] = stamps_of(taken)
    return known
