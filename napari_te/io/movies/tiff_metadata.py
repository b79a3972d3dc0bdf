"""What each kind of TIFF says of its channels, times and pixels."""

from collections.abc import Sequence
from datetime import datetime
from itertools import product
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_te.io.movies.stack import MICROMETRES_IN
from napari_te.model.settings.base import SECONDS_IN

Known = dict[str, Any]
"""Fields of a `Stack`, with a stamp for each page; and `axes` if the file's are doubtful."""
EPOCH = datetime(2000, 1, 1)


def describe(tiff: Any, series: Any, number: int, pages: Sequence[Any]) -> Known:
    """Everything that the metadata of a series tell."""
    known: Known = {}
    if tiff.is_imagej:
        known |= _imagej(tiff, series)
    if series.kind == "ome":
        known |= _ome(tiff, series, number)
    if tiff.is_micromanager:
        known |= {
            key: value
            for key, value in _micromanager(tiff, series, pages).items()
            if key not in known or key == "stamps"
        }
    if tiff.is_stk or tiff.is_metaseries:
        known |= _metamorph(tiff, series, len(pages))
    if series.keyframe.compression in (6, 7, 34892):
        known["notes"] = (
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
        unit = str(metadata.get("tunit", "s")).replace("msec", "ms").replace("hr", "h")
        known["interval"] = interval * SECONDS_IN.get(unit, SECONDS_IN.get(unit[:3], 1.0))
    if metadata.get("unit") in MICROMETRES_IN and series.keyframe.resolution[0]:
        known["pixel_size"] = MICROMETRES_IN[metadata["unit"]] / series.keyframe.resolution[0]
    labels, channels = metadata.get("Labels"), metadata.get("channels", 1)
    if isinstance(labels, list) and channels > 1:
        names = labels[:channels]
        if len(set(names)) == channels and labels == names * (len(labels) // channels):
            known["channel_names"] = tuple(names)
    return known


def _ome(tiff: Any, series: Any, number: int) -> Known:
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    if len(images) != len(tiff.series):
        return {}
    pixels = images[number]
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
        known["pixel_size"] = float(size) * MICROMETRES_IN.get(
            pixels.get("PhysicalSizeXUnit", "µm"), 0
        )
    if interval := pixels.get("TimeIncrement"):
        known["interval"] = float(interval) * SECONDS_IN.get(
            pixels.get("TimeIncrementUnit", "s"), 0
        )
    stamps = {
        tuple(int(plane.get(f"The{axis}", 0)) for axis in series.axes if axis in "TCZ"):
        float(plane.attrib["DeltaT"]) * SECONDS_IN.get(plane.get("DeltaTUnit", "s"), np.nan)
        for plane in pixels.findall("{*}Plane")
        if "DeltaT" in plane.attrib
    }  # fmt: skip
    if stamps:
        sizes = [
            size for axis, size in zip(series.axes, series.shape, strict=True) if axis in "TCZ"
        ]
        known["stamps"] = np.array([stamps.get(at, np.nan) for at in product(*map(range, sizes))])
    return known


def _micromanager(tiff: Any, series: Any, pages: Sequence[Any]) -> Known:
    tags: dict[tuple[str, int], dict[str, Any]] = {}
    for file in {page[0] for page in pages if page}:
        with tifffile.TiffFile(file) as part:
            for page in part.pages:
                value = page.aspage().tags.valueof("MicroManagerMetadata")
                tags[file, page.dataoffsets[0]] = value if isinstance(value, dict) else {}
    planes = [tags.get((page[0], page[1][0]), {}) if page else {} for page in pages]
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})

    def along(axis: str, *keys: str) -> tuple[str, ...]:
        if axis not in series.axes:
            return ()
        at = series.axes.index(axis)
        stride = int(np.prod(series.shape[at + 1 : -len(series.keyframe.shape)]))
        firsts = planes[: stride * series.shape[at] : stride]
        return tuple(
            str(next((plane[key] for key in keys if key in plane), "")) for plane in firsts
        )

    known: Known = {
        "channel_names": tuple(summary.get("ChNames") or along("C", "Channel")),
        "position_names": along("R", "PositionName", "Position"),
        "interval": float(summary.get("Interval_ms") or 0) / 1000,
        "pixel_size": float(planes[0].get("PixelSizeUm") or summary.get("PixelSize_um") or 0),
        "bits": int(planes[0].get("BitDepth") or summary.get("BitDepth") or 0),
    }
    stamps = np.array([float(plane.get("ElapsedTime-ms", np.nan)) / 1000 for plane in planes])
    return known | ({"stamps": stamps} if np.isfinite(stamps).any() else {})


def _metamorph(tiff: Any, series: Any, n_pages: int) -> Known:
    if tiff.is_metaseries:
        planes = [
            tifffile.tifffile.metaseries_description_metadata(page.aspage().description)[
                "PlaneInfo"
            ]
            for page in tiff.pages
        ]
        taken = [plane.get("acquisition-time-local") for plane in planes]
        name = planes[0].get("_IllumSetting_", "")
        size = (
            planes[0].get("spatial-calibration-x")
            if planes[0].get("spatial-calibration-state")
            else 0
        )
    else:
        metadata = tiff.stk_metadata or {}
        taken = list(metadata.get("DatetimeCreated", [metadata.get("CreateTime")]))
        name = metadata.get("Name", "") if n_pages == 1 else ""
        size = metadata.get("XCalibration") if metadata.get("SpatialCalibration") else 0
    known: Known = {"pixel_size": size, "channel_names": (str(name),) if name else ()}
    if len(taken) == n_pages and all(isinstance(time, datetime | np.datetime64) for time in taken):
        elapsed = np.array(taken, "datetime64[ms]") - np.datetime64(EPOCH)
        known["stamps"] = elapsed / np.timedelta64(1, "s")
    return known
