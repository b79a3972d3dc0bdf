"""Single PNG and JPEG images."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image

from napari_te.io.movies.stack import Stack, check_size, stack_of_array


def open_picture(path: Path) -> list[Stack]:
    """The stack of one picture, which is decoded when it is read."""
    with Image.open(path) as picture:
        check_size(path.name, (), picture.size)
        lossy, shape = picture.format == "JPEG", picture.size[::-1]
        samples = len(picture.getbands())
    with path.open("rb") as stream:
        deep = not lossy and stream.read(25)[24] == 16  # the bit depth in a PNG's header

    def load() -> np.ndarray:
        if deep:  # Pillow would cut 16-bit colour to 8 bits
            return imagecodecs.png_decode(path.read_bytes())
        with Image.open(path) as picture:
            return np.asarray(picture, np.uint8)

    layout = np.broadcast_to(
        np.zeros(1, "u2" if deep else "u1"), (*shape, samples) if samples > 1 else shape
    )
    notes = ("JPEG is lossy: its intensities are approximate. Use TIFF or PNG if you can.",) * lossy
    return [
        stack_of_array(path.stem, "YXS"[: layout.ndim], layout, load, files=(path,), notes=notes)
    ]
