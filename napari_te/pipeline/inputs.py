"""From the inputs of an experiment to its fields."""

import glob
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from napari_te.io.cache import digest, fingerprint, pixel_digest
from napari_te.io.experiments import LAYER
from napari_te.io.movies import read_movies
from napari_te.io.tables.sources import EXCEL_SUFFIXES, TEXT_SUFFIXES
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.movie import Movie
from napari_te.model.names import natural_key
from napari_te.model.settings.movies import MovieSettings

MAX_FIELDS = 20_000

Layers = Mapping[str, Callable[[MovieSettings], list[Movie]]]
"""Pixels that are open already, by the name that an input gives after "layer:"."""


@dataclass(frozen=True, eq=False)
class Field:
    """One position of one input."""

    name: str
    row: int
    """Its input's place in the experiment."""
    paths: tuple[str, ...]
    position: int
    fingerprint: str
    movie: Movie
    found: bool = True
    """False where only the movie's description is at hand: its files are gone, or not yet open."""

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """(time, channel, y, x)"""
        return self.movie.shape

    def without_pixels(self) -> "Field":
        """A copy that can be pickled, and that asks for its files if pixels are read."""
        message = (
            f"The movie of {self.name} was not found at {self.paths[0]}. Put it back or locate it."
        )
        return replace(
            self,
            movie=replace(self.movie, read_plane=partial(_refuse, message), read_peak=None),
            found=False,
        )

    def reopened(self, experiment: Experiment) -> "Field":
        """With its movie opened anew from its paths."""
        (movie,) = read_movies(self.paths, positions=self.position, **dict(experiment.movie))
        if movie.shape != self.shape:
            raise InputError(f"{self.paths[0]} is not the movie of {self.name}: its size differs.")
        return replace(self, movie=replace(movie, name=self.name), found=True)


def _refuse(message: str, frame: int, channel: int) -> None:
    raise InputError(message)


def expand(patterns: Sequence[str]) -> list[str]:
    """The files that the names and patterns stand for, each pattern's in natural order."""
    paths = []
    for pattern in patterns:
        if pattern.startswith(LAYER) or Path(pattern).exists() or not glob.has_magic(pattern):
            paths.append(pattern)
        elif matches := glob.glob(pattern, recursive=True):  # noqa: PTH207
            paths += sorted(matches, key=natural_key)
        else:
            raise InputError(f"No file matches {pattern}. Check the pattern and the folder.")
    return paths


def is_table(path: str) -> bool:
    """Does this name a table rather than a movie?"""
    return Path(path).suffix.lower() in TEXT_SUFFIXES + EXCEL_SUFFIXES


def holds_tables(experiment: Experiment) -> bool:
    """Whether the inputs are tables; they must all be tables or all be movies."""
    kinds = {is_table(path) for row in experiment.inputs for path in expand(row.files)}
    if not kinds:
        raise InputError("There is no input. Add movies or tables.")
    if len(kinds) > 1:
        raise InputError(
            "The inputs mix movies and tables. Analyse the movies first, then screen their"
            " traces.csv with the tables."
        )
    return kinds.pop()


def open_fields(experiment: Experiment, layers: Layers) -> tuple[list[Field], dict[str, str]]:
    """The fields, and for each file that cannot be opened, why."""
    failures: dict[str, str] = {}
    missing = [
        p
        for row in experiment.inputs
        for p in expand(row.files)
        if not p.startswith(LAYER) and not Path(p).exists()
    ]
    if missing:
        raise InputError(f"{', '.join(missing[:5])} does not exist. Check the name and the folder.")
    opened: dict[tuple[int, str], list[Field]] = {}
    for number, row in enumerate(experiment.inputs):
        for path in expand(row.files):
            try:
                opened[number, path] = _open((path,), number, row, experiment, layers)
            except InputError as error:
                failures[Path(path).name] = str(error)
    fields = _joined(opened, experiment) or [field for own in opened.values() for field in own]
    if not fields:
        raise InputError(" ".join(dict.fromkeys(failures.values())))
    if len(fields) > MAX_FIELDS:
        raise InputError(f"There are {len(fields):,} fields, and the limit is {MAX_FIELDS:,}.")
    return _named(_without_repeats(fields, experiment)), failures


def _open(
    paths: tuple[str, ...], number: int, row: Input, experiment: Experiment, layers: Layers
) -> list[Field]:
    if paths[0].startswith(LAYER):
        if (name := paths[0].removeprefix(LAYER)) not in layers:
            raise InputError(
                f"The layer {name} is not open. Add it again, or save it as a file and add that."
            )
        movies = layers[name](experiment.movie)
        return [Field(m.name, number, paths, m.position, pixel_digest(m, 3), m) for m in movies]
    movies = read_movies(paths, positions=row.positions, **dict(experiment.movie))
    prints = {files: fingerprint(files) for files in {movie.files for movie in movies}}
    return [
        Field(m.name, number, paths, m.position, digest(prints[m.files], m.position), m)
        for m in movies
    ]


def _joined(opened: dict[tuple[int, str], list[Field]], experiment: Experiment) -> list[Field]:
    """Files of one frame each, or of one channel where several are used, are parts of one movie."""
    shapes = [field.shape for own in opened.values() for field in own]
    channels = {
        *experiment.cells.segment,
        *(c for r in experiment.traces.reporters for c in r.channels),
    }
    in_parts = all(shape[0] == 1 for shape in shapes) or (
        len(channels) > 1 and all(shape[1] == 1 for shape in shapes)
    )
    if (
        len(opened) < 2
        or not in_parts
        or any(path.startswith(LAYER) or Path(path).is_dir() for _, path in opened)
    ):
        return []
    fields = []
    for number, row in enumerate(experiment.inputs):
        if paths := tuple(path for own, path in opened if own == number):
            fields += _open(paths, number, row, experiment, {})
    return fields


def _without_repeats(fields: list[Field], experiment: Experiment) -> list[Field]:
    """Each file of a multi-file TIFF opens all its positions, and no cell may count twice."""
    seen: dict[tuple, Field] = {}
    for field in fields:
        files = tuple(path.resolve() for path in field.movie.files) or field.paths
        first = seen.setdefault((files, field.position), field)
        rows = [
            experiment.inputs[own.row].changed(files=(), positions=()) for own in (first, field)
        ]
        if rows[0] != rows[1]:
            raise InputError(
                f"{field.name} is in two inputs. Give it once, or name each input's positions."
            )
    return list(seen.values())


def _named(fields: list[Field]) -> list[Field]:
    """Names that tell the fields apart: with the folder where needed, and then a number."""
    counts = Counter(field.name for field in fields)
    names = [
        f"{Path(f.paths[0]).absolute().parent.name}/{f.name}" if counts[f.name] > 1 else f.name
        for f in fields
    ]
    counts = Counter(names)
    names = [f"{name} ({at + 1})" if counts[name] > 1 else name for at, name in enumerate(names)]
    return [
        replace(f, name=name, movie=replace(f.movie, name=name))
        for f, name in zip(fields, names, strict=True)
    ]
