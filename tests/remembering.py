"""Most tests analyse the same few movies, so the dearest pure functions are run once per input.

A result is kept under the bytes of all its arguments, and each caller gets a copy of its own.
A test that changes a constant which one of these functions reads must call its `__wrapped__`.
"""

import pickle
from functools import cache, wraps
from threading import Lock
from types import SimpleNamespace

from xxhash import xxh3_128_digest

from napari_te.imaging import alignment, background, cell_net, segmenters

PURE = {
    alignment: ["register"],
    background: ["choose_surface", "fit_background"],
    segmenters: ["estimate_diameter", "find_objects"],
}
MOST_BYTES = 200_000_000
"""For each function. What was used longest ago goes first."""


def remembered(function):
    kept, size, lock = {}, 0, Lock()

    @wraps(function)
    def recall(*arguments, **options):
        nonlocal size
        key = xxh3_128_digest(pickle.dumps((arguments, options), protocol=5))
        packed = kept.get(key) or pickle.dumps(function(*arguments, **options), protocol=5)
        with lock:
            size += len(packed) - len(kept.pop(key, b""))
            kept[key] = packed
            while size > MOST_BYTES:
                size -= len(kept.pop(next(iter(kept))))
        return pickle.loads(packed)

    return recall


def remember_pixel_work(patch):
    for module, names in PURE.items():
        for name in names:
            patch.setattr(module, name, remembered(getattr(module, name)))
    session = cell_net._session
    patch.setattr(
        cell_net, "_session", cache(lambda: SimpleNamespace(run=remembered(session().run)))
    )
