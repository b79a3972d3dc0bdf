"""Finished work, kept under a digest of everything that it depends on."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile

import numpy as np

from napari_te.io.errors import require_file
from napari_te.io.folder import WORK
from napari_te.model.movie import Movie
from napari_te.model.settings.base import Settings


def digest(*parts: Any) -> str:
    """A short name that changes with any of the parts."""

    def plain(part: Any) -> Any:
        return part.model_dump(mode="json") if isinstance(part, Settings) else str(part)

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:20]


def fingerprint(paths: Iterable[Path | None]) -> str:
    """Changes when a file does, and not when it is moved."""
    for path in filter(None, paths := list(paths)):
        require_file(path)
    files = [
        file
        for path in paths
        if path
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
    ]
    return digest(
        [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    )


def pixel_digest(movie: Movie, most_frames: int) -> str:
    """A fingerprint for pixels that have no file, from evenly spaced frames."""
    frames = np.unique(np.linspace(0, movie.shape[0] - 1, most_frames).astype(int)).tolist()
    planes = (
        movie.read_plane(frame, channel) for frame in frames for channel in range(movie.shape[1])
    )
    return digest(
        movie.name, movie.shape, [plane is None or zlib.crc32(plane.tobytes()) for plane in planes]
    )


@dataclass(frozen=True)
class Cache:
    """Files appear whole or not at all. `others` are folders that are only read."""

    folder: Path
    others: tuple[Path, ...] = ()
    owner: TemporaryDirectory | None = None

    @classmethod
    def temporary(cls) -> "Cache":
        """A cache that is deleted once nothing refers to it."""
        owner = TemporaryDirectory(prefix="napari-te-", ignore_cleanup_errors=True)
        return cls(Path(owner.name), owner=owner)

    def reading(self, results: Path) -> "Cache":
        """A cache that also finds the work kept in a results folder."""
        return replace(self, others=(results.absolute() / WORK, *self.others))

    def find(self, name: str) -> Path | None:
        """The finished file of this name, if there is one."""
        return next(
            (path for folder in (self.folder, *self.others) if (path := folder / name).is_file()),
            None,
        )

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """A path to write to, which takes its name only if all goes well."""
        self.folder.mkdir(parents=True, exist_ok=True)
        unfinished = self.folder / f"{uuid4().hex}.part"
        try:
            yield unfinished
            with unfinished.open("rb+") as stream:
                os.fsync(stream.fileno())
            unfinished.replace(self.folder / name)
        finally:
            unfinished.unlink(missing_ok=True)

    def load(self, key: str) -> dict[str, np.ndarray] | None:
        """Saved arrays; None if they are absent or damaged, so that they are made again."""
        if (path := self.find(f"{key}.npz")) is None:
            return None
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
                return dict(saved)
        except (BadZipFile, EOFError, ValueError):
            return None

    def save(self, key: str, arrays: dict[str, Any]) -> None:
        """Keep arrays under a key."""
        with self.writing(f"{key}.npz") as path, path.open("wb") as stream:
            np.savez(stream, **arrays)
