"""Single files that are written whole or not at all."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from napari_te.model.errors import InputError


def check_target(path: Path, suffixes: Collection[str], overwrite: bool) -> None:
    """Raise an `InputError` unless a file of one of these kinds may be written there."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, ending in {', '.join(suffixes)}.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"The name {path.name} must end in one of: {', '.join(suffixes)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or replace it (--overwrite).")


@contextmanager
def whole_file(path: Path, suffix: str = "") -> Iterator[Path]:
    """A path to write to, which takes its name only if all goes well.

    `suffix` is for a writer that goes by it.
    """
    unfinished = path.with_name(f".{uuid4().hex}.part{suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.touch()  # so that a folder which cannot be written to shows before the work
        yield unfinished
        unfinished.replace(path)
    except PermissionError:
        raise InputError(
            f"{path} cannot be written. Close it in any program that has it open, or choose"
            " another folder."
        ) from None
    finally:
        if unfinished.exists():
            unfinished.unlink()
