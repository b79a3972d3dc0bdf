"""Giving a saved analysis its movies back: only those that it was made from."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

from napari_te.io.experiments import LAYER
from napari_te.io.identity import Files, Pixels, Pulse
from napari_te.io.movies import read_movies
from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.names import shared_start
from napari_te.model.progress import Progress, no_progress
from napari_te.pipeline.analysis import Analysis
from napari_te.pipeline.channels import differ_in_order
from napari_te.pipeline.opening import NOT_OPEN, Field
from napari_te.pipeline.stage import Done, Outdated, Watched
from napari_te.pipeline.tracked import SAME_SUMS, TrackedField

Paths = tuple[str, ...]
SAME_GROWN_SUMS = 0.15
"""Looser than `SAME_SUMS`, because format 1 drew other outlines around the nuclei."""


def locate_movies(analysis: Analysis, folder: Path, progress: Progress = no_progress) -> Analysis:
    """Look for the missing movies in a folder and below it: by name, and then by content."""
    by_name = defaultdict(list)
    for path in (folder, *folder.rglob("*")):
        by_name[path.name].append(path)

    def candidates(field: Field) -> list[Paths]:
        """Files of the same names; first those whose folders agree the furthest."""
        ranked = []
        for path in field.paths:
            parts = Path(path.removeprefix(LAYER)).parts[::-1]
            ranked.append(
                sorted(by_name[parts[0]], key=lambda p: -shared_start(p.parts[::-1], parts))
            )
        return [tuple(map(str, paths)) for paths in zip(*ranked, strict=False)]

    located = attach_movies(analysis, candidates, lambda: progress("Checking the movies", 0, 0))
    if all(
        new.missing == old.missing for new, old in zip(located.fields, analysis.fields, strict=True)
    ):
        raise InputError(f"None of the missing movies is in {folder}, as it was analysed.")
    files: dict[int, dict[str, None]] = defaultdict(dict)
    for field in located.fields:
        files[field.row] |= dict.fromkeys(field.paths)
    rows = [
        row.changed(files=list(files[at]) or row.files)
        for at, row in enumerate(analysis.experiment.inputs)
    ]
    return replace(located, experiment=analysis.experiment.changed(inputs=rows))


def attach_movies(
    analysis: Analysis, candidates: Callable[[Field], Iterable[Paths]], pulse: Pulse
) -> Analysis:
    """Each field that lacks its pixels gets those of the first candidate that is its movie."""
    tracked = {one.name: one for one in analysis.tracked}
    files_of = cache(Files)

    @cache
    def movies_in(paths: Paths) -> dict[int | str, Movie]:
        """By position, and by name: in a folder, files that come or go shift the positions."""
        try:
            movies = read_movies(paths, analysis.experiment.movie)
        except InputError:
            return {}
        return {key: movie for movie in movies for key in (movie.position, movie.name)}

    def attached(field: Field) -> Field:
        keys: tuple[int | str, ...] = (field.name, field.movie.position)
        for paths, key in product(candidates(field), keys):
            movie = movies_in(paths).get(key)
            if movie is not None and movie.shape == field.movie.shape:
                movie = replace(movie, name=field.name).ordered_like(field.movie.channel_names)
                found = Field(field.row, paths, field.reading, files_of(movie.files), movie)
                if field.name not in tracked or _is_its_movie(found, tracked[field.name], pulse):
                    return found
        if field.missing != NOT_OPEN:  # it was looked for before
            return field
        source = Files(field.paths)
        source.as_saved(tracked[field.name].outlines.movie if field.name in tracked else "", pulse)
        why = (
            f"The movie of {field.name} was not found at {field.paths[0]}. Put it back, or use"
            " Locate movies."
        )
        if source.state is not None:
            why = (
                f"{field.paths[0]} is no longer the movie that was analysed as {field.name}."
                " Locate that one, or run again to analyse the new one."
            )
        return replace(field, source=source).without_pixels(why)

    fields = tuple(attached(field) if field.missing else field for field in analysis.fields)
    watched: list[Watched] = [*dict.fromkeys(field.source for field in fields)]
    if differ_in_order([f.movie for f in fields]) and not any(f.missing for f in fields):
        watched.append(Outdated())  # it was pooled by number, and the next run must not be
    opened = Done(replace(analysis.output("open"), fields=fields), tuple(watched))
    return replace(analysis, done={**analysis.done, "open": opened})


def _is_its_movie(field: Field, tracked: TrackedField, pulse: Pulse) -> bool:
    """By its digest. Format 1 has none, and a layer's is not its file's: then by its sums."""
    if tracked.outlines.movie and not tracked.outlines.movie.startswith(Pixels.PREFIX):
        same_part = field.movie.part == tracked.field.movie.part
        return same_part and field.source.identity(pulse) == tracked.outlines.movie
    last, again = field.movie.shape[0] - 1, replace(tracked, field=field)
    pulse()
    grown = tracked.sums is not None and tracked.sums.recipe.settings.grow_into is not None
    tolerance = SAME_GROWN_SUMS if grown else SAME_SUMS
    try:
        return all(again.reproduces(frame, tolerance) for frame in (last // 2, last))
    except InputError:
        return True  # nothing to compare with; it is shown, and measured only under new outlines
