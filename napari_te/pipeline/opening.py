"""The stage that opens movies: from the inputs of an experiment to its fields."""

import glob
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from napari_te.io.experiments import LAYER
from napari_te.io.identity import Files, Pixels, Source, copy_note, originals
from napari_te.io.movies import read_movies
from napari_te.model.errors import InputError
from napari_te.model.experiment import Experiment, Input
from napari_te.model.movie import Movie
from napari_te.model.names import natural_key
from napari_te.model.settings.movies import MovieSettings
from napari_te.pipeline.channels import conflict_notes, in_one_order
from napari_te.pipeline.stage import Work

MAX_FIELDS = 20_000
NOT_OPEN = "The movie is not open yet."


class MovieMissing(InputError):
    """A saved analysis lacks a movie. It is asked for, rather than its field left out."""


@dataclass(frozen=True, eq=False)
class Field:
    """One position of one input."""

    row: int
    """Its input's place in the experiment."""
    paths: tuple[str, ...]
    reading: MovieSettings
    source: Source
    movie: Movie
    missing: str = ""
    """Why only the movie's description is at hand, and not its pixels."""

    @property
    def name(self) -> str:
        """Unlike that of any other field."""
        return self.movie.name

    def identity(self) -> tuple[Any, ...]:
        """All that decides its pixels."""
        labelling = {"interval": None, "channel_names": ()}
        stored = self.source, self.movie.part, self.reading.model_copy(update=labelling)
        return (*stored, *self.movie.channel_order)

    def without_pixels(self, why: str = NOT_OPEN) -> "Field":
        """A copy that can be pickled, and that says why if pixels are read."""
        movie = replace(self.movie, read_plane=partial(_refuse, why), read_peak=None)
        return replace(self, movie=movie, missing=why)

    def reopened(self, read: Callable[..., list[Movie]] = read_movies) -> "Field":
        """With its movie opened anew from its paths."""
        movies = {movie.position: movie for movie in read(self.paths, self.reading)}
        movie = movies.get(self.movie.position)
        if movie is None or movie.shape != self.movie.shape:
            raise InputError(f"{self.paths[0]} is not the movie of {self.name}: its size differs.")
        movie = replace(movie, name=self.name).ordered_like(self.movie.channel_names)
        return replace(self, source=Files(movie.files), movie=movie, missing="")


@dataclass(frozen=True)
class Copy:
    """An input that holds the same pixels as a field, and is not used."""

    row: int
    field: str
    note: str
    """Empty for the same files twice: each file of a multi-file TIFF opens all its positions."""


@dataclass(frozen=True)
class Opened:
    """The output of this stage."""

    fields: tuple[Field, ...]
    failures: Mapping[str, str]
    """For each file that cannot be opened, why."""
    copies: tuple[Copy, ...] = ()

    @property
    def notes(self) -> list[str]:
        """On the copies, and on channels that differ between the fields."""
        copies = dict.fromkeys(copy.note for copy in self.copies if copy.note)
        return [*copies, *conflict_notes([field.movie for field in self.fields])]


def open_movies(
    work: Work,
    *,
    inputs: Sequence[tuple[Sequence[str], Sequence[str]]],
    reading: MovieSettings,
    join_channels: bool,
) -> Opened:
    """`inputs` are the files and positions of each row. Only files that look alike are read."""
    work.progress("Opening", 0, 1)
    paths = [(row, path) for row, (files, _) in enumerate(inputs) for path in expand(files)]
    require_all([path for _, path in paths])
    opened: dict[tuple[int, str], list[Field]] = {}
    failures: dict[str, str] = {}
    open_paths = partial(_open, work, cache(Files), reading)
    for done, (row, path) in enumerate(paths):
        work.progress("Opening", done, len(paths))
        try:
            opened[row, path] = open_paths(row, (path,), inputs[row][1])
        except InputError as error:
            failures[path if Path(path).name in failures else Path(path).name] = str(error)
            work.watch(Files([path]))
    fields = [field for in_file in opened.values() for field in in_file]
    if _are_parts(opened, join_channels):
        parts = [tuple(path for at, path in opened if at == row) for row in range(len(inputs))]
        fields = [
            field
            for row, in_row in enumerate(parts)
            for field in (open_paths(row, in_row, inputs[row][1]) if in_row else ())
        ]
    if not fields:
        raise InputError(" ".join(dict.fromkeys(failures.values())))
    if len(fields) > MAX_FIELDS:
        raise InputError(f"There are {len(fields):,} fields, and the limit is {MAX_FIELDS:,}.")
    distinct = _without_copies(work, fields, failures)
    movies = in_one_order([field.movie for field in distinct.fields])
    ordered = [replace(f, movie=movie) for f, movie in zip(distinct.fields, movies, strict=True)]
    return replace(distinct, fields=tuple(ordered))


def failures_of(*outputs: Any) -> dict[str, str]:
    """Why each file or field is left out, by the outputs of the stages that work on pixels."""
    return {name: why for output in outputs for name, why in output.failures.items()}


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


def all_paths(inputs: Sequence[Input]) -> list[str]:
    """The files of all inputs."""
    return expand([pattern for row in inputs for pattern in row.files])


def files_by_input(inputs: Sequence[Input]) -> dict[Input, list[str]]:
    """The names and patterns of the inputs that agree in all else, under one without files."""
    groups: dict[Input, list[str]] = {}
    for row in inputs:
        groups.setdefault(row.changed(files=()), []).extend(row.files)
    return groups


def require_all(paths: Sequence[str]) -> None:
    """Raise an `InputError` that names the files which do not exist."""
    if missing := [p for p in paths if not p.startswith(LAYER) and not Path(p).exists()]:
        raise InputError(f"{', '.join(missing[:5])} does not exist. Check the name and the folder.")


def is_table(path: str) -> bool:
    """Does this name a table rather than a movie?"""
    from napari_te.io.tables.sources import TABLE_SUFFIXES  # spare processes need no pandas

    return Path(path).suffix.lower() in TABLE_SUFFIXES


def holds_tables(experiment: Experiment) -> bool:
    """Whether the inputs are tables; they must all be tables or all be movies."""
    kinds = {is_table(path) for path in all_paths(experiment.inputs)}
    if not kinds:
        raise InputError("There is no input. Add movies or tables.")
    if len(kinds) > 1:
        raise InputError(
            "The inputs mix movies and tables. Analyse the movies first, then screen their"
            " traces.csv with the tables."
        )
    return kinds.pop()


def _refuse(message: str, frame: int, channel: int) -> None:
    raise MovieMissing(message)


def _open(
    work: Work,
    files: Callable[[tuple[Path, ...]], Files],
    reading: MovieSettings,
    row: int,
    paths: tuple[str, ...],
    positions: Sequence[str],
) -> list[Field]:
    if paths[0].startswith(LAYER):
        if (name := paths[0].removeprefix(LAYER)) not in work.layers:
            raise InputError(
                f"The layer {name} is not open. Add it again, or save it as a file and add that."
            )
        pixels = Pixels(name, lambda: work.layers[name](reading))
        return [Field(row, paths, reading, pixels, movie) for movie in work.layers[name](reading)]
    movies = read_movies(paths, reading, positions)
    return [Field(row, paths, reading, files(movie.files), movie) for movie in movies]


def _are_parts(opened: Mapping[tuple[int, str], list[Field]], join_channels: bool) -> bool:
    """Files of one frame each, or of one channel where several are used, are parts of one movie."""
    shapes = [field.movie.shape for in_file in opened.values() for field in in_file]
    in_parts = all(shape[0] == 1 for shape in shapes) or (
        join_channels and all(shape[1] == 1 for shape in shapes)
    )
    whole = any(path.startswith(LAYER) or Path(path).is_dir() for _, path in opened)
    return len(opened) > 1 and in_parts and not whole


def _without_copies(work: Work, fields: list[Field], failures: dict[str, str]) -> Opened:
    """No cell may count twice."""
    firsts = originals(
        [work.watch(field.source) for field in fields],
        [field.movie.part for field in fields],
        lambda: work.progress("Comparing files that look alike", 0, 0),
    )
    places = [at for at, first in enumerate(firsts) if at == first]
    kept = dict(zip(places, _named([fields[at] for at in places]), strict=True))
    copies = []
    for at, first in enumerate(firsts):
        if at != first:
            names = fields[at].source.name, kept[first].source.name
            note = "" if names[0] == names[1] else copy_note(*names)
            copies.append(Copy(fields[at].row, kept[first].name, note))
    return Opened(tuple(kept.values()), failures, tuple(copies))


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
        replace(field, movie=replace(field.movie, name=name))
        for field, name in zip(fields, names, strict=True)
    ]
