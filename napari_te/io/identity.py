"""What an input is: a digest of its content, whatever its name, place or date.

Reading every byte takes time, so the digest is remembered under the input's `state`: all that a
quick look can tell, including the change time and the inode, which no copy or archive keeps.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import platformdirs
from xxhash import xxh3_128

from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.names import shared_start
from napari_te.model.settings.base import Settings

BLOCK = 2**18
REMEMBERED_FROM = 2**26
"""Fewer bytes are read again in a few hundredths of a second, and get no note on disk."""

Pulse = Callable[[], None]
"""Called now and then during a long read. It may raise `Cancelled`."""

_contents: dict[str, str] = {}
_readers: defaultdict[str, Lock] = defaultdict(Lock)


def digest(*parts: Any) -> str:
    """A short name that changes with any of the parts. Inputs count by their `identity`."""

    def plain(part: Any) -> Any:
        if isinstance(part, Settings):
            return part.model_dump(mode="json")
        return part.identity() if hasattr(part, "identity") else str(part)

    return hashlib.sha256(json.dumps(parts, default=plain).encode()).hexdigest()[:20]


def file_digest(path: Path, pulse: Pulse = lambda: None) -> str:
    """Of every byte."""
    hasher = xxh3_128()
    with path.open("rb", buffering=0) as stream:
        while block := stream.read(BLOCK):
            hasher.update(block)
            pulse()
    return hasher.hexdigest()


def cache_folder() -> Path:
    """For samples and digests: NAPARI_TE_CACHE, or else the system's place for caches."""
    return Path(os.environ.get("NAPARI_TE_CACHE") or platformdirs.user_cache_dir("napari-te"))


class Source:
    """An input as it was when it was first looked at."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.state = self._look()
        """None if it is absent."""
        self._content = ""

    @property
    def is_known(self) -> bool:
        """Whether the digest of the content is at hand without reading it."""
        return bool(self._content)

    def has_changed(self) -> bool:
        """Is something else there now? What has only gone has not changed."""
        return self._look() not in (None, self.state)

    def identity(self, pulse: Pulse = lambda: None) -> str:
        """The digest of the content."""
        if not self._content:
            if self.state is None:
                raise InputError(f"{self.name} does not exist. Check the name and the folder.")
            with _readers[self.state]:  # the positions of one file share one reading
                if self.state not in _contents:
                    content = self._read(pulse)
                    if self._look() != self.state:
                        raise self.changed_meanwhile()
                    _contents[self.state] = content
                    self._remember(content)
            self._content = _contents[self.state]
        return self._content

    def is_confirmed(self) -> bool:
        """After reading from it: was that what `identity` names? A new date alone is no change."""
        if not self.has_changed():
            return True
        return self.is_known and self._read(lambda: None, anew=True) == self._content

    def glance(self) -> str:
        """Cheap, and equal wherever the content is."""
        return self.state or ""

    def changed_meanwhile(self) -> InputError:
        """The error for work that cannot be trusted."""
        return InputError(
            f"{self.name} changed while it was read. Run again when nothing writes to it."
        )

    def _look(self) -> str | None:
        raise NotImplementedError

    def _read(self, pulse: Pulse, anew: bool = False) -> str:
        raise NotImplementedError

    def _remember(self, content: str) -> None:
        """Keep the digest for other processes."""


class Files(Source):
    """The files and folders that make up one input."""

    def __init__(self, paths: Iterable[str | Path]) -> None:
        self.paths = tuple(map(Path, paths))
        self._size, self._glance = 0, ""
        super().__init__(str(self.paths[0]) if self.paths else "")

    def as_saved(self, content: str, pulse: Pulse) -> bool:
        """Stand for the content that a saved analysis had. Returns whether that is still there."""
        is_there = self.state is not None and bool(content) and self.identity(pulse) == content
        if self.state is not None and not is_there:
            self.state = "as saved"
        self._content = content
        return is_there

    def __reduce__(self) -> tuple[Any, ...]:
        return _sent_files, (self.paths, self.state, _contents.get(self.state or ""))

    def glance(self) -> str:
        return self._glance

    def _files(self) -> list[Path]:
        found = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in self.paths)
        return [file for files in found for file in files if not file.is_dir()]

    def _look(self) -> str | None:
        try:
            files = self._files()
            stats = [file.stat() for file in files]
            sizes = [stat.st_size for stat in stats]
            # On Windows the change time is that of creation: some content stands in for it.
            with files[sizes.index(max(sizes))].open("rb") as stream:
                stream.seek(max(sizes) // 2)
                glance = digest(sizes, xxh3_128(stream.read(BLOCK)).hexdigest())
        except (OSError, ValueError):
            return None
        self._size, self._glance = sum(sizes), glance
        dates = [(stat.st_ino, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]
        return digest(glance, dates, [os.fspath(file.absolute()) for file in files])

    def _read(self, pulse: Pulse, anew: bool = False) -> str:
        with suppress(OSError):
            if not anew and self._size >= REMEMBERED_FROM and (known := self._note().read_text()):
                return known
        try:
            files = [file.absolute() for file in self._files()]
            contents = [file_digest(file, pulse) for file in files]
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from error
        # The names of several files say where each belongs in the movie. That of one says nothing.
        root = os.path.commonpath(files)
        return digest(contents, [file.relative_to(root).as_posix() for file in files])

    def _remember(self, content: str) -> None:
        with suppress(OSError):  # without the note, the next run only reads again
            if self._size >= REMEMBERED_FROM and not self._note().exists():
                self._note().parent.mkdir(parents=True, exist_ok=True)
                self._note().write_text(content)

    def _note(self) -> Path:
        return cache_folder() / "digests" / str(self.state)


def _sent_files(paths: Iterable[Path], state: str, content: str | None) -> Files:
    """Another process has a look of its own, and need not read again what looks the same."""
    if content:
        _contents.setdefault(state, content)
    return Files(paths)


class Pixels(Source):
    """Movies without files, such as a layer in napari, which may be changed in place."""

    PREFIX = "pixels "

    def __init__(self, name: str, movies: Callable[[], Sequence[Movie]]) -> None:
        self._movies = movies
        super().__init__(name)
        if self.state and self.state.startswith(self.PREFIX):  # the look was a whole reading
            self._content = self.state

    def _look(self) -> str:
        movies = self._movies()
        if all(movie.token for movie in movies):
            return digest([(movie.token, movie.shape) for movie in movies])
        return self._read(lambda: None)

    def _read(self, pulse: Pulse, anew: bool = False) -> str:
        hasher = xxh3_128()
        for movie in self._movies():
            hasher.update(f"{movie.shape} {movie.dtype}".encode())
            for frame, channel in np.ndindex(movie.shape[:2]):
                plane = movie.read_plane(frame, channel)
                hasher.update(b"absent" if plane is None else np.ascontiguousarray(plane).data)
                pulse()
        return self.PREFIX + hasher.hexdigest()


def originals(
    sources: Sequence[Source], parts: Sequence[int] = (), pulse: Pulse = lambda: None
) -> list[int]:
    """For each source, the place of the one that it is a copy of, or else its own.

    `parts` tells the positions within a source apart. Only sources that look alike are read whole.
    Of equal ones the original is that with the shortest name: "a.tif", not "a - Copy.tif".
    """
    looks = [(source.glance(), parts[at] if parts else 0) for at, source in enumerate(sources)]
    states = defaultdict(set)
    for source, look in zip(sources, looks, strict=True):
        states[look].add(source.state)
    keys = [
        (look, len(states[look]) > 1 and source.identity(pulse))
        for source, look in zip(sources, looks, strict=True)
    ]
    first: dict[Any, int] = {}
    for at in sorted(range(len(sources)), key=lambda at: len(Path(sources[at].name).name)):
        first.setdefault(keys[at], at)
    return [first[key] for key in keys]


def copy_note(copy: str, original: str) -> str:
    """Says that an input is not used, naming both files by as little as tells them apart."""
    if Path(copy) == Path(original):
        return f"{Path(copy).name} is given twice, and counts once."
    paths = [Path(name).absolute() for name in (copy, original)]
    depth = 1 + shared_start(*(path.parts[::-1] for path in paths))
    names = ["/".join(path.parts[-depth:]) for path in paths]
    return f"{names[0]} is an exact copy of {names[1]}, so its cells count once."
