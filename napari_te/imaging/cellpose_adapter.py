"""Cellpose as a segmenter, for labs that have a model of their own."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock

import numpy as np

from napari_te.imaging.objects import Objects
from napari_te.model.errors import InputError


def cellpose_finder(model: str | None) -> Callable[[np.ndarray, float], Objects]:
    """Load a model, by the name that Cellpose knows it by or from its file."""
    try:
        from cellpose import core, models
    except ImportError as error:
        raise InputError(
            f"Cellpose cannot be loaded ({error}). Install the extra named cellpose, or choose"
            " another method."
        ) from None
    known = [*models.MODEL_NAMES, *models.get_user_models()]
    if model and model not in known and not Path(model).is_file():  # it would take its default
        raise InputError(f"{model} is no file, nor one of Cellpose's models: {', '.join(known)}.")
    try:
        gpu, chosen = core.use_gpu(), {"pretrained_model": model} if model else {}
        net = models.CellposeModel(gpu, use_bfloat16=gpu, **chosen)  # most CPUs lack that type
    except Exception as error:  # a failed download, or weights of another kind
        detail = " ".join(str(error).split())[:160]
        raise InputError(
            f"Cellpose cannot use {model or 'its default model'}: {detail}. Give the file of a"
            " model that was trained with this version of Cellpose."
        ) from error
    lock = Lock()  # it takes all cores, or the graphics card, for one frame

    def find(image: np.ndarray, diameter: float) -> Objects:
        with lock:
            return Objects.of(net.eval(image, diameter=diameter)[0].astype(np.int32))

    return find
