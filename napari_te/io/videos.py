"""Frames of RGB bytes as a movie that slides and players show."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from napari_te.io.whole_files import whole_file
from napari_te.model.errors import InputError

FRAMES_FOR_PALETTE = 8


def write_mp4(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """As MPEG-4 part 2, a frame at a time: OpenCV's wheels have no encoder for H.264."""
    first, count = next(frames := iter(frames)), 0
    with whole_file(path, ".mp4") as unfinished:
        size, codec = (first.shape[1], first.shape[0]), cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(unfinished), codec, fps, size)
        try:
            for frame in chain([first], frames) if writer.isOpened() else ():
                writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
                count += 1
        finally:
            writer.release()
        written = cv2.VideoCapture(str(unfinished))  # the writer tells of no failure
        is_whole = 0 < count == written.get(cv2.CAP_PROP_FRAME_COUNT)
        written.release()
        if not is_whole:
            raise InputError(
                f"{path.name} could not be written as MP4. Check that the disk has room, or save"
                " it as GIF."
            )


def write_gif(path: Path, frames: Iterable[np.ndarray], fps: float) -> None:
    """It loops. All frames share one palette, so that a value keeps its colour."""
    from PIL import Image

    with whole_file(path) as unfinished:
        kept = list(frames)
        some = kept[:: -(-len(kept) // FRAMES_FOR_PALETTE)]
        sample = Image.fromarray(np.vstack(some)[::2, ::2])
        palette = sample.quantize(255, Image.Quantize.MAXCOVERAGE)
        first, *others = (
            Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
            for frame in kept
        )
        timing = {"duration": 10 * round(100 / fps), "loop": 0}  # it counts in hundredths
        first.save(unfinished, "GIF", save_all=True, append_images=others, **timing)
