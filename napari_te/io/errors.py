"""Turning what file libraries raise into a message that names the file and the cause."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from xml.etree.ElementTree import ParseError

from napari_te.model.errors import InputError

SIGNS_OF_DAMAGE = (OSError, EOFError, struct.error, JSONDecodeError, ParseError)
SAYS_UNSUPPORTED = re.compile(r"not supported|unsupported|not implemented", re.IGNORECASE)


def require_file(path: Path) -> None:
    """Raise an `InputError` unless there is something to read at `path`."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name and the folder.")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty (0 bytes). Copy or export it again.")


def cut_short(name: str) -> InputError:
    """The error for a movie that ends before its images do."""
    return InputError(f"{name} is cut short: some of its images are missing. Copy it again.")


def unsupported(name: str, what: str) -> InputError:
    """The error for a sound file that uses a part of its format which cannot be read."""
    return InputError(
        f"{name} uses {what}, which is not supported. Export it as OME-TIFF, from the microscope's"
        " software or from Fiji."
    )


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
        raise InputError(
            f"{name} cannot be read as {kind}: it is cut short, damaged or of another kind "
            f"({_detail(error)}). Copy or export it again."
        ) from error


@contextmanager
def interpreting(name: str, what: str) -> Iterator[None]:
    """Within `reading`, once a movie file has opened: what fails now is our shortcoming."""
    try:
        yield
    except (InputError, MemoryError, *SIGNS_OF_DAMAGE):
        raise
    except Exception as error:
        raise unsupported(name, f"{what} ({_detail(error)})") from error


@contextmanager
def decoding(name: str, kind: str) -> Iterator[None]:
    """`reading` for movies, which believes a library that says it lacks a feature."""
    with reading(name, kind):
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            if isinstance(error, NotImplementedError) or SAYS_UNSUPPORTED.search(str(error)):
                raise unsupported(name, f"a feature of its format ({_detail(error)})") from error
            raise


def _detail(error: Exception) -> str:
    return " ".join(str(error).split())[:120] or type(error).__name__
