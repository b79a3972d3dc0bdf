"""A channel's number or name must mean the same in all fields that are pooled."""

from collections.abc import Iterable, Iterator, Sequence

from napari_te.model.errors import InputError
from napari_te.model.movie import Movie
from napari_te.model.names import order_like

MOST_LISTED = 4


def in_one_order(movies: Sequence[Movie]) -> list[Movie]:
    """Movies whose channels have the same names all get the order of the first of them."""
    for first, movie in _out_of_order(movies):
        if movie.names_in_file:
            raise InputError(
                f"{_listed(first)} and {_listed(movie)} hold their channels in different orders,"
                " so one list of channel names cannot fit both. Leave the names out"
                " (--channel-names): the files' own are then used to bring them into one order."
            )
    firsts = _firsts(movies)
    return [movie.ordered_like(firsts[_kind(movie)].channel_names) for movie in movies]


def differ_in_order(movies: Sequence[Movie]) -> bool:
    """Is there anything for `in_one_order` to do?"""
    return any(_out_of_order(movies))


def conflict_notes(movies: Sequence[Movie]) -> list[str]:
    """A note if a number stands for channels of different names."""
    layouts = _layouts(movies)
    numbers = range(max((movie.shape[1] for movie in layouts), default=0))
    differ = any(len({_name(movie, at) for movie in layouts} - {""}) > 1 for at in numbers)
    if not differ and not any(_moved(layouts, at) for at in numbers):
        return []
    listing = "; ".join(map(_listed, layouts[:MOST_LISTED]))
    return [
        f"The fields differ in their channels: {listing}. Check that each channel that is chosen by"
        " its number is the same in all."
    ]


def check_numbers(movies: Sequence[Movie], chosen: Iterable[str | int]) -> None:
    """Refuse a channel that is chosen by a number which it does not have in all fields."""
    layouts = _layouts(movies)
    for number in sorted({int(text) for text in map(str, chosen) if text.strip().isdecimal()}):
        if pair := _moved(layouts, number):
            raise InputError(
                f"Channel {number} is not the same in {_listed(pair[0])} and in"
                f" {_listed(pair[1])}. Choose the channels by their names."
            )


def _stated(movie: Movie) -> tuple[str, ...]:
    return movie.names_in_file or movie.channel_names


def _kind(movie: Movie) -> tuple[str, ...]:
    return tuple(sorted(name.casefold() for name in _stated(movie)))


def _firsts(movies: Sequence[Movie]) -> dict[tuple[str, ...], Movie]:
    return {_kind(movie): movie for movie in reversed(movies)}


def _out_of_order(movies: Sequence[Movie]) -> Iterator[tuple[Movie, Movie]]:
    firsts = _firsts(movies)
    for movie in movies:
        first = firsts[_kind(movie)]
        if (order := order_like(_stated(movie), _stated(first))) and order != sorted(order):
            yield first, movie


def _layouts(movies: Sequence[Movie]) -> list[Movie]:
    """The first movie with each list of channel names."""
    firsts: dict[tuple[str, ...], Movie] = {}
    for movie in movies:
        firsts.setdefault(_stated(movie), movie)
    return list(firsts.values())


def _name(movie: Movie, number: int) -> str:
    """Empty for a channel that is absent or has only its number."""
    names = _stated(movie)
    return names[number].casefold() if number < len(names) and names[number] != str(number) else ""


def _moved(layouts: Sequence[Movie], number: int) -> tuple[Movie, Movie] | None:
    """A movie, and another which has that one's channel of this number elsewhere."""
    named = {_name(movie, number): movie for movie in layouts if _name(movie, number)}
    for other in layouts:
        own = {_name(other, at) for at in range(other.shape[1])} - {_name(other, number)}
        if elsewhere := sorted(own & named.keys()):
            return named[elsewhere[0]], other
    return None


def _listed(movie: Movie) -> str:
    return f"{movie.name} ({', '.join(_stated(movie))})"
