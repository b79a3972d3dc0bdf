"""Nikon's ND2."""

import warnings
from contextlib import suppress
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import nd2
import numpy as np

from napari_te.io.errors import interpreting
from napari_te.io.movies.stack import Index, Stack, check_size, known_axes, plane_number

REOPEN_AFTER_BYTES = 200_000_000


def open_nd2(path: Path) -> list[Stack]:
    """The file's one stack."""
    with nd2.ND2File(path) as file:
        count = file.attributes.sequenceCount  # a damaged file fails by here
        with interpreting(path.name, "a layout of ND2"):
            return [_stack(path, file, _Frames(path, count))]


def _stack(path: Path, file: Any, frames: "_Frames") -> Stack:
    sizes = {axis: size for axis, size in file.sizes.items() if axis not in "YX"}
    check_size(path.name, tuple(sizes.values()))
    loops = [size for axis, size in sizes.items() if axis not in "CS"]
    stamps = _stamps(file, prod(loops), frames.count)
    points = [
        p for loop in file.experiment if loop.type == "XYPosLoop" for p in loop.parameters.points
    ]
    frame_shape = (file.sizes["Y"], file.sizes["X"])
    channels = file.metadata.channels or ()
    size = file.voxel_size().x  # 1 where there is no calibration
    is_calibrated = (
        size != 1 if file.is_legacy else any(c.volume.axesCalibrated[0] for c in channels)
    )
    interval, notes = _planned_interval(file), []
    if interval and np.isnan(stamps).all():
        notes.append(f"{path.stem} has no timestamps: the planned {interval:g} s a frame is used.")

    def read(index: Index) -> np.ndarray | None:
        at = dict(zip(sizes, index, strict=True))
        frame = frames.read(plane_number(index[: len(loops)], loops))
        if frame is None:
            return None
        planes = frame.reshape(sizes.get("C", 1), *frame_shape, sizes.get("S", 1))
        return np.ascontiguousarray(planes[at.get("C", 0), :, :, at.get("S", 0)])

    return Stack(
        path.stem,
        known_axes("".join(sizes)),
        tuple(sizes.values()),
        frame_shape,
        file.dtype,
        read,
        files=(path,),
        stamps=np.repeat(stamps, prod(sizes.values()) // len(stamps)).reshape((*sizes.values(),)),
        interval=interval,
        delays=delays_from_exposures(_picture_planes(file), stamps),
        delays_note=(
            f"{path.stem} does not say when each channel was taken. The delays are estimated from"
            " the exposure times; filter changes make the true ones longer."
        ),
        channel_names=tuple(channel.channel.name for channel in channels),
        position_names=tuple(point.name or "" for point in points),
        pixel_size=size if is_calibrated else None,
        bits=file.attributes.bitsPerComponentSignificant,
        notes=tuple(notes),
    )


def _stamps(file: Any, planned: int, stored: int) -> np.ndarray:
    """One for all channels of each frame; NaN where there is none."""
    stamps = np.full(planned, np.nan)
    if not file.is_legacy:
        with warnings.catch_warnings(), suppress(IndexError):  # past the last time that is stored
            warnings.filterwarnings("ignore", "Failed to load frame times")
            for frame in range(min(stored, planned)):
                stamps[frame] = file.frame_metadata(frame).channels[0].time.relativeTimeMs / 1000
    return stamps


def _planned_interval(file: Any) -> float | None:
    """Of a time loop, or of phases that all share it."""
    phases = [
        phase
        for loop in file.experiment
        if loop.type in ("TimeLoop", "NETimeLoop")
        for phase in getattr(loop.parameters, "periods", [loop.parameters])
    ]
    periods = {phase.periodMs for phase in phases}
    return periods.pop() / 1000 if len(periods) == 1 else None


def _picture_planes(file: Any) -> dict[str, Any]:
    """The channels' settings, where a camera took one plane of each in turn.

    A stack may be taken by channel or by depth, and a scanner may switch at every line.
    """
    channels = file.metadata.channels or ()
    if file.is_legacy or "Z" in file.sizes or len(channels) < 2:
        return {}
    if any("laserScanConfocal" in channel.microscope.modalityFlags for channel in channels):
        return {}
    key = "ImageMetadataSeqLV|0" if file.version >= (3, 0) else "ImageMetadataSeq|0"
    chunk = file.unstructured_metadata(strip_prefix=False, include={key})[key]
    return chunk.get("SLxPictureMetadata", chunk).get("sPicturePlanes", {})


def delays_from_exposures(picture: dict[str, Any], stamps: np.ndarray) -> tuple[float, ...]:
    """From the middle of the first exposure to that of each, if they must have been in turn."""
    planes = picture.get("sPlaneNew") or picture.get("sPlane") or {}
    samples = [plane.get("uiSampleIndex", 0) for plane in planes.values()]
    settings = [picture.get("sSampleSetting", {}).get(f"a{sample}", {}) for sample in samples]
    exposures = np.array([setting.get("dExposureTime", 0) for setting in settings]) / 1000
    cameras = {setting.get("pCameraSetting", {}).get("CameraUniqueName") for setting in settings}
    steps = np.diff(stamps[np.isfinite(stamps)])
    in_turn = len(cameras) == 1 and samples == list(range(len(samples))) and (exposures > 0).all()
    if not in_turn or (len(steps) and exposures.sum() > np.median(steps)):
        return ()
    middles = np.cumsum(exposures) - exposures / 2
    return tuple((middles - middles[0]).tolist())


class _Frames:
    """Reads frames, and reopens the file now and then so that its memory map does not pile up."""

    def __init__(self, path: Path, count: int) -> None:
        self._path, self.count = path, count
        self._file: nd2.ND2File | None = None
        self._lock, self._bytes = Lock(), 0

    def read(self, frame: int) -> np.ndarray | None:
        if frame >= self.count:  # the acquisition was stopped early
            return None
        with self._lock:
            if self._file is None or self._bytes > REOPEN_AFTER_BYTES:
                self.__del__()
                self._file, self._bytes = nd2.ND2File(self._path), 0
            pixels = np.array(self._file.read_frame(frame))
            self._bytes += pixels.nbytes
        return pixels

    def __del__(self) -> None:
        if self._file is not None:
            self._file.close()
