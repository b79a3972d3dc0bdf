"""Finished work on disk, kept under a digest of everything that it was made from."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from napari_te.io.folder import WORK
from napari_te.io.identity import file_digest

Arrays = dict[str, Any]
IMAGE_DIGEST = "image digest"


@dataclass(frozen=True)
class Cache:
    """An entry is some arrays and perhaps an image. It appears whole or not at all."""

    folder: Path
    others: tuple[Path, ...] = ()
    """Folders that are only read."""
    owner: TemporaryDirectory | None = None

    @classmethod
    def temporary(cls) -> "Cache":
        """A cache that is deleted once nothing refers to it."""
        owner = TemporaryDirectory(prefix="napari-te-", ignore_cleanup_errors=True)
        return cls(Path(owner.name), owner=owner)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.folder, self.others)  # a copy on a cluster must not delete the folder

    def reading(self, results: Path) -> "Cache":
        """A cache that also finds the work kept in a results folder."""
        return replace(self, others=(results.absolute() / WORK, *self.others))

    def keep(self, key: str, make: Callable[[Path], Arrays]) -> "Entry":
        """The entry of this key, made unless it is there and intact. `make` may write an image."""
        entry = Entry(self, key)
        if not entry.is_intact():
            with self._writing(f"{key}.tif") as image:
                arrays = make(image)
                if image.exists():
                    arrays[IMAGE_DIGEST] = file_digest(image)
            with self._writing(f"{key}.npz") as path, path.open("wb") as stream:
                np.savez(stream, **arrays)
        return entry

    def find(self, name: str) -> Path | None:
        """The finished file of this name, if there is one."""
        paths = (folder / name for folder in (self.folder, *self.others))
        return next((path for path in paths if path.is_file()), None)

    @contextmanager
    def _writing(self, name: str) -> Iterator[Path]:
        """A path to write to, which takes its name only if all goes well."""
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder / f"{uuid4().hex}.part"
        try:
            yield unfinished
            if unfinished.exists():
                with unfinished.open("rb+") as stream:
                    os.fsync(stream.fileno())
                unfinished.replace(self.folder / name)
        finally:
            unfinished.unlink(missing_ok=True)


@dataclass(frozen=True)
class Entry:
    """One piece of finished work."""

    cache: Cache
    key: str

    def identity(self) -> str:
        """What is made from an entry is keyed by its key."""
        return self.key

    @property
    def image(self) -> Path | None:
        """The file of its image."""
        return self.cache.find(f"{self.key}.tif")

    def files(self) -> list[Path]:
        """Those that are there."""
        return [path for path in (self.cache.find(f"{self.key}.npz"), self.image) if path]

    def discard(self) -> None:
        """Remove it, from the folder that is written to."""
        for suffix in ("npz", "tif"):
            (self.cache.folder / f"{self.key}.{suffix}").unlink(missing_ok=True)

    def load(self, *names: str) -> Arrays | None:
        """The arrays, or only those of these `names`; None if they are absent or damaged."""
        if (path := self.cache.find(f"{self.key}.npz")) is None:
            return None
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
                return {name: saved[name] for name in saved if not names or name in names}
        except (BadZipFile, EOFError, OSError, ValueError):
            return None

    def is_intact(self) -> bool:
        """Do the arrays load, and is the image, if they vouch for one, as it was written?"""
        if (arrays := self.load()) is None:
            return False
        return IMAGE_DIGEST not in arrays or self.vouches_for_image(arrays)

    def vouches_for_image(self, arrays: Arrays) -> bool:
        """Is the image, byte for byte, the one that was written with these arrays?"""
        return self.image is not None and file_digest(self.image) == arrays.get(IMAGE_DIGEST)


class KeptFiles:
    """Tells when an entry's files have been removed or written to."""

    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._state = self._look()

    def has_changed(self) -> bool:
        """Whether the entry must be checked, and perhaps made again."""
        return self._look() != self._state

    def _look(self) -> list[tuple[int, int]]:
        # Not the change time, which moves when saving links to a file.
        return [(stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, self._entry.files())]
