"""The formats in which figures are saved."""

from collections.abc import Sequence

from napari_te.model.errors import InputError
from napari_te.model.settings.base import split_commas

FORMATS = ("png", "svg", "pdf")


def check_formats(formats: str | Sequence[str]) -> tuple[str, ...]:
    """The formats, however they were written; an `InputError` for one that is unknown."""
    wanted = tuple(dict.fromkeys(name.lower() for name in split_commas(formats)))
    if unknown := [name for name in wanted if name not in FORMATS]:
        raise InputError(f"Figures can be saved as {', '.join(FORMATS)}, not as {unknown[0]}.")
    return wanted
