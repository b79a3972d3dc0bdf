"""Turning what file libraries raise into a message that names the file and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_te.model.errors import InputError


def require_file(path: Path) -> None:
    """Raise an `InputError` unless there is something to read at `path`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty (0 bytes). Copy or export it again.")


@contextmanager
def reading(name: str, kind: str) -> Iterator[None]:
    """Blame the file for whatever a library raises: each has its own zoo of errors."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"{name} cannot be opened: {error.strerror or error}.") from error
    except Exception as error:
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(
            f"{name} cannot be read as {kind}: it is cut short, damaged or of another kind "
            f"({detail}). Copy or export it again."
        ) from error
